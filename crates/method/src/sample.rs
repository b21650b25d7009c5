//! The `sample` step. `spec/workflows.md` states the draw.

use std::collections::{BTreeMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use warrant_log::Id;

use crate::corpus::{Corpus, Source, SourceIndex};
use crate::language::{Method, Path, Problem, SampleSpec, listed, quoted, source_value};

/// Which sources were chosen, and out of how many.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sample {
    /// In order of name.
    pub sources: Vec<Id>,
    /// How many sources the sample was drawn from.
    pub frame: u64,
    /// The background documents, which were left out.
    pub background: Vec<Id>,
    /// The groups of a stratified draw.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub strata: Vec<Stratum>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stratum {
    /// A value for each column of `stratify_by`. Null stands for a blank.
    pub key: Vec<Option<String>>,
    pub frame: u64,
    pub drawn: u64,
}

impl Sample {
    /// The chosen sources, in corpus order.
    pub fn indexes(&self, corpus: &Corpus) -> Vec<SourceIndex> {
        let chosen: HashSet<Id> = self.sources.iter().copied().collect();
        let found = corpus.evidence().filter(|(_, source)| chosen.contains(&source.id));
        found.map(|(index, _)| index).collect()
    }

    /// How many sources of the frame a drawn source stands for.
    pub(crate) fn weight(&self, spec: &SampleSpec, source: &Source) -> f64 {
        let key = spec.stratum_of(source);
        let found = self.strata.binary_search_by(|stratum| {
            stratum.key.iter().map(Option::as_deref).cmp(key.iter().copied())
        });
        match found {
            Ok(at) => self.strata[at].frame as f64 / self.strata[at].drawn as f64,
            Err(_) => self.frame as f64 / self.sources.len() as f64,
        }
    }
}

impl SampleSpec {
    /// Whether a source belongs to the frame: it is evidence, and it meets the `where`.
    pub fn admits(&self, source: &Source) -> bool {
        let mut clauses = self.filter.iter();
        !source.background
            && clauses
                .all(|(column, condition)| condition.admits_text(source_value(source, column)))
    }

    pub fn takes_whole_frame(&self, sample: &Sample) -> bool {
        sample.sources.len() as u64 == sample.frame
    }

    /// The sources that the sample is drawn from, in corpus order.
    pub fn frame(&self, corpus: &Corpus) -> Vec<SourceIndex> {
        corpus.iter().filter(|(_, source)| self.admits(source)).map(|(index, _)| index).collect()
    }

    fn stratum_of<'a>(&self, source: &'a Source) -> Vec<Option<&'a str>> {
        self.stratify_by.iter().map(|column| source_value(source, column)).collect()
    }
}

/// Draws the sample. A problem's path starts at the step's `spec`: see [`Problem::in_step`].
pub fn draw(spec: &SampleSpec, corpus: &Corpus) -> Result<Sample, Problem> {
    for mention in spec.mentions() {
        mention.require_numbers(corpus.evidence().map(|(_, source)| source))?;
    }
    let frame = spec.frame(corpus);
    if frame.is_empty() {
        return Err(Path::top("where").problem(
            "No source is left to sample from.",
            "Widen the `where`, or add sources that meet it. Background documents never count.",
        ));
    }
    let (chosen, strata) = match spec.method {
        Method::All => (frame.clone(), Vec::new()),
        Method::Random => (by_lot(spec, corpus, &frame)?.0, Vec::new()),
        Method::Stratified => by_lot(spec, corpus, &frame)?,
    };
    let background = corpus.iter().filter(|(_, source)| source.background);
    Ok(Sample {
        sources: chosen.into_iter().map(|index| corpus[index].id).collect(),
        frame: frame.len() as u64,
        background: background.map(|(_, source)| source.id).collect(),
        strata,
    })
}

/// Takes each stratum's first source, then each one's second, until there are `n`. A random draw
/// is the case of one stratum.
fn by_lot(
    spec: &SampleSpec,
    corpus: &Corpus,
    frame: &[SourceIndex],
) -> Result<(Vec<SourceIndex>, Vec<Stratum>), Problem> {
    let (n, seed) = (spec.n.unwrap_or(0) as usize, spec.seed.unwrap_or(0));
    let mut groups: BTreeMap<_, Vec<([u8; 32], SourceIndex)>> = BTreeMap::new();
    for &index in frame {
        let source = &corpus[index];
        let lot = Sha256::digest(format!("{seed}:{}", source.name)).into();
        groups.entry(spec.stratum_of(source)).or_default().push((lot, index));
    }
    refuse_impossible(spec, corpus, frame, n, groups.len())?;

    let mut strata = Vec::new();
    let mut queue = Vec::with_capacity(frame.len());
    for (stratum, (key, mut members)) in groups.into_iter().enumerate() {
        let key = key.into_iter().map(|value| value.map(String::from)).collect();
        strata.push(Stratum { key, frame: members.len() as u64, drawn: 0 });
        members.sort_unstable();
        let rounds = members.into_iter().enumerate();
        queue.extend(rounds.map(|(round, (lot, index))| (round, lot, index, stratum)));
    }
    queue.sort_unstable();
    let mut chosen = Vec::with_capacity(n);
    for (_, _, index, stratum) in queue.into_iter().take(n) {
        strata[stratum].drawn += 1;
        chosen.push(index);
    }
    chosen.sort_unstable();
    Ok((chosen, strata))
}

fn refuse_impossible(
    spec: &SampleSpec,
    corpus: &Corpus,
    frame: &[SourceIndex],
    n: usize,
    groups: usize,
) -> Result<(), Problem> {
    let size = frame.len();
    if n > size {
        return Err(Path::top("n").problem(
            format!("The draw asks for {n} sources, but there are only {size} to draw from."),
            format!("Lower `n` to {size} or less, or use `method: all`."),
        ));
    }
    for column in spec.stratify_by.iter() {
        let blank = frame.iter().filter(|&&at| source_value(&corpus[at], column).is_none()).count();
        if blank * 2 > size {
            return Err(Path::top("stratify_by").problem(
                format!(
                    "{blank} of the {size} sources leave {} blank, so a draw cannot be even across it.",
                    quoted(column)
                ),
                "Fill the column in, stratify by another, or use `method: random`.",
            ));
        }
    }
    if groups > n {
        let columns = listed(spec.stratify_by.iter().map(String::as_str));
        return Err(Path::top("n").problem(
            format!("Stratifying by {columns} makes {groups} groups, but the draw takes only {n}."),
            format!(
                "`n` is the total. Raise it to {groups} or more, or stratify by fewer columns."
            ),
        ));
    }
    Ok(())
}
