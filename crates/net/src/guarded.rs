//! Requests that can reach only what a [`Guard`] lets through.
//!
//! The guard sits inside the resolver, so the addresses that it checked are the very ones that are
//! connected to, and a name cannot change its answer in between. A proxy would resolve names for
//! itself, so none is used.

use std::error::Error;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::Url;

use crate::{Guard, Refusal, retry_after};

/// A reply's body is read this far, only so that its connection can be used again.
const DRAINED_BYTES: usize = 16 << 10;
const DRAINED_FOR: Duration = Duration::from_millis(250);

/// Making one costs nothing until it sends.
pub struct GuardedClient {
    guard: Arc<Guard>,
    plain: OnceLock<reqwest::Client>,
    secure: OnceLock<reqwest::Client>,
}

/// All that is kept of a reply.
#[derive(Debug, Clone, Copy)]
pub struct Answered {
    pub status: u16,
    pub retry_after: Option<Duration>,
}

/// Why no reply came. It never quotes the URL or the other side.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unanswered {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("no reply came in time")]
    TimedOut,
    #[error("no connection could be made, or its certificate was not trusted")]
    NoConnection,
    #[error("the connection broke, or the reply was not HTTP")]
    Broken,
    #[error("this machine has no certificate authorities to check https with")]
    NoAuthorities,
}

impl Guard {
    /// Checks a URL and the addresses that it has now, without connecting. Blocks.
    pub fn vet(&self, text: &str) -> Result<Url, Refusal> {
        let url = self.check_url(text)?;
        url.domain().map(|name| self.resolve(name)).transpose()?;
        Ok(url)
    }

    fn resolve(&self, name: &str) -> Result<Vec<IpAddr>, Refusal> {
        let found = (name, 0).to_socket_addrs().map_err(|_| Refusal::UnknownHost)?;
        self.sift(found.map(|address| address.ip()))
    }
}

struct Resolver(Arc<Guard>);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.0.clone();
        Box::pin(async move {
            let open = tokio::task::spawn_blocking(move || guard.resolve(name.as_str())).await??;
            Ok(Box::new(open.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

impl GuardedClient {
    pub fn new(guard: Guard) -> Self {
        Self { guard: Arc::new(guard), plain: OnceLock::new(), secure: OnceLock::new() }
    }

    /// Makes one attempt, which takes at most `limit`.
    pub async fn post(
        &self,
        url: &str,
        headers: &[(&'static str, String)],
        body: String,
        limit: Duration,
    ) -> Result<Answered, Unanswered> {
        let url = self.guard.check_url(url)?;
        let request = self.client_for(&url)?.post(url).timeout(limit).body(body);
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
        let response = request.send().await.map_err(|error| Unanswered::because(&error))?;
        let (status, retry_after) = (response.status().as_u16(), retry_after(response.headers()));
        let _ = tokio::time::timeout(DRAINED_FOR, drain(response)).await;
        Ok(Answered { status, retry_after })
    }

    /// Plain HTTP has its own client, which works on a machine with no certificate authorities.
    fn client_for(&self, url: &Url) -> Result<&reqwest::Client, Unanswered> {
        let is_plain = url.scheme() == "http";
        let slot = if is_plain { &self.plain } else { &self.secure };
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        let builder = crate::client()
            .no_proxy()
            .dns_resolver(Resolver(self.guard.clone()))
            .user_agent(concat!("warrant/", env!("CARGO_PKG_VERSION")));
        let builder = if is_plain { builder.tls_certs_only([]) } else { builder };
        let client = builder.build().map_err(|_| Unanswered::NoAuthorities)?;
        Ok(slot.get_or_init(|| client))
    }
}

async fn drain(mut response: reqwest::Response) {
    let mut read = 0;
    while read < DRAINED_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        read += chunk.len();
    }
}

impl Unanswered {
    fn because(error: &reqwest::Error) -> Self {
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        match causes.find_map(|cause| cause.downcast_ref()) {
            Some(&refusal) => Self::Refused(refusal),
            None if error.is_timeout() => Self::TimedOut,
            None if error.is_connect() => Self::NoConnection,
            None => Self::Broken,
        }
    }
}
