//! The log's events as pages, as streams and on the command line, and the tiles.

use std::process::Command;
use std::thread::scope;

use serde_json::{Value, json};
use warrant_log::{
    Checkpoint, Commitment, Entry, Frontier, Hash, VerifierKey, canonical, leaf_hash, node_hash,
};

use crate::answers::{add, answered, describe, question};
use crate::sandbox::Sandbox;
use crate::served::{Api, Reply, Served};
use crate::subscriber::{Follower, Stream, position};

fn served(sandbox: &Sandbox) -> (Served, Api) {
    let (token, server) = (sandbox.token(&["owner"]), sandbox.serve());
    let api = server.api(Some(&token));
    (server, api)
}

fn post_source(api: &Api, name: &str, text: &str) {
    api.post("/sources", json!({"name": name, "text": text})).ok();
}

fn post_sources(api: &Api, prefix: &str, count: usize, text: &str) {
    let source = |number| json!({"name": format!("{prefix}{number}"), "text": text});
    api.post("/sources", json!({"sources": (0..count).map(source).collect::<Vec<_>>()})).ok();
}

fn positions(events: impl IntoIterator<Item = Value>) -> Vec<u64> {
    events.into_iter().map(|event| position(&event)).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn next_page(reply: &Reply) -> String {
    let link = reply.headers["link"].to_str().unwrap();
    format!("/{}", link.strip_prefix('<').unwrap().strip_suffix(">; rel=\"next\"").unwrap())
}

#[test]
fn a_subscriber_can_verify_every_event_against_the_checkpoint() {
    let sandbox = answered();
    add(&sandbox, "e", "“Ünïcode” \\ and\na line\u{2028}break.");
    let (_server, api) = served(&sandbox);
    let key: VerifierKey = sandbox.key().parse().unwrap();
    let (events, mut tree) = (api.page(""), Frontier::new());
    for (at, event) in events.iter().enumerate() {
        let data = &event["data"];
        let entry = Entry::parse(text(&data["entry"])).unwrap();
        entry.verify_strict().unwrap();
        let (salt, body) = (text(&data["salt"]).parse().unwrap(), &data["body"]);
        assert_eq!(
            Commitment::of(&salt, &canonical::to_string(body).unwrap()),
            entry.statement.body
        );
        let leaf = leaf_hash(text(&data["entry"]).as_bytes());
        tree.push(leaf);
        assert_eq!(data["leaf_hash"], json!(leaf));
        assert_eq!([&event["id"], &event["sequence"]], [&at.to_string(), &format!("{at:020}")]);
        assert_eq!([&event["type"], &event["time"]], [&*entry.statement.kind, entry.recorded]);
    }
    assert_eq!(Checkpoint::open(&api.get("/checkpoint").text, &key).unwrap().head, tree.head());
    assert_eq!(api.page("type=answer.accepted")[0]["data"]["actor"], "Ada");
    assert_eq!(api.stream("after=-1").take(events.len()).collect::<Vec<_>>(), events);
    sandbox.audit();
}

#[test]
fn words_reach_only_those_who_are_granted_them() {
    let sandbox = answered();
    let (plain, granted) = (sandbox.token(&["reader"]), sandbox.token(&["reader", "--words"]));
    let (server, owner) = served(&sandbox);
    let sees_words = |token: Option<&str>| {
        let api = server.api(token);
        let events = api.page("");
        assert_eq!(events.len() as u64, owner.size());
        assert_eq!(api.stream("").take(events.len()).collect::<Vec<_>>(), events);
        for data in events.iter().map(|event| &event["data"]) {
            assert_eq!(
                [data["body"].is_null(), data["salt"].is_null()],
                [data["withheld"] == true; 2]
            );
        }
        json!(events).to_string().contains("It broke")
    };
    // While this listens, the subscribers after it share the same events.
    let _listening = owner.stream("");
    assert!(sees_words(Some(&granted)));
    assert!(!sees_words(Some(&plain)));
    sandbox.ok(&["share", "public"]);
    assert!(!sees_words(None));
    sandbox.ok(&["share", "public", "--words"]);
    assert!(sees_words(None));
}

#[test]
fn an_event_lists_the_answers_that_it_made_stale_or_fresh() {
    let sandbox = answered();
    add(&sandbox, "c", "It was never read.");
    add(&sandbox, "a", "It broke twice.");
    sandbox.ok(&["source", "remove", "b"]);
    add(&sandbox, "a", "It broke.");
    add(&sandbox, "b", "It works.");
    describe(&sandbox, "source,village\na,Senda\nb,Senda\n");
    sandbox.ok(&["accept", "last/faults"]);
    sandbox.ok(&["withdraw", "last/faults", "--reason", "Too early."]);
    describe(&sandbox, "source,village\na,Oro\nb,Oro\n");
    add(&sandbox, "b", "It worked.");
    sandbox.ok(&["accept", "last/figures"]);

    let (_server, api) = served(&sandbox);
    let moves = |query: &str| {
        let told = |event: &Value| {
            let [stale, fresh] = ["stale", "fresh"].map(|list| &event["data"][list][0]);
            json!([event["type"], stale["reasons"], fresh["name"]])
        };
        api.page(query).iter().map(told).collect::<Vec<_>>()
    };
    let expected = [
        json!(["source.revised", ["source a was edited"], null]),
        json!(["source.added", null, "figures"]),
        json!(["source.described", ["source a has another `village`"], null]),
        json!(["answer.accepted", ["source b was edited"], null]),
    ];
    let both = "type=answer.stale,answer.fresh";
    assert_eq!(moves(both), expected);
    assert_eq!(moves("type=answer.fresh"), expected[1..2]);
    assert_eq!(sandbox.events("answer.stale").len(), 3);

    let asked = question(&sandbox);
    for (role, id) in [("question", &asked["question_id"]), ("run", &asked["answer"]["run"])] {
        assert_eq!(moves(&format!("{role}={}&{both}", text(id))), expected);
        assert_eq!(moves(&format!("subject={}&type=source.revised", text(id))), expected[..1]);
        assert_eq!(moves(&format!("{role}={}&type=run.*", text(id))).len(), 2);
        assert!(moves(&format!("{role}={}", "0".repeat(32))).is_empty());
    }
    let before = api.page("");
    sandbox.ok(&["rebuild"]);
    assert_eq!(api.page(""), before);
    sandbox.audit();
}

#[test]
fn staleness_from_the_stream_is_always_that_of_the_status() {
    let sandbox = answered();
    let (_server, api) = served(&sandbox);
    let (mut random, mut is_stale, mut changes) = (fastrand::Rng::with_seed(7), false, 0);
    let mut next = "/events?type=answer.stale,answer.fresh".to_owned();
    for _ in 0..120 {
        let (name, words, kind) =
            [("a", "It broke.", "household"), ("c", "Ours broke.", "office")][random.usize(..2)];
        let other_kind = if kind == "office" { "household" } else { "office" };
        let change = match random.u8(..10) {
            0 => json!({"name": name, "text": "Another text."}),
            1 => json!({"name": name, "background": true}),
            2 => json!({"name": name, "attributes": {"kind": other_kind}}),
            _ => {
                json!({"name": name, "text": words, "background": false, "attributes": {"kind": kind}})
            }
        };
        api.post("/sources", change).ok();
        let reply = api.get(&next);
        next = next_page(&reply);
        for event in reply.ok().as_array().unwrap() {
            is_stale = !is_stale;
            changes += 1;
            assert_eq!(
                event["data"][if is_stale { "stale" } else { "fresh" }][0]["name"],
                "figures"
            );
        }
        assert_eq!(
            api.get("/questions").ok()["questions"][0]["answer"]["stale"] != json!([]),
            is_stale
        );
    }
    assert!(changes > 10, "{changes}");
}

#[test]
fn a_filtered_subscriber_that_caught_up_gets_the_very_next_event() {
    let sandbox = Sandbox::with_sources(&[("a", "One."), ("b", "Two.")]);
    let (_server, api) = served(&sandbox);
    post_source(&api, "a", "One more.");
    let matched = api.size() - 1;
    post_sources(&api, "other", 1500, "Passed over.");

    let caught_up = api.get("/events?type=source.revised");
    assert_eq!(caught_up.ok()[0]["id"], matched.to_string());
    assert_eq!(caught_up.headers["warrant-position"], (api.size() - 1).to_string());
    let idle = api.get(&next_page(&caught_up));
    assert_eq!((idle.ok(), next_page(&idle)), (json!([]), next_page(&caught_up)));

    post_source(&api, "b", "Two more.");
    let newest = api.page(&format!("after={}", api.size() - 2));
    assert_eq!(api.get(&next_page(&idle)).ok(), json!(newest));
    let from_its_last_event = format!("type=source.revised&after={matched}");
    assert_eq!(api.page(&from_its_last_event), newest);
    assert_eq!(api.stream(&from_its_last_event).next().as_ref(), newest.first());

    let first = api.get("/events?type=source.revised&limit=1");
    assert_eq!(first.headers["warrant-position"], matched.to_string());
    assert_eq!(api.get(&next_page(&first)).ok(), json!(newest));
}

#[test]
fn racing_writers_large_and_small_reach_every_subscriber_in_order() {
    let sandbox = Sandbox::with_sources(&[("first", "One.")]);
    let (_server, api) = served(&sandbox);
    let total = api.size() + 600 + 40 + 5;
    scope(|scope| {
        for stream in (0..8).map(|_| api.stream("")) {
            scope.spawn(move || {
                assert_eq!(positions(stream.take(total as usize)), Vec::from_iter(0..total))
            });
        }
        scope.spawn(|| {
            let mut seen = Vec::new();
            while (seen.len() as u64) < total {
                let last = seen.last().map_or("-1".into(), u64::to_string);
                let stream =
                    Stream::of(api.stream_request("after=1").header("Last-Event-ID", last));
                seen.extend(positions(stream.take(37.min(total as usize - seen.len()))));
            }
            assert_eq!(seen, Vec::from_iter(0..total));
        });
        scope.spawn(|| post_sources(&api, "large", 600, &"A long text. ".repeat(100)));
        scope.spawn(|| {
            (0..40).for_each(|number| post_source(&api, &format!("small{number}"), "Short."))
        });
        scope.spawn(|| {
            (0..5).for_each(|number| add(&sandbox, &format!("local{number}"), "Elsewhere."))
        });
    });
    assert_eq!(api.size(), total);
    sandbox.audit();
}

#[test]
fn a_subscriber_that_stops_reading_holds_up_nobody_and_misses_nothing() {
    let sandbox = Sandbox::with_sources(&[("first", "One.")]);
    let (_server, api) = served(&sandbox);
    let start = api.size();
    let [stalled, mut prompt] = [(); 2].map(|()| api.stream(&format!("after={}", start - 1)));
    // More than the sockets and the shared pages hold between them.
    let (count, long) = (24, "word ".repeat(200_000));
    for number in 0..count {
        post_source(&api, &format!("long{number}"), &long);
        assert_eq!(prompt.next().unwrap()["data"]["body"]["text"], long);
    }
    assert_eq!(positions(stalled.take(count as usize)), Vec::from_iter(start..start + count));
}

#[test]
fn a_subscriber_is_told_when_the_history_is_not_the_one_that_it_saw() {
    let sandbox = Sandbox::with_sources(&[("a", "One."), ("b", "Two.")]);
    let (_server, api) = served(&sandbox);
    let leaves: Vec<_> =
        api.page("").iter().map(|e| text(&e["data"]["leaf_hash"]).to_owned()).collect();
    assert_eq!(position(&api.page(&format!("after=1&leaf={}", leaves[1]))[0]), 2);
    let reconnecting = api.stream_request(&format!("after=1&leaf={}", leaves[1]));
    assert_eq!(positions(Stream::of(reconnecting.header("Last-Event-ID", "2")).take(1)), [3]);

    let beyond = format!("after={}", leaves.len());
    for (query, status, detail) in [
        (&*format!("after=1&leaf={}", leaves[2]), 409, "the history has changed"),
        (&beyond, 409, "no entry"),
        (&format!("after={}", i64::MAX), 409, "no entry"),
        (&format!("leaf={}", leaves[0]), 400, "needs the position"),
        ("after=-2", 400, "at least -1"),
        ("limit=0", 400, "`limit`"),
        ("run=last", 400, "hex digits"),
        ("type=answer.acepted", 422, "answer.acepted"),
    ] {
        for reply in [api.get(&format!("/events?{query}")), Reply::to(api.stream_request(query))] {
            assert!(reply.refused(status).contains(detail), "{query}: {}", reply.text);
        }
    }
    Reply::to(api.stream_request("").header("Last-Event-ID", "999")).refused(409);
    Reply::to(api.stream_request("").header("Last-Event-ID", "soon")).refused(400);
}

#[test]
fn a_stream_ends_when_its_subscriber_may_no_longer_read() {
    let sandbox = Sandbox::with_sources(&[("a", "One.")]);
    let (server, owner) = served(&sandbox);
    let issued = sandbox.json(&["token", "create", "--role", "reader"]);
    sandbox.ok(&["share", "public"]);
    let from_now = format!("after={}", owner.size() - 1);
    let [mut revoked, mut public] =
        [Some(text(&issued["token"])), None].map(|token| server.api(token).stream(&from_now));

    sandbox.ok(&["token", "revoke", text(&issued["id"])]);
    post_source(&owner, "b", "Two.");
    assert_eq!(revoked.next(), None);
    assert_eq!(public.next().unwrap()["type"], "source.added");
    sandbox.ok(&["share", "private"]);
    assert_eq!(public.next(), None);
}

#[cfg(unix)]
#[test]
fn a_stream_ends_in_good_order_at_shutdown() {
    let sandbox = Sandbox::with_sources(&[("a", "One.")]);
    let (mut server, api) = served(&sandbox);
    let mut stream = api.stream(&format!("after={}", api.size() - 1));
    crate::crashes::signal(&server.process, "TERM");
    assert_eq!(stream.next(), None);
    assert!(server.process.wait().unwrap().success());
}

#[test]
fn the_tiles_give_the_root_of_the_checkpoint() {
    let sandbox = Sandbox::with_sources(&[("a", "One.")]);
    let (server, api) = served(&sandbox);
    post_sources(&api, "more", 600 - api.size() as usize, "Words.");
    let tile = |path: &str| {
        let response = api.request("GET", &format!("/tile/{path}")).send().unwrap();
        assert_eq!(response.headers()["content-type"], "application/octet-stream", "{path}");
        assert!(response.headers()["cache-control"].to_str().unwrap().starts_with("private"));
        response.bytes().unwrap()
    };
    let hashes =
        |path: &str| tile(path).as_chunks().0.iter().copied().map(Hash).collect::<Vec<_>>();
    let root = |hashes: Vec<Hash>| {
        let mut tree = Frontier::new();
        hashes.into_iter().for_each(|hash| tree.push(hash));
        tree.root()
    };
    let checkpoint =
        Checkpoint::open(&api.get("/checkpoint").text, &sandbox.key().parse().unwrap());
    let upper = hashes("1/000.p/2");
    assert_eq!(upper, [root(hashes("0/000")), root(hashes("0/001"))]);
    assert_eq!(node_hash(&root(upper), &root(hashes("0/002.p/88"))), checkpoint.unwrap().head.root);

    for number in ["000", "001", "002.p/88", "000.p/3"] {
        let (bundle, mut leaves) = (tile(&format!("entries/{number}")), Vec::new());
        let mut rest = &bundle[..];
        while let Some((length, after)) = rest.split_first_chunk() {
            let (leaf, after) = after.split_at(u16::from_be_bytes(*length).into());
            leaves.push(leaf_hash(leaf));
            rest = after;
        }
        assert_eq!(leaves, hashes(&format!("0/{number}")));
    }
    for absent in [
        "0/002",
        "0/002.p/89",
        "entries/002",
        "1/000.p/3",
        "63/000.p/1",
        "0/2",
        "0/x999/x999/x999/x999/999",
    ] {
        api.get(&format!("/tile/{absent}")).refused(404);
    }
    server.api(None).get("/tile/0/000").refused(401);
    sandbox.ok(&["share", "public"]);
    assert!(
        server.api(None).get("/tile/0/000").headers["cache-control"]
            .to_str()
            .unwrap()
            .starts_with("public")
    );
}

#[test]
fn the_command_line_follows_what_another_process_writes() {
    let sandbox = answered();
    let arguments = ["events", "--follow", "--json", "--type", "answer.*", "--limit", "3"];
    let mut follower = Follower::start(sandbox.command(&arguments));
    assert!(follower.line().contains("answer.accepted"));
    add(&sandbox, "c", "It was never read.");
    add(&sandbox, "a", "It broke twice.");
    assert!(follower.line().contains("It broke twice."));
    sandbox.ok(&["withdraw", "last/figures", "--reason", "Stale."]);
    assert!(follower.line().contains("answer.withdrawn"));
    assert_eq!(follower.line(), "");
    assert!(follower.process.wait().unwrap().success());
}

#[test]
#[ignore = "needs python3"]
fn the_example_keeps_its_table_across_restarts_and_stops_at_another_history() {
    let sandbox = answered();
    let start = |server: &Served, token: &str| {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/standing_answers.py");
        let mut command = Command::new("python3");
        command.args([script, &server.api(None).url]).arg(sandbox.path("table.json"));
        command.env("WARRANT_TOKEN", token).env("no_proxy", "*");
        Follower::start(command)
    };
    let row = |example: &mut Follower| [example.line(), example.line()].concat();
    let (token, server) = (sandbox.token(&["reader"]), sandbox.serve());
    let mut example = start(&server, &token);
    assert!(row(&mut example).contains("fresh"));
    add(&sandbox, "a", "It broke twice.");
    assert!(row(&mut example).contains("stale"));
    drop(example);

    describe(&sandbox, "source,age\na,31\n");
    add(&sandbox, "a", "It broke.");
    let resumed = row(&mut start(&server, &token));
    let last = server.api(Some(&token)).size() - 1;
    assert!(resumed.starts_with(&format!("As of entry {last}:  fresh")), "{resumed}");

    let another = answered();
    let (token, server) = (another.token(&["reader"]), another.serve());
    assert_eq!(start(&server, &token).process.wait().unwrap().code(), Some(1));
}
