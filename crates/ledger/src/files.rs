//! Turns documents and a table of attributes, from a disk or an upload, into one command.

use std::collections::BTreeSet;

use warrant_formats::{AttributeTable, Found};
use warrant_method::account::some_of;

use crate::{AddSources, Described, ErrorKind, NewText, Result, SourceView};

/// Reads the table, given the names that its rows may have.
pub type AttributeReader<'a> =
    Box<dyn FnOnce(&[&str]) -> std::result::Result<AttributeTable, warrant_formats::Error> + 'a>;

pub struct Files<'a> {
    pub found: Found,
    /// The table's name, for messages, and how to read it.
    pub attributes: Option<(String, AttributeReader<'a>)>,
    /// For every document found.
    pub background: Option<bool>,
}

impl Files<'_> {
    /// Also gives what the person should know about their files. `standing` lists the project's sources.
    pub fn into_command(
        self,
        standing: impl FnOnce() -> Result<Vec<SourceView>>,
    ) -> Result<(AddSources, Vec<String>)> {
        let Self { found: Found { documents, skipped, warnings }, attributes, background } = self;
        let skipped =
            skipped.iter().map(|file| format!("skipped {}: {}", file.path.display(), file.reason));
        let mut notes: Vec<_> = skipped.chain(warnings).collect();
        if documents.is_empty() && (attributes.is_none() || !notes.is_empty()) {
            let message =
                format!("there is no text or Markdown document to add\n  {}", some_of(&notes));
            return Err(ErrorKind::Invalid
                .with(message.trim_end(), "Save the documents as .txt or .md files."));
        }
        let texts = documents.into_iter().map(|file| NewText { name: file.name, text: file.text });
        let mut command = AddSources { texts: texts.collect(), ..AddSources::default() };

        if let Some((file, read)) = attributes {
            let (standing, new) =
                (standing()?, command.texts.iter().map(|text| text.name.as_str()));
            let names: BTreeSet<_> =
                new.clone().chain(standing.iter().map(|source| source.name.as_str())).collect();
            let table = read(&Vec::from_iter(names))?;
            for mut row in table.rows {
                let cells = table
                    .columns
                    .iter()
                    .map(|column| (column.clone(), row.attributes.remove(column)));
                let described =
                    Described { attributes: cells.collect(), background: row.background };
                command.descriptions.insert(row.source, described);
            }
            let rowless = new
                .filter(|name| !command.descriptions.contains_key(*name))
                .map(String::from)
                .collect();
            for (names, fault) in
                [(table.unmatched, "has rows that name no source"), (rowless, "has no row for")]
            {
                notes.extend(
                    (!names.is_empty()).then(|| format!("{file} {fault}: {}", some_of(&names))),
                );
            }
            notes.extend(table.warnings);
        }
        for text in command.texts.iter().filter(|_| background.is_some()) {
            command.descriptions.entry(text.name.clone()).or_default().background = background;
        }
        Ok((command, notes))
    }
}
