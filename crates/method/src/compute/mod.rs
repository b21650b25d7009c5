//! The `compute` step. `spec/workflows.md` states every count.
//!
//! Results are signed and recomputed by later releases, so numbers are added in a fixed order,
//! and none is ever NaN or infinite.

mod count;
mod grid;
mod numbers;
mod ratio;
mod scope;
mod sieve;
mod table;
mod take;

use std::collections::{BTreeMap, HashMap};

use grid::Grid;
use scope::Scope;
pub use table::{
    Bounds, Counted, Coverage, Figure, Group, Half, Halves, Measure, NoValue, Table, Values,
};

use crate::coding::{Coding, Extent, Reading};
use crate::corpus::{Corpus, SourceIndex};
use crate::language::{
    CodeSpec, ComputeSpec, Expression, FigureSpec, Path, Problem, Reduce, SampleSpec, quoted,
};
use crate::sample::Sample;

/// The most groups in one table: room for a row for every source that a project can hold.
const MAX_CELLS: usize = 250_000;

/// What a `compute` step reads.
#[derive(Debug, Clone, Copy)]
pub struct Inputs<'a> {
    pub corpus: &'a Corpus,
    pub coding: Option<(&'a CodeSpec, &'a Coding)>,
    /// The sample among the step's own inputs.
    pub sample: Option<(&'a SampleSpec, &'a Sample)>,
}

/// Works out the figures. A problem's path starts at the step's `spec`: see [`Problem::in_step`].
pub fn table(spec: &ComputeSpec, inputs: Inputs) -> Result<Table, Problem> {
    let read = Scope::read(spec, inputs)?;
    let over_frame = || spec.expressions().map(|(_, it)| it).filter(|it| it.over.is_frame());
    let wanted = |census| over_frame().any(|it| spec.is_census(it, read.code) == census);
    let census = wanted(true).then(|| Scope::census(spec, inputs)).transpose()?;
    let frame = wanted(false).then(|| Scope::frame(spec, inputs)).transpose()?;
    let widest = census.as_ref().unwrap_or(&read);
    for mention in spec.source_mentions(read.code) {
        mention.require_numbers(widest.members.iter().map(|member| member.source))?;
    }
    let frame = frame.as_ref().unwrap_or(&read);
    let mut tabulator = Tabulator { read: &read, frame, census: widest, room: MAX_CELLS };
    let mut figures = BTreeMap::new();
    for (name, figure) in &spec.figures {
        figures.insert(name.clone(), tabulator.figure(figure, &Path::top("figures").key(name))?);
    }
    let with_extent = |extent| {
        let members = read.members.iter().filter(|member| member.extent == extent);
        members.map(|member| member.source.id).collect()
    };
    Ok(Table {
        figures,
        unread: with_extent(Extent::Nothing),
        partly_read: with_extent(Extent::Part),
    })
}

/// Meets every refusal that does not depend on the rows, by counting a coding that found none.
pub(crate) fn rehearse(
    spec: &ComputeSpec,
    corpus: &Corpus,
    to_code: Option<(&CodeSpec, &[SourceIndex])>,
    sample: Option<(&SampleSpec, &Sample)>,
) -> Result<(), Problem> {
    let sources = to_code.iter().flat_map(|(_, sources)| *sources);
    let readings = sources.map(|&source| Reading { source, extent: Extent::Whole, dropped: 0 });
    let empty = Coding { readings: readings.collect(), ..Coding::default() };
    let coding = to_code.map(|(code, _)| (code, &empty));
    table(spec, Inputs { corpus, coding, sample }).map(drop)
}

struct Tabulator<'a, 'b> {
    read: &'b Scope<'a>,
    frame: &'b Scope<'a>,
    census: &'b Scope<'a>,
    /// How many more groups the table may hold.
    room: usize,
}

impl<'a> Tabulator<'a, '_> {
    fn figure(&mut self, spec: &'a FigureSpec, at: &Path) -> Result<Figure, Problem> {
        let (reduce, based_on, mut groups) = match spec {
            FigureSpec::Plain(plain) => (Some(plain.reduce), plain, self.groups(plain, at)?),
            FigureSpec::Ratio(figure) => {
                let (above, below) = (&figure.ratio.numerator, &figure.ratio.denominator);
                (None, below, self.ratios(above, below, &at.key("ratio"))?)
            }
        };
        let values = match spec.group_columns() {
            [] => Values::Single(groups.pop().map(|only| only.measure).unwrap_or_default()),
            columns => {
                self.room -= groups.len();
                Values::Grouped { by: columns.to_vec(), groups }
            }
        };
        let rests_on_reading = spec.expressions(at).iter().any(|(_, it)| !self.is_census(it));
        let coverage = self.read.coverage().filter(|_| rests_on_reading);
        let unit = self.read.spec.unit.clone();
        Ok(Figure { reduce, counted: self.counted(based_on), unit, values, coverage })
    }

    fn groups(&self, expression: &'a Expression, at: &Path) -> Result<Vec<Group>, Problem> {
        let scope = match expression.over.is_frame() {
            true if self.is_census(expression) => self.census,
            true => self.frame,
            false => self.read,
        };
        let estimable = [Reduce::Count, Reduce::Share, Reduce::Sum, Reduce::Mean];
        if scope.estimates_for.is_some() && !estimable.contains(&expression.reduce) {
            let reduce = quoted(expression.reduce.name());
            return Err(at.key("over").problem(
                format!("Only part of the frame is read, and that cannot tell its {reduce}."),
                "Count over `units` instead of `sample_frame`, or read the whole frame.",
            ));
        }
        let grid = Grid::new(expression.over.columns(), scope, self.room).ok_or_else(|| {
            at.key("over").problem(
                format!("With this figure the table would have more than {MAX_CELLS} groups."),
                "Group by fewer columns, or by columns with fewer values.",
            )
        })?;
        let measures = count::measures(expression, scope, &grid, at)?.into_iter().enumerate();
        Ok(measures.map(|(cell, measure)| Group { key: grid.key(cell), measure }).collect())
    }

    /// Divides each group above the line by the group below it that holds it.
    fn ratios(
        &self,
        above: &'a Expression,
        below: &'a Expression,
        at: &Path,
    ) -> Result<Vec<Group>, Problem> {
        let numerators = self.groups(above, &at.key("numerator"))?;
        let denominators = self.groups(below, &at.key("denominator"))?;
        let denominators: HashMap<_, _> =
            denominators.into_iter().map(|g| (g.key, g.measure)).collect();
        let place_above = |column| above.over.columns().iter().position(|other| other == column);
        let shared: Vec<usize> = below.over.columns().iter().filter_map(place_above).collect();
        let half = |expression: &Expression, measure| Half {
            reduce: expression.reduce,
            counted: self.counted(expression),
            measure,
        };
        let divided = numerators.into_iter().map(|Group { key, measure }| {
            let wider: Vec<_> = shared.iter().map(|&place| key[place].clone()).collect();
            let denominator = denominators.get(&wider).cloned().unwrap_or_default();
            Group { key, measure: ratio::divide(half(above, measure), half(below, denominator)) }
        });
        Ok(divided.collect())
    }

    fn is_census(&self, expression: &Expression) -> bool {
        self.read.spec.is_census(expression, self.read.code)
    }

    fn counted(&self, expression: &Expression) -> Counted {
        self.read.counted(expression.over.items(self.read.code.is_some()))
    }
}
