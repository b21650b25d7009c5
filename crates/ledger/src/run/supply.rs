//! Holds supplied tables to their steps before a run starts, so that a bad one records nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use warrant_formats::{Names, QuoteRow};
use warrant_log::{Hash, Id};
use warrant_method::account::counted;
use warrant_method::check::Plan;
use warrant_method::code::{Checked, Flaw, Offer, check_fields};
use warrant_method::corpus::Corpus;
use warrant_method::estimate::sample_of;
use warrant_method::interpreter::sources_read;
use warrant_method::language::{CodeSpec, Coder, Spec, Workflow};
use warrant_method::record::{Declared, StepClosed, StepIndex};
use warrant_text::MAX_QUOTE_CHARS;

use crate::{ErrorKind, Result};

const FAULTS_SHOWN: usize = 10;

/// All the rows of one `model: supplied` step.
#[derive(Debug, Clone)]
pub struct SuppliedTable {
    pub step: String,
    /// A row whose quote is empty says that its source was read.
    pub rows: Vec<QuoteRow>,
    /// The supplier read every source, so one with no row said nothing.
    pub all_read: bool,
}

#[derive(Default)]
pub(super) struct Supplies {
    by_step: BTreeMap<StepIndex, Supply>,
    pub notes: Vec<String>,
}

struct Supply {
    step: String,
    rows: HashMap<Id, Vec<Offer>>,
    read: BTreeSet<Id>,
    all_read: bool,
}

impl Supplies {
    pub fn check(
        tables: Vec<SuppliedTable>,
        workflow: &Workflow,
        plan: &Plan,
        corpus: &Corpus,
    ) -> Result<Self> {
        let mut supplies = Self::default();
        for table in tables {
            let (index, spec) = supplied_step(workflow, &table.step)?;
            let read = sources_of_step(workflow, plan, corpus, index);
            let supply = Supply::of(table, spec, corpus, &read, &mut supplies.notes)?;
            if let Some(earlier) = supplies.by_step.insert(index as StepIndex, supply) {
                let message = format!("step `{}` is given two tables", earlier.step);
                return Err(ErrorKind::Invalid.with(message, "Put its rows in one."));
            }
        }
        Ok(supplies)
    }

    pub fn fingerprints(&self) -> BTreeMap<String, Hash> {
        self.by_step.values().map(|supply| (supply.step.clone(), supply.fingerprint())).collect()
    }

    pub fn steps(&self) -> impl Iterator<Item = (StepIndex, &String)> {
        self.by_step.iter().map(|(index, supply)| (*index, &supply.step))
    }

    pub fn take_rows(&mut self, step: StepIndex, source: Id) -> Vec<Offer> {
        self.by_step
            .get_mut(&step)
            .and_then(|supply| supply.rows.remove(&source))
            .unwrap_or_default()
    }

    pub fn closing(&self, step: StepIndex) -> Option<(StepClosed, Declared)> {
        let Supply { read, all_read, .. } = self.by_step.get(&step)?;
        Some((
            StepClosed { step, all_read: *all_read },
            Declared { read: read.iter().copied().collect() },
        ))
    }
}

