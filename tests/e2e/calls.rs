//! How many calls a run makes: retries, reuse, the ceiling and a server that is not there.

use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::{Value, json};
use warrant_models::fake::Response;

use crate::scripted::{
    CALLS_IN_FLIGHT, Model, RUN, TROUBLE, broken, places, unread, villages, write_workflow,
};

fn made_and_reused(run: &Value) -> [u64; 2] {
    ["made", "reused"].map(|key| run["calls"][key].as_u64().unwrap())
}

#[test]
fn six_calls_are_in_flight_and_each_answer_lets_one_more_go() {
    let mut sandbox = villages(20);
    let model = Model::faultless(&mut sandbox, &[]);
    model.answer_only(Some(0));
    let mut run = sandbox.command(RUN).stdout(Stdio::null()).spawn().unwrap();
    for answered in 0..10 {
        model.answer_only(Some(answered));
        model.wait_for(answered + CALLS_IN_FLIGHT);
    }
    assert_eq!(sandbox.json(&["show", "last"])["status"], "running");
    model.answer_only(None);

    assert!(run.wait().unwrap().success());
    assert_eq!((model.count(), model.server.most_at_once()), (20, CALLS_IN_FLIGHT));
    sandbox.audit();
}

#[test]
fn a_failed_or_throttled_call_is_tried_again_and_each_attempt_is_recorded() {
    let mut sandbox = villages(3);
    let _model = Model::serve(&mut sandbox, &[], |asked| match asked.before {
        0 if asked.is_about("v0") => Response::status(503, "overloaded"),
        0 if asked.is_about("v1") => Response::status(429, "slow down").header("retry-after", "0"),
        0 => Response::hang_up(),
        _ => broken(&[TROUBLE]),
    });
    let run = sandbox.json(RUN);

    assert_eq!((places(&run).len(), unread(&run).len()), (3, 0));
    let calls = sandbox.events("model.called");
    let mut endings: Vec<_> =
        calls.iter().map(|call| call["statement"]["facts"]["ending"].as_str().unwrap()).collect();
    endings.sort();
    assert_eq!(endings, ["complete", "complete", "complete", "failed", "failed", "throttled"]);
    sandbox.audit();
}

#[test]
fn a_request_that_was_turned_away_does_not_count_towards_the_ceiling() {
    let mut sandbox = villages(30);
    let answered = AtomicUsize::new(0);
    let model = Model::serve(&mut sandbox, &[], move |_| match answered.fetch_add(1, SeqCst) {
        0..CALLS_IN_FLIGHT => Response::status(429, "slow down"),
        _ => broken(&[TROUBLE]),
    });

    let run = sandbox.json(&[RUN, &["--max-calls", "30"]].concat());
    assert_eq!((places(&run).len(), model.count()), (30, 30 + CALLS_IN_FLIGHT));
    sandbox.audit();
}

#[test]
fn a_second_run_makes_only_the_call_that_failed() {
    let mut sandbox = villages(2);
    let _failing = Model::serve(&mut sandbox, &[], |asked| match asked.is_about("v1") {
        true => Response::status(503, "overloaded"),
        false => broken(&[TROUBLE]),
    });
    assert_eq!(unread(&sandbox.json(RUN)), ["v1 failed"]);

    let recovered = Model::faultless(&mut sandbox, &[]);
    let run = sandbox.json(RUN);
    assert_eq!((recovered.count(), made_and_reused(&run)), (1, [1, 1]));
    assert_eq!(places(&run), ["v0 7..21", "v1 7..21"]);
    sandbox.audit();
}

#[test]
fn a_reply_that_was_not_json_is_never_reused() {
    let mut sandbox = villages(1);
    let _garbled = Model::serve(&mut sandbox, &[], |_| Response::content("<html>"));
    sandbox.refused(RUN);

    let _mended = Model::faultless(&mut sandbox, &[]);
    assert_eq!(places(&sandbox.json(RUN)), ["v0 7..21"]);
    sandbox.audit();
}

#[test]
fn identical_calls_are_reused_unless_the_step_forbids_it() {
    let mut sandbox = villages(3);
    let model = Model::faultless(&mut sandbox, &[]);
    let (first, second) = (sandbox.json(RUN), sandbox.json(RUN));
    assert_ne!(first["run"], second["run"]);
    assert_eq!((model.count(), made_and_reused(&second)), (3, [0, 3]));
    assert_eq!(places(&first), places(&second));

    sandbox.write("docs/v1.txt", format!("Later {TROUBLE}."));
    sandbox.ok(&["source", "add", "docs"]);
    let edited = sandbox.json(RUN);
    assert_eq!((model.count(), made_and_reused(&edited)), (4, [1, 2]));
    assert_eq!(places(&edited), ["v0 7..21", "v1 6..20", "v2 7..21"]);

    write_workflow(&sandbox, "local/reader", &["reuse: false"]);
    assert_eq!(made_and_reused(&sandbox.json(RUN)), [3, 0]);
    write_workflow(&sandbox, "local/other", &[]);
    assert_eq!(made_and_reused(&sandbox.json(RUN)), [3, 0]);
    sandbox.audit();
}

