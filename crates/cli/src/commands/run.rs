//! `warrant run`.

use std::cell::RefCell;
use std::collections::HashSet;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use warrant_formats::read_quotes;
use warrant_ledger::{
    Begun, ErrorKind, Interruption, Progress, Result, RunCommand, SuppliedTable, Target,
};
use warrant_log::Id;
use warrant_method::account::counted;
use warrant_models::Client;
use warrant_projections::Status;

use super::show::tell_run;
use super::workflows::with_workflow;
use crate::arguments::RunArguments;
use crate::context::Context;
use crate::output::{Output, excerpt, inert, say};

/// Past this many different setbacks, `warrant events` has the rest.
const SETBACKS_SHOWN: usize = 5;

pub fn run(context: &mut Context, arguments: RunArguments) -> Result<ExitCode> {
    let RunArguments { file, supply, all_read, max_calls, restart } = arguments;
    let (project, actor) = (context.project()?, context.actor()?);
    let table = |(step, path): (String, std::path::PathBuf)| {
        Ok(SuppliedTable { step, rows: read_quotes(&path)?, all_read })
    };
    let supplied = supply.into_iter().map(table).collect::<Result<_>>()?;
    let out = &mut context.out;
    let sitting = with_workflow(out, &file, |text| {
        let command = RunCommand {
            supplied,
            max_calls,
            restart,
            ..RunCommand::of(Target::Workflow(text.into()))
        };
        project.begin_run(&actor, command, &Client::from_env())
    })?;
    let view = project.show(&work(out, sitting)?.into())?;

    out.reply(&view, |out, view| {
        tell_run(out, view);
        if let Some(last) = view.results.last().filter(|_| view.run.status == Status::Finished) {
            let run = view.run.id.short();
            let quotes = view.results.iter().find(|result| result.rows.is_some());
            let read = quotes.map(|quotes| {
                vec![format!("warrant show {run}/{}", quotes.name), "read the quotes".into()]
            });
            let reason = last.content.get("reason");
            let then = if reason.is_some_and(|why| why == "criterion_unanswerable") {
                let help = "run again, once what left it unanswerable is mended";
                vec![format!("warrant run {}", file.display()), help.into()]
            } else {
                vec![format!("warrant accept {run}/{}", last.name), "make it the answer".into()]
            };
            say!(out);
            say!(out, "Next:");
            out.table("  ", &read.into_iter().chain([then]).collect::<Vec<_>>());
        }
    });
    if matches!(view.run.status, Status::Finished | Status::Waiting) {
        return Ok(ExitCode::SUCCESS);
    }
    let explanation = &view.run.explanation;
    out.aside(&format!("error: {}\n help: {}", explanation.message, explanation.help));
    Ok(ExitCode::FAILURE)
}

/// Takes the run as far as it goes, or until Ctrl-C, with a progress bar where there is a terminal.
pub fn work(out: &mut Output, begun: Begun) -> Result<Id> {
    let sitting = match begun {
        Begun::Now(sitting) => sitting,
        Begun::Earlier { run, .. } => return Ok(run),
    };
    if sitting.resumed {
        out.warn(format!("going on with run {}, from where it stopped", sitting.run.short()));
    }
    sitting.notes.iter().for_each(|note| out.warn(note));
    out.flush();
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| {
            ErrorKind::Unavailable.with(
                format!("the run could not start: {error}"),
                "Close some programs and run it again.",
            )
        })?;
    let interrupt = async {
        // Where signals cannot be caught, Ctrl-C ends the process, which a run also survives.
        if tokio::signal::ctrl_c().await.is_err() {
            std::future::pending().await
        }
        Interruption::Asked(None)
    };
    let style = ProgressStyle::with_template("{prefix} [{bar:30}] {percent}%  {elapsed}  {msg}");
    let bar =
        ProgressBar::no_length().with_style(style.expect("a valid template").progress_chars("=> "));
    let (out, setbacks) = (RefCell::new(out), RefCell::new(HashSet::new()));
    let show = |progress: Progress| match progress {
        Progress::Began { step, characters } => {
            bar.reset();
            bar.set_length(characters);
            bar.set_prefix(inert(step).into_owned());
            bar.enable_steady_tick(std::time::Duration::from_millis(250));
        }
        Progress::Read { characters } => bar.inc(characters),
        Progress::Called { calls } => bar.set_message(counted(calls, "call", "calls")),
        Progress::Setback { reason } => {
            let (mut seen, reason) = (setbacks.borrow_mut(), excerpt(reason, 300));
            if seen.len() < SETBACKS_SHOWN && seen.insert(reason.clone()) {
                bar.suspend(|| {
                    out.borrow_mut().warn(format!("a call came to nothing: {}", inert(&reason)))
                });
            }
        }
    };
    let worked = sitting.work(&runtime, &show, interrupt);
    bar.finish_and_clear();
    worked
}
