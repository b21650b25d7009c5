//! Adding, describing, reading and removing sources.

use std::collections::{BTreeMap, HashSet};

use futures::executor::block_on;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use warrant_events::{
    Claim, Description, Document, Draft, Facts, SourceAdded, SourceDescribed, SourceRemoved,
    SourceRevised, Wordless, read_body,
};
use warrant_formats::{MAX_SOURCE_CHARS, Names};
use warrant_log::{Hash, Id, Subjects};
use warrant_method::corpus::{Attributes, Source};
use warrant_projections::Views;

use crate::signing::fresh_id;
use crate::{Actor, Error, ErrorKind, Project, Result};

pub const MAX_SOURCES: u64 = 200_000;

/// Applied whole or not at all.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AddSources {
    pub texts: Vec<NewText>,
    /// By name, for sources that are in `texts` or already in the project.
    pub descriptions: BTreeMap<String, Described>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct NewText {
    pub name: String,
    pub text: String,
}

/// What is not mentioned stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Described {
    /// `None` makes an attribute blank.
    pub attributes: BTreeMap<String, Option<String>>,
    pub background: Option<bool>,
}

/// Each source's name, under what happened to it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SourcesChanged {
    pub added: Vec<String>,
    pub revised: Vec<String>,
    pub described: Vec<String>,
    pub unchanged: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SourceView {
    pub name: String,
    pub id: Id,
    pub attributes: Attributes,
    pub background: bool,
    pub characters: u32,
    /// The position of the event that holds its text.
    pub revision: u64,
}

impl Described {
    fn applied_to(self, source: Option<&Source>) -> (Attributes, bool) {
        let mut attributes = source.map(|source| source.attributes.clone()).unwrap_or_default();
        for (column, value) in self.attributes {
            match value.filter(|value| !value.is_empty()) {
                Some(value) => attributes.insert(column, value),
                None => attributes.remove(&column),
            };
        }
        (attributes, self.background.unwrap_or(source.is_some_and(|source| source.background)))
    }
}

impl Project {
    /// A name that is already there is revised, and keeps its attributes.
    pub fn add_sources(&self, actor: &Actor, command: AddSources) -> Result<SourcesChanged> {
        let AddSources { texts, mut descriptions } = command;
        check_texts(&texts)?;
        let mut columns = descriptions.values().flat_map(|described| described.attributes.keys());
        if let Some(column) =
            columns.find(|name| ["", "source", "background"].contains(&name.trim()))
        {
            let help =
                "Give it another name. `background` is a flag of its own, beside the attributes.";
            return Err(
                ErrorKind::Invalid.with(format!("an attribute cannot be named {column:?}"), help)
            );
        }
        let names: Vec<_> = texts.iter().map(|text| text.name.clone()).collect();
        let recall = |views: &Views, claims: &[Claim]| changes_in(views, claims, names);
        let decided = self.decide(actor, recall, |views, drafts| {
            let mut changed = SourcesChanged::default();
            let mut kept_texts = Vec::new();
            for NewText { name, text } in texts {
                let known = views.source_named(&name)?;
                let (earlier, removed) =
                    known.as_ref().map_or((None, true), |(s, gone)| (Some(s), *gone));
                if !removed && earlier.is_some_and(|s| s.fingerprint == Hash::of(text.as_bytes()).0)
                {
                    kept_texts.push(name);
                    continue;
                }
                let described = descriptions.remove(&name).unwrap_or_default();
                let (attributes, background) = described.applied_to(earlier);
                let about = about(earlier.map_or_else(fresh_id, |source| Ok(source.id))?);
                let document = Document { name: name.clone(), attributes, text, turns: Vec::new() };
                if removed {
                    drafts.push(Draft::new(about, SourceAdded { background }, &document)?);
                    changed.added.push(name);
                } else {
                    drafts.push(Draft::new(about, SourceRevised { background }, &document)?);
                    changed.revised.push(name);
                }
            }
            for (name, described) in descriptions {
                let source = standing_source(views, &name)?;
                let (attributes, background) = described.applied_to(Some(&source));
                if (&attributes, background) != (&source.attributes, source.background) {
                    let (facts, body) =
                        (SourceDescribed { background }, Description { attributes });
                    drafts.push(Draft::new(about(source.id), facts, &body)?);
                    changed.described.push(source.name);
                }
            }
            let described: HashSet<_> = changed.described.iter().collect();
            kept_texts.retain(|name| !described.contains(name));
            changed.unchanged = kept_texts;
            if !changed.added.is_empty()
                && views.count_sources()? + changed.added.len() as u64 > MAX_SOURCES
            {
                let message = format!("a project holds at most {MAX_SOURCES} sources");
                return Err(
                    ErrorKind::Invalid.with(message, "Split the material between projects.")
                );
            }
            Ok(changed)
        })?;
        Ok(decided.reply)
    }