impl Supply {
    fn of(
        table: SuppliedTable,
        spec: &CodeSpec,
        corpus: &Corpus,
        in_step: &HashSet<Id>,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let SuppliedTable { step, rows, all_read } = table;
        let mut supply = Self { step, rows: HashMap::new(), read: BTreeSet::new(), all_read };
        let names = Names::new(corpus.iter().map(|(_, source)| &source.name));
        let headings: Vec<_> =
            spec.columns.iter().map(|column| column.name.to_lowercase()).collect();
        let mut known: HashMap<Vec<Option<String>>, Checked> = HashMap::new();
        let (mut faults, mut outside) = (Vec::new(), 0);
        for QuoteRow { line, source, quote, start, mut cells } in rows {
            let Some(index) = names.resolve(&source).and_then(|name| corpus.named(name)) else {
                faults.push(format!("line {line}: the project has no source named {source:?}"));
                continue;
            };
            let id = corpus[index].id;
            let mut cell = |heading: &String| {
                let at = cells.iter().position(|(name, _)| **name == **heading)?;
                Some(cells.swap_remove(at).1)
            };
            let cells: Vec<_> = headings.iter().map(&mut cell).collect();
            if !in_step.contains(&id) {
                outside += 1;
            } else if quote.trim().is_empty() && cells.iter().all(Option::is_none) {
                supply.read.insert(id);
            } else if let Some(fault) = quote_fault(&quote) {
                faults.push(format!("line {line}: {fault}"));
            } else {
                let checked = known.entry(cells).or_insert_with_key(|cells| {
                    let place =
                        |name: &str| spec.columns.iter().position(|column| column.name == name);
                    check_fields(&spec.columns, |name| cells[place(name)?].clone())
                });
                faults.extend(
                    checked
                        .flaw
                        .as_ref()
                        .map(|flaw| format!("line {line}: {}", explain(flaw, spec))),
                );
                let offer = Offer { quote, start, near: None, checked: Some(checked.clone()) };
                supply.rows.entry(id).or_default().push(offer);
            }
        }
        if !faults.is_empty() {
            let count = counted(faults.len(), "row", "rows");
            faults.truncate(FAULTS_SHOWN);
            return Err(ErrorKind::Invalid.with(
                format!(
                    "the table for step `{}` has {count} at fault:\n  {}",
                    supply.step,
                    faults.join("\n  ")
                ),
                "Nothing was recorded. Mend the table, or the step's columns, and run it again.",
            ));
        }
        if outside > 0 {
            notes.push(format!(
                "{} about background documents or sources outside the sample of step `{}`, and left out.",
                counted(outside, "row is", "rows are"),
                supply.step
            ));
        }
        // A misspelt heading would otherwise leave its column blank in silence.
        for (at, column) in spec.columns.iter().enumerate() {
            if !known.is_empty() && known.keys().all(|cells| cells[at].is_none()) {
                notes.push(format!(
                    "No row for step `{}` has a `{}`. If some should, check the table's headings.",
                    supply.step, column.name
                ));
            }
        }
        Ok(supply)
    }

    /// Tells a table from another, so that an interrupted run never goes on with other rows.
    fn fingerprint(&self) -> Hash {
        let by_source: BTreeMap<_, _> = self.rows.iter().collect();
        let sources = by_source.into_iter().map(|(source, offers)| {
            let rows = offers.iter().map(|offer| {
                (&offer.quote, offer.start, offer.checked.as_ref().map(|checked| &checked.fields))
            });
            (source, hash(&rows.collect::<Vec<_>>()))
        });
        hash(&(sources.collect::<Vec<_>>(), &self.read, self.all_read))
    }
}

pub(super) fn sources_of_step(
    workflow: &Workflow,
    plan: &Plan,
    corpus: &Corpus,
    step: usize,
) -> HashSet<Id> {
    let sample = sample_of(workflow, plan, corpus, step);
    sources_read(corpus, sample.as_ref()).into_iter().map(|at| corpus[at].id).collect()
}

/// What is wrong with the quote of a row that has a code.
pub(super) fn quote_fault(quote: &str) -> Option<String> {
    if quote.trim().is_empty() {
        return Some("it has a code and no quote".into());
    }
    let too_long = quote.len() > MAX_QUOTE_CHARS && quote.chars().count() > MAX_QUOTE_CHARS;
    too_long.then(|| format!("a quote has at most {MAX_QUOTE_CHARS} characters"))
}

fn hash(value: &impl serde::Serialize) -> Hash {
    Hash::of(&serde_json::to_vec(value).expect("lists of strings and numbers"))
}

pub(super) fn supplied_step<'a>(workflow: &'a Workflow, id: &str) -> Result<(usize, &'a CodeSpec)> {
    let supplied = workflow.steps.iter().enumerate().filter_map(|(index, step)| match &step.spec {
        Spec::Code(spec) if spec.coder() == Coder::Supplied => {
            Some((step.id.as_str(), (index, spec)))
        }
        _ => None,
    });
    let supplied: BTreeMap<_, _> = supplied.collect();
    supplied.get(id).copied().ok_or_else(|| {
        let help = match supplied.keys().copied().collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => {
                "Give the step `model: supplied`, or leave out --supply.".into()
            }
            some => format!("Its supplied steps are: {some}."),
        };
        ErrorKind::Invalid.with(format!("the workflow has no supplied step named `{id}`"), help)
    })
}

pub(super) fn explain(flaw: &Flaw, spec: &CodeSpec) -> String {
    let Some((column, given)) = spec.column(&flaw.column).zip(flaw.given.as_ref()) else {
        return format!("the required column `{}` is blank or missing", flaw.column);
    };
    let values: Vec<_> = column.values.iter().map(|level| level.name.as_str()).collect();
    let wanted = match values.is_empty() {
        true => format!("a {}", column.kind.name()),
        false => format!("one of {}", values.join(", ")),
    };
    format!("`{}` is {given:?}, and must be {wanted}", column.name)
}
