//! Works out one expression: a measure for each cell of its grid.

use super::grid::Grid;
use super::numbers::{Doubt, Numbers, Range};
use super::scope::Scope;
use super::sieve::Sieve;
use super::take::{Disagreement, Found, Item, Take};
use super::{Bounds, Measure};
use crate::coding::Extent;
use crate::language::{Across, Expression, Path, Problem, Reduce};

/// An estimate is rounded to nine places, so that unequal weights cannot tip it over a threshold.
const ESTIMATE_SCALE: f64 = 1e9;

/// How many items there are, and how many of them the step's own `where` is about.
#[derive(Clone, Copy, Default)]
struct Census {
    all: u64,
    about: u64,
    about_weight: f64,
}

impl Census {
    fn add(&mut self, about: bool, weight: f64) {
        self.all += 1;
        if about {
            self.about += 1;
            self.about_weight += weight;
        }
    }
}

/// What holds for every cell that has the same values in its source columns.
#[derive(Clone)]
struct Block {
    /// Units that were read whole. They are in the base of each of the block's cells.
    closed: Census,
    /// Units, or in a count of rows the sources, that were not.
    open: Census,
    /// The weight of the items that reading the rest might bring into a cell.
    doubtful: f64,
    doubtful_range: Range,
}

#[derive(Clone)]
struct Cell {
    /// Rows, or the open units that stay in the base because they matched.
    own: Census,
    /// What goes into the value.
    seen: Numbers,
    /// What a full reading would contribute for certain.
    certain: Numbers,
    /// The weight of the block's doubtful units that are among the certain ones here.
    settled: f64,
}

/// The items that a cell's value is out of.
#[derive(Clone, Copy)]
struct Base {
    items: Census,
    left_out: u64,
    /// What a share would be out of, had everything been read.
    whole: Range,
    any_open: bool,
}

struct Counter<'a, 'b> {
    scope: &'b Scope<'a>,
    grid: &'b Grid,
    items: Across,
    take: Take<'a>,
    /// The step's `where`.
    about: Sieve,
    /// The step's and the figure's together.
    sieve: Sieve,
    blocks: Vec<Block>,
    cells: Vec<Cell>,
}

/// `at` is the expression's path.
pub(super) fn measures<'a>(
    expression: &'a Expression,
    scope: &Scope<'a>,
    grid: &Grid,
    at: &Path,
) -> Result<Vec<Measure>, Problem> {
    if grid.cells == 0 {
        return Ok(Vec::new());
    }
    let mut counter = Counter::new(expression, scope, grid).count(at)?;
    let all_groups = match is_share_of_all_groups(expression, scope) {
        true => Some(Counter::new(expression, scope, &Grid::ungrouped(scope)).count(at)?.base(0)),
        false => None,
    };
    Ok((0..grid.cells).map(|cell| counter.measure(cell, all_groups)).collect())
}

/// Whether nothing tells a group's items apart, so that a share within it could only be 1 or 0.
fn is_share_of_all_groups(expression: &Expression, scope: &Scope) -> bool {
    let (over, grouped_by) = (&expression.over, expression.over.columns());
    expression.reduce == Reduce::Share
        && !grouped_by.is_empty()
        && expression.of.is_none()
        && expression.filter.keys().all(|column| grouped_by.contains(column))
        && (over.items(scope.code.is_some()) == Across::Rows
            || !scope.spec.needs_rows(expression, scope.code))
}

impl<'a, 'b> Counter<'a, 'b> {
    fn new(expression: &'a Expression, scope: &'b Scope<'a>, grid: &'b Grid) -> Self {
        let take = Take::new(expression.reduce, expression.of.as_ref(), scope);
        let about = Sieve::new(&scope.spec.filter, scope);
        let sieve = about.clone().and(&expression.filter, scope);
        let (nobody, nothing) = (Census::default(), Numbers::for_method(take.method()));
        let block =
            Block { closed: nobody, open: nobody, doubtful: 0.0, doubtful_range: Range::EMPTY };
        let cell = Cell { own: nobody, seen: nothing.clone(), certain: nothing, settled: 0.0 };
        let (blocks, cells) = (vec![block; grid.cells], vec![cell; grid.cells]);
        let items = expression.over.items(scope.code.is_some());
        Self { scope, grid, items, take, about, sieve, blocks, cells }
    }

