//! A run and its results.

use std::collections::BTreeMap;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};
use warrant_log::Id;
use warrant_method::account::account;
use warrant_method::check::Plan;
use warrant_method::language::{OutputKind, Spec};
use warrant_method::method::Method;
use warrant_method::product::Product;
use warrant_method::record::StepIndex;
use warrant_projections::{Run, Views};

use crate::rows::Rows;
use crate::workflows::registered_method;
use crate::{ErrorKind, Project, Result};

/// `RUN` or `RUN/NAME`, where `RUN` is a run's id, the start of it, or `last`.
#[derive(Debug, Clone)]
pub struct Reference {
    pub run: String,
    pub name: Option<String>,
}

impl FromStr for Reference {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (run, name) = text.trim().split_once('/').unwrap_or((text.trim(), ""));
        Ok(Self { run: run.to_ascii_lowercase(), name: (!name.is_empty()).then(|| name.into()) })
    }
}

impl From<Id> for Reference {
    fn from(run: Id) -> Self {
        Self { run: run.to_string(), name: None }
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RunView<'a> {
    #[serde(flatten)]
    pub run: Run,
    pub question: String,
    /// The step at which the run waits, stopped or was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// In the order in which the steps ran.
    #[serde(serialize_with = "by_name", deserialize_with = "in_order")]
    #[schemars(with = "BTreeMap<String, ResultView<'a>>")]
    pub results: Vec<ResultView<'a>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ResultView<'a> {
    #[serde(skip)]
    pub name: String,
    #[serde(rename = "type")]
    pub kind: OutputKind,
    pub step: String,
    pub position: u64,
    /// The names of the results that it was made from.
    pub inputs: Vec<String>,
    pub stale: Vec<String>,
    /// The result in words.
    pub account: Vec<String>,
    /// The result as the log holds it, with names for the ids of sources.
    #[serde(flatten)]
    pub content: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Rows<'a>>,
    /// The rows that were dropped or refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped_rows: Option<Rows<'a>>,
}

fn by_name<S: Serializer>(results: &[ResultView], to: S) -> std::result::Result<S::Ok, S::Error> {
    to.collect_map(results.iter().map(|result| (&result.name, result)))
}

fn in_order<'de, 'a, D: Deserializer<'de>>(
    from: D,
) -> std::result::Result<Vec<ResultView<'a>>, D::Error> {
    let by_name = BTreeMap::<String, ResultView>::deserialize(from)?;
    let mut results: Vec<_> =
        by_name.into_iter().map(|(name, result)| ResultView { name, ..result }).collect();
    results.sort_by_key(|result| result.position);
    Ok(results)
}

impl<'a> RunView<'a> {
    /// For a reader who may not see what sources and models said. Rows keep their places and codes.
    pub fn withhold_words(&mut self) {
        crate::status::withhold_words(&mut self.run);
        self.each_rows().for_each(Rows::withhold_words);
    }

    /// Keeps only the first `most` rows of each coding. Its `count` still tells how many there are.
    pub fn limit_rows(&mut self, most: u64) {
        self.each_rows().for_each(|rows| rows.limit(most));
    }

    fn each_rows(&mut self) -> impl Iterator<Item = &mut Rows<'a>> {
        self.results
            .iter_mut()
            .flat_map(|result| [&mut result.rows, &mut result.dropped_rows])
            .flatten()
    }
}

impl Project {
    /// Up to `most` runs that started after the position `after`.
    pub fn runs_after(&self, after: u64, most: u32) -> Result<Vec<Run>> {
        let runs = self.read(|views| Ok(views.runs_after(after, most)?))?;
        Ok(runs.into_iter().map(|run| self.as_it_stands(run)).collect())
    }

    /// The run without its results.
    pub fn run(&self, reference: &Reference) -> Result<Run> {
        self.read(|views| find_run(views, reference)).map(|run| self.as_it_stands(run))
    }

