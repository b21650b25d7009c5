//! The HTTP API: the ledger's commands and views, with no decision of its own.
//!
//! Every route is a line in one table, which gives the router, the OpenAPI document and each
//! route's least role. A request passes the [gate](gate) before its body is read.

mod app;
mod delivery;
mod event_stream;
mod exchange;
mod gate;
mod journal;
mod listening;
mod metrics;
mod openapi;
mod problem;
mod route;
mod routes;
mod runner;
mod throttle;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use warrant_ledger::Ledger;

use app::App;
pub use openapi::openapi;
pub use problem::Problem;

/// The requests and replies that are the API's own, for clients written in Rust.
pub mod wire {
    pub use crate::routes::answers::{Acceptance, Withdrawal};
    pub use crate::routes::keeping::{Key, Rebuilt};
    pub use crate::routes::runs::{NewRun, RowPage, Started, Supplied};
    pub use crate::routes::service::CreatedProject;
    pub use crate::routes::sources::{
        Added, GivenSource, GivenSources, Removal, Removed, SourcePage, SourceWithText,
    };
    pub use crate::routes::tokens::TokenList;
    pub use crate::routes::webhooks::WebhookList;
}

/// How long requests and runs have to wind down.
const GRACE: Duration = Duration::from_secs(10);

/// What the operator chooses.
#[derive(Debug, Clone)]
pub struct Settings {
    /// Beyond this many requests at once, the rest are told to come back.
    pub max_requests: usize,
    pub max_runs: usize,
    /// Whether the owner of one project may start another.
    pub allow_new_projects: bool,
    /// Where webhooks may be sent.
    pub webhook_guard: warrant_net::Guard,
}

pub struct Server {
    listener: TcpListener,
    app: Arc<App>,
}

impl Server {
    /// Needs a Tokio runtime with several threads.
    pub async fn bind(address: &str, ledger: Ledger, settings: Settings) -> io::Result<Self> {
        let listener = listening::bind(address).await?;
        Ok(Self { listener, app: Arc::new(App::new(ledger, settings)) })
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `stop` completes. Requests under way are then finished, and runs are stopped so
    /// that the next start carries them on.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        let Self { listener, app } = self;
        tokio::spawn(runner::carry_on(app.clone()));
        let deliveries = tokio::spawn(delivery::deliver(app.clone()));
        let connections = listening::accept_until(listener, gate::router(&app), stop).await;
        app.journal.note("shutting down", None);
        app.stopping.send_replace(true);
        let wound_down =
            futures::future::join3(connections.shutdown(), app.runner.all_ended(), deliveries);
        let _ = tokio::time::timeout(GRACE, wound_down).await;
        app.journal.flush();
    }
}
