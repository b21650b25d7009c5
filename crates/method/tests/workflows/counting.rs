//! Figures worked out by hand from the rows of [`Study::new`].

use serde_json::json;
use warrant_method::coding::Extent;
use warrant_method::describe;

use crate::fixture::{ALL, Study, compute_spec, counting, only, signed, workflow};

const WATER: &str = "{reduce: share, over: units, where: {topic: water}}";

fn said(study: &Study, compute: &str) -> String {
    describe::figure(&study.table(compute).figures["x"]).join(" | ")
}

fn assert_figures(study: &Study, cases: &[(&str, &str)]) {
    for (figure, expected) in cases {
        assert_eq!(said(study, &only(figure)), *expected, "{figure}");
    }
}

#[test]
fn each_reduction() {
    let cases = [
        (WATER, "0.5 (3 of 6 sources)"),
        ("{reduce: count, over: quotes, where: {topic: water}}", "4 (4 of 6 rows)"),
        ("{reduce: any, over: rows, where: {topic: roads}}", "no (0 of 6 rows)"),
        ("{reduce: all, over: units, where: {topic: water}}", "no (3 of 6 sources)"),
        ("{reduce: all, of: own, over: rows, where: {strength: high}}", "yes (2 of 6 rows)"),
        ("{reduce: sum, of: minutes, over: rows}", "90 (from 4 of 6 rows)"),
        ("{reduce: mean, of: strength, over: rows}", "2.2 (from 5 of 6 rows)"),
        ("{reduce: median, of: minutes, over: rows}", "20 (from 4 of 6 rows)"),
        ("{reduce: min, of: size, over: units}", "4 (from 5 of 6 sources)"),
        ("{reduce: max, of: {divide: [60, minutes]}, over: rows}", "6 (from 3 of 6 rows)"),
        (
            "{reduce: sum, of: {min: [minutes, size]}, over: units, where: {own: true}}",
            "10 (from 2 of 6 sources)",
        ),
        (
            "{reduce: sum, of: 1e308, over: rows}",
            "no value, as the number is too large (from 6 of 6 rows)",
        ),
    ];
    assert_figures(&Study::new(), &cases);
}

#[test]
fn each_condition() {
    let cases = [
        ("{topic: [food, roads]}", 2),
        ("{strength: {not: mid}}", 4),
        ("{strength: {at_least: mid}}", 4),
        ("{strength: {at_most: mid, not: low}}", 2),
        ("{note: {contains: pump B}}", 1),
        ("{minutes: 30.0}", 1),
        ("{minutes: {gt: 0, lte: 30}}", 2),
        ("{minutes: {not: [0, 10]}}", 4),
        ("{own: false}", 1),
        ("{size: {gte: 6}, topic: water}", 2),
        ("{source: a1}", 2),
    ];
    for (filter, rows) in cases {
        let figure = only(&format!("{{reduce: count, over: rows, where: {filter}}}"));
        assert_eq!(said(&Study::new(), &figure), format!("{rows} ({rows} of 6 rows)"), "{filter}");
    }
}

#[test]
fn groups_are_seeded_and_say_what_they_count() {
    let cases = [
        ("{reduce: count, over: {group: topic}}", "water: 4 rows | food: 2 rows | roads: 0 rows"),
        (
            "{reduce: share, over: {group: topic}, where: {own: true}}",
            "water: 0.5 (2 of 4 rows) | food: 0.5 (1 of 2 rows) | roads: no value, as there is nothing to count (0 of 0 rows)",
        ),
        (
            "{reduce: share, over: {group: [village, own], across: units}}",
            "north, false: 0.25 (1 of 4 sources) | north, true: 0.5 (2 of 4 sources) | north, (blank): 0.25 (1 of 4 sources) | \
             south, false: 0 (0 of 2 sources) | south, true: 0.5 (1 of 2 sources) | south, (blank): 0.5 (1 of 2 sources)",
        ),
        (
            "{reduce: count, over: {group: minutes}}",
            "0: 1 row | 10: 1 row | 30: 1 row | 50: 1 row | (blank): 2 rows",
        ),
    ];
    assert_figures(&Study::new(), &cases);
}

#[test]
fn a_unit_counts_once_if_any_of_its_sources_does() {
    let both = "{min: [{reduce: any, where: {topic: water}}, {reduce: any, where: {topic: food}}]}";
    let figure = format!("{{reduce: share, over: units, of: {both}}}");
    assert_eq!(said(&Study::new(), &only(&figure)), "0.17 (1 of 6 sources)");
    assert_eq!(
        said(&Study::new(), &format!("{{unit: household, figures: {{x: {figure}}}}}")),
        "0.5 (2 of 4 household units) | 6 of 6 sources read in full"
    );
}

