//! Runs the interpreter on what the log holds of one run, and on nothing else.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use futures::executor::block_on;
use warrant_events::{SourceAdded, read_body};
use warrant_log::Id;
use warrant_method::account::account;
use warrant_method::asking::{Reply, Request};
use warrant_method::check::Plan;
use warrant_method::corpus::Source;
use warrant_method::interpreter::Interpreter;
use warrant_method::method::Method;
use warrant_method::product::Product;
use warrant_method::record::{Record, Recorded, StepIndex};
use warrant_method::world::{Halt, World};

use crate::library::Library;
use crate::report::ResultStory;
use crate::scan::Fault;
use crate::spool::{Line, Place, Spool};

/// Where a run's entries lie.
#[derive(Default)]
pub(crate) struct Trail {
    pub started: u64,
    /// The position of the entry that says that a step was refused, and that step.
    pub refused: Option<(u64, StepIndex)>,
    pub results: BTreeMap<StepIndex, (u64, Place)>,
    records: HashMap<(StepIndex, Option<Id>), Stretches>,
}

struct Stretches {
    first_position: u64,
    places: Vec<Place>,
}

impl Trail {
    pub fn starting_at(started: u64) -> Self {
        Self { started, ..Self::default() }
    }

    pub fn note(&mut self, step: StepIndex, source: Option<Id>, position: u64, place: Place) {
        let first = || Stretches { first_position: position, places: Vec::new() };
        let places = &mut self.records.entry((step, source)).or_insert_with(first).places;
        match places.last_mut() {
            Some(last) if last.end == place.start => last.end = place.end,
            _ => places.push(place),
        }
    }
}

/// What a replay may read, besides its own trail.
pub(crate) struct Evidence<'a> {
    pub spool: &'a Spool,
    pub library: &'a Library,
    /// Every `model.called` entry so far, in log order.
    pub calls: &'a [(u64, Place)],
}

/// Replays `steps`, which are in the plan's order, and tells what came of each that has a result.
pub(crate) fn replay(
    evidence: &Evidence,
    trail: &mut Trail,
    (method, plan): (&Method, &Plan),
    steps: &[usize],
) -> Result<Vec<ResultStory>, Fault> {
    let records = RefCell::new(std::mem::take(&mut trail.records));
    let world = Replay { evidence, records, broken: RefCell::new(None) };
    let (corpus, unseen_source) = match evidence.library.corpus_at(trail.started) {
        Ok(corpus) => (corpus, None),
        Err(withheld) => (Default::default(), Some(withheld)),
    };
    let mut interpreter = Interpreter::new(method, plan, &corpus, &world);
    let name = |id| evidence.library.name(id).map_or_else(|| id.to_string(), str::to_owned);
    let mut lacking: HashMap<usize, u64> = HashMap::new();
    let mut stories = Vec::new();
    for &index in steps {
        let (step, at) = (&method.workflow.steps[index], index as StepIndex);
        let result = trail.results.get(&at).map(|(position, _)| *position);
        let refusal = trail.refused.filter(|(_, refused)| *refused == at).map(|(at, _)| at);
        let inherited = plan.inputs[index].iter().find_map(|input| lacking.get(input).copied());
        let outcome = match unseen_source.or(inherited) {
            Some(withheld) => Err(Halt::Withheld(withheld)),
            None => block_on(interpreter.step(index)),
        };
        if let Some(fault) = world.broken.take() {
            return Err(fault);
        }
        let fault = |position, problem: &str| {
            Err(Fault::at(position, format!("step `{}` does not replay: {problem}", step.id)))
        };
        match (outcome, result, refusal) {
            (Err(Halt::Withheld(withheld)), ..) => drop(lacking.insert(index, withheld)),
            (Err(Halt::Mismatch { position, problem }), ..) => return fault(position, &problem),
            (Err(Halt::Refused(problem)), Some(position), _) => {
                return fault(position, &format!("it has a result, though: {}", problem.message));
            }
            (Err(Halt::Refused(_)), None, _) | (Ok(()), ..) | (Err(_), None, None) => {}
            (Err(_), Some(position), _) => {
                return fault(position, "the log lacks some of the work that its result rests on");
            }
            (Err(_), None, Some(position)) => {
                return fault(position, "the log calls it refused, and the method does not refuse");
            }
        }
        if let Some(position) = world.unread(at).filter(|_| !lacking.contains_key(&index)) {
            return fault(position, "this entry is about a source that the step does not read");
        }
        let product = interpreter.product(index);
        stories.extend(result.map(|position| ResultStory {
            name: step.output().into(),
            step: step.id.clone(),
            kind: step.spec.produces().name(),
            position,
            replayed: product.is_some(),
            lacks_body: lacking.get(&index).copied(),
            verdict: match product {
                Some(Product::Judgement(judgement)) => judgement.verdict.clone(),
                _ => None,
            },
            account: product.map(|made| account(step, made, &name)).unwrap_or_default(),
        }));
    }
    Ok(stories)
}

