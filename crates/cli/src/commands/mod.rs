//! A module for each command, or each few that belong together.

mod answers;
mod audit;
mod demo;
mod events;
mod init;
mod keeping;
mod matching;
mod run;
mod serve;
mod show;
mod source;
mod status;
mod tokens;
mod webhooks;
mod workflows;

use std::process::ExitCode;

use warrant_ledger::{EventFilter, Result};

use crate::arguments::{Command, SourceCommand};
use crate::context::Context;

pub fn dispatch(context: &mut Context, command: Command) -> Result<ExitCode> {
    match command {
        Command::Demo => return demo::demo(context),
        Command::Run(arguments) => return run::run(context, arguments),
        Command::Audit(arguments) => return audit::audit(context, arguments),
        Command::Init { name } => init::init(context, name),
        Command::Source(SourceCommand::Add(arguments)) => source::add(context, arguments),
        Command::Source(SourceCommand::List) => source::list(context),
        Command::Source(SourceCommand::Text { name }) => source::text(context, &name),
        Command::Source(SourceCommand::Remove { names }) => source::remove(context, &names),
        Command::Check { file } => workflows::check(context, &file),
        Command::Register { file } => workflows::register(context, &file),
        Command::Show { what } => show::show(context, &what),
        Command::Accept { result, replaces } => answers::accept(context, &result, replaces),
        Command::Withdraw { result, reason } => answers::withdraw(context, &result, &reason),
        Command::Status => status::status(context),
        Command::Events { after, types, limit, follow } => {
            events::events(context, EventFilter { after, types, limit }, follow)
        }
        Command::Rebuild => keeping::rebuild(context),
        Command::Export { output } => keeping::export(context, &output),
        Command::Serve(arguments) => serve::serve(context, arguments),
        Command::Token(command) => tokens::token(context, command),
        Command::Webhook(command) => webhooks::webhook(context, command),
        Command::Share { audience, words } => tokens::share(context, audience, words),
        Command::Key => keeping::key(context),
        Command::Match { table, sources } => matching::locate(context, &table, sources),
    }
    .map(|()| ExitCode::SUCCESS)
}
