//! OpenAI's chat completions: how a request is spelled, and what each response comes to.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use warrant_method::asking::{Ending, Request, Usage};

/// Ollama reads only this name for the output cap, and OpenAI refuses a request that has both.
pub(crate) const CAP: &str = "max_tokens";
/// OpenAI's newer models read only this one.
pub(crate) const NEWER_CAP: &str = "max_completion_tokens";

pub(crate) fn request_body(request: &Request, model: &str, cap: &str) -> String {
    let body = json!({
        "model": model,
        "messages": [
            {"role": "system", "content": request.system},
            {"role": "user", "content": request.user},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": true, "schema": request.schema},
        },
        "temperature": 0,
        "stream": false,
        cap: request.max_output_tokens,
    });
    serde_json::to_string(&InWritingOrder(&body, &[])).expect("a JSON value")
}

/// A server makes the model write an object's fields in the order of the schema's `properties`, and
/// a `Value` sorts them. This puts them in the order of `required`, which is the second field.
struct InWritingOrder<'a>(&'a Value, &'a [Value]);

impl Serialize for InWritingOrder<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self(Value::Object(object), order) = self else { return self.0.serialize(to) };
        let required =
            object.get("required").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let mut entries: Vec<_> = object.iter().collect();
        entries.sort_by_key(|(key, _)| order.iter().position(|name| name == *key));
        to.collect_map(entries.into_iter().map(|(key, value)| {
            (key, InWritingOrder(value, if key == "properties" { required } else { &[] }))
        }))
    }
}

pub(crate) enum Outcome {
    /// The model's own text.
    Answer(Ending, String),
    /// What went wrong, with the server's words about it.
    Trouble(Trouble, String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trouble {
    Redirected,
    Unauthorised,
    NotFound,
    NoQuota,
    Unsupported,
    WantsNewerCap,
    Overflow,
    Filtered,
    BadRequest,
    Busy,
    ServerError,
    NoCompletion,
}

impl Trouble {
    /// How the attempt ends, and what the person running it should know or do.
    pub fn meaning(self) -> (Ending, &'static str) {
        use Ending::{Declined, Failed, Rejected, Throttled, Unavailable};
        match self {
            Self::Redirected => (
                Unavailable,
                "Redirects are not followed. Set WARRANT_LOCAL_URL to the final address.",
            ),
            Self::Unauthorised => {
                (Unavailable, "Set WARRANT_LOCAL_KEY to a key that the server accepts.")
            }
            Self::NotFound => (
                Unavailable,
                "Check that WARRANT_LOCAL_URL ends in /v1, and that the server has the model.",
            ),
            Self::NoQuota => (Unavailable, "The quota is used up. Add credit, or run again later."),
            Self::Unsupported => {
                (Unavailable, "Choose a model that takes a JSON Schema and a temperature of 0.")
            }
            Self::WantsNewerCap => (Failed, "Later calls will send `max_completion_tokens`."),
            Self::Overflow => (
                Rejected,
                "The text does not fit. Give the server a longer context, or lower `chunk_size`.",
            ),
            Self::Filtered => (Declined, "A content filter stopped the request."),
            Self::BadRequest => (Rejected, "The server will not take this request."),
            Self::Busy => (Throttled, "The server asks for a pause."),
            Self::ServerError => (Failed, "Another try may succeed."),
            Self::NoCompletion => (Failed, "That is not a finished chat completion."),
        }
    }
}

pub(crate) fn read_response(status: u16, body: &[u8]) -> (Outcome, Usage) {
    let json: Value = serde_json::from_slice(body).unwrap_or_default();
    let tokens =
        |name| json["usage"][name].as_u64().map_or(0, |n| n.try_into().unwrap_or(u32::MAX));
    let usage =
        Usage { input_tokens: tokens("prompt_tokens"), output_tokens: tokens("completion_tokens") };

    // Gateways send a 200 before the model starts, and so report its errors inside the body.
    let error = [&json["error"], &json["choices"][0]["error"]].into_iter().find(|e| !e.is_null());
    let raw = || String::from_utf8_lossy(body).into_owned();
    if error.is_none() && (200..300).contains(&status) {
        return (read_choice(&json["choices"][0], raw), usage);
    }
    let error = error.unwrap_or(&json);
    let words = error["message"].as_str().or(error.as_str()).map_or_else(raw, str::to_owned);
    let status = match status {
        200..300 => error["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(500),
        other => other,
    };
    (Outcome::Trouble(diagnose(status, error, &words), words), usage)
}

fn read_choice(choice: &Value, raw: impl Fn() -> String) -> Outcome {
    let message = &choice["message"];
    if let Some(refusal) = message["refusal"].as_str().filter(|refusal| !refusal.is_empty()) {
        return Outcome::Answer(Ending::Declined, refusal.to_owned());
    }
    let text = match &message["content"] {
        Value::String(text) => Some(text.clone()),
        Value::Array(parts) => {
            Some(parts.iter().filter_map(|part| part["text"].as_str()).collect())
        }
        _ => None,
    };
    match (choice["finish_reason"].as_str(), text) {
        (Some("stop"), Some(text)) => Outcome::Answer(Ending::Complete, text),
        (Some("length"), text) => Outcome::Answer(Ending::Truncated, text.unwrap_or_default()),
        (Some("content_filter"), text) => {
            Outcome::Answer(Ending::Declined, text.unwrap_or_default())
        }
        (Some(other), Some(_)) => {
            Outcome::Trouble(Trouble::NoCompletion, format!("the finish reason is `{other}`"))
        }
        _ => Outcome::Trouble(Trouble::NoCompletion, raw()),
    }
}

fn diagnose(status: u16, error: &Value, words: &str) -> Trouble {
    let is = |names: &[&str]| names.iter().any(|&n| error["type"] == n || error["code"] == n);
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    match status {
        _ if is(&["insufficient_quota"]) => Trouble::NoQuota,
        _ if is(&["context_length_exceeded", "exceed_context_size_error"]) => Trouble::Overflow,
        _ if is(&["content_filter"]) => Trouble::Filtered,
        _ if is(&["model_not_found"]) => Trouble::NotFound,
        _ if is(&["invalid_api_key"]) => Trouble::Unauthorised,
        _ if is(&["rate_limit_exceeded"]) => Trouble::Busy,
        300..400 => Trouble::Redirected,
        401 | 403 | 407 => Trouble::Unauthorised,
        402 => Trouble::NoQuota,
        404 | 405 | 410 => Trouble::NotFound,
        408 | 409 => Trouble::ServerError,
        413 => Trouble::Overflow,
        429 => Trouble::Busy,
        400..500 if says(&["context length", "context size", "context window"]) => {
            Trouble::Overflow
        }
        400..500 if says(&[NEWER_CAP]) && says(&["Unsupported", "not supported"]) => {
            Trouble::WantsNewerCap
        }
        400..500 if is(&["unsupported_parameter", "unsupported_value"]) => Trouble::Unsupported,
        400..500 => Trouble::BadRequest,
        _ => Trouble::ServerError,
    }
}
