//! The API's sources, workflows, answers and retries.

use std::sync::Barrier;

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::scripted::{TROUBLE, villages, write_workflow};
use crate::served::{Api, Reply, Served};

/// A served project of two villages, and a writer's way in.
pub fn served(model: &str) -> (Sandbox, Served, Api, String) {
    let sandbox = villages(2);
    write_workflow(&sandbox, model, &[]);
    let (server, token) = (sandbox.serve(), sandbox.token(&["writer", "--person", "Wen"]));
    let (api, workflow) =
        (server.api(Some(&token)), std::fs::read_to_string(sandbox.path("coding.yaml")).unwrap());
    (sandbox, server, api, workflow)
}

pub fn row(source: &str, quote: &str) -> Value {
    json!({"source": source, "quote": quote, "fields": {"state": "broken"}})
}

/// Gives the finished run's id.
pub fn finished_run(api: &Api, workflow: &str) -> String {
    let run = api.start(workflow);
    api.post(&format!("{run}/steps/read/rows"), json!({"rows": [row("v0", TROUBLE)]})).ok();
    api.post(&format!("{run}/steps/read/close"), json!({"read": "all"})).ok();
    api.once(&run, "finished")["run"].as_str().unwrap().into()
}

#[test]
fn the_api_and_the_command_line_show_the_same() {
    let (sandbox, _server, api, workflow) = served("supplied");
    let run = finished_run(&api, &workflow);
    assert_eq!(api.post("/answers", json!({"run": run, "name": "verdict"})).ok()["by"], "Wen");

    assert_eq!(api.get(&format!("/runs/{run}")).ok(), sandbox.json(&["show", &run]));
    assert_eq!(api.get("/runs/last/results/figures").ok(), sandbox.json(&["show", "last/figures"]));
    assert_eq!(api.get("/questions").ok()["questions"], sandbox.json(&["status"])["questions"]);
    assert_eq!(api.get("/sources").ok()["sources"], sandbox.json(&["source", "list"])["sources"]);
    assert_eq!(api.post("/checks", &workflow).ok(), sandbox.json(&["check", "coding.yaml"]));
    assert_eq!(api.get("/key").ok(), sandbox.json(&["key"]));
    assert_eq!(api.get("/audit").ok(), sandbox.audit());

    let version = api.get("/workflows").ok()["workflows"][0]["version"].take();
    let method = api.get(&format!("/workflows/{}", version.as_str().unwrap())).text;
    assert_eq!(json!(warrant_log::Hash::of(method.as_bytes())), version);
}

#[test]
fn posted_rows_each_get_an_outcome_and_the_audit_replays_them() {
    let (sandbox, _server, api, workflow) = served("supplied");
    let run = api.start(&workflow);
    let rows = json!([
        row("v0", TROUBLE),
        {"source": "v1", "quote": ""},
        row("v0", "the pump was fine"),
        {"source": "v0", "quote": TROUBLE, "fields": {"state": "odd"}},
        row("nowhere", TROUBLE),
        {"source": "v0", "quote": TROUBLE, "fields": {"state": "broken", "dayz": 3}},
        {"source": "v1", "quote": "", "fields": {"sate": "broken"}},
        row("v0", "THE PUMP BROKE"),
    ]);
    let call =
        json!({"source": "v0", "model": "mine", "prompt": "Read this.", "reply": "It broke."});
    let posted =
        api.post(&format!("{run}/steps/read/rows"), json!({"rows": rows, "calls": [call]})).ok();
    let outcome =
        |row: &Value| format!("{} {}", row["outcome"].as_str().unwrap(), row["position"].is_u64());
    let outcomes: Vec<_> = posted["rows"].as_array().unwrap().iter().map(outcome).collect();
    let expected = [
        "kept true",
        "read true",
        "dropped true",
        "refused true",
        "refused false",
        "refused false",
        "refused false",
        "kept true",
    ];
    assert_eq!(outcomes, expected);
    assert_eq!(sandbox.events("call.reported")[0]["position"], posted["calls"][0]);
    assert_eq!(api.get(&run).ok()["status"], "waiting");

    api.post(&format!("{run}/steps/read/close"), "").ok();
    let shown = api.once(&run, "finished");
    let (quotes, share) =
        (&shown["results"]["quotes"], &shown["results"]["figures"]["figures"]["broken"]);
    assert_eq!(quotes["rows"][0]["position"], posted["rows"][0]["position"]);
    assert_eq!(
        json!([quotes["count"], quotes["repeated"], share["value"], share["base"]]),
        json!([1, 1, 0.5, 2])
    );
    assert_eq!(json!([shown["calls"]["made"], shown["calls"]["reported"]]), json!([0, 1]));
    api.post(&format!("{run}/steps/read/rows"), json!({"rows": [row("v1", TROUBLE)]})).refused(409);

    let story = &sandbox.audit()["questions"][0]["runs"][0];
    assert_eq!((&story["supplied_by"], &story["calls"]["reported"]), (&json!(["Wen"]), &json!(1)));
}

