//! Starting a project, giving it sources, and matching quotes without one.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;

#[test]
fn the_starter_workflow_runs_and_never_replaces_a_file() {
    let sandbox =
        Sandbox::with_sources(&[("one", "The training helped me."), ("two", "Nothing new.")]);
    assert_eq!(sandbox.json(&["run", "workflow.yaml"])["status"], "finished");
    sandbox.audit();

    sandbox.write("workflow.yaml", "mine");
    assert!(sandbox.refused(&["init", "--name", "Trial"]).contains("already has a project"));
    assert_eq!(sandbox.json(&["init", "--name", "Water & Roads"])["workflow"], Value::Null);
    assert_eq!(std::fs::read_to_string(sandbox.path("workflow.yaml")).unwrap(), "mine");
    assert!(sandbox.refused(&["status"]).contains("--project: trial, water-roads"));
    assert_eq!(sandbox.json(&["status", "--project", "water & roads"])["sources"], 0);
}

#[test]
fn the_nearest_ledger_above_is_found() {
    let sandbox = Sandbox::with_sources(&[("one", "Text.")]);
    let output =
        sandbox.command(&["source", "text", "one"]).current_dir(sandbox.path("docs")).output();
    assert_eq!(output.unwrap().stdout, b"Text.");
    assert!(Sandbox::empty().refused(&["status", "--ledger", "nowhere"]).contains("warrant init"));
}

#[test]
fn a_ledger_without_its_key_can_be_read_and_not_written() {
    let mut sandbox = Sandbox::with_sources(&[("one", "Text.")]);
    #[cfg(unix)]
    for key in sandbox.path("home/keys").read_dir().unwrap() {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(key.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
    sandbox.set("WARRANT_HOME", "elsewhere");
    assert!(sandbox.refused(&["source", "remove", "one"]).contains("WARRANT_HOME"));
    assert_eq!(sandbox.run(&["audit"]).code, Some(3));
    assert_eq!(sandbox.audit()["outcome"], "verified");
}

#[test]
fn a_revised_source_keeps_its_attributes_and_the_same_text_writes_nothing() {
    let sandbox = Sandbox::with_sources(&[("one", "First."), ("terms", "Promised.")]);
    sandbox.write("about.csv", "Source;Code;Background\none.txt;007;no\nterms;;yes\nghost;1;no\n");
    let described = sandbox.run(&["source", "add", "--attributes", "about.csv"]);
    assert!(described.stderr.contains("ghost"), "{described:?}");

    sandbox.write("docs/one.txt", "Second.");
    let changed = sandbox.json(&["source", "add", "docs"]);
    assert_eq!((&changed["revised"], &changed["unchanged"]), (&json!(["one"]), &json!(["terms"])));
    let sources = &sandbox.json(&["source", "list"])["sources"];
    assert_eq!(
        (&sources[0]["attributes"], &sources[1]["background"]),
        (&json!({"code": "007"}), &json!(true))
    );
    assert_eq!(sandbox.ok(&["source", "text", "one"]), "Second.");

    let entries = sandbox.audit()["entries"].take();
    sandbox.ok(&["source", "add", "docs", "--attributes", "about.csv"]);
    assert_eq!(sandbox.audit()["entries"], entries);
}

#[test]
fn two_files_of_one_name_add_nothing() {
    let sandbox = Sandbox::with_sources(&[]);
    sandbox.write("docs/good.txt", "Fine.");
    sandbox.write("docs/more/good.md", "Another of that name.");
    assert!(sandbox.refused(&["source", "add", "docs"]).contains("good.md"));
    assert_eq!(sandbox.json(&["source", "list"]), json!({"sources": []}));
}

#[test]
fn a_bundle_never_overwrites_the_ledger() {
    let sandbox = Sandbox::with_sources(&[("one", "Text.")]);
    let message = sandbox.refused(&["export", "-o", ".warrant/projects/trial/log.sqlite"]);
    assert!(message.contains("not a place for a bundle"), "{message}");
    sandbox.audit();
}

#[test]
fn match_gives_each_quote_a_tier_and_a_place_in_code_points() {
    let sandbox = Sandbox::empty();
    sandbox.write(
        "docs/farm.txt",
        "Good harvest 🌽🌽 but the road is still closed. We saved 14 bags. It broke. It broke.",
    );
    let quotes = [
        "the road is still closed",
        "THE ROAD  is still closed",
        "We saved 74 bags",
        "It broke",
        "It broke",
    ];
    sandbox.write("quotes.csv", format!("source,quote\nfarm,{}\n", quotes.join("\nfarm,")));
    let matched = sandbox.json(&["match", "quotes.csv", "--sources", "docs"]);
    let found = matched["quotes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|q| json!([q["tier"], q["start"], q["end"]]));
    let expected = json!([
        ["exact", 20, 44],
        ["canonical", 20, 44],
        ["dropped", null, null],
        ["exact", 64, 72],
        ["exact", 74, 82]
    ]);
    assert_eq!(Value::from_iter(found), expected);

    sandbox.write("quotes.csv", "source,quote\nfarm,harvest\nfram,harvest\n");
    assert!(sandbox.refused(&["match", "quotes.csv", "--sources", "docs"]).contains("line 3"));
}
