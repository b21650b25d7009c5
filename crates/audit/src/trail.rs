//! Where a run's entries lie in the spool.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};

use warrant_events::{Kind, RunFinished, RunStarted};
use warrant_log::{Id, Subjects};
use warrant_method::record::StepIndex;

use crate::scan::Fault;
use crate::spool::{Line, Place, Spool};

#[derive(Default)]
pub(crate) struct Trail {
    pub started: u64,
    /// The position of the entry that says that a step was refused, and that step.
    pub refused: Option<(u64, StepIndex)>,
    pub results: BTreeMap<StepIndex, (u64, Place)>,
    records: BTreeMap<StepIndex, HashMap<Option<Id>, Stretches>>,
}

/// One step's records about one source, or about none.
struct Stretches {
    first_position: u64,
    places: Vec<Place>,
    recalled: Cell<bool>,
}

impl Trail {
    pub fn starting_at(started: u64) -> Self {
        Self { started, ..Self::default() }
    }

    pub fn note(&mut self, step: StepIndex, source: Option<Id>, position: u64, place: Place) {
        let first =
            || Stretches { first_position: position, places: Vec::new(), recalled: false.into() };
        let of_step = self.records.entry(step).or_default();
        let places = &mut of_step.entry(source).or_insert_with(first).places;
        match places.last_mut() {
            Some(last) if last.end == place.start => last.end = place.end,
            _ => places.push(place),
        }
    }

    pub fn has_begun(&self, step: StepIndex) -> bool {
        self.records.contains_key(&step) || self.refused.is_some_and(|(_, at)| at == step)
    }

    pub fn recall(&self, step: StepIndex, source: Option<Id>) -> &[Place] {
        let stretches = self.records.get(&step).and_then(|of_step| of_step.get(&source));
        stretches.map_or(&[], |stretches| {
            stretches.recalled.set(true);
            &stretches.places
        })
    }

    /// The position of the step's first record that the interpreter never asked for.
    pub fn never_recalled(&self, step: StepIndex) -> Option<u64> {
        let left = self.records.get(&step)?.values().filter(|stretches| !stretches.recalled.get());
        left.map(|stretches| stretches.first_position).min()
    }

    pub fn forget_records(&mut self) {
        self.records.clear();
    }

    /// Adds to a replay's fault what its entry is about.
    pub fn explain(&self, fault: Fault, run: Id, spool: &Spool) -> Fault {
        match fault.position.and_then(|position| self.find(position, spool)) {
            Some((kind, source)) => {
                fault.about(kind, Subjects { run: Some(run), source, ..Subjects::default() })
            }
            None => fault,
        }
    }

    /// The type and the source of the run's entry at `position`.
    fn find(&self, position: u64, spool: &Spool) -> Option<(&'static str, Option<Id>)> {
        if position == self.started {
            return Some((RunStarted::NAME, None));
        }
        if self.refused.is_some_and(|(at, _)| at == position) {
            return Some((RunFinished::NAME, None));
        }
        let kind_in = |place: &Place| {
            let lines = spool.get(place).ok()?;
            let mut lines = lines.split_terminator('\n').flat_map(Line::read);
            lines.find(|line| line.position == position).map(|line| line.facts.name())
        };
        let mut begun =
            self.records.values().flatten().filter(|(_, s)| s.first_position <= position);
        begun.find_map(|(source, it)| Some((it.places.iter().find_map(kind_in)?, *source)))
    }
}
