//! From a file to the form that is registered.

use serde_json::json;
use warrant_method::check;
use warrant_method::language::{self, Place, Spec, Workflow};

use crate::fixture::{ALL, counting, only, problems, signed, workflow};

const COUNT: &str = "{figures: {x: {reduce: count, over: units}}}";
const MANUAL: &str = include_str!("../../../../docs/workflows.md");

#[test]
fn the_registered_form_is_pinned() {
    let text = "
version: 3
project: wells
id: pinned
question: >
  Why?
steps:
  - id: read
    type: code
    spec:
      model: local/chat
      instruction: ' Mark it. '
      columns:
        - {name: c, type: category, means: m, values: [{name: no, means: n}, {name: 1.10, means: o}]}
    outputs: [{name: rows, role: evidence, type: quotes}]
  - id: count
    type: compute
    inputs: [evidence]
    spec:
      figures:
        r:
          bases_differ_because: parts of a whole
          ratio:
            numerator: {reduce: count, over: {group: c}, where: {c: no, week: {not: 07, gte: 2}}}
            denominator: {reduce: sum, of: {add: [1, week]}, over: rows}
    outputs: [{name: figures, type: table}]
";
    let values = json!([{"name": "no", "means": "n"}, {"name": "1.10", "means": "o"}]);
    let column =
        json!({"name": "c", "type": "category", "means": "m", "required": true, "values": values});
    let ratio = json!({
        "bases_differ_because": "parts of a whole",
        "numerator": {
            "reduce": "count",
            "over": {"group": ["c"], "across": "rows"},
            "where": {"c": ["no"], "week": {"not": ["07"], "gte": 2}},
        },
        "denominator": {"reduce": "sum", "of": {"add": [1, "week"]}, "over": "rows"},
    });
    let expected = json!({"id": "pinned", "question": "Why?", "steps": [
        {
            "id": "read", "type": "code", "inputs": [],
            "outputs": [{"name": "rows", "role": "evidence", "type": "quotes"}],
            "spec": {
                "model": "local/chat", "instruction": "Mark it.", "columns": [column],
                "chunk_size": 16000, "reuse": true, "max_unread_share": 0.5,
            },
        },
        {
            "id": "count", "type": "compute", "inputs": ["evidence"],
            "outputs": [{"name": "figures", "type": "table"}],
            "spec": {"figures": {"r": {"ratio": ratio}}},
        },
    ]});
    assert_eq!(signed(&workflow(text)), expected);
    assert_eq!(workflow(&expected.to_string()), workflow(text));
}

#[test]
fn a_registration_with_an_unknown_key_cannot_be_read_back() {
    let text = crate::fixture::judging(
        &only("{reduce: count, over: units, where: {minutes: {gte: 1}}}"),
        "[{name: c, standards: [{verdict: good, rule: {metric: x, gte: 1}}, {verdict: poor}]}]",
        "",
    );
    let test = "/steps/2/spec/figures/x/where/minutes";
    for object in
        ["", "/steps/0", "/steps/0/spec", test, "/steps/3/spec/rubric/criteria/0/standards/0/rule"]
    {
        let mut json = signed(&workflow(&text));
        json.pointer_mut(object).unwrap()["extra"] = json!(1);
        assert!(serde_json::from_value::<Workflow>(json).is_err(), "{object}");
    }
}

#[test]
fn supplied_rows_have_no_default_limit_on_what_is_unread() {
    let Spec::Code(code) = &workflow(&counting(ALL, COUNT)).steps[1].spec else { panic!() };
    assert_eq!(code.max_unread_share, None);
}

#[test]
fn aliases_merges_and_windows_files_mean_the_same() {
    let plain = "{figures: {x: {reduce: count, over: units}, y: {reduce: share, over: units}}}";
    let merged = "{figures: {x: &x {reduce: count, over: units}, y: {<<: *x, reduce: share}}}";
    let windows = format!("\u{feff}{}", counting(ALL, merged).replace('\n', "\r\n"));
    assert_eq!(workflow(&windows), workflow(&counting(ALL, plain)));
}

#[test]
fn json_is_read_with_tabs_and_escapes() {
    let plain = workflow(&counting(ALL, COUNT).replace("What changed?", "Maize 🌽?"));
    let json = serde_json::to_string_pretty(&plain).unwrap();
    assert_eq!(workflow(&json.replace("  ", "\t").replace('🌽', r"\ud83c\udf3d")), plain);
}

