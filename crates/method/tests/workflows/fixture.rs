//! A small project, and workflows with one part left open.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use warrant_log::Id;
use warrant_method::coding::{Coding, Extent, Reading, Row};
use warrant_method::compute::{self, Inputs, Table};
use warrant_method::corpus::{Corpus, Source};
use warrant_method::language::{self, ComputeSpec, Problem, Spec, Workflow};
use warrant_method::{check, sample};

pub const ALL: &str = "{method: all}";

/// Three steps. The sample's spec is on line 6, and that of `compute` on line 34.
pub fn counting(sample: &str, compute: &str) -> String {
    format!(
        "id: test
question: What changed?
steps:
  - id: frame
    type: sample
    spec: {sample}
    outputs: [{{name: chosen, type: source_set}}]
  - id: read
    type: code
    inputs: [chosen]
    spec:
      model: supplied
      instruction: Mark the changes.
      columns:
        - name: topic
          type: category
          means: what changed
          values: [{{name: water, means: w}}, {{name: food, means: f}}, {{name: roads, means: r}}]
        - name: strength
          type: ordinal
          means: how much
          required: false
          values:
            - {{name: low, means: l}}
            - {{name: mid, means: m}}
            - {{name: high, means: h}}
        - {{name: minutes, type: number, means: time saved, required: false}}
        - {{name: own, type: boolean, means: at first hand, required: false}}
        - {{name: note, type: text, means: anything else, required: false}}
    outputs: [{{name: passages, type: quotes}}]
  - id: count
    type: compute
    inputs: [passages, chosen]
    spec: {compute}
    outputs: [{{name: figures, type: table}}]
"
    )
}

/// The spec of a `compute` step with the one figure `x`.
pub fn only(figure: &str) -> String {
    format!("{{figures: {{x: {figure}}}}}")
}

/// A fourth step, whose criteria are on line 42.
pub fn judging(compute: &str, criteria: &str, overall: &str) -> String {
    counting(ALL, compute)
        + &format!(
            "  - id: weigh
    type: judge
    inputs: [figures]
    spec:
      rubric:
        verdicts: [{{name: good, means: g}}, {{name: fair, means: f}}, {{name: poor, means: p}}]
        criteria: {criteria}
        overall: {overall}
    outputs: [{{name: verdict, type: judgement}}]
"
        )
}

pub fn workflow(text: &str) -> Workflow {
    language::parse(text).unwrap_or_else(|problems| panic!("{problems:#?}\n{text}")).workflow
}

pub fn compute_spec(workflow: &Workflow) -> &ComputeSpec {
    let Spec::Compute(spec) = &workflow.steps[2].spec else { panic!("no compute step") };
    spec
}

pub fn source(number: u32, name: &str, attributes: &[(&str, &str)]) -> Source {
    let filled = attributes.iter().filter(|(_, value)| !value.is_empty());
    Source {
        id: Id(u128::from(number).to_be_bytes()),
        name: name.into(),
        attributes: filled.map(|&(column, value)| (column.into(), value.into())).collect(),
        background: false,
        revision: 0,
        characters: 0,
        fingerprint: [0; 32],
    }
}

/// Six interviews with four households, and one background document.
pub fn corpus() -> Corpus {
    let table = [
        ("a1", "ama", "north", "4", "1"),
        ("a2", "ama", "north", "4", "2"),
        ("b1", "bo", "north", "6", "1"),
        ("b2", "bo", "north", "6", "2"),
        ("c1", "cy", "south", "9", "1"),
        ("d1", "di", "south", "", "1"),
    ];
    let interviews = (0..).zip(table).map(|(number, (name, household, village, size, round))| {
        let columns = ["household", "village", "size", "round", "kind"];
        let attributes: Vec<_> =
            columns.into_iter().zip([household, village, size, round, "interview"]).collect();
        source(number, name, &attributes)
    });
    let plan = Source { background: true, ..source(99, "plan", &[("village", "east")]) };
    Corpus::new(interviews.chain([plan]).collect())
}

/// What reading a corpus comes to.
#[derive(Clone)]
pub struct Study {
    pub corpus: Corpus,
    /// Each with its source's name.
    pub rows: Vec<(String, Value)>,
    /// The sources that are not read whole.
    pub gaps: Vec<(String, Extent)>,
}

impl Study {
    pub fn new() -> Self {
        let rows = [
            ("a1", json!({"topic": "water", "strength": "high", "minutes": 30, "own": true})),
            ("a1", json!({"topic": "water", "strength": "low", "minutes": 10, "own": false})),
            ("a2", json!({"topic": "food", "strength": "mid", "note": "The PUMP broke"})),
            ("b1", json!({"topic": "water", "strength": "mid", "minutes": 50, "own": true})),
            ("c1", json!({"topic": "water", "minutes": 0})),
            ("c1", json!({"topic": "food", "strength": "high", "own": true})),
        ];
        let rows = rows.into_iter().map(|(name, fields)| (name.into(), fields)).collect();
        Self { corpus: corpus(), rows, gaps: Vec::new() }
    }

    pub fn with_gap(mut self, name: &str, extent: Extent) -> Self {
        self.rows.retain(|(source, _)| source != name || extent != Extent::Nothing);
        self.gaps.push((name.into(), extent));
        self
    }

    pub fn extent(&self, name: &str) -> Extent {
        self.gaps.iter().find(|(source, _)| source == name).map_or(Extent::Whole, |gap| gap.1)
    }

    /// Runs the steps of [`counting`]. One row is dropped from each partly read source.
    pub fn run(&self, workflow: &Workflow) -> Result<Table, Problem> {
        let (Spec::Sample(draw), Spec::Code(code)) =
            (&workflow.steps[0].spec, &workflow.steps[1].spec)
        else {
            panic!("not a counting workflow")
        };
        let sample = sample::draw(draw, &self.corpus)?;
        let mut coding = Coding::default();
        for source in sample.indexes(&self.corpus) {
            let name = &self.corpus[source].name;
            let extent = self.extent(name);
            coding.readings.push(Reading {
                source,
                extent,
                dropped: (extent == Extent::Part).into(),
            });
            for (_, fields) in self.rows.iter().filter(|row| row.0 == *name) {
                coding.rows.push(Row { source, fields: coding.field_sets.len() as u32 });
                coding.field_sets.push(serde_json::from_value(fields.clone()).unwrap());
            }
        }
        let coded = workflow.steps[2].inputs.iter().any(|input| input == "passages");
        let coding = coded.then_some((code, &coding));
        let inputs = Inputs { corpus: &self.corpus, coding, sample: Some((draw, &sample)) };
        compute::table(compute_spec(workflow), inputs)
    }

    pub fn table(&self, compute: &str) -> Table {
        self.run(&workflow(&counting(ALL, compute))).unwrap()
    }
}

/// Every problem that `check` would report for a file, on [`corpus`].
pub fn problems(text: &str) -> Vec<Problem> {
    match language::parse(text) {
        Ok(parsed) => parsed.locate(check::against(&parsed.workflow, &parsed.plan, &corpus())),
        Err(problems) => problems,
    }
}

/// The JSON that would be signed, having checked that it reads back as the same thing.
pub fn signed<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(value: &T) -> Value {
    let text = warrant_log::canonical::to_string(value).unwrap();
    assert_eq!(serde_json::from_str::<T>(&text).unwrap(), *value);
    serde_json::from_str(&text).unwrap()
}