#[test]
fn a_unit_whose_rows_differ_has_no_single_number() {
    let text = counting(ALL, &only("{reduce: mean, of: minutes, over: units}"));
    let problem = Study::new().run(&workflow(&text)).unwrap_err().in_step(2).to_string();
    assert!(
        problem.starts_with("steps[2].spec.figures.x.of: The rows of `a1` differ in `minutes`"),
        "{problem}"
    );
    let mended = "{reduce: mean, of: {reduce: max, of: minutes}, over: units}";
    assert_figures(&Study::new(), &[(mended, "26.67 (from 3 of 6 sources)")]);
}

#[test]
fn an_ordinal_named_in_numbers_scores_its_names() {
    let text = counting(ALL, &only("{reduce: mean, of: strength, over: rows}"));
    let text = text
        .replace("name: low", "name: 0")
        .replace("name: mid", "name: 5")
        .replace("name: high", "name: 10");
    let rows = ["0", "5"].map(|level| ("a1".into(), json!({"topic": "food", "strength": level})));
    let table = Study { rows: rows.into(), ..Study::new() }.run(&workflow(&text)).unwrap();
    assert_eq!(table.figures["x"].measure(&[]).unwrap().value, Some(2.5));
}

#[test]
fn the_steps_where_narrows_a_share_above_and_below() {
    let spec = "{where: {village: north}, figures: {x: {reduce: share, over: units, where: {topic: food}}}}";
    assert_eq!(said(&Study::new(), spec), "0.25 (1 of 4 sources that the table is about, among 6)");
    assert_eq!(
        describe::figure_definition(compute_spec(&workflow(&counting(ALL, spec))), "x"),
        "the share of sources where topic is food; only where village is north"
    );
}

#[test]
fn a_ratio_shows_its_halves() {
    let ratio = |below: &str| {
        let half = |topic| format!("{{reduce: count, over: rows, where: {{topic: {topic}}}}}");
        only(&format!("{{ratio: {{numerator: {}, denominator: {}}}}}", half("water"), half(below)))
    };
    assert_eq!(said(&Study::new(), &ratio("food")), "2, from 4 (4 of 6 rows) ÷ 2 (2 of 6 rows)");
    let half = |count| json!({"reduce": "count", "counted": "rows", "value": count, "matched": count, "base": 6});
    let expected = json!({
        "counted": "rows", "value": null, "reason": "zero_denominator", "base": 6,
        "numerator": half(4), "denominator": half(0),
        "coverage": {"sources": 6, "read": 6, "dropped": 0},
    });
    assert_eq!(signed(&Study::new().table(&ratio("roads")))["figures"]["x"], expected);
}

#[test]
fn a_grouped_ratio_divides_each_cell_by_the_group_that_holds_it() {
    let figure = "{ratio: {numerator: {reduce: count, over: {group: [topic, village]}}, \
                  denominator: {reduce: count, over: {group: village}}, bases_differ_because: parts}}";
    let table = signed(&Study::new().table(&only(figure)));
    let groups = table["figures"]["x"]["groups"].as_array().unwrap();
    let values: Vec<_> = groups.iter().map(|group| group["value"].as_f64().unwrap()).collect();
    assert_eq!(values, [0.75, 0.5, 0.25, 0.5, 0.0, 0.0]);
}

#[test]
fn a_draw_speaks_for_its_frame_by_weight() {
    // The draw is a1, for four sources in the north, and c1, for two in the south.
    let draw = "{method: stratified, n: 2, seed: 7, stratify_by: village}";
    let text = counting(draw, &only("{reduce: count, over: sample_frame, where: {topic: food}}"));
    let lines =
        |text: &str| describe::figure(&Study::new().run(&workflow(text)).unwrap().figures["x"]);
    assert_eq!(lines(&text), ["2 (1 of 2 sources drawn, as an estimate for 6)"]);
    let uncoded = text.replace("[passages, ", "[").replace("topic: food", "round: 2");
    assert_eq!(lines(&uncoded), ["2 (2 of 6 sources)"]);
    assert_eq!(lines(&uncoded.replace("sample_frame", "units")), ["0 (0 of 2 sources)"]);
}

#[test]
fn what_went_unread_is_named_and_bounded() {
    // a1 matched in the part that was read, and stays. a2 did not, and leaves with b1.
    let study = Study::new()
        .with_gap("a1", Extent::Part)
        .with_gap("a2", Extent::Part)
        .with_gap("b1", Extent::Nothing);
    let rows = "{reduce: count, over: {group: village}, where: {topic: water}}";
    let table = study.table(&format!("{{figures: {{share: {WATER}, rows: {rows}}}}}"));
    let id = |number: u8| format!("{number:032x}");
    let coverage = json!({"sources": 6, "read": 3, "dropped": 2});
    let expected = json!({"unread": [id(2)], "partly_read": [id(0), id(1)], "figures": {
        "share": {
            "reduce": "share", "counted": "sources", "coverage": coverage,
            "value": 0.5, "base": 4, "matched": 2, "left_out": 2, "low": 2.0 / 6.0, "high": 4.0 / 6.0,
        },
        "rows": {"reduce": "count", "counted": "rows", "coverage": coverage, "by": ["village"], "groups": [
            {"key": ["north"], "value": 2, "base": 3, "matched": 2, "low": 2, "high": null},
            {"key": ["south"], "value": 1, "base": 2, "matched": 1},
        ]},
    }});
    assert_eq!(signed(&table), expected);
    let expected = [
        "0.5 (2 of 4 sources; 2 more left out as unread); between 0.33 and 0.67 had everything been read",
        "3 of 6 sources read in full",
        "2 rows dropped and not counted",
    ];
    assert_eq!(describe::figure(&table.figures["share"]), expected);
}

