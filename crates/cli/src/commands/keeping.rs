//! `warrant export`, `warrant key` and `warrant rebuild`.

use std::path::Path;

use serde_json::json;
use warrant_audit::bundle::{Bundle, Written};
use warrant_ledger::{Error, ErrorKind, Result};
use warrant_method::account::counted;

use crate::backend::Backend;
use crate::context::Context;
use crate::output::say;

pub fn export(context: &mut Context, path: &Path) -> Result<()> {
    let project = context.backend()?;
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
pub fn write_bundle(project: &Backend, path: &Path) -> Result<Written> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    check_destination(project, path, folder)?;
    let failed = |error: &dyn std::fmt::Display| Error::io("write", path, error);
    let mut file = tempfile::NamedTempFile::new_in(folder).map_err(|e| failed(&e.kind()))?;
    let written = project.export(&mut file, path)?;
    file.as_file().sync_all().map_err(|e| failed(&e))?;
    file.persist(path).map_err(|e| failed(&e.error))?;
    Ok(written)
}

fn check_destination(project: &Backend, path: &Path, folder: &Path) -> Result<()> {
    let shown = path.display();
    let (message, help) = if path == Path::new("-") {
        ("a bundle cannot go to standard output".into(), "Name a file, such as bundle.zip.")
    } else if project.holds(path) || path.exists() && !path.is_file() {
        let help = "Name a file outside the ledger, such as bundle.zip.";
        (format!("{shown} is not a place for a bundle"), help)
    } else if !folder.is_dir() {
        let help = "Make the folder first, or choose another.";
        (format!("the folder {} does not exist", folder.display()), help)
    } else if path.exists() && Bundle::open(path).is_err() {
        let help = "Choose another name. Only an earlier bundle is ever replaced.";
        (format!("{shown} already exists, and is not a bundle"), help)
    } else {
        return Ok(());
    };
    Err(ErrorKind::Invalid.with(message, help))
}

pub fn key(context: &mut Context) -> Result<()> {
    let key = context.backend()?.key()?.to_string();
    context.out.reply(&json!({"key": key}), |out, _| out.line(&key));
    Ok(())
}

pub fn rebuild(context: &mut Context) -> Result<()> {
    let entries = context.backend()?.rebuild()?;
    context.out.reply(&json!({"entries": entries}), |out, _| {
        say!(out, "Made every view again from {}.", counted(entries, "entry", "entries"));
    });
    Ok(())
}
