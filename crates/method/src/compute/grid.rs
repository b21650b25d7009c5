//! The cells of a grouped figure. A figure with no groups has one cell.
//!
//! A cell's number is the sum of two offsets: one that its source columns give, which names its
//! *block*, and one that its coded columns give.

use std::collections::BTreeSet;

use serde_json::Value;

use super::scope::Scope;
use super::sieve::as_text;
use crate::language::{Column, ColumnKind, source_value};

pub(super) struct Grid {
    axes: Vec<Axis>,
    pub cells: usize,
    /// By member of the scope.
    pub blocks: Vec<usize>,
    /// By set of fields.
    pub offsets: Vec<usize>,
}

struct Axis {
    /// In the order shown, with a blank last.
    values: Vec<Option<String>>,
    coded: bool,
    stride: usize,
}

/// A column's values, and the place among them of each member or each set of fields.
type Places = (Vec<String>, Vec<Option<usize>>);

impl Grid {
    pub fn ungrouped(scope: &Scope) -> Self {
        Self {
            axes: Vec::new(),
            cells: 1,
            blocks: vec![0; scope.members.len()],
            offsets: vec![0; scope.field_sets.len()],
        }
    }

    /// `None` where there would be more than `room` cells.
    pub fn new(columns: &[String], scope: &Scope, room: usize) -> Option<Self> {
        let mut grid = Self::ungrouped(scope);
        for name in columns.iter().rev() {
            let column = scope.coded(name);
            let ((values, places), sums) = match column {
                Some(column) => (coded_places(column, scope), &mut grid.offsets),
                None => (source_places(name, scope), &mut grid.blocks),
            };
            let (stride, blank) = (grid.cells, values.len());
            let mut values: Vec<Option<String>> = values.into_iter().map(Some).collect();
            if places.contains(&None) {
                values.push(None);
            }
            grid.cells = stride.checked_mul(values.len()).filter(|&cells| cells <= room)?;
            for (sum, place) in sums.iter_mut().zip(places) {
                *sum += stride * place.unwrap_or(blank);
            }
            grid.axes.insert(0, Axis { values, coded: column.is_some(), stride });
        }
        Some(grid)
    }

    pub fn reads_coding(&self) -> bool {
        self.axes.iter().any(|axis| axis.coded)
    }

    pub fn key(&self, cell: usize) -> Vec<Option<String>> {
        self.axes.iter().map(|axis| axis.values[axis.place(cell)].clone()).collect()
    }

    pub fn block_of(&self, cell: usize) -> usize {
        let by_source = self.axes.iter().filter(|axis| !axis.coded);
        by_source.map(|axis| axis.place(cell) * axis.stride).sum()
    }
}

impl Axis {
    fn place(&self, cell: usize) -> usize {
        cell / self.stride % self.values.len()
    }
}

fn source_places(name: &str, scope: &Scope) -> Places {
    let own: Vec<Option<&str>> =
        scope.members.iter().map(|m| source_value(m.source, name)).collect();
    let values = Vec::from_iter(own.iter().flatten().copied().collect::<BTreeSet<&str>>());
    let places = own.into_iter().map(|value| values.binary_search(&value?).ok()).collect();
    (values.into_iter().map(String::from).collect(), places)
}

fn coded_places(column: &Column, scope: &Scope) -> Places {
    // A set of fields that occurs only outside the scope must not add a group.
    let mut used = vec![false; scope.field_sets.len()];
    for row in scope.members.iter().flat_map(|member| member.rows) {
        used[row.fields as usize] = true;
    }
    let own = scope.field_sets.iter().map(|fields| fields.get(&column.name));
    let (values, places): Places = if column.kind == ColumnKind::Number {
        let own: Vec<Option<f64>> =
            own.map(|value| Some(value.and_then(Value::as_f64)? + 0.0)).collect();
        let mut numbers: Vec<f64> =
            own.iter().zip(&used).filter_map(|(n, &u)| n.filter(|_| u)).collect();
        numbers.sort_by(f64::total_cmp);
        numbers.dedup();
        let place = |own: f64| numbers.partition_point(|&other| other < own);
        (numbers.iter().map(f64::to_string).collect(), own.iter().map(|n| n.map(place)).collect())
    } else {
        let values: Vec<String> = match column.kind {
            ColumnKind::Boolean => vec!["false".into(), "true".into()],
            _ => column.values.iter().map(|level| level.name.clone()).collect(),
        };
        let place = |own: &str| values.iter().position(|value| value == own);
        let places = own.map(|value| place(value.and_then(as_text)?)).collect();
        (values, places)
    };
    (
        values,
        places
            .into_iter()
            .zip(used)
            .map(|(place, used)| if used { place } else { Some(0) })
            .collect(),
    )
}
