//! One project: its log, the views of it, and the means to write to it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};

use futures::channel::oneshot;
use futures::executor::block_on;
use tokio::sync::watch;
use warrant_events::{Claim, Draft, LedgerCreated, Name, PersonEnrolled};
use warrant_log::{Entry, Id, Subjects, VerifierKey};
use warrant_projections::Views;
use warrant_store::{SqliteStore, Store};

use crate::access::Grants;
use crate::retry::RetryId;
use crate::run::OpenSteps;
use crate::sequencer::{Appended, Job, Sequencer, Shared, commit_in_groups};
use crate::signing::{Signer, fresh_id};
use crate::{Actor, Error, ErrorKind, Home, Result};

const LOG: &str = "log.sqlite";
const VIEWS: &str = "views.sqlite";
const OPENING_VIEWS: &str = "views.lock";
const IDLE_VIEWS: usize = 8;
/// Up to this many events are signed in less time than it takes to wake another thread.
const SIGNED_IN_PLACE: usize = 4;

/// The views and the key are opened only when needed, so that a damaged or keyless ledger can
/// still be audited.
pub struct Project {
    pub(crate) folder: PathBuf,
    pub(crate) store: Arc<dyn Store>,
    home: Home,
    /// Connections that no query is using.
    views: Mutex<Vec<Views>>,
    writer: OnceLock<Writer>,
    appended: watch::Sender<Appended>,
    pub(crate) grants: Grants,
    pub(crate) open_steps: OpenSteps,
}

type OpenViews = fn(&Path) -> warrant_projections::Result<Views>;

struct Writer {
    signer: Arc<Signer>,
    sequencer: Arc<Shared>,
    queue: OnceLock<mpsc::Sender<Job>>,
}

/// What a decision came to, once its events are on the log.
pub(crate) struct Decided<T> {
    pub reply: T,
    pub actor: Id,
    /// The position of its first event.
    pub position: u64,
}

impl Project {
    /// Writes entry 0 of a new log in `folder`, and closes it again.
    pub(crate) fn found(folder: &Path, name: &str, home: &Home) -> Result<()> {
        let ledger = fresh_id()?;
        let signer = Arc::new(Signer { ledger, key: home.create_key(ledger)? });
        let created = LedgerCreated { key: signer.key.public() };
        let draft = Draft::new(Subjects::default(), created, &Name { name: name.into() })?;
        let batch = signer.sign(None, vec![draft], |draft| Ok((ledger, draft)))?;
        let store = Arc::new(SqliteStore::create(folder.join(LOG))?);
        let mut sequencer =
            Sequencer::new(store, signer, Views::in_memory()?, watch::Sender::default());
        let mut turn = sequencer.turn()?;
        turn.commit(vec![batch])?.remove(0).map(drop)
    }

    pub(crate) fn open(folder: &Path, home: Home) -> Result<Self> {
        let store = Arc::new(SqliteStore::open(folder.join(LOG))?);
        Ok(Self {
            folder: folder.into(),
            store,
            home,
            views: Mutex::default(),
            writer: OnceLock::new(),
            appended: watch::Sender::default(),
            grants: Grants::default(),
            open_steps: OpenSteps::default(),
        })
    }

    /// The log's size after each commit by this process. Other processes' commits do not show.
    pub fn appended(&self) -> watch::Receiver<Appended> {
        self.appended.subscribe()
    }

    /// The key that entry 0 names.
    pub fn key(&self) -> Result<VerifierKey> {
        self.identity().map(|(_, key)| key)
    }

    /// Where this machine keeps the private key.
    pub fn key_path(&self) -> Result<PathBuf> {
        self.home.key_path(self.identity()?.0)
    }

    /// Whether `path` is one of the files that keep the log, or this ledger's key.
    pub fn holds(&self, path: &Path) -> bool {
        let kept = [self.folder.parent().map(Path::to_owned), self.key_path().ok()];
        let mut kept = kept.into_iter().flatten().flat_map(|kept| kept.canonicalize());
        path.canonicalize().is_ok_and(|path| kept.any(|kept| path.starts_with(kept)))
    }

