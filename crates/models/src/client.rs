//! One attempt at a request, over HTTP.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE};
use warrant_method::asking::{Ending, Reply, Request, Usage};
use warrant_net::retry_after;

use crate::chat::{self, Outcome, Trouble};
use crate::patience::Patience;
use crate::settings::{NotConfigured, Settings, TIMEOUT_VARIABLE, URL_VARIABLE};

pub const MAX_REPLY_BYTES: usize = 8_000_000;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// The configured providers. Clones share their connections, and making one costs next to nothing.
#[derive(Clone)]
pub struct Client {
    local: Result<Arc<Server>, NotConfigured>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Attempt {
    pub reply: Reply,
    /// The pause that the server asked for.
    pub retry_after: Option<Duration>,
    pub elapsed: Duration,
}

impl Client {
    /// Reads `WARRANT_LOCAL_URL`, `WARRANT_LOCAL_KEY` and `WARRANT_MODEL_TIMEOUT`. A fault in them
    /// is reported by [`ready`](Self::ready), so that it stops only the work that needs a model.
    pub fn from_env() -> Self {
        Self::from_variables(|name| Some(std::env::var_os(name)?.to_string_lossy().into_owned()))
    }

    /// A client of the server at `url`, whatever the environment says.
    pub fn local(url: &str) -> Self {
        Self::from_variables(|name| (name == URL_VARIABLE).then(|| url.to_owned()))
    }

    /// As [`from_env`](Self::from_env), with `variable` standing in for the environment.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        Self { local: Settings::read(variable).map(|settings| Arc::new(Server::new(settings))) }
    }

    /// Whether `model` has a provider that is configured. Nothing is sent.
    pub fn ready(&self, model: &str) -> Result<(), NotConfigured> {
        self.route(model).map(drop)
    }

    /// Makes exactly one HTTP attempt. It needs a Tokio runtime with I/O and time enabled.
    pub async fn ask(&self, request: &Request) -> Attempt {
        let started = Instant::now();
        let (reply, retry_after) = match self.route(&request.model) {
            Ok((server, model)) => server.ask(request, model).await.unwrap_or_else(|r| (r, None)),
            Err(fault) => {
                (failure(Ending::Unavailable, format!("{fault}. {}", fault.help())), None)
            }
        };
        Attempt { reply, retry_after, elapsed: started.elapsed() }
    }

    /// The server of `model`, and the name that it has there.
    fn route<'a>(&self, model: &'a str) -> Result<(&Server, &'a str), NotConfigured> {
        let name = model.strip_prefix("local/").filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| NotConfigured::UnknownModel(model.to_owned()))?;
        Ok((self.local.as_deref().map_err(Clone::clone)?, name))
    }
}

struct Server {
    settings: Settings,
    http: OnceLock<reqwest::Result<reqwest::Client>>,
    patience: Patience,
    wants_newer_cap: AtomicBool,
}

struct Response {
    status: u16,
    retry_after: Option<Duration>,
    body: Vec<u8>,
}

impl Server {
    fn new(settings: Settings) -> Self {
        let wants_newer_cap = AtomicBool::new(settings.url.host_str() == Some("api.openai.com"));
        Self { settings, http: OnceLock::new(), patience: Patience::default(), wants_newer_cap }
    }

    /// The error is the reply to record when no response came.
    async fn ask(
        &self,
        request: &Request,
        model: &str,
    ) -> Result<(Reply, Option<Duration>), Reply> {
        let newer = self.wants_newer_cap.load(Ordering::Relaxed);
        let sent =
            chat::request_body(request, model, if newer { chat::NEWER_CAP } else { chat::CAP });
        let response = self.patience.wait(self.settings.timeout, self.post(sent.clone())).await;
        let response = response.ok_or_else(|| self.silent())??;
        self.patience.note_answer();

        let (outcome, usage) = chat::read_response(response.status, &response.body);
        let (ending, text) = match outcome {
            Outcome::Answer(ending, text) => {
                (ending, self.settings.secrets.clean_answer(text, &sent))
            }
            Outcome::Trouble(trouble, words) => {
                self.wants_newer_cap.fetch_or(trouble == Trouble::WantsNewerCap, Ordering::Relaxed);
                let (ending, advice) = trouble.meaning();
                (ending, self.account(&format!("answered {}", response.status), &words, advice))
            }
        };
        Ok((Reply { ending, text, usage }, response.retry_after))
    }

    async fn post(&self, body: String) -> Result<Response, Reply> {
        let http = self.http.get_or_init(|| http_client(&self.settings)).as_ref();
        let http = http.map_err(|error| self.broken(error))?;
        let mut post =
            http.post(self.settings.url.clone()).header(CONTENT_TYPE, "application/json");
        if let Some(authorization) = &self.settings.authorization {
            post = post.header(AUTHORIZATION, authorization);
        }
        let mut response = post.body(body).send().await.map_err(|error| self.broken(&error))?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.broken(&error))? {
            if body.len() + chunk.len() > MAX_REPLY_BYTES {
                let event =
                    format!("sent more than the limit of {} MB", MAX_REPLY_BYTES / 1_000_000);
                return Err(failure(Ending::Failed, self.account(&event, "", "It was discarded.")));
            }
            body.extend_from_slice(&chunk);
        }
        let retry_after = retry_after(response.headers());
        Ok(Response { status: response.status().as_u16(), retry_after, body })
    }

    fn silent(&self) -> Reply {
        let event = format!("answered nothing for {} s", self.settings.timeout.as_secs_f64());
        let advice = format!("If the model is that slow, raise {TIMEOUT_VARIABLE}.");
        failure(Ending::Failed, self.account(&event, "", &advice))
    }

    fn broken(&self, error: &reqwest::Error) -> Reply {
        // The outer error quotes the URL, and the innermost says what happened.
        let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
        let cause = cause.map(ToString::to_string).unwrap_or_default();
        if error.is_connect() || error.is_builder() {
            let advice = format!("Start it, or correct {URL_VARIABLE}.");
            failure(Ending::Unavailable, self.account("cannot be reached", &cause, &advice))
        } else {
            failure(Ending::Failed, self.account("broke off", &cause, "Another try may succeed."))
        }
    }

    /// The only way by which words from outside enter the text of a failure.
    fn account(&self, event: &str, words: &str, advice: &str) -> String {
        let words = self.settings.secrets.clean_complaint(words);
        let (colon, words) =
            (if words.is_empty() { "" } else { ": " }, words.trim_end_matches('.'));
        format!("The server at {} {event}{colon}{words}. {advice}", self.settings.origin())
    }
}

fn http_client(settings: &Settings) -> reqwest::Result<reqwest::Client> {
    let mut builder = warrant_net::client()
        .connect_timeout(CONNECT_TIMEOUT)
        .user_agent(concat!("warrant/", env!("CARGO_PKG_VERSION")));
    if settings.is_loopback() {
        builder = builder.no_proxy();
    }
    if settings.url.scheme() == "http" {
        // Loading the system's certificates is slow, and fails in a container that has none.
        builder = builder.tls_certs_only([]);
    }
    builder.build()
}

fn failure(ending: Ending, text: String) -> Reply {
    Reply { ending, text, usage: Usage::default() }
}
