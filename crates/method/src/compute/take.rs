//! What an `of` takes from one item.

use std::cmp::Ordering;

use serde_json::Value;

use super::numbers::{Numbers, Range};
use super::scope::Scope;
use super::sieve::Sieve;
use crate::language::{
    Column, ColumnKind, Operation, Path, Problem, Reduce, Term, compare, number, quoted,
    source_value,
};

/// A row, or a unit with those of its sources and rows that passed the filter.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub members: &'a [usize],
    pub rows: &'a [Found],
}

/// A row, as its member of the scope and its set of fields.
#[derive(Clone, Copy)]
pub(super) struct Found {
    pub member: usize,
    pub fields: usize,
}

impl Found {
    pub fn as_item(&self) -> Item<'_> {
        Item { members: std::slice::from_ref(&self.member), rows: std::slice::from_ref(self) }
    }
}

/// A unit has several numbers in a column from which the figure needs one.
pub(super) enum Disagreement<'a> {
    Sources(&'a str),
    Rows(&'a str),
}

type Taken<'a> = Result<Option<f64>, Disagreement<'a>>;

/// A `reduce` with its `of`, ready for one scope.
pub(super) struct Take<'a> {
    pub reduce: Reduce,
    of: Option<Part<'a>>,
}

enum Part<'a> {
    Constant(f64),
    /// By member of the scope.
    Source(&'a str, Vec<Option<f64>>),
    /// By set of fields.
    Coded(&'a Column, Vec<Option<f64>>),
    Operation(&'a Operation, Vec<Part<'a>>),
    Within(Box<Take<'a>>, Sieve),
}

impl<'a> Take<'a> {
    pub fn new(reduce: Reduce, of: Option<&'a Term>, scope: &Scope<'a>) -> Self {
        Self { reduce, of: of.map(|term| Part::new(term, scope)) }
    }

    /// What the item contributes, if anything.
    pub fn from(&self, item: Item) -> Taken<'a> {
        let Some(of) = &self.of else { return Ok(Some(1.0)) };
        let keeps_zero = self.method().needs_numbers();
        Ok(of.value(item)?.filter(|&value| keeps_zero || value != 0.0))
    }

    /// The arithmetic behind the `reduce`: "all are true" is "the least of them is 1".
    pub fn method(&self) -> Reduce {
        if self.reduce == Reduce::All && self.of.is_some() { Reduce::Min } else { self.reduce }
    }

    pub fn reads_coding(&self) -> bool {
        self.of.as_ref().is_some_and(Part::reads_coding)
    }

    /// Holds whatever any item could contribute.
    pub fn range(&self) -> Range {
        self.of.as_ref().map_or(Range::at(1.0), Part::range)
    }
}

impl<'a> Part<'a> {
    fn new(term: &'a Term, scope: &Scope<'a>) -> Self {
        match term {
            Term::Constant(constant) => Self::Constant(*constant),
            Term::Column(name) => match scope.coded(name) {
                Some(column) => Self::Coded(column, coded_numbers(column, scope)),
                None => {
                    let texts = scope.members.iter().map(|m| source_value(m.source, name));
                    Self::Source(name, texts.map(|text| number(text?)).collect())
                }
            },
            Term::Operation(operation) => {
                let parts = operation.parts().1.iter().map(|term| Self::new(term, scope));
                Self::Operation(operation, parts.collect())
            }
            Term::Within(within) => {
                let take = Take::new(within.reduce, within.of.as_ref(), scope);
                Self::Within(Box::new(take), Sieve::new(&within.filter, scope))
            }
        }
    }

    fn value(&self, item: Item) -> Taken<'a> {
        Ok(match self {
            Self::Constant(constant) => Some(*constant),
            Self::Source(name, numbers) => {
                agreed(item.members.iter().map(|&m| numbers[m]), Disagreement::Sources(name))?
            }
            Self::Coded(column, numbers) => {
                let own = item.rows.iter().map(|row| numbers[row.fields]);
                agreed(own, Disagreement::Rows(&column.name))?
            }
            Self::Operation(operation, parts) => {
                // Every operand is worked out, so that a blank cannot hide a disagreement.
                let mut operands = parts.iter().map(|part| part.value(item));
                let first = operands.next().transpose()?.flatten();
                let result = operands.try_fold(first, |left, right| {
                    Ok(left.zip(right?).map(|(left, right)| apply(operation, left, right)))
                })?;
                let negated = matches!(operation, Operation::Not(_));
                result.map(|n| if negated { 1.0 - n } else { n }).filter(|n| n.is_finite())
            }
            Self::Within(take, sieve) => {
                let mut numbers = Numbers::for_method(take.method());
                for row in item.rows {
                    if sieve.passes_source(row.member)
                        && sieve.passes_fields(row.fields)
                        && let Some(value) = take.from(row.as_item())?
                    {
                        numbers.add(value, 1.0);
                    }
                }
                numbers.reduce(take.method(), item.rows.len() as f64).ok()
            }
        })
    }

    fn reads_coding(&self) -> bool {
        match self {
            Self::Constant(_) | Self::Source(..) => false,
            Self::Coded(..) | Self::Within(..) => true,
            Self::Operation(_, parts) => parts.iter().any(Self::reads_coding),
        }
    }

    fn range(&self) -> Range {
        use Operation::*;
        match self {
            Self::Constant(constant) => Range::at(*constant),
            Self::Source(..) => Range::ANY,
            Self::Coded(column, _) => match column.kind {
                ColumnKind::Boolean => Range::TRUTH,
                ColumnKind::Ordinal => Range::hull(column.scores().into_iter().map(Range::at)),
                _ => Range::ANY,
            },
            Self::Operation(Min(_) | Max(_), parts) => Range::hull(parts.iter().map(Self::range)),
            Self::Operation(Add(_) | Multiply(_) | Subtract(_) | Divide(_), _) => Range::ANY,
            Self::Operation(Gte(_) | Gt(_) | Lte(_) | Lt(_) | Eq(_) | Not(_), _) => Range::TRUTH,
            Self::Within(take, _) => match take.reduce {
                Reduce::Share | Reduce::Any | Reduce::All => Range::TRUTH,
                Reduce::Count => Range { low: 0.0, high: f64::INFINITY },
                Reduce::Sum => Range::ANY,
                Reduce::Mean | Reduce::Median | Reduce::Min | Reduce::Max => take.range(),
            },
        }
    }
}

