//! A client of `warrant serve`. Every write has a key of its own, and keeps it through each retry,
//! so that nothing is written twice.

mod address;
mod failure;

use std::io::{Read, Write};
use std::time::Duration;

use reqwest::blocking::{Client, ClientBuilder, RequestBuilder, Response};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Url};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use warrant_ledger::{ErrorKind, Result, slug};

pub use address::Address;
pub use failure::{Cause, Failure};

const RETRIES: u32 = 4;
/// It doubles with each retry.
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// A server that asks for longer is not waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const TIME_TO_CONNECT: Duration = Duration::from_secs(10);
/// Longer than a server gives itself, so that its own account of a slow request arrives.
const USUAL_PATIENCE: Duration = Duration::from_secs(150);
pub const MAX_REPLY_BYTES: u64 = 1 << 30;

/// A server, or one of its projects. A `path` is the segments that follow its address.
pub struct Remote {
    client: Client,
    base: Url,
    token: Option<String>,
}

impl Remote {
    /// Sends nothing yet.
    pub fn server(server: &Url, token: Option<&str>, allow_http: bool) -> Result<Self> {
        if token.is_some_and(|token| !token.bytes().all(|byte| byte.is_ascii_graphic())) {
            let help = "Give just the line that `warrant token create` printed.";
            return Err(
                ErrorKind::Invalid.with("the token holds a character that no token has", help)
            );
        }
        if token.is_some() && address::is_in_the_clear(server) && !allow_http {
            return Err(ErrorKind::Invalid.with(
                format!(
                    "{server} is plain HTTP, so the token would cross the network in the clear"
                ),
                "Use https://. On a network that you trust, add --allow-http.",
            ));
        }
        Ok(Self {
            client: client(server, Some(USUAL_PATIENCE))?,
            base: address::below(server, &["v1", "projects"])?,
            token: token.map(String::from),
        })
    }

    /// The server's project of this name, or else the token's own.
    pub fn project(self, name: Option<&str>) -> Result<Self> {
        let name = name.map_or_else(|| self.project_of_token(), |name| Ok(slug(name)))?;
        Ok(Self { base: self.url(&[&name])?, ..self })
    }

    fn project_of_token(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Listing {
            projects: Vec<Named>,
        }
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        if self.token.is_none() {
            let help = "Put one in WARRANT_TOKEN, or name a public project with --project.";
            return Err(
                ErrorKind::Invalid.with("there is no token to tell which project is meant", help)
            );
        }
        match self.get::<Listing>(&[], &[])?.projects.as_slice() {
            [only] => Ok(only.name.clone()),
            _ => Err(ErrorKind::Invalid
                .with("the token is not for just one project", "Choose one with --project.")),
        }
    }

    /// The same, bearing this long a silence, or any.
    pub fn with_patience(&self, patience: Option<Duration>) -> Result<Self> {
        let client = client(&self.base, patience)?;
        Ok(Self { client, base: self.base.clone(), token: self.token.clone() })
    }

    pub fn url(&self, path: &[&str]) -> Result<Url> {
        address::below(&self.base, path)
    }

    pub fn get<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> Result<T> {
        self.json(self.reading(path, query)?)
    }

    /// Gives each page of a list to `take`, which tells where the next one starts.
    pub fn pages<P: DeserializeOwned>(
        &self,
        path: &[&str],
        mut take: impl FnMut(P) -> Option<String>,
    ) -> Result<()> {
        let mut next = take(self.get(path, &[])?);
        while let Some(after) = next {
            next = take(self.get(path, &[("after", &after)])?);
            if next.as_ref() == Some(&after) {
                return Err(self.foreign("a list repeats its page"));
            }
        }
        Ok(())
    }

    pub fn post<T: DeserializeOwned>(&self, path: &[&str], body: &impl Serialize) -> Result<T> {
        self.write(Method::POST, path, "application/json", json_of(body)?)
    }

    pub fn put<T: DeserializeOwned>(&self, path: &[&str], body: &impl Serialize) -> Result<T> {
        self.write(Method::PUT, path, "application/json", json_of(body)?)
    }

