//! Rows that people or another tool made. Their quotes are matched like any other.

use std::collections::{HashMap, HashSet};

use warrant_text::Passage;

use super::fields::as_cell;
use super::placing::{Batch, Offer};
use super::tally::Harvest;
use super::{Checked, Pass, check_fields};
use crate::corpus::{Source, SourceIndex};
use crate::product::WhyUnread;
use crate::record::{Outcome, Record, Recorded};
use crate::tape::{Tape, uncalled_for};
use crate::world::{Halt, World};

impl<W: World> Pass<'_, W> {
    /// Checks the rows that the log holds for `source`. If it holds none and the step is `open`,
    /// records those that wait.
    pub(super) async fn take(&self, source: &Source, open: bool) -> Result<Harvest, Halt> {
        let recorded = self.world.recall(self.step, Some(source.id)).await?;
        let waiting = match open && recorded.is_empty() {
            true => self.world.supplied(self.step, source.id),
            false => Vec::new(),
        };
        let mut harvest = Harvest { chunks: 1, ..Harvest::default() };
        if !(recorded.is_empty() && waiting.is_empty()) {
            let passage = Passage::new(self.world.text(source).await?);
            let mut checked = HashMap::new();
            let mut waiting = waiting.into_iter();
            for recorded in batches(recorded) {
                let mut batch = Batch::new(Tape::new(recorded), &passage, 0, 0, 0);
                while let Some(next) = batch.tape.upcoming() {
                    let offer = self.offered_again(next, &mut checked)?;
                    self.placing.place(&mut batch, offer)?;
                }
                waiting.try_for_each(|offer| self.placing.place(&mut batch, offer))?;
                batch.placed().settle(self.world, source.id, &mut harvest).await?;
            }
        }
        self.world.has_read(source.characters.into());
        Ok(harvest)
    }

    /// The row as its supplier gave it.
    fn offered_again(
        &self,
        recorded: &Recorded,
        known: &mut HashMap<String, Checked>,
    ) -> Result<Offer, Halt> {
        let Record::Quote { facts, body } = &recorded.record else {
            return Err(uncalled_for(recorded));
        };
        if facts.outcome == Outcome::Read {
            return Ok(Offer::declaring_read());
        }
        let checked = known.get(body.fields.json()).cloned().unwrap_or_else(|| {
            let cells = body.fields.parse();
            let checked = check_fields(&self.spec.columns, |name| as_cell(cells.get(name)?));
            known.insert(body.fields.json().to_owned(), checked.clone());
            checked
        });
        let quote = body.given.as_ref().or(body.text.as_ref()).cloned().unwrap_or_default();
        Ok(Offer { quote, start: body.given_start, near: None, checked: Some(checked) })
    }

    /// Ends the step, and marks as unread each source that has no kept row and no declaration.
    pub(super) fn close(
        &self,
        tape: &mut Tape,
        sources: &[SourceIndex],
        harvests: &mut [Harvest],
    ) -> Result<(), Halt> {
        let (facts, body) = match tape.upcoming().map(|recorded| &recorded.record) {
            Some(Record::Closed { facts, body }) => (*facts, body.clone()),
            _ => self.world.closing(self.step).ok_or(Halt::Waiting)?,
        };
        let declared: HashSet<_> = body.read.iter().collect();
        for (&source, harvest) in sources.iter().zip(harvests) {
            let offered = harvest.dropped + harvest.refused > 0;
            let declared =
                harvest.declared || facts.all_read || declared.contains(&self.corpus[source].id);
            // A declaration says that nothing was found, which rows that all failed contradict.
            match (harvest.kept.is_empty(), offered, declared) {
                (true, true, _) => harvest.unread.push((0, WhyUnread::NoRowKept)),
                (true, false, false) => harvest.unread.push((0, WhyUnread::NotSupplied)),
                _ => {}
            }
        }
        tape.put(Record::Closed { facts, body })
    }
}

/// Splits at each row 0. There is always one batch, which is empty if nothing was recorded.
fn batches(mut recorded: Vec<Recorded>) -> Vec<Vec<Recorded>> {
    let opens =
        |next: &Recorded| matches!(next.record, Record::Quote { facts, .. } if facts.row == 0);
    let mut batches = Vec::new();
    while let Some(start) = recorded.iter().rposition(opens).filter(|&start| start > 0) {
        batches.push(recorded.split_off(start));
    }
    batches.push(recorded);
    batches.reverse();
    batches
}
