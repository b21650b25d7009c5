//! Who may call what.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::api::{finished_run, served};
use crate::scripted::{TROUBLE, wait_until};
use crate::served::{Api, Reply};

/// The routes that are not simply a reader's if they are GET, and otherwise a writer's.
const EXCEPTIONS: &[(&str, &[&str])] = &[
    ("open", &["health", "readiness", "openapi"]),
    ("any token", &["metrics", "list_projects"]),
    ("nobody", &["create_project"]),
    ("reader", &["check_workflow"]),
    ("words", &["get_source", "match_quotes", "export_bundle", "audit"]),
    ("owner", &["create_token", "list_tokens", "revoke_token", "set_sharing", "rebuild_views"]),
];

fn least(method: &str, path: &str, operation: &Value) -> &'static str {
    let listed = EXCEPTIONS
        .iter()
        .find(|(_, names)| names.contains(&operation["operationId"].as_str().unwrap()));
    match listed {
        Some((least, _)) => least,
        None if path.contains("/webhooks") => "owner",
        None if method == "get" => "reader",
        None => "writer",
    }
}

#[test]
fn every_route_is_tried_with_every_role_with_none_and_with_another_projects_token() {
    let (sandbox, server, api, _) = served("supplied");
    let [reader, words, owner] =
        [&["reader"][..], &["reader", "--words"], &["owner"]].map(|role| sandbox.token(role));
    sandbox.ok(&["init", "--name", "other"]);
    let foreign = sandbox.token(&["owner", "--project", "other"]);
    let callers: [(Option<&str>, &[&str], u16); 6] = [
        (None, &["open"], 401),
        (Some(&foreign), &["open", "any token"], 401),
        (Some(&reader), &["open", "any token", "reader"], 403),
        (Some(&words), &["open", "any token", "reader", "words"], 403),
        (api.token.as_deref(), &["open", "any token", "reader", "words", "writer"], 403),
        (Some(&owner), &["open", "any token", "reader", "words", "writer", "owner"], 403),
    ];
    let document = Api::at(server.origin.clone(), None).get("/openapi.json").ok();
    let paths: BTreeMap<String, BTreeMap<String, Value>> =
        serde_json::from_value(document["paths"].clone()).unwrap();
    assert!(paths.len() >= 30);
    let try_all = |token, allowed: &[&str], refusal: u16| {
        let caller = Api::at(server.origin.clone(), token);
        for (path, method, operation) in
            paths.iter().flat_map(|(path, all)| all.iter().map(move |(m, o)| (path, m, o)))
        {
            let (least, path) = (
                least(method, path, operation),
                path.replace("{project}", "trial").replace(['{', '}'], ""),
            );
            let body = if least == "nobody" { r#"{"name":"third"}"# } else { "" };
            let reply = Reply::to(caller.request(&method.to_uppercase(), &path).body(body));
            match (allowed.contains(&least), least, token) {
                (true, ..) => assert!(
                    ![401, 403].contains(&reply.status) && reply.status < 500,
                    "{path}: {reply:?}"
                ),
                (false, "nobody", Some(_)) => drop(reply.refused(403)),
                (false, ..) => assert_eq!(reply.status, refusal, "{method} {path}"),
            }
        }
    };
    callers.iter().for_each(|&(token, allowed, refusal)| try_all(token, allowed, refusal));

    sandbox.ok(&["share", "public", "--project", "trial"]);
    try_all(None, &["open", "reader"], 401);
    try_all(Some(&foreign), &["open", "any token"], 401);
    sandbox.ok(&["share", "public", "--words", "--project", "trial"]);
    try_all(None, &["open", "reader", "words"], 401);
    sandbox.ok(&["share", "private", "--project", "trial"]);
    try_all(None, &["open"], 401);
}

#[test]
fn a_reader_without_words_finds_none_on_any_route() {
    let (sandbox, server, api, workflow) = served("supplied");
    let run = api.start(&workflow.replace("type: number", "type: text"));
    let rows = json!([
        {"source": "v0", "quote": TROUBLE, "fields": {"state": "broken", "days": TROUBLE}},
        {"source": "v1", "quote": "the pump broke down", "fields": {"state": TROUBLE}},
    ]);
    let calls = json!([{"source": "v0", "model": "mine", "prompt": TROUBLE, "reply": TROUBLE}]);
    api.post(&format!("{run}/steps/read/rows"), json!({"rows": rows, "calls": calls})).ok();
    api.post(&format!("{run}/steps/read/close"), "").ok();
    assert!(api.once(&run, "finished").to_string().contains(TROUBLE));

    let reader = server.api(Some(&sandbox.token(&["reader"])));
    let of_run = ["", "/results/quotes", "/results/quotes/rows"].map(|part| format!("{run}{part}"));
    for path in ["/sources", "/runs", "/questions", "/events"]
        .into_iter()
        .chain(of_run.iter().map(String::as_str))
    {
        assert!(!reader.get(path).ok().to_string().contains("pump broke"), "{path}");
    }
    let row = &reader.get(&run).ok()["results"]["quotes"]["rows"][0];
    assert_eq!(json!([row["start"], row["fields"]]), json!([7, {"state": "broken"}]));
}

#[test]
fn a_token_ends_when_it_is_revoked_or_expires_and_is_kept_nowhere() {
    let (sandbox, mut server, api, workflow) = served("supplied");
    finished_run(&api, &workflow);
    let id = sandbox.json(&["token", "list"])["tokens"][0]["id"].take();
    sandbox.ok(&["token", "revoke", id.as_str().unwrap()]);
    assert_eq!(api.get("/questions").headers["www-authenticate"], "Bearer");

    let brief = server.api(Some(&sandbox.token(&["reader", "--expires", "1s"])));
    wait_until("the token expires", || brief.get("/questions").status == 401);

    assert!(server.stop().success());
    let log = std::fs::read_to_string(sandbox.path("server.log")).unwrap();
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(lines.iter().any(|line| line["route"] == "post_rows" && line["person"] == "Wen"));
    assert!(!log.contains("pump") && !log.contains("wrt_"));
    let secret = &api.token.unwrap()[4..];
    for file in sandbox.path(".warrant/projects/trial").read_dir().unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&bytes).contains(secret));
    }
}