#[test]
fn bounds_use_what_is_known_of_the_unread() {
    let study = Study::new().with_gap("b2", Extent::Nothing);
    let cases = [
        ("{reduce: sum, of: size, over: units, where: {topic: water}}", (19.0, 25.0)),
        ("{reduce: mean, of: strength, over: rows}", (1.0, 3.0)),
        ("{reduce: median, of: {reduce: max, of: minutes}, over: units}", (15.0, 40.0)),
        ("{reduce: any, over: units, where: {topic: water}}", (1.0, 1.0)),
        ("{reduce: all, over: units, where: {topic: water}}", (0.0, 0.0)),
        ("{reduce: count, over: rows, where: {village: south}}", (2.0, 2.0)),
    ];
    for (figure, expected) in cases {
        let table = study.table(&only(figure));
        assert_eq!(table.figures["x"].measure(&[]).unwrap().interval(), Some(expected), "{figure}");
    }
}

#[test]
fn silence_in_a_part_is_not_silence_in_the_whole() {
    let never = "{reduce: count, over: units, of: {not: {reduce: any, where: {topic: water}}}}";
    let table = Study::new().with_gap("a2", Extent::Part).table(&only(never));
    let measure = table.figures["x"].measure(&[]).unwrap();
    assert_eq!((measure.value, measure.base, measure.interval()), (Some(2.0), 5, Some((2.0, 3.0))));
}

#[test]
fn a_share_that_could_only_be_whole_within_its_group_is_of_all_the_groups() {
    let cases = [
        (
            "{reduce: share, over: {group: topic}}",
            "water: 0.67 (4 of 6 rows) | food: 0.33 (2 of 6 rows) | roads: no value, as there is nothing to count (0 of 6 rows)",
        ),
        (
            "{reduce: share, over: {group: village, across: units}}",
            "north: 0.67 (4 of 6 sources) | south: 0.33 (2 of 6 sources)",
        ),
        (
            "{reduce: share, over: {group: village}, where: {village: south}}",
            "north: 0 (0 of 6 rows) | south: 0.33 (2 of 6 rows)",
        ),
    ];
    assert_figures(&Study::new(), &cases);
}

#[test]
fn attributes_alone_give_a_figure_for_the_frame_exactly() {
    let study = Study::new().with_gap("a1", Extent::Nothing);
    let cases = [
        ("{reduce: count, over: sample_frame}", "6 (6 of 6 sources)"),
        ("{reduce: share, over: sample_frame, where: {round: 2}}", "0.33 (2 of 6 sources)"),
        ("{reduce: max, of: size, over: sample_frame}", "9 (from 5 of 6 sources)"),
    ];
    for draw in [ALL, "{method: stratified, n: 2, seed: 7, stratify_by: village}"] {
        for (figure, expected) in cases {
            let table = study.run(&workflow(&counting(draw, &only(figure)))).unwrap();
            assert_eq!(describe::figure(&table.figures["x"]), [expected]);
        }
    }
}

#[test]
fn terms_are_compared_to_twelve_digits_with_halves_to_even() {
    let cases = [
        ("lte: [{add: [0.1, 0.2]}, 0.3]", true),
        ("eq: [0.300000000001, 0.3]", false),
        ("eq: [1000000000005, 1000000000000]", true),
        ("eq: [1000000000015, 1000000000020]", true),
    ];
    for (term, holds) in cases {
        let figure = only(&format!("{{reduce: all, over: units, of: {{{term}}}}}"));
        assert_eq!(said(&Study::new(), &figure).starts_with("yes"), holds, "{term}");
    }
}

#[test]
fn nested_terms_and_unbounded_figures_read_as_sentences() {
    let cases = [
        (
            "count, of: {min: [{not: {reduce: any, where: {topic: food}}}, {reduce: any, of: {not: own}}]}",
            "the number of sources for which there is no row where topic is food, and there is a row for which own is false",
        ),
        (
            "mean, of: {divide: [{reduce: max, of: minutes}, 60]}",
            "the mean of ((the max of minutes over its rows) ÷ 60) over sources",
        ),
    ];
    for (figure, expected) in cases {
        let text = counting(ALL, &only(&format!("{{over: units, reduce: {figure}}}")));
        assert_eq!(describe::figure_definition(compute_spec(&workflow(&text)), "x"), expected);
    }
    let study = Study::new().with_gap("d1", Extent::Nothing);
    let words = said(&study, &only("{reduce: sum, of: minutes, over: rows}"));
    assert!(
        words.contains("; what went unread could raise or lower it by any amount |"),
        "{words}"
    );
}
