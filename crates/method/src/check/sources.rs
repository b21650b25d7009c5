//! Refusals that need the sources' columns, but none of their text.

use std::collections::{BTreeSet, HashMap};

use super::{Plan, Upstream};
use crate::compute;
use crate::corpus::{Corpus, SourceIndex};
use crate::language::{
    CodeSpec, Condition, JudgeSpec, Mention, Path, Problem, Problems, Purpose, SOURCE_NAME, Spec,
    Step, Workflow, contains, quoted, source_value,
};
use crate::sample::{self, Sample};

/// Everything that would stop a run on these sources, and can be known before it starts.
pub fn against(workflow: &Workflow, plan: &Plan, corpus: &Corpus) -> Vec<Problem> {
    if corpus.evidence().next().is_none() {
        return vec![Path::top("steps").problem(
            "The project has no sources to read.",
            "Add some with `warrant source add`. Background documents are never evidence.",
        )];
    }
    let mut problems = Problems::default();
    let mut columns = SourceColumns::of(corpus);
    let mut samples: HashMap<usize, Sample> = HashMap::new();
    for &index in &plan.order {
        let (step, at) = (&workflow.steps[index], Path::spec(index));
        // A misspelt column would only be reported again as an empty frame or a blank unit.
        if !columns.check_step(workflow, step, &at, &mut problems) {
            continue;
        }
        let outcome = match &step.spec {
            Spec::Sample(spec) => sample::draw(spec, corpus).map(|drawn| {
                samples.insert(index, drawn);
            }),
            Spec::Code(spec) => {
                columns.refuse_shared_names(spec, &at, &mut problems);
                Ok(())
            }
            Spec::Compute(_) => rehearse(workflow, plan, index, &samples, corpus),
            Spec::Judge(spec) => {
                let upstream = Upstream::of(workflow, &plan.inputs[index]);
                columns.check_keys(spec, &upstream, &at, &mut problems);
                Ok(())
            }
        };
        if let Err(problem) = outcome {
            problems.push(problem.in_step(index));
        }
    }
    problems.into_vec()
}

/// Tries a `compute` step on the sources that it will be given, unless their draw was refused.
fn rehearse(
    workflow: &Workflow,
    plan: &Plan,
    step: usize,
    samples: &HashMap<usize, Sample>,
    corpus: &Corpus,
) -> Result<(), Problem> {
    let Spec::Compute(spec) = &workflow.steps[step].spec else { return Ok(()) };
    let upstream = Upstream::of(workflow, &plan.inputs[step]);
    let coded_from = upstream.coding.and_then(|(coding, _)| plan.inputs[coding].first().copied());
    let mut draws = coded_from.into_iter().chain(upstream.sample.map(|(sample, _)| sample));
    if draws.any(|draw| !samples.contains_key(&draw)) {
        return Ok(());
    }
    let to_code: Vec<SourceIndex> = match coded_from {
        Some(draw) => samples[&draw].indexes(corpus),
        None => corpus.evidence().map(|(index, _)| index).collect(),
    };
    let sample = upstream.sample.map(|(draw, spec)| (spec, &samples[&draw]));
    compute::rehearse(spec, corpus, upstream.code_spec().map(|spec| (spec, &*to_code)), sample)
}

/// The columns that the evidence has, and the values of those that have been asked about.
struct SourceColumns<'a> {
    corpus: &'a Corpus,
    names: BTreeSet<&'a str>,
    values: HashMap<&'a str, BTreeSet<&'a str>>,
}

impl<'a> SourceColumns<'a> {
    fn of(corpus: &'a Corpus) -> Self {
        let mut names = BTreeSet::from([SOURCE_NAME]);
        for (_, source) in corpus.evidence() {
            names.extend(source.attributes.keys().map(String::as_str));
        }
        Self { corpus, names, values: HashMap::new() }
    }

    /// Whether every source column that the step names exists and can meet its conditions.
    fn check_step(
        &mut self,
        workflow: &'a Workflow,
        step: &'a Step,
        spec: &Path,
        problems: &mut Problems,
    ) -> bool {
        let before = problems.count();
        let coded = workflow.coding_read_by(step).map_or(&[][..], |coding| &coding.columns);
        for Mention { at, column, purpose } in workflow.source_mentions(step) {
            let at = spec.join(&at);
            if !self.names.contains(column) {
                let known = coded.iter().map(|c| &*c.name).chain(self.names.iter().copied());
                let message = match coded {
                    [] => format!("No source has a column named {}.", quoted(column)),
                    _ => format!(
                        "Neither the coding nor any source has a column named {}.",
                        quoted(column)
                    ),
                };
                problems.unknown(&at, message, column, known);
            } else if let Purpose::Filter(condition) = purpose {
                self.check_condition(column, condition, &at, problems);
            }
        }
        problems.count() == before
    }

    fn values(&mut self, column: &'a str) -> &BTreeSet<&'a str> {
        self.values.entry(column).or_insert_with(|| {
            self.corpus.evidence().filter_map(|(_, source)| source_value(source, column)).collect()
        })
    }

    fn check_value(&mut self, column: &'a str, value: &str, at: &Path, problems: &mut Problems) {
        let values = self.values(column);
        if !values.contains(value) {
            let message = format!("No source has {} as its {}.", quoted(value), quoted(column));
            problems.unknown(at, message, value, values.iter().copied());
        }
    }

    fn check_condition(
        &mut self,
        column: &'a str,
        condition: &Condition,
        at: &Path,
        problems: &mut Problems,
    ) {
        for value in condition.named_values() {
            self.check_value(column, value, at, problems);
        }
        let Some(part) = condition.test().and_then(|test| test.contains.as_ref()) else { return };
        let values = self.values(column);
        if !values.iter().any(|value| contains(value, part)) {
            let message = format!("No source's {} contains {}.", quoted(column), quoted(part));
            problems.unknown(at, message, part, values.iter().copied());
        }
    }

    /// Refuses a rule about a group that no source could fall in.
    fn check_keys(
        &mut self,
        judge: &JudgeSpec,
        upstream: &Upstream<'a>,
        spec: &Path,
        problems: &mut Problems,
    ) {
        for (index, criterion) in judge.rubric.criteria.iter().enumerate() {
            let at = spec.key("rubric").key("criteria").index(index).key("standards");
            for (index, standard) in criterion.standards.iter().enumerate() {
                let Some(rule) = &standard.rule else { continue };
                let Some((figure, _)) = upstream.figure(&rule.metric) else { continue };
                for (column, value) in figure.group_columns().iter().zip(rule.key.iter()) {
                    if self.names.contains(&**column) {
                        let at = at.index(index).key("rule").key("key");
                        self.check_value(column, value, &at, problems);
                    }
                }
            }
        }
    }

    fn refuse_shared_names(&self, coding: &CodeSpec, spec: &Path, problems: &mut Problems) {
        for (index, column) in coding.columns.iter().enumerate() {
            if self.names.contains(&*column.name) {
                problems.add(
                    &spec.key("columns").index(index).key("name"),
                    format!("The sources already have a column named {}.", quoted(&column.name)),
                    "Rename this one, so that a figure can tell the two apart.",
                );
            }
        }
    }
}
