//! `warrant match`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use warrant_formats::{Names, QuoteRow, read_documents, read_quotes};
use warrant_ledger::{ErrorKind, Result};
use warrant_text::{Match, MatchRule, Matcher, Passage, Placer, Span, marked};

use crate::context::Context;
use crate::output::{Output, excerpt, say};

const DROPPED: &str = "dropped";

#[derive(Serialize)]
struct Located<'a> {
    quotes: Vec<Quote<'a>>,
}

#[derive(Serialize)]
struct Quote<'a> {
    line: u64,
    source: &'a str,
    tier: &'static str,
    start: Option<u32>,
    end: Option<u32>,
    /// The source's own words over the whole span.
    text: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    omitted: Vec<Span>,
    #[serde(skip)]
    given: &'a str,
    #[serde(skip)]
    found: Option<(&'a Passage, Match)>,
}

pub fn locate(context: &mut Context, table: &Path, sources: PathBuf) -> Result<()> {
    let (rows, found) = (read_quotes(table)?, read_documents(std::slice::from_ref(&sources))?);
    found.warnings.iter().for_each(|warning| context.out.warn(warning));
    let passages =
        found.documents.into_iter().map(|document| (document.name, Passage::new(document.text)));
    let passages: HashMap<_, _> = passages.collect();
    let (names, matcher) = (Names::new(passages.keys()), Matcher::new(&MatchRule::default()));

    // As in a run, rows take turns at a repeated phrase only if they share their source and codes.
    let (mut placer, mut keys) = (Placer::new(), HashMap::new());
    let mut quotes = Vec::with_capacity(rows.len());
    for QuoteRow { line, source, quote, start, cells } in &rows {
        let (source, passage) = names
            .resolve(source)
            .and_then(|name| passages.get_key_value(name))
            .ok_or_else(|| {
                ErrorKind::NotFound.with(
                    format!(
                        "{}, line {line}: {} has no document named {source:?}",
                        table.display(),
                        sources.display()
                    ),
                    "A source is named by its file's stem, and only .txt and .md files are read.",
                )
            })?;
        let next_key = keys.len() as u64;
        let key = *keys.entry((source, cells)).or_insert(next_key);
        let found = placer.place(&matcher, passage, quote, key, *start, None);
        quotes.push(Quote {
            line: *line,
            source,
            tier: found.as_ref().map_or(DROPPED, |found| found.tier.as_str()),
            start: found.as_ref().map(|found| found.span.start),
            end: found.as_ref().map(|found| found.span.end),
            text: found.as_ref().and_then(|found| passage.slice(found.span)),
            omitted: found.iter().flat_map(|found| &found.omitted).copied().collect(),
            given: quote,
            found: found.map(|found| (passage, found)),
        });
    }
    context.out.reply(&Located { quotes }, tell);
    Ok(())
}

fn tell(out: &mut Output, Located { quotes }: &Located) {
    let rows = quotes.iter().map(|quote| {
        let (place, words) = match &quote.found {
            Some((passage, found)) => {
                (format!("{}..{}", found.span.start, found.span.end), marked(passage, found))
            }
            None => (String::new(), excerpt(quote.given, 200)),
        };
        vec![format!("line {}", quote.line), quote.source.into(), quote.tier.into(), place, words]
    });
    out.table("", &rows.collect::<Vec<_>>());
    let count =
        |tier: &str| format!("{} {tier}", quotes.iter().filter(|quote| quote.tier == tier).count());
    say!(out, "{}.", ["exact", "canonical", "gapped", "fuzzy", DROPPED].map(count).join(", "));
}