fn coded_numbers(column: &Column, scope: &Scope) -> Vec<Option<f64>> {
    let scores = column.scores();
    let as_number = |value: &Value| match value {
        Value::Bool(truth) => Some(f64::from(*truth)),
        Value::String(level) => Some(scores[column.position(level)?]),
        other => other.as_f64(),
    };
    scope.field_sets.iter().map(|fields| as_number(fields.get(&column.name)?)).collect()
}

/// The one number on which all but the blanks agree.
fn agreed<'a>(
    numbers: impl Iterator<Item = Option<f64>>,
    otherwise: Disagreement<'a>,
) -> Taken<'a> {
    let mut numbers = numbers.flatten();
    let first = numbers.next();
    if numbers.all(|other| Some(other) == first) { Ok(first) } else { Err(otherwise) }
}

fn apply(operation: &Operation, left: f64, right: f64) -> f64 {
    let whether = |test: fn(Ordering) -> bool| f64::from(compare(left, right).is_some_and(test));
    match operation {
        Operation::Min(_) => left.min(right),
        Operation::Max(_) => left.max(right),
        Operation::Add(_) => left + right,
        Operation::Multiply(_) => left * right,
        Operation::Subtract(_) => left - right,
        Operation::Divide(_) => left / right,
        Operation::Gte(_) => whether(Ordering::is_ge),
        Operation::Gt(_) => whether(Ordering::is_gt),
        Operation::Lte(_) => whether(Ordering::is_le),
        Operation::Lt(_) => whether(Ordering::is_lt),
        Operation::Eq(_) => whether(Ordering::is_eq),
        Operation::Not(_) => left,
    }
}

impl Disagreement<'_> {
    /// `at` is the expression's path.
    pub fn problem(&self, unit: &str, at: &Path) -> Problem {
        let (things, column) = match self {
            Self::Sources(column) => ("sources", column),
            Self::Rows(column) => ("rows", column),
        };
        let help = match self {
            Self::Sources(_) => "Make them agree, or count in a step that has no `unit`.".into(),
            Self::Rows(_) => {
                let example = quoted(&format!("of: {{reduce: max, of: {column}}}"));
                format!("Say how a unit's rows become one number, such as {example}.")
            }
        };
        let (unit, column) = (quoted(unit), quoted(column));
        let message =
            format!("The {things} of {unit} differ in {column}, and the figure needs one number.");
        at.key("of").problem(message, help)
    }
}
