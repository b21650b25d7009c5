//! From figures to a verdict.

use serde_json::json;
use warrant_method::coding::Extent;
use warrant_method::describe;
use warrant_method::judge::{self, Judgement, NoVerdict, RuleOutcome};
use warrant_method::language::Spec;

use crate::fixture::{Study, judging, signed, workflow};

/// Read whole, `water` is 0.5, `food` is a third, and `roads` has no value.
const FIGURES: &str = "{figures: {\
    water: {reduce: share, over: units, where: {topic: water}}, \
    food: {reduce: share, over: units, where: {topic: food}}, \
    roads: {reduce: mean, of: minutes, over: rows, where: {topic: roads}}, \
    rows: {reduce: count, over: {group: village}}}}";

const GOOD: [&str; 2] = ["water, gte: 0.5", "water, gte: 0.1"];
const FAIR: [&str; 2] = ["water, gt: 0.5", "water, gte: 0.4, lt: 0.6"];
const POOR: [&str; 2] = ["water, eq: 1", "water, lte: 0.4"];
const UNANSWERABLE: [&str; 2] = ["roads, gte: 1", "water, gte: 0"];

/// Each criterion is its rules for `good` and for `fair`.
fn judge(study: &Study, criteria: &[[&str; 2]], overall: &str) -> (Judgement, Vec<String>) {
    let criteria = criteria.iter().enumerate().map(|(number, [good, fair])| {
        let standard = |verdict, rule| format!("{{verdict: {verdict}, rule: {{metric: {rule}}}}}");
        let (good, fair) = (standard("good", good), standard("fair", fair));
        format!("{{name: c{number}, standards: [{good}, {fair}, {{verdict: poor}}]}}")
    });
    let criteria = format!("[{}]", criteria.collect::<Vec<_>>().join(", "));
    let workflow = workflow(&judging(FIGURES, &criteria, overall));
    let Spec::Judge(spec) = &workflow.steps[3].spec else { panic!() };
    let judgement = judge::judgement(spec, &[&study.run(&workflow).unwrap()]);
    signed(&judgement);
    let lines = describe::judgement(spec, &judgement);
    (judgement, lines)
}

#[test]
fn the_first_rule_that_holds_decides_and_otherwise_the_last_standard() {
    let cases = [
        (GOOD, "c0: good, because water is 0.5 (base 6), which is at least 0.5 (good)"),
        (
            FAIR,
            "c0: fair, because water is 0.5 (base 6), which is not more than 0.5 (good); \
             it is at least 0.4 and less than 0.6 (fair)",
        ),
        (
            ["food, lte: 0.333", "rows, key: south, gt: 2"],
            "c0: poor, because food is 0.3333 (base 6), which is not at most 0.333 (good); \
             rows for south is 2 (base 2), which is not more than 2 (fair); so the last standard applies",
        ),
    ];
    for (rules, expected) in cases {
        let (judgement, lines) = judge(&Study::new(), &[rules], "");
        assert_eq!(lines, [expected]);
        assert_eq!(judgement.verdict.as_deref(), Some(&expected[4..8]));
    }
}

#[test]
fn a_missing_number_is_never_the_worst_grade() {
    let absent = ["rows, key: east, gte: 1", "water, gte: 0"];
    for (rules, outcome) in
        [(UNANSWERABLE, RuleOutcome::NoValue), (absent, RuleOutcome::FigureAbsent)]
    {
        let (judgement, _) = judge(&Study::new(), &[rules], "");
        assert_eq!((judgement.verdict, judgement.criteria[0].tried[0].outcome), (None, outcome));
    }
}

#[test]
fn a_rule_decides_only_if_the_unread_cannot_change_it() {
    // `water` is now 0.6, from 0.5 to two thirds.
    let study = Study::new().with_gap("d1", Extent::Nothing);
    assert_eq!(judge(&study, &[GOOD], "").0.verdict.as_deref(), Some("good"));
    assert_eq!(judge(&study, &[POOR], "").0.verdict.as_deref(), Some("poor"));
    let trial = json!({
        "standard": 0, "metric": "water", "value": 0.6, "base": 5,
        "low": 0.5, "high": 4.0 / 6.0, "outcome": "straddled",
    });
    let expected = json!({
        "verdict": null, "reason": "criterion_unanswerable",
        "criteria": [{"name": "c0", "verdict": null, "tried": [trial]}],
    });
    assert_eq!(signed(&judge(&study, &[FAIR], "").0), expected);
}

