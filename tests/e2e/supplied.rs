//! Steps whose rows come from people, as tables.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::scripted::{RUN, places, unread, villages, write_workflow};

const SUPPLY: &[&str] = &["run", "coding.yaml", "--supply", "read=rows.csv"];

fn for_coders(sandbox: Sandbox) -> Sandbox {
    write_workflow(&sandbox, "supplied", &[]);
    sandbox
}

fn supply(sandbox: &Sandbox, table: &str, more: &[&str]) -> Value {
    sandbox.write("rows.csv", table);
    sandbox.json(&[SUPPLY, more].concat())
}

fn edit_workflow(sandbox: &Sandbox, from: &str, to: &str) {
    let workflow = std::fs::read_to_string(sandbox.path("coding.yaml")).unwrap();
    assert!(workflow.contains(from));
    sandbox.write("coding.yaml", workflow.replace(from, to));
}

#[test]
fn a_run_waits_for_its_rows_and_records_who_supplied_them() {
    let sandbox = for_coders(villages(1));
    let waiting = sandbox.json(RUN);
    assert_eq!((&waiting["status"], &waiting["step"]), (&json!("waiting"), &json!("read")));
    assert!(sandbox.ok(RUN).contains("--supply read="));
    sandbox.refused(&["accept", "last/verdict"]);
    sandbox.audit();

    let run = supply(&sandbox, "source,quote,state\nv0,the pump broke,broken\n", &["--as", "Bo"]);
    assert_eq!((&run["run"], &run["status"]), (&waiting["run"], &json!("finished")));
    assert_eq!(places(&run), ["v0 7..21"]);
    let story = &sandbox.audit()["questions"][0]["runs"][0];
    assert_eq!((&story["by"], &story["supplied_by"]), (&json!("Ada"), &json!(["Bo"])));
}

#[test]
fn a_start_settles_which_occurrence_is_meant_and_a_wrong_one_invents_nothing() {
    let text = "🌽 In May the pump broke. In July the pump broke.";
    let sandbox = for_coders(Sandbox::with_sources(&[("a", text), ("b", text), ("c", text)]));
    let table = "source,quote,state,start\n\
                 a,the pump broke,broken,33\n\
                 b,the pump broke,broken,4294967295\n\
                 b,the goats ran,broken,9\n\
                 c,the pump broke,broken,\n\
                 c,the pump broke,broken,\n";
    let run = supply(&sandbox, table, &[]);

    assert_eq!(places(&run), ["a 33..47", "b 9..23", "c 9..23", "c 33..47"]);
    assert_eq!(run["results"]["quotes"]["dropped"], 1);
    sandbox.audit();
}

#[test]
fn a_source_with_no_row_is_unread_unless_it_is_declared_read() {
    let sandbox = for_coders(villages(4));
    let table = "source,quote,state\nv0,the pump broke,broken\nv1,,\nv3,the goats ran,broken\n";
    let base = |run: &Value| run["results"]["figures"]["figures"]["broken"]["base"].clone();

    let run = supply(&sandbox, table, &[]);
    assert_eq!(unread(&run), ["v2 not_supplied", "v3 no_row_kept"]);
    assert_eq!(base(&run), 2);

    // Its coder found something in v3, so that source did not say nothing.
    let run = supply(&sandbox, table, &["--all-read"]);
    assert_eq!(unread(&run), ["v3 no_row_kept"]);
    assert_eq!(base(&run), 3);
    sandbox.audit();
}

#[test]
fn a_bad_table_is_refused_by_line_and_nothing_is_written() {
    let sandbox = for_coders(villages(1));
    let before = sandbox.ok(&["events"]);
    let table = format!(
        "source,quote,state,days\nv0,\"the pump\nbroke\",broken,1\nv9,in May,broken,\n\
         v0,in May,stolen,\nv0,in May,,\nv0,,broken,\nv0,in May,broken,many\nv0,{},broken,\n",
        "x".repeat(10_001)
    );
    sandbox.write("rows.csv", table);
    let message = sandbox.refused(SUPPLY);
    for fault in [
        "6 rows at fault",
        "line 4: the project has no source named \"v9\"",
        "line 5: `state` is \"stolen\", and must be one of broken, working",
        "line 6: the required column `state`",
        "line 7: it has a code and no quote",
        "line 8: `days` is \"many\", and must be a number",
        "line 9: a quote has at most 10000 characters",
    ] {
        assert!(message.contains(fault), "{fault}\n{message}");
    }

    sandbox.write("rows.csv", "source,quote,state\nv0,in May,broken\n");
    let with = |argument| sandbox.refused(&[SUPPLY, &["--supply", argument]].concat());
    assert!(with("read=rows.csv").contains("two tables"));
    assert!(with("count=rows.csv").contains("Its supplied steps are: read."));
    assert!(with("read=absent.csv").contains("absent.csv"));
    assert_eq!(sandbox.ok(&["events"]), before);
    sandbox.audit();
}

