//! `warrant demo`: the whole story, on an invented programme, through the real commands' own code.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde_json::json;
use warrant_audit::bundle::Bundle;
use warrant_ledger::{Actor, Error, FOLDER_NAME, Home, Ledger, Reference, Result};

use super::{answers, audit, keeping, show, source, status, workflows};
use crate::arguments::AddArguments;
use crate::backend::{Backend, RunOptions};
use crate::context::Context;
use crate::output::{Output, say};

macro_rules! embedded {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../../demo/", $path)))),*] };
}

const FILES: &[(&str, &str)] = embedded![
    "attributes.csv",
    "terms-of-reference.md",
    "workflow.yaml",
    "interviews/agnes.md",
    "interviews/baraka.md",
    "interviews/dorcas.md",
    "interviews/elias.md",
    "interviews/faith.md",
    "interviews/gideon.md",
    "interviews/halima.md",
    "interviews/isaac.md",
    "interviews/joyce.md",
    "interviews/musa.md",
    "interviews/naomi.md",
    "interviews/peter.md",
];
const WORKFLOW: &str = include_str!("../../demo/workflow.yaml");
const CORRECTION: (&str, &str) = ("interviews/halima.md", include_str!("../../demo/correction.md"));

pub fn demo(context: &mut Context) -> Result<ExitCode> {
    context.refuse_server("demo")?;
    let folder = new_folder()?;
    FILES.iter().try_for_each(|file| write(&folder, file))?;
    // A ledger that holds real work is never given a second project unasked.
    let named = context
        .named_ledger()
        .filter(|ledger| ledger.projects().is_ok_and(|names| names.is_empty()));
    let ledger = named.unwrap_or_else(|| Ledger::at(&folder.join(FOLDER_NAME), Home::from_env()));
    let project = Backend::local(ledger.create_project("demo")?, Actor::named("Demo Evaluator"));
    let needs_flag = context.named_ledger().is_some();
    let out = &mut context.out;
    let adding = |paths: &[&str], attributes: Option<&str>| AddArguments {
        paths: paths.iter().map(|path| folder.join(path)).collect(),
        attributes: attributes.map(|table| folder.join(table)),
        background: false,
        evidence: false,
    };
    say!(out, "An invented programme gave farmers sealed bags for their maize. Did they work?");
    say!(out, "Every person and place here is made up, and nothing leaves this machine.");

    heading(out, "1. Fix the method before seeing any data", "register workflow.yaml");
    let registered = project.register(WORKFLOW)?;
    workflows::tell_registered(out, &registered);

    heading(
        out,
        "2. Add the interviews",
        "source add interviews terms-of-reference.md --attributes attributes.csv",
    );
    let documents = adding(&["interviews", "terms-of-reference.md"], Some("attributes.csv"));
    source::tell_changes(out, &source::add_files(&project, &documents)?.0);

    heading(out, "3. Sample, code, count and judge", "run workflow.yaml");
    let run = project.begin_run(WORKFLOW, RunOptions::default())?.see_through(out)?;
    show::tell_run(out, &project.show(&run.into())?);

    heading(out, "4. Stand behind the verdict", &format!("accept {}/verdict", run.short()));
    let accepted =
        project.accept(&Reference { name: Some("verdict".into()), ..run.into() }, None)?;
    answers::tell_accepted(out, &accepted);

    heading(
        out,
        "5. Hand one file to an auditor, who works it all out again",
        "export -o bundle.zip",
    );
    say!(out, "$ warrant audit bundle.zip --key \"$(warrant key)\"");
    let bundle = folder.join("bundle.zip");
    keeping::write_bundle(&project, &bundle)?;
    let report = warrant_audit::audit(Bundle::open(&bundle), Some(&project.key()?), None);
    audit::tell_report(out, &report);

    heading(
        out,
        "6. Halima reads her transcript, and corrects it",
        &format!("source add {}", CORRECTION.0),
    );
    write(&folder, &CORRECTION)?;
    source::tell_changes(out, &source::add_files(&project, &adding(&[CORRECTION.0], None))?.0);
    status::tell_stale(out, &project)?;

    let reply = json!({
        "folder": folder.to_string_lossy(),
        "ledger": ledger.folder().to_string_lossy(),
        "bundle": bundle.to_string_lossy(),
        "key": report.key,
        "version": registered.version.hash,
        "run": run,
        "verdict": accepted.answer.verdict,
        "audit": report.outcome,
        "questions": project.status()?.questions,
    });
    let ledger = needs_flag.then(|| std::path::absolute(ledger.folder()).ok()).flatten();
    out.reply(&reply, |out, _| what_next(out, &folder, ledger));
    Ok(audit::exit_code(&report))
}

fn what_next(out: &mut Output, folder: &Path, ledger: Option<PathBuf>) {
    say!(out);
    say!(out, "== What to try next");
    say!(out, "  cd {}", folder.display());
    if let Some(ledger) = ledger {
        say!(out, "  export WARRANT_LEDGER='{}'", ledger.display());
    }
    let suggestions = [
        ("status", "the standing answer, and why it is stale"),
        ("show last/findings", "every quote, and its place in its interview"),
        ("run workflow.yaml", "does the correction change the verdict?"),
        ("accept last/verdict", "supersede the stale answer"),
        ("audit", "the whole story, with both answers"),
    ];
    // Under `cargo run` there is no `warrant` on the path yet.
    let program =
        if std::env::var_os("CARGO").is_some() { "cargo run -q --release --" } else { "warrant" };
    out.table(
        "  ",
        &suggestions.map(|(command, why)| vec![format!("{program} {command}"), format!("# {why}")]),
    );
    say!(out, "For your own documents, start in an empty folder with `warrant init`.");
}

fn heading(out: &mut Output, title: &str, command: &str) {
    say!(out);
    say!(out, "== {title}");
    say!(out, "$ warrant {command}");
}

/// An earlier demo, and whatever was done in it, is left alone.
fn new_folder() -> Result<PathBuf> {
    let mut number = 1;
    loop {
        let folder = PathBuf::from(if number == 1 {
            "warrant-demo".into()
        } else {
            format!("warrant-demo-{number}")
        });
        match std::fs::create_dir(&folder) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => number += 1,
            made => {
                return made.map_err(|error| Error::io("create", &folder, error)).map(|()| folder);
            }
        }
    }
}

fn write(folder: &Path, (name, text): &(&str, &str)) -> Result<()> {
    let path = folder.join(name);
    let parent = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    parent
        .and_then(|()| std::fs::write(&path, text))
        .map_err(|error| Error::io("write", &path, error))
}
