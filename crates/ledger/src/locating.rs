//! Finds quotes in texts, and records nothing.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;
use warrant_formats::QuoteRow;
use warrant_text::{Match, MatchRule, Matcher, Passage, Placer, Span};

use crate::{Project, Result};

#[derive(Serialize, JsonSchema)]
pub struct Located<'a> {
    /// In the order in which they were given.
    pub quotes: Vec<LocatedQuote<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct LocatedQuote<'a> {
    pub line: u64,
    pub source: &'a str,
    /// `exact`, `canonical`, `gapped`, `fuzzy` or `dropped`.
    pub tier: &'static str,
    pub start: Option<u32>,
    pub end: Option<u32>,
    /// The source's own words over the whole span.
    pub text: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<Span>,
    #[serde(skip)]
    pub given: &'a str,
    #[serde(skip)]
    pub found: Option<(&'a Passage, Match)>,
}

/// `source` gives the name and text that a row means.
pub fn locate<'a>(
    rows: &'a [QuoteRow],
    source: impl Fn(&QuoteRow) -> Result<(&'a str, &'a Passage)>,
) -> Result<Located<'a>> {
    let matcher = Matcher::new(&MatchRule::default());
    // As in a run, rows take turns at a repeated phrase only if they share their source and codes.
    let (mut placer, mut keys) = (Placer::new(), HashMap::new());
    let quotes = rows.iter().map(|row| {
        let (source, passage) = source(row)?;
        let next_key = keys.len() as u64;
        let key = *keys.entry((source, &row.cells)).or_insert(next_key);
        let found = placer.place(&matcher, passage, &row.quote, key, row.start, None);
        Ok(LocatedQuote {
            line: row.line,
            source,
            tier: found.as_ref().map_or("dropped", |found| found.tier.as_str()),
            start: found.as_ref().map(|found| found.span.start),
            end: found.as_ref().map(|found| found.span.end),
            text: found.as_ref().and_then(|found| passage.slice(found.span)),
            omitted: found.iter().flat_map(|found| &found.omitted).copied().collect(),
            given: &row.quote,
            found: found.map(|found| (passage, found)),
        })
    });
    Ok(Located { quotes: quotes.collect::<Result<_>>()? })
}

impl Project {
    /// Finds quotes in the project's own sources, and passes the outcome to `take`.
    pub fn locate<T>(&self, rows: &[QuoteRow], take: impl FnOnce(Located) -> T) -> Result<T> {
        let mut texts = HashMap::new();
        for row in rows {
            if !texts.contains_key(&row.source) {
                let (source, text) = self.source_text(&row.source)?;
                texts.insert(&row.source, (source.name, Passage::new(text)));
            }
        }
        locate(rows, |row| Ok((&texts[&row.source].0, &texts[&row.source].1))).map(take)
    }
}