#[test]
fn a_waiting_run_keeps_its_sources_and_is_not_mixed_with_a_table() {
    let (sandbox, _server, api, workflow) = served("supplied");
    let run = api.start(&workflow);
    api.post(&format!("{run}/steps/read/rows"), json!({"rows": [row("v0", TROUBLE)]})).ok();
    sandbox.write("rows.csv", format!("source,quote,state\nv0,{TROUBLE},working\n"));
    let other = sandbox.json(&["run", "coding.yaml", "--supply", "read=rows.csv"]);
    assert_ne!(other["run"], api.get(&run).ok()["run"]);

    api.post("/sources", json!({"name": "v1", "text": "All is well."})).ok();
    let posted =
        api.post(&format!("{run}/steps/read/rows"), json!({"rows": [row("v1", TROUBLE)]})).ok();
    assert_eq!(posted["rows"][0]["outcome"], "kept");
    api.post(&format!("{run}/steps/read/close"), "{}").ok();
    assert_eq!(
        api.once(&run, "finished")["results"]["verdict"]["stale"],
        json!(["source v1 was edited"])
    );
    sandbox.audit();
}

#[test]
fn a_retry_writes_nothing_and_gets_the_first_outcome_even_after_a_restart() {
    let (sandbox, server, api, workflow) = served("supplied");
    let owner = sandbox.token(&["owner"]);
    let api = Api::at(api.url, Some(&owner));
    let send = |api: &Api, (path, body): &(String, String), key: &str| {
        Reply::to(api.request("POST", path).header("Idempotency-Key", key).body(body.clone()))
    };
    let mut sent = Vec::new();
    let mut first = |path: &str, body: String| {
        let request = (path.to_owned(), body);
        let reply = send(&api, &request, &sent.len().to_string()).ok();
        sent.push((request, reply.clone()));
        reply
    };
    first("/sources", json!({"name": "v2", "text": "It broke."}).to_string());
    let version = first("/workflows", workflow)["version"].take();
    let run = first("/runs", json!({"version": version}).to_string())["run"].take();
    let path = format!("/runs/{}", run.as_str().unwrap());
    first(
        &format!("{path}/steps/read/rows"),
        json!({"rows": [row("v1", TROUBLE), row("v0", "no")]}).to_string(),
    );
    first(&format!("{path}/steps/read/close"), "{}".into());
    api.once(&path, "finished");
    first("/answers", json!({"run": run, "name": "verdict"}).to_string());
    first("/withdrawals", json!({"run": run, "name": "verdict", "reason": "too few"}).to_string());
    first("/removals", json!({"names": ["v2"]}).to_string());
    first("/tokens", json!({"role": "reader"}).to_string());

    let entries = sandbox.audit()["entries"].take();
    drop(server);
    sandbox.ok(&["rebuild"]);
    let server = sandbox.serve();
    let api = server.api(Some(&owner));
    for (key, (request, mut reply)) in sent.clone().into_iter().enumerate() {
        if request.0 == "/answers" {
            (reply["state"], reply["reason"]) = (json!("withdrawn"), json!("too few"));
        }
        assert_eq!(send(&api, &request, &key.to_string()).ok(), reply, "{}", request.0);
    }
    let other = ("/sources".into(), json!({"name": "v2", "text": "It works."}).to_string());
    assert!(send(&api, &other, "0").refused(409).contains("already used"));
    assert_eq!(sandbox.audit()["entries"], entries);
    assert_eq!(api.get("/tokens").ok()["tokens"].as_array().unwrap().len(), 3);
}

