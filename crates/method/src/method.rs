//! A workflow together with everything else that decides its results.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_log::{Hash, canonical};
use warrant_text::MatchRule;

use crate::code::Prompting;
use crate::language::Workflow;

/// What a registration fixes. Later releases replay a run from this, not from their own defaults.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Method {
    pub workflow: Workflow,
    pub matching: MatchRule,
    pub prompting: Prompting,
}

impl Method {
    /// Pins this release's matching rule and prompts beside `workflow`.
    pub fn pin(workflow: Workflow) -> Self {
        Self { workflow, matching: MatchRule::default(), prompting: Prompting::default() }
    }

    /// The words that identify the question. A line break in the YAML does not make another one.
    pub fn question(&self) -> String {
        self.workflow.question.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The name of this version: the SHA-256 of its canonical JSON.
    pub fn version(&self) -> Result<Hash, warrant_log::Error> {
        canonical::to_string(self).map(|json| Hash::of(json.as_bytes()))
    }
}
