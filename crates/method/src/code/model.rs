//! Reading a source with a model, a chunk a call.

use std::collections::BTreeMap;

use futures::future::join_all;
use warrant_text::{Cuts, Passage, check_cuts, cut};

use super::calling::Call;
use super::placing::Batch;
use super::prompt::{Asking, Chunk};
use super::tally::Harvest;
use super::{Pass, graver, reply};
use crate::asking::{Ending, Reply};
use crate::corpus::Source;
use crate::product::WhyUnread;
use crate::record::{Caller, Record, Recorded, SourceCut};
use crate::tape::{Tape, uncalled_for};
use crate::world::{Halt, World};

/// One chunk's records, by attempt.
type Attempts = BTreeMap<u32, Vec<Recorded>>;

impl<W: World> Pass<'_, W> {
    pub(super) async fn ask_model(&self, source: &Source) -> Result<Harvest, Halt> {
        let mut cut_records = Vec::new();
        let mut by_chunk: BTreeMap<u32, Attempts> = BTreeMap::new();
        for recorded in self.world.recall(self.step, Some(source.id)).await? {
            let (chunk, attempt) = match &recorded.record {
                Record::Call { facts, .. } => (facts.chunk, facts.attempt),
                Record::Quote { facts, .. } => (facts.chunk, facts.attempt),
                _ => {
                    cut_records.push(recorded);
                    continue;
                }
            };
            by_chunk.entry(chunk).or_default().entry(attempt).or_default().push(recorded);
        }
        if cut_records.is_empty() {
            none_left(by_chunk.values())?;
        }
        let passage = Passage::new(self.world.text(source).await?);
        let cuts = self.cuts(source, &passage, Tape::new(cut_records)).await?;
        let chunks = Chunk::all(&passage, &cuts);
        drop(passage);

        let reading = chunks.into_iter().map(|chunk| {
            let attempts = by_chunk.remove(&chunk.number).unwrap_or_default();
            self.read_chunk(source, chunk, attempts)
        });
        let outcomes = join_all(reading).await;
        let (mut whole, mut halt) = (Harvest::default(), none_left(by_chunk.values()).err());
        for outcome in outcomes {
            match outcome {
                Ok(part) => whole.absorb(part),
                Err(new) => halt = Some(graver(halt, new)),
            }
        }
        halt.map_or(Ok(whole), Err)
    }

    async fn cuts(&self, source: &Source, passage: &Passage, mut tape: Tape) -> Result<Cuts, Halt> {
        let size = self.spec.chunk_size;
        let cuts = match tape.upcoming() {
            Some(Recorded { position, record: Record::Cut { body, .. } }) => {
                if !check_cuts(passage, size, body) {
                    let problem = "its cuts break the rule for chunks and segments".into();
                    return Err(Halt::Mismatch { position: *position, problem });
                }
                body.clone()
            }
            _ => cut(passage, size),
        };
        tape.put(Record::Cut { facts: SourceCut { step: self.step }, body: cuts.clone() })?;
        tape.finish(self.world, Some(source.id)).await?;
        Ok(cuts)
    }

    async fn read_chunk(
        &self,
        source: &Source,
        chunk: Chunk,
        mut attempts: Attempts,
    ) -> Result<Harvest, Halt> {
        let mut harvest = Harvest { chunks: 1, ..Harvest::default() };
        let (mut asking, mut attempt, mut failures) = (Asking::First, 0, 0);
        // Only what went wrong in this sitting calls for a pause.
        let mut setbacks = 0;
        let is_in_chunk = |quote: &str| {
            !self
                .placing
                .matcher
                .find(&chunk.passage, &self.prompting.without_markers(quote))
                .is_empty()
        };
        let novelty = reply::Novelty { spec: self.spec, is_in_chunk: &is_in_chunk };
        let unread = loop {
            let recorded = attempts.remove(&attempt).unwrap_or_default();
            if recorded.is_empty() {
                none_left([&attempts])?;
            }
            let mut tape = Tape::new(recorded);
            let request = self.prompting.request(self.spec, &chunk, asking);
            let call = Call { chunk: chunk.number, attempt, coder: Caller::Model, request };
            let mut slot = None;
            let live = async |request: &_| {
                let (reply, held) = self.world.ask(request, setbacks).await?;
                slot = Some(held);
                Ok(reply)
            };
            let reply = self.call(&mut tape, call, is_sound, live).await?;

            let rows =
                (reply.ending == Ending::Complete).then(|| reply::rows(&reply.text)).flatten();
            let mut batch = Batch::new(tape, &chunk.passage, chunk.offset, chunk.number, attempt);
            for row in rows.iter().flatten() {
                self.placing
                    .place(&mut batch, reply::offer(row, self.spec, self.prompting, &chunk))?;
            }
            let any_kept = batch.placed().settle(self.world, source.id, &mut harvest).await?;
            setbacks =
                if slot.take().is_some() && !reply.ending.is_answer() { setbacks + 1 } else { 0 };
            attempt += 1;

            let wanted_more = |rows: &[_]| matches!(asking, Asking::Within(room) if novelty.wanted_more(rows, room));
            let fault = match (reply.ending, rows) {
                (Ending::Complete, Some(rows)) if wanted_more(&rows) => WhyUnread::Truncated,
                (Ending::Complete, Some(rows)) if any_kept || rows.is_empty() => break None,
                (Ending::Complete, Some(_)) => WhyUnread::NoRowKept,
                (Ending::Complete, None) => WhyUnread::Unreadable,
                (Ending::Truncated, _) => WhyUnread::Truncated,
                (Ending::Declined, _) => break Some(WhyUnread::Declined),
                (Ending::Rejected, _) => break Some(WhyUnread::Rejected),
                (Ending::Failed, _) if failures + 1 >= self.prompting.tries => {
                    break Some(WhyUnread::Failed);
                }
                (Ending::Failed, _) => {
                    failures += 1;
                    continue;
                }
                // Neither says anything about the chunk. The world decides how long to go on.
                (Ending::Throttled | Ending::Unavailable, _) => continue,
            };
            if asking != Asking::First {
                break Some(fault);
            }
            let looped =
                (fault == WhyUnread::Truncated).then(|| novelty.room_after_loop(&reply.text));
            (asking, failures) = (looped.flatten().map_or(Asking::Again(fault), Asking::Within), 0);
        };
        none_left([&attempts])?;
        harvest.unread.extend(unread.map(|why| (chunk.number, why)));
        self.world.has_read(chunk.passage.chars().into());
        Ok(harvest)
    }
}

/// A finished reply that is not the JSON asked for is the server's fault, not the model's reading.
fn is_sound(reply: &Reply) -> bool {
    reply.ending == Ending::Truncated || reply::rows(&reply.text).is_some()
}

fn none_left<'a>(chunks: impl IntoIterator<Item = &'a Attempts>) -> Result<(), Halt> {
    let extra = chunks.into_iter().flat_map(Attempts::values).flatten().next();
    extra.map_or(Ok(()), |extra| Err(uncalled_for(extra)))
}