    /// Later runs do not see them. Gives their names as the project spells them.
    pub fn remove_sources(&self, actor: &Actor, names: &[String]) -> Result<Vec<String>> {
        let recall = |views: &Views, claims: &[Claim]| {
            claims.iter().map(|claim| name_in(views, claim)).collect()
        };
        let decided = self.decide(actor, recall, |views, drafts| {
            let sources = names.iter().map(|name| standing_source(views, name));
            let sources = sources.map(|found| found.map(|source| (source.name, source.id)));
            let sources = sources.collect::<Result<BTreeMap<_, _>>>()?;
            for id in sources.values() {
                drafts.push(Draft::new(about(*id), SourceRemoved {}, &Wordless {})?);
            }
            Ok(sources.into_keys().collect())
        })?;
        Ok(decided.reply)
    }

    /// In order of name.
    pub fn sources(&self) -> Result<Vec<SourceView>> {
        let corpus = self.read(|views| Ok(views.corpus()?))?;
        Ok(corpus.iter().map(|(_, source)| source.clone().into()).collect())
    }

    /// Up to `most` sources whose names follow `after`.
    pub fn sources_after(&self, after: &str, most: u32) -> Result<Vec<SourceView>> {
        let sources = self.read(|views| Ok(views.sources_after(after, most)?))?;
        Ok(sources.into_iter().map(SourceView::from).collect())
    }

    pub fn source_text(&self, name: &str) -> Result<(SourceView, String)> {
        let source = self.read(|views| standing_source(views, name))?;
        let text = block_on(self.text_at(source.revision))?;
        Ok((source.into(), text))
    }

    pub(crate) async fn text_at(&self, revision: u64) -> Result<String> {
        let body = self.store.read_at(vec![revision]).await?.remove(0).body;
        let body = body.ok_or_else(|| Error::damaged(format!("entry {revision} has no body")))?;
        Ok(read_body::<SourceAdded>(&body.json).map_err(Error::damaged)?.text)
    }
}

impl From<Source> for SourceView {
    fn from(source: Source) -> Self {
        let Source { id, name, attributes, background, revision, characters, .. } = source;
        Self { name, id, attributes, background, characters, revision }
    }
}

/// What an earlier try at adding sources of these `names` did.
fn changes_in(views: &Views, claims: &[Claim], mut names: Vec<String>) -> Result<SourcesChanged> {
    let (mut changed, mut touched) = (SourcesChanged::default(), HashSet::new());
    for claim in claims {
        let name = name_in(views, claim)?;
        touched.insert(name.clone());
        match claim.facts {
            Facts::SourceAdded(_) => changed.added.push(name),
            Facts::SourceRevised(_) => changed.revised.push(name),
            _ => changed.described.push(name),
        }
    }
    names.retain(|name| !touched.contains(name));
    Ok(SourcesChanged { unchanged: names, ..changed })
}

fn name_in(views: &Views, claim: &Claim) -> Result<String> {
    let name = claim.subjects.source.map(|id| views.name_of_source(id)).transpose()?.flatten();
    name.ok_or_else(|| Error::damaged("the views lack a source"))
}

fn about(source: Id) -> Subjects {
    Subjects { source: Some(source), ..Subjects::default() }
}

fn standing_source(views: &Views, typed: &str) -> Result<Source> {
    if let Some((source, false)) = views.source_named(typed)? {
        return Ok(source);
    }
    let corpus = views.corpus()?;
    let names = Names::new(corpus.iter().map(|(_, source)| &source.name));
    let found = names.resolve(typed).and_then(|name| corpus.named(name));
    found.map(|index| corpus[index].clone()).ok_or_else(|| {
        let message = format!("the project has no source named {typed}");
        ErrorKind::NotFound.with(message, "`warrant source list` shows the names.")
    })
}

fn check_texts(texts: &[NewText]) -> Result<()> {
    let mut seen = HashSet::new();
    for NewText { name, text } in texts {
        let fault = if !(1..=255).contains(&name.chars().count()) || name.contains(char::is_control)
        {
            "a name takes from 1 to 255 characters, on one line".into()
        } else if !seen.insert(name) {
            "its name is given twice".into()
        } else if text.trim().is_empty() {
            "it has no text".into()
        } else if text.len() > MAX_SOURCE_CHARS && text.chars().count() > MAX_SOURCE_CHARS {
            format!("a source has at most {MAX_SOURCE_CHARS} characters")
        } else {
            continue;
        };
        let message = format!("the source {name:?} cannot be added: {fault}");
        return Err(ErrorKind::Invalid.with(message, "Nothing was added. Mend it or leave it out."));
    }
    Ok(())
}
