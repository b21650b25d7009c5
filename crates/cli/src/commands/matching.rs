//! `warrant match`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use warrant_formats::{Names, read_documents, read_quotes};
use warrant_ledger::{ErrorKind, Located, Result};
use warrant_text::{Passage, marked};

use crate::context::Context;
use crate::output::{Output, excerpt, say};

pub fn locate(context: &mut Context, table: &Path, sources: PathBuf) -> Result<()> {
    context.refuse_server("match")?;
    let (rows, found) = (read_quotes(table)?, read_documents(std::slice::from_ref(&sources))?);
    found.warnings.iter().for_each(|warning| context.out.warn(warning));
    let passages =
        found.documents.into_iter().map(|document| (document.name, Passage::new(document.text)));
    let passages: HashMap<_, _> = passages.collect();
    let names = Names::new(passages.keys());
    let located = warrant_ledger::locate(&rows, |row| {
        let found = names.resolve(&row.source).and_then(|name| passages.get_key_value(name));
        found.map(|(name, passage)| (name.as_str(), passage)).ok_or_else(|| {
            let (table, sources) = (table.display(), sources.display());
            ErrorKind::NotFound.with(
                format!(
                    "{table}, line {}: {sources} has no document named {:?}",
                    row.line, row.source
                ),
                "A source is named by its file's stem, and only .txt and .md files are read.",
            )
        })
    })?;
    context.out.reply(&located, tell);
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
    say!(out, "{}.", ["exact", "canonical", "gapped", "fuzzy", "dropped"].map(count).join(", "));
}
