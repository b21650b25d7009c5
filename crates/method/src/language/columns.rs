//! Which columns a workflow reads, and where it says so.

use std::collections::BTreeSet;

use super::{
    CodeSpec, ComputeSpec, Condition, Expression, FigureSpec, Filter, Path, Problem, SOURCE_NAME,
    SampleSpec, Spec, Step, Term, Workflow, number, quoted, source_value,
};
use crate::corpus::Source;

/// One place where a step names a column. Its path starts at the step's `spec`.
pub(crate) struct Mention<'a> {
    pub at: Path,
    pub column: &'a str,
    pub purpose: Purpose<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    Filter(&'a Condition),
    /// To make groups, strata or units.
    Key,
    Number,
}

impl Mention<'_> {
    /// Refuses a source whose value is not a number, if this mention needs numbers.
    pub fn require_numbers<'a>(
        &self,
        mut sources: impl Iterator<Item = &'a Source>,
    ) -> Result<(), Problem> {
        let needed = match self.purpose {
            Purpose::Filter(condition) => {
                condition.test().is_some_and(|t| !t.comparison.is_empty())
            }
            Purpose::Key => false,
            Purpose::Number => true,
        };
        if !needed {
            return Ok(());
        }
        let wrong = |source: &'a Source| {
            let text = source_value(source, self.column).filter(|text| number(text).is_none())?;
            Some((quoted(&source.name), quoted(text)))
        };
        let Some((source, text)) = sources.find_map(wrong) else { return Ok(()) };
        Err(self.at.problem(
            format!(
                "{} must be a number here, but the source {source} has {text}.",
                quoted(self.column)
            ),
            "Write digits, with a point for decimals, or leave the cell blank.",
        ))
    }
}

impl Workflow {
    /// The source attributes on which the workflow's results depend.
    pub fn source_columns(&self) -> BTreeSet<String> {
        self.attributes(|_| true)
    }

    /// The source attributes that decide which sources are sampled.
    pub fn columns_that_select(&self) -> BTreeSet<String> {
        self.attributes(|step| matches!(step.spec, Spec::Sample(_)))
    }

    fn attributes(&self, wanted: impl Fn(&Step) -> bool) -> BTreeSet<String> {
        let steps = self.steps.iter().filter(|step| wanted(step));
        let columns = steps.flat_map(|step| self.source_mentions(step)).map(|m| m.column);
        columns.filter(|column| *column != SOURCE_NAME).map(String::from).collect()
    }

    /// Where a step names a column that its coding does not declare.
    pub(crate) fn source_mentions<'a>(&'a self, step: &'a Step) -> Vec<Mention<'a>> {
        match &step.spec {
            Spec::Sample(spec) => spec.mentions(),
            Spec::Compute(spec) => spec.source_mentions(self.coding_read_by(step)),
            Spec::Code(_) | Spec::Judge(_) => Vec::new(),
        }
    }

    /// The steps whose output has this name or role.
    pub(crate) fn producers(&self, input: &str) -> impl Iterator<Item = usize> {
        (0..self.steps.len()).filter(move |&step| {
            let output = self.steps[step].outputs.first();
            output.is_some_and(|o| o.name == input || o.role.as_deref() == Some(input))
        })
    }

    pub(crate) fn coding_read_by(&self, step: &Step) -> Option<&CodeSpec> {
        let mut read = step.inputs.iter().flat_map(|input| self.producers(input));
        read.find_map(|producer| match &self.steps[producer].spec {
            Spec::Code(spec) => Some(spec),
            _ => None,
        })
    }
}

impl SampleSpec {
    pub(crate) fn mentions(&self) -> Vec<Mention<'_>> {
        let mut found = Vec::new();
        in_filter(&self.filter, &Path::default(), &mut found);
        as_keys(&self.stratify_by, &Path::top("stratify_by"), &mut found);
        found
    }
}

