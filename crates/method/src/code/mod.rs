//! The `code` step: each source is read by a coder, and each row it offers is matched and recorded.

mod calling;
mod fields;
mod keywords;
mod model;
mod placing;
mod prompt;
mod reply;
mod supplied;
mod tally;

use std::cell::RefCell;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use warrant_text::{Keywords, Matcher};

pub use fields::{Checked, Flaw, as_cell, check_fields};
pub use placing::{Offer, place_supplied};
pub use prompt::Prompting;

use crate::coding::Coding;
use crate::corpus::{Corpus, Source, SourceIndex};
use crate::language::{CodeSpec, Coder};
use crate::product::Coded;
use crate::record::StepIndex;
use crate::tape::Tape;
use crate::world::{Halt, World};
use placing::Placing;
use tally::Harvest;

/// The characters of text in hand at once. Many sources in hand let their writes share a commit.
const WINDOW: u64 = 4_000_000;
/// A short source still holds buffers and records, so it weighs at least this.
const LEAST_WEIGHT: u64 = 8_000;

/// One step's reading of its sources.
pub(crate) struct Pass<'a, W> {
    step: StepIndex,
    spec: &'a CodeSpec,
    prompting: &'a Prompting,
    corpus: &'a Corpus,
    world: &'a W,
    placing: Placing<'a>,
}

impl<'a, W: World> Pass<'a, W> {
    pub fn new(
        (prompting, matcher): (&'a Prompting, &'a Matcher),
        step: StepIndex,
        spec: &'a CodeSpec,
        corpus: &'a Corpus,
        world: &'a W,
    ) -> Self {
        let placing = Placing { step, matcher, field_sets: RefCell::default() };
        Self { step, spec, prompting, corpus, world, placing }
    }

    /// `closing` holds, or is given, the record that ends a supplied step.
    pub async fn read(
        self,
        sources: &[SourceIndex],
        closing: &mut Tape,
    ) -> Result<(Coded, Coding), Halt> {
        let characters = sources.iter().map(|&index| u64::from(self.corpus[index].characters));
        self.world.begin_reading(self.step, characters.sum());
        let harvests = match self.spec.coder() {
            Coder::Model => self.each(sources, |source| self.ask_model(source)).await?,
            Coder::Keywords => {
                let dictionary = self.dictionary();
                self.each(sources, |source| self.scan(source, &dictionary)).await?
            }
            Coder::Supplied => {
                let open = closing.upcoming().is_none();
                let mut harvests = self.each(sources, |source| self.take(source, open)).await?;
                self.close(closing, sources, &mut harvests)?;
                harvests
            }
        };
        let field_sets = self.placing.field_sets.into_inner().into_parsed();
        let (coded, coding) = tally::assemble(self.corpus, sources, harvests, field_sets);
        tally::refuse_if_unsound(self.spec, &coded)?;
        Ok((coded, coding))
    }

    /// Reads the sources side by side. After a halt, those in hand still finish, so that no reply
    /// that was paid for is lost.
    async fn each<F: Future<Output = Result<Harvest, Halt>>>(
        &self,
        sources: &[SourceIndex],
        read: impl Fn(&'a Source) -> F,
    ) -> Result<Vec<Harvest>, Halt> {
        let weight = |at: usize| u64::from(self.corpus[sources[at]].characters).max(LEAST_WEIGHT);
        let mut harvests: Vec<Harvest> = sources.iter().map(|_| Harvest::default()).collect();
        let mut in_hand = FuturesUnordered::new();
        let (mut next, mut held, mut halt) = (0, 0, None);
        loop {
            // A replay goes on past a gap, since later sources may have been recorded.
            while matches!(halt, None | Some(Halt::Unrecorded | Halt::Withheld(_)))
                && next < sources.len()
                && (held == 0 || held + weight(next) <= WINDOW)
            {
                let (at, reading) = (next, read(&self.corpus[sources[next]]));
                in_hand.push(async move { (at, reading.await) });
                held += weight(at);
                next += 1;
            }
            let Some((at, outcome)) = in_hand.next().await else { break };
            held -= weight(at);
            match outcome {
                Ok(harvest) => harvests[at] = harvest,
                Err(new) => halt = Some(graver(halt, new)),
            }
        }
        halt.map_or(Ok(harvests), Err)
    }
}

/// A keyword step's lists, and the fields that a hit on each gives.
struct Dictionary {
    keywords: Keywords,
    fields: Vec<Checked>,
    listing: String,
}

/// Of two halts, the one to report: a mismatch outranks all, and a gap in the log nothing.
fn graver(first: Option<Halt>, second: Halt) -> Halt {
    match (first, second) {
        (None | Some(Halt::Unrecorded), second) => second,
        (Some(first @ Halt::Mismatch { .. }), _) => first,
        (Some(_), second @ Halt::Mismatch { .. }) => second,
        (Some(first), _) => first,
    }
}
