//! `warrant audit`, and the story that it tells.

use std::path::Path;
use std::process::ExitCode;

use warrant_audit::Focus;
use warrant_audit::bundle::Bundle;
use warrant_audit::report::{AnswerStory, Deed, LeftOut, Outcome, QuestionStory, Report, RunStory};
use warrant_ledger::{ErrorKind, Result};
use warrant_log::{Hash, VerifierKey};
use warrant_method::account::{counted, work_done};

use crate::INCOMPLETE;
use crate::arguments::AuditArguments;
use crate::context::Context;
use crate::output::{Output, say, some_of, when};

pub fn audit(context: &mut Context, arguments: AuditArguments) -> Result<ExitCode> {
    let given_key = arguments.key.as_deref().map(read_key).transpose()?;
    let focus = arguments
        .answer
        .map(|answer| Focus { run: answer.run, name: answer.name.unwrap_or_default() });
    let report = match &arguments.bundle {
        Some(path) if path.is_dir() => {
            let message = format!("{} is a folder, and a bundle is a zip file", path.display());
            let help = "Name the file as `warrant export` wrote it, without unzipping it.";
            return Err(ErrorKind::Invalid.with(message, help));
        }
        Some(path) if !path.is_file() => {
            let message = format!("there is no file at {}", path.display());
            return Err(
                ErrorKind::NotFound.with(message, "Name a file that `warrant export` wrote.")
            );
        }
        Some(path) => warrant_audit::audit(Bundle::open(path), given_key.as_ref(), focus.as_ref()),
        None => context.backend()?.audit(given_key, focus.as_ref())?,
    };
    if let Some(unknown) = report.unknown_answer {
        let help = "An audit without --answer lists every run and its results.";
        return Err(ErrorKind::NotFound.with(unknown, help));
    }
    context.out.reply(&report, tell_report);
    Ok(exit_code(&report))
}

pub fn exit_code(report: &Report) -> ExitCode {
    match report.outcome {
        Outcome::Verified => ExitCode::SUCCESS,
        Outcome::Failed => ExitCode::FAILURE,
        Outcome::Incomplete => ExitCode::from(INCOMPLETE),
    }
}

fn read_key(given: &str) -> Result<VerifierKey> {
    let path = Path::new(given);
    let text = if path.is_file() { warrant_formats::read_text(path)? } else { given.into() };
    text.trim().parse().map_err(|error| {
        ErrorKind::Invalid.with(
            format!("--key is neither a key nor a file that holds one: {error}"),
            "Give the whole line that `warrant key` prints. It starts with `warrant/`.",
        )
    })
}

pub fn tell_report(out: &mut Output, report: &Report) {
    let sources = &report.sources;
    if let Some(project) = &report.project {
        say!(out, "Audit of {project}");
        let changes = [
            (sources.revised, "revised"),
            (sources.described, "described anew"),
            (sources.removed, "removed"),
        ];
        let changes = changes
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!(", {count} {what}"));
        say!(
            out,
            "{} added{}.",
            counted(sources.added, "source was", "sources were"),
            changes.collect::<String>()
        );
    }
    // A story from a log that fails would only lend it weight.
    if report.outcome != Outcome::Failed {
        report.questions.iter().for_each(|question| tell_question(out, question));
    }
    say!(out);
    if let Some(failure) = &report.failure {
        let at =
            failure.position.map(|position| format!(" at entry {position}")).unwrap_or_default();
        let about = failure.about.as_ref().map(|about| format!(" ({about})")).unwrap_or_default();
        say!(out, "FAILED{at}{about}: {}.", failure.problem.trim_end_matches('.'));
        return say!(out, "Rely on nothing in this log until its owner has explained that.");
    }
    let lists = match report.outcome {
        Outcome::Verified => ("VERIFIED. This shows:", &report.proves),
        _ => (
            "INCOMPLETE. Nothing was found wrong, but this could not be checked:",
            &report.unchecked,
        ),
    };
    for (heading, points) in [lists, ("An audit does not show:", &report.does_not_prove)] {
        say!(out, "{heading}");
        points.iter().for_each(|point| say!(out, "  - {point}"));
    }
    if let Some(key) = &report.key {
        say!(out, "Key: {key}");
    }
}

