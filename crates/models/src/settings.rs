//! Where the server is and how to sign in to it, from the environment.

use std::net::IpAddr;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::HeaderValue;

use crate::secrets::Secrets;

pub(crate) const URL_VARIABLE: &str = "WARRANT_LOCAL_URL";
pub(crate) const KEY_VARIABLE: &str = "WARRANT_LOCAL_KEY";
pub(crate) const TIMEOUT_VARIABLE: &str = "WARRANT_MODEL_TIMEOUT";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const LONGEST_TIMEOUT_SECONDS: f64 = 7.0 * 86_400.0;

/// Why a model cannot be asked. No message repeats a setting, which may hold a secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NotConfigured {
    #[error("no provider serves the model `{0}`")]
    UnknownModel(String),
    #[error("a `local/` model needs a server, and {URL_VARIABLE} is not set")]
    NoUrl,
    #[error("{URL_VARIABLE} is not an address that starts with http:// or https://")]
    BadUrl,
    #[error("{KEY_VARIABLE} holds a character that cannot be sent, such as a line break")]
    BadKey,
    #[error("{TIMEOUT_VARIABLE} is not a number of seconds, above zero and at most a week")]
    BadTimeout,
}

impl NotConfigured {
    /// The next step for the person who runs the workflow.
    pub fn help(&self) -> String {
        match self {
            Self::UnknownModel(_) => {
                "Write `local/NAME` for a model on an OpenAI-compatible server. \
                 `keywords` and `supplied` need no model."
                    .to_owned()
            }
            Self::NoUrl | Self::BadUrl => format!(
                "Start an OpenAI-compatible server and give its address: \
                 {URL_VARIABLE}=http://127.0.0.1:8080/v1 for llama.cpp, or port 11434 for Ollama."
            ),
            Self::BadKey => "Copy the key again, or unset it if the server needs none.".to_owned(),
            Self::BadTimeout => {
                format!(
                    "Write it as {TIMEOUT_VARIABLE}={}, or unset it.",
                    DEFAULT_TIMEOUT.as_secs()
                )
            }
        }
    }
}

pub(crate) struct Settings {
    /// The chat endpoint, without a user or password.
    pub url: Url,
    pub authorization: Option<HeaderValue>,
    pub secrets: Secrets,
    pub timeout: Duration,
}

impl Settings {
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, NotConfigured> {
        let variable = |name| variable(name).map(|v| v.trim().to_owned()).filter(|v| !v.is_empty());
        let mut url = chat_url(&variable(URL_VARIABLE).ok_or(NotConfigured::NoUrl)?)?;
        let timeout = variable(TIMEOUT_VARIABLE).map_or(Ok(DEFAULT_TIMEOUT), |t| seconds(&t))?;
        let key = variable(KEY_VARIABLE);

        let decode = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let (user, password) = (url.username(), url.password().unwrap_or_default());
        let basic = (!user.is_empty() || !password.is_empty())
            .then(|| STANDARD.encode(format!("{}:{}", decode(user), decode(password))));
        let in_query = url.query().unwrap_or_default().split('&').filter_map(|p| p.split_once('='));
        let in_url = in_query.map(|(_, value)| value).chain([user, password]);
        let in_url = in_url.flat_map(|part| [part.to_owned(), decode(part)]);
        let secrets = Secrets::new(in_url.chain(key.clone()).chain(basic.clone()));

        let authorization =
            key.map(|k| format!("Bearer {k}")).or(basic.map(|b| format!("Basic {b}")));
        let authorization = authorization.as_deref().map(sensitive_header).transpose()?;
        url.set_username("").and(url.set_password(None)).map_err(|()| NotConfigured::BadUrl)?;
        Ok(Self { url, authorization, secrets, timeout })
    }

    /// The server as messages name it: a path or a query may hold a token.
    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub fn is_loopback(&self) -> bool {
        let host = self.url.host_str().unwrap_or_default();
        match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            // Servers print 0.0.0.0 as their address, and people copy it.
            Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
            Err(_) => host == "localhost" || host.ends_with(".localhost"),
        }
    }
}

fn chat_url(base: &str) -> Result<Url, NotConfigured> {
    const ENDPOINT: &str = "/chat/completions";
    let url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = url.ok_or(NotConfigured::BadUrl)?;
    let path = match url.path().trim_end_matches('/').trim_end_matches(ENDPOINT) {
        "" => format!("/v1{ENDPOINT}"),
        base => format!("{base}{ENDPOINT}"),
    };
    url.set_path(&path);
    Ok(url)
}

fn seconds(text: &str) -> Result<Duration, NotConfigured> {
    let seconds = text.parse().ok().filter(|s| *s > 0.0 && *s <= LONGEST_TIMEOUT_SECONDS);
    seconds.map(Duration::from_secs_f64).ok_or(NotConfigured::BadTimeout)
}

fn sensitive_header(value: &str) -> Result<HeaderValue, NotConfigured> {
    let mut header = HeaderValue::from_str(value).map_err(|_| NotConfigured::BadKey)?;
    header.set_sensitive(true);
    Ok(header)
}
