//! What is signed must fit the schema that is published for it.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use warrant_method::coding::Extent;
use warrant_method::judge;
use warrant_method::language::Spec;

use crate::fixture::{Study, judging, workflow};

fn assert_fits<T: Serialize + JsonSchema>(value: &T) {
    let schema = jsonschema::validator_for(&schemars::schema_for!(T).to_value()).unwrap();
    let mut json = json!(value);
    assert_eq!(schema.validate(&json).map_err(|error| error.to_string()), Ok(()));
    json["extra"] = json!(1);
    assert!(!schema.is_valid(&json));
}

#[test]
fn workflows_fit() {
    crate::reading::examples().into_iter().for_each(|example| assert_fits(&workflow(example)));
}

#[test]
fn tables_and_judgements_fit() {
    let grouped = "{reduce: mean, of: minutes, over: {group: [village, own]}}";
    let figures = format!(
        "{{figures: {{x: {{reduce: count, over: rows}}, y: {grouped}, \
         z: {{ratio: {{numerator: {grouped}, denominator: {grouped}}}}}}}}}"
    );
    let criteria =
        "[{name: c, standards: [{verdict: good, rule: {metric: x, gte: 1}}, {verdict: poor}]}]";
    let workflow = workflow(&judging(&figures, criteria, ""));
    let Spec::Judge(spec) = &workflow.steps[3].spec else { panic!() };
    for study in [Study::new(), Study::new().with_gap("a1", Extent::Part)] {
        let table = study.run(&workflow).unwrap();
        assert_fits(&table);
        assert_fits(&judge::judgement(spec, &[&table]));
    }
}
