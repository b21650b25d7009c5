//! Which steps read which, and the order that follows.

use std::collections::HashSet;

use super::{Plan, names};
use crate::language::{
    CodeSpec, ComputeSpec, FigureSpec, OutputKind, Path, Problems, SampleSpec, Spec, Step,
    Workflow, listed, quoted,
};

/// The steps that one step reads, by kind, with their places in the workflow.
#[derive(Default)]
pub(crate) struct Upstream<'a> {
    pub sample: Option<(usize, &'a SampleSpec)>,
    pub coding: Option<(usize, &'a CodeSpec)>,
    /// Each with the coding that it counts.
    pub tables: Vec<(&'a ComputeSpec, Option<&'a CodeSpec>)>,
}

impl<'a> Upstream<'a> {
    pub fn of(workflow: &'a Workflow, inputs: &[usize]) -> Self {
        let mut upstream = Self::default();
        for &input in inputs {
            let step = &workflow.steps[input];
            match &step.spec {
                Spec::Sample(spec) => upstream.sample = Some((input, spec)),
                Spec::Code(spec) => upstream.coding = Some((input, spec)),
                Spec::Compute(spec) => upstream.tables.push((spec, workflow.coding_read_by(step))),
                Spec::Judge(_) => {}
            }
        }
        upstream
    }

    /// The figure of this name in a table that the step reads, with the coding that it counts.
    pub fn figure(&self, name: &str) -> Option<(&'a FigureSpec, Option<&'a CodeSpec>)> {
        self.tables.iter().find_map(|&(table, coding)| Some((table.figures.get(name)?, coding)))
    }

    pub fn code_spec(&self) -> Option<&'a CodeSpec> {
        self.coding.map(|(_, spec)| spec)
    }
}

pub(super) fn connect(workflow: &Workflow, problems: &mut Problems) -> Plan {
    let (mut ids, mut outputs) = (HashSet::new(), HashSet::new());
    let mut inputs = Vec::new();
    for (index, step) in workflow.steps.iter().enumerate() {
        let at = Path::step(index);
        names::identifier(&step.id, &at.key("id"), problems);
        names::once(&step.id, &mut ids, "steps", &at.key("id"), problems);
        check_output(workflow, step, &mut outputs, &at.key("outputs"), problems);
        inputs.push(resolve(workflow, step, &at.key("inputs"), problems));
    }
    // Two outputs with one name can look like a circle, which would mislead.
    let distinct = outputs.len() == inputs.len();
    Plan { order: if distinct { order(workflow, &inputs, problems) } else { Vec::new() }, inputs }
}

fn check_output<'a>(
    workflow: &Workflow,
    step: &'a Step,
    seen: &mut HashSet<&'a str>,
    at: &Path,
    problems: &mut Problems,
) {
    let kind = step.spec.produces().name();
    let [output] = &step.outputs[..] else {
        let help = format!("Write `outputs: [{{name: NAME, type: {kind}}}]`.");
        return problems.add(at, "A step has exactly one output.", help);
    };
    let at = at.index(0);
    names::identifier(&output.name, &at.key("name"), problems);
    names::once(&output.name, seen, "outputs", &at.key("name"), problems);
    if output.kind != step.spec.produces() {
        let message =
            format!("A `{}` step does not produce `{}`.", step.spec.name(), output.kind.name());
        problems.add(&at.key("type"), message, format!("Write `type: {kind}`."));
    }
    let Some(role) = &output.role else { return };
    names::identifier(role, &at.key("role"), problems);
    if *role != output.name && workflow.steps.iter().any(|other| other.output() == role) {
        let message = format!("The role {} is also the name of another output.", quoted(role));
        problems.add(&at.key("role"), message, "Rename one, so that an input means one thing.");
    }
}