#[test]
fn rows_outside_the_sample_are_left_out_with_a_note() {
    let sandbox = for_coders(villages(4));
    sandbox.ok(&["source", "add", "docs/v3.txt", "--background"]);
    edit_workflow(&sandbox, "{method: all}", "{method: random, n: 2, seed: 1}");
    let rows: String = (0..4).map(|n| format!("v{n},the pump broke,broken\n")).collect();
    sandbox.write("rows.csv", format!("source,quote,state\n{rows}"));

    assert!(sandbox.run(SUPPLY).stderr.contains("2 rows are about"));
    let run = sandbox.json(&["show", "last"]);
    let drawn = run["results"]["villages"]["sources"].as_array().unwrap();
    let mut drawn: Vec<_> =
        drawn.iter().map(|n| format!("{} 7..21", n.as_str().unwrap())).collect();
    drawn.sort();
    assert_eq!(places(&run), drawn);
    assert_eq!(sandbox.events("quote.matched").len(), 2);
    sandbox.audit();
}

#[test]
fn headings_and_values_may_be_in_any_case_and_numbers_replay_alike() {
    let sandbox = for_coders(villages(1));
    let table = "Coder,SOURCE,Quote,State,DAYS\nBo,v0,In v0,BROKEN,-0\n\
                 Bo,v0,the pump broke, Working ,0.09090909090909091\nBo,v0,in May,broken,1e-7\n";
    let run = supply(&sandbox, table, &[]);

    let rows = run["results"]["quotes"]["rows"].as_array().unwrap();
    let expected = [("broken", json!(0)), ("working", json!(1.0 / 11.0)), ("broken", json!(1e-7))];
    let fields: Vec<_> = rows.iter().map(|row| row["fields"].clone()).collect();
    assert_eq!(fields, expected.map(|(state, days)| json!({"state": state, "days": days})));
    sandbox.audit();
}

#[test]
fn an_optional_column_that_no_row_fills_is_pointed_out() {
    let sandbox = for_coders(villages(1));
    let notes = |heading: &str| {
        sandbox.write("rows.csv", format!("source,quote,state,{heading}\nv0,in May,broken,3\n"));
        sandbox.run(SUPPLY).stderr
    };
    assert!(notes("dyas").contains("`days`"));
    assert_eq!(notes("days"), "");
    sandbox.audit();
}

#[test]
fn an_unfinished_run_goes_on_with_its_own_table_and_never_with_another() {
    let sandbox = for_coders(villages(1));
    let second_step = "  - id: reread
    type: code
    inputs: [villages]
    spec:
      model: supplied
      instruction: Mark the dates.
      columns: [{name: note, type: text, means: anything}]
    outputs: [{name: dates, type: quotes}]
  - id: count";
    edit_workflow(&sandbox, "  - id: count", second_step);
    sandbox.write("dates.csv", "source,quote,note\nv0,in May,spring\n");
    let table = |state| format!("source,quote,state\nv0,the pump broke,{state}\n");

    let first = supply(&sandbox, &table("broken"), &[]);
    let other = supply(&sandbox, &table("working"), &[]);
    assert_eq!((&first["status"], &other["status"]), (&json!("waiting"), &json!("waiting")));
    assert_ne!(first["run"], other["run"]);

    let run = supply(&sandbox, &table("broken"), &["--supply", "reread=dates.csv"]);
    assert_eq!(
        (&run["run"], &run["results"]["verdict"]["verdict"]),
        (&first["run"], &json!("poor"))
    );
    sandbox.audit();
}
