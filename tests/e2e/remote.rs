//! `warrant --server`: the same commands, on a project that a server holds.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::scripted::{RUN, TROUBLE, places, villages, write_workflow};

/// Someone's own folder, with no ledger in it.
fn client(server: &str, token: &str) -> Sandbox {
    let mut client = Sandbox::empty();
    client.set("WARRANT_SERVER", server);
    client.set("WARRANT_TOKEN", token);
    client
}

/// Listens on loopback, and gives `handle` each connection with its number.
fn listen(handle: impl Fn(usize, TcpStream) + Send + Sync + 'static) -> String {
    let (listener, handle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handle));
    let origin = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (number, connection) in listener.incoming().flatten().enumerate() {
            let handle = handle.clone();
            std::thread::spawn(move || handle(number, connection));
        }
    });
    origin
}

/// Gives every GET this reply. Also gives a count of the requests.
fn answering(status_and_headers: &str, body: &str) -> (String, Arc<AtomicUsize>) {
    let reply = format!("HTTP/1.1 {status_and_headers}\r\nConnection: close\r\n\r\n{body}");
    let requests = Arc::new(AtomicUsize::new(0));
    let counted = requests.clone();
    let origin = listen(move |_, mut connection| {
        BufReader::new(&connection).lines().map_while(Result::ok).find(String::is_empty);
        counted.fetch_add(1, Ordering::SeqCst);
        let _ = connection.write_all(reply.as_bytes());
    });
    (origin, requests)
}

#[test]
fn the_main_job_done_remotely_prints_what_the_ledger_itself_does() {
    let host = Sandbox::with_sources(&[]);
    let served = host.serve();
    let bo = client(&served.origin, &host.token(&["owner", "--person", "Bo"]));
    let odd = "é a?b#c%2F";
    for name in ["v0", "v1", odd] {
        bo.write(&format!("docs/{name}.txt"), format!("Here, {TROUBLE} in May."));
    }
    bo.write("who.csv", "source,district\nv0,north\nv1,south\n");
    assert_eq!(bo.json(&["source", "add", "docs", "--attributes", "who.csv"])["added"][2], odd);
    let api = served.api(Some(&host.token(&["writer"])));
    for name in ["..", "a/../b"] {
        api.post("/sources", json!({"name": name, "text": name})).ok();
        assert_eq!(bo.ok(&["source", "text", name]), name);
        assert_eq!(bo.json(&["source", "remove", name])["removed"], json!([name]));
    }

    [&host, &bo].into_iter().for_each(|sandbox| write_workflow(sandbox, "supplied", &[]));
    let waiting = bo.json(RUN);
    assert_eq!(waiting["status"], "waiting");
    bo.write("rows.csv", format!("source,quote,state\nv0,{TROUBLE},broken\nv1,goats ran,broken\n"));
    let run = bo.json(&[RUN, &["--supply", "read=rows.csv", "--all-read"]].concat());
    assert_eq!((&run["run"], places(&run)), (&waiting["run"], vec!["v0 6..20".into()]));
    assert_eq!(run, host.json(&["show", "last"]));
    assert_eq!(bo.json(&["accept", "last/verdict", "--replaces", "none"])["by"], "Bo");
    bo.write("docs/v0.txt", "All is well.");
    assert!(bo.ok(&["source", "add", "docs"]).contains("is stale"));

    let key = host.key();
    let commands: &[(i32, &[&str])] = &[
        (0, &["source", "list"]),
        (0, &["source", "text", odd]),
        (0, &["check", "coding.yaml"]),
        (0, &["register", "coding.yaml"]),
        (0, &["show", "last"]),
        (0, &["show", "last/quotes"]),
        (0, &["accept", "last/verdict"]),
        (0, &["status"]),
        (0, &["events"]),
        (0, &["events", "--type", "answer.*,run.started", "--after", "3", "--limit", "2"]),
        (0, &["events", "--after", "9999"]),
        (0, &["key"]),
        (0, &["token", "list"]),
        (0, &["share"]),
        (0, &["export", "-o", "bundle.zip"]),
        (0, &["audit", "--key", &key]),
        (1, &["source", "text", "nobody"]),
        (1, &["show", "last/nothing"]),
        (1, &["accept", "last/figures", "--replaces", "none"]),
        (1, &["withdraw", "last/figures", "--reason", "No."]),
        (1, &["events", "--type", "no.such"]),
        (1, &["check", "faulty.yaml"]),
        (1, &["run", "faulty.yaml"]),
    ];
    let workflow = std::fs::read_to_string(bo.path("coding.yaml")).unwrap();
    for sandbox in [&host, &bo] {
        sandbox.write("faulty.yaml", workflow.replace("inputs: [quotes]", "inputs: [qoutes]"));
    }
    for (code, command) in commands {
        for command in [command.to_vec(), [command, &["--json"][..]].concat()] {
            let (there, here) = (bo.run(&command), host.run(&command));
            assert_eq!(here.code, Some(*code), "{command:?}: {here:?}");
            assert_eq!(format!("{there:?}"), format!("{here:?}"), "{command:?}");
        }
    }
    assert_eq!(bo.run(&["audit"]).code, Some(3), "the server's own key is not trusted");
    bo.ok(&["withdraw", "last/verdict", "--reason", "It is stale."]);
    assert_eq!(bo.json(&["rebuild"])["entries"], host.json(&["status"])["entries"]);
    bo.audit();
}

