//! `warrant init`.

use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};
use warrant_ledger::{FOLDER_NAME, Home, Ledger, Result};
use warrant_server::wire::CreatedProject;

use crate::context::{Context, here};
use crate::output::{say, when};
use crate::remote::Remote;

const STARTER: &str = include_str!("../../demo/starter.yaml");
const STARTER_FILE: &str = "workflow.yaml";

/// What there is to say of a new project, to programs and to people.
struct Started {
    reply: Value,
    lines: Vec<String>,
}

pub fn init(context: &mut Context, name: Option<String>) -> Result<()> {
    let (here, server) = (here()?, context.server()?);
    let addressed = server.as_ref().and_then(|(_, project)| project.as_deref());
    let name = name.or(addressed.or(context.project_name()).map(String::from));
    let name = name.unwrap_or_else(|| name_of(&here));
    let Started { mut reply, lines } = match server {
        Some((server, _)) => start_on(&server, &name),
        None => {
            let of_folder = || Ledger::at(&here.join(FOLDER_NAME), Home::from_env());
            start_in(&context.named_ledger().unwrap_or_else(of_folder), &name)
        }
    }?;

    // Someone's own file of that name is never touched.
    let starter = std::fs::File::create_new(STARTER_FILE)
        .and_then(|mut file| file.write_all(STARTER.as_bytes()));
    reply["workflow"] = starter.is_ok().then_some(STARTER_FILE).into();
    context.out.reply(&reply, |out, _| {
        lines.iter().for_each(|line| out.line(line));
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

fn start_in(ledger: &Ledger, name: &str) -> Result<Started> {
    let project = ledger.create_project(name)?;
    let (folder, key_file) = (ledger.folder().to_string_lossy(), project.key_path()?);
    let (key, key_file) = (project.key()?.to_string(), key_file.to_string_lossy());
    Ok(Started {
        reply: json!({"project": name, "ledger": folder, "key": key, "key_file": key_file}),
        lines: vec![
            format!("Started the project {name} in {folder}."),
            format!("Its private key is {key_file}. Back it up: nothing can be added without it."),
        ],
    })
}

fn start_on(server: &Remote, name: &str) -> Result<Started> {
    let CreatedProject { project, key, owner } = server.post(&[], &json!({"name": name}))?;
    let (url, token, until) = (server.url(&[&project])?, owner.token, when(&owner.view.expires));
    Ok(Started {
        reply: json!({"project": name, "url": url.as_str(), "key": key, "token": token}),
        lines: vec![
            format!("Started the project {name} at {url}."),
            format!("Your owner's token for it lasts until {until}, and cannot be shown again:"),
            format!("  {token}"),
            "Put the address in WARRANT_SERVER and the token in WARRANT_TOKEN.".into(),
        ],
    })
}

fn name_of(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name: String =
        name.trim_start_matches(|c: char| !c.is_alphanumeric()).chars().take(60).collect();
    if name.is_empty() { "project".into() } else { name }
}
