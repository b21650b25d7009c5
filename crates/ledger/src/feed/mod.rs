//! The log as subscribers see it: each entry with what it did to the standing answers.
//!
//! What an event says depends only on the log up to it, so it reads the same whenever it is asked
//! for, and after a rebuild.

mod cloud_event;
mod live;
mod page;
mod selection;

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;
use std::hash::Hash as Key;
use std::sync::OnceLock;

use futures::executor::block_on;
use serde::Serialize;
use warrant_events::{AnswerAccepted, AnswerWithdrawn, Claim, Facts, Kind};
use warrant_log::{Body, Entry, Hash, Id, Subjects, leaf_hash};
use warrant_projections::{Transition, Views};
use warrant_store::Stored;

use crate::{Error, Project, Result};

pub use cloud_event::CloudEvent;
pub use live::{Audience, Subscription};
pub use page::FeedPage;
pub use selection::Selection;
pub(crate) use selection::{FRESH, STALE};

#[derive(Debug)]
pub struct FeedEvent {
    pub position: u64,
    statement: String,
    ledger: Id,
    kind: String,
    recorded: String,
    subjects: Subjects,
    facts: String,
    /// Also known for the events of a run, whose entries name only the run.
    question: Option<Id>,
    actor: Option<String>,
    leaf: String,
    body: Option<Body>,
    answer: Option<NamedAnswer>,
    stale: Vec<Moved>,
    fresh: Vec<Moved>,
    with_words: OnceLock<String>,
    without_words: OnceLock<String>,
}

/// An accepted result.
#[derive(Debug, Clone, Serialize, schemars::JsonSchema)]
struct NamedAnswer {
    question: Id,
    /// The question's words.
    asked: String,
    run: Id,
    name: String,
    /// Null unless the result is a judgement that reached one.
    verdict: Option<String>,
    /// The position of the acceptance.
    accepted: u64,
}

/// A standing answer that an event made stale or fresh.
#[derive(Debug, Serialize, schemars::JsonSchema)]
struct Moved {
    #[serde(flatten)]
    answer: NamedAnswer,
    /// Why it is stale. Empty if it is fresh.
    reasons: Vec<String>,
}

impl FeedEvent {
    /// The statement's id. Unlike a position, no other ledger or restored backup uses it again.
    pub fn id(&self) -> &str {
        &self.statement
    }

    pub fn leaf_hash(&self) -> Hash {
        leaf_hash(self.leaf.as_bytes())
    }

    /// The size of the entry and its body.
    pub fn stored_bytes(&self) -> usize {
        self.leaf.len() + self.body.as_ref().map_or(0, |body| body.json.len())
    }
}

impl Project {
    /// Up to `most` consecutive events from the position `from`, and fewer where they are large.
    /// Empty only at the end of the log. Blocks.
    pub fn feed(&self, from: u64, most: usize) -> Result<Vec<FeedEvent>> {
        let page = block_on(self.store.read(from..from.saturating_add(most as u64), true))?;
        let Some(last) = page.last().map(|stored| stored.position) else { return Ok(Vec::new()) };
        self.read_through(last, |views| {
            let mut transitions = views.transitions(from, last)?.into_iter().peekable();
            let mut context = Context::new(views);
            let describe = |stored: Stored| {
                let position = stored.position;
                let own = || transitions.next_if(|transition| transition.position == position);
                context.describe(stored, std::iter::from_fn(own))
            };
            page.into_iter().map(describe).collect()
        })
    }
}

/// What the views add to a page of entries. Each thing is looked up once.
struct Context<'a> {
    views: &'a Views,
    people: HashMap<Id, Option<String>>,
    questions_of_runs: HashMap<Id, Option<Id>>,
    answers: HashMap<u64, NamedAnswer>,
}

impl<'a> Context<'a> {
    fn new(views: &'a Views) -> Self {
        Self {
            views,
            people: HashMap::new(),
            questions_of_runs: HashMap::new(),
            answers: HashMap::new(),
        }
    }

    fn describe(
        &mut self,
        Stored { position, leaf, body }: Stored,
        transitions: impl Iterator<Item = Transition>,
    ) -> Result<FeedEvent> {
        let entry = Entry::parse(&leaf).map_err(Error::damaged)?;
        let (statement, views) = (&entry.statement, self.views);
        let (mut stale, mut fresh) = (Vec::new(), Vec::new());
        for Transition { answer, reasons, .. } in transitions {
            let list = if reasons.is_empty() { &mut fresh } else { &mut stale };
            list.push(Moved { answer: self.answer(answer)?, reasons });
        }
        let question = match statement.subjects {
            Subjects { question: None, run: Some(run), .. } => {
                remembered(&mut self.questions_of_runs, run, || {
                    Ok(views.run(run)?.map(|run| run.question))
                })?
            }
            Subjects { question, .. } => question,
        };
        let actor = statement.actor;
        Ok(FeedEvent {
            position,
            statement: statement.id.to_string(),
            ledger: statement.ledger,
            kind: statement.kind.to_string(),
            recorded: entry.recorded.into(),
            subjects: statement.subjects,
            facts: statement.facts.to_string(),
            question,
            actor: remembered(&mut self.people, actor, || Ok(views.name_of_person(actor)?))?,
            answer: acceptance_of(&entry)?.map(|accepted| self.answer(accepted)).transpose()?,
            stale,
            fresh,
            leaf,
            body,
            with_words: OnceLock::new(),
            without_words: OnceLock::new(),
        })
    }

    fn answer(&mut self, accepted: u64) -> Result<NamedAnswer> {
        let views = self.views;
        remembered(&mut self.answers, accepted, || {
            let lacking = || Error::damaged("the views lack an answer's run");
            let (run, index) = views.accepted_at(accepted)?.ok_or_else(lacking)?;
            let run = views.run(run)?.ok_or_else(lacking)?;
            let method = views.method(run.version)?.ok_or_else(lacking)?;
            let step = method.workflow.steps.get(usize::from(index)).ok_or_else(lacking)?;
            Ok(NamedAnswer {
                question: run.question,
                asked: method.question(),
                run: run.id,
                name: step.output().into(),
                verdict: crate::status::verdict(views, run.id, index, step)?,
                accepted,
            })
        })
    }
}

/// The position of the acceptance that an entry is, or withdraws.
fn acceptance_of(entry: &Entry) -> Result<Option<u64>> {
    if ![AnswerAccepted::NAME, AnswerWithdrawn::NAME].contains(&&*entry.statement.kind) {
        return Ok(None);
    }
    Ok(Some(match Claim::of(entry).map_err(Error::damaged)?.facts {
        Facts::AnswerWithdrawn(withdrawn) => withdrawn.accepted,
        _ => entry.position,
    }))
}

fn remembered<K: Key + Eq, V: Clone>(
    known: &mut HashMap<K, V>,
    key: K,
    look_up: impl FnOnce() -> Result<V>,
) -> Result<V> {
    Ok(match known.entry(key) {
        Slot::Occupied(slot) => slot.get().clone(),
        Slot::Vacant(slot) => slot.insert(look_up()?).clone(),
    })
}
