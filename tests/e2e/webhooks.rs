//! Webhooks, delivered only to receivers that the test starts on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::scripted::{TROUBLE, villages, wait_until};
use crate::served::{Api, Reply, Served};

const ALLOW: &str = "WARRANT_ALLOW_WEBHOOKS_TO";
/// In every receiver's URL, as a service's own key often is.
const SECRET_PATH: &str = "hook-k3y";
const OK: Option<&str> = Some("204 No Content");

#[derive(Clone, Debug)]
struct Delivery {
    id: String,
    event: Value,
}

struct Receiver {
    url: String,
    got: Arc<Mutex<Vec<Delivery>>>,
}

impl Receiver {
    /// `script` is given the number of earlier requests. It gives a status, perhaps followed by
    /// headers, or nothing to leave the request unanswered.
    fn start<R: AsRef<str>>(script: impl Fn(usize) -> Option<R> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/{SECRET_PATH}", listener.local_addr().unwrap());
        let (got, script) = (Arc::<Mutex<Vec<_>>>::default(), Arc::new(script));
        let receiver = Self { url, got: got.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (got, script, mut stream) =
                    (got.clone(), script.clone(), BufReader::new(stream));
                std::thread::spawn(move || {
                    while let Some(delivery) = read_delivery(&mut stream) {
                        let mut got = got.lock().unwrap();
                        if let Some(status) = script(got.len()) {
                            let head = format!(
                                "HTTP/1.1 {}\r\ncontent-length: 0\r\n\r\n",
                                status.as_ref()
                            );
                            let _ = stream.get_mut().write_all(head.as_bytes());
                        }
                        got.push(delivery);
                    }
                });
            }
        });
        receiver
    }

    fn willing() -> Self {
        Self::start(|_| OK)
    }

    fn deliveries(&self) -> Vec<Delivery> {
        self.got.lock().unwrap().clone()
    }

    fn positions(&self) -> Vec<u64> {
        self.deliveries().iter().map(|it| it.event["data"]["position"].as_u64().unwrap()).collect()
    }

    #[track_caller]
    fn wait_for(&self, requests: usize) {
        wait_until("deliveries came", || self.got.lock().unwrap().len() >= requests);
    }
}

