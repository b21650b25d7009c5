//! `warrant source`.

use std::collections::BTreeSet;
use std::io::IsTerminal;

use serde_json::json;
use warrant_formats::{read_attributes, read_documents};
use warrant_ledger::{AttributeReader, Files, Result, SourcesChanged};
use warrant_method::account::counted;

use super::status::tell_stale;
use crate::arguments::AddArguments;
use crate::backend::Backend;
use crate::context::Context;
use crate::output::{Output, inert, say, some_of};

pub fn add(context: &mut Context, arguments: AddArguments) -> Result<()> {
    let project = context.backend()?;
    let (changed, notes) = add_files(&project, &arguments)?;
    notes.iter().for_each(|note| context.out.warn(note));
    let mut reply = json!(changed);
    reply["notes"] = json!(notes);
    context.out.reply(&reply, |out, _| tell_changes(out, &changed));
    tell_stale(&mut context.out, &project)
}

/// Gives what changed, and what the person should know about their files.
pub fn add_files(
    project: &Backend,
    arguments: &AddArguments,
) -> Result<(SourcesChanged, Vec<String>)> {
    let attributes = arguments.attributes.as_ref().map(|path| {
        let read: AttributeReader = Box::new(|names| read_attributes(path, names));
        (path.display().to_string(), read)
    });
    let background = (arguments.background || arguments.evidence).then_some(arguments.background);
    let files = Files { found: read_documents(&arguments.paths)?, attributes, background };
    let (command, notes) = files.into_command(|| project.sources())?;
    Ok((project.add_sources(command)?, notes))
}

pub fn tell_changes(out: &mut Output, changed: &SourcesChanged) {
    let SourcesChanged { added, revised, described, unchanged } = changed;
    let outcomes = [
        ("Added", added),
        ("Revised", revised),
        ("Changed the description of", described),
        ("Left unchanged", unchanged),
    ];
    for (outcome, names) in outcomes.iter().filter(|(_, names)| !names.is_empty()) {
        say!(out, "{outcome} {}: {}.", counted(names.len(), "source", "sources"), some_of(names));
    }
    if outcomes.iter().all(|(_, names)| names.is_empty()) {
        say!(out, "Nothing changed.");
    }
}

pub fn list(context: &mut Context) -> Result<()> {
    #[derive(serde::Serialize)]
    struct Listing {
        sources: Vec<warrant_ledger::SourceView>,
    }
    let listing = Listing { sources: context.backend()?.sources()? };
    context.out.reply(&listing, |out, Listing { sources }| {
        if sources.is_empty() {
            return say!(out, "No sources yet. Add some with `warrant source add FOLDER`.");
        }
        let columns: BTreeSet<_> =
            sources.iter().flat_map(|source| source.attributes.keys()).collect();
        let heading = ["source", "characters"].map(String::from).into_iter();
        let mut rows = vec![heading.chain(columns.iter().map(|&column| column.clone())).collect()];
        rows.extend(sources.iter().map(|source| {
            let name =
                format!("{}{}", source.name, if source.background { " (background)" } else { "" });
            let cells = columns
                .iter()
                .map(|&column| source.attributes.get(column).cloned().unwrap_or_default());
            [name, source.characters.to_string()].into_iter().chain(cells).collect()
        }));
        out.table("", &rows);
    });
    Ok(())
}

pub fn text(context: &mut Context, name: &str) -> Result<()> {
    let (source, text) = context.backend()?.source_text(name)?;
    let mut reply = json!(source);
    reply["text"] = text.as_str().into();
    context.out.reply(&reply, |out, _| match std::io::stdout().is_terminal() {
        true => text.lines().for_each(|line| out.line(inert(line))),
        // A program gets the very characters that offsets count.
        false => out.raw(&text),
    });
    Ok(())
}

pub fn remove(context: &mut Context, names: &[String]) -> Result<()> {
    let project = context.backend()?;
    let removed = project.remove_sources(names)?;
    context.out.reply(&json!({"removed": removed}), |out, _| {
        say!(out, "Removed {}: {}.", counted(removed.len(), "source", "sources"), some_of(&removed));
        say!(out, "Later runs will not read what was removed. Its text stays on the log, for the runs that did.");
    });
    tell_stale(&mut context.out, &project)
}