fn resolve(workflow: &Workflow, step: &Step, at: &Path, problems: &mut Problems) -> Vec<usize> {
    let mut read = Vec::new();
    for (place, name) in step.inputs.iter().enumerate() {
        let found: Vec<usize> = workflow.producers(name).collect();
        if !found.is_empty() {
            read.extend(found);
            read.sort_unstable();
            read.dedup();
        } else if let Some(other) = workflow.steps.iter().find(|other| other.id == *name) {
            let message = format!("{} is a step, and an input names an output.", quoted(name));
            problems.add(&at.index(place), message, format!("Write {}.", quoted(other.output())));
        } else {
            let message = format!("No step has an output named {}.", quoted(name));
            let others = workflow.steps.iter().filter(|other| other.id != step.id);
            problems.unknown(&at.index(place), message, name, others.map(Step::output));
        }
    }
    read
}

fn order(workflow: &Workflow, inputs: &[Vec<usize>], problems: &mut Problems) -> Vec<usize> {
    let mut done = vec![false; inputs.len()];
    let mut order = Vec::new();
    let awaited = |step: usize, done: &[bool]| inputs[step].iter().copied().find(|&i| !done[i]);
    while let Some(ready) = (0..done.len()).find(|&s| !done[s] && awaited(s, &done).is_none()) {
        done[ready] = true;
        order.push(ready);
    }
    // Whatever is left waits for something that is left, so following that leads into a circle.
    let mut trail = Vec::new();
    let mut next = done.iter().position(|done| !done);
    while let Some(step) = next {
        if let Some(start) = trail.iter().position(|&earlier| earlier == step) {
            let circle = listed(trail[start..].iter().map(|&s: &usize| &*workflow.steps[s].id));
            let message = format!("The inputs go round in a circle, through {circle}.");
            problems.add(&Path::step(step).key("inputs"), message, "Remove one of those inputs.");
            break;
        }
        trail.push(step);
        next = awaited(step, &done);
    }
    order
}

/// What a step reads, if its inputs all exist and are of kinds that it can read.
pub(super) fn upstream<'a>(
    workflow: &'a Workflow,
    index: usize,
    plan: &Plan,
    problems: &mut Problems,
) -> Option<Upstream<'a>> {
    let (step, inputs) = (&workflow.steps[index], &plan.inputs[index]);
    if step.inputs.iter().any(|name| workflow.producers(name).next().is_none()) {
        return None;
    }
    let read = |kind| inputs.iter().filter(|&&i| workflow.steps[i].spec.produces() == kind).count();
    let (samples, codings) = (read(OutputKind::SourceSet), read(OutputKind::Quotes));
    let (fits, reads) = match step.spec {
        Spec::Sample(_) => (inputs.is_empty(), "no other step"),
        Spec::Code(_) => (samples <= 1 && samples == inputs.len(), "one sample, or no step at all"),
        Spec::Compute(_) => (
            samples.max(codings) == 1 && samples + codings == inputs.len(),
            "one coding, one sample, or one of each",
        ),
        Spec::Judge(_) => (
            read(OutputKind::Table) > 0 && read(OutputKind::Judgement) == 0,
            "at least one table of figures, and no judgement",
        ),
    };
    let at = Path::step(index).key("inputs");
    if !fits {
        let given = listed(inputs.iter().map(|&input| workflow.steps[input].output()));
        let given = if inputs.is_empty() { "nothing" } else { &given };
        let message = format!("The step {} reads {given}.", quoted(&step.id));
        let help = format!("Change its `inputs`: a `{}` step reads {reads}.", step.spec.name());
        problems.add(&at, message, help);
        return None;
    }
    let upstream = Upstream::of(workflow, inputs);
    if let (Spec::Compute(spec), Some((sample, _)), Some((coding, _))) =
        (&step.spec, upstream.sample, upstream.coding)
        && plan.inputs[coding].iter().any(|&other| other != sample)
        && spec.expressions().any(|(_, expression)| expression.over.is_frame())
    {
        problems.add(
            &at,
            "`sample_frame` needs the sample that the coding read, and this is another.",
            "Give this step the same sample as the `code` step.",
        );
    }
    Some(upstream)
}
