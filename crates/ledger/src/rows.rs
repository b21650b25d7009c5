//! A coding's rows. They are read from the log a source at a time, as they are wanted.

use std::ops::Range;

use futures::executor::block_on;
use serde::ser::{Error as _, SerializeSeq};
use serde::{Serialize, Serializer};
use warrant_log::Id;
use warrant_method::record::{FieldSet, Outcome, Record, Recorded, StepIndex};
use warrant_text::{Match, Passage, Span, Tier, marked};

use crate::{Project, Result};

pub struct Rows<'a> {
    project: &'a Project,
    of_step: (Id, StepIndex),
    wanted: Wanted,
}

enum Wanted {
    Cited(Vec<(u64, u64)>),
    SetAside,
    Nothing,
}

#[derive(Debug, Clone, Serialize)]
pub struct RowView {
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<u32>,
    /// The source's own words over the whole span.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    pub fields: FieldSet,
    /// The coder's version, where it is not `text`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub given: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused_for: Option<String>,
    pub position: u64,
}

impl RowView {
    /// The source's words, with those that the coder left out in brackets.
    pub fn marked(&self) -> Option<String> {
        let (passage, start) = (Passage::new(self.text.as_deref()?), self.start?);
        let within = |gap: &Span| Span {
            start: gap.start.saturating_sub(start),
            end: gap.end.saturating_sub(start),
        };
        let span = Span { start: 0, end: passage.chars() };
        Some(marked(
            &passage,
            &Match { span, tier: self.tier?, omitted: self.omitted.iter().map(within).collect() },
        ))
    }
}

impl<'a> Rows<'a> {
    pub(crate) fn cited(
        project: &'a Project,
        of_step: (Id, StepIndex),
        cites: Vec<(u64, u64)>,
    ) -> Self {
        Self { project, of_step, wanted: Wanted::Cited(cites) }
    }

    pub(crate) fn set_aside(project: &'a Project, of_step: (Id, StepIndex), any: bool) -> Self {
        Self { project, of_step, wanted: if any { Wanted::SetAside } else { Wanted::Nothing } }
    }

    /// Visits the rows by source name and then by place, until `visit` gives false.
    pub fn each(&self, mut visit: impl FnMut(RowView) -> bool) -> Result<()> {
        if matches!(self.wanted, Wanted::Nothing) {
            return Ok(());
        }
        let (run, step) = self.of_step;
        let stretches = self.project.read(|views| Ok(views.records_by_source(run, step)?))?;
        for of_source in stretches.chunk_by(|a, b| a.0 == b.0) {
            let ranges: Vec<Range<u64>> =
                of_source.iter().map(|(_, range)| range.clone()).collect();
            let records = block_on(self.project.records_in(ranges))?;
            let mut rows: Vec<_> =
                records.into_iter().filter_map(|r| self.row(&of_source[0].0, r)).collect();
            rows.sort_by_key(|row| (row.start, row.end));
            if !rows.into_iter().all(&mut visit) {
                break;
            }
        }
        Ok(())
    }

    fn row(&self, source: &str, Recorded { position, record }: Recorded) -> Option<RowView> {
        let Record::Quote { facts, body } = record else { return None };
        let wanted = match &self.wanted {
            Wanted::Cited(cites) => {
                let next = cites.partition_point(|(_, end)| *end <= position);
                cites.get(next).is_some_and(|(start, _)| *start <= position)
            }
            Wanted::SetAside | Wanted::Nothing => facts.outcome != Outcome::Kept,
        };
        wanted.then(|| RowView {
            source: source.into(),
            start: facts.start,
            end: facts.end,
            text: body.text,
            tier: facts.tier,
            fields: body.fields,
            given: body.given,
            omitted: body.omitted,
            refused_for: body.refused_for.map(|column| column.to_string()),
            position,
        })
    }
}

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        let (mut list, mut written) = (to.serialize_seq(None)?, Ok(()));
        let read = self.each(|row| {
            written = list.serialize_element(&row);
            written.is_ok()
        });
        read.map_err(S::Error::custom).and(written).and_then(|()| list.end())
    }
}
