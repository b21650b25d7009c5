//! The tables that a service was given with a run. Whoever sent them has gone, so they are kept
//! beside the log until the run ends, and outlast a stop or a restart.

use futures::executor::block_on;
use serde::{Deserialize, Serialize};
use warrant_log::Id;

use super::{GivenRow, SuppliedTable};
use crate::{Project, Result};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct KeptTable {
    step: String,
    rows: Vec<GivenRow>,
    all_read: bool,
}

impl KeptTable {
    pub fn of(table: &SuppliedTable) -> Self {
        let rows = table.rows.iter().cloned().map(GivenRow::of_table).collect();
        Self { step: table.step.clone(), rows, all_read: table.all_read }
    }
}

impl Project {
    /// They join any that the run was given for other steps.
    pub(super) fn keep_tables(&self, run: Id, tables: Vec<KeptTable>) -> Result<()> {
        if tables.is_empty() {
            return Ok(());
        }
        let joined = |earlier: Option<Vec<KeptTable>>| {
            let is_other = |kept: &KeptTable| tables.iter().all(|table| table.step != kept.step);
            Ok(Vec::from_iter(earlier.into_iter().flatten().filter(is_other).chain(tables.clone())))
        };
        self.update_record(&key(run), joined).map(drop)
    }

    pub(super) fn kept_tables(&self, run: Id) -> Result<Vec<SuppliedTable>> {
        let kept = block_on(self.record::<Vec<KeptTable>>(&key(run)))?;
        let table = |KeptTable { step, rows, all_read }| SuppliedTable {
            step,
            rows: GivenRow::into_table(rows),
            all_read,
        };
        Ok(kept.into_iter().flat_map(|(_, tables)| tables).map(table).collect())
    }

    pub(super) fn discard_tables(&self, run: Id) -> Result<()> {
        for record in block_on(self.store.records(&key(run)))? {
            block_on(self.store.swap(&record.key, Some(record.version), None))?;
        }
        Ok(())
    }
}

fn key(run: Id) -> String {
    format!("tables/{run}")
}