#[test]
fn a_run_stops_at_max_calls_and_goes_on_under_the_same_id() {
    let mut sandbox = villages(10);
    let model = Model::faultless(&mut sandbox, &["reuse: false"]);
    for (ceiling, sent) in [("0", 0), ("3", 3), ("4", 7)] {
        let message = sandbox.refused(&[RUN, &["--max-calls", ceiling]].concat());
        assert!(message.contains(&format!("ceiling of {ceiling} calls")), "{message}");
        assert_eq!(model.count(), sent);
    }
    let stopped = sandbox.json(&["show", "last"]);
    assert_eq!(stopped["status"], "stopped");
    sandbox.audit();

    let run = sandbox.json(&[RUN, &["--max-calls", "3"]].concat());
    assert_eq!((&run["run"], &run["status"]), (&stopped["run"], &json!("finished")));
    assert_eq!((model.count(), places(&run).len()), (10, 10));
    sandbox.audit();
}

#[test]
fn a_failing_server_is_sent_no_more_than_the_ceiling_that_check_gives() {
    let mut sandbox = villages(6);
    let model = Model::serve(&mut sandbox, &[], |_| Response::status(500, "broken"));

    assert!(sandbox.refused(RUN).contains("ceiling of 22 calls"));
    assert!(sandbox.ok(&["check", "coding.yaml"]).contains("22"));
    assert_eq!(model.count(), 22);
    sandbox.audit();
}

#[test]
fn a_stopped_run_is_left_behind_by_a_restart_or_an_edit() {
    let mut sandbox = villages(3);
    let _model = Model::faultless(&mut sandbox, &[]);
    let stop = |more: &[&str]| {
        sandbox.refused(&[RUN, &["--max-calls", "1"], more].concat());
        sandbox.json(&["show", "last"])["run"].clone()
    };
    let (first, restarted) = (stop(&[]), stop(&["--restart"]));
    assert_ne!(first, restarted);

    sandbox.ok(&["source", "remove", "v2"]);
    let run = sandbox.json(RUN);
    assert!(run["run"] != first && run["run"] != restarted);
    assert_eq!(places(&run), ["v0 7..21", "v1 7..21"]);
    sandbox.audit();
}

#[test]
fn a_refused_key_or_a_dead_server_stops_the_run_with_nothing_marked_unread() {
    let mut sandbox = villages(20);
    let refusing = Model::serve(&mut sandbox, &[], |_| Response::status(401, "who are you?"));
    assert!(sandbox.refused(RUN).contains("WARRANT_LOCAL_KEY"));
    assert!(refusing.count() <= CALLS_IN_FLIGHT);
    let stopped = sandbox.json(&["show", "last"]);
    assert_eq!(stopped["status"], "stopped");

    // A freed port could go to another test's server, so this one stays bound and never listens.
    let dead = tokio::net::TcpSocket::new_v4().unwrap();
    dead.bind(([127, 0, 0, 1], 0).into()).unwrap();
    sandbox.set("WARRANT_LOCAL_URL", &format!("http://{}/v1", dead.local_addr().unwrap()));
    assert!(sandbox.refused(RUN).contains("cannot be reached"));
    sandbox.audit();

    let _model = Model::faultless(&mut sandbox, &[]);
    let run = sandbox.json(RUN);
    assert_eq!((&run["run"], places(&run).len()), (&stopped["run"], 20));
    sandbox.audit();
}

#[test]
fn a_run_with_no_server_named_is_refused_before_anything_is_written() {
    let sandbox = villages(1);
    write_workflow(&sandbox, "local/reader", &[]);
    let before = sandbox.ok(&["events"]);

    assert!(sandbox.refused(RUN).contains("WARRANT_LOCAL_URL"));
    assert_eq!(sandbox.ok(&["events"]), before);
    sandbox.audit();
}

#[test]
fn the_providers_key_is_never_recorded_even_when_the_server_repeats_it() {
    const KEY: &str = "made-up-0123456789abcdef";
    let mut sandbox = villages(1);
    sandbox.set("WARRANT_LOCAL_KEY", KEY);
    let model = Model::serve(&mut sandbox, &[], |asked| match asked.before {
        0 => Response::status(401, json!({"error": {"message": format!("bad key {KEY}")}})),
        _ => broken(&[TROUBLE, KEY]),
    });
    let printed = sandbox.refused(RUN) + &sandbox.ok(RUN);

    assert!(model.server.last_head().contains(KEY));
    let log = sandbox.ok(&["events", "--json"]);
    assert!(log.contains("bad key") && !log.contains(KEY) && !printed.contains(KEY));
    sandbox.audit();
}
