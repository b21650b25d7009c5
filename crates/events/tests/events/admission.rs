//! Each case is a history, a next step and its outcome.

use warrant_events::*;
use warrant_log::{Id, PublicKey, Subjects};
use warrant_method::asking::{Ending, Usage};
use warrant_method::record::{Caller, ModelCalled, ResultProduced, SourceCut, StepClosed};

const KEY: PublicKey = PublicKey([1; 32]);
const LEDGER: Id = Id([1; 16]);
const ADA: Id = Id([2; 16]);
const SOURCE: Id = Id([3; 16]);
const QUESTION: Id = Id([4; 16]);
const VERSION: Id = Id([5; 16]);
const RUN: Id = Id([6; 16]);
const STRANGER: Id = Id([9; 16]);

/// The positions of [`finished`]'s two results, and of the entry that would come next.
const FIRST_RESULT: u64 = 5;
const LAST_RESULT: u64 = 6;
const ACCEPTANCE: u64 = 8;

fn by_ada(facts: impl Into<Facts>, about: &[Id]) -> Claim {
    let has = |id| about.contains(&id).then_some(id);
    let subjects = Subjects {
        person: has(ADA),
        question: has(QUESTION),
        run: has(RUN),
        source: has(SOURCE),
        version: has(VERSION),
    };
    Claim { position: 0, ledger: LEDGER, actor: ADA, key: KEY, subjects, facts: facts.into() }
}

fn create() -> Claim {
    Claim { actor: LEDGER, ..by_ada(LedgerCreated { key: KEY }, &[]) }
}

fn enrol() -> Claim {
    Claim { actor: LEDGER, ..by_ada(PersonEnrolled {}, &[ADA]) }
}

fn add() -> Claim {
    by_ada(SourceAdded { background: false }, &[SOURCE])
}

fn register() -> Claim {
    by_ada(WorkflowRegistered { steps: 2 }, &[QUESTION, VERSION])
}

fn start() -> Claim {
    by_ada(RunStarted { ceiling: 10 }, &[QUESTION, RUN, VERSION])
}

fn cut(step: u16) -> Claim {
    by_ada(SourceCut { step }, &[RUN, SOURCE])
}

fn produce(step: u16, inputs: &[u64]) -> Claim {
    by_ada(ResultProduced { step, inputs: inputs.into() }, &[RUN])
}

fn finish(refused: Option<u16>) -> Claim {
    by_ada(RunFinished { refused }, &[RUN])
}

fn accept(step: u16, result: u64, replaces: Option<u64>) -> Claim {
    by_ada(AnswerAccepted { step, result, replaces }, &[QUESTION, RUN])
}

fn withdraw(accepted: u64) -> Claim {
    by_ada(AnswerWithdrawn { accepted }, &[QUESTION, RUN])
}

#[derive(Clone, Default)]
struct History {
    state: State,
    size: u64,
}

impl History {
    #[track_caller]
    fn then(mut self, claim: Claim) -> Self {
        let claim = Claim { position: self.size, ..claim };
        assert_eq!(admit(&self.state, &claim), Ok(()));
        evolve(&mut self.state, &claim);
        Self { size: self.size + 1, ..self }
    }

    /// The rules see only what the claim mentions, as they do in the sequencer.
    #[track_caller]
    fn refuses(&self, claim: Claim, refusal: Refusal) {
        let state = claim.mentions().filter_map(|id| Some((id, self.state.get(&id)?.clone())));
        assert_eq!(admit(&state.collect(), &Claim { position: self.size, ..claim }), Err(refusal));
    }
}

fn opened() -> History {
    History::default().then(create()).then(enrol())
}

fn started() -> History {
    opened().then(add()).then(register()).then(start())
}

fn finished() -> History {
    started().then(produce(0, &[])).then(produce(1, &[FIRST_RESULT])).then(finish(None))
}

#[test]
fn a_log_is_created_first_once_and_by_itself() {
    History::default().refuses(enrol(), Refusal::Creation);
    History::default().refuses(Claim { actor: ADA, ..create() }, Refusal::Creation);
    History::default().refuses(Claim { key: PublicKey([2; 32]), ..create() }, Refusal::Creation);
    opened().refuses(create(), Refusal::Creation);
}

#[test]
fn only_the_ledgers_key_signs() {
    opened().refuses(Claim { key: PublicKey([2; 32]), ..add() }, Refusal::Key);
}

#[test]
fn only_people_act_and_the_ledger_only_enrols() {
    opened().refuses(Claim { actor: STRANGER, ..add() }, Refusal::Actor);
    opened().refuses(Claim { actor: LEDGER, ..add() }, Refusal::Actor);
}

#[test]
fn subjects_are_exactly_those_of_the_type() {
    opened().refuses(by_ada(add().facts, &[]), Refusal::Subjects);
    opened().refuses(by_ada(add().facts, &[SOURCE, RUN]), Refusal::Subjects);
}

