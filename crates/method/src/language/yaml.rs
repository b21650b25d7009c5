//! Reads YAML, and so JSON, into a tree that remembers where everything was written.
//!
//! Scalars keep their spelling. The schema decides what each one is, so that a level named `no`
//! or `1.10` is never mistaken for a boolean or a number.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use granit_parser::{Event, Parser, ScalarStyle, Span};

use super::{Key, Place, Problem, quoted};

/// Both limits hold with every alias expanded.
const MAX_BYTES: usize = 1 << 20;
const MAX_DEPTH: usize = 64;

#[derive(Debug)]
pub(super) struct Node {
    pub place: Place,
    pub content: Content,
}

#[derive(Debug)]
pub(super) enum Content {
    Null,
    /// Only a scalar that is `plain`, with no quotation marks, can be a number or a boolean.
    Scalar {
        text: String,
        plain: bool,
    },
    List(Vec<Arc<Node>>),
    Map(Vec<Entry>),
}

#[derive(Debug, Clone)]
pub(super) struct Entry {
    pub key: String,
    /// The key, with its value where that is a scalar on the same line.
    pub place: Place,
    pub value: Arc<Node>,
}

impl Node {
    /// The place of the last thing on `path` that was written down.
    pub fn locate(&self, path: &[Key]) -> Place {
        let (mut node, mut place) = (self, self.place);
        for key in path {
            let next = match (key, &node.content) {
                (Key::Index(at), Content::List(items)) => items.get(*at).map(|n| (n, n.place)),
                (Key::Name(name), Content::Map(entries)) => {
                    entries.iter().find(|e| e.key == *name).map(|e| (&e.value, e.place))
                }
                _ => None,
            };
            let Some(next) = next else { break };
            (node, place) = (next.0, next.1);
        }
        place
    }

    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }
}

pub(super) fn read(text: &str) -> Result<Arc<Node>, Problem> {
    let start = Place { line: 1, column: 1, length: 1 };
    if text.len() > MAX_BYTES {
        return Err(too_large(start));
    }
    let mut builder = Builder::default();
    for next in Parser::new_from_str(text.trim_start_matches('\u{feff}')) {
        let (event, span) = next.map_err(|error| {
            let (line, column) = (error.marker().line(), error.marker().col() + 1);
            problem(
                Place { line, column, length: 1 },
                format!("This is not valid YAML: {}.", error.info()),
                "Check the indentation and the brackets. Put text that holds `: ` or starts with \
                 a symbol in quotation marks.",
            )
        })?;
        builder.take(event, place_of(&span))?;
    }
    builder.root.ok_or_else(|| {
        problem(start, "The file is empty.", "A workflow needs an `id`, a `question` and `steps`.")
    })
}

/// The first character that looks like a space, is none to YAML, and stands where one has meaning:
/// in a line's indentation, or after a colon.
pub(super) fn false_space(text: &str) -> Option<Problem> {
    (1..).zip(text.trim_start_matches('\u{feff}').lines()).find_map(|(line, words)| {
        let (mut indenting, mut previous) = (true, ' ');
        let (column, space) = (1..).zip(words.chars()).find(|&(_, c)| {
            let has_meaning = indenting || previous == ':';
            (indenting, previous) = (indenting && (c.is_whitespace() || c == '-'), c);
            has_meaning && c.is_whitespace() && !c.is_ascii()
        })?;
        let kind = match space {
            '\u{a0}' | '\u{2007}' | '\u{202f}' => "a no-break space",
            _ => "a typographic space",
        };
        Some(problem(
            Place { line, column, length: 1 },
            format!("This is {kind} (U+{:04X}), which YAML reads as text.", u32::from(space)),
            "Replace each with an ordinary space. They come with text pasted from a web page or \
             a word processor.",
        ))
    })
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    anchors: HashMap<usize, Built>,
    /// The expanded size so far: a byte for each node, and each scalar's text.
    bytes: usize,
    root: Option<Arc<Node>>,
}

/// A list or a map whose end has not come yet.
struct Open {
    place: Place,
    anchor: usize,
    /// A map's keys and values alternate.
    children: Vec<Arc<Node>>,
    bytes_before: usize,
    depth_below: usize,
}

#[derive(Clone)]
struct Built {
    node: Arc<Node>,
    bytes: usize,
    depth: usize,
}

