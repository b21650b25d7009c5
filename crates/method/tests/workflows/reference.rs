//! Random figures over random studies, against the slowest and plainest way of counting them.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};
use warrant_method::coding::Extent;
use warrant_method::compute::{Measure, Table, Values};
use warrant_method::corpus::Corpus;

use crate::fixture::{Study, signed, source};

const CODED: [&str; 4] = ["topic", "strength", "minutes", "own"];

/// A condition as written, and as a test of a row or a source with all its columns.
type Clause = (&'static str, fn(&Value) -> bool);

const FIGURE_CLAUSES: [Clause; 5] = [
    ("topic: [water, food]", |v| v["topic"] == "water" || v["topic"] == "food"),
    ("strength: {at_least: mid}", |v| v["strength"] == "mid" || v["strength"] == "high"),
    ("minutes: {gt: 0}", |v| v["minutes"].as_i64() > Some(0)),
    ("round: 1", |v| v["round"] == "1"),
    ("size: {lt: 5}", |v| size(v).is_some_and(|size| size < 5.0)),
];
const STEP_CLAUSES: [Clause; 2] =
    [("village: north", |v| v["village"] == "north"), ("own: {not: false}", |v| v["own"] != false)];

/// An `of` as written, and as a function of one of an item's sources and its passing rows.
type Of = (&'static str, fn(&Value, &[&Value]) -> Option<f64>);

const ROW_NUMBERS: [Of; 4] = [
    ("minutes", |_, rows| rows[0]["minutes"].as_f64()),
    ("strength", |_, rows| strength(rows[0])),
    ("size", |source, _| size(source)),
    ("{subtract: [minutes, size]}", |source, rows| {
        Some(rows[0]["minutes"].as_f64()? - size(source)?)
    }),
];
const UNIT_NUMBERS: [Of; 4] = [
    ("size", |source, _| size(source)),
    ("{reduce: count}", |_, rows| Some(rows.len() as f64)),
    ("{reduce: max, of: strength}", |_, rows| {
        rows.iter().filter_map(|r| strength(r)).reduce(f64::max)
    }),
    ("{reduce: sum, of: minutes}", |_, rows| {
        Some(rows.iter().filter_map(|r| r["minutes"].as_f64()).sum())
    }),
];
const ROW_TRUTHS: [Of; 2] = [
    ("own", |_, rows| rows[0]["own"].as_bool().map(f64::from)),
    ("{gt: [size, 3]}", |source, _| Some((size(source)? > 3.0).into())),
];
const UNIT_TRUTHS: [Of; 2] = [
    ("{not: {reduce: any, where: {topic: food}}}", |_, rows| {
        Some(rows.iter().all(|row| row["topic"] != "food").into())
    }),
    ROW_TRUTHS[1],
];

fn size(columns: &Value) -> Option<f64> {
    columns["size"].as_str()?.parse().ok()
}

fn strength(row: &Value) -> Option<f64> {
    let place = ["low", "mid", "high"].iter().position(|level| row["strength"] == *level)?;
    Some(place as f64 + 1.0)
}

fn is_coded(written: &str) -> bool {
    CODED.iter().any(|column| written.starts_with(column))
}

fn some<T: Copy>(random: &mut Rng, all: &[T]) -> Vec<T> {
    all.iter().copied().filter(|_| random.u8(..4) == 0).collect()
}

fn pick<T: Copy>(random: &mut Rng, all: &[T]) -> T {
    all[random.usize(..all.len())]
}

fn written(clauses: &[Clause]) -> String {
    format!("{{{}}}", clauses.iter().map(|clause| clause.0).collect::<Vec<_>>().join(", "))
}

fn random_study(random: &mut Rng) -> Study {
    let (mut sources, mut rows) = (Vec::new(), Vec::new());
    for number in 0..random.u32(1..9) {
        let name = format!("s{number}");
        let (household, size) = pick(random, &[("a", "2"), ("b", "4"), ("c", "7"), ("d", "")]);
        let (village, round) = (pick(random, &["north", "south", ""]), pick(random, &["1", "2"]));
        let columns =
            [("household", household), ("size", size), ("village", village), ("round", round)];
        sources.push(source(number, &name, &columns));
        for _ in 0..random.u8(..4) {
            let mut fields = json!({
                "strength": pick(random, &["low", "mid", "high"]),
                "minutes": random.i8(-3..6),
                "own": random.bool(),
            });
            fields.as_object_mut().unwrap().retain(|_, _| random.u8(..5) > 0);
            fields["topic"] = pick(random, &["water", "food", "roads"]).into();
            rows.push((name.clone(), fields));
        }
    }
    Study { corpus: Corpus::new(sources), rows, gaps: Vec::new() }
}

/// The same study, with some sources read only in part or not at all.
fn with_gaps(random: &mut Rng, whole: &Study) -> Study {
    let mut study = whole.clone();
    for (_, source) in whole.corpus.iter() {
        if random.u8(..4) == 0 {
            study = study.with_gap(&source.name, pick(random, &[Extent::Part, Extent::Nothing]));
            study.rows.retain(|(name, _)| *name != source.name || random.bool());
        }
    }
    study
}

#[derive(Clone)]
struct Question {
    reduce: &'static str,
    of: Option<Of>,
    over_units: bool,
    by_household: bool,
    group: Vec<&'static str>,
    step: Vec<Clause>,
    own: Vec<Clause>,
}

/// A row or a unit: its sources, and its rows with their sources' columns added.
#[derive(Default)]
struct Item {
    sources: Vec<Value>,
    rows: Vec<Value>,
}

impl Question {
    fn random(random: &mut Rng) -> Self {
        let mut group = some(random, &["village", "topic", "round", "strength"]);
        random.shuffle(&mut group);
        let (over_units, by_household) = (random.bool(), random.bool());
        let step = some(random, &STEP_CLAUSES);
        Self { reduce: "", of: None, over_units, by_household, group, step, own: Vec::new() }
            .varied(random)
    }

    /// Another question about the same items.
    fn varied(&self, random: &mut Rng) -> Self {
        let reductions = ["count", "share", "any", "all", "sum", "mean", "median", "min", "max"];
        let reduce = random.usize(..reductions.len());
        let of = match (reduce >= 4, self.over_units) {
            (true, true) => Some(pick(random, &UNIT_NUMBERS)),
            (true, false) => Some(pick(random, &ROW_NUMBERS)),
            _ if random.bool() => None,
            (false, true) => Some(pick(random, &UNIT_TRUTHS)),
            (false, false) => Some(pick(random, &ROW_TRUTHS)),
        };
        Self { reduce: reductions[reduce], of, own: some(random, &FIGURE_CLAUSES), ..self.clone() }
    }

    fn expression(&self) -> String {
        let mut over = if self.over_units { "units" } else { "rows" }.to_string();
        if !self.group.is_empty() {
            over = format!("{{group: [{}], across: {over}}}", self.group.join(", "));
        }
        let (of, filter) = (self.of.map_or("null", |of| of.0), written(&self.own));
        format!("{{reduce: {}, of: {of}, over: {over}, where: {filter}}}", self.reduce)
    }

    fn spec(&self, figure: &str) -> String {
        let unit = if self.by_household { "household" } else { "null" };
        format!("{{unit: {unit}, where: {}, figures: {{x: {figure}}}}}", written(&self.step))
    }

    fn items(&self, study: &Study, key: &[Option<String>]) -> Vec<Item> {
        let in_cell = |columns: &Value, coded: bool| {
            let mut parts = self.group.iter().zip(key).filter(|(name, _)| is_coded(name) == coded);
            parts.all(|(name, value)| columns[name].as_str() == value.as_deref())
        };
        let mut items: BTreeMap<String, Item> = BTreeMap::new();
        for (_, source) in study.corpus.iter() {
            let mut columns = json!(source.attributes);
            columns["source"] = json!(source.name);
            if !in_cell(&columns, false) {
                continue;
            }
            let own =
                study.rows.iter().filter(|(name, row)| *name == source.name && in_cell(row, true));
            let rows = own.map(|(_, fields)| {
                let mut row = columns.clone();
                row.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
                row
            });
            if self.over_units {
                let unit = &columns[if self.by_household { "household" } else { "source" }];
                let item = items.entry(unit.to_string()).or_default();
                item.rows.extend(rows);
                item.sources.push(columns);
            } else {
                for row in rows {
                    items.insert(
                        items.len().to_string(),
                        Item { sources: vec![row.clone()], rows: vec![row] },
                    );
                }
            }
        }
        items.into_values().collect()
    }

    fn contribution(&self, item: &Item) -> Option<f64> {
        let clauses = || self.step.iter().chain(&self.own);
        let passes = |columns: &&Value| clauses().all(|clause| clause.1(columns));
        let rows: Vec<&Value> = item.rows.iter().filter(passes).collect();
        let needs_row = clauses().map(|clause| clause.0).chain(self.group.clone()).any(is_coded);
        let source = if needs_row { *rows.first()? } else { item.sources.iter().find(passes)? };
        let value = self.of.map_or(Some(1.0), |of| of.1(source, &rows))?;
        (value != 0.0 || !["count", "share", "any"].contains(&self.reduce)).then_some(value)
    }

    /// The items that a cell is out of.
    fn base(&self, study: &Study, key: &[Option<String>]) -> Vec<Item> {
        let mut columns = self.step.iter().map(|clause| clause.0).chain(self.group.clone());
        let of_all_groups = self.reduce == "share"
            && self.of.is_none()
            && self.own.iter().all(|own| self.group.iter().any(|name| own.0.starts_with(name)))
            && !(self.over_units && columns.any(is_coded));
        self.items(study, if of_all_groups { &[] } else { key })
    }

    fn true_value(&self, study: &Study, key: &[Option<String>]) -> Option<f64> {
        self.value(&self.items(study, key), &self.base(study, key))
    }

    fn value(&self, items: &[Item], base: &[Item]) -> Option<f64> {
        let mut values: Vec<f64> =
            items.iter().filter_map(|item| self.contribution(item)).collect();
        values.sort_by(f64::total_cmp);
        let about = |columns: &Value| {
            self.step
                .iter()
                .all(|clause| self.over_units && is_coded(clause.0) || clause.1(columns))
        };
        let among =
            |items: &[Item]| items.iter().filter(|item| item.sources.iter().any(about)).count();
        let whole = among(base);
        let (count, sum) = (values.len(), values.iter().sum::<f64>());
        match self.reduce {
            "count" => Some(count as f64),
            "any" => Some((count > 0).into()),
            "sum" => Some(sum),
            "share" => (among(items) > 0).then(|| count as f64 / whole as f64),
            "all" if self.of.is_none() => (whole > 0).then(|| (count == whole).into()),
            _ if count == 0 => None,
            "mean" => Some(sum / count as f64),
            "median" => Some((values[(count - 1) / 2] + values[count / 2]) / 2.0),
            "max" => values.last().copied(),
            _ => values.first().copied(),
        }
    }
}

fn cells(table: Table) -> Vec<(Vec<Option<String>>, Measure)> {
    signed(&table);
    match table.figures["x"].values.clone() {
        Values::Single(measure) => vec![(Vec::new(), measure)],
        Values::Grouped { groups, .. } => groups.into_iter().map(|g| (g.key, g.measure)).collect(),
    }
}

fn assert_holds(measure: &Measure, truth: Option<f64>, context: &str) {
    let Some(bounds) = measure.bounds else { return assert_eq!(measure.value, truth, "{context}") };
    let (low, high) = bounds.interval();
    for value in [truth, measure.value].into_iter().flatten() {
        assert!(low <= value && value <= high, "{value} outside {measure:?}: {context}");
    }
}

#[test]
fn figures_agree_with_a_naive_count() {
    for seed in 0..1000 {
        let random = &mut Rng::with_seed(seed);
        let (study, question) = (random_study(random), Question::random(random));
        let spec = question.spec(&question.expression());
        for (key, measure) in cells(study.table(&spec)) {
            let base = question.base(&study, &key).len() as u64;
            let expected = (question.true_value(&study, &key), base, None);
            assert_eq!(
                (measure.value, measure.base, measure.bounds),
                expected,
                "{seed} {spec} {key:?}"
            );
        }
    }
}

#[test]
fn the_unread_leave_the_base_and_the_truth_lies_within_the_bounds() {
    for seed in 0..2000 {
        let random = &mut Rng::with_seed(seed);
        let (whole, question) = (random_study(random), Question::random(random));
        let (study, spec) = (with_gaps(random, &whole), question.spec(&question.expression()));
        for (key, measure) in cells(study.table(&spec)) {
            let context = format!("{seed} {spec} {key:?}");
            assert_holds(&measure, question.true_value(&whole, &key), &context);
            if question.of.is_some_and(|of| of.0.contains("reduce")) {
                continue;
            }
            let stays = |item: &Item| {
                let all = |extent| {
                    item.sources
                        .iter()
                        .all(|s| study.extent(s["source"].as_str().unwrap()) == extent)
                };
                let matched = question.contribution(item).is_some();
                !question.over_units || all(Extent::Whole) || matched && !all(Extent::Nothing)
            };
            let [items, base] = [question.items(&study, &key), question.base(&study, &key)]
                .map(|items| Vec::from_iter(items.into_iter().filter(stays)));
            assert_eq!(
                (measure.value, measure.base),
                (question.value(&items, &base), base.len() as u64),
                "{context}"
            );
        }
    }
}

#[test]
fn the_true_ratio_lies_within_its_bounds() {
    for seed in 0..1000 {
        let random = &mut Rng::with_seed(seed);
        let (whole, above) = (random_study(random), Question::random(random));
        let (study, below) = (with_gaps(random, &whole), above.varied(random));
        let (top, bottom) = (above.expression(), below.expression());
        let spec = above.spec(&format!("{{ratio: {{numerator: {top}, denominator: {bottom}}}}}"));
        for (key, measure) in cells(study.table(&spec)) {
            let halves = above
                .true_value(&whole, &key)
                .zip(below.true_value(&whole, &key).filter(|&value| value != 0.0));
            assert_holds(&measure, halves.map(|(a, b)| a / b), &format!("{seed} {spec} {key:?}"));
        }
    }
}
