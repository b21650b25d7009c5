//! The client against servers that each test starts on loopback.

use std::sync::Mutex;
use std::sync::mpsc::channel;
use std::time::Duration;

use serde_json::{Value, json};
use warrant_method::asking::{Ending, Request, Usage};

use crate::fake::{Response, Server};
use crate::settings::{KEY_VARIABLE, Settings, TIMEOUT_VARIABLE, URL_VARIABLE};
use crate::{Attempt, Client, MAX_REPLY_BYTES, NotConfigured, backoff};

fn request() -> Request {
    Request {
        model: "local/chat".into(),
        system: "Quote what the speaker says about fees.".into(),
        user: "The fees fell, and none of us left.".into(),
        schema: json!({
            "type": "object",
            "properties": {"quote": {"type": "string", "maxLength": 60}},
            "required": ["quote"],
            "additionalProperties": false,
        }),
        max_output_tokens: 64,
    }
}

fn client(url: &str, variable: &str, value: &str) -> Client {
    Client::from_variables(|name| match name {
        URL_VARIABLE => Some(url.to_owned()),
        _ => (name == variable).then(|| value.to_owned()),
    })
}

async fn attempt(response: Response) -> Attempt {
    let server = Server::start(move |_| response.clone());
    let attempt = Client::local(&server.url()).ask(&request()).await;
    assert_eq!(server.requests(), 1);
    attempt
}

fn error(status: u16, error: Value) -> Response {
    Response::status(status, json!({"error": error}))
}

fn choice(choice: Value) -> Response {
    Response::status(200, json!({"choices": [choice]}))
}

#[tokio::test]
async fn a_request_is_spelled_as_a_chat_completion_on_a_kept_connection() {
    let server = Server::start(|body| Response::content(body.to_string()));
    let client = client(&server.url(), KEY_VARIABLE, " sk-123\n");
    client.ask(&request()).await;
    let reply = client.ask(&Request { model: "local/org/chat".into(), ..request() }).await.reply;
    let expected = json!({
        "model": "org/chat",
        "messages": [
            {"role": "system", "content": request().system},
            {"role": "user", "content": request().user},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": true, "schema": request().schema},
        },
        "temperature": 0,
        "stream": false,
        "max_tokens": 64,
    });
    assert_eq!(serde_json::from_str::<Value>(&reply.text).unwrap(), expected);
    assert_eq!(reply.usage, Usage { input_tokens: 100, output_tokens: 20 });
    assert!(server.last_head().starts_with("POST /v1/chat/completions "));
    assert!(server.last_head().contains("authorization: Bearer sk-123\r\n"));
    assert_eq!(server.connections(), 1);
}

#[tokio::test]
async fn every_outcome_has_its_ending_and_its_words() {
    use Ending::*;
    let parts = json!({"content": [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]});
    let overflow = json!({"message": "This model's maximum context length is 4096 tokens."});
    for (response, ending, words) in [
        (Response::content("<think>?</think> {}"), Complete, "<think>?</think> {}"),
        (choice(json!({"finish_reason": "stop", "message": parts})), Complete, "ab"),
        (Response::truncated("{\"quote\":\"we wal"), Truncated, "we wal"),
        (choice(json!({"finish_reason": "length", "message": {"content": null}})), Truncated, ""),
        (Response::finished("content_filter", "So"), Declined, "So"),
        (choice(json!({"finish_reason": "stop", "message": {"refusal": "No."}})), Declined, "No."),
        (error(400, json!({"code": "content_filter"})), Declined, "filter"),
        (Response::finished("abort", "{}"), Failed, "`abort`"),
        (choice(json!({"message": {"content": "{}"}})), Failed, "not a finished"),
        (choice(json!({"finish_reason": "stop", "message": {}})), Failed, "not a finished"),
        (Response::status(200, "<html>Sign in</html>"), Failed, "Sign in"),
        (Response::status(200, "[1]"), Failed, "[1]"),
        (error(200, json!("upstream died")), Failed, "upstream died"),
        (error(200, json!({"code": 429, "message": "slow down"})), Throttled, "slow down"),
        (error(200, json!({"code": 402})), Unavailable, "quota"),
        (error(400, json!({"type": "exceed_context_size_error"})), Rejected, "`chunk_size`"),
        (Response::status(400, overflow), Rejected, "4096 tokens. The text does not fit"),
        (Response::status(422, "bad schema"), Rejected, "bad schema"),
        (error(400, json!({"code": "unsupported_value"})), Unavailable, "Choose a model"),
        (Response::status(408, ""), Failed, "408"),
        (Response::status(409, ""), Failed, "409"),
        (Response::status(503, "Loading\x1b[2J\nmodel"), Failed, "Loading [2J model"),
        (Response::status(429, ""), Throttled, "429"),
        (error(429, json!({"type": "insufficient_quota"})), Unavailable, "quota"),
        (Response::status(401, ""), Unavailable, KEY_VARIABLE),
        (Response::status(403, ""), Unavailable, KEY_VARIABLE),
        (error(404, json!({"message": "no such model"})), Unavailable, "ends in /v1"),
        (Response::status(307, "").header("location", "/v2"), Unavailable, "not followed"),
        (Response::hang_up(), Failed, "broke off"),
        (Response::content("a".repeat(MAX_REPLY_BYTES)), Failed, "limit of 8 MB"),
    ] {
        let reply = attempt(response).await.reply;
        assert_eq!(reply.ending, ending, "{}", reply.text);
        assert!(reply.text.contains(words), "{}", reply.text);
    }
}

