//! `warrant check` and `warrant register`.

use std::path::Path;

use warrant_formats::read_text;
use warrant_ledger::{Checked, Registered, Result, check_alone};
use warrant_method::account::counted;
use warrant_method::estimate::StepEstimate;
use warrant_method::language::{Place, Problem};

use crate::context::Context;
use crate::output::{Output, say, when};

/// How much of a long line is shown on each side of a problem.
const CONTEXT_CHARACTERS: usize = 100;

/// Passes the file's text to `act`, and shows each problem that it finds at its line.
pub fn with_workflow<T>(
    out: &mut Output,
    file: &Path,
    act: impl FnOnce(&str) -> Result<T>,
) -> Result<T> {
    let text = read_text(file)?;
    act(&text).inspect_err(|error| {
        error.problems.iter().for_each(|problem| out.aside(&shown(problem, file, &text)));
    })
}

fn shown(problem: &Problem, file: &Path, text: &str) -> String {
    let Problem { message, help, .. } = problem;
    let Some(Place { line, column, length }) = problem.place else {
        return format!("error: {message}\n   in: {}\n help: {help}\n", file.display());
    };
    let before = column.saturating_sub(1);
    let skipped = before.saturating_sub(CONTEXT_CHARACTERS);
    let words = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    let words: String = words.chars().skip(skipped).take(2 * CONTEXT_CHARACTERS).collect();
    let pointer = " ".repeat(before - skipped) + &"^".repeat(length.clamp(1, CONTEXT_CHARACTERS));
    format!(
        "error: {message}\n   at: {}:{line}:{column}\n{line:>5} | {words}\n      | {pointer}\n help: {help}\n",
        file.display()
    )
}

pub fn check(context: &mut Context, file: &Path) -> Result<()> {
    let has_project = context.is_remote()
        || !context
            .ledger()?
            .map(|ledger| ledger.projects())
            .transpose()?
            .unwrap_or_default()
            .is_empty();
    let project = has_project.then(|| context.backend()).transpose()?;
    let checked = with_workflow(&mut context.out, file, |text| match project {
        Some(project) => project.check(text),
        None => check_alone(text),
    })?;
    context.out.reply(&checked, tell_checked);
    Ok(())
}

fn tell_checked(out: &mut Output, checked: &Checked) {
    let registered = checked.registered.as_ref().map_or("not registered yet".into(), |version| {
        format!("registered by {} on {}", version.by, when(&version.registered))
    });
    say!(out, "{}, version {}, {registered}", checked.workflow, checked.version.short());
    say!(out, "{}", checked.question);
    say!(out);
    let row = |(number, step): (usize, &StepEstimate)| {
        let flow = format!("{} → {}", step.inputs.join(", "), step.output);
        let work = if checked.against_sources { work(step) } else { String::new() };
        vec![
            format!("{number}."),
            step.step.clone(),
            step.kind.clone(),
            flow.trim_start().into(),
            work,
        ]
    };
    out.table("  ", &(1..).zip(&checked.estimate.steps).map(row).collect::<Vec<_>>());
    say!(out);
    match (checked.against_sources, checked.estimate.calls) {
        (false, _) => say!(
            out,
            "The workflow is sound. There are no sources yet, so its draws, columns and calls are unchecked."
        ),
        (true, 0) => say!(out, "The workflow is sound. It calls no model, and costs nothing."),
        (true, calls) => say!(
            out,
            "The workflow is sound. It makes about {}, less any that are reused, and stops at {}. A local model has no price.",
            counted(calls, "model call", "model calls"),
            checked.estimate.ceiling
        ),
    }
}

fn work(step: &StepEstimate) -> String {
    let sources = step.sources.map(|count| counted(count, "source", "sources")).unwrap_or_default();
    match (&step.model, step.calls) {
        (None, _) => sources,
        (Some(model), 0) => format!("{sources}, {model}"),
        (Some(model), calls) => {
            format!("{sources}, {} to {model}", counted(calls, "call", "calls"))
        }
    }
}

pub fn register(context: &mut Context, file: &Path) -> Result<()> {
    let project = context.backend()?;
    let registered = with_workflow(&mut context.out, file, |text| project.register(text))?;
    context.out.reply(&registered, tell_registered);
    Ok(())
}

pub fn tell_registered(out: &mut Output, Registered { version, question, new }: &Registered) {
    let (name, short) = (&version.workflow, version.hash.short());
    let opening = if *new { "Registered" } else { "Already registered:" };
    say!(
        out,
        "{opening} {name}, version {short}, by {} on {} (entry {}).",
        version.by,
        when(&version.registered),
        version.position
    );
    say!(out, "Its question: {question}");
}
