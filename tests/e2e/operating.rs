//! A server under load, at shutdown and after a crash.

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use serde_json::{Value, json};

use crate::api::{row, served};
use crate::scripted::{CALLS_IN_FLIGHT, Model, TROUBLE, villages, wait_until};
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
