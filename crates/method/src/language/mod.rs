//! The workflow language.
//!
//! These types are the only statement of which keys exist: the schema comes from them, and
//! [`parse`] checks a file against that schema. Their doc comments are the help that editors show.
//!
//! A workflow's serialised form names its version, so it never depends on the order of a map, and
//! a key that is added later must be left out of it when unused.

mod code;
mod columns;
mod compute;
mod filter;
mod judge;
mod parse;
mod precision;
mod problem;
mod sample;
mod shape;
mod truth;
mod workflow;
mod yaml;

pub use code::{CodeSpec, Coder, Column, ColumnKind, Level};
pub use compute::{
    Across, ComputeSpec, Expression, FigureSpec, Grouping, Operation, Over, Ratio, RatioFigure,
    Reduce, Set, Term, Within,
};
pub use filter::{Comparison, Condition, Filter, SOURCE_NAME, Test, Words};
pub use judge::{Combine, Criterion, JudgeSpec, Overall, Rubric, Rule, Standard, Verdict};
pub use parse::{Parsed, parse};
pub use problem::{Key, Place, Problem};
pub use sample::{Method, SampleSpec};
pub use workflow::{Output, OutputKind, Spec, Step, Workflow};

pub(crate) use columns::{Mention, Purpose};
pub(crate) use filter::{contains, number, source_value};
pub(crate) use precision::{compare, significant};
pub(crate) use problem::{Path, Problems, listed, nearest, quoted};
pub(crate) use truth::truth;
