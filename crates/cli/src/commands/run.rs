//! `warrant run`.

use std::process::ExitCode;

use warrant_formats::read_quotes;
use warrant_ledger::{Result, SuppliedTable};
use warrant_projections::Status;

use super::show::tell_run;
use super::workflows::with_workflow;
use crate::arguments::RunArguments;
use crate::backend::RunOptions;
use crate::context::Context;
use crate::output::say;

pub fn run(context: &mut Context, arguments: RunArguments) -> Result<ExitCode> {
    let RunArguments { file, supply, all_read, max_calls, restart } = arguments;
    let project = context.backend()?;
    let table = |(step, path): (String, std::path::PathBuf)| {
        Ok(SuppliedTable { step, rows: read_quotes(&path)?, all_read })
    };
    let supplied = supply.into_iter().map(table).collect::<Result<_>>()?;
    let out = &mut context.out;
    let options = RunOptions { supplied, max_calls, restart };
    let under_way = with_workflow(out, &file, |text| project.begin_run(text, options))?;
    let view = project.show(&under_way.see_through(out)?.into())?;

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