fn read_delivery(stream: &mut BufReader<TcpStream>) -> Option<Delivery> {
    let head: Vec<_> = stream.lines().map_while(Result::ok).take_while(|l| !l.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
    let mut body = vec![0; header("content-length: ")?.parse().ok()?];
    stream.read_exact(&mut body).ok()?;
    Some(Delivery {
        id: header("webhook-id: ")?.into(),
        event: serde_json::from_slice(&body).ok()?,
    })
}

/// A served project that may deliver to loopback, and its owner.
fn served_villages(count: usize) -> (Sandbox, Served, Api) {
    let mut sandbox = villages(count);
    sandbox.set(ALLOW, "loopback");
    let (token, server) = (sandbox.token(&["owner"]), sandbox.serve());
    let owner = server.api(Some(&token));
    (sandbox, server, owner)
}

/// Gives the webhook's path.
fn add(owner: &Api, webhook: Value) -> String {
    format!("/webhooks/{}", owner.post("/webhooks", webhook).ok()["id"].as_str().unwrap())
}

fn from_start(receiver: &Receiver) -> Value {
    json!({"url": receiver.url, "after": -1})
}

#[track_caller]
fn once(owner: &Api, path: &str, field: &str, value: impl Into<Value>) -> Value {
    let (value, mut seen) = (value.into(), Value::Null);
    wait_until(&format!("{field} is {value}"), || {
        seen = owner.get(path).ok();
        seen[field] == value
    });
    seen
}

fn every_position(owner: &Api) -> Vec<u64> {
    (0..owner.get("/events").ok().as_array().unwrap().len() as u64).collect()
}

fn add_source(sandbox: &Sandbox, name: &str) {
    sandbox.write(name, TROUBLE);
    sandbox.ok(&["source", "add", name]);
}

#[test]
fn events_come_in_order_through_failures_while_a_dead_receiver_waits() {
    let (sandbox, server, owner) = served_villages(20);
    let dead = Receiver::start(|_| None::<&str>);
    let stuck = add(&owner, from_start(&dead));
    dead.wait_for(1);
    let flaky = Receiver::start(|n| if n == 3 || n == 4 { Some("500 Oops") } else { OK });
    let path = add(&owner, from_start(&flaky));
    add_source(&sandbox, "by-another-process.txt");

    let done = once(&owner, &path, "backlog", 0);
    assert_eq!((&done["state"], &done["last_error"]), (&json!("active"), &Value::Null));
    let mut expected = every_position(&owner);
    assert_eq!(owner.get(&stuck).ok()["backlog"], expected.len());
    let metrics = Api::at(server.origin.clone(), owner.token.as_deref()).get("/metrics").text;
    assert!(
        metrics.contains(&format!("warrant_webhook_backlog {}\n", expected.len())),
        "{metrics}"
    );
    expected.splice(3..3, [3, 3]);
    assert_eq!(flaky.positions(), expected);

    let mut got = flaky.deliveries();
    got.dedup_by_key(|delivery| delivery.id.clone());
    let events: Vec<_> = got.into_iter().map(|delivery| delivery.event).collect();
    let reader = server.api(Some(&sandbox.token(&["reader"])));
    assert_eq!(json!(events), reader.get("/events").ok(), "an id is an event's own, at every try");

    let log = || std::fs::read_to_string(sandbox.path("server.log")).unwrap();
    wait_until("the failure is logged", || log().contains("the receiver answered 500"));
    assert!(!log().contains(SECRET_PATH) && !log().contains("whsec_"), "{}", log());
    sandbox.audit();
}

#[test]
fn a_second_server_stands_by_and_carries_on_after_a_kill() {
    let (sandbox, first, owner) = served_villages(10);
    let size = every_position(&owner).len();
    let receiver = Receiver::start(move |n| if n == size + 1 { None } else { OK });
    let path = add(&owner, from_start(&receiver));
    once(&owner, &path, "backlog", 0);

    let second = sandbox.serve();
    let owner = second.api(owner.token.as_deref());
    add_source(&sandbox, "acknowledged.txt");
    once(&owner, &path, "backlog", 0);
    add_source(&sandbox, "in-flight.txt");
    receiver.wait_for(size + 2);
    // A whole delivery to another webhook gives the second server time to send, if it would.
    let witness = Receiver::willing();
    once(&owner, &add(&owner, from_start(&witness)), "backlog", 0);
    assert_eq!(receiver.positions(), every_position(&owner));
    assert_eq!(witness.positions(), every_position(&owner));

    drop(first);
    add_source(&sandbox, "afterwards.txt");
    once(&owner, &path, "backlog", 0);
    let mut expected = every_position(&owner);
    expected.insert(size + 1, size as u64 + 1);
    assert_eq!(receiver.positions(), expected, "only the unacknowledged event is repeated");
    assert_eq!(receiver.deliveries()[size + 1].id, receiver.deliveries()[size + 2].id);
    sandbox.audit();
}

#[cfg(unix)]
#[test]
fn shutdown_saves_the_cursor_and_does_not_wait_for_a_receiver() {
    let (sandbox, mut server, owner) = served_villages(5);
    let receiver = Receiver::start(|n| if n < 3 { OK } else { None });
    add(&owner, from_start(&receiver));
    receiver.wait_for(4);
    let mut terminate = std::process::Command::new("sh");
    terminate.args(["-c", &format!("kill {}", server.process.id())]).status().unwrap();
    assert!(server.process.wait().unwrap().success());
    let webhook = &sandbox.json(&["webhook", "list"])["webhooks"][0];
    assert_eq!((&webhook["cursor"], &webhook["failures"]), (&json!(3), &json!(0)));
}

#[test]
fn a_webhook_starts_now_and_gets_only_what_it_selects_and_is_granted() {
    let (sandbox, _server, owner) = served_villages(2);
    let [plain, wordy, none] = [(); 3].map(|()| Receiver::willing());
    let secret = sandbox.ok(&["webhook", "add", &plain.url, "--type", "source.added"]);
    assert!(secret.starts_with("whsec_") && secret.lines().count() == 1, "{secret}");
    sandbox.ok(&["webhook", "add", &wordy.url, "--type", "source.*", "--words"]);
    sandbox.ok(&["webhook", "add", &none.url, "--type", "answer.*", "--after", "-1"]);
    add_source(&sandbox, "new.txt");
    sandbox.ok(&["source", "remove", "v0"]);

    for webhook in owner.get("/webhooks").ok()["webhooks"].as_array().unwrap() {
        once(&owner, &format!("/webhooks/{}", webhook["id"].as_str().unwrap()), "backlog", 0);
    }
    let size = every_position(&owner).len() as u64;
    assert_eq!(plain.positions(), [size - 2]);
    assert_eq!(wordy.positions(), [size - 2, size - 1]);
    assert!(none.positions().is_empty());
    let (withheld, granted) = (&plain.deliveries()[0], &wordy.deliveries()[0]);
    assert_eq!(withheld.event["data"]["withheld"], true);
    assert!(!withheld.event.to_string().contains(TROUBLE));
    assert!(granted.event.to_string().contains(TROUBLE));
    assert_ne!(withheld.id, granted.id);

    let listings = [sandbox.ok(&["webhook", "list"]), owner.get("/webhooks").text];
    assert!(listings.iter().all(|text| text.contains(&plain.url) && !text.contains("whsec_")));
    sandbox.audit();
}

#[test]
fn a_redirect_fails_a_pause_is_kept_410_disables_and_a_retry_ends_each() {
    let (sandbox, _server, owner) = served_villages(1);
    let elsewhere = Receiver::willing();
    let moved = format!("307 Moved\r\nlocation: {}\r\nretry-after: 3600", elsewhere.url);
    let receiver = Receiver::start(move |n| {
        Some(["200 OK", &moved, "410 Gone"].get(n).unwrap_or(&"202 Accepted").to_string())
    });
    let path = add(&owner, from_start(&receiver));

    let failing = once(&owner, &path, "state", "failing");
    assert_eq!(failing["last_error"], "the receiver answered 307, and redirects are not followed");
    assert_eq!((&failing["cursor"], &failing["failures"]), (&json!(1), &json!(1)));
    let hour = |field: &str| failing[field].as_str().unwrap()[..13].to_owned();
    assert!(hour("next_try") > hour("created"), "{failing}");
    assert!(sandbox.ok(&["webhook", "list"]).contains("failing, next try"));

    owner.post(&format!("{path}/retry"), "").ok();
    assert_eq!(once(&owner, &path, "state", "disabled")["next_try"], Value::Null);
    once(&owner, &add(&owner, from_start(&Receiver::willing())), "backlog", 0);
    assert_eq!(receiver.positions(), [0, 1, 1]);

    sandbox.ok(&["webhook", "retry", failing["id"].as_str().unwrap()]);
    assert_eq!(once(&owner, &path, "backlog", 0)["state"], "active");
    assert_eq!(receiver.positions()[3..], every_position(&owner)[1..]);
    assert!(elsewhere.positions().is_empty());
}

#[test]
fn nothing_written_after_a_removal_is_sent() {
    let (sandbox, _server, owner) = served_villages(1);
    let (removed, kept) = (Receiver::willing(), Receiver::willing());
    let (gone, path) = (add(&owner, from_start(&removed)), add(&owner, from_start(&kept)));
    once(&owner, &gone, "backlog", 0);
    let before = removed.positions();
    sandbox.ok(&["webhook", "remove", gone.trim_start_matches("/webhooks/")]);
    owner.post("/sources", json!({"name": "late", "text": TROUBLE})).ok();
    once(&owner, &path, "backlog", 0);
    assert_eq!((removed.positions(), kept.positions().len()), (before.clone(), before.len() + 1));
    owner.get(&gone).refused(404);
    owner.post(&format!("{gone}/retry"), "").refused(404);
}

#[test]
fn loopback_is_refused_when_added_and_at_delivery_unless_the_server_allows_it() {
    let sandbox = villages(1);
    let (token, server) = (sandbox.token(&["owner"]), sandbox.serve());
    let (owner, receiver) = (server.api(Some(&token)), Receiver::willing());
    let refusal = "the URL leads to a loopback address, which is not allowed";
    let urls = [receiver.url.clone(), receiver.url.replace("127.0.0.1", "localhost")];
    let paths = urls.map(|url| {
        assert_eq!(owner.post("/webhooks", json!({"url": url})).refused(422), refusal);
        assert!(sandbox.refused(&["webhook", "add", &url]).contains(refusal));
        let allowed = ["webhook", "add", &url, "--after", "-1", "--allow-webhooks-to", "loopback"];
        format!("/webhooks/{}", sandbox.json(&allowed)["id"].as_str().unwrap())
    });
    for path in &paths {
        once(&owner, path, "last_error", refusal);
    }
    assert!(receiver.positions().is_empty());

    drop(server);
    let server = sandbox.serve_with(&["--listen", "0", "--allow-webhooks-to", "127.0.0.1/32"]);
    let owner = server.api(Some(&token));
    for path in &paths {
        owner.post(&format!("{path}/retry"), "").ok();
        once(&owner, path, "backlog", 0);
    }
    assert_eq!(receiver.positions().len(), 2 * every_position(&owner).len());
}

#[test]
fn adding_is_for_owners_is_checked_happens_once_and_has_a_limit() {
    let (sandbox, server, owner) = served_villages(1);
    let url = Receiver::willing().url;
    server
        .api(Some(&sandbox.token(&["writer"])))
        .post("/webhooks", json!({"url": url}))
        .refused(403);
    for (slip, status, cause) in [
        (json!({"url": url, "types": "run.*"}), 400, "types"),
        (json!({"url": url, "type": "run.begun"}), 422, "no type of event"),
        (json!({"url": url, "after": -2}), 422, "at least -1"),
        (json!({"url": url, "after": 1000}), 409, "1000"),
        (json!({"url": url.replace("//", "//ada:word@")}), 422, "password"),
    ] {
        let detail = owner.post("/webhooks", &slip).refused(status);
        assert!(detail.contains(cause), "{slip}: {detail}");
    }

    let keyed = |body: Value| {
        let request = owner.request("POST", "/webhooks").header("Idempotency-Key", "one");
        Reply::to(request.body(body.to_string()))
    };
    let first = keyed(json!({"url": url})).ok();
    assert_eq!(keyed(json!({"url": url})).ok(), first);
    keyed(json!({"url": url, "words": true})).refused(409);
    let path = format!("/webhooks/{}", first["id"].as_str().unwrap());
    Reply::to(owner.request("DELETE", &path)).ok();
    assert!(keyed(json!({"url": url})).refused(409).contains("removed"));

    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..5).for_each(|_| drop(owner.post("/webhooks", json!({"url": url})))));
        }
    });
    assert_eq!(owner.get("/webhooks").ok()["webhooks"].as_array().unwrap().len(), 32);
    assert!(owner.post("/webhooks", json!({"url": url})).refused(409).contains("at most 32"));
}

#[test]
fn an_owner_manages_webhooks_on_a_server_from_the_command_line() {
    let (_sandbox, server, owner) = served_villages(1);
    let (mut afar, receiver) = (Sandbox::empty(), Receiver::willing());
    afar.set("WARRANT_SERVER", &server.origin);
    afar.set("WARRANT_TOKEN", owner.token.as_deref().unwrap());
    let added = afar.json(&["webhook", "add", &receiver.url, "--type", "ledger.*", "--after=-1"]);
    let id = added["id"].as_str().unwrap();
    let delivered = once(&owner, &format!("/webhooks/{id}"), "backlog", 0);
    assert_eq!(receiver.positions(), [0]);
    assert_eq!(afar.json(&["webhook", "list"])["webhooks"], json!([delivered]));
    assert_eq!(afar.json(&["webhook", "retry", id]), delivered);
    afar.ok(&["webhook", "remove", id]);
    assert_eq!(owner.get("/webhooks").ok()["webhooks"], json!([]));
}