#[test]
fn criteria_combine_unless_an_unanswerable_one_could_matter() {
    let cases = [
        ([GOOD, FAIR], "worst", Some("fair")),
        ([POOR, FAIR], "best", Some("fair")),
        ([FAIR, UNANSWERABLE], "worst", None),
        ([POOR, UNANSWERABLE], "worst", Some("poor")),
        ([UNANSWERABLE, FAIR], "best", None),
        ([UNANSWERABLE, GOOD], "best", Some("good")),
        ([UNANSWERABLE, UNANSWERABLE], "worst", None),
    ];
    for (criteria, combine, expected) in cases {
        let (judgement, lines) =
            judge(&Study::new(), &criteria, &format!("{{combine: {combine}}}"));
        assert_eq!(judgement.verdict.as_deref(), expected, "{lines:?}");
        assert!(lines[2].starts_with(&format!("overall: {}", expected.unwrap_or("unanswerable"))));
    }
    let (apart, _) = judge(&Study::new(), &[GOOD, GOOD], "");
    assert_eq!((apart.verdict, apart.reason), (None, Some(NoVerdict::NotCombined)));
}

fn sentence(compute: &str, standards: &str) -> String {
    let workflow =
        workflow(&judging(compute, &format!("[{{name: c, standards: [{standards}]}}]"), ""));
    let Spec::Judge(spec) = &workflow.steps[3].spec else { panic!() };
    let judgement = judge::judgement(spec, &[&Study::new().run(&workflow).unwrap()]);
    describe::judgement(spec, &judgement).concat()
}

#[test]
fn a_standard_that_was_passed_over_is_named() {
    let standards =
        "{verdict: good}, {verdict: fair, rule: {metric: water, gte: 0.5}}, {verdict: poor}";
    assert_eq!(
        sentence(FIGURES, standards),
        "c: fair, because good has no rule and was passed over; water is 0.5 (base 6), which is at least 0.5 (fair)"
    );
    let standards =
        "{verdict: good, rule: {metric: water, gte: 0.9}}, {verdict: fair}, {verdict: poor}";
    let ending = "; fair has no rule and was passed over; so the last standard applies";
    assert!(sentence(FIGURES, standards).ends_with(ending));
    assert!(!sentence(FIGURES, &standards.replace("0.9", "0.1")).contains("passed over"));
}

#[test]
fn a_trial_says_what_its_share_was_out_of() {
    let compute = "{where: {village: north}, figures: {x: {reduce: share, over: units, where: {topic: food}}}}";
    let said = sentence(compute, "{verdict: good, rule: {metric: x, gte: 0.2}}, {verdict: poor}");
    assert!(said.contains("x is 0.25 (out of 4 that the table is about; base 6)"), "{said}");
}

#[test]
fn binary_fractions_do_not_tip_a_rule() {
    let compute = "{figures: {x: {reduce: max, of: {add: [0.1, 0.2]}, over: units}}}";
    for (limit, verdict) in [("lte: 0.3", "good"), ("eq: 0.3", "good"), ("gt: 0.3", "poor")] {
        let standards =
            format!("{{verdict: good, rule: {{metric: x, {limit}}}}}, {{verdict: poor}}");
        let said = sentence(compute, &standards);
        assert!(said.starts_with(&format!("c: {verdict}, because x is 0.3 (")), "{said}");
    }
}

#[test]
fn yes_and_no_are_true_and_false_in_a_boolean_column() {
    let written = |yes: &str, no: &str| {
        let inner = format!("{{not: {{reduce: any, where: {{own: {{not: {no}}}}}}}}}");
        let compute = format!(
            "{{figures: {{x: {{reduce: count, over: {{group: own}}, where: {{own: {yes}, note: yes}}}}, \
             y: {{reduce: count, over: units, of: {inner}}}}}}}"
        );
        let rule = format!("{{verdict: good, rule: {{metric: x, key: {yes}, gte: 1}}}}");
        workflow(&judging(
            &compute,
            &format!("[{{name: c, standards: [{rule}, {{verdict: poor}}]}}]"),
            "",
        ))
    };
    assert_eq!(written("Yes", "no"), written("true", "false"));
    let filter = &signed(&written("yes", "no"))["steps"][2]["spec"]["figures"]["x"]["where"];
    assert_eq!(*filter, json!({"own": ["true"], "note": ["yes"]}));
}