    pub fn delete<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T> {
        self.write(Method::DELETE, path, "application/json", Vec::new())
    }

    pub fn post_workflow<T: DeserializeOwned>(&self, path: &[&str], text: &str) -> Result<T> {
        self.write(Method::POST, path, "application/yaml", text.into())
    }

    fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        media_type: &str,
        body: Vec<u8>,
    ) -> Result<T> {
        let request = self.request(method, self.url(path)?).header(CONTENT_TYPE, media_type);
        self.json(request.header("Idempotency-Key", fresh_key()?).body(body))
    }

    /// A GET, for [`Remote::json`] or [`Remote::exchange`].
    pub fn reading(&self, path: &[&str], query: &[(&str, &str)]) -> Result<RequestBuilder> {
        let mut url = self.url(path)?;
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        Ok(self.request(Method::GET, url))
    }

    fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.token.iter().fold(self.client.request(method, url), RequestBuilder::bearer_auth)
    }

    pub fn json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        let body = self.exchange(request, |response| {
            let mut body = Vec::new();
            let read = response.take(MAX_REPLY_BYTES).read_to_end(&mut body);
            read.map(|_| body).map_err(|error| self.broke_off(&error))
        })?;
        serde_json::from_slice(&body).map_err(|error| match body.trim_ascii_start() {
            _ if body.len() as u64 == MAX_REPLY_BYTES => self.foreign("its reply is over 1 GiB"),
            [b'<', ..] => self.foreign("it sent a web page"),
            _ => self.foreign(error),
        })
    }

    /// Sends `request` until `read` has a whole reply, or the retries are spent.
    pub fn exchange<T>(
        &self,
        request: RequestBuilder,
        mut read: impl FnMut(Response) -> std::result::Result<T, Failure>,
    ) -> std::result::Result<T, Failure> {
        let request = request.build().map_err(|error| unsendable(error.without_url()))?;
        let (mut retries, mut may_have_written) = (0, false);
        loop {
            let copy = request.try_clone().expect("a body that is held in memory");
            let outcome = match self.client.execute(copy) {
                Ok(response) if response.status().is_success() => read(response),
                Ok(response) => Err(self.refusal(response)),
                Err(error) => Err(self.unsent(error)),
            };
            let Err(mut failure) = outcome else { return outcome };
            may_have_written |=
                failure.cause == Cause::LostReply && request.method() != Method::GET;
            let wait = match failure.cause {
                Cause::Final => return Err(failure),
                Cause::Busy(Some(asked)) => asked,
                _ => FIRST_WAIT * (1 << retries),
            };
            if retries == RETRIES || wait > LONGEST_WAIT {
                if may_have_written {
                    failure.error.help = "It may have been carried out. Look at `warrant events` before you try again.".into();
                }
                return Err(failure);
            }
            if matches!(failure.cause, Cause::Busy(Some(_))) {
                let seconds = wait.as_secs();
                let _ =
                    writeln!(std::io::stderr(), "note: the server asks for a wait of {seconds} s");
            }
            std::thread::sleep(wait);
            retries += 1;
        }
    }
}

fn client(url: &Url, patience: Option<Duration>) -> Result<Client> {
    let builder = warrant_net::client()
        .connect_timeout(TIME_TO_CONNECT)
        .user_agent(concat!("warrant/", env!("CARGO_PKG_VERSION")));
    let mut builder = if address::is_loopback(url) { builder.no_proxy() } else { builder };
    if url.scheme() == "http" {
        // A machine with no certificates can still use plain HTTP.
        builder = builder.tls_certs_only([]);
    }
    ClientBuilder::from(builder).timeout(patience).build().map_err(unsendable)
}

fn json_of(body: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(body).map_err(unsendable)
}

fn fresh_key() -> Result<String> {
    let half = || getrandom::u64().map_err(unsendable);
    Ok(format!("{:016x}{:016x}", half()?, half()?))
}

fn unsendable(error: impl std::fmt::Display) -> warrant_ledger::Error {
    let help = "Check this machine's certificates and proxy settings.";
    ErrorKind::Unavailable.with(format!("could not prepare the request: {error}"), help)
}
