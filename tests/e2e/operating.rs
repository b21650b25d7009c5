//! A server under load, at shutdown and after a crash.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use serde_json::{Value, json};

use crate::api::{row, served};
use crate::sandbox::Sandbox;
use crate::scripted::{CALLS_IN_FLIGHT, Model, TROUBLE, villages, wait_until, write_workflow};
use crate::served::Api;

#[test]
fn a_run_is_stopped_and_resumed_and_carries_on_after_a_shutdown_and_a_crash() {
    let mut sandbox = villages(30);
    let model = Model::faultless(&mut sandbox, &[]);
    let (token, mut server) = (sandbox.token(&["writer"]), sandbox.serve());
    let api = server.api(Some(&token));
    // Each sitting gets two replies, and ends with its other calls in flight.
    let sitting = |begin: &mut dyn FnMut()| {
        let before = model.count();
        model.answer_only(Some(before + 2));
        begin();
        model.wait_for(before + 2 + CALLS_IN_FLIGHT);
    };
    let mut run = String::new();
    sitting(&mut || {
        run = api.start(&std::fs::read_to_string(sandbox.path("coding.yaml")).unwrap())
    });
    api.post(&format!("{run}/resume"), "").refused(409);
    let other = server.api(Some(&sandbox.token(&["writer", "--person", "Bo"])));
    assert_eq!(other.post(&format!("{run}/stop"), "").ok()["status"], "stopped");
    let (stop, bo) = (&sandbox.events("run.stopped")[0], &sandbox.events("person.enrolled")[1]);
    assert_eq!(stop["statement"]["actor"], bo["statement"]["subjects"]["person"]);

    sitting(&mut || drop(api.post(&format!("{run}/resume"), "").ok()));
    assert!(server.stop().success());
    sitting(&mut || server = sandbox.serve());
    drop(server);
    model.answer_only(None);
    let server = sandbox.serve();
    let api = server.api(Some(&token));
    assert_eq!(api.once(&run, "finished")["calls"]["made"], 30);
    assert_eq!(api.get("/runs").ok()["runs"].as_array().unwrap().len(), 1);
    sandbox.audit();
}

