//! Works on runs in the background, a thread each, and takes up those that were left going.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::future::{Either, select};
use serde_json::json;
use tokio::sync::{Semaphore, oneshot, watch};
use warrant_ledger::{Actor, Begun, Interruption, RunCommand, Target};
use warrant_log::Id;
use warrant_models::Client;

use crate::app::{App, Hosted, blocking};
use crate::problem::{Problem, Result};
use crate::routes::runs::Started;

const LOOK_EVERY: Duration = Duration::from_secs(3);

pub(crate) struct Runner {
    places: Arc<Semaphore>,
    most: usize,
    /// Sending a person asks a run to stop in their name. The channel closes once it has.
    under_way: Mutex<HashMap<Id, watch::Sender<Option<Actor>>>>,
    /// Runs that met a fault. Taking them up unasked would only meet it again.
    faulty: Mutex<HashSet<Id>>,
}

impl Runner {
    pub fn new(most: usize) -> Self {
        Self {
            places: Arc::new(Semaphore::new(most)),
            most,
            under_way: Mutex::default(),
            faulty: Mutex::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.most - self.places.available_permits()
    }

    pub async fn stop(&self, run: Id, by: Actor) {
        if let Some(sitting) = lock(&self.under_way).get(&run) {
            sitting.send_replace(Some(by));
        }
        self.ended(run).await;
    }

    /// Waits until this server is no longer at work on the run.
    pub async fn ended(&self, run: Id) {
        let sitting = lock(&self.under_way).get(&run).cloned();
        if let Some(sitting) = sitting {
            sitting.closed().await;
        }
    }

    pub async fn all_ended(&self) {
        drop(self.places.acquire_many(self.most as u32).await);
    }
}

/// Replies once the run's start is on the log.
pub(crate) async fn start(
    app: &Arc<App>,
    hosted: &Arc<Hosted>,
    actor: Actor,
    command: RunCommand,
) -> Result<Started> {
    let place = app.runner.places.clone().try_acquire_owned().map_err(|_| Problem::busy("runs"))?;
    let (app, hosted, (reply, started)) = (app.clone(), hosted.clone(), oneshot::channel());
    let command = RunCommand { background: true, ..command };
    let thread = std::thread::Builder::new().name("run".into());
    let spawned = thread.spawn(move || {
        sit(&app, &hosted, &actor, command, reply);
        drop(place);
    });
    spawned.map_err(|_| Problem::busy("threads"))?;
    started.await.map_err(|_| Problem::internal())?
}

fn sit(
    app: &App,
    hosted: &Hosted,
    actor: &Actor,
    command: RunCommand,
    reply: oneshot::Sender<Result<Started>>,
) {
    let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() else {
        return drop(reply.send(Err(Problem::busy("runs"))));
    };
    let mut sitting = match hosted.project.begin_run(actor, command, &Client::from_env()) {
        Ok(Begun::Now(sitting)) => sitting,
        Ok(Begun::Earlier { run, resumed }) => {
            return drop(reply.send(Ok(Started { run, resumed, notes: Vec::new() })));
        }
        Err(error) => return drop(reply.send(Err(error.into()))),
    };
    let (run, (stop, mut asked)) = (sitting.run, watch::channel(None));
    lock(&app.runner.under_way).insert(run, stop.clone());
    let _ = reply.send(Ok(Started {
        run,
        resumed: sitting.resumed,
        notes: std::mem::take(&mut sitting.notes),
    }));

    let interrupt = async {
        match select(std::pin::pin!(asked.wait_for(Option::is_some)), std::pin::pin!(app.stopped()))
            .await
        {
            Either::Left((by, _)) => Interruption::Asked(by.ok().and_then(|by| by.clone())),
            Either::Right(_) => Interruption::Shutdown,
        }
    };
    if let Err(error) = sitting.work(&runtime, &|_| {}, interrupt) {
        lock(&app.runner.faulty).insert(run);
        // Only the kind is logged, since a mismatch quotes the words that differ.
        app.journal.note(
            "a run met a fault",
            Some(json!({"project": hosted.name, "run": run, "kind": error.kind})),
        );
    }
    // A later sitting of the same run may have taken its place already.
    lock(&app.runner.under_way).retain(|_, sitting| !sitting.same_channel(&stop));
}

/// Takes up what this or another server left going: at the start, and then every few seconds.
pub(crate) async fn carry_on(app: Arc<App>) {
    let mut told = HashSet::new();
    while !*app.stopping.borrow() {
        for hosted in app.all_hosted().await.unwrap_or_default() {
            let project = hosted.project.clone();
            for (run, actor) in
                blocking(move || project.runs_to_carry_on()).await.unwrap_or_default()
            {
                if lock(&app.runner.faulty).contains(&run) || *app.stopping.borrow() {
                    continue;
                }
                let details = json!({"project": hosted.name, "run": run});
                match start(&app, &hosted, actor, RunCommand::of(Target::LeftGoing(run))).await {
                    Ok(_) => app.journal.note("carrying on with a run", Some(details)),
                    Err(_) if told.insert(run) => {
                        app.journal.note("a run cannot go on yet", Some(details))
                    }
                    Err(_) => {}
                }
            }
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
