//! What a run, an export and an audit tell the person who asked for them.

use serde_json::json;

use crate::forger::Forgery;
use crate::sandbox::Sandbox;
use crate::scripted::{RUN, villages, write_workflow};

const WORKFLOW: &str = "\
id: pumps
question: Do the pumps work?
steps:
  - id: read
    type: code
    spec:
      instruction: Mark each breakdown.
      columns:
        - {name: state, type: category, means: m, values: [{name: broken, means: m, keywords: [broke]}]}
    outputs: [{name: faults, type: quotes}]
";

/// A method registered after one source of two, and run twice.
fn run_twice() -> Sandbox {
    let sandbox = Sandbox::with_sources(&[("a", "It broke.")]);
    sandbox.write("pumps.yaml", WORKFLOW);
    sandbox.ok(&["register", "pumps.yaml"]);
    sandbox.write("docs/b.txt", "It works.");
    sandbox.ok(&["source", "add", "docs"]);
    let told = sandbox.ok(&["run", "pumps.yaml"]);
    assert!(told.contains("2 keyword passes and no model call."), "{told}");
    sandbox.ok(&["run", "pumps.yaml"]);
    sandbox
}

#[test]
fn the_story_says_how_much_data_came_before_the_method() {
    let sandbox = run_twice();
    let registration = &sandbox.audit()["questions"][0]["registrations"][0];
    let counts = [&registration["sources_before"], &registration["sources_in_all"]];
    assert_eq!(counts, [&json!(1), &json!(2)]);
    let told = sandbox.ok(&["audit"]);
    assert!(told.contains("By then 1 of the log's 2 sources had been added"), "{told}");
    assert!(told.contains("with 2 keyword passes and no model call."), "{told}");
}

#[test]
fn a_bundle_knows_its_last_run_and_an_unknown_answer_is_no_tampering() {
    let sandbox = run_twice();
    sandbox.audit();
    let key = sandbox.key();
    let asking = |answer| ["audit", "bundle.zip", "--key", &key, "--answer", answer];
    let runs = &sandbox.json(&asking("last/faults"))["questions"][0]["runs"];
    assert_eq!(
        (&runs[0]["results"], &runs[1]["results"][0]["replayed"]),
        (&json!([]), &json!(true))
    );
    for (answer, words) in [("last/verdict", "no result named"), ("zzz/faults", "no run whose")] {
        let ran = sandbox.run(&asking(answer));
        assert_eq!((ran.code, ran.stdout.as_str()), (Some(1), ""));
        assert!(ran.stderr.contains(words), "{ran:?}");
    }
    assert!(sandbox.refused(&["audit", "docs"]).contains("is a folder"));
}

#[test]
fn an_export_replaces_only_a_bundle() {
    let sandbox = Sandbox::with_sources(&[("a", "It broke.")]);
    let cases = [
        ("docs/a.txt", "is not a bundle"),
        ("-", "standard output"),
        ("nowhere/bundle.zip", "the folder nowhere does not exist"),
    ];
    for (path, words) in cases {
        assert!(sandbox.refused(&["export", "-o", path]).contains(words), "{path}");
    }
    assert_eq!(std::fs::read_to_string(sandbox.path("docs/a.txt")).unwrap(), "It broke.");
    assert_eq!(sandbox.audit(), sandbox.audit());
}

#[test]
fn a_run_that_read_nothing_says_so_and_does_not_offer_its_verdict() {
    let sandbox = villages(2);
    write_workflow(&sandbox, "supplied", &[]);
    sandbox.write("rows.csv", "source,quote,state\nv0,words that nobody said,broken\n");
    let told = sandbox.ok(&[RUN, &["--supply", "read=rows.csv"]].concat());
    assert!(told.contains("No quotes, because nothing was read of 2 sources."), "{told}");
    assert!(told.contains("unanswerable") && !told.contains("warrant accept"), "{told}");
    sandbox.audit();
}

#[test]
fn one_missing_body_is_told_in_the_singular() {
    let mut log = Forgery::unedited();
    let result = (0..log.len()).rfind(|&at| log[at].statement.kind == "result.produced").unwrap();
    log[result].withheld = true;
    let told = log.audit(&[]).stdout;
    assert!(told.contains("1 body is missing, so what rests on it was not replayed."), "{told}");
}
