//! Which changes to a source that was not drawn move a result.

use warrant_method::corpus::Source;
use warrant_method::language::{self, Spec};
use warrant_method::sample;
use warrant_method::staleness::Footing;

use crate::fixture::{corpus, counting, only, source};

/// It takes a1 and c1.
const DRAW: &str =
    "{method: stratified, n: 2, seed: 7, stratify_by: village, where: {kind: interview}}";

fn undrawn(kind: &str, village: &str, size: &str) -> Option<Source> {
    Some(source(2, "b1", &[("kind", kind), ("village", village), ("size", size)]))
}

#[test]
fn a_figure_for_the_frame_rests_on_the_sources_that_were_not_drawn() {
    let inside = undrawn("interview", "north", "6");
    let outside = undrawn("report", "north", "6");
    let background = inside.clone().map(|source| Source { background: true, ..source });
    let edited = inside.clone().map(|source| Source { fingerprint: [1; 32], ..source });
    // Each with whether it moves an estimate, as well as a count of attributes.
    let changes = [
        (&None, inside.clone(), Some("was added"), true),
        (&inside, None, Some("was removed"), true),
        (&inside, background, Some("was made a background document"), true),
        (&outside, inside.clone(), Some("joined the sample's frame"), true),
        (&inside, outside.clone(), Some("left the sample's frame"), true),
        (&inside, undrawn("interview", "south", "6"), Some("has another `village`"), true),
        (&inside, undrawn("interview", "north", "2"), Some("has another `size`"), false),
        (&inside, edited, None, false),
        (&None, outside.clone(), None, false),
    ];
    let footing = |rest: &str| {
        let text = counting(DRAW, &only(&format!("{{reduce: sum, of: size, {rest}}}")));
        let parsed = language::parse(&text).unwrap();
        let Spec::Sample(draw) = &parsed.workflow.steps[0].spec else { panic!() };
        let sample = sample::draw(draw, &corpus()).unwrap();
        Footing::of(&parsed.workflow, &parsed.plan, 2, |_| Some(&sample))
    };
    let footings = ["over: sample_frame", "over: sample_frame, where: {own: true}", "over: units"]
        .map(footing);
    for (then, now, words, moves_estimate) in changes {
        let reasons =
            footings.each_ref().map(|it| Some(it.reason(then.as_ref(), now.as_ref())?.to_string()));
        let expected = words.map(|words| format!("source b1 {words}"));
        assert_eq!(reasons, [expected.clone(), expected.filter(|_| moves_estimate), None]);
    }
}
