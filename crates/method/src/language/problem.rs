//! Why a workflow is refused, where, and how to mend it.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// More than anyone mends at one sitting, and a bound on the work that a bad file can cause.
const MAX_PROBLEMS: usize = 100;
const MAX_LISTED: usize = 12;
const MAX_SHOWN_CHARACTERS: usize = 80;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// The way from the top of the workflow to what is wrong.
    pub path: Vec<Key>,
    pub message: String,
    pub help: String,
    /// Known where the file is at hand.
    pub place: Option<Place>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Key {
    Index(usize),
    Name(String),
}

/// A stretch of one line. Lines and columns count from 1; columns and lengths are in characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub line: usize,
    pub column: usize,
    pub length: usize,
}

impl Problem {
    /// A problem with the whole workflow or, before [`Self::in_step`], with a whole `spec`.
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Path::default().problem(message, help)
    }

    /// Places a problem that a step found in its own `spec` within the workflow.
    pub fn in_step(mut self, step: usize) -> Self {
        self.path.splice(..0, Path::spec(step).keys());
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = self.place {
            write!(f, "line {}: ", place.line)?;
        } else if !self.path.is_empty() {
            for (depth, key) in self.path.iter().enumerate() {
                match key {
                    Key::Index(index) => write!(f, "[{index}]")?,
                    Key::Name(name) if depth == 0 => f.write_str(name)?,
                    Key::Name(name) => write!(f, ".{name}")?,
                }
            }
            f.write_str(": ")?;
        }
        write!(f, "{} {}", self.message, self.help)
    }
}

impl std::error::Error for Problem {}

/// A problem's path, shared with its parent's so that going one level down costs the same anywhere.
#[derive(Debug, Clone, Default)]
pub(crate) struct Path(Option<Arc<(Path, Key)>>);

impl Path {
    pub fn top(name: &str) -> Self {
        Self::default().key(name)
    }

    pub fn step(index: usize) -> Self {
        Self::top("steps").index(index)
    }

    pub fn spec(step: usize) -> Self {
        Self::step(step).key("spec")
    }

    pub fn key(&self, name: &str) -> Self {
        self.clone().then(Key::Name(name.into()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.clone().then(Key::Index(index))
    }

    pub fn join(&self, below: &Self) -> Self {
        below.keys().into_iter().fold(self.clone(), Self::then)
    }

    fn then(self, key: Key) -> Self {
        Self(Some(Arc::new((self, key))))
    }

    pub fn keys(&self) -> Vec<Key> {
        let links = std::iter::successors(self.0.as_ref(), |link| link.0.0.as_ref());
        let mut keys: Vec<Key> = links.map(|link| link.1.clone()).collect();
        keys.reverse();
        keys
    }

    pub fn problem(&self, message: impl Into<String>, help: impl Into<String>) -> Problem {
        Problem { path: self.keys(), message: message.into(), help: help.into(), place: None }
    }
}

/// Gathers problems, so that one reading reports them all.
#[derive(Debug, Default)]
pub(crate) struct Problems(Vec<Problem>);

impl Problems {
    pub fn push(&mut self, problem: Problem) {
        if !self.is_full() && !self.0.contains(&problem) {
            self.0.push(problem);
        }
    }

    pub fn add(&mut self, at: &Path, message: impl Into<String>, help: impl Into<String>) {
        if !self.is_full() {
            self.push(at.problem(message, help));
        }
    }

    /// Reports a name that is not among the `known` ones, with the likeliest of those.
    pub fn unknown<'a>(
        &mut self,
        at: &Path,
        message: String,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) {
        if self.is_full() {
            return;
        }
        let known: Vec<&str> = known.into_iter().collect();
        let help = match nearest(name, &known) {
            Some(nearest) => format!("Did you mean {}?", quoted(nearest)),
            None if known.is_empty() => "There are none to choose from, so remove it.".into(),
            None => format!("Choose from {}.", listed(known)),
        };
        self.add(at, message, help);
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MAX_PROBLEMS
    }

    pub fn into_vec(self) -> Vec<Problem> {
        self.0
    }

    /// `value`, if nothing was wrong.
    pub fn or<T>(self, value: T) -> Result<T, Vec<Problem>> {
        if self.0.is_empty() { Ok(value) } else { Err(self.0) }
    }
}

/// The known name that differs only in letter case or by a slip of the fingers.
pub(crate) fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let length = name.chars().count();
    let allowed = length.div_ceil(4).min(3);
    if length > MAX_SHOWN_CHARACTERS {
        return None;
    }
    known
        .iter()
        .filter(|other| other.chars().count().abs_diff(length) <= allowed)
        .map(|other| (strsim::osa_distance(&name, &other.to_lowercase()), *other))
        .filter(|(distance, _)| *distance <= allowed && *distance < length)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, other)| other)
}

/// Someone else's words, made safe and short enough for a message.
pub(crate) fn quoted(text: &str) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let shown: String = characters.by_ref().take(MAX_SHOWN_CHARACTERS).collect();
    format!("`{shown}{}`", if characters.next().is_some() { "…" } else { "" })
}

pub(crate) fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<String> = names.by_ref().take(MAX_LISTED).map(quoted).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