#[test]
fn an_id_names_one_thing() {
    let history = started();
    history.refuses(enrol(), Refusal::Taken("person"));
    history.refuses(add(), Refusal::Taken("source"));
    history.refuses(register(), Refusal::Taken("version"));
    history.refuses(start(), Refusal::Taken("run"));
    let mut asks_a_person = register();
    asks_a_person.subjects.question = Some(ADA);
    opened().refuses(asks_a_person, Refusal::Taken("question"));
}

#[test]
fn a_workflow_has_a_bounded_number_of_steps() {
    let of = |steps| by_ada(WorkflowRegistered { steps }, &[QUESTION, VERSION]);
    opened().refuses(of(257), Refusal::TooManySteps);
    opened().then(of(256));
}

#[test]
fn nothing_is_about_what_the_ledger_lacks() {
    opened().refuses(start(), Refusal::Unknown("version"));
    opened().refuses(cut(0), Refusal::Unknown("run"));
    opened().then(register()).then(start()).refuses(cut(0), Refusal::Unknown("source"));
}

#[test]
fn a_removed_source_can_only_be_added_again() {
    let revise = || by_ada(SourceRevised { background: false }, &[SOURCE]);
    let removed = started().then(by_ada(SourceRemoved {}, &[SOURCE]));
    removed.refuses(revise(), Refusal::Unknown("source"));
    // A run that started before the removal still reads it.
    removed.then(cut(0)).then(add()).then(revise());
}

#[test]
fn a_run_and_its_answer_keep_the_registered_question() {
    let elsewhere = |mut claim: Claim| {
        claim.subjects.question = Some(STRANGER);
        claim
    };
    opened().then(register()).refuses(elsewhere(start()), Refusal::OtherQuestion);
    finished().refuses(elsewhere(accept(1, LAST_RESULT, None)), Refusal::OtherQuestion);
}

#[test]
fn a_stopped_run_goes_on_and_an_ended_one_does_not() {
    let resume = || by_ada(RunResumed { ceiling: 10 }, &[RUN]);
    let stop = by_ada(RunStopped { step: 0, cause: StopCause::Ceiling }, &[RUN]);
    started().then(stop).then(resume()).then(cut(0));
    finished().refuses(resume(), Refusal::RunEnded);
    started().then(finish(Some(0))).refuses(cut(0), Refusal::RunEnded);
}

#[test]
fn a_step_takes_no_work_once_closed_and_nothing_once_it_has_a_result() {
    started().refuses(cut(2), Refusal::StepEnded(2));
    let closed = started().then(by_ada(StepClosed { step: 0, all_read: true }, &[RUN]));
    closed.refuses(cut(0), Refusal::StepEnded(0));
    let done = closed.then(produce(0, &[]));
    done.refuses(produce(0, &[]), Refusal::StepEnded(0));
    done.refuses(finish(Some(0)), Refusal::StepEnded(0));
}

#[test]
fn a_citation_is_of_the_right_earlier_entry() {
    started().refuses(produce(1, &[2]), Refusal::Citation(2));
    finished().refuses(accept(1, FIRST_RESULT, None), Refusal::Citation(FIRST_RESULT));
    let own_position = started().size;
    let call = ModelCalled {
        step: 0,
        chunk: 0,
        attempt: 0,
        coder: Caller::Model,
        ending: Ending::Complete,
        usage: Usage::default(),
        cost: 0,
        reused: Some(own_position),
    };
    started().refuses(by_ada(call, &[RUN, SOURCE]), Refusal::Citation(own_position));
}

#[test]
fn only_a_run_with_every_result_finishes_or_is_accepted() {
    let halfway = started().then(produce(0, &[]));
    halfway.refuses(finish(None), Refusal::Unfinished);
    halfway.refuses(accept(0, FIRST_RESULT, None), Refusal::Unfinished);
    halfway.then(finish(Some(1))).refuses(accept(0, FIRST_RESULT, None), Refusal::Unfinished);
}

#[test]
fn one_answer_stands_and_a_withdrawal_brings_none_back() {
    let superseded = |standing| Refusal::Superseded { standing };
    let first = finished().then(accept(1, LAST_RESULT, None));
    first.refuses(accept(0, FIRST_RESULT, None), superseded(Some(ACCEPTANCE)));
    let second = first.then(accept(0, FIRST_RESULT, Some(ACCEPTANCE)));
    second.refuses(withdraw(ACCEPTANCE), superseded(Some(ACCEPTANCE + 1)));
    let withdrawn = second.then(withdraw(ACCEPTANCE + 1));
    withdrawn.refuses(accept(1, LAST_RESULT, Some(ACCEPTANCE)), superseded(None));
    withdrawn.then(accept(1, LAST_RESULT, None));
}