    fn count(mut self, at: &Path) -> Result<Self, Problem> {
        let (scope, grid) = (self.scope, self.grid);
        let unit_of = |member: usize| (scope.members[member].unit, grid.blocks[member]);
        let mut order: Vec<usize> = (0..scope.members.len()).collect();
        if self.items == Across::Rows {
            for member in order {
                self.count_rows(member).map_err(|why| why.problem(unit_of(member).0, at))?;
            }
        } else {
            order.sort_by_key(|&member| unit_of(member));
            for unit in order.chunk_by(|&a, &b| unit_of(a) == unit_of(b)) {
                self.count_unit(unit).map_err(|why| why.problem(unit_of(unit[0]).0, at))?;
            }
        }
        Ok(self)
    }

    fn count_rows(&mut self, member: usize) -> Result<(), Disagreement<'a>> {
        let (source, block) = (&self.scope.members[member], self.grid.blocks[member]);
        let (about, passes) = (self.about.passes_source(member), self.sieve.passes_source(member));
        if source.is_open() {
            self.blocks[block].open.add(about, 1.0);
            if passes {
                let silent = self.take.from(Item { members: &[member], rows: &[] })?;
                self.doubt(block, f64::INFINITY, silent);
            }
        }
        for row in source.rows {
            let found = Found { member, fields: row.fields as usize };
            let cell = &mut self.cells[block + self.grid.offsets[found.fields]];
            cell.own.add(about && self.about.passes_fields(found.fields), 1.0);
            if passes
                && self.sieve.passes_fields(found.fields)
                && let Some(value) = self.take.from(found.as_item())?
            {
                cell.seen.add(value, 1.0);
                cell.certain.add(value, 1.0);
            }
        }
        Ok(())
    }

    /// `unit` is the sources of one unit that fall in one block.
    fn count_unit(&mut self, unit: &[usize]) -> Result<(), Disagreement<'a>> {
        let (sources, grid) = (&self.scope.members, self.grid);
        let (block, weight) = (grid.blocks[unit[0]], sources[unit[0]].weight);
        let any_open = |members: &[usize]| members.iter().any(|&m| sources[m].is_open());
        let open = any_open(unit);
        let census =
            if open { &mut self.blocks[block].open } else { &mut self.blocks[block].closed };
        census.add(unit.iter().any(|&member| self.about.passes_source(member)), weight);

        let members: Vec<usize> =
            unit.iter().copied().filter(|&m| self.sieve.passes_source(m)).collect();
        if members.is_empty() {
            return Ok(());
        }
        let silent = self.take.from(Item { members: &members, rows: &[] })?;
        let needs_a_row = self.sieve.reads_coding() || grid.reads_coding();
        let may_change = any_open(&members) && self.take.reads_coding();
        let doubtful = may_change || any_open(&members) && needs_a_row;
        if doubtful {
            self.doubt(block, weight, silent);
        }

        let rows = self.passing_rows(&members);
        let by_cell = rows.chunk_by(|a, b| grid.offsets[a.fields] == grid.offsets[b.fields]);
        let rowless = (rows.is_empty() && !needs_a_row).then_some(&rows[..]);
        let unread = unit.iter().all(|&member| sources[member].extent == Extent::Nothing);
        for rows in by_cell.chain(rowless) {
            let Some(value) = self.take.from(Item { members: &members, rows })? else { continue };
            let cell = &mut self.cells[block + rows.first().map_or(0, |r| grid.offsets[r.fields])];
            // What a unit gives merely by saying nothing is no match until all of it is read.
            let by_silence = may_change && !needs_a_row && Some(value) == silent;
            if !unread && !by_silence {
                cell.seen.add(value, weight);
                if open {
                    cell.own.add(true, weight);
                }
            }
            if !may_change {
                cell.certain.add(value, weight);
                cell.settled += if doubtful { weight } else { 0.0 };
            }
        }
        Ok(())
    }

    /// In order of cell, and in their own order within each.
    fn passing_rows(&self, members: &[usize]) -> Vec<Found> {
        let mut rows = Vec::new();
        for &member in members {
            let fields = self.scope.members[member].rows.iter().map(|row| row.fields as usize);
            let passing = fields.filter(|&fields| self.sieve.passes_fields(fields));
            rows.extend(passing.map(|fields| Found { member, fields }));
        }
        rows.sort_by_key(|row| self.grid.offsets[row.fields]);
        rows
    }

    /// Notes that unread text might bring in more. `silent` is what the item gives with no rows,
    /// which is what it would give with any unless the `of` reads them.
    fn doubt(&mut self, block: usize, weight: f64, silent: Option<f64>) {
        let range =
            if self.take.reads_coding() { Some(self.take.range()) } else { silent.map(Range::at) };
        if let Some(range) = range {
            let block = &mut self.blocks[block];
            block.doubtful += weight;
            block.doubtful_range = Range::hull([block.doubtful_range, range]);
        }
    }

    fn base(&self, cell: usize) -> Base {
        let Block { closed, open, .. } = self.blocks[self.grid.block_of(cell)];
        let own = self.cells[cell].own;
        let items = Census {
            all: closed.all + own.all,
            about: closed.about + own.about,
            about_weight: closed.about_weight + own.about_weight,
        };
        let read = items.about_weight;
        let (left_out, whole) = match self.items {
            Across::Rows if open.about > 0 => (0, Range { low: read, high: f64::INFINITY }),
            Across::Rows => (0, Range::at(read)),
            Across::Units => {
                (open.all - own.all, Range::at(closed.about_weight + open.about_weight))
            }
        };
        Base { items, left_out, whole, any_open: open.all > 0 }
    }

    /// `all_groups` is the base where that is not the cell's own.
    fn measure(&mut self, cell: usize, all_groups: Option<Base>) -> Measure {
        let own = self.base(cell);
        let Base { items, left_out, whole, any_open } = all_groups.unwrap_or(own);
        let (block, cell) = (&self.blocks[self.grid.block_of(cell)], &mut self.cells[cell]);
        let (method, frame) = (self.take.method(), self.scope.estimates_for);
        let tidy = |number: f64| match frame {
            Some(_) if number.abs() < ESTIMATE_SCALE => {
                (number * ESTIMATE_SCALE).round() / ESTIMATE_SCALE
            }
            _ => number,
        };
        let (base, about) = (items.all, items.about);
        // A group that got nothing has no share, whatever the others got.
        let out_of = if own.items.about == 0 { 0.0 } else { items.about_weight };
        let result = cell.seen.reduce(method, out_of).map(tidy);
        let bounds = any_open.then(|| {
            let doubt =
                Doubt { weight: block.doubtful - cell.settled, range: block.doubtful_range, whole };
            let Range { low, high } = cell.certain.bound(method, &doubt);
            Bounds::around(result.ok(), Range { low: tidy(low), high: tidy(high) })
        });
        Measure {
            value: result.ok().map(unsigned_zero),
            reason: result.err(),
            base: frame.map_or(base, |frame| frame.saturating_sub(left_out)),
            matched: Some(cell.seen.count),
            out_of: (about != base).then_some(about),
            left_out: (left_out > 0).then_some(left_out),
            estimated_from: frame.map(|_| base),
            bounds,
            halves: None,
        }
    }
}

impl Bounds {
    /// The range, widened to hold the value.
    pub(super) fn around(value: Option<f64>, range: Range) -> Self {
        let Range { low, high } = Range::hull(value.map(Range::at).into_iter().chain([range]));
        let finite = |end: f64| end.is_finite().then(|| unsigned_zero(end));
        Self { low: finite(low), high: finite(high) }
    }
}

/// Canonical JSON has no negative zero.
pub(super) fn unsigned_zero(number: f64) -> f64 {
    number + 0.0
}