struct Replay<'a> {
    evidence: &'a Evidence<'a>,
    /// Each is taken out when it is asked for, so what is left was never called for.
    records: RefCell<HashMap<(StepIndex, Option<Id>), Stretches>>,
    broken: RefCell<Option<Fault>>,
}

impl Replay<'_> {
    fn unread(&self, step: StepIndex) -> Option<u64> {
        let records = self.records.borrow();
        let left = records.iter().filter(|((of_step, _), _)| *of_step == step);
        left.map(|(_, stretches)| stretches.first_position).min()
    }

    /// Passes each entry at `place` to `take`, with its body.
    fn read<T>(
        &self,
        place: &Place,
        take: impl Fn(Line, &str) -> Result<T, warrant_events::Malformed>,
    ) -> Result<Vec<T>, Halt> {
        let stop = |fault| {
            self.broken.replace(Some(fault));
            Halt::Stopped
        };
        let lines = self.evidence.spool.get(place).map_err(stop)?;
        let taken = lines.split_terminator('\n').map(|line| {
            let line = Line::read(line).map_err(stop)?;
            let position = line.position;
            let body = line.body.ok_or(Halt::Withheld(position))?;
            take(line, body)
                .map_err(|error| Halt::Mismatch { position, problem: error.to_string() })
        });
        taken.collect()
    }

    fn records_at(&self, place: &Place) -> Result<impl Iterator<Item = Recorded>, Halt> {
        let records = self.read(place, |Line { position, facts, .. }, body| {
            Ok(facts.into_record(body)?.map(|record| Recorded { position, record }))
        })?;
        Ok(records.into_iter().flatten())
    }
}

impl World for Replay<'_> {
    type Slot = ();

    async fn text(&self, source: &Source) -> Result<String, Halt> {
        let place = self.evidence.library.text(source.revision).ok_or(Halt::Unrecorded)?;
        let mut texts = self.read(place, |_, body| Ok(read_body::<SourceAdded>(body)?.text))?;
        texts.pop().ok_or(Halt::Unrecorded)
    }

    async fn recall(&self, step: StepIndex, source: Option<Id>) -> Result<Vec<Recorded>, Halt> {
        let stretches = self.records.borrow_mut().remove(&(step, source));
        let mut recorded = Vec::new();
        for place in stretches.iter().flat_map(|stretches| &stretches.places) {
            recorded.extend(self.records_at(place)?);
        }
        Ok(recorded)
    }

    async fn call_at(&self, position: u64) -> Result<Option<Record>, Halt> {
        let calls = self.evidence.calls;
        match calls.binary_search_by_key(&position, |(position, _)| *position) {
            Ok(index) => Ok(self.records_at(&calls[index].1)?.next().map(|call| call.record)),
            Err(_) => Ok(None),
        }
    }

    async fn record(&self, _: Option<Id>, _: Vec<Record>) -> Result<u64, Halt> {
        Err(Halt::Unrecorded)
    }

    async fn ask(&self, _: &Request, _: u32) -> Result<(Reply, ()), Halt> {
        Err(Halt::Unrecorded)
    }
}
