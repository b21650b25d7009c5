//! Follows the log in order: admits each event, files it, and replays each run as it ends.

use std::collections::{HashMap, HashSet};
use std::error::Error;

use warrant_events::{Facts, SourceDescribed, State, WorkflowRegistered, admit, evolve};
use warrant_log::{Id, Subjects};
use warrant_method::corpus::Source;
use warrant_method::language::{Coder, Spec};
use warrant_method::record::{Caller, StepIndex};
use warrant_method::staleness::lineage;

use crate::Focus;
use crate::decode::{Decoded, Event};
use crate::library::Library;
use crate::registry::{Registered, Registry};
use crate::replay::{Evidence, replay};
use crate::scan::Fault;
use crate::spool::{Line, Place, Spool};
use crate::story::Story;
use crate::trail::Trail;

pub(crate) struct History<'a> {
    pub focus: Option<&'a Focus>,
    pub entries: u64,
    pub story: Story,
    pub library: Library,
    pub spool: Spool,
    pub runs: HashMap<Id, Run>,
    pub last_run: Option<Id>,
    registry: Registry,
    state: State,
    statement_ids: HashSet<Id>,
    calls: Vec<(u64, Place)>,
}

pub(crate) struct Run {
    pub trail: Trail,
    version: Id,
    /// The step and the actor of the latest row, so that a supplier is looked up once a batch.
    last_row: Option<(StepIndex, Id)>,
    ended: bool,
}

impl<'a> History<'a> {
    pub fn new(focus: Option<&'a Focus>) -> Self {
        Self {
            focus,
            entries: 0,
            story: Story::default(),
            library: Library::default(),
            spool: Spool::new(),
            runs: HashMap::new(),
            last_run: None,
            registry: Registry::default(),
            state: State::new(),
            statement_ids: HashSet::new(),
            calls: Vec::new(),
        }
    }

    pub fn take(&mut self, decoded: Decoded) -> Result<(), Fault> {
        let claim = &decoded.claim;
        let fault = |problem: &dyn std::fmt::Display| {
            Fault::at(claim.position, format!("it may not stand here: {problem}"))
                .about(claim.facts.name(), claim.subjects)
        };
        if !self.statement_ids.insert(decoded.id) {
            return Err(fault(&"its statement's id occurs earlier in the log"));
        }
        admit(&self.state, claim).map_err(|refusal| fault(&refusal))?;
        evolve(&mut self.state, claim);

        self.file_record(&decoded)?;
        if let Some(recorded) = &decoded.recorded {
            let event = Event { claim, recorded, body: Line::read(&decoded.line)?.body };
            let text = match decoded.source {
                Some(source) => Some((*source, self.spool.push(&decoded.line)?)),
                None => None,
            };
            self.follow(&event, text).map_err(|problem| fault(&problem))?;
        }
        // Which run is the last is known only at the end of the log.
        if let (Facts::RunFinished(_), Some(run)) = (&claim.facts, claim.subjects.run)
            && !self.focus.is_some_and(Focus::is_of_last)
        {
            self.replay(run)?;
        }
        self.entries += 1;
        Ok(())
    }

    /// Replays the runs that are left, as far as they got.
    pub fn finish(&mut self) -> Result<(), Fault> {
        let open = self.runs.iter().filter(|(_, run)| !run.ended);
        let mut open: Vec<_> = open.map(|(id, run)| (run.trail.started, *id)).collect();
        open.sort_unstable();
        open.into_iter().try_for_each(|(_, id)| self.replay(id))
    }

    /// `None` where the registration's body is withheld.
    pub fn method_of(&self, run: Id) -> Option<&Registered> {
        self.registry.get(self.runs.get(&run)?.version)
    }

