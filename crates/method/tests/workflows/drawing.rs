//! Draws. The expected ones follow from `printf 7:a1 | sha256sum` and its like, by which seed 7
//! ranks the sources a1, b1, c1, d1, b2, a2, and seed 8 ranks d1 and a2 first.

use serde_json::json;
use warrant_method::describe;
use warrant_method::language::{SampleSpec, Spec};
use warrant_method::sample::{self, Sample};

use crate::fixture::{ALL, corpus, counting, only, signed, workflow};

fn draw(spec: &str) -> (SampleSpec, Sample) {
    let mut workflow = workflow(&counting(spec, &only("{reduce: count, over: units}")));
    let Spec::Sample(spec) = workflow.steps.remove(0).spec else { panic!() };
    let sample = sample::draw(&spec, &corpus()).unwrap();
    (spec, sample)
}

fn names(spec: &str) -> String {
    let corpus = corpus();
    let names = draw(spec).1.indexes(&corpus).into_iter().map(|index| corpus[index].name.clone());
    names.collect::<Vec<_>>().join(" ")
}

#[test]
fn background_documents_are_never_in_the_frame() {
    assert_eq!(names(ALL), "a1 a2 b1 b2 c1 d1");
    assert_eq!(names("{where: {village: {not: north}}}"), "c1 d1");
    let (spec, sample) = draw(ALL);
    assert!(spec.takes_whole_frame(&sample));
    assert_eq!(describe::sample(&spec, &sample), "all 6 sources; 1 background document left out");
}

#[test]
fn a_random_draw_takes_the_smallest_lots() {
    assert_eq!(names("{method: random, n: 3, seed: 7}"), "a1 b1 c1");
    assert_eq!(names("{method: random, n: 2, seed: 8}"), "a2 d1");
    assert_eq!(names("{method: random, n: 2, seed: 7, where: {size: {gt: 4}}}"), "b1 c1");
}

#[test]
fn a_stratified_draw_is_as_even_as_its_groups_allow() {
    let by_round = |n| format!("{{method: stratified, n: {n}, seed: 7, stratify_by: round}}");
    assert_eq!(names(&by_round(2)), "a1 b2");
    assert_eq!(names(&by_round(3)), "a1 b1 b2");
    assert_eq!(names(&by_round(5)), "a1 a2 b1 b2 c1");
}

#[test]
fn the_signed_form_is_pinned() {
    let (spec, sample) =
        draw("{method: stratified, n: 2, seed: 7, stratify_by: size, where: {village: south}}");
    let id = |number: u8| format!("{number:032x}");
    let strata =
        json!([{"key": [null], "frame": 1, "drawn": 1}, {"key": ["9"], "frame": 1, "drawn": 1}]);
    let expected =
        json!({"sources": [id(4), id(5)], "frame": 2, "background": [id(99)], "strata": strata});
    assert_eq!(signed(&sample), expected);
    assert_eq!(
        describe::sample(&spec, &sample),
        "2 of 2 sources where village is south, drawn with seed 7, evenly across size (2 groups); \
         1 background document left out"
    );
}
