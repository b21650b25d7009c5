//! Threads that do blocking work for futures. Each owns one piece of state, such as a connection.

use std::io;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};

use futures::channel::oneshot;

type Job<S> = Box<dyn FnOnce(&mut S) + Send>;

pub struct Workers<S> {
    // Fields drop in order: closing the channel is what lets the threads end.
    jobs: mpsc::Sender<Job<S>>,
    threads: JoinOnDrop,
}

/// A connection that closes before the process exits folds its journal into the file.
struct JoinOnDrop(Vec<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        for thread in self.0.drain(..) {
            let _ = thread.join();
        }
    }
}

impl<S: Send + 'static> Workers<S> {
    pub fn start(name: &str, states: Vec<S>) -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job<S>>();
        let queue = Arc::new(Mutex::new(queue));
        let threads = states.into_iter().map(|mut state| {
            let queue = Arc::clone(&queue);
            let next = move || queue.lock().ok()?.recv().ok();
            let work = move || std::iter::from_fn(next).for_each(|job| job(&mut state));
            thread::Builder::new().name(name.to_owned()).spawn(work)
        });
        Ok(Self { jobs, threads: JoinOnDrop(threads.collect::<io::Result<_>>()?) })
    }

    /// Dropping these workers will not wait for their jobs to end.
    pub fn detached(mut self) -> Self {
        self.threads.0.clear();
        self
    }

    /// Gives nothing if the job's thread died.
    pub async fn run<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut S) -> T + Send + 'static,
    ) -> Option<T> {
        let (reply, outcome) = oneshot::channel();
        self.jobs.send(Box::new(move |state| drop(reply.send(job(state))))).ok()?;
        outcome.await.ok()
    }
}
