//! Commands that are interrupted or killed. Nothing that was acknowledged may be lost.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use warrant_models::fake::Response;

use crate::sandbox::Sandbox;
use crate::scripted::{
    CALLS_IN_FLIGHT, Model, RUN, TROUBLE, places, villages, wait_until, write_workflow,
};

const ROUNDS: usize = 12;

fn start(sandbox: &Sandbox, arguments: &[&str]) -> Child {
    sandbox.command(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn signal(child: &Child, name: &str) {
    let kill = format!("kill -{name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// Kills commands at moments that are spread over a command's life on this machine.
struct Killer {
    life: Duration,
    chance: fastrand::Rng,
}

impl Killer {
    /// Lets one command finish, to learn how long that takes.
    fn watching(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let started = Instant::now();
        sandbox.ok(arguments);
        Self { life: started.elapsed(), chance: fastrand::Rng::with_seed(7) }
    }

    /// Whether the command succeeded before it could be killed.
    fn spares(&mut self, sandbox: &Sandbox, arguments: &[&str]) -> bool {
        let mut child = start(sandbox, arguments);
        std::thread::sleep(self.life.mul_f64(1.2 * self.chance.f64()));
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(matches!(output.status.code(), None | Some(0)), "{output:?}");
        output.status.success()
    }
}

/// Sends the signal with eight calls answered and six in flight. Gives the command's exit code.
fn signal_a_run_and_resume_it(name: &str) -> Option<i32> {
    let mut sandbox = villages(20);
    let model = Model::faultless(&mut sandbox, &["reuse: false"]);
    model.answer_only(Some(8));
    let mut child = start(&sandbox, RUN);
    model.wait_for(8 + CALLS_IN_FLIGHT);
    signal(&child, name);
    wait_until("the run ended", || child.try_wait().unwrap().is_some());

    let stopped = sandbox.json(&["show", "last"]);
    assert_eq!((&stopped["status"], &stopped["calls"]["made"]), (&json!("stopped"), &json!(8)));
    assert_eq!(sandbox.audit()["questions"][0]["runs"][0]["status"], "unfinished");

    model.answer_only(None);
    let run = sandbox.json(RUN);
    assert_eq!((&run["run"], places(&run).len()), (&stopped["run"], 20));
    assert_eq!(model.count(), 20 + CALLS_IN_FLIGHT);
    sandbox.audit();
    child.wait().unwrap().code()
}

#[test]
fn ctrl_c_loses_only_the_calls_in_flight() {
    assert_eq!(signal_a_run_and_resume_it("INT"), Some(1));
}

#[test]
fn kill_9_loses_only_the_calls_in_flight() {
    assert_eq!(signal_a_run_and_resume_it("KILL"), None);
}

#[test]
fn ctrl_c_ends_a_pause_that_the_server_asked_for() {
    let mut sandbox = villages(1);
    let _model = Model::serve(&mut sandbox, &[], |_| {
        Response::status(429, "later").header("retry-after", "3600")
    });
    let child = start(&sandbox, RUN);
    wait_until("a call was turned away", || !sandbox.events("model.called").is_empty());
    signal(&child, "INT");

    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(1));
    assert_eq!(sandbox.events("model.called").len(), 1);
    assert_eq!(sandbox.events("run.stopped")[0]["statement"]["facts"]["cause"], "interrupted");
    sandbox.audit();
}

#[test]
fn a_run_that_is_watched_to_its_end_is_never_shown_as_stopped() {
    let mut sandbox = villages(1);
    let model = Model::faultless(&mut sandbox, &["reuse: false"]);
    for round in 0..ROUNDS {
        model.answer_only(Some(round));
        let child = start(&sandbox, RUN);
        model.wait_for(round + 1);
        model.answer_only(None);
        wait_until("the run finished", || {
            let status = &sandbox.json(&["show", "last"])["status"];
            assert_ne!(status, "stopped");
            status == "finished"
        });
        assert!(child.wait_with_output().unwrap().status.success());
    }
    sandbox.audit();
}

#[test]
fn a_killed_addition_is_there_whole_or_not_at_all() {
    const FILES: usize = 20;
    let sandbox = Sandbox::with_sources(&[]);
    let folder = |round: usize| {
        for file in 0..FILES {
            sandbox.write(&format!("{round}/r{round}-{file}.txt"), TROUBLE);
        }
        round.to_string()
    };
    let mut killer = Killer::watching(&sandbox, &["source", "add", &folder(0)]);
    let mut known = FILES;
    for round in 1..=ROUNDS {
        let acknowledged = killer.spares(&sandbox, &["source", "add", &folder(round)]);
        let now = sandbox.json(&["source", "list"])["sources"].as_array().unwrap().len();
        assert!(now == known + FILES || now == known && !acknowledged, "{known}, then {now}");
        known = now;
    }
    assert_eq!(sandbox.audit()["sources"]["added"], known);
}

#[test]
fn a_run_that_is_killed_again_and_again_ends_as_an_undisturbed_one() {
    let mut sandbox = villages(20);
    let _model = Model::faultless(&mut sandbox, &["reuse: false"]);
    let mut killer = Killer::watching(&sandbox, RUN);
    let undisturbed = places(&sandbox.json(&["show", "last"]));
    let acknowledged = (0..ROUNDS).filter(|_| killer.spares(&sandbox, RUN)).count();
    assert_eq!(places(&sandbox.json(RUN)), undisturbed);

    let audit = sandbox.audit();
    let runs = audit["questions"][0]["runs"].as_array().unwrap();
    assert!(runs.len() >= acknowledged + 2);
    for run in runs {
        assert_eq!((&run["status"], &run["calls"]["made"]), (&json!("finished"), &json!(20)));
    }
}

#[test]
fn a_supplied_run_that_is_killed_never_mixes_two_tables() {
    let sandbox = villages(30);
    write_workflow(&sandbox, "supplied", &[]);
    for state in ["broken", "working"] {
        let rows: String = (0..30).map(|n| format!("v{n},{TROUBLE},{state}\n")).collect();
        sandbox.write(&format!("{state}.csv"), format!("source,quote,state\n{rows}"));
    }
    let supplies =
        ["read=broken.csv", "read=working.csv"].map(|t| [RUN, &["--supply", t]].concat());
    let mut killer = Killer::watching(&sandbox, &supplies[0]);
    for round in 0..ROUNDS / 2 {
        killer.spares(&sandbox, &supplies[0]);
        let (supply, share) =
            if round % 2 == 0 { (&supplies[1], 0.0) } else { (&supplies[0], 1.0) };
        let run = sandbox.json(supply);
        assert_eq!(places(&run).len(), 30);
        assert_eq!(run["results"]["figures"]["figures"]["broken"]["value"].as_f64(), Some(share));
    }
    sandbox.audit();
}

#[test]
fn a_killed_acceptance_leaves_one_answer_standing() {
    let mut sandbox = villages(1);
    let _model = Model::faultless(&mut sandbox, &[]);
    sandbox.ok(RUN);
    let mut killer = Killer::watching(&sandbox, &["accept", "last/verdict"]);
    let mut standing = "verdict";
    for _ in 0..ROUNDS {
        let other = if standing == "verdict" { "figures" } else { "verdict" };
        let acknowledged = killer.spares(&sandbox, &["accept", &format!("last/{other}")]);
        let now = &sandbox.json(&["status"])["questions"][0]["answer"]["name"];
        assert!(now == other || now == standing && !acknowledged, "{standing}, then {now}");
        standing = if now == other { other } else { standing };
    }
    let audit = sandbox.audit();
    let last = audit["questions"][0]["answers"].as_array().unwrap().last().unwrap();
    assert_eq!((&last["name"], &last["state"]), (&json!(standing), &json!("standing")));
}
