//! The demo, and the steps that it suggests.

use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn the_demo_leaves_a_stale_answer_that_a_second_run_supersedes() {
    let mut sandbox = Sandbox::empty();
    let demo = sandbox.json(&["demo"]);
    assert_eq!((&demo["verdict"], &demo["audit"]), (&json!("strong"), &json!("verified")));

    sandbox.set("WARRANT_LEDGER", "warrant-demo");
    let answer = &sandbox.json(&["status"])["questions"][0]["answer"];
    assert_eq!(answer["stale"], json!(["source halima was edited"]));

    let run = sandbox.json(&["run", "warrant-demo/workflow.yaml"]);
    assert_eq!((&run["calls"]["made"], &run["calls"]["reused"]), (&json!(1), &json!(11)));
    assert_eq!(run["results"]["verdict"]["verdict"], "adequate");
    sandbox.ok(&["accept", "last/verdict"]);

    let answers = &sandbox.audit()["questions"][0]["answers"];
    assert_eq!(
        (&answers[0]["state"], &answers[1]["state"]),
        (&json!("superseded"), &json!("standing"))
    );
    assert_eq!(answers[1]["stale"], json!([]));
}
