//! Turns what a scan found into a report.

use std::collections::HashMap;

use warrant_events::read_body;
use warrant_log::Id;
use warrant_method::account::counted;
use warrant_method::product::Product;
use warrant_method::record::ResultProduced;
use warrant_method::staleness::Footing;

use crate::Focus;
use crate::history::History;
use crate::report::{self, AnswerStory, Failure, Outcome, QuestionStory, Report};
use crate::scan::{Fault, Scanned};
use crate::spool::Line;

pub(crate) fn conclude(
    mut history: History,
    scanned: Result<Scanned, Fault>,
    key_trusted: bool,
) -> Report {
    let mut questions = std::mem::take(&mut history.questions);
    let mut unchecked = Vec::new();
    let checked = scanned.and_then(|scanned| {
        match history.focus {
            Some(focus) => unchecked.extend(lacking_for(focus, &history, &questions)?),
            None if scanned.bodies_missing > 0 => unchecked.push(format!(
                "{} missing, so what rests on them was not replayed.",
                counted(scanned.bodies_missing, "body is", "bodies are")
            )),
            None => {}
        }
        if !key_trusted {
            unchecked.push(
                "Whose log this is. It agrees with its own key, but anyone can make a key. Get the \
                 ledger's key from its owner by another route, and give it with --key."
                    .into(),
            );
        }
        for answer in questions.iter_mut().flat_map(|question| &mut question.answers) {
            if answer.state == "standing" {
                answer.stale = staleness(&history, answer)?;
            }
        }
        Ok(scanned)
    });
    let outcome = match &checked {
        Err(_) => Outcome::Failed,
        Ok(_) if unchecked.is_empty() => Outcome::Verified,
        Ok(_) => Outcome::Incomplete,
    };
    if outcome != Outcome::Failed && key_trusted {
        questions.iter_mut().for_each(mark_verified);
    }
    let (entries, whole_log) = (history.entries, history.focus.is_none());
    Report {
        outcome,
        unchecked,
        key: checked.as_ref().ok().map(|scanned| scanned.key.to_string()),
        root: checked.as_ref().ok().map(|scanned| scanned.head.root),
        failure: checked.err().map(|fault| failure(&history, fault)),
        project: history.project,
        key_trusted,
        entries,
        sources: history.source_counts,
        questions,
        proves: if outcome == Outcome::Verified {
            report::proves(entries, whole_log)
        } else {
            Vec::new()
        },
        does_not_prove: report::does_not_prove(entries),
    }
}

/// Why the one answer that was asked about could not be checked, if it could not.
fn lacking_for(
    focus: &Focus,
    history: &History,
    questions: &[QuestionStory],
) -> Result<Option<String>, Fault> {
    let runs = questions.iter().flat_map(|question| &question.runs);
    let runs: Vec<_> = runs.filter(|run| focus.is_of(run.run)).collect();
    let [run] = runs[..] else {
        let found = counted(runs.len(), "run", "runs");
        return Err(Fault::whole(format!(
            "the log has {found} whose id starts with `{}`; an audit without --answer lists them all",
            focus.run
        )));
    };
    if history.method_of(run.run).is_none() {
        return Ok(Some("The body of the answer's registration is missing.".into()));
    }
    let result = run.results.iter().find(|result| result.name == focus.name);
    let result = result.ok_or_else(|| {
        Fault::whole(format!("run {} has no result named `{}`", run.run.short(), focus.name))
    })?;
    let lacks = |position| format!("The answer rests on entry {position}, whose body is missing.");
    Ok(result.lacks_body.map(lacks))
}

fn mark_verified(question: &mut QuestionStory) {
    for answer in &mut question.answers {
        let run = question.runs.iter().find(|run| run.run == answer.run);
        let mut results = run.into_iter().flat_map(|run| &run.results);
        answer.verified = results.any(|r| r.replayed && Some(&r.name) == answer.name.as_ref());
    }
}

fn staleness(history: &History, answer: &AnswerStory) -> Result<Vec<String>, Fault> {
    let (Some(run), Some(registered)) =
        (history.runs.get(&answer.run), history.method_of(answer.run))
    else {
        return Ok(Vec::new());
    };
    let mut samples = HashMap::new();
    for (&step, (_, place)) in &run.trail.results {
        let line = history.spool.get(place)?;
        let named = Line::read(&line)?.body.and_then(|body| read_body::<ResultProduced>(body).ok());
        if let Some(Product::SourceSet(sample)) = named.map(|named| named.result) {
            samples.insert(usize::from(step), sample);
        }
    }
    let (workflow, plan) = (&registered.method.workflow, &registered.plan);
    let footing = Footing::of(workflow, plan, answer.step.into(), |step| samples.get(&step));
    let library = &history.library;
    let reason = |id: Id| {
        let then = library.source_at(id, run.trail.started).ok()?;
        footing.reason(then, library.source_at(id, u64::MAX).ok()?)
    };
    let mut reasons: Vec<_> = library.ids().filter_map(reason).collect();
    reasons.sort();
    Ok(reasons.iter().map(ToString::to_string).collect())
}

fn failure(history: &History, fault: Fault) -> Failure {
    let about = fault.event.map(|event| {
        let source = event.subjects.source.map(|id| {
            let name = history.library.name(id);
            format!(" for source {}", name.map_or_else(|| id.short(), str::to_owned))
        });
        let run = event.subjects.run.map(|id| format!(" in run {}", id.short()));
        format!("{}{}{}", event.kind, source.unwrap_or_default(), run.unwrap_or_default())
    });
    Failure { position: fault.position, about, problem: fault.problem }
}