#[test]
fn order_comes_from_inputs() {
    let mut reversed = workflow(&counting(ALL, COUNT));
    reversed.steps.reverse();
    let plan = check::plan(&reversed).unwrap();
    assert_eq!((plan.order, plan.inputs), (vec![2, 1, 0], vec![vec![1, 2], vec![2], vec![]]));
}

#[test]
fn a_workflow_knows_which_attributes_it_reads() {
    let draw =
        "{method: stratified, n: 2, seed: 1, stratify_by: village, where: {kind: interview}}";
    let figure = "{reduce: sum, of: size, over: {group: [source, topic]}, where: {round: 1}}";
    let parsed =
        workflow(&counting(draw, &format!("{{unit: household, figures: {{x: {figure}}}}}")));
    assert!(parsed.columns_that_select().iter().eq(["kind", "village"]));
    assert!(parsed.source_columns().iter().eq(["household", "kind", "round", "size", "village"]));
}

#[test]
fn faults_are_reported_together_each_at_its_place() {
    let text = counting("{methd: all}", &only("{reduce: cuont, over: units}"));
    let found = problems(&text.replace("question: What changed?", "question: [é]"));
    let places: Vec<_> = found.iter().map(|problem| problem.place.unwrap()).collect();
    let place = |line, column, length| Place { line, column, length };
    assert_eq!(places, [place(2, 1, 8), place(6, 12, 10), place(34, 26, 13)]);
}

#[test]
fn sizes_are_limited_with_aliases_expanded() {
    let mut bomb = String::from("a0: &a0 [xxxxxxxx]\n");
    let mut tower = bomb.clone();
    for level in 1..70 {
        let below = format!("*a{}", level - 1);
        bomb += &format!("a{level}: &a{level} [{below}, {below}]\n");
        tower += &format!("a{level}: &a{level} [{below}]\n");
    }
    let cases = [
        (bomb, "larger than 1 MB"),
        ("#".repeat((1 << 20) + 1), "larger than 1 MB"),
        (tower, "64 levels"),
        ("- ".repeat(100_000), "64 levels"),
        ("a: &a [*a]".into(), "alias"),
    ];
    for (text, expected) in cases {
        let problem = &problems(&text)[0];
        assert!(problem.message.contains(expected), "{problem}");
    }
}

pub fn examples() -> Vec<&'static str> {
    MANUAL.split("```yaml").skip(1).filter_map(|rest| rest.split("```").next()).collect()
}

#[test]
fn the_manuals_examples_pass_every_check() {
    assert_eq!(examples().len(), 3);
    for example in examples() {
        assert_eq!(problems(example), []);
        signed(&workflow(example));
    }
}

#[test]
fn the_manual_names_every_key() {
    let schema = schemars::schema_for!(Workflow).to_value();
    let mut pending = vec![&schema];
    while let Some(value) = pending.pop() {
        for key in value["properties"].as_object().into_iter().flat_map(|keys| keys.keys()) {
            let named = [format!("`{key}`"), format!("{key}:")];
            assert!(named.iter().any(|form| MANUAL.contains(form)), "{key}");
        }
        pending.extend(value.as_object().into_iter().flat_map(|object| object.values()));
        pending.extend(value.as_array().into_iter().flatten());
    }
}

#[test]
fn a_damaged_file_is_read_or_refused_with_a_line() {
    let mut random = fastrand::Rng::with_seed(1);
    let scraps =
        ["", "[]", "{}", "~", "0", "-1", "1e999", "rows", "é", "*a", "&a", ": ", "\n", "'"];
    for _ in 0..1500 {
        let mut words: Vec<&str> = random
            .choice(examples())
            .unwrap()
            .split_inclusive([' ', ',', '}', ']', '\n'])
            .collect();
        let (here, there) = (random.usize(..words.len()), random.usize(..words.len()));
        words[here] = if random.bool() { words[there] } else { random.choice(scraps).unwrap() };
        let text = words.concat();
        for problem in problems(&text) {
            assert!(problem.place.is_some_and(|place| place.line >= 1), "{problem}");
            assert!(!problem.message.contains("cannot be read"), "{problem}\n{text}");
        }
    }
}

#[test]
#[ignore = "needs WARRANT_TEST_DATA"]
fn the_workflows_for_the_public_corpora_parse() {
    let data = std::path::PathBuf::from(std::env::var_os("WARRANT_TEST_DATA").unwrap());
    for name in ["diaries-keywords", "diaries-model", "mobility-supplied"] {
        let text = std::fs::read_to_string(data.join(format!("../examples/{name}.yaml"))).unwrap();
        signed(&language::parse(&text).unwrap().workflow);
    }
}
