//! From a file's text to a checked workflow.

use super::{Problem, Workflow};

#[derive(Debug, Clone)]
pub struct Parsed {
    pub workflow: Workflow,
}

impl Parsed {
    pub fn locate(&self, problems: Vec<Problem>) -> Vec<Problem> {
        problems
    }
}

pub fn parse(_text: &str) -> Result<Parsed, Vec<Problem>> {
    Err(vec![Problem::new("Workflows cannot be read yet.", "")])
}