#[test]
fn a_write_whose_reply_is_lost_is_made_once() {
    let host = villages(2);
    let served = host.serve();
    let (address, lost) = (served.address(), Arc::new(AtomicUsize::new(0)));
    let counted = lost.clone();
    let proxy = listen(move |number, mut near| {
        let mut far = TcpStream::connect(&address).unwrap();
        let (mut from, mut to) = (near.try_clone().unwrap(), far.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        if number == 0 {
            far.read_exact(&mut [0]).unwrap();
            counted.fetch_add(1, Ordering::SeqCst);
        } else {
            let _ = std::io::copy(&mut far, &mut near);
        }
        let _ = near.shutdown(Shutdown::Both);
    });
    let bo = client(&format!("{proxy}/v1/projects/trial"), &host.token(&["writer"]));

    // Under a new key, the second try would be refused for naming a source that has gone.
    assert_eq!(bo.json(&["source", "remove", "v0"])["removed"], json!(["v0"]));
    assert_eq!((lost.load(Ordering::SeqCst), host.events("source.removed").len()), (1, 1));
    host.audit();
}

#[test]
fn a_reader_sees_every_page_but_no_words_and_writes_nothing() {
    let host = villages(1001);
    let served = host.serve();
    let reader = client(&served.origin, &host.token(&["reader"]));
    assert_eq!(reader.json(&["source", "list"])["sources"].as_array().unwrap().len(), 1001);
    let added = reader.events("source.added");
    assert_eq!((added.len(), added.iter().all(|event| event["body"].is_null())), (1001, true));

    assert!(reader.refused(&["source", "remove", "v0"]).contains("a writer's token"));
    assert!(reader.refused(&["export", "-o", "bundle.zip"]).contains("words"));
    assert_eq!(std::fs::read_dir(reader.path("")).unwrap().count(), 0);
}

#[test]
fn settings_that_cannot_work_are_refused_without_showing_the_token() {
    let token = "wrt_0123456789abcdef0123456789abcdef";
    let body = json!({"type": "about:blank", "title": "", "status": 400, "help": "",
        "detail": format!("\u{1b}[2J{token}\nVERIFIED.")});
    let (hostile, requests) = answering("400 Bad Request", &body.to_string());
    let bo = client(&hostile, token);
    for (command, fault) in [
        (&["status", "--ledger", "here"][..], "--ledger cannot go with WARRANT_SERVER"),
        (&["status", "--as", "Cy"], "the token says who acts"),
        (&["demo", "--server", &hostile], "only on this machine"),
        (&["status", "--server", token], "is not an http"),
        (&["status", "--token", ""], "no token"),
    ] {
        let said = bo.refused(command);
        assert!(said.contains(fault) && !said.contains(token), "{command:?}: {said}");
    }
    assert!(!bo.ok(&["status", "--help"]).contains(token));
    assert_eq!(requests.load(Ordering::SeqCst), 0);
    assert!(bo.refused(&["status"]).starts_with("error: \u{FFFD}[2J(the token)\n  VERIFIED.\n"));
}

#[test]
fn what_is_not_a_warrant_server_is_named_as_such() {
    let (elsewhere, followed) = answering("200 OK", "{}");
    for (head, fault, tries) in [
        ("200 OK", "a web page", 1),
        (&format!("307 Temporary Redirect\r\nLocation: {elsewhere}"), "redirects", 1),
        ("503 Service Unavailable\r\nRetry-After: 0", "HTTP 503", 5),
        ("429 Too Many Requests\r\nRetry-After: 3600", "HTTP 429", 1),
    ] {
        let (server, requests) = answering(head, "<html>Oops</html>");
        let said = client(&server, "wrt_0").refused(&["status"]);
        assert!(said.contains(fault) && !said.contains("Oops"), "{said}");
        assert_eq!(requests.load(Ordering::SeqCst), tries, "{head}");
    }
    assert_eq!(followed.load(Ordering::SeqCst), 0);
}

#[test]
fn init_starts_a_project_on_the_server_and_gives_its_token() {
    let host = Sandbox::with_sources(&[]);
    let served = host.serve_with(&["--listen", "127.0.0.1:0", "--allow-new-projects"]);
    let made = client(&served.origin, &host.token(&["owner"])).json(&["init", "--name", "Café 2"]);
    let bo = client(made["url"].as_str().unwrap(), made["token"].as_str().unwrap());
    assert_eq!(bo.json(&["status"])["project"], "Café 2");
}

#[test]
fn a_follower_misses_and_repeats_nothing_across_a_restart() {
    let host = villages(2);
    let served = host.serve();
    let (address, bo) = (served.address(), client(&served.origin, &host.token(&["writer"])));
    let before = host.ok(&["events", "--json"]).lines().count();
    let limit = (before + 2).to_string();
    let mut follower = bo.command(&["events", "--json", "--follow", "--limit", &limit]);
    let mut follower = follower.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut heard: Vec<_> = lines.by_ref().take(before).collect();

    drop(served);
    host.ok(&["source", "remove", "v0"]);
    let _served = host.serve_with(&["--listen", &address]);
    bo.ok(&["source", "remove", "v1"]);
    heard.extend(lines);
    assert!(follower.wait().unwrap().success());
    assert_eq!(heard, host.ok(&["events", "--json"]).lines().collect::<Vec<_>>());
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_run_on_the_server() {
    let mut host = villages(2);
    let model = crate::scripted::Model::faultless(&mut host, &[]);
    let served = host.serve();
    let bo = client(&served.origin, &host.token(&["writer"]));
    write_workflow(&bo, "local/reader", &[]);
    model.answer_only(Some(0));
    let mut run = bo.command(&[RUN, &["--json"]].concat());
    let run = run.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    model.wait_for(1);
    crate::crashes::signal(&run, "INT");

    let ended = run.wait_with_output().unwrap();
    let stopped: Value = serde_json::from_slice(&ended.stdout).unwrap();
    assert_eq!((ended.status.code(), &stopped["status"]), (Some(1), &json!("stopped")));
    model.answer_only(None);
    let resumed = bo.json(RUN);
    assert_eq!((&resumed["run"], &resumed["status"]), (&stopped["run"], &json!("finished")));
    host.audit();
}
