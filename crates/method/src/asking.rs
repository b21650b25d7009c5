//! A question to a model and what came back, in no provider's dialect.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Everything that decides a reply. Two equal requests may share one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// `provider/name`.
    pub model: String,
    pub system: String,
    pub user: String,
    /// The JSON Schema that constrains the reply.
    pub schema: serde_json::Value,
    pub max_output_tokens: u32,
}

/// What one attempt at a request came to.
#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    pub ending: Ending,
    /// The model's text as returned or, after a failure, what the server said.
    pub text: String,
    pub usage: Usage,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The model finished its reply.
    Complete,
    /// The reply stops at the output limit.
    Truncated,
    /// The model or its filter declined.
    Declined,
    /// The server will never take this request, such as one that overflows the context.
    Rejected,
    /// The server asked for a pause.
    Throttled,
    /// A server error, a timeout or a broken answer, which another try may cure.
    Failed,
    /// No request can succeed until someone acts: no server, key, model or quota.
    Unavailable,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Usage {
    pub input_tokens: u32,
    pub output_tokens: u32,
}
