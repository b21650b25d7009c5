//! Refuses a workflow before anything is spent on it.

use crate::corpus::Corpus;
use crate::language::{Problem, Workflow};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan {
    pub order: Vec<usize>,
    pub inputs: Vec<Vec<usize>>,
}

pub fn plan(_workflow: &Workflow) -> Result<Plan, Vec<Problem>> {
    Err(vec![Problem::new("Workflows cannot be checked yet.", "")])
}

pub fn against(_workflow: &Workflow, _plan: &Plan, _corpus: &Corpus) -> Vec<Problem> {
    Vec::new()
}
