//! Turns what a scan found into a report.

use std::collections::{HashMap, HashSet};

use warrant_events::read_body;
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
    let mut questions = std::mem::take(&mut history.story.questions);
    for registration in questions.iter_mut().flat_map(|question| &mut question.registrations) {
        registration.sources_in_all = history.story.sources.added;
    }
    let (mut unchecked, mut unknown_answer) = (Vec::new(), None);
    let checked = scanned.and_then(|scanned| {
        match history.focus.map(|focus| lacking_for(focus, &history, &questions)) {
            Some(Ok(lacking)) => unchecked.extend(lacking),
            Some(Err(unknown)) => {
                unchecked.push(format!("The answer that was asked about: {unknown}."));
                unknown_answer = Some(unknown);
            }
            None if scanned.bodies_missing > 0 => unchecked.push(format!(
                "{} was not replayed.",
                counted(
                    scanned.bodies_missing,
                    "body is missing, so what rests on it",
                    "bodies are missing, so what rests on them"
                )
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
        unknown_answer: unknown_answer.filter(|_| outcome != Outcome::Failed),
        key: checked.as_ref().ok().map(|scanned| scanned.key.to_string()),
        root: checked.as_ref().ok().map(|scanned| scanned.head.root),
        failure: checked.err().map(|fault| failure(&history, fault)),
        project: history.story.project,
        key_trusted,
        entries,
        sources: history.story.sources,
        questions,
        proves: if outcome == Outcome::Verified {
            report::proves(entries, whole_log)
        } else {
            Vec::new()
        },
        does_not_prove: report::does_not_prove(entries),
    }
}

/// Why the one answer that was asked about could not be checked, if it could not. An error says
/// that the log has no such answer.
fn lacking_for(
    focus: &Focus,
    history: &History,
    questions: &[QuestionStory],
) -> Result<Option<String>, String> {
    let runs = questions.iter().flat_map(|question| &question.runs);
    let runs: Vec<_> = runs.filter(|run| focus.is_of(run.run, history.last_run)).collect();
    let [run] = runs[..] else {
        return Err(match runs.len() {
            0 if focus.is_of_last() => "the log has no run".into(),
            0 => format!("the log has no run whose id starts with `{}`", focus.run),
            many => format!("the log has {many} runs whose ids start with `{}`", focus.run),
        });
    };
    if history.method_of(run.run).is_none() {
        return Ok(Some("The body of the answer's registration is missing.".into()));
    }
    let result = run.results.iter().find(|result| result.name == focus.name);
    let result = result
        .ok_or_else(|| format!("run {} has no result named `{}`", run.run.short(), focus.name))?;
    let lacks = |position| format!("The answer rests on entry {position}, whose body is missing.");
    Ok(result.lacks_body.map(lacks))
}

fn mark_verified(question: &mut QuestionStory) {
    let results = question.runs.iter().flat_map(|run| run.results.iter().map(|it| (run.run, it)));
    let replayed: HashSet<_> =
        results.filter(|(_, it)| it.replayed).map(|(run, it)| (run, &it.name)).collect();
    for answer in &mut question.answers {
        answer.verified =
            answer.name.as_ref().is_some_and(|name| replayed.contains(&(answer.run, name)));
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
    let (mut changes, mut unseen) = (Vec::new(), Vec::new());
    for id in library.ids() {
        match (library.source_at(id, run.trail.started), library.source_at(id, u64::MAX)) {
            (Ok(then), Ok(now)) => changes.extend(footing.reason(then, now)),
            // Or withholding an edit would make a stale answer look fresh.
            (_, Err(position)) if position > run.trail.started => unseen.push((position, id)),
            _ => {}
        }
    }
    changes.sort();
    unseen.sort();
    let unseen = unseen.into_iter().map(|(position, id)| {
        let name = library.label(id);
        format!("source {name} may have changed (the body of entry {position} is missing)")
    });
    Ok(changes.iter().map(ToString::to_string).chain(unseen).collect())
}

fn failure(history: &History, fault: Fault) -> Failure {
    let about = fault.event.map(|event| {
        let source =
            event.subjects.source.map(|id| match (history.library.name(id), &event.claimed_name) {
                (None, Some(name)) => format!(" for source {name}, as its body names it"),
                _ => format!(" for source {}", history.library.label(id)),
            });
        let run = event.subjects.run.map(|id| format!(" in run {}", id.short()));
        format!("{}{}{}", event.kind, source.unwrap_or_default(), run.unwrap_or_default())
    });
    Failure { position: fault.position, about, problem: fault.problem }
}
