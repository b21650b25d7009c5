//! Finds each offered row in its text, and puts the outcome on the tape.

use std::cell::RefCell;

use warrant_log::Id;
use warrant_text::{Match, Matcher, Passage, Placer, Span, Tier};

use super::fields::FieldSets;
use super::tally::{Harvest, Kept};
use super::{Checked, check_fields};
use crate::record::{Outcome, Quote, QuoteMatched, Record, Recorded, StepIndex};
use crate::tape::Tape;
use crate::world::{Halt, World};

/// A row as a coder gave it.
#[derive(Debug, Clone)]
pub struct Offer {
    pub quote: String,
    /// Where the coder says that the quote starts.
    pub start: Option<u32>,
    /// The part of the text that the coder pointed to. It only settles ties.
    pub near: Option<Span>,
    /// `None` for a row that only declares its source read.
    pub checked: Option<Checked>,
}

impl Offer {
    pub fn declaring_read() -> Self {
        Self { quote: String::new(), start: None, near: None, checked: None }
    }
}

/// What placing the rows of one step takes.
pub(super) struct Placing<'a> {
    pub step: StepIndex,
    pub matcher: &'a Matcher,
    pub field_sets: RefCell<FieldSets>,
}

/// The records of one batch of rows about one source, for a supplied step that is waiting.
pub fn place_supplied(
    step: StepIndex,
    matcher: &Matcher,
    passage: &Passage,
    offers: impl IntoIterator<Item = Offer>,
) -> Vec<Record> {
    let placing = Placing { step, matcher, field_sets: RefCell::default() };
    let mut batch = Batch::new(Tape::new(Vec::new()), passage, 0, 0, 0);
    for offer in offers {
        placing.place(&mut batch, offer).expect("a new tape has nothing to disagree with");
    }
    batch.tape.into_fresh()
}

/// The rows of one reply or one supplied batch.
pub(super) struct Batch<'a> {
    pub tape: Tape,
    passage: &'a Passage,
    /// Where `passage` starts in its source.
    offset: u32,
    chunk: u32,
    attempt: u32,
    placer: Placer,
    /// For each row so far: where it was kept and under which fields, or why not.
    rows: Vec<Result<(Span, u32), Outcome>>,
}

/// A batch that no longer needs its text, and waits to reach the log.
pub(super) struct Placed {
    tape: Tape,
    rows: Vec<Result<(Span, u32), Outcome>>,
}

impl<'a> Batch<'a> {
    pub fn new(tape: Tape, passage: &'a Passage, offset: u32, chunk: u32, attempt: u32) -> Self {
        Self { tape, passage, offset, chunk, attempt, placer: Placer::new(), rows: Vec::new() }
    }

    pub fn placed(self) -> Placed {
        Placed { tape: self.tape, rows: self.rows }
    }
}

impl Placed {
    /// Records the batch and adds its rows to `harvest`. Tells whether any row was kept.
    pub async fn settle(
        self,
        world: &impl World,
        source: Id,
        harvest: &mut Harvest,
    ) -> Result<bool, Halt> {
        let positions = self.tape.finish(world, Some(source)).await?;
        let before = harvest.kept.len();
        let of_rows = &positions[positions.len() - self.rows.len()..];
        for (row, &position) in self.rows.into_iter().zip(of_rows) {
            match row {
                Ok((span, fields)) => harvest.kept.push(Kept { span, fields, position }),
                Err(Outcome::Refused) => harvest.refused += 1,
                Err(Outcome::Read) => harvest.declared = true,
                Err(_) => harvest.dropped += 1,
            }
        }
        Ok(harvest.kept.len() > before)
    }
}

impl Placing<'_> {
    pub fn place(&self, batch: &mut Batch, offer: Offer) -> Result<(), Halt> {
        let found = match &offer.checked {
            None => Err(Outcome::Read),
            Some(Checked { flaw: Some(_), .. }) => Err(Outcome::Refused),
            Some(Checked { fields, .. }) => {
                let fields = self.field_sets.borrow_mut().number(fields);
                let found = self.search(batch, &offer, fields);
                found.map(|found| (found, fields)).ok_or(Outcome::Dropped)
            }
        };
        let checked = offer.checked.unwrap_or_else(|| check_fields(&[], |_| None));
        let in_source = |span: Span| span.shifted(batch.offset);
        let kept = found.as_ref().ok().map(|(found, _)| found);
        let span = kept.map(|found| in_source(found.span));
        let facts = QuoteMatched {
            step: self.step,
            chunk: batch.chunk,
            attempt: batch.attempt,
            row: batch.rows.len() as u32,
            outcome: found.as_ref().map_or_else(|outcome| *outcome, |_| Outcome::Kept),
            tier: kept.map(|found| found.tier),
            start: span.map(|span| span.start),
            end: span.map(|span| span.end),
        };
        let (text, given) = match kept.and_then(|found| batch.passage.slice(found.span)) {
            Some(words) if words == offer.quote => (Some(offer.quote), None),
            words => (words.map(str::to_owned), Some(offer.quote)),
        };
        let body = Quote {
            text,
            given,
            given_start: offer.start,
            omitted: kept.iter().flat_map(|found| &found.omitted).copied().map(in_source).collect(),
            fields: checked.fields,
            refused_for: checked.flaw.map(|flaw| flaw.column),
        };
        batch.rows.push(found.map(|(found, fields)| (in_source(found.span), fields)));
        batch.tape.put(Record::Quote { facts, body })
    }

    fn search(&self, batch: &mut Batch, offer: &Offer, fields: u32) -> Option<Match> {
        let (passage, quote) = (batch.passage, offer.quote.as_str());
        let (key, Offer { start, near, .. }) = (fields.into(), offer);
        let ours = batch.placer.place(self.matcher, passage, quote, key, *start, *near);

        // A near match's span is a heuristic's choice, which another release may make otherwise.
        let recorded = batch.tape.upcoming().and_then(|next| near_match(next, batch.offset));
        let agreeable = |theirs: &Match| {
            let same_place = ours
                .as_ref()
                .is_none_or(|ours| is_near(ours.tier) && ours.span.overlaps(theirs.span));
            same_place && self.matcher.check(passage, quote, theirs)
        };
        recorded.filter(agreeable).or(ours)
    }
}

fn is_near(tier: Tier) -> bool {
    matches!(tier, Tier::Gapped | Tier::Fuzzy)
}

/// The gapped or fuzzy match that a record claims, within the passage that starts at `offset`.
fn near_match(recorded: &Recorded, offset: u32) -> Option<Match> {
    let Record::Quote { facts, body } = &recorded.record else { return None };
    let tier = facts.tier.filter(|tier| is_near(*tier))?;
    let within = |start: u32, end: u32| {
        Some(Span { start: start.checked_sub(offset)?, end: end.checked_sub(offset)? })
    };
    let omitted = body.omitted.iter().map(|gap| within(gap.start, gap.end));
    Some(Match {
        span: within(facts.start?, facts.end?)?,
        tier,
        omitted: omitted.collect::<Option<_>>()?,
    })
}