    /// The run with every result that it has, or with the one that is named.
    pub fn show(&self, reference: &Reference) -> Result<RunView<'_>> {
        self.read(|views| {
            let found = Found::in_views(views, reference)?;
            let steps = match reference.name {
                Some(_) => vec![usize::from(found.named_step()?)],
                None => found.plan.order.clone(),
            };
            let results = steps.into_iter().map(|step| self.result_view(views, &found, step));
            let step =
                found.run.step.and_then(|at| found.method.workflow.steps.get(usize::from(at)));
            Ok(RunView {
                results: results.filter_map(Result::transpose).collect::<Result<_>>()?,
                question: found.question(),
                step: step.map(|step| step.id.clone()),
                run: self.as_it_stands(found.run),
            })
        })
    }

    fn result_view(
        &self,
        views: &Views,
        found: &Found,
        index: usize,
    ) -> Result<Option<ResultView<'_>>> {
        let Found { run, method: Method { workflow, .. }, plan, .. } = found;
        let Some(produced) = views.result(run.id, index as StepIndex)? else { return Ok(None) };
        let (step, product) = (&workflow.steps[index], produced.named.result);
        let name =
            |id: Id| views.name_of_source(id).ok().flatten().unwrap_or_else(|| id.to_string());
        let stale = views.staleness(run, workflow, plan, index)?;
        let mut view = ResultView {
            name: step.output().into(),
            kind: step.spec.produces(),
            step: step.id.clone(),
            position: produced.position,
            inputs: plan.inputs[index]
                .iter()
                .map(|&at| workflow.steps[at].output().into())
                .collect(),
            stale: stale.iter().map(ToString::to_string).collect(),
            account: account(step, &product, &name),
            content: content(&product, &name),
            rows: None,
            dropped_rows: None,
        };
        if let (Product::Quotes(coded), Spec::Code(spec)) = (product, &step.spec) {
            let [rows, dropped_rows] =
                Rows::of(self, (run.id, index as StepIndex), &spec.columns, coded);
            (view.rows, view.dropped_rows) = (Some(rows), Some(dropped_rows));
        }
        Ok(Some(view))
    }
}

fn content(product: &Product, name: &dyn Fn(Id) -> String) -> Map<String, Value> {
    let mut content = match serde_json::json!(product) {
        Value::Object(tagged) => match tagged.into_iter().next() {
            Some((_, Value::Object(content))) => content,
            _ => Map::new(),
        },
        _ => Map::new(),
    };
    // A coding's rows take the place of its count of them and its citations.
    content.remove("cites");
    let count = content.remove("rows");
    content.extend(count.map(|count| ("count".into(), count)));
    for key in ["sources", "background", "unread", "partly_read"] {
        for item in content.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten() {
            let place = if item.is_object() { &mut item["source"] } else { item };
            if let Some(id) = place.as_str().and_then(|id| id.parse().ok()) {
                *place = name(id).into();
            }
        }
    }
    content
}

fn find_run(views: &Views, reference: &Reference) -> Result<Run> {
    let typed = reference.run.as_str();
    let bounds = format!("{typed:0<32}").parse().ok().zip(format!("{typed:f<32}").parse().ok());
    let mut runs = match bounds.filter(|_| !typed.is_empty()) {
        Some((first, last)) => views.runs_between(first, last, 2)?,
        None if typed == "last" => views.latest_run()?.into_iter().collect(),
        None => Vec::new(),
    };
    let run = match (runs.pop(), runs.is_empty()) {
        (Some(run), true) => run,
        (Some(_), false) => {
            let message = format!("the ids of several runs start with {typed}");
            return Err(ErrorKind::Invalid.with(message, "Give more of the id."));
        }
        (None, _) => {
            let help = "`warrant status` lists the runs, and `last` means the latest.";
            return Err(ErrorKind::NotFound.with(format!("the project has no run {typed}"), help));
        }
    };
    Ok(run)
}

/// The run that a reference means, with its method.
pub(crate) struct Found<'a> {
    pub run: Run,
    pub method: Method,
    pub plan: Plan,
    name: Option<&'a str>,
}

impl<'a> Found<'a> {
    pub fn in_views(views: &Views, reference: &'a Reference) -> Result<Self> {
        let run = find_run(views, reference)?;
        let (method, plan) = registered_method(views, run.version)?;
        Ok(Self { run, method, plan, name: reference.name.as_deref() })
    }

    pub fn question(&self) -> String {
        self.method.question()
    }

    pub fn named_step(&self) -> Result<StepIndex> {
        let names: Vec<_> = self.method.workflow.steps.iter().map(|step| step.output()).collect();
        let place = names.iter().position(|name| Some(*name) == self.name);
        place.map(|place| place as StepIndex).ok_or_else(|| {
            let run = self.run.id.short();
            let message = match self.name {
                Some(name) => format!("run {run} has no result named {name}"),
                None => format!("which result of run {run} is meant?"),
            };
            let choices: Vec<_> = names.iter().map(|name| format!("{run}/{name}")).collect();
            ErrorKind::NotFound.with(message, format!("Name one of {}.", choices.join(", ")))
        })
    }
}
