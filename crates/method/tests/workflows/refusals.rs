//! Each refusal, with its line and its words.

use warrant_method::corpus::Corpus;
use warrant_method::{check, language};

use crate::fixture::{ALL, counting, judging, only, problems};

const COUNT: &str = "{figures: {x: {reduce: count, over: units}}}";

/// Each case is a file, the line at fault, and words that its first problem holds.
fn assert_refused(cases: impl IntoIterator<Item = (String, usize, &'static str)>) {
    let mut failures = Vec::new();
    for (text, line, expected) in cases {
        let said = problems(&text).first().map(ToString::to_string).unwrap_or_default();
        if !said.starts_with(&format!("line {line}: ")) || !said.contains(expected) {
            failures.push(format!("wanted line {line}: {expected}\n   got {said}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn edited(from: &str, to: &str) -> String {
    let text = counting(ALL, COUNT);
    assert!(text.contains(from), "{from}");
    text.replacen(from, to, 1)
}

#[test]
fn of_the_file() {
    assert_refused([
        ("# nothing".into(), 1, "The file is empty"),
        ("hello".into(), 1, "among them `id`, `question`, `steps`"),
        ("id: a\nquestion: b: c".into(), 2, "not valid YAML"),
        ("id: a\n---\nid: b".into(), 3, "second YAML document"),
        ("id: a\nid: b".into(), 2, "`id` is written twice"),
        (edited("    type: code", "\u{a0}   type: code"), 9, "a no-break space (U+00A0)"),
        (edited("id: test", "id:\u{202f}test"), 1, "a no-break space (U+202F)"),
        (edited("question: What changed?", "Question: Quoi\u{a0}?"), 2, "Did you mean"),
        ("id: !secret a".into(), 1, "tags"),
        ("id: a\nquestion: b\nsteps: []".into(), 3, "`steps` is empty"),
        (edited("question", "Question"), 2, "Did you mean `question`?"),
        (edited("What changed?", "' '"), 2, "`question` says nothing"),
        (edited("means: w}", "means: wells, taps}"), 18, "A comma inside"),
        (edited("required: false", "required: no"), 22, "Write `true` or `false`"),
        (edited("type: sample", "type: Sample"), 5, "Did you mean `sample`?"),
        (edited("    type: sample\n", ""), 4, "`type` is missing"),
    ]);
}

#[test]
fn of_the_wiring() {
    let second_draw =
        "  - {id: again, type: sample, spec: {}, outputs: [{name: other, type: source_set}]}\n";
    let over_frame = counting(ALL, &only("{reduce: count, over: sample_frame}"));
    let second_table = format!(
        "  - {{id: more, type: compute, inputs: [chosen], spec: {COUNT}, outputs: [{{name: t, type: table}}]}}\n"
    );
    assert_refused([
        (edited("id: read", "id: frame"), 8, "Two steps are named `frame`"),
        (edited("id: read", "id: read/all"), 8, "cannot be used as a name"),
        (counting(ALL, COUNT) + &second_draw.replace("other", "figures"), 36, "Two outputs"),
        (
            edited("name: figures,", "name: figures, role: verdict,")
                + &second_draw.replace("other", "verdict"),
            35,
            "also the name",
        ),
        (edited("type: table", "type: quotes"), 35, "Write `type: table`"),
        (edited("[{name: figures, type: table}]", "[]"), 35, "exactly one output"),
        (edited("inputs: [chosen]", "inputs: [chosn]"), 10, "Did you mean `chosen`?"),
        (
            edited("inputs: [chosen]", "inputs: [frame]"),
            10,
            "is a step, and an input names an output. Write `chosen`",
        ),
        (edited("inputs: [chosen]", "inputs: [figures]"), 10, "circle, through `read`, `count`"),
        (
            edited("[passages, chosen]", &format!("[{}]", "chosen, ".repeat(201))),
            33,
            "the limit is 200",
        ),
        (edited("[passages, chosen]", "[]"), 33, "reads nothing"),
        (edited("[passages, chosen]", "[chosen, other]") + second_draw, 33, "one of each"),
        (
            over_frame.replace("[passages, chosen]", "[passages, other]") + second_draw,
            33,
            "the sample that the coding read",
        ),
        (over_frame.replace("[passages, chosen]", "[passages]"), 34, "reads no sample"),
        (counting(ALL, COUNT) + &second_table, 36, "Two figures in this workflow are named `x`"),
        (counting(ALL, COUNT) + &second_draw.repeat(198), 3, "the limit is 200"),
    ]);
}

#[test]
fn of_a_sample() {
    let cases = [
        ("{method: purposive}", "`all` or `random` or `stratified`"),
        ("{method: random, n: 2}", "no `seed`"),
        ("{method: random, seed: 1}", "how many"),
        ("{method: random, seed: 1, n: -2}", "a whole number"),
        ("{method: random, seed: 1, n: '2'}", "Remove the quotation marks"),
        ("{method: random, seed: 9007199254740992, n: 2}", "too large"),
        ("{method: random, seed: 1, n: 7}", "only 6 to draw from"),
        ("{n: 2}", "no effect"),
        ("{method: random, seed: 1, n: 2, stratify_by: village}", "no effect"),
        ("{method: stratified, seed: 1, n: 2}", "Add `stratify_by"),
        ("{method: stratified, seed: 1, n: 6, stratify_by: source}", "every single source"),
        ("{method: stratified, seed: 1, n: 2, stratify_by: vilage}", "Did you mean `village`?"),
        ("{method: stratified, seed: 1, n: 2, stratify_by: [village, round]}", "makes 3 groups"),
        ("{method: stratified, seed: 1, n: 1, stratify_by: size, where: {source: d1}}", "blank"),
        ("{where: {village: North}}", "Did you mean `north`?"),
        ("{where: {village: east}}", "No source has `east`"),
        ("{where: {village: {contains: west}}}", "contains `west`"),
        ("{where: {village: south, round: 2}}", "No source is left"),
        ("{where: {village: {gte: 2}}}", "the source `a1` has `north`"),
        ("{where: {size: {at_least: 4}}}", "not declared as an ordinal"),
    ];
    assert_refused(cases.map(|(spec, expected)| (counting(spec, COUNT), 6, expected)));
}

#[test]
fn of_a_coding() {
    let by_keyword = |values: &str| {
        let text = edited("model: supplied", "model: keywords");
        let (start, end) =
            (text.find("values: [").unwrap(), text.find("    outputs: [{name: pas").unwrap());
        format!("{}values: {values}\n{}", &text[..start], &text[end..])
    };
    let setting =
        |setting: &str| edited("model: supplied", &format!("model: supplied\n      {setting}"));
    let falling = edited("name: low", "name: 3")
        .replace("name: mid", "name: 2")
        .replace("name: high", "name: 1");
    assert_refused([
        (edited("supplied", "keyword"), 12, "Did you mean `keywords`?"),
        (edited("supplied", "gpt"), 12, "does not name a coder"),
        (edited("supplied", "acme/big"), 12, "no provider named `acme`"),
        (edited("supplied", "keywords"), 14, "exactly one column"),
        (setting("chunk_size: 199"), 13, "from 200 to 16000"),
        (setting("max_unread_share: 20"), 13, "from 0 to 1"),
        (setting("max_output_tokens: 0"), 13, "no room"),
        (edited("          means: what changed\n", ""), 15, "`means` is missing"),
        (edited("{name: water, means: w}", "water"), 18, "among them `name`, `means`"),
        (edited("name: food", "name: Water"), 18, "Two values"),
        (edited("name: minutes", "name: topic"), 27, "Two columns"),
        (edited("name: minutes", "name: quote"), 27, "already has a `quote`"),
        (edited("name: minutes", "name: village"), 27, "sources already have"),
        (edited("type: number", "type: category"), 27, "declares no values"),
        (edited("type: category", "type: text"), 18, "has no `values`"),
        (falling, 23, "do not rise"),
        (edited("means: w}", "means: w, keywords: [well]}"), 18, "Keywords have no effect"),
        (by_keyword("[{name: a, means: a}]"), 18, "has no keywords"),
        (by_keyword("[{name: a, means: a, keywords: [w*ll]}]"), 18, "cannot be a keyword"),
    ]);
}

#[test]
fn of_a_figure() {
    let cases = [
        ("{reduce: average, over: rows}", "`average`"),
        ("{reduce: count}", "`over` is missing"),
        ("{reduce: count, over: unit}", "Did you mean `units`?"),
        ("{reduce: mean, over: rows}", "needs a number"),
        ("{reduce: mean, over: rows, of: topic}", "category column"),
        ("{reduce: mean, over: rows, of: {min: [note, 1]}}", "text column"),
        ("{reduce: mean, over: rows, of: minuts}", "Did you mean `minutes`?"),
        ("{reduce: mean, over: rows, of: village}", "the source `a1` has `north`"),
        ("{reduce: mean, over: rows, of: {sqrt: minutes}}", "`sqrt` is not a key or an operator"),
        ("{reduce: mean, over: rows, of: {divide: [1, 2, 3]}}", "exactly two"),
        ("{reduce: mean, over: rows, of: {min: []}}", "two or more"),
        ("{reduce: mean, over: rows, of: {not: minutes}}", "true or false"),
        ("{reduce: count, over: rows, of: minutes}", "true or false"),
        ("{reduce: sum, over: rows, of: {reduce: count}}", "a unit's own rows"),
        (
            "{reduce: sum, over: units, of: {reduce: count, where: {topc: food}}}",
            "Did you mean `topic`?",
        ),
        ("{reduce: count, over: {group: note}}", "count wording"),
        ("{reduce: count, over: {group: []}}", "`group` is empty"),
        ("{reduce: count, over: {group: [topic, topic]}}", "Two columns"),
        ("{reduce: count, over: {group: region}}", "Neither the coding nor any source"),
    ];
    assert_refused(cases.map(|(figure, expected)| (counting(ALL, &only(figure)), 34, expected)));
}

#[test]
fn of_a_condition() {
    let cases = [
        ("{topic: Water}", "Did you mean `water`?"),
        ("{topic: {not: [food, fuel]}}", "`fuel` is not a value"),
        ("{topic: []}", "is empty"),
        ("{topic: {}}", "Nothing is asked"),
        ("{topic: }", "left empty"),
        ("{topic: {like: water}}", "`like` is not a key"),
        ("{topic: {contains: fuel}}", "No value of `topic` contains"),
        ("{topic: {at_least: food}}", "not declared as an ordinal"),
        ("{strength: {at_least: hihg}}", "Did you mean `high`?"),
        ("{strength: {at_least: high, at_most: low}}", "no level can meet both"),
        ("{strength: {gte: 2}}", "Use `at_least`"),
        ("{minutes: many}", "Write a number"),
        ("{minutes: {contains: 3}}", "holds no text"),
        ("{minutes: {gt: 5, lte: 5}}", "No number can meet"),
        ("{own: maybe}", "`true`, `false`"),
        ("{village: west}", "No source has `west`"),
    ];
    assert_refused(cases.map(|(filter, expected)| {
        let figure = format!("{{reduce: count, over: rows, where: {filter}}}");
        (counting(ALL, &only(&figure)), 34, expected)
    }));
}

#[test]
fn of_a_table() {
    let ratio = |above: &str, below: &str| {
        only(&format!(
            "{{ratio: {{numerator: {{reduce: count, over: {above}}}, denominator: {{reduce: count, over: {below}}}}}}}"
        ))
    };
    let with = |key: &str, figure: &str| format!("{{{key}, figures: {{x: {figure}}}}}");
    let (count, draw) = ("{reduce: count, over: units}", "{method: random, n: 2, seed: 1}");
    let cases = [
        (ALL, "{figures: {}}".into(), "`figures` is empty"),
        (ALL, COUNT.replace("x:", "value:"), "reserved"),
        (ALL, ratio("rows", "units"), "`bases_differ_because`"),
        (ALL, ratio("{group: topic}", "rows"), "`bases_differ_because`"),
        (ALL, ratio("{group: topic}", "{group: village}"), "the numerator is not"),
        (
            ALL,
            with("where: {topic: food}", "{reduce: any, over: rows, where: {topic: water}}"),
            "Both the step",
        ),
        (ALL, with("unit: topic", count), "a column of the coding"),
        (ALL, with("unit: size", count), "`d1` leaves `size` blank"),
        (
            ALL,
            with("unit: household", "{reduce: sum, of: round, over: units, where: {topic: food}}"),
            "sources of `ama` differ",
        ),
        (
            draw,
            with("unit: household", "{reduce: share, over: sample_frame, where: {own: true}}"),
            "cannot speak for",
        ),
        (
            draw,
            only("{reduce: max, of: size, over: sample_frame, where: {own: true}}"),
            "cannot tell its `max`",
        ),
    ];
    assert_refused(cases.map(|(sample, spec, expected)| (counting(sample, &spec), 34, expected)));
    let uncoded = counting(ALL, &only("{reduce: count, over: rows}")).replace("[passages, ", "[");
    assert_refused([(uncoded, 34, "no rows to count")]);
}

#[test]
fn of_a_rubric() {
    let figures = "{figures: {x: {reduce: share, over: units}, y: {reduce: count, over: {group: [topic, village]}}}}";
    let cases = [
        ("{verdict: good, means: well argued}", "cannot ask a model to judge"),
        ("{verdict: Good, rule: {metric: x, gte: 1}}", "Did you mean `good`?"),
        ("{verdict: good, rule: {metric: z, gte: 1}}", "Choose from `x`, `y`"),
        ("{verdict: good, rule: {metric: x}}", "asks nothing"),
        ("{verdict: good, rule: {metric: x, gte: 80}}", "Write 0.8 for 80%"),
        ("{verdict: good, rule: {metric: x, gte: 0.8, lt: 0.2}}", "No number can meet"),
        ("{verdict: good, rule: {metric: x, key: food, gte: 1}}", "has no groups"),
        ("{verdict: good, rule: {metric: y, gte: 1}}", "Choose a group with `key`"),
        ("{verdict: good, rule: {metric: y, key: [fod, north], gte: 1}}", "Did you mean `food`?"),
        (
            "{verdict: good, rule: {metric: y, key: [food, nort], gte: 1}}, {verdict: poor}",
            "Did you mean `north`?",
        ),
    ];
    let rubric =
        |standard| judging(figures, &format!("[{{name: c, standards: [{standard}]}}]"), "");
    assert_refused(cases.map(|(standard, expected)| (rubric(standard), 42, expected)));
    let sound = rubric("{verdict: good, rule: {metric: x, gte: 1}}, {verdict: poor}");
    assert_refused([
        (sound.replace("inputs: [figures]", "inputs: [passages]"), 38, "at least one table"),
        (sound.replace("name: fair", "name: good"), 41, "Two verdicts"),
        (sound.replace("overall: ", "overall: {combine: average}"), 43, "`worst` or `best`"),
    ]);
}

#[test]
fn of_standards_that_would_give_an_unearned_verdict() {
    let figures = "{figures: {x: {reduce: share, over: units}, n: {reduce: count, over: rows}}}";
    let (falls, unreachable) = (Some("Add a last standard with no rule"), Some("can never give"));
    let cases = [
        ("good x, gte: 0.9", falls),
        ("poor x, lt: 0.3; good x, gte: 0.9", falls),
        ("poor x, lt: 0.5; good x, gt: 0.5", falls),
        ("good x, gte: 0.9; good n, gte: 3", falls),
        ("poor x, lt: 0.5; good n, gte: 0.5", falls),
        ("good x, gte: 0.9; poor x, lt: 0.3", None),
        ("poor x, lt: 0.5; good x, gte: 0.5, lte: 1", None),
        ("poor n, lte: 2; good n, gte: 3", None),
        ("fair x, gte: 0.3; good x, gte: 0.6; poor", unreachable),
        ("fair n, gt: 2; good n, gte: 2.5; poor", unreachable),
        ("good x, gte: 0.5; poor x, lt: 0.5, gt: 0.1; fair x, gt: 0.2, lt: 0.7; poor", unreachable),
        ("good x, gte: 0; fair n, gte: 1; poor", unreachable),
        ("fair x, gte: 0.3; good n, gte: 0.6; poor", None),
    ];
    for (standards, expected) in cases {
        let written = standards.split("; ").map(|standard| match standard.split_once(' ') {
            Some((verdict, rule)) => format!("{{verdict: {verdict}, rule: {{metric: {rule}}}}}"),
            None => format!("{{verdict: {standard}}}"),
        });
        let criteria =
            format!("[{{name: c, standards: [{}]}}]", Vec::from_iter(written).join(", "));
        let text = judging(figures, &criteria, "");
        match expected {
            Some(expected) => assert_refused([(text, 42, expected)]),
            None => assert_eq!(problems(&text), [], "{standards}"),
        }
    }
}

#[test]
fn of_a_project_with_no_evidence() {
    let parsed = language::parse(&counting(ALL, COUNT)).unwrap();
    let found = check::against(&parsed.workflow, &parsed.plan, &Corpus::default());
    assert!(found[0].message.contains("no sources"), "{found:?}");
}

#[test]
fn of_a_cross_tab_too_large_to_hold() {
    let sources =
        (0..501).map(|n| crate::fixture::source(n, &n.to_string(), &[("twin", &n.to_string())]));
    let text = counting(ALL, &only("{reduce: count, over: {group: [source, twin]}}"));
    let parsed = language::parse(&text).unwrap();
    let found = check::against(&parsed.workflow, &parsed.plan, &Corpus::new(sources.collect()));
    assert!(found[0].message.contains("more than 250000 groups"), "{found:?}");
}