impl FigureSpec {
    /// A plain figure's expression or a ratio's two, each with its path below the figure's.
    pub(crate) fn expressions(&self, at: &Path) -> Vec<(Path, &Expression)> {
        match self {
            Self::Plain(expression) => vec![(at.clone(), expression)],
            Self::Ratio(figure) => vec![
                (at.key("ratio").key("numerator"), &figure.ratio.numerator),
                (at.key("ratio").key("denominator"), &figure.ratio.denominator),
            ],
        }
    }

    /// The columns by which the figure is grouped.
    pub fn group_columns(&self) -> &[String] {
        match self {
            Self::Plain(expression) => expression.over.columns(),
            Self::Ratio(figure) => figure.ratio.numerator.over.columns(),
        }
    }
}

impl ComputeSpec {
    pub(crate) fn expressions(&self) -> impl Iterator<Item = (Path, &Expression)> {
        let figures = self.figures.iter();
        figures.flat_map(|(name, figure)| figure.expressions(&Path::top("figures").key(name)))
    }

    pub(crate) fn mentions(&self) -> Vec<Mention<'_>> {
        let mut found = Vec::new();
        as_keys(self.unit.as_slice(), &Path::top("unit"), &mut found);
        in_filter(&self.filter, &Path::default(), &mut found);
        for (at, expression) in self.expressions() {
            as_keys(expression.over.columns(), &at.key("over").key("group"), &mut found);
            in_filter(&expression.filter, &at, &mut found);
            if let Some(term) = &expression.of {
                in_term(term, &at.key("of"), &mut found);
            }
        }
        found
    }

    /// Whether the coding's rows can bear on one of the step's expressions over units.
    pub(crate) fn needs_rows(&self, expression: &Expression, coding: Option<&CodeSpec>) -> bool {
        let Some(coding) = coding else { return false };
        let mut columns =
            self.filter.keys().chain(expression.filter.keys()).chain(expression.over.columns());
        columns.any(|column| coding.column(column).is_some())
            || expression.of.as_ref().is_some_and(|term| term.reads(coding))
    }

    /// Whether an expression is over `sample_frame`, and the attributes alone give it.
    pub(crate) fn is_census(&self, expression: &Expression, coding: Option<&CodeSpec>) -> bool {
        expression.over.is_frame() && !self.needs_rows(expression, coding)
    }

    pub(crate) fn source_mentions(&self, coding: Option<&CodeSpec>) -> Vec<Mention<'_>> {
        let mut found = self.mentions();
        found.retain(|mention| coding.is_none_or(|spec| spec.column(mention.column).is_none()));
        found
    }
}

impl Term {
    fn reads(&self, coding: &CodeSpec) -> bool {
        match self {
            Self::Constant(_) => false,
            Self::Column(name) => coding.column(name).is_some(),
            Self::Operation(operation) => operation.parts().1.iter().any(|term| term.reads(coding)),
            Self::Within(_) => true,
        }
    }
}

fn as_keys<'a>(columns: &'a [String], at: &Path, found: &mut Vec<Mention<'a>>) {
    let purpose = Purpose::Key;
    found.extend(columns.iter().map(|column| Mention { at: at.clone(), column, purpose }));
}

fn in_filter<'a>(filter: &'a Filter, parent: &Path, found: &mut Vec<Mention<'a>>) {
    for (column, condition) in filter {
        let at = parent.key("where").key(column);
        found.push(Mention { at, column, purpose: Purpose::Filter(condition) });
    }
}

fn in_term<'a>(term: &'a Term, at: &Path, found: &mut Vec<Mention<'a>>) {
    match term {
        Term::Constant(_) => {}
        Term::Column(column) => {
            found.push(Mention { at: at.clone(), column, purpose: Purpose::Number });
        }
        Term::Operation(operation) => {
            let (name, terms) = operation.parts();
            for (place, term) in terms.iter().enumerate() {
                in_term(term, &at.key(name).index(place), found);
            }
        }
        Term::Within(within) => {
            in_filter(&within.filter, at, found);
            if let Some(term) = &within.of {
                in_term(term, &at.key("of"), found);
            }
        }
    }
}
