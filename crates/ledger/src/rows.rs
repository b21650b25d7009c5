//! A coding's rows. They are read from the log a source at a time, as they are wanted.

use std::borrow::Cow;

use futures::executor::block_on;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::ser::{Error as _, SerializeSeq};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use warrant_log::Id;
use warrant_method::code::{as_cell, check_fields};
use warrant_method::language::{Column, ColumnKind};
use warrant_method::product::Coded;
use warrant_method::record::{FieldSet, Outcome, Record, Recorded, StepIndex};
use warrant_text::{Match, Passage, Span, Tier, marked};

use crate::{ErrorKind, Project, Result};

pub struct Rows<'a> {
    held: Held<'a>,
    most: u64,
    words: bool,
}

enum Held<'a> {
    InLog(InLog<'a>),
    /// As a service sent them.
    Listed(Vec<RowView>),
}

struct InLog<'a> {
    project: &'a Project,
    of_step: (Id, StepIndex),
    /// The positions of the rows that count. Without them, the rows that were set aside are wanted.
    cites: Option<Vec<(u64, u64)>>,
    /// The columns whose values are declared, or are numbers, and so are nobody's words.
    wordless: Vec<Column>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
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
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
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
    /// The rows that count, and those that were dropped or refused.
    pub(crate) fn of(
        project: &'a Project,
        of_step: (Id, StepIndex),
        columns: &[Column],
        coded: Coded,
    ) -> [Self; 2] {
        let in_log = |cites| {
            let wordless = columns.iter().filter(|column| column.kind != ColumnKind::Text);
            Held::InLog(InLog { project, of_step, cites, wordless: wordless.cloned().collect() })
        };
        let set_aside =
            if coded.dropped + coded.refused > 0 { in_log(None) } else { Held::Listed(Vec::new()) };
        [in_log(Some(coded.cites)), set_aside].map(Self::whole)
    }

    fn whole(held: Held<'a>) -> Self {
        Self { held, most: u64::MAX, words: true }
    }

    pub(crate) fn withhold_words(&mut self) {
        self.words = false;
    }

    pub(crate) fn limit(&mut self, most: u64) {
        self.most = most;
    }

    /// Visits the rows by source name and then by place, until `visit` gives false.
    pub fn each(&self, visit: impl FnMut(RowView) -> bool) -> Result<()> {
        self.each_after(None, visit)
    }

    /// As [`Rows::each`], from just after the row that was recorded at the position `after`.
    pub fn each_after(
        &self,
        after: Option<u64>,
        mut visit: impl FnMut(RowView) -> bool,
    ) -> Result<()> {
        let (mut left, mut passing) = (self.most, after);
        let take = |row: RowView| {
            if passing.is_some() {
                passing = passing.filter(|&position| position != row.position);
                return true;
            }
            left -= 1;
            visit(row) && left > 0
        };
        match &self.held {
            _ if self.most == 0 => {}
            Held::InLog(log) => log.each(after, self.words, take)?,
            Held::Listed(rows) => drop(rows.iter().cloned().all(take)),
        }
        match passing.filter(|_| self.most > 0) {
            Some(position) => Err(ErrorKind::NotFound.with(
                format!("the coding has no row at position {position}"),
                "Give the `next` of the page before as `after`.",
            )),
            None => Ok(()),
        }
    }
}

impl InLog<'_> {
    /// Starts at the source of the entry at `from`.
    fn each(
        &self,
        from: Option<u64>,
        words: bool,
        mut visit: impl FnMut(RowView) -> bool,
    ) -> Result<()> {
        let (run, step) = self.of_step;
        let by_name = self.project.read(|views| Ok(views.records_by_name(run, step)?))?;
        let sources = by_name.into_iter().skip_while(|(_, ranges)| {
            from.is_some_and(|from| !ranges.iter().any(|range| range.contains(&from)))
        });
        for (name, ranges) in sources {
            let records = block_on(self.project.records_in(ranges))?;
            let rows = records.into_iter().filter_map(|record| self.row(&name, record));
            let mut rows: Vec<_> =
                rows.map(|row| if words { row } else { self.without_words(row) }).collect();
            rows.sort_by_key(|row| (row.start, row.end));
            if !rows.into_iter().all(&mut visit) {
                break;
            }
        }
        Ok(())
    }

    fn without_words(&self, row: RowView) -> RowView {
        // A refused row's cells are whatever its coder wrote.
        let (cells, columns) =
            (row.fields.parse(), if row.refused_for.is_some() { &[][..] } else { &self.wordless });
        let fields = check_fields(columns, |name| as_cell(cells.get(name)?)).fields;
        RowView { text: None, given: None, fields, ..row }
    }

    fn row(&self, source: &str, Recorded { position, record }: Recorded) -> Option<RowView> {
        let Record::Quote { facts, body } = record else { return None };
        let wanted = match &self.cites {
            Some(cites) => {
                let next = cites.partition_point(|(_, end)| *end <= position);
                cites.get(next).is_some_and(|(start, _)| *start <= position)
            }
            None => matches!(facts.outcome, Outcome::Dropped | Outcome::Refused),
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

impl<'de> Deserialize<'de> for Rows<'_> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        Vec::deserialize(from).map(|rows| Self::whole(Held::Listed(rows)))
    }
}

impl JsonSchema for Rows<'_> {
    fn schema_name() -> Cow<'static, str> {
        "Rows".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<RowView>::json_schema(generator)
    }
}
