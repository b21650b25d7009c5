//! The `compute` step.

mod table;

pub use table::{
    Bounds, Counted, Coverage, Figure, Group, Half, Halves, Measure, NoValue, Table, Values,
};

use crate::coding::Coding;
use crate::corpus::Corpus;
use crate::language::{CodeSpec, ComputeSpec, Problem, SampleSpec};
use crate::sample::Sample;

#[derive(Debug, Clone, Copy)]
pub struct Inputs<'a> {
    pub corpus: &'a Corpus,
    pub coding: Option<(&'a CodeSpec, &'a Coding)>,
    pub sample: Option<(&'a SampleSpec, &'a Sample)>,
}

pub fn table(_spec: &ComputeSpec, _inputs: Inputs) -> Result<Table, Problem> {
    Err(Problem::new("Figures cannot be worked out yet.", ""))
}