#[tokio::test]
async fn a_server_that_is_not_running_is_unavailable() {
    // Bound but not listening: the port refuses, and no other test can take it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://me:hunter2@{}/v1?token=t0ken", socket.local_addr().unwrap());
    let reply = Client::local(&url).ask(&request()).await.reply;
    assert_eq!(reply.ending, Ending::Unavailable);
    assert!(reply.text.ends_with("Start it, or correct WARRANT_LOCAL_URL."), "{}", reply.text);
    assert!(!reply.text.contains("hunter2") && !reply.text.contains("t0ken"), "{}", reply.text);
}

#[tokio::test]
async fn a_server_that_wants_the_newer_cap_gets_it_from_then_on() {
    let server = Server::start(|body| match body.get("max_tokens") {
        Some(_) => error(400, json!("Unsupported: 'max_tokens'. Use 'max_completion_tokens'.")),
        None => Response::content(body["max_completion_tokens"].to_string()),
    });
    let client = Client::local(&server.url());
    assert_eq!(client.ask(&request()).await.reply.ending, Ending::Failed);
    assert_eq!(client.ask(&request()).await.reply.text, "64");
}

#[tokio::test]
async fn echoed_credentials_are_redacted() {
    const ECHO: &str = "sk/abc sk\\/abc p%40ss p@ss t0ken YW1hOnBAc3M=";
    for response in [
        Response::status(401, ECHO),
        error(500, json!({"message": ECHO})),
        Response::status(500, "x".repeat(995) + ECHO),
        Response::content(ECHO),
        Response::finished(ECHO, ""),
    ] {
        let server = Server::start(move |_| response.clone());
        let url = server.url().replace("//", "//ama:p%40ss@") + "?token=t0ken";
        let text = client(&url, KEY_VARIABLE, "sk/abc").ask(&request()).await.reply.text;
        assert!(text.contains("[reda"), "{text}");
        assert!(ECHO.split(' ').all(|secret| !text.contains(&secret[..4])), "{text}");
    }
}

#[tokio::test]
async fn a_urls_user_signs_in_and_a_placeholder_key_damages_no_quote() {
    let server = Server::start(|_| Response::content("none of us left"));
    Client::local(&server.url().replace("//", "//ama:p%40ss@")).ask(&request()).await;
    assert!(server.last_head().contains("authorization: Basic YW1hOnBAc3M=\r\n"));
    let reply = client(&server.url(), KEY_VARIABLE, "none").ask(&request()).await.reply;
    assert_eq!(reply.text, "none of us left");
}

#[tokio::test]
async fn a_silent_server_times_out() {
    let (_release, released) = channel::<()>();
    let released = Mutex::new(released);
    let server = Server::start(move |_| {
        let _ = released.lock().unwrap().recv();
        Response::hang_up()
    });
    let reply = client(&server.url(), TIMEOUT_VARIABLE, "0.05").ask(&request()).await.reply;
    assert_eq!(reply.ending, Ending::Failed);
    assert!(reply.text.contains("answered nothing for 0.05 s"), "{}", reply.text);
}

#[tokio::test(start_paused = true)]
async fn a_queued_call_outlasts_the_timeout_while_others_are_answered() {
    let patience = crate::patience::Patience::default();
    let call = async |answered_after| {
        let answer = tokio::time::sleep(Duration::from_secs(answered_after));
        patience.wait(Duration::from_secs(600), answer).await.inspect(|()| patience.note_answer())
    };
    let answers = tokio::join!(call(500), call(1000), call(1500), call(2101));
    assert_eq!(answers, (Some(()), Some(()), Some(()), None));
}

#[tokio::test]
async fn calls_are_in_flight_together() {
    let everyone = std::sync::Barrier::new(3);
    let server = Server::start(move |_| {
        everyone.wait();
        Response::content("{}")
    });
    let (client, request) = (Client::local(&server.url()), request());
    tokio::join!(client.ask(&request), client.ask(&request), client.ask(&request));
    assert_eq!(server.most_at_once(), 3);
}

