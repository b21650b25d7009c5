//! `warrant status`.

use warrant_ledger::{AnswerView, QuestionView, Result, StatusView};
use warrant_method::account::counted;
use warrant_method::language::OutputKind;

use super::show::calls_in_words;
use crate::backend::Backend;
use crate::context::Context;
use crate::output::{Output, say, some_of, when};

pub fn status(context: &mut Context) -> Result<()> {
    let status = context.backend()?.status()?;
    context.out.reply(&status, tell_status);
    Ok(())
}

pub fn tell_status(out: &mut Output, status: &StatusView) {
    let (sources, entries) =
        (counted(status.sources, "source", "sources"), counted(status.entries, "entry", "entries"));
    say!(out, "{}: {sources}, {entries} on the log", status.project);
    match (status.questions.is_empty(), status.sources) {
        (true, 0) => {
            say!(out, "Nothing has been asked yet. Start with `warrant source add FOLDER`.")
        }
        (true, _) => say!(out, "Nothing has been asked yet. Go on with `warrant run FILE`."),
        (false, _) => status.questions.iter().for_each(|question| tell_question(out, question)),
    }
}

fn tell_question(out: &mut Output, question: &QuestionView) {
    say!(out);
    say!(out, "{}", question.question);
    match &question.answer {
        None => say!(out, "  No answer stands. Accept one with `warrant accept RUN/NAME`."),
        Some(answer) => {
            say!(
                out,
                "  Answer: {}, accepted by {} on {}.",
                answer_in_words(answer),
                answer.by,
                when(&answer.accepted)
            );
            match answer.stale.is_empty() {
                true => say!(out, "  Fresh: its sources are as its run read them."),
                false => say!(
                    out,
                    "  STALE: {}. Run the workflow again for a fresh one.",
                    some_of(&answer.stale)
                ),
            }
        }
    }
    for earlier in &question.earlier_answers {
        let end = earlier
            .reason
            .as_ref()
            .map_or("superseded".into(), |reason| format!("withdrawn: {reason}"));
        say!(out, "  Earlier: {}, {end}", answer_in_words(earlier));
    }
    let versions = counted(question.versions.len(), "version", "versions");
    say!(
        out,
        "  {versions}, {}. {}",
        counted(question.run_count, "run", "runs"),
        calls_in_words(&question.calls, 0)
    );
    let runs = question.runs.iter().map(|run| {
        let version = format!("{} {}", run.workflow, run.version.short());
        vec![run.id.short(), run.status.name().into(), version, when(&run.started), run.by.clone()]
    });
    out.table("    ", &runs.collect::<Vec<_>>());
}

pub fn answer_in_words(answer: &AnswerView) -> String {
    let reference = format!("{}/{}", answer.run.short(), answer.name);
    match (&answer.verdict, answer.kind) {
        (Some(verdict), _) => format!("“{verdict}” ({reference})"),
        (None, OutputKind::Judgement) => format!("no verdict ({reference})"),
        (None, _) => reference,
    }
}

/// After a change to the sources, names each standing answer that no longer follows from them.
pub fn tell_stale(out: &mut Output, project: &Backend) -> Result<()> {
    if !out.json {
        let answers =
            project.status()?.questions.into_iter().filter_map(|question| question.answer);
        for answer in answers.filter(|answer| !answer.stale.is_empty()) {
            say!(
                out,
                "The answer {} is stale: {}.",
                answer_in_words(&answer),
                some_of(&answer.stale)
            );
        }
    }
    Ok(())
}
