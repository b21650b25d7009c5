//! What a failed exchange means, and whether another try could end differently.

use std::io::Read;
use std::time::Duration;

use reqwest::blocking::Response;
use reqwest::header::{LOCATION, RETRY_AFTER};
use warrant_ledger::{Error, ErrorKind};
use warrant_server::Problem;

use super::Remote;
use crate::output::{excerpt, inert};

const MAX_PROBLEM_BYTES: u64 = 4 << 20;

pub struct Failure {
    pub error: Error,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    /// Another try would end the same way.
    Final,
    Unreachable,
    /// The request may have been carried out.
    LostReply,
    /// With how long the server asked to be left alone.
    Busy(Option<Duration>),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error, cause: Cause::Final }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

impl Remote {
    pub(super) fn unsent(&self, error: reqwest::Error) -> Failure {
        if !error.is_connect() {
            return self.broke_off(&error.without_url());
        }
        let message = format!("could not reach {}: {}", self.origin(), root_cause(&error));
        let help = "Check the address, and that `warrant serve` is running there.";
        Failure { error: ErrorKind::Unavailable.with(message, help), cause: Cause::Unreachable }
    }

    pub fn broke_off(&self, error: &dyn std::error::Error) -> Failure {
        let message = format!("no whole reply came from {}: {}", self.origin(), root_cause(error));
        let help = "Check the address and the connection, then try again.";
        Failure { error: ErrorKind::Unavailable.with(message, help), cause: Cause::LostReply }
    }

    /// For a reply that no warrant server would give.
    pub fn foreign(&self, fault: impl std::fmt::Display) -> Error {
        let fault = excerpt(&inert(&self.without_token(&fault.to_string())), 200);
        ErrorKind::Unavailable.with(
            format!("{} did not reply as a warrant server does: {fault}", self.origin()),
            "Check the address, any proxy in front of the server, and that it runs this release.",
        )
    }

    pub(super) fn refusal(&self, response: Response) -> Failure {
        let header = |name| response.headers().get(name)?.to_str().ok();
        let status = response.status();
        let cause = match status.as_u16() {
            429 | 503 => Cause::Busy(
                header(RETRY_AFTER).and_then(|wait| wait.parse().ok()).map(Duration::from_secs),
            ),
            502 | 504 => Cause::LostReply,
            _ => Cause::Final,
        };
        if let Some(target) = header(LOCATION).filter(|_| status.is_redirection()) {
            return self
                .foreign(format!("it redirects, which is never followed, to {target}"))
                .into();
        }
        let mut body = Vec::new();
        let _ = response.take(MAX_PROBLEM_BYTES).read_to_end(&mut body);
        let mut error = match serde_json::from_slice::<Problem>(&body) {
            Ok(problem) => self.quoted(problem.into()),
            Err(_) => return Failure { error: self.foreign(format!("HTTP {status}")), cause },
        };
        if status == 401 && self.token.is_none() {
            error.help =
                "Put one in WARRANT_TOKEN. An owner makes it with `warrant token create`.".into();
        }
        Failure { error, cause }
    }

    /// A server's later lines are indented, so that none can pass for a line of ours.
    fn quoted(&self, mut error: Error) -> Error {
        let of_problems = error.problems.iter_mut().flat_map(|p| [&mut p.message, &mut p.help]);
        for words in [&mut error.message, &mut error.help].into_iter().chain(of_problems) {
            *words = self.without_token(words).replace("\n  ", "\n").replace('\n', "\n  ");
        }
        error
    }

    fn without_token(&self, words: &str) -> String {
        match &self.token {
            // Anything shorter is no secret, and could be part of an ordinary word.
            Some(token) if token.len() >= 16 => words.replace(token, "(the token)"),
            _ => words.into(),
        }
    }

    fn origin(&self) -> String {
        self.base.origin().ascii_serialization()
    }
}

fn root_cause(mut error: &dyn std::error::Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
