//! Starts a run and stays with it, with a progress bar where there is a terminal.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::mpsc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use tokio::runtime::{Builder, Runtime};
use warrant_ledger::{
    Begun, Error, ErrorKind, GivenRow, Interruption, Progress, Result, RunCommand, RunView,
    Sitting, SuppliedTable, Target,
};
use warrant_log::Id;
use warrant_method::account::counted;
use warrant_models::Client;
use warrant_projections::{Run, Status};
use warrant_server::wire::{NewRun, Started, Supplied};

use super::Backend;
use crate::output::{Output, excerpt, inert};
use crate::remote::Remote;

/// Past this many different setbacks, `warrant events` has the rest.
const SETBACKS_SHOWN: usize = 5;
const TICK: Duration = Duration::from_millis(250);
/// A server is asked soon at first, since many runs are short, and then ever less often.
const FIRST_POLL: Duration = Duration::from_millis(20);
const LONGEST_POLL: Duration = Duration::from_secs(1);
/// What a shell reports for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

#[derive(Default)]
pub struct RunOptions {
    pub supplied: Vec<SuppliedTable>,
    pub max_calls: Option<u64>,
    pub restart: bool,
}

/// A run whose start is on the log.
pub enum UnderWay<'a> {
    Here(Begun<'a>),
    OnServer(&'a Remote, Started, CtrlC),
}

impl Backend {
    /// Registers the workflow, if need be.
    pub fn begin_run(&self, workflow: &str, options: RunOptions) -> Result<UnderWay<'_>> {
        let RunOptions { supplied, max_calls, restart } = options;
        match self {
            Self::Local(local) => {
                let of_workflow = RunCommand::of(Target::Workflow(workflow.into()));
                let command = RunCommand { supplied, max_calls, restart, ..of_workflow };
                let begun = local.project.begin_run(local.actor()?, command, &Client::from_env());
                begun.map(UnderWay::Here)
            }
            Self::Remote(remote) => {
                let table = |SuppliedTable { step, rows, all_read }| {
                    let rows = rows.into_iter().map(GivenRow::of_table).collect();
                    Supplied { step, rows, all_read }
                };
                let new = NewRun {
                    version: self.register(workflow)?.version.hash,
                    max_calls: max_calls.map(|most| most.try_into().unwrap_or(u32::MAX)),
                    resume: !restart,
                    supplied: supplied.into_iter().map(table).collect(),
                };
                // Caught from before the start, so that Ctrl-C never leaves a run going unawares.
                let ctrl_c = CtrlC::catch()?;
                Ok(UnderWay::OnServer(remote, remote.post(&["runs"], &new)?, ctrl_c))
            }
        }
    }
}

impl UnderWay<'_> {
    /// Returns once the run has gone as far as it goes, or Ctrl-C has stopped it.
    pub fn see_through(self, out: &mut Output) -> Result<Id> {
        match self {
            Self::Here(Begun::Earlier { run, .. }) => Ok(run),
            Self::Here(Begun::Now(sitting)) => {
                announce(out, sitting.run, sitting.resumed, &sitting.notes);
                work(out, *sitting)
            }
            Self::OnServer(remote, Started { run, resumed, notes }, ctrl_c) => {
                announce(out, run, resumed, &notes);
                let bar = bar("{spinner} {prefix}  {elapsed}  {msg}");
                let watched = watch(remote, run, &ctrl_c, &bar);
                bar.finish_and_clear();
                watched.map(|()| run).map_err(|error| {
                    let (help, run) = (&error.help, run.short());
                    let help =
                        format!("{help} The run may still be going: see `warrant show {run}`.");
                    Error { help, ..error }
                })
            }
        }
    }
}

fn announce(out: &mut Output, run: Id, resumed: bool, notes: &[String]) {
    if resumed {
        out.warn(format!("going on with run {}, from where it stopped", run.short()));
    }
    notes.iter().for_each(|note| out.warn(inert(note)));
    out.flush();
}

fn work(out: &mut Output, sitting: Sitting) -> Result<Id> {
    let runtime = runtime()?;
    let interrupt = async {
        ctrl_c().await;
        Interruption::Asked(None)
    };
    let bar = bar("{prefix} [{bar:30}] {percent}%  {elapsed}  {msg}");
    let (out, setbacks) = (RefCell::new(out), RefCell::new(HashSet::new()));
    let show = |progress: Progress| match progress {
        Progress::Began { step, characters } => {
            bar.reset();
            bar.set_length(characters);
            bar.set_prefix(inert(step).into_owned());
            bar.enable_steady_tick(TICK);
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

fn watch(remote: &Remote, run: Id, ctrl_c: &CtrlC, bar: &ProgressBar) -> Result<()> {
    let (id, mut pause) = (run.to_string(), FIRST_POLL);
    bar.set_prefix(format!("run {}", run.short()));
    bar.enable_steady_tick(TICK);
    while ctrl_c.pressed.recv_timeout(pause).is_err() {
        let view: RunView = remote.get(&["runs", &id], &[("rows", "0")])?;
        if view.run.status != Status::Running {
            return Ok(());
        }
        let steps = counted(view.results.len(), "step", "steps");
        bar.set_message(format!("{steps} done, {}", counted(view.run.calls.made, "call", "calls")));
        pause = LONGEST_POLL.min(pause * 3 / 2);
    }
    bar.set_message("stopping; Ctrl-C again leaves at once");
    remote.post::<Run>(&["runs", &id, "stop"], &json!({})).map(drop)
}

/// Hears the first Ctrl-C while requests block. A second ends the process.
pub struct CtrlC {
    pressed: mpsc::Receiver<()>,
}

impl CtrlC {
    fn catch() -> Result<Self> {
        let (runtime, (press, pressed)) = (runtime()?, mpsc::channel());
        let listen = async move {
            ctrl_c().await;
            // Once the run has ended, nobody is listening and there is nothing to stop.
            if press.send(()).is_ok() {
                ctrl_c().await;
            }
            std::process::exit(INTERRUPTED)
        };
        std::thread::Builder::new()
            .spawn(move || runtime.block_on(listen))
            .map_err(cannot_start)?;
        Ok(Self { pressed })
    }
}

/// Where signals cannot be caught, Ctrl-C ends the process, which a run also survives.
async fn ctrl_c() {
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}

fn runtime() -> Result<Runtime> {
    Builder::new_current_thread().enable_all().build().map_err(cannot_start)
}

fn cannot_start(error: std::io::Error) -> Error {
    let help = "Close some programs and run it again.";
    ErrorKind::Unavailable.with(format!("the run could not start: {error}"), help)
}

fn bar(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("a valid template");
    ProgressBar::no_length().with_style(style.progress_chars("=> "))
}
