//! From a file's text to a checked workflow with every default resolved.

use std::sync::Arc;

use super::truth::respell_truths;
use super::workflow::IGNORED_KEYS;
use super::yaml::{self, Node};
use super::{CodeSpec, Coder, FigureSpec, Over, Problem, Spec, Workflow, shape};
use crate::check::{self, Plan};

/// A workflow that passed [`check::plan`], and the file that it came from.
#[derive(Debug, Clone)]
pub struct Parsed {
    pub workflow: Workflow,
    pub plan: Plan,
    file: Arc<Node>,
}

impl Parsed {
    /// Gives each problem its place in the file, and puts them in the file's order.
    pub fn locate(&self, problems: Vec<Problem>) -> Vec<Problem> {
        locate(&self.file, problems)
    }
}

/// Reads YAML or JSON, and makes every check that needs no sources.
pub fn parse(text: &str) -> Result<Parsed, Vec<Problem>> {
    // A pasted space that YAML does not take for one causes problems that seem unrelated to it.
    let misread = |problems| yaml::false_space(text).map_or(problems, |cause| vec![cause]);
    let file = yaml::read(text).map_err(|problem| misread(vec![problem]))?;
    let json = shape::conform(&file).map_err(|problems| misread(locate(&file, problems)))?;
    match checked(json) {
        Ok((workflow, plan)) => Ok(Parsed { workflow, plan, file }),
        Err(problems) => Err(locate(&file, problems)),
    }
}

fn checked(mut json: serde_json::Value) -> Result<(Workflow, Plan), Vec<Problem>> {
    if let Some(keys) = json.as_object_mut() {
        keys.retain(|key, _| !IGNORED_KEYS.contains(&key.as_str()));
    }
    let mut workflow: Workflow = serde_json::from_value(json).map_err(|error| {
        vec![Problem::new(format!("The workflow cannot be read: {error}."), "Check its keys.")]
    })?;
    if workflow.steps.len() <= check::MAX_STEPS {
        respell_truths(&mut workflow);
    }
    let plan = check::plan(&workflow)?;
    resolve_defaults(&mut workflow, &plan);
    Ok((workflow, plan))
}

/// Fills in the defaults that depend on other keys, so that a later release cannot change them.
fn resolve_defaults(workflow: &mut Workflow, plan: &Plan) {
    for step in 0..workflow.steps.len() {
        let coded = check::Upstream::of(workflow, &plan.inputs[step]).coding.is_some();
        match &mut workflow.steps[step].spec {
            Spec::Code(code) if code.coder() == Coder::Model => {
                code.max_unread_share.get_or_insert(CodeSpec::DEFAULT_MAX_UNREAD_SHARE);
            }
            Spec::Compute(compute) => {
                compute.figures.values_mut().for_each(|figure| resolve_figure(figure, coded));
            }
            _ => {}
        }
    }
}

fn resolve_figure(figure: &mut FigureSpec, coded: bool) {
    let resolve = |over: &mut Over| {
        let items = over.items(coded);
        if let Over::Groups(grouping) = over {
            grouping.across = Some(items);
        }
    };
    match figure {
        FigureSpec::Plain(expression) => resolve(&mut expression.over),
        FigureSpec::Ratio(figure) => {
            let ratio = &mut figure.ratio;
            resolve(&mut ratio.numerator.over);
            resolve(&mut ratio.denominator.over);
            if let Some(reason) = figure.bases_differ_because.take() {
                ratio.bases_differ_because = Some(reason);
            }
        }
    }
}

fn locate(file: &Node, mut problems: Vec<Problem>) -> Vec<Problem> {
    for problem in &mut problems {
        problem.place.get_or_insert_with(|| file.locate(&problem.path));
    }
    problems.sort_by_key(|problem| problem.place.map(|place| (place.line, place.column)));
    problems
}
