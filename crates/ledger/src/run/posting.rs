//! Rows that are posted, a few at a time, to a supplied step at which a run is waiting.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use warrant_events::{CallReported, Draft, Reported};
use warrant_formats::{Names, QuoteRow};
use warrant_log::{Id, Subjects};
use warrant_method::asking::Usage;
use warrant_method::code::{Offer, as_cell, check_fields, place_supplied};
use warrant_method::corpus::{Corpus, SourceIndex};
use warrant_method::language::CodeSpec;
use warrant_method::record::{Declared, Outcome, Record, StepClosed, StepIndex};
use warrant_projections::Status;
use warrant_text::{Matcher, Passage, Tier};

use super::supply::{explain, quote_fault, sources_of_step, supplied_step};
use crate::project::lock;
use crate::show::{Found, Reference};
use crate::{Actor, Error, ErrorKind, Project, Result};

const MAX_EVENTS: usize = 10_000;
const STEPS_KEPT: usize = 16;
/// The text that one open step keeps in memory, so that each row need not read its source again.
const CHARACTERS_KEPT: u64 = 32_000_000;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GivenRow {
    pub source: String,
    /// With no fields, an empty quote says that the source was read.
    pub quote: String,
    /// Where the quote starts, in code points. It settles the place when the words occur twice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<u32>,
    /// A value for each of the step's columns.
    #[serde(default)]
    pub fields: BTreeMap<String, Value>,
    /// Where the row stands in a table of yours, for messages.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

/// A model call that the caller made itself. It is recorded as reported, on the caller's word.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReportedCall {
    pub source: String,
    #[schemars(length(min = 1, max = 200))]
    pub model: String,
    pub prompt: String,
    pub reply: String,
    #[serde(default)]
    pub usage: Usage,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Posting {
    #[serde(default)]
    pub rows: Vec<GivenRow>,
    #[serde(default)]
    pub calls: Vec<ReportedCall>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Posted {
    /// One for each row, in order.
    pub rows: Vec<RowOutcome>,
    /// The position of each reported call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RowOutcome {
    pub outcome: Outcome,
    /// Of its event. A row that names no source of the step, or lacks a usable quote, has none.
    pub position: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<u32>,
    /// Why it was refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// Sources that the supplier read, whether or not they gave a row.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`read` is \"all\" or a list of sources' names")]
pub enum ReadSources {
    All(All),
    Named(Vec<String>),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum All {
    All,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Closed {
    pub run: Id,
    pub step: String,
    pub position: u64,
}

/// What taking rows for one step of one run needs. None of it changes while the step is open.
pub struct OpenStep {
    pub run: Id,
    name: String,
    step: StepIndex,
    spec: CodeSpec,
    corpus: Corpus,
    names: Names,
    sources: HashSet<Id>,
    longest_source: u64,
    matcher: Matcher,
    passages: Mutex<(u64, HashMap<SourceIndex, Arc<Passage>>)>,
}

#[derive(Default)]
pub(crate) struct OpenSteps(Mutex<Vec<Arc<OpenStep>>>);

enum Item {
    Call(Id, Usage, Reported),
    Row(Id, Record),
}

impl GivenRow {
    pub fn of_table(row: QuoteRow) -> Self {
        let fields =
            row.cells.into_iter().map(|(name, cell)| (name.to_string(), cell.into())).collect();
        Self {
            source: row.source,
            quote: row.quote,
            start: row.start,
            fields,
            line: row.line.try_into().ok(),
        }
    }

    /// A row that has no line of its own is numbered by its place, from 1.
    pub fn into_table(rows: Vec<Self>) -> Vec<QuoteRow> {
        let row = |(place, Self { source, quote, start, fields, line })| {
            let cell =
                |(name, value): (&String, _)| Some((name.to_lowercase().into(), as_cell(value)?));
            let cells = fields
                .iter()
                .filter_map(cell)
                .filter(|(_, cell)| !cell.trim().is_empty())
                .collect();
            QuoteRow { line: line.map_or(place, u64::from), source, quote, start, cells }
        };
        (1..).zip(rows).map(row).collect()
    }
}

impl Project {
    /// The step, if it was opened lately and `run` is the run's whole id. This never blocks.
    pub fn step_in_hand(&self, run: &str, step: &str) -> Option<Arc<OpenStep>> {
        let run = run.parse().ok()?;
        lock(&self.open_steps.0).iter().find(|open| open.run == run && open.name == step).cloned()
    }

    /// `None` while the run is under way, and may yet reach the step.
    ///
    /// A step that is past can still be opened, so that a retry gets its first outcome. The rules
    /// refuse anything new.
    pub fn open_step(&self, run: &Reference, step: &str) -> Result<Option<Arc<OpenStep>>> {
        self.read(|views| {
            let Found { run, method, plan, .. } = Found::in_views(views, run)?;
            if let Some(open) = self.step_in_hand(&run.id.to_string(), step) {
                return Ok(Some(open));
            }
            let (index, spec) = supplied_step(&method.workflow, step)
                .map_err(|error| Error { kind: ErrorKind::NotFound, ..error })?;
            let at = index as StepIndex;
            let is_past = !views.own_records(run.id, at)?.is_empty();
            let inputs = plan.inputs[index]
                .iter()
                .map(|&input| views.own_records(run.id, input as StepIndex));
            let has_inputs = inputs
                .collect::<warrant_projections::Result<Vec<_>>>()?
                .iter()
                .all(|own| !own.is_empty());
            match self.as_it_stands(run.clone()).status {
                _ if is_past => {}
                Status::Waiting if has_inputs => {}
                Status::Running => return Ok(None),
                status => {
                    let message = format!(
                        "run {} is {}, and not waiting for step `{step}`",
                        run.id.short(),
                        status.name()
                    );
                    return Err(
                        ErrorKind::Conflict.with(message, "Resume the run, or start a new one.")
                    );
                }
            }
            let corpus = views.corpus_at(run.position)?;
            let open = Arc::new(OpenStep {
                run: run.id,
                name: step.into(),
                step: at,
                spec: spec.clone(),
                names: Names::new(corpus.iter().map(|(_, source)| &source.name)),
                sources: sources_of_step(&method.workflow, &plan, &corpus, index),
                longest_source: corpus
                    .evidence()
                    .map(|(_, source)| source.characters.into())
                    .max()
                    .unwrap_or(0),
                corpus,
                matcher: Matcher::new(&method.matching),
                passages: Mutex::default(),
            });
            let mut kept = lock(&self.open_steps.0);
            kept.truncate(STEPS_KEPT - 1);
            kept.insert(0, open.clone());
            Ok(Some(open))
        })
    }

    /// Matches and signs each row. They are written together or not at all.
    pub async fn post_rows(
        &self,
        actor: &Actor,
        open: &OpenStep,
        posting: Posting,
    ) -> Result<Posted> {
        let Posting { rows, calls } = posting;
        if rows.len() + calls.len() > MAX_EVENTS {
            let message = format!("one request takes at most {MAX_EVENTS} rows and calls");
            return Err(ErrorKind::Invalid.with(message, "Send them in several."));
        }
        let mut items = Vec::with_capacity(rows.len() + calls.len());
        for ReportedCall { source, model, prompt, reply, usage } in calls {
            let id = open.corpus[open.source(&source).map_err(not_of_step)?].id;
            items.push(Item::Call(id, usage, Reported { model, prompt, reply }));
        }
        let mut posted = Posted {
            rows: Vec::with_capacity(rows.len()),
            calls: (0..items.len() as u64).collect(),
        };
        let mut by_source: BTreeMap<SourceIndex, Vec<(usize, Offer)>> = BTreeMap::new();
        for (place, row) in rows.into_iter().enumerate() {
            let reason = open.offer(row).map_or_else(Some, |(source, offer)| {
                let flaw = offer.checked.as_ref().and_then(|checked| checked.flaw.as_ref());
                let reason = flaw.map(|flaw| explain(flaw, &open.spec));
                by_source.entry(source).or_default().push((place, offer));
                reason
            });
            let (position, tier, start, end) = Default::default();
            posted.rows.push(RowOutcome {
                outcome: Outcome::Refused,
                position,
                tier,
                start,
                end,
                reason,
            });
        }
        for (source, offers) in by_source {
            let (places, offers): (Vec<_>, Vec<_>) = offers.into_iter().unzip();
            let passage = self.passage(open, source).await?;
            for (place, record) in
                places.into_iter().zip(place_supplied(open.step, &open.matcher, &passage, offers))
            {
                if let (Record::Quote { facts, .. }, row) = (&record, &mut posted.rows[place]) {
                    (row.outcome, row.tier, row.start, row.end) =
                        (facts.outcome, facts.tier, facts.start, facts.end);
                    row.position = Some(items.len() as u64);
                }
                items.push(Item::Row(open.corpus[source].id, record));
            }
        }

        let (run, step) = (open.run, open.step);
        let draft = move |item| {
            Ok(match item {
                Item::Row(source, record) => Draft::of_record(run, Some(source), record)?,
                Item::Call(source, usage, body) => {
                    let about =
                        Subjects { run: Some(run), source: Some(source), ..Subjects::default() };
                    Draft::new(about, CallReported { step, usage }, &body)?
                }
            })
        };
        let person = actor.id.map_or_else(|| self.enrol(actor), Ok)?;
        let first = self.submit((person, actor.retry_id(self.signer()?)), items, draft).await?;
        let positions = posted.rows.iter_mut().filter_map(|row| row.position.as_mut());
        positions.chain(&mut posted.calls).for_each(|position| *position += first);
        Ok(posted)
    }

    /// The step takes no more rows. The run can then be resumed.
    pub fn close_step(
        &self,
        actor: &Actor,
        open: &OpenStep,
        read: Option<&ReadSources>,
    ) -> Result<Closed> {
        let named = if let Some(ReadSources::Named(names)) = read { names.as_slice() } else { &[] };
        let ids =
            named.iter().map(|name| Ok(open.corpus[open.source(name).map_err(not_of_step)?].id));
        let declared = Declared { read: ids.collect::<Result<_>>()? };
        let facts =
            StepClosed { step: open.step, all_read: matches!(read, Some(ReadSources::All(_))) };
        let decided = self.decide(
            actor,
            |_, _| Ok(()),
            |_, drafts| {
                drafts.push(Draft::new(
                    Subjects { run: Some(open.run), ..Subjects::default() },
                    facts,
                    &declared,
                )?);
                Ok(())
            },
        )?;
        lock(&self.open_steps.0).retain(|kept| (kept.run, kept.step) != (open.run, open.step));
        Ok(Closed { run: open.run, step: open.name.clone(), position: decided.position })
    }

    async fn passage(&self, open: &OpenStep, source: SourceIndex) -> Result<Arc<Passage>> {
        if let Some(passage) = lock(&open.passages).1.get(&source) {
            return Ok(passage.clone());
        }
        let passage = Arc::new(Passage::new(self.text_at(open.corpus[source].revision).await?));
        let (characters, passages) = &mut *lock(&open.passages);
        if *characters > CHARACTERS_KEPT {
            (*characters, *passages) = Default::default();
        }
        *characters += u64::from(passage.chars());
        passages.insert(source, passage.clone());
        Ok(passage)
    }
}

impl OpenStep {
    /// Whether matching these rows is sure to take no more than some milliseconds.
    pub fn is_quick(&self, posting: &Posting) -> bool {
        let quoted: usize = posting.rows.iter().map(|row| row.quote.len()).sum();
        quoted <= 32_000 && posting.rows.len() as u64 * self.longest_source.max(10_000) <= 2_000_000
    }

    fn source(&self, typed: &str) -> std::result::Result<SourceIndex, String> {
        let found = self.names.resolve(typed).and_then(|name| self.corpus.named(name));
        let found = found.filter(|&index| self.sources.contains(&self.corpus[index].id));
        found.ok_or_else(|| format!("step `{}` reads no source named {typed:?}", self.name))
    }

    /// The row as it will be placed, or why it cannot even be recorded.
    fn offer(&self, row: GivenRow) -> std::result::Result<(SourceIndex, Offer), String> {
        let GivenRow { source, quote, start, fields, .. } = row;
        let source = self.source(&source)?;
        let cell = |name: &str| {
            let any_case = || {
                fields
                    .iter()
                    .find(|(given, _)| given.eq_ignore_ascii_case(name))
                    .map(|(_, cell)| cell)
            };
            as_cell(fields.get(name).or_else(any_case)?).filter(|cell| !cell.trim().is_empty())
        };
        let is_blank = |cell: &Value| as_cell(cell).is_none_or(|cell| cell.trim().is_empty());
        if quote.trim().is_empty() && fields.values().all(is_blank) {
            return Ok((source, Offer::declaring_read()));
        }
        // A misspelt optional column would otherwise be lost in silence.
        let is_declared = |given: &String| {
            self.spec.columns.iter().any(|column| column.name.eq_ignore_ascii_case(given))
        };
        let stray = fields.keys().find(|given| !is_declared(given));
        let stray = stray.map(|given| format!("the step declares no column {given:?}"));
        let checked = check_fields(&self.spec.columns, cell);
        match quote_fault(&quote).or(stray.filter(|_| checked.flaw.is_none())) {
            Some(fault) => Err(fault),
            None => Ok((source, Offer { quote, start, near: None, checked: Some(checked) })),
        }
    }
}

fn not_of_step(message: String) -> Error {
    ErrorKind::Invalid.with(message, "Nothing was written. Name only sources in the step's sample.")
}
