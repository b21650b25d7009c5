//! Whether an `of` gives what its `reduce` needs.

use crate::language::{Across, CodeSpec, ColumnKind, Operation, Path, Problems, Reduce, Term};

/// Every part is worked out for every item, so this bounds the cost of one figure.
const MAX_PARTS: usize = 200;

pub(super) struct Terms<'a> {
    coding: Option<&'a CodeSpec>,
    problems: &'a mut Problems,
    parts: usize,
}

impl<'a> Terms<'a> {
    pub fn new(coding: Option<&'a CodeSpec>, problems: &'a mut Problems) -> Self {
        Self { coding, problems, parts: 0 }
    }

    pub fn check_reduction(&mut self, reduce: Reduce, of: Option<&Term>, items: Across, at: &Path) {
        let name = reduce.name();
        match of {
            None if reduce.needs_numbers() => self.problems.add(
                &at.key("reduce"),
                format!("`{name}` needs a number from each item."),
                "Add `of: COLUMN`, or write `reduce: count`.",
            ),
            None => {}
            Some(term) => {
                let is_truth = self.check(term, items, &at.key("of"));
                if !is_truth && !reduce.needs_numbers() {
                    self.problems.add(
                        &at.key("of"),
                        format!("`{name}` needs an `of` that is true or false, or none at all."),
                        "Choose the items with `where`, or use `sum` or `mean` for numbers.",
                    );
                }
            }
        }
    }

    /// Returns whether the term is always true or false.
    fn check(&mut self, term: &Term, items: Across, at: &Path) -> bool {
        self.parts += 1;
        if self.parts == MAX_PARTS + 1 {
            let message = format!("This `of` has more than {MAX_PARTS} parts.");
            self.problems.add(at, message, "Split it into several figures.");
        }
        match term {
            Term::Constant(_) => false,
            Term::Column(name) => {
                let column = self.coding.and_then(|coding| coding.column(name));
                column.is_some_and(|column| column.kind == ColumnKind::Boolean)
            }
            Term::Operation(operation) => self.check_operation(operation, items, at),
            Term::Within(within) => {
                if items == Across::Rows || self.coding.is_none() {
                    self.problems.add(
                        at,
                        "A `reduce` inside `of` works on a unit's own rows, and there are none here.",
                        "Use it once, in a figure over the `units` of a coding.",
                    );
                }
                self.check_reduction(within.reduce, within.of.as_ref(), Across::Rows, at);
                matches!(within.reduce, Reduce::Any | Reduce::All)
            }
        }
    }

    fn check_operation(&mut self, operation: &Operation, items: Across, at: &Path) -> bool {
        use Operation::*;
        let (name, terms) = operation.parts();
        let at = at.key(name);
        let mut all_truths = true;
        for (place, term) in terms.iter().enumerate() {
            all_truths &= self.check(term, items, &at.index(place));
        }
        let (fits, needs) = match operation {
            Min(_) | Max(_) | Add(_) | Multiply(_) => (terms.len() >= 2, "two or more things"),
            Not(_) => (all_truths, "something that is true or false"),
            _ => (terms.len() == 2, "exactly two things"),
        };
        if !fits {
            self.problems.add(
                &at,
                format!("`{name}` works on {needs}."),
                "Change what it is given.",
            );
        }
        match operation {
            Min(_) | Max(_) | Multiply(_) => all_truths,
            Add(_) | Subtract(_) | Divide(_) => false,
            Gte(_) | Gt(_) | Lte(_) | Lt(_) | Eq(_) | Not(_) => true,
        }
    }
}