fn tell_question(out: &mut Output, question: &QuestionStory) {
    say!(out);
    say!(out, "Question: {}", question.question.as_deref().unwrap_or("(withheld)"));
    for registration in &question.registrations {
        let (name, version) =
            (registration.workflow.as_deref().unwrap_or("a method"), version(registration.version));
        say!(
            out,
            "  {}",
            told(&registration.registered, format!("registered {name}, version {version}"))
        );
        let all = counted(registration.sources_in_all, "source", "sources");
        let order = match registration.sources_before {
            _ if registration.sources_in_all == 0 => "",
            0 => ", so on this log the method came before the data",
            before if before < registration.sources_in_all => {
                ", so some data came before the method"
            }
            _ => ", so the data came before the method",
        };
        say!(
            out,
            "    By then {} of the log's {all} had been added{order}.",
            registration.sources_before
        );
        if registration.other_pins {
            say!(
                out,
                "    Its matching rule or prompts are not this release's. Read them in its entry."
            );
        }
    }
    question.runs.iter().for_each(|run| tell_run(out, run));
    say!(out);
    question.answers.iter().for_each(|answer| tell_answer(out, question, answer));
    if question.answers.last().is_none_or(|answer| answer.state != "standing") {
        say!(out, "  No answer stands.");
    }
}

fn tell_run(out: &mut Output, run: &RunStory) {
    say!(out);
    say!(
        out,
        "  {}",
        told(
            &run.started,
            format!("started run {} of version {}", run.run.short(), version(run.version))
        )
    );
    let work = work_done(run.calls.made, run.calls.reused, run.calls.keyword_passes);
    say!(out, "    The run is {}, with {work}.", run.status);
    if !run.supplied_by.is_empty() {
        let suppliers = some_of(&Vec::from_iter(run.supplied_by.iter().cloned()));
        say!(out, "    Rows made outside warrant were supplied by {suppliers}.");
    }
    if run.calls.reported > 0 {
        let reported = counted(run.calls.reported, "model call", "model calls");
        say!(out, "    They report {reported} behind those rows, on their own word.");
    }
    let LeftOut { removed, background } = &run.left_out;
    for (names, why) in [(removed, "Removed before it started"), (background, "Kept as background")]
    {
        if !names.is_empty() {
            say!(out, "    {why}, so not evidence: {}.", some_of(names));
        }
    }
    for result in &run.results {
        let checked = match result.lacks_body {
            Some(position) => format!("NOT CHECKED, for want of the body of entry {position}"),
            None => "replayed".into(),
        };
        say!(out, "    {} (entry {}, {checked})", result.name, result.position);
        result.account.iter().for_each(|line| say!(out, "      {line}"));
    }
}

fn tell_answer(out: &mut Output, question: &QuestionStory, answer: &AnswerStory) {
    let name = answer.name.as_deref().unwrap_or("?");
    say!(out, "  {}", told(&answer.accepted, format!("accepted {}/{name}", answer.run.short())));
    if let Some(ended) = &answer.ended {
        let deed = match &answer.reason {
            Some(reason) => format!("withdrew it, saying “{reason}”"),
            None => format!("left it {}", answer.state),
        };
        return say!(out, "    {}", told(ended, deed));
    }
    let runs = question.runs.iter().filter(|run| run.run == answer.run);
    let result = runs.flat_map(|run| &run.results).find(|result| result.name == name);
    let verdict =
        result.and_then(|result| result.verdict.as_ref()).map(|verdict| format!(", “{verdict}”,"));
    let checked = if answer.verified { "verified" } else { "NOT verified by this audit" };
    say!(out, "    This answer{} stands, and is {checked}.", verdict.unwrap_or_default());
    if !answer.stale.is_empty() {
        say!(out, "    It is STALE: since its run, {}.", some_of(&answer.stale));
    }
}

fn told(deed: &Deed, what: String) -> String {
    format!("{} {what}, on {} (entry {}).", deed.by, when(&deed.at), deed.position)
}

fn version(hash: Option<Hash>) -> String {
    hash.map_or_else(|| "(withheld)".into(), |hash| hash.short())
}
