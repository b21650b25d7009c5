//! The methods that a log has registered, each held to what `warrant register` would have taken.

use std::collections::HashMap;

use warrant_events::{Registration, WorkflowRegistered};
use warrant_log::{Hash, Id};
use warrant_method::check::{self, Plan};
use warrant_method::code::Prompting;
use warrant_method::method::Method;

/// A template that a prompt repeats for each value or segment could multiply into gigabytes.
const MAX_REPEATED_TEMPLATE_BYTES: usize = 256;

#[derive(Default)]
pub(crate) struct Registry {
    versions: HashMap<Id, Registered>,
    questions_by_wording: HashMap<String, Id>,
    wordings_by_question: HashMap<Id, String>,
}

pub(crate) struct Registered {
    pub hash: Hash,
    pub method: Method,
    pub plan: Plan,
}

impl Registry {
    pub fn register(
        &mut self,
        (version, question): (Id, Id),
        facts: &WorkflowRegistered,
        Registration { version: hash, method }: Registration,
    ) -> Result<(), String> {
        if method.version().ok() != Some(hash) {
            return Err("its version is not the hash of its method".into());
        }
        if method.workflow.steps.len() != usize::from(facts.steps) {
            return Err("its number of steps is not that of its workflow".into());
        }
        let plan = check::plan(&method.workflow).map_err(|problems| {
            let first = problems.first().map(|problem| problem.message.as_str());
            format!("its workflow is not a valid one: {}", first.unwrap_or_default())
        })?;
        check_templates(&method.prompting)?;
        self.word_question(question, method.question())?;
        self.versions.insert(version, Registered { hash, method, plan });
        Ok(())
    }

    /// `None` where the registration's body is withheld.
    pub fn get(&self, version: Id) -> Option<&Registered> {
        self.versions.get(&version)
    }

    /// One wording is one question, or two answers to it could stand at once.
    fn word_question(&mut self, id: Id, wording: String) -> Result<(), String> {
        let same_id = *self.questions_by_wording.entry(wording.clone()).or_insert(id) == id;
        let same_words = *self.wordings_by_question.entry(id).or_insert(wording.clone()) == wording;
        if same_id && same_words {
            return Ok(());
        }
        Err("its question's id and wording do not go together as they did before".into())
    }
}

fn check_templates(prompting: &Prompting) -> Result<(), String> {
    let Prompting { column, optional, value, marker: (open, close), .. } = prompting;
    let repeated = [column, optional, value, open, close];
    if repeated.iter().all(|template| template.len() <= MAX_REPEATED_TEMPLATE_BYTES) {
        return Ok(());
    }
    Err(format!("a template that its prompts repeat is over {MAX_REPEATED_TEMPLATE_BYTES} bytes"))
}