impl Builder {
    fn take(&mut self, event: Event, place: Place) -> Result<(), Problem> {
        if event.tag().is_some() {
            let help = "Remove it, or put text that starts with `!` in quotation marks.";
            return Err(problem(place, "A workflow has no use for YAML tags.", help));
        }
        match event {
            Event::Scalar { value, style, anchor_id, .. } => {
                let plain = matches!(style, ScalarStyle::Plain { .. });
                let content = match &*value {
                    "" | "~" | "null" | "Null" | "NULL" if plain => Content::Null,
                    text => Content::Scalar { text: text.trim().into(), plain },
                };
                let bytes = value.len() + 1;
                self.grow(bytes, 0, place)?;
                let node = Arc::new(Node { place, content });
                self.attach(Built { node, bytes, depth: 0 }, anchor_id)
            }
            Event::SequenceStart { anchor_id: anchor, .. }
            | Event::MappingStart { anchor_id: anchor, .. } => {
                let bytes_before = self.bytes;
                self.grow(1, 1, place)?;
                let children = Vec::new();
                self.open.push(Open { place, anchor, children, bytes_before, depth_below: 0 });
                Ok(())
            }
            Event::SequenceEnd { .. } => self.close(|items| Ok(Content::List(items))),
            Event::MappingEnd { .. } => self.close(|children| entries(&children).map(Content::Map)),
            Event::Alias { anchor_id, .. } => {
                let built = self.anchors.get(&anchor_id).cloned().ok_or_else(|| {
                    problem(place, "This alias refers to what holds it.", "Write the value out.")
                })?;
                self.grow(built.bytes, built.depth, place)?;
                self.attach(built, 0)
            }
            _ => Ok(()),
        }
    }

    fn grow(&mut self, bytes: usize, depth: usize, place: Place) -> Result<(), Problem> {
        self.bytes += bytes;
        if self.bytes > MAX_BYTES {
            return Err(too_large(place));
        }
        if self.open.len() + depth > MAX_DEPTH {
            let message = format!("The workflow is nested more than {MAX_DEPTH} levels deep.");
            return Err(problem(place, message, "Simplify this part."));
        }
        Ok(())
    }

    fn close(
        &mut self,
        content: impl FnOnce(Vec<Arc<Node>>) -> Result<Content, Problem>,
    ) -> Result<(), Problem> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let content = content(open.children)?;
        let place = match &content {
            Content::Map(entries) => entries.first().map_or(open.place, |entry| entry.place),
            _ => open.place,
        };
        let (bytes, depth) = (self.bytes - open.bytes_before, open.depth_below + 1);
        self.attach(Built { node: Arc::new(Node { place, content }), bytes, depth }, open.anchor)
    }

    fn attach(&mut self, built: Built, anchor: usize) -> Result<(), Problem> {
        if anchor != 0 {
            self.anchors.insert(anchor, built.clone());
        }
        if let Some(parent) = self.open.last_mut() {
            parent.depth_below = parent.depth_below.max(built.depth);
            parent.children.push(built.node);
        } else if !matches!(built.node.content, Content::Null) {
            let place = built.node.place;
            if self.root.replace(built.node).is_some() {
                let help = "Keep one workflow in each file.";
                return Err(problem(place, "A second YAML document starts here.", help));
            }
        }
        Ok(())
    }
}

/// Pairs keys with values, and brings in what a `<<` key merges.
fn entries(children: &[Arc<Node>]) -> Result<Vec<Entry>, Problem> {
    let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
    for [key, value] in children.as_chunks().0 {
        let Some(name) = key.text() else {
            let help = "Write `name: value`. Text with commas inside `{…}` needs quotation marks.";
            return Err(problem(key.place, "A key must be plain text.", help));
        };
        if !seen.insert(name) {
            let message = format!("{} is written twice here.", quoted(name));
            return Err(problem(key.place, message, "Keep one of them."));
        }
        match &value.content {
            Content::Map(more) if name == "<<" => merged.extend(more),
            _ => {
                let place = entry_place(key.place, value);
                entries.push(Entry { key: name.into(), place, value: value.clone() });
            }
        }
    }
    entries.extend(merged.into_iter().filter(|entry| !seen.contains(&*entry.key)).cloned());
    Ok(entries)
}

fn entry_place(key: Place, value: &Node) -> Place {
    let beside = value.place.line == key.line && value.place.column > key.column;
    if beside && value.text().is_some() {
        Place { length: value.place.column + value.place.length - key.column, ..key }
    } else {
        key
    }
}

fn place_of(span: &Span) -> Place {
    let one_line = span.start.line() == span.end.line();
    let length = if one_line { span.end.col().saturating_sub(span.start.col()) } else { 1 };
    Place { line: span.start.line(), column: span.start.col() + 1, length: length.max(1) }
}

fn too_large(place: Place) -> Problem {
    let message = "The workflow is larger than 1 MB, with its aliases written out.";
    problem(place, message, "Shorten it, or split it into several workflows.")
}

fn problem(place: Place, message: impl Into<String>, help: &str) -> Problem {
    Problem { place: Some(place), ..Problem::new(message, help) }
}
