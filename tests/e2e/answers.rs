//! Versions, answers, staleness and the views that show them.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

const WORKFLOW: &str = "\
id: pumps
question: Do the pumps work?
steps:
  - {id: frame, type: sample, spec: {where: {kind: household}}, outputs: [{name: homes, type: source_set}]}
  - id: read
    type: code
    inputs: [homes]
    spec:
      instruction: Mark each breakdown.
      columns:
        - name: state
          type: category
          means: how the pump is
          values: [{name: broken, means: it gives no water, keywords: [broke*]}]
    outputs: [{name: faults, type: quotes}]
  - id: count
    type: compute
    inputs: [faults]
    spec:
      figures:
        by_village: {reduce: count, over: {group: village, across: units}, where: {state: broken}}
    outputs: [{name: figures, type: table}]
";

const ATTRIBUTES: &str =
    "source,kind,village,age\na,household,Oro,30\nb,household,Oro,41\nc,office,Oro,\n";

/// A project whose standing answer read `a` and `b`, and not `c`.
pub fn answered() -> Sandbox {
    let sandbox =
        Sandbox::with_sources(&[("a", "It broke."), ("b", "It works."), ("c", "Ours broke.")]);
    describe(&sandbox, ATTRIBUTES);
    sandbox.write("pumps.yaml", WORKFLOW);
    sandbox.ok(&["run", "pumps.yaml"]);
    sandbox.ok(&["accept", "last/figures"]);
    sandbox
}

pub fn describe(sandbox: &Sandbox, table: &str) {
    sandbox.write("attributes.csv", table);
    sandbox.ok(&["source", "add", "--attributes", "attributes.csv"]);
}

pub fn add(sandbox: &Sandbox, name: &str, text: &str) {
    let file = format!("docs/{name}.txt");
    sandbox.write(&file, text);
    sandbox.ok(&["source", "add", &file]);
}

pub fn question(sandbox: &Sandbox) -> Value {
    sandbox.json(&["status"])["questions"][0].take()
}

/// The views and the audit work staleness out apart, and must agree.
#[track_caller]
fn assert_stale(sandbox: &Sandbox, reasons: &[&str]) {
    assert_eq!(question(sandbox)["answer"]["stale"], json!(reasons));
    assert_eq!(sandbox.json(&["audit"])["questions"][0]["answers"][0]["stale"], json!(reasons));
}

#[test]
fn an_edit_makes_an_answer_stale_and_undoing_it_makes_it_fresh() {
    let sandbox = answered();
    add(&sandbox, "a", "It broke twice.");
    assert_stale(&sandbox, &["source a was edited"]);
    add(&sandbox, "a", "It broke.");
    assert_stale(&sandbox, &[]);
}

#[test]
fn a_removed_source_is_named_and_comes_back_with_its_attributes() {
    let sandbox = answered();
    sandbox.ok(&["source", "remove", "B.txt"]);
    assert_stale(&sandbox, &["source b was removed"]);
    assert!(sandbox.refused(&["source", "text", "b"]).contains("no source named b"));
    add(&sandbox, "b", "It works.");
    assert_stale(&sandbox, &[]);
}

#[test]
fn only_changes_that_the_run_would_have_seen_make_it_stale() {
    let sandbox = answered();
    add(&sandbox, "c", "Ours works again.");
    add(&sandbox, "d", "Mine broke.");
    describe(&sandbox, "source,age\na,31\n");
    assert_stale(&sandbox, &[]);

    describe(
        &sandbox,
        "source,kind,village\na,household,Senda\nc,household,Oro\nd,household,Oro\n",
    );
    sandbox.ok(&["source", "add", "docs/b.txt", "--background"]);
    let reasons = [
        "source a has another `village`",
        "source b was made a background document",
        "source c was left out, and would now be read",
        "source d was added",
    ];
    assert_stale(&sandbox, &reasons);
}

#[test]
fn one_answer_stands_and_the_others_stay_on_the_record() {
    let sandbox = answered();
    assert_eq!(sandbox.json(&["accept", "last/figures"])["new"], false);
    assert_eq!(sandbox.json(&["accept", "last/faults"])["replaces"]["name"], "figures");
    let stale_withdrawal = sandbox.refused(&["withdraw", "last/figures", "--reason", "wrong"]);
    assert!(stale_withdrawal.contains("not the standing answer"), "{stale_withdrawal}");
    assert!(sandbox.refused(&["withdraw", "last/faults", "--reason", " "]).contains("reason"));

    sandbox.ok(&["withdraw", "last/faults", "--reason", "too few", "--as", "Bo"]);
    let question = question(&sandbox);
    let earlier = &question["earlier_answers"];
    assert_eq!(question["answer"], Value::Null);
    assert_eq!([&earlier[0]["reason"], &earlier[1]["state"]], ["too few", "superseded"]);
    assert_eq!(sandbox.audit()["questions"][0]["answers"][1]["ended"]["by"], "Bo");
}

#[test]
fn a_version_is_named_by_what_it_does() {
    let sandbox = answered();
    let register = |text: String| {
        sandbox.write("other.yaml", text);
        sandbox.json(&["register", "other.yaml"])
    };
    let first = question(&sandbox)["versions"][0]["version"].take();
    let restyled =
        WORKFLOW.replace("instruction:", "model: keywords # the default\n      instruction:");
    let same = register(format!("version: 7\n{restyled}"));
    assert_eq!((&same["version"], &same["new"]), (&first, &json!(false)));
    assert_ne!(register(WORKFLOW.replace("broke*", "broke"))["version"], first);
    assert_eq!(sandbox.audit()["questions"][0]["registrations"].as_array().unwrap().len(), 2);
}

#[test]
fn a_refused_workflow_is_shown_at_its_line_and_writes_nothing() {
    let sandbox = answered();
    let entries = sandbox.json(&["status"])["entries"].take();
    sandbox.write("bad.yaml", WORKFLOW.replace("group: village", "group: vilage"));
    for command in ["check", "register", "run"] {
        let message = sandbox.refused(&[command, "bad.yaml"]);
        for part in ["bad.yaml:21:", "group: vilage", "Did you mean `village`?"] {
            assert!(message.contains(part), "{command}: {message}");
        }
    }
    let reply: Value =
        serde_json::from_str(&sandbox.run(&["check", "bad.yaml", "--json"]).stdout).unwrap();
    assert_eq!(reply["error"]["problems"][0]["place"]["line"], 21);
    assert_eq!(sandbox.json(&["status"])["entries"], entries);
}

#[test]
fn views_that_are_rebuilt_deleted_or_spoilt_come_back_the_same() {
    let sandbox = answered();
    add(&sandbox, "a", "It broke twice.");
    sandbox.ok(&["run", "pumps.yaml"]);
    sandbox.ok(&["accept", "last/figures"]);
    sandbox.ok(&["source", "remove", "b"]);
    let commands =
        [&["status"][..], &["show", "last"], &["source", "list"], &["check", "pumps.yaml"]];
    let views = || commands.map(|command| sandbox.json(command));
    let (file, before) = (".warrant/projects/trial/views.sqlite", views());

    sandbox.ok(&["rebuild"]);
    assert_eq!(views(), before);
    std::fs::remove_file(sandbox.path(file)).unwrap();
    assert_eq!(views(), before);
    sandbox.write(file, "not a database ".repeat(500));
    assert_eq!(views(), before);

    let other = answered();
    std::fs::copy(other.path(file), sandbox.path(file)).unwrap();
    assert_eq!(views(), before);
    assert_eq!(sandbox.json(&["run", "pumps.yaml"])["calls"]["made"], 0);
    sandbox.audit();
}
