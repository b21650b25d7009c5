//! `warrant init`.

use std::io::Write;
use std::path::Path;

use serde_json::json;
use warrant_ledger::{FOLDER_NAME, Home, Ledger, Result};

use crate::context::{Context, here};
use crate::output::say;

const STARTER: &str = include_str!("../../demo/starter.yaml");
const STARTER_FILE: &str = "workflow.yaml";

pub fn init(context: &mut Context, name: Option<String>) -> Result<()> {
    let here = here()?;
    let ledger = context.named_ledger();
    let ledger = ledger.unwrap_or_else(|| Ledger::at(&here.join(FOLDER_NAME), Home::from_env()));
    let name = name.or(context.project_name().map(String::from)).unwrap_or_else(|| name_of(&here));
    let project = ledger.create_project(&name)?;
    let (key, key_file) = (project.key()?.to_string(), project.key_path()?);

    // Someone's own file of that name is never touched.
    let starter = std::fs::File::create_new(STARTER_FILE)
        .and_then(|mut file| file.write_all(STARTER.as_bytes()));
    let reply = json!({
        "project": name,
        "ledger": ledger.folder().to_string_lossy(),
        "key": key,
        "key_file": key_file.to_string_lossy(),
        "workflow": starter.is_ok().then_some(STARTER_FILE),
    });
    context.out.reply(&reply, |out, _| {
        say!(out, "Started the project {name} in {}.", ledger.folder().display());
        say!(
            out,
            "Its private key is {}. Back it up: nothing can be added without it.",
            key_file.display()
        );
        say!(out);
        say!(out, "Next:");
        let edit = if starter.is_ok() {
            "after editing this starter, see what it would do"
        } else {
            "see what a workflow would do"
        };
        out.table(
            "  ",
            &[
                vec!["warrant source add FOLDER".into(), "add your .txt and .md files".into()],
                vec![format!("warrant check {STARTER_FILE}"), edit.into()],
                vec![format!("warrant run {STARTER_FILE}"), "register it and run it".into()],
            ],
        );
    });
    Ok(())
}

fn name_of(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name: String =
        name.trim_start_matches(|c: char| !c.is_alphanumeric()).chars().take(60).collect();
    if name.is_empty() { "project".into() } else { name }
}
