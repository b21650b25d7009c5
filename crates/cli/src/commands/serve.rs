//! `warrant serve`.

use serde_json::json;
use warrant_ledger::{ErrorKind, Result};
use warrant_server::{Server, Settings};

use crate::arguments::ServeArguments;
use crate::context::Context;
use crate::output::say;

/// Calls on the ledger queue beyond this many, which bounds the memory that they hold.
const LEDGER_THREADS: usize = 64;

pub fn serve(context: &mut Context, arguments: ServeArguments) -> Result<()> {
    context.refuse_server("serve")?;
    let ServeArguments { listen, max_requests, max_runs, allow_new_projects, reach } = arguments;
    let ledger =
        context.ledger()?.filter(|ledger| ledger.projects().is_ok_and(|names| !names.is_empty()));
    let ledger = ledger.ok_or_else(|| {
        ErrorKind::NotFound.with(
            "there is no ledger to serve",
            "Make one with `warrant init`, or name one with --ledger.",
        )
    })?;
    let projects = ledger.projects()?;
    // A port alone means loopback.
    let listen = listen.parse::<u16>().map_or(listen, |port| format!("127.0.0.1:{port}"));
    let failed = |error: std::io::Error| {
        let help = "Give a free address with --listen, such as 127.0.0.1:8421.";
        ErrorKind::Unavailable.with(format!("could not listen on {listen}: {error}"), help)
    };
    let settings = Settings {
        max_requests: max_requests as usize,
        max_runs: max_runs as usize,
        allow_new_projects,
        webhook_guard: reach.guard(),
    };
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .max_blocking_threads(LEDGER_THREADS)
        .enable_all()
        .build()
        .map_err(failed)?;
    let stop = runtime.block_on(async { asked_to_stop() }).map_err(failed)?;
    let server = runtime.block_on(Server::bind(&listen, ledger, settings)).map_err(failed)?;
    let address = server.address().map_err(failed)?;

    context.out.reply(&json!({"url": format!("http://{address}"), "projects": projects}), |out, _| {
        say!(out, "Listening on http://{address}");
        projects.iter().for_each(|name| say!(out, "  http://{address}/v1/projects/{name}"));
        say!(out, "Make a token with `warrant token create --role owner`. Ctrl-C stops the server.");
        if !address.ip().is_loopback() {
            say!(out, "This is plain HTTP. Put a proxy with TLS in front, or tokens and interviews travel in the clear.");
        }
    });
    context.out.flush();
    runtime.block_on(server.serve(stop));
    runtime.shutdown_background();
    Ok(())
}

#[cfg(unix)]
fn asked_to_stop() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn asked_to_stop() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