#[tokio::test]
async fn a_requested_pause_is_read_in_each_spelling() {
    let pause = async |name, value| {
        attempt(Response::status(429, "").header(name, value)).await.retry_after
    };
    assert_eq!(pause("retry-after", "7").await, Some(Duration::from_secs(7)));
    assert_eq!(pause("retry-after-ms", "1500").await, Some(Duration::from_millis(1500)));
    assert_eq!(pause("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT").await, Some(Duration::ZERO));
    assert!(pause("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT").await > Some(Duration::ZERO));
    for nonsense in ["-1", "NaN", "1e300", "soon"] {
        assert_eq!(pause("retry-after", nonsense).await, None);
    }
}

#[test]
fn pauses_double_up_to_a_cap_and_honour_the_server() {
    let millis = |failures, asked: Option<u64>| {
        backoff(failures, asked.map(Duration::from_secs)).as_millis()
    };
    assert!((187..=250).contains(&millis(1, None)));
    assert!((750..=1000).contains(&millis(3, Some(0))));
    assert!((22_500..=30_000).contains(&millis(u32::MAX, None)));
    assert_eq!(millis(1, Some(9)), 9000);
    assert_eq!(millis(1, Some(u64::MAX)), 120_000);
}

#[tokio::test]
async fn a_faulty_setting_is_named_before_anything_is_sent() {
    let server = Server::start(|_| Response::content("{}"));
    let url = server.url();
    for (client, fault) in [
        (Client::from_variables(|_| None), NotConfigured::NoUrl),
        (Client::local(url.trim_start_matches("http://")), NotConfigured::BadUrl),
        (client(&url, KEY_VARIABLE, "two\nlines"), NotConfigured::BadKey),
        (client(&url, TIMEOUT_VARIABLE, "0"), NotConfigured::BadTimeout),
        (client(&url, TIMEOUT_VARIABLE, "1e30"), NotConfigured::BadTimeout),
    ] {
        assert_eq!(client.ready("local/chat"), Err(fault));
        assert_eq!(client.ask(&request()).await.reply.ending, Ending::Unavailable);
    }
    for model in ["chat", "local/", "other/chat"] {
        assert_eq!(
            Client::local(&url).ready(model),
            Err(NotConfigured::UnknownModel(model.into()))
        );
    }
    assert_eq!(Client::local(&url).ready("local/chat"), Ok(()));
    assert_eq!(server.requests(), 0);
}

#[test]
fn an_address_is_completed_and_known_for_loopback() {
    for (url, path, is_loopback) in [
        ("http://localhost:8080", "/v1/chat/completions", true),
        ("http://[::1]/v1/", "/v1/chat/completions", true),
        ("http://0.0.0.0/v1/chat/completions", "/v1/chat/completions", true),
        ("https://localhost.example/api/v1", "/api/v1/chat/completions", false),
    ] {
        let settings = Settings::read(|name| (name == URL_VARIABLE).then(|| url.into())).unwrap();
        assert_eq!((settings.url.path(), settings.is_loopback()), (path, is_loopback));
    }
}

#[tokio::test]
#[ignore = "needs llama.cpp at WARRANT_TEST_MODEL_URL, with a context of at most 32,768 tokens"]
async fn a_real_server_follows_the_schema_and_reports_its_limits() {
    let client = Client::local(&std::env::var("WARRANT_TEST_MODEL_URL").unwrap());
    // The schema bounds the quote's characters, and each of them may take several tokens.
    let reply = client.ask(&Request { max_output_tokens: 400, ..request() }).await.reply;
    assert_eq!(reply.ending, Ending::Complete, "{}", reply.text);
    assert!(serde_json::from_str::<Value>(&reply.text).unwrap()["quote"].is_string());
    assert!(reply.usage.input_tokens > 0 && reply.usage.output_tokens > 0);
    let capped = client.ask(&Request { max_output_tokens: 2, ..request() }).await.reply;
    assert_eq!((capped.ending, capped.usage.output_tokens), (Ending::Truncated, 2));
    let long = client.ask(&Request { user: "word ".repeat(40_000), ..request() }).await.reply;
    assert_eq!(long.ending, Ending::Rejected, "{}", long.text);
}

#[test]
fn a_schema_lists_its_properties_in_the_order_that_they_are_required() {
    let schema = json!({"properties": {"code": {}, "quote": {}}, "required": ["quote", "code"]});
    let body = crate::chat::request_body(&Request { schema, ..request() }, "chat", "max_tokens");
    assert!(body.contains(r#""properties":{"quote":{},"code":{}}"#), "{body}");
}