#[test]
fn guessing_is_throttled_and_a_valid_token_is_not() {
    let (_sandbox, server, api, _) = served("supplied");
    let guess = |n: usize| {
        Reply::to(server.api(None).request("GET", "/key").bearer_auth(format!("wrt_{n}")))
    };
    let throttled = (0..20).map(guess).find(|reply| reply.status != 401).unwrap();
    assert!(
        throttled.refused(429).contains("too many")
            && throttled.headers.contains_key("retry-after")
    );
    api.get("/key").ok();
    let unknown = Api::at(api.url.replace("trial", "missing"), None).get("/key");
    assert_eq!(unknown.refused(401), server.api(None).get("/key").refused(401));
}

#[test]
fn an_owner_starts_a_project_only_where_the_operator_allows_it() {
    let (sandbox, ..) = served("supplied");
    let server = sandbox.serve_with(&["--listen", "0", "--allow-new-projects"]);
    let owner = Api::at(format!("{}/v1/projects", server.origin), Some(&sandbox.token(&["owner"])));
    let created = owner.post("", json!({"name": "../Second Wave"})).ok();
    let second = Api::at(format!("{}/second-wave", owner.url), created["owner"]["token"].as_str());
    second.post("/sources", json!({"name": "a/b?", "text": "Text."})).ok();
    assert_eq!(second.get("/sources/a%2Fb%3F").ok()["text"], "Text.");
    owner.get("/second-wave/sources").refused(401);
    assert_eq!(sandbox.json(&["audit", "--project", "second-wave"])["outcome"], "verified");
}