    /// The ledger's key by this machine's own copy of it, which a forged log cannot change.
    pub fn trusted_key(&self) -> Option<VerifierKey> {
        let (ledger, _) = self.identity().ok()?;
        Some(VerifierKey::of_ledger(ledger, self.home.key(ledger).ok()??.public()))
    }

    fn identity(&self) -> Result<(Id, VerifierKey)> {
        let first = block_on(self.store.read_at(vec![0]))?.remove(0);
        let statement = Entry::parse(&first.leaf).map_err(Error::damaged)?.statement;
        Ok((statement.ledger, VerifierKey::of_ledger(statement.ledger, statement.key)))
    }

    /// Makes every view again from the log, and gives the number of entries.
    pub fn rebuild(&self) -> Result<u64> {
        lock(&self.views).clear();
        let rebuilt = |mut views: Views| views.rebuild(&*self.store).map(|()| views);
        let views = match self.open_views(Views::open).and_then(rebuilt) {
            Err(error) if error.is_damage() => self.open_views(Views::replace).and_then(rebuilt)?,
            views => views?,
        };
        Ok(views.mark()?.map_or(0, |mark| mark.size))
    }

    /// Answers from views that hold everything written so far, as they stand at one moment.
    pub(crate) fn read<T>(&self, query: impl FnOnce(&Views) -> Result<T>) -> Result<T> {
        self.read_through(u64::MAX, query)
    }

    /// As `read`, for a query about entries up to `last`. It never competes with this process's
    /// writer, so the views may lack the latest of a run's calls and quotes.
    pub(crate) fn read_through<T>(
        &self,
        last: u64,
        query: impl FnOnce(&Views) -> Result<T>,
    ) -> Result<T> {
        let Appended { size, settled } = *self.appended.borrow();
        let idle = lock(&self.views).pop();
        let mark = idle.as_ref().and_then(|views| views.mark().ok()?);
        let level = |mut views: Views| match &mark {
            Some(mark) if mark.size > last || last < size && mark.size >= settled => Ok(views),
            _ => views.catch_up(&*self.store).map(|()| views),
        };
        let opened = idle.map_or_else(|| self.open_views(Views::open), Ok);
        let views = match opened.and_then(level) {
            Err(error) if error.is_read_only() => Views::in_memory().and_then(level)?,
            views => views?,
        };
        let answer = views.at_one_moment(query);
        let mut idle = lock(&self.views);
        if idle.len() < IDLE_VIEWS {
            idle.push(views);
        }
        answer?
    }

    /// Views for the caller to keep, which hold everything written so far.
    pub(crate) fn own_views(&self) -> Result<Views> {
        let mut views = self.open_views(Views::open)?;
        views.catch_up(&*self.store)?;
        Ok(views)
    }

    /// One process at a time: SQLite does not wait for another that is setting up the same new
    /// file, and two that replace a spoilt one could each delete the other's.
    fn open_views(&self, open: OpenViews) -> warrant_projections::Result<Views> {
        let path = self.folder.join(VIEWS);
        // A folder that cannot be written to has no such race.
        let Ok(turn) = File::create(self.folder.join(OPENING_VIEWS)) else { return open(&path) };
        turn.lock()?;
        // Views that were deleted while in use leave a journal, which must not meet the new file.
        if path.exists() { open(&path) } else { Views::replace(&path) }
    }

    /// Appends what `decide` drafts, all or nothing, with no other write between its reading and that.
    /// If the actor is retrying a request that was written, `recall` gives its reply from its events.
    pub(crate) fn decide<T>(
        &self,
        actor: &Actor,
        recall: impl FnOnce(&Views, &[Claim]) -> Result<T>,
        decide: impl FnOnce(&Views, &mut Vec<Draft>) -> Result<T>,
    ) -> Result<Decided<T>> {
        let Writer { signer, sequencer, .. } = self.writer()?;
        let mut sequencer = sequencer.take();
        let mut turn = sequencer.turn()?;
        let known = turn.views().person_named(actor.name())?;
        let person = known.map_or_else(fresh_id, Ok)?;
        let retry = actor.retry_id(signer);
        if let Some(earlier) = retry.map(|retry| retry.earlier(turn.views())).transpose()?.flatten()
        {
            let mut claims = block_on(self.claims_in(earlier.clone()))?;
            claims.retain(|claim| claim.actor == person);
            let position = claims.first().map_or(earlier.start, |claim| claim.position);
            return Ok(Decided { reply: recall(turn.views(), &claims)?, actor: person, position });
        }
        let mut drafts = Vec::new();
        let reply = decide(turn.views(), &mut drafts)?;

        let mut events = Vec::with_capacity(drafts.len() + 1);
        if known.is_none() && !drafts.is_empty() {
            events.push((signer.ledger, enrolment(person, actor)?));
        }
        let enrolments = events.len() as u64;
        events.extend(drafts.into_iter().map(|draft| (person, draft)));
        let first = turn.commit(vec![signer.sign(retry, events, Ok)?])?.remove(0)?;
        Ok(Decided { reply, actor: person, position: first + enrolments })
    }