fn at_once(requests: Vec<reqwest::blocking::RequestBuilder>) -> Vec<Reply> {
    let start = &Barrier::new(requests.len());
    std::thread::scope(|scope| {
        let send = |request| {
            scope.spawn(move || {
                start.wait();
                Reply::to(request)
            })
        };
        Vec::from_iter(requests.into_iter().map(send))
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

#[test]
fn tries_that_overlap_are_written_once() {
    let (sandbox, _server, api, workflow) = served("supplied");
    let (path, body) = (
        format!("{}/steps/read/rows", api.start(&workflow)),
        json!({"rows": [row("v0", TROUBLE)]}),
    );
    let request =
        || api.request("POST", &path).header("Idempotency-Key", "once").body(body.to_string());
    let replies = at_once((0..16).map(|_| request()).collect());
    assert!(replies.iter().all(|reply| reply.ok() == replies[0].ok()));
    assert_eq!(sandbox.events("quote.matched").len(), 1);
    sandbox.audit();
}

#[test]
fn of_two_who_accept_at_once_one_stands_and_one_is_told_why_not() {
    let (sandbox, server, api, workflow) = served("supplied");
    let (run, other) = (
        finished_run(&api, &workflow),
        server.api(Some(&sandbox.token(&["writer", "--person", "Bo"]))),
    );
    let accept = |api: &Api, name: &str, replaces: Value| {
        api.request("POST", "/answers")
            .body(json!({"run": run, "name": name, "replaces": replaces}).to_string())
    };
    let mut replies =
        at_once(vec![accept(&api, "verdict", Value::Null), accept(&other, "figures", Value::Null)]);
    replies.sort_by_key(|reply| reply.status);
    let (won, lost) = (replies[0].ok(), replies[1].refused(409));
    assert!(lost.contains(&format!("{} accepted", won["by"].as_str().unwrap())), "{lost}");
    assert_eq!(sandbox.events("answer.accepted").len(), 1);

    Reply::to(accept(&api, "quotes", json!(format!("{run}/villages")))).refused(409);
    assert_eq!(
        Reply::to(accept(&api, "quotes", won["position"].clone())).ok()["replaces"]["name"],
        won["name"]
    );
    sandbox.audit();
}

#[test]
fn lists_come_in_pages_that_join_up() {
    let (_sandbox, _server, api, workflow) = served("supplied");
    let run = api.start(&workflow);
    let rows = ["v0", "v1"]
        .into_iter()
        .flat_map(|source| ["May", "pump", "broke"].map(|word| row(source, word)));
    api.post(&format!("{run}/steps/read/rows"), json!({"rows": Value::from_iter(rows)})).ok();
    api.post(&format!("{run}/steps/read/close"), "").ok();
    api.once(&run, "finished");
    api.once(&api.start(&workflow.replace("pumps work", "wells work")), "waiting");

    let rows = format!("{run}/results/quotes/rows");
    api.get(&format!("{rows}?after=1")).refused(404);
    api.get("/events?typ=run.started").refused(400);
    let lists = [
        ("/sources", "sources", 2),
        ("/runs", "runs", 2),
        ("/workflows", "workflows", 2),
        ("/questions", "questions", 2),
        (&rows, "rows", 6),
    ];
    for (path, key, count) in lists {
        let (mut joined, mut after) = (Vec::new(), String::new());
        loop {
            let page = api.get(&format!("{path}?limit=1{after}")).ok();
            joined.extend(page[key].as_array().unwrap().iter().cloned());
            match &page["next"] {
                Value::Null => break,
                next => after = format!("&after={}", next.to_string().trim_matches('"')),
            }
        }
        assert_eq!((joined.len(), &json!(joined)), (count, &api.get(path).ok()[key]), "{path}");
    }
}

#[test]
fn an_upload_is_read_as_files_on_a_disk_are() {
    let (sandbox, _server, api, _) = served("supplied");
    let part = |name: &str, file: &str, content: &[u8]| {
        let head = format!(
            "--cut\r\nContent-Disposition: form-data; name=\"{name}\"; filename=\"{file}\"\r\n\r\n"
        );
        [head.as_bytes(), content, b"\r\n"].concat()
    };
    let upload = |parts: &[Vec<u8>]| {
        let request = api
            .request("POST", "/sources")
            .header("Content-Type", "multipart/form-data; boundary=cut");
        Reply::to(request.body([parts.concat(), b"--cut--\r\n".to_vec()].concat()))
    };
    let document = part("file", "../../marie.txt", b"Le march\xE9 a ferm\xE9 t\xF4t.\r\n");
    let added =
        upload(&[document, part("attributes", "a.csv", b"Source;Code\nmarie.txt;007\n")]).ok();
    assert_eq!(added["added"], json!(["marie"]));
    let source = api.get("/sources/marie").ok();
    assert_eq!(
        json!([source["text"], source["attributes"]]),
        json!(["Le marché a fermé tôt.\n", {"code": "007"}])
    );
    assert!(upload(&[part("file", "report.pdf", b"%PDF-1.7")]).refused(422).contains("report.pdf"));
    sandbox.audit();
}

#[test]
fn a_workflow_cannot_reach_the_servers_files_addresses_or_variables() {
    let (sandbox, _server, api, workflow) = served("local/chat");
    let entries = sandbox.audit()["entries"].take();
    for key in
        ["url: http://127.0.0.1:1/v1", "base_url: x", "api_key_env: HOME", "table: coding.yaml"]
    {
        let refusal = api.post(
            "/workflows",
            workflow.replace("instruction:", &format!("{key}\n      instruction:")),
        );
        assert!(refusal.refused(422).contains(key.split(':').next().unwrap()));
    }
    api.post("/workflows", workflow.replace("local/chat", "http://127.0.0.1:1/v1")).refused(422);
    assert_eq!(sandbox.audit()["entries"], entries);

    let version = api
        .post("/workflows", workflow.replace("Mark what", "${WARRANT_HOME} what"))
        .ok()["version"]
        .take();
    assert!(
        api.get(&format!("/workflows/{}", version.as_str().unwrap()))
            .text
            .contains("${WARRANT_HOME}")
    );
    assert!(
        api.post("/runs", json!({"version": version})).refused(409).contains("WARRANT_LOCAL_URL")
    );
}
