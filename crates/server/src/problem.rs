//! Errors, as RFC 9457 has them.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_ledger::{Error, ErrorKind};

pub(crate) type Result<T> = std::result::Result<T, Problem>;

pub(crate) const MEDIA_TYPE: &str = "application/problem+json";

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Problem(Box<ProblemDetails>);

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
struct ProblemDetails {
    /// Always `about:blank`: the status says what kind of problem it is.
    r#type: String,
    title: String,
    status: u16,
    /// The cause.
    detail: String,
    /// The next step.
    help: String,
    /// What is wrong with a workflow, place by place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    problems: Vec<warrant_method::language::Problem>,
    #[serde(skip)]
    retry_after: Option<u64>,
    /// For the operator's log alone, since it can name the server's files.
    #[serde(skip)]
    cause: Option<String>,
}

impl Problem {
    pub(crate) fn new(
        status: StatusCode,
        detail: impl Into<String>,
        help: impl Into<String>,
    ) -> Self {
        Self(Box::new(ProblemDetails {
            r#type: "about:blank".into(),
            title: status.canonical_reason().unwrap_or_default().into(),
            status: status.as_u16(),
            detail: detail.into(),
            help: help.into(),
            problems: Vec::new(),
            retry_after: None,
            cause: None,
        }))
    }

    pub(crate) fn malformed(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail, "See /openapi.json for what this route takes.")
    }

    pub(crate) fn forbidden(detail: impl Into<String>, help: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail, help)
    }

    pub(crate) fn busy(with: &str) -> Self {
        let detail = format!("the server has as many {with} as it takes at once");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            detail,
            "Nothing was written. Try again shortly.",
        )
        .retry_after(1)
    }

    pub(crate) fn internal() -> Self {
        let help = "Try again with the same Idempotency-Key, and tell the server's operator.";
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the server met a fault of its own", help)
    }

    pub(crate) fn retry_after(mut self, seconds: u64) -> Self {
        self.0.retry_after = Some(seconds);
        self
    }

    pub(crate) fn cause(&self) -> Option<&str> {
        self.0.cause.as_deref()
    }
}

impl From<Error> for Problem {
    fn from(Error { kind, message, help, problems }: Error) -> Self {
        let status = match kind {
            ErrorKind::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorKind::NotFound => StatusCode::NOT_FOUND,
            ErrorKind::Conflict => StatusCode::CONFLICT,
            ErrorKind::Unavailable => {
                let (detail, advice) = (
                    "the server cannot use this project's files",
                    "Its log tells the operator why.",
                );
                let mut problem =
                    Self::new(StatusCode::SERVICE_UNAVAILABLE, detail, advice).retry_after(5);
                problem.0.cause = Some(format!("{message}. {help}"));
                return problem;
            }
        };
        let mut problem = Self::new(status, message, help);
        problem.0.problems = problems;
        problem
    }
}

impl From<warrant_formats::Error> for Problem {
    fn from(error: warrant_formats::Error) -> Self {
        Error::from(error).into()
    }
}

/// For a client, which shows a server's refusal as it would its own.
impl From<Problem> for Error {
    fn from(Problem(details): Problem) -> Self {
        let kind = match details.status {
            404 => ErrorKind::NotFound,
            409 => ErrorKind::Conflict,
            401 | 403 | 429 | 500.. => ErrorKind::Unavailable,
            _ => ErrorKind::Invalid,
        };
        Self { kind, message: details.detail, help: details.help, problems: details.problems }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let status =
            StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let retry_after =
            self.0.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds.to_string())]);
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let body = serde_json::to_vec(&self).unwrap_or_default();
        (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], retry_after, challenge, body).into_response()
    }
}
