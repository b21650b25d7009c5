//! The `warrant` command line. Each command parses, calls the ledger and renders, and decides nothing.

mod arguments;
mod backend;
mod commands;
mod context;
mod output;
mod remote;

use std::process::ExitCode;

use arguments::Arguments;
use context::Context;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Exit 1 is a refusal or a failure, and clap gives 2 for a usage error.
const INCOMPLETE: u8 = 3;

fn main() -> ExitCode {
    let Arguments { command, options } = Arguments::read();
    let mut context = Context::new(options);
    let code = commands::dispatch(&mut context, command).unwrap_or_else(|error| {
        context.out.error(&error);
        ExitCode::FAILURE
    });
    if context.out.finish() { code } else { ExitCode::FAILURE }
}
