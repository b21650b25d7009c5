//! Runs the interpreter on what the log holds of one run, and on nothing else.

use std::cell::RefCell;
use std::collections::HashMap;

use futures::executor::block_on;
use rayon::prelude::*;
use warrant_events::{SourceAdded, read_body};
use warrant_log::Id;
use warrant_method::account::account;
use warrant_method::asking::{Reply, Request};
use warrant_method::check::{self, Plan};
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
use crate::trail::Trail;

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
    trail: &Trail,
    (method, plan): (&Method, &Plan),
    steps: &[usize],
) -> Result<Vec<ResultStory>, Fault> {
    let world = Replay { evidence, trail, broken: RefCell::new(None) };
    let (corpus, unseen_source) = match evidence.library.corpus_at(trail.started) {
        Ok(corpus) => (corpus, None),
        Err(withheld) => (Default::default(), Some(withheld)),
    };
    // A column that no source has would count as a zero, and a zero can earn a verdict.
    if unseen_source.is_none()
        && let Some(problem) = check::against(&method.workflow, plan, &corpus).first()
    {
        let problem = format!("its method may not run on these sources: {}", problem.message);
        return Err(Fault::at(trail.started, problem));
    }
    let mut interpreter = Interpreter::new(method, plan, &corpus, &world);
    let name = |id| evidence.library.label(id);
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
        if let Some(position) = trail.never_recalled(at).filter(|_| !lacking.contains_key(&index)) {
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

/// Fewer lines than this are parsed sooner than threads are woken.
const WORTH_SHARING: usize = 256;

struct Replay<'a> {
    evidence: &'a Evidence<'a>,
    trail: &'a Trail,
    broken: RefCell<Option<Fault>>,
}

impl Replay<'_> {
    /// Passes each entry at `place` to `take`, with its body.
    fn read<T: Send>(
        &self,
        place: &Place,
        take: impl Fn(Line, &str) -> Result<T, warrant_events::Malformed> + Sync,
    ) -> Result<Vec<T>, Halt> {
        let stop = |fault| {
            self.broken.replace(Some(fault));
            Halt::Stopped
        };
        let text = self.evidence.spool.get(place).map_err(stop)?;
        let lines: Vec<_> = text.split_terminator('\n').collect();
        let parse = |line: &&str| {
            let line = Line::read(line)?;
            let position = line.position;
            let mismatch = |error: warrant_events::Malformed| Halt::Mismatch {
                position,
                problem: error.to_string(),
            };
            Ok(line
                .body
                .ok_or(Halt::Withheld(position))
                .and_then(|body| take(line, body).map_err(mismatch)))
        };
        // The interpreter has one thread, so the others take what work they can.
        let taken: Vec<_> = match lines.len() < WORTH_SHARING {
            true => lines.iter().map(parse).collect(),
            false => lines.par_iter().map(parse).collect(),
        };
        taken.into_iter().map(|taken| taken.map_err(stop)?).collect()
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
        let mut recorded = Vec::new();
        for place in self.trail.recall(step, source) {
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

    // Without this, keywords would code a whole source for nothing: they need no `ask`.
    fn same_call(&self, _: &Request) -> Result<Option<u64>, Halt> {
        Err(Halt::Unrecorded)
    }

    async fn record(&self, _: Option<Id>, _: Vec<Record>) -> Result<u64, Halt> {
        Err(Halt::Unrecorded)
    }

    async fn ask(&self, _: &Request, _: u32) -> Result<(Reply, ()), Halt> {
        Err(Halt::Unrecorded)
    }
}