    /// Sets aside an entry that the interpreter will ask for.
    fn file_record(&mut self, Decoded { claim, line, .. }: &Decoded) -> Result<(), Fault> {
        if let (Facts::CallReported(_), Some(run)) = (&claim.facts, claim.subjects.run) {
            self.story.run(run).into_iter().for_each(|story| story.calls.reported += 1);
            self.story.credit_supplier(run, claim.actor);
        }
        let Some((step, id)) = claim.facts.recorded_step().zip(claim.subjects.run) else {
            return Ok(());
        };
        let Some(run) = self.runs.get_mut(&id) else { return Ok(()) };
        let place = self.spool.push(line)?;
        match &claim.facts {
            Facts::ModelCalled(call) => {
                if let Some(counts) = self.story.run(id).map(|story| &mut story.calls) {
                    *(if call.reused.is_some() { &mut counts.reused } else { &mut counts.made }) +=
                        1;
                    counts.keyword_passes += u64::from(call.coder == Caller::Keywords);
                }
                self.calls.push((claim.position, place.clone()));
            }
            Facts::ResultProduced(_) => {
                run.trail.results.insert(step, (claim.position, place.clone()));
            }
            Facts::QuoteMatched(_) | Facts::StepClosed(_) => {
                let row = Some((step, claim.actor));
                if std::mem::replace(&mut run.last_row, row) != row
                    && is_supplied(self.registry.get(run.version), step)
                {
                    self.story.credit_supplier(id, claim.actor);
                }
            }
            _ => {}
        }
        run.trail.note(step, claim.subjects.source, claim.position, place);
        Ok(())
    }

    /// `text` is the source to which the event gives a text, and where the spool holds that.
    fn follow(
        &mut self,
        event: &Event,
        text: Option<(Source, Place)>,
    ) -> Result<(), Box<dyn Error>> {
        let position = event.claim.position;
        let Subjects { question, run, source, version, .. } = event.claim.subjects;
        match (&event.claim.facts, source.or(run).or(version)) {
            (Facts::SourceAdded(_) | Facts::SourceRevised(_), Some(id)) => {
                self.library.give_text(id, position, text)?;
            }
            (Facts::SourceDescribed(described), Some(id)) => {
                let words = event.words::<SourceDescribed>()?;
                let description = words.map(|words| (words.attributes, described.background));
                self.library.describe(id, position, description);
            }
            (Facts::SourceRemoved(_), Some(id)) => self.library.remove(id, position),
            (Facts::WorkflowRegistered(facts), Some(id)) => {
                if let Some((words, question)) = event.words::<WorkflowRegistered>()?.zip(question)
                {
                    self.registry.register((id, question), facts, words)?;
                }
            }
            (Facts::RunStarted(_), Some(id)) => {
                let trail = Trail::starting_at(position);
                let run = |version| (id, Run { trail, version, last_row: None, ended: false });
                self.runs.extend(version.map(run));
                self.last_run = Some(id);
            }
            (Facts::RunFinished(finished), Some(id)) => {
                if let Some(run) = self.runs.get_mut(&id) {
                    run.trail.refused = finished.refused.map(|step| (position, step));
                }
            }
            _ => {}
        }
        let version = version.or_else(|| Some(self.runs.get(&run?)?.version));
        Ok(self.story.tell(event, version.and_then(|id| self.registry.get(id)))?)
    }

    fn replay(&mut self, id: Id) -> Result<(), Fault> {
        let Some(run) = self.runs.get_mut(&id) else { return Ok(()) };
        run.ended = true;
        let Some(Registered { method, plan, .. }) = self.registry.get(run.version) else {
            return Ok(());
        };
        let mut steps = match self.focus {
            None => plan.order.clone(),
            Some(focus) if focus.is_of(id, self.last_run) => {
                let named =
                    method.workflow.steps.iter().position(|step| step.output() == focus.name);
                named.map(|step| lineage(plan, step)).unwrap_or_default()
            }
            Some(_) => Vec::new(),
        };
        // A step that was never begun claims nothing, and a replay would read every source for it.
        steps.retain(|&step| run.trail.has_begun(step as StepIndex));
        if !steps.is_empty() {
            let evidence =
                Evidence { spool: &self.spool, library: &self.library, calls: &self.calls };
            let results = replay(&evidence, &run.trail, (method, plan), &steps)
                .map_err(|fault| run.trail.explain(fault, id, &self.spool))?;
            if let Some(story) = self.story.run(id) {
                story.results = results;
                story.left_out = self.library.left_out_at(run.trail.started);
            }
        }
        run.trail.forget_records();
        Ok(())
    }
}

fn is_supplied(registered: Option<&Registered>, step: StepIndex) -> bool {
    let step = registered.and_then(|it| it.method.workflow.steps.get(usize::from(step)));
    step.is_some_and(|step| matches!(&step.spec, Spec::Code(it) if it.coder() == Coder::Supplied))
}
