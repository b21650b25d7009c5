//! `warrant export`, `warrant key` and `warrant rebuild`.

use std::path::Path;

use serde_json::json;
use warrant_audit::bundle::{self, Written};
use warrant_ledger::{Error, ErrorKind, Project, Result};
use warrant_method::account::counted;

use crate::context::Context;
use crate::output::say;

pub fn export(context: &mut Context, path: &Path) -> Result<()> {
    let project = context.project()?;
    let (written, key) = (write_bundle(&project, path)?, project.key()?);
    let reply = json!({
        "bundle": path.to_string_lossy(),
        "entries": written.entries,
        "bodies": written.bodies,
        "key": key.to_string(),
    });
    context.out.reply(&reply, |out, _| {
        say!(out, "Wrote {} to {}.", counted(written.entries, "entry", "entries"), path.display());
        say!(out, "It holds the full text of every source ever added, so share it as you would the interviews.");
        say!(out, "Send the key by another route. The auditor then runs:");
        say!(out, "  warrant audit {} --key {key}", path.display());
    });
    Ok(())
}

/// The file appears whole or not at all.
pub fn write_bundle(project: &Project, path: &Path) -> Result<Written> {
    if project.holds(path) || path.exists() && !path.is_file() {
        let message = format!("{} is not a place for a bundle", path.display());
        return Err(
            ErrorKind::Invalid.with(message, "Name a file outside the ledger, such as bundle.zip.")
        );
    }
    let failed = |error: &dyn std::fmt::Display| Error::io("write", path, error);
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let mut file = tempfile::NamedTempFile::new_in(folder.unwrap_or(Path::new(".")))
        .map_err(|e| failed(&e.kind()))?;
    let written = bundle::write(&mut project.log()?, file.as_file_mut()).map_err(|e| failed(&e))?;
    file.as_file().sync_all().map_err(|e| failed(&e))?;
    file.persist(path).map_err(|e| failed(&e.error))?;
    Ok(written)
}

pub fn key(context: &mut Context) -> Result<()> {
    let key = context.project()?.key()?.to_string();
    context.out.reply(&json!({"key": key}), |out, _| out.line(&key));
    Ok(())
}

pub fn rebuild(context: &mut Context) -> Result<()> {
    let entries = context.project()?.rebuild()?;
    context.out.reply(&json!({"entries": entries}), |out, _| {
        say!(out, "Made every view again from {}.", counted(entries, "entry", "entries"));
    });
    Ok(())
}
