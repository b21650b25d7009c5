//! Checking and registering workflows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_events::{Draft, Registration, WorkflowRegistered};
use warrant_log::{Hash, Id, Subjects};
use warrant_method::check::{self, Plan};
use warrant_method::corpus::Corpus;
use warrant_method::estimate::{Estimate, estimate};
use warrant_method::language::{self, Parsed, Workflow};
use warrant_method::method::Method;
use warrant_projections::{Version, Views};

use crate::signing::fresh_id;
use crate::{Actor, Error, ErrorKind, Project, Result};

/// A workflow that has passed the checks that need no sources.
pub(crate) struct Candidate {
    /// Absent where the method comes from the log, which keeps no lines to point at.
    parsed: Option<Parsed>,
    pub plan: Plan,
    pub registration: Registration,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Checked {
    pub workflow: String,
    pub question: String,
    pub version: Hash,
    /// Its registration, if it has one.
    pub registered: Option<Version>,
    /// False where there are no sources yet, so that what depends on them is still unchecked.
    pub against_sources: bool,
    #[serde(flatten)]
    pub estimate: Estimate,
    /// Keywords, supplied rows and local models have no price.
    pub cost_usd: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Registered {
    #[serde(flatten)]
    pub version: Version,
    pub question: String,
    /// False if this version was already registered, and nothing was written.
    pub new: bool,
}

impl Candidate {
    pub fn read(text: &str) -> Result<Self> {
        let parsed = language::parse(text)?;
        let (plan, method) = (parsed.plan.clone(), Method::pin(parsed.workflow.clone()));
        let registration = Registration { version: method.version()?, method };
        Ok(Self { parsed: Some(parsed), plan, registration })
    }

    pub fn registered(views: &Views, version: Hash) -> Result<Self> {
        if views.version(version)?.is_none() {
            let message = format!("the project has no workflow of version {version}");
            return Err(ErrorKind::NotFound.with(message, "Register the workflow first."));
        }
        let (method, plan) = registered_method(views, version)?;
        Ok(Self { parsed: None, plan, registration: Registration { version, method } })
    }

    pub fn workflow(&self) -> &Workflow {
        &self.registration.method.workflow
    }

    pub fn check_against(&self, corpus: &Corpus) -> Result<()> {
        match (check::against(self.workflow(), &self.plan, corpus), &self.parsed) {
            (problems, _) if problems.is_empty() => Ok(()),
            (problems, Some(parsed)) => Err(parsed.locate(problems).into()),
            (problems, None) => Err(problems.into()),
        }
    }

    /// A method may be fixed before any source exists. Tells whether there were sources to check.
    fn check_if_sources(&self, corpus: &Corpus) -> Result<bool> {
        let any = corpus.evidence().next().is_some();
        if any { self.check_against(corpus).map(|()| true) } else { Ok(false) }
    }

    fn checked(&self, corpus: &Corpus, registered: Option<Version>) -> Result<Checked> {
        Ok(Checked {
            against_sources: self.check_if_sources(corpus)?,
            workflow: self.workflow().id.clone(),
            question: self.registration.method.question(),
            version: self.registration.version,
            registered,
            estimate: estimate(self.workflow(), &self.plan, corpus),
            cost_usd: 0.0,
        })
    }

    /// The ids of its version and its question. Drafts the registration if the log lacks it.
    pub fn register(&self, views: &Views, drafts: &mut Vec<Draft>) -> Result<(Id, Id)> {
        if let Some(known) = views.version(self.registration.version)? {
            return Ok((known.id, known.question));
        }
        let question = views.question_worded(&self.registration.method.question())?;
        let (version, question) = (fresh_id()?, question.map_or_else(fresh_id, Ok)?);
        let subjects =
            Subjects { version: Some(version), question: Some(question), ..Subjects::default() };
        let facts = WorkflowRegistered { steps: self.workflow().steps.len() as u16 };
        drafts.push(Draft::new(subjects, facts, &self.registration)?);
        Ok((version, question))
    }
}

/// Checks a workflow where there is no project.
pub fn check_alone(text: &str) -> Result<Checked> {
    Candidate::read(text)?.checked(&Corpus::default(), None)
}

impl Project {
    /// Writes nothing and calls no model.
    pub fn check(&self, text: &str) -> Result<Checked> {
        let candidate = Candidate::read(text)?;
        self.read(|views| {
            candidate.checked(&views.corpus()?, views.version(candidate.registration.version)?)
        })
    }

    /// Up to `most` versions that were registered after the position `after`.
    pub fn versions_after(&self, after: u64, most: u32) -> Result<Vec<Version>> {
        self.read(|views| Ok(views.versions_after(after, most)?))
    }

    /// Everything that a version fixes.
    pub fn method(&self, version: Hash) -> Result<Method> {
        self.read(|views| Ok(Candidate::registered(views, version)?.registration.method))
    }

    pub fn register(&self, actor: &Actor, text: &str) -> Result<Registered> {
        let candidate = Candidate::read(text)?;
        let decided = self.decide(
            actor,
            |_, _| Ok(true),
            |views, drafts| {
                candidate.check_if_sources(&views.corpus()?)?;
                candidate.register(views, drafts).map(|_| !drafts.is_empty())
            },
        )?;
        let version = self.read(|views| Ok(views.version(candidate.registration.version)?))?;
        let version = version.ok_or_else(|| Error::damaged("the views lack the registration"))?;
        Ok(Registered {
            version,
            question: candidate.registration.method.question(),
            new: decided.reply,
        })
    }
}

/// The method that a run followed, and the order of its steps.
pub(crate) fn registered_method(views: &Views, version: Hash) -> Result<(Method, Plan)> {
    let method =
        views.method(version)?.ok_or_else(|| Error::damaged("the views lack a version"))?;
    let plan = check::plan(&method.workflow)?;
    Ok((method, plan))
}
