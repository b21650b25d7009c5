//! Several processes on one ledger at once.

use std::collections::HashSet;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sandbox::{Ran, Sandbox};
use crate::scripted::{CALLS_IN_FLIGHT, Model, RUN, TROUBLE, places, villages};

const VIEWS: &str = ".warrant/projects/trial/views.sqlite";

/// Does `work` on this many threads, which set off together.
fn together<T: Send>(threads: usize, work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, work) = (&std::sync::Barrier::new(threads), &work);
    std::thread::scope(|scope| {
        let spawn = |n| {
            scope.spawn(move || {
                start.wait();
                work(n)
            })
        };
        let threads: Vec<_> = (0..threads).map(spawn).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

#[test]
fn additions_runs_and_rebuilds_at_once_lose_nothing() {
    let mut sandbox = villages(4);
    let _model = Model::faultless(&mut sandbox, &[]);
    together(5, |thread| {
        for round in 0..4 {
            let file = format!("t{thread}-{round}.txt");
            match thread {
                0 | 1 => {
                    sandbox.write(&file, format!("In {file}, {TROUBLE}."));
                    sandbox.ok(&["source", "add", &file, "--as", "Bo"]);
                }
                2 | 3 => assert_eq!(sandbox.json(RUN)["status"], "finished"),
                _ => drop(sandbox.ok(&["rebuild"])),
            }
        }
    });

    assert_eq!(places(&sandbox.json(RUN)).len(), 12);
    assert_eq!(sandbox.events("person.enrolled").len(), 2);
    let story = &sandbox.audit()["questions"][0];
    assert_eq!(["registrations", "runs"].map(|key| story[key].as_array().unwrap().len()), [1, 9]);
}

#[test]
fn a_run_that_one_process_holds_is_never_joined_by_another() {
    let mut sandbox = villages(10);
    let model = Model::faultless(&mut sandbox, &["reuse: false"]);
    sandbox.refused(&[RUN, &["--max-calls", "1"]].concat());
    let stopped = sandbox.json(&["show", "last"]);

    model.answer_only(Some(1));
    let runs = together(3, |thread| {
        if thread == 0 {
            model.wait_for(1 + 2 * CALLS_IN_FLIGHT);
            model.answer_only(None);
        }
        (thread > 0).then(|| sandbox.json(RUN))
    });

    let resumed = runs.iter().flatten().filter(|run| run["run"] == stopped["run"]);
    assert_eq!((resumed.count(), model.count()), (1, 20));
    sandbox.audit();
}

#[test]
fn racing_acceptances_form_one_chain() {
    let mut sandbox = villages(1);
    let _model = Model::faultless(&mut sandbox, &[]);
    let runs: Vec<_> = (0..4).map(|_| sandbox.json(RUN)["run"].clone()).collect();
    let replies: Vec<Value> = together(runs.len(), |n| {
        let result = format!("{}/verdict", runs[n].as_str().unwrap());
        serde_json::from_str(&sandbox.run(&["accept", &result, "--json"]).stdout).unwrap()
    });

    // Whoever saw one answer standing and was overtaken is told so, and writes nothing.
    let accepted: Vec<_> =
        replies.iter().filter(|reply| reply["error"]["kind"] != "conflict").collect();
    let replaced: HashSet<_> = accepted.iter().map(|reply| &reply["replaces"]["run"]).collect();
    assert!(accepted.iter().all(|reply| reply["new"] == true));
    assert_eq!(replaced.len(), accepted.len());
    let standing = &sandbox.json(&["status"])["questions"][0]["answer"]["run"];
    assert!(runs.contains(standing) && !replaced.contains(standing));
    let audit = sandbox.audit();
    let answers = audit["questions"][0]["answers"].as_array().unwrap();
    let states: Vec<_> = answers.iter().map(|answer| &answer["state"]).collect();
    assert_eq!(states, [vec!["superseded"; accepted.len() - 1], vec!["standing"]].concat());
}

#[test]
fn views_that_are_missing_or_spoilt_can_be_opened_by_several_at_once() {
    let sandbox = villages(1);
    for round in 0..40 {
        std::fs::remove_file(sandbox.path(VIEWS)).unwrap();
        if round % 2 == 1 {
            sandbox.write(VIEWS, "not a database ".repeat(100));
        }
        sandbox.write("new.txt", format!("Round {round}."));
        together(8, |thread| match thread {
            0 | 1 => sandbox.ok(&["source", "add", "new.txt"]),
            2 => sandbox.ok(&["rebuild"]),
            _ => sandbox.ok(&["source", "text", "v0"]),
        });
    }
    let sources = &sandbox.audit()["sources"];
    assert_eq!((&sources["added"], &sources["revised"]), (&json!(2), &json!(39)));
}

#[test]
fn the_views_can_be_deleted_under_a_run() {
    let mut sandbox = villages(10);
    let model = Model::faultless(&mut sandbox, &[]);
    model.answer_only(Some(2));
    let mut run = sandbox.command(RUN).stdout(Stdio::null()).spawn().unwrap();
    model.wait_for(2 + CALLS_IN_FLIGHT);

    std::fs::remove_file(sandbox.path(VIEWS)).unwrap();
    assert_eq!(sandbox.json(&["show", "last"])["calls"]["made"], 2);
    model.answer_only(None);
    assert!(run.wait().unwrap().success());
    assert_eq!(places(&sandbox.json(&["show", "last"])).len(), 10);
    sandbox.audit();
}

#[test]
fn of_racing_inits_one_wins_and_the_rest_are_told_so() {
    let sandbox = Sandbox::empty();
    let inits = together(6, |_| sandbox.run(&["init", "--name", "trial"]));

    let (won, lost): (Vec<Ran>, _) = inits.into_iter().partition(|ran| ran.code == Some(0));
    assert_eq!(won.len(), 1);
    assert!(lost.iter().all(|ran| ran.stderr.contains("already has a project")), "{lost:?}");
    sandbox.write("a.txt", TROUBLE);
    sandbox.ok(&["source", "add", "a.txt"]);
    sandbox.audit();
}