#[test]
fn too_much_is_refused_at_once_and_probes_are_still_answered() {
    let (sandbox, ..) = served("supplied");
    let (server, token) =
        (sandbox.serve_with(&["--listen", "0", "--max-requests", "1"]), sandbox.token(&["writer"]));
    let (api, root) = (server.api(Some(&token)), Api::at(server.origin.clone(), Some(&token)));
    let begin = |bytes: usize| {
        let mut stream = TcpStream::connect(server.address()).unwrap();
        let head = format!(
            "Host: here\r\nAuthorization: Bearer {token}\r\nExpect: 100-continue\r\nContent-Length: {bytes}"
        );
        write!(stream, "POST /v1/projects/trial/answers HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        (stream, String::from_utf8_lossy(&status[9..]).into_owned())
    };
    assert_eq!(begin(16_000_001).1, "413");
    let (unfinished, status) = begin(10);
    assert_eq!(status, "100");
    let shed = api.get("/questions");
    assert!(shed.refused(503).contains("requests") && shed.headers["retry-after"] == "1");
    assert_eq!([root.get("/healthz").status, root.get("/readyz").status], [200; 2]);

    drop(unfinished);
    wait_until("there is room again", || api.get("/questions").status == 200);
    assert!(
        root.get("/metrics")
            .text
            .contains(r#"warrant_requests_total{route="accept_answer",status="413"} 1"#)
    );
    api.post("/answers", "[]").refused(400);
    api.get("/nothing").refused(404);
    api.post("/key", "").refused(405);
}

#[test]
fn through_repeated_kills_each_write_lands_once_and_each_subscriber_sees_it_once() {
    const WRITERS: usize = 64;
    const SUBSCRIBERS: usize = 100;
    let (sandbox, mut server, api, workflow) = served("supplied");
    let (run, address) = (api.start(&workflow), server.address());
    api.once(&run, "waiting");
    let (acknowledged, writing, size) =
        (AtomicU64::new(0), AtomicBool::new(true), AtomicU64::new(u64::MAX));
    let pause = || std::thread::sleep(Duration::from_millis(30));

    // A row's `days` names it. A writer tries again, with the same key, until it has a reply.
    let write = |writer: usize| {
        let mut positions = Vec::new();
        while writing.load(SeqCst) {
            let (number, mut row) =
                ((positions.len() * WRITERS + writer) as u64, row("v0", TROUBLE));
            row["fields"]["days"] = number.into();
            let position = loop {
                let request = api
                    .request("POST", &format!("{run}/steps/read/rows"))
                    .header("Idempotency-Key", number);
                match request
                    .body(json!({"rows": [row]}).to_string())
                    .send()
                    .and_then(|reply| reply.text())
                {
                    Ok(text) => {
                        break serde_json::from_str::<Value>(&text).unwrap()["rows"][0]["position"]
                            .as_u64()
                            .expect(&text);
                    }
                    Err(_) => pause(),
                }
            };
            positions.push((number, position));
            acknowledged.fetch_add(1, SeqCst);
            pause();
        }
        positions
    };
    let subscribe = || {
        let mut seen: Vec<u64> = Vec::new();
        while (seen.len() as u64) < size.load(SeqCst) {
            let request = api.request("GET", "/events").header("Accept", "text/event-stream");
            let request = seen
                .last()
                .into_iter()
                .fold(request, |request, last| request.header("Last-Event-ID", *last));
            for line in request
                .send()
                .into_iter()
                .flat_map(|reply| BufReader::new(reply).lines().map_while(Result::ok))
            {
                seen.extend(line.strip_prefix("id:").map(|id| id.trim().parse::<u64>().unwrap()));
                if seen.len() as u64 >= size.load(SeqCst) {
                    break;
                }
            }
            pause();
        }
        seen
    };

    let (written, seen) = std::thread::scope(|scope| {
        let subscribers: Vec<_> = (0..SUBSCRIBERS).map(|_| scope.spawn(subscribe)).collect();
        let writers: Vec<_> =
            (0..WRITERS).map(|writer| scope.spawn(move || write(writer))).collect();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..6 {
            let goal = acknowledged.load(SeqCst) + random.u64(1..150);
            wait_until("writes are acknowledged", || acknowledged.load(SeqCst) >= goal);
            server.kill();
            server = sandbox.serve_with(&["--listen", &address]);
        }
        writing.store(false, SeqCst);
        let written: Vec<_> =
            writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect();
        // One last event, from another process, wakes every subscriber to find that it is done.
        size.store(sandbox.json(&["status"])["entries"].as_u64().unwrap() + 1, SeqCst);
        sandbox.ok(&["source", "remove", "v1"]);
        (
            written,
            Vec::from_iter(subscribers.into_iter().map(|subscriber| subscriber.join().unwrap())),
        )
    });

    let mut logged: HashMap<u64, Vec<u64>> = HashMap::new();
    for event in sandbox.events("quote.matched") {
        let number = event["body"]["fields"]["days"].as_u64().unwrap();
        logged.entry(number).or_default().push(event["position"].as_u64().unwrap());
    }
    let once_each = written.into_iter().map(|(number, position)| (number, vec![position]));
    assert_eq!(BTreeMap::from_iter(logged), once_each.collect());
    assert!(seen.iter().all(|seen| seen.iter().copied().eq(0..size.load(SeqCst))));
    sandbox.audit();
}

/// Adds a supplied step, `people`, to the model's workflow, before or after the model's step.
fn with_supplied_step(sandbox: &Sandbox, before: &str) -> String {
    let step = "  - {id: people, type: code, inputs: [villages], outputs: [{name: marked, type: quotes}], \
                spec: {model: supplied, instruction: Mark it., columns: [{name: state, type: text, means: how}]}}\n";
    let workflow = std::fs::read_to_string(sandbox.path("coding.yaml")).unwrap();
    workflow.replace(&format!("  - id: {before}\n"), &format!("{step}  - id: {before}\n"))
}

#[test]
fn a_ceiling_holds_when_the_server_goes_on_by_itself() {
    let mut sandbox = villages(20);
    let model = Model::faultless(&mut sandbox, &[]);
    let (token, mut server) = (sandbox.token(&["writer"]), sandbox.serve());
    let api = server.api(Some(&token));
    let version = &api.post("/workflows", with_supplied_step(&sandbox, "read")).ok()["version"];
    api.post("/runs", json!({"version": version, "max_calls": 10})).ok();
    model.answer_only(Some(2));
    api.post("/runs/last/steps/people/close", "").ok();
    model.wait_for(2 + CALLS_IN_FLIGHT);
    server.kill();
    model.answer_only(None);

    let server = sandbox.serve();
    let api = server.api(Some(&token));
    wait_until("the run stops", || {
        !sandbox
            .events("run.stopped")
            .iter()
            .all(|stop| stop["statement"]["facts"]["cause"] == "waiting")
    });
    assert_eq!(api.once("/runs/last", "stopped")["calls"]["made"], 10);
    let unasked: Vec<_> = sandbox
        .events("run.resumed")
        .iter()
        .map(|event| event["body"]["unasked"] == true)
        .collect();
    assert_eq!(unasked, [false, true]);
    api.post("/runs/last/resume", "").ok();
    assert_eq!(api.once("/runs/last", "finished")["calls"]["made"], 20);
    sandbox.audit();
}

#[test]
fn a_table_sent_with_a_run_outlasts_a_crash() {
    let mut sandbox = villages(2);
    let model = Model::faultless(&mut sandbox, &[]);
    let (token, mut server) = (sandbox.token(&["writer"]), sandbox.serve());
    let api = server.api(Some(&token));
    let version = &api.post("/workflows", with_supplied_step(&sandbox, "count")).ok()["version"];
    model.answer_only(Some(0));
    let supplied = json!([{"step": "people", "rows": [row("v1", TROUBLE)], "all_read": true}]);
    api.post("/runs", json!({"version": version, "supplied": supplied})).ok();
    model.wait_for(2);
    server.kill();
    model.answer_only(None);

    let server = sandbox.serve();
    let run = server.api(Some(&token)).once("/runs/last", "finished");
    assert_eq!(run["results"]["marked"]["rows"][0]["source"], "v1");
    sandbox.audit();
}

#[test]
fn readers_that_stall_and_bodies_that_never_come_hold_up_nobody() {
    let text = "a few more words ".repeat(550);
    let sandbox = Sandbox::with_sources(&[("v0", &text)]);
    write_workflow(&sandbox, "supplied", &[]);
    let (server, token) = (sandbox.serve(), sandbox.token(&["writer"]));
    let api = server.api(Some(&token));
    let run = api.start(&std::fs::read_to_string(sandbox.path("coding.yaml")).unwrap());
    let long = |days| json!({"source": "v0", "quote": text.trim(), "start": 0, "fields": {"state": "broken", "days": days}});
    api.post(
        &format!("{run}/steps/read/rows"),
        json!({"rows": Value::from_iter((0..1400).map(long))}),
    )
    .ok();
    api.post(&format!("{run}/steps/read/close"), "").ok();
    api.once(&run, "finished");

    let send = |request: String| {
        let mut stream = TcpStream::connect(server.address()).unwrap();
        write!(stream, "{request}\r\nHost: here\r\nAuthorization: Bearer {token}\r\n\r\n").unwrap();
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        (String::from_utf8_lossy(&status[9..]).into_owned(), stream)
    };
    let announce = "POST /v1/projects/trial/sources HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 200000000";
    let uploads: Vec<_> = (0..4).map(|_| send(announce.into())).collect();
    assert!(uploads.iter().all(|(status, _)| status == "100"));
    let readers: Vec<_> =
        (0..18).map(|_| send(format!("GET /v1/projects/trial{run} HTTP/1.1"))).collect();
    assert_eq!([&readers[0].0, &readers[17].0], ["200", "503"]);
    api.get(&format!("{run}?rows=0")).ok();
    api.post("/sources", json!({"name": "v1", "text": "Text. ".repeat(1000)})).ok();
}