    /// The id of the person, who is enrolled now if they are new.
    pub(crate) fn enrol(&self, actor: &Actor) -> Result<Id> {
        let Writer { signer, sequencer, .. } = self.writer()?;
        let mut sequencer = sequencer.take();
        let mut turn = sequencer.turn()?;
        if let Some(known) = turn.views().person_named(actor.name())? {
            return Ok(known);
        }
        let person = fresh_id()?;
        let batch = signer.sign(None, vec![(signer.ledger, enrolment(person, actor)?)], Ok)?;
        turn.commit(vec![batch])?.remove(0).map(|_| person)
    }

    /// Signs an event for each item, and appends them with whatever else is waiting.
    pub(crate) async fn submit<T: Send + 'static>(
        &self,
        (actor, retry): (Id, Option<RetryId>),
        items: Vec<T>,
        draft: impl Fn(T) -> Result<Draft> + Send + Sync + 'static,
    ) -> Result<u64> {
        let writer = self.writer()?;
        let queue = writer.queue.get_or_init(|| {
            let ((queue, jobs), sequencer) = (mpsc::channel(), writer.sequencer.clone());
            std::thread::spawn(move || commit_in_groups(&sequencer, &jobs));
            queue
        });
        let (signer, queue, (reply, position)) =
            (writer.signer.clone(), queue.clone(), oneshot::channel());
        let in_place = items.len() <= SIGNED_IN_PLACE;
        let sign = move || match signer.sign(retry, items, |item| Ok((actor, draft(item)?))) {
            Ok(batch) => drop(queue.send((batch, reply))),
            Err(error) => drop(reply.send(Err(error))),
        };
        if in_place {
            sign()
        } else {
            rayon::spawn_fifo(sign)
        }
        position.await.map_err(|_| Error::damaged("the thread that writes the log has stopped"))?
    }

    pub(crate) fn signer(&self) -> Result<&Signer> {
        Ok(&self.writer()?.signer)
    }

    /// A failure is not remembered, so that a service recovers once the key is put in place.
    fn writer(&self) -> Result<&Writer> {
        match self.writer.get() {
            Some(writer) => Ok(writer),
            None => self.open_writer().map(|writer| self.writer.get_or_init(|| writer)),
        }
    }

    fn open_writer(&self) -> Result<Writer> {
        let (ledger, _) = self.identity()?;
        let Some(key) = self.home.key(ledger)? else {
            return Err(ErrorKind::Unavailable.with(
                format!("this ledger's private key is not at {}", self.key_path()?.display()),
                "Copy it there, or set WARRANT_HOME to where it is. Reading, exporting and auditing need no key.",
            ));
        };
        let signer = Arc::new(Signer { ledger, key });
        let views = self.open_views(Views::open)?;
        let sequencer =
            Sequencer::new(self.store.clone(), signer.clone(), views, self.appended.clone());
        Ok(Writer { signer, sequencer: Arc::new(Shared::new(sequencer)), queue: OnceLock::new() })
    }
}

fn enrolment(person: Id, actor: &Actor) -> Result<Draft> {
    let subjects = Subjects { person: Some(person), ..Subjects::default() };
    Ok(Draft::new(subjects, PersonEnrolled {}, &Name { name: actor.name().into() })?)
}

/// A panic elsewhere leaves nothing half done here: the log and the views change by transactions.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
