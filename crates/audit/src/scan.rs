//! Verifies a log from its first entry to its checkpoint, as `spec/log.md` defines it.
//!
//! One thread reads pages, a pool verifies and decodes them, and the caller's thread takes the
//! results in order. So the fault that is reported is always the one at the lowest position.

mod fault;
mod page;

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use warrant_log::{Body, Checkpoint, Entry, Frontier, Head, Id, VerifierKey};

pub use fault::{Fault, FaultyEvent};
pub use page::Verified;
use page::{Checked, Ledger, Page};

/// Reading pauses while this many bytes for each thread are waiting to be consumed.
const BYTES_IN_FLIGHT_PER_THREAD: usize = 6 << 20;

/// An entry that nothing has checked yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawEntry {
    pub leaf: String,
    pub body: Option<Body>,
}

impl RawEntry {
    /// Roughly the memory that it takes.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>() + self.leaf.len() + self.body.as_ref().map_or(0, |body| body.json.len())
    }
}

pub trait LogSource: Send {
    /// The signed note that covers exactly the entries to come. It is asked for before any page.
    fn checkpoint(&mut self) -> Result<String, Fault>;

    /// The next entries, or none at the end. A page's signatures are verified as one batch, which
    /// is cheapest with a few thousand.
    fn next_page(&mut self) -> Result<Vec<RawEntry>, Fault>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scanned {
    pub ledger: Id,
    pub key: VerifierKey,
    pub head: Head,
    pub bodies_missing: u64,
}

/// Passes each entry to `decode`, in parallel, and each result to `consume`, in order.
///
/// A signature is checked against the key that its statement names. Whether that key may sign is
/// for `consume` to say. Positions and times are vouched for only once this returns `Ok`, because
/// it is the checkpoint that covers them.
pub fn scan<T: Send>(
    source: &mut dyn LogSource,
    trusted: Option<&VerifierKey>,
    decode: impl Fn(&Verified) -> Result<T, Fault> + Sync,
    mut consume: impl FnMut(T) -> Result<(), Fault>,
) -> Result<Scanned, Fault> {
    let note = source.checkpoint()?;
    let first_page = source.next_page()?;
    let ledger = identify(&first_page)?;
    let key = VerifierKey::of_ledger(ledger.id, ledger.key);
    if let Some(trusted) = trusted.filter(|trusted| **trusted != key) {
        return Err(Fault::at(0, format!("the log's key is {key}, not the trusted key {trusted}")));
    }

    let (mut tree, mut bodies_missing) = (Frontier::new(), 0);
    let check = |page: Page| page.check(&ledger, &decode);
    in_order(source, first_page, check, |checked: Checked<T>| {
        bodies_missing += checked.bodies_missing;
        for (hash, decoded) in checked.entries {
            tree.push(hash);
            consume(decoded)?;
        }
        checked.fault.map_or(Ok(()), Err)
    })?;

    let head = tree.head();
    check_checkpoint(&note, &key, head)?;
    Ok(Scanned { ledger: ledger.id, key, head, bodies_missing })
}

fn identify(first_page: &[RawEntry]) -> Result<Ledger, Fault> {
    let first = first_page.first().ok_or_else(|| Fault::whole("the log holds no entries"))?;
    let entry = Entry::parse(&first.leaf).map_err(|error| Fault::at(0, error))?;
    Ok(Ledger { id: entry.statement.ledger, key: entry.statement.key })
}

fn check_checkpoint(note: &str, key: &VerifierKey, head: Head) -> Result<(), Fault> {
    let signed = Checkpoint::open_sole(note, key)
        .map_err(|error| Fault::whole(format!("the checkpoint does not verify: {error}")))?;
    if signed.head.size != head.size {
        return Err(Fault::wrong_size(signed.head.size, head.size));
    }
    if signed.head.root != head.root {
        return Err(Fault::whole(
            "the entries do not give the checkpoint's root: at least one differs from what it covers",
        ));
    }
    Ok(())
}

/// A page's size in bytes, and where its result will arrive.
type Pending<R> = Result<(usize, Receiver<R>), Fault>;

/// Gives each page to `check` on a pool, and each result to `take` on this thread, in order.
fn in_order<R: Send>(
    source: &mut dyn LogSource,
    first_page: Vec<RawEntry>,
    check: impl Fn(Page) -> R + Sync,
    mut take: impl FnMut(R) -> Result<(), Fault>,
) -> Result<(), Fault> {
    // Waiting on the global pool would deadlock a caller that is itself running on it.
    let pool = rayon::ThreadPoolBuilder::new().build().map_err(no_threads)?;
    thread::scope(|scope| {
        let (queue, pending) = mpsc::channel();
        let (release, released) = mpsc::channel();
        let (pool, check) = (&pool, &check);
        let read = move || read_ahead(source, first_page, pool, check, &queue, &released);
        thread::Builder::new().spawn_scoped(scope, read).map_err(no_threads)?;
        for page in pending {
            let (bytes, result) = page?;
            take(result.recv().map_err(|_| Fault::whole("a verifying thread stopped"))?)?;
            let _ = release.send(bytes);
        }
        Ok(())
    })
}

/// Stops at the end of the log, at a fault, or when nobody is taking results any more.
fn read_ahead<R: Send>(
    source: &mut dyn LogSource,
    first_page: Vec<RawEntry>,
    pool: &rayon::ThreadPool,
    check: &(impl Fn(Page) -> R + Sync),
    queue: &Sender<Pending<R>>,
    released: &Receiver<usize>,
) {
    let limit = BYTES_IN_FLIGHT_PER_THREAD * pool.current_num_threads();
    let mut page = Page { start: 0, previous_leaf: None, entries: first_page };
    let mut in_flight = 0;
    pool.in_place_scope(|scope| {
        while let Some(last) = page.entries.last() {
            let (start, previous_leaf) = (page.end(), Some(last.leaf.clone()));
            let (bytes, (reply, result)) = (page.bytes(), mpsc::channel());
            queue.send(Ok((bytes, result))).ok()?;
            scope.spawn(move |_| drop(reply.send(check(page))));

            in_flight += bytes;
            while in_flight > limit {
                in_flight -= released.recv().ok()?;
            }
            match source.next_page() {
                Ok(entries) => page = Page { start, previous_leaf, entries },
                Err(fault) => return queue.send(Err(fault)).ok(),
            }
        }
        Some(())
    });
}

fn no_threads(error: impl std::error::Error) -> Fault {
    Fault::whole(format!("could not start the threads that verify the log: {error}"))
}
