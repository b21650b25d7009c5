//! Holds a file against the workflow's own JSON Schema, and turns it into JSON that fits.
//!
//! Serde would stop at the first fault, and says nothing useful about a choice of forms. This
//! understands only the schema keywords that the workflow's types generate.

use std::sync::Arc;
use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::yaml::{Content, Entry, Node};
use super::{Key, Path, Problem, Problems, Workflow, listed, nearest, number, quoted};

static SCHEMA: LazyLock<Value> = LazyLock::new(|| schemars::schema_for!(Workflow).to_value());

pub(super) fn conform(root: &Node) -> Result<Value, Vec<Problem>> {
    let mut problems = Problems::default();
    let value = fit(root, &SCHEMA, &Path::default(), &mut problems);
    problems.or(value)
}

/// One form that a value may take: schemas that all apply to it.
#[derive(Clone)]
struct Form(Vec<&'static Value>);

impl Form {
    fn all(schema: &'static Value) -> Vec<Self> {
        let referred = schema["$ref"].as_str().and_then(|to| SCHEMA.pointer(to.strip_prefix('#')?));
        let choices = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
        let mut forms = match (referred, choices) {
            (Some(referred), _) => Self::all(referred),
            (_, Some(choices)) => choices.iter().flat_map(Self::all).collect(),
            _ => vec![Self(Vec::new())],
        };
        forms.iter_mut().for_each(|form| form.0.insert(0, schema));
        forms
    }

    fn get(&self, keyword: &str) -> Option<&'static Value> {
        self.0.iter().find_map(|schema| schema.get(keyword))
    }

    /// The strings under a keyword, which may hold one or a list.
    fn words(&self, keyword: &'static str) -> impl Iterator<Item = &'static str> {
        let values = self.0.iter().map(move |&schema| &schema[keyword]);
        values
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
            .filter_map(Value::as_str)
    }

    fn is(&self, kind: &str) -> bool {
        self.words("type").any(|word| word == kind)
    }

    fn choices(&self) -> impl Iterator<Item = &'static str> {
        self.words("const").chain(self.words("enum"))
    }

    fn properties(&self) -> impl Iterator<Item = (&'static str, &'static Value)> {
        let maps = self.0.iter().filter_map(|&schema| schema["properties"].as_object());
        maps.flatten().map(|(name, schema)| (name.as_str(), schema))
    }

    fn property(&self, name: &str) -> Option<&'static Value> {
        let named = self.properties().find(|(key, _)| *key == name).map(|(_, schema)| schema);
        named.or(self.get("additionalProperties").filter(|schema| schema.is_object()))
    }

    /// The key that tells this form from its rivals, such as a step's `type`, and its value.
    fn tag(&self) -> Option<(&'static str, &'static str)> {
        self.properties().find_map(|(name, schema)| Some((name, schema["const"].as_str()?)))
    }

    fn in_words(&self) -> Vec<String> {
        let choices: Vec<String> = self.choices().map(quoted).collect();
        if !choices.is_empty() {
            return choices;
        }
        let kinds = [
            ("string", "text"),
            ("integer", "a whole number"),
            ("number", "a number"),
            ("boolean", "`true` or `false`"),
            ("array", "a list"),
            ("object", "keys with values"),
        ];
        kinds.iter().filter(|(kind, _)| self.is(kind)).take(1).map(|k| k.1.into()).collect()
    }
}

/// The JSON for `node`. Where it does not fit, the value is meaningless and a problem says why.
fn fit(node: &Node, schema: &'static Value, at: &Path, problems: &mut Problems) -> Value {
    if problems.is_full() {
        return Value::Null;
    }
    let forms = Form::all(schema);
    let fitted = match &node.content {
        Content::Null => None,
        Content::Scalar { text, plain } => forms.iter().find_map(|form| scalar(text, *plain, form)),
        Content::List(items) => {
            let schema = forms.iter().find_map(|form| form.get("items"));
            schema.map(|schema| list(items, schema, at, problems))
        }
        Content::Map(entries) => {
            let maps: Vec<&Form> = forms.iter().filter(|form| form.is("object")).collect();
            (!maps.is_empty()).then(|| match choose(entries, &maps, at, problems) {
                Some(form) => map(entries, form, at, problems),
                None => Value::Null,
            })
        }
    };
    fitted.unwrap_or_else(|| {
        misfit(node, &forms, at, problems);
        Value::Null
    })
}

fn scalar(text: &str, plain: bool, form: &Form) -> Option<Value> {
    if form.is("string") {
        let free = form.choices().next().is_none();
        return (free || form.choices().any(|choice| choice == text)).then(|| text.into());
    }
    if !plain {
        None
    } else if form.is("integer") {
        let narrow = form.words("format").any(|format| format == "uint32");
        let whole: u64 = text.parse().ok()?;
        (!narrow || u32::try_from(whole).is_ok()).then(|| whole.into())
    } else if form.is("number") {
        number(text).map(Value::from)
    } else if form.is("boolean") {
        text.to_ascii_lowercase().parse::<bool>().ok().map(Value::from)
    } else {
        None
    }
}

fn list(items: &[Arc<Node>], schema: &'static Value, at: &Path, problems: &mut Problems) -> Value {
    let items = items.iter().enumerate();
    items.map(|(index, item)| fit(item, schema, &at.index(index), problems)).collect()
}

/// The form that the author meant: the one that its tag names, or that knows most of its keys.
fn choose<'a>(
    entries: &[Entry],
    forms: &[&'a Form],
    at: &Path,
    problems: &mut Problems,
) -> Option<&'a Form> {
    if let [only] = forms {
        return Some(only);
    }
    if let Some((key, _)) = forms.first()?.tag() {
        let written = entries.iter().find(|e| e.key == key).and_then(|entry| entry.value.text());
        let tags = || forms.iter().filter_map(|form| Some(form.tag()?.1));
        let chosen = forms.iter().find(|form| form.tag().map(|tag| tag.1) == written);
        match (chosen, written) {
            (Some(_), _) => {}
            (None, Some(written)) => {
                let message = format!("{} is not a known `{key}`.", quoted(written));
                problems.unknown(&at.key(key), message, written, tags());
            }
            (None, None) => {
                let help = format!("Add it, as one of {}.", listed(tags()));
                problems.add(at, format!("`{key}` is missing."), help);
            }
        }
        return chosen.copied();
    }
    let known = |form: &Form| entries.iter().filter(|e| form.property(&e.key).is_some()).count();
    let best = forms.iter().rev().max_by_key(|form| known(form))?;
    if known(best) > 0 {
        return Some(best);
    }
    let keys = forms.iter().flat_map(|form| form.properties().map(|(name, _)| name));
    match entries.first() {
        Some(Entry { key, .. }) => {
            let message = format!("{} is not a key or an operator that belongs here.", quoted(key));
            problems.unknown(&at.key(key), message, key, keys);
        }
        None => problems.add(at, "This is empty.", format!("Start from {}.", listed(keys))),
    }
    None
}

fn map(entries: &[Entry], form: &Form, at: &Path, problems: &mut Problems) -> Value {
    let keys: Vec<&str> = form.properties().map(|(name, _)| name).collect();
    let mut missing: Vec<&str> = form.words("required").collect();
    let mut fitted = Map::new();
    for Entry { key, value, .. } in entries {
        let blank = matches!(value.content, Content::Null);
        let meant = match form.property(key) {
            Some(_) if blank && keys.contains(&&**key) && !missing.contains(&&**key) => None,
            Some(schema) => {
                fitted.insert(key.clone(), fit(value, schema, &at.key(key), problems));
                Some(key.as_str())
            }
            None => {
                let meant = nearest(key, &keys);
                let message = format!("{} is not a key that belongs here.", quoted(key));
                if blank && meant.is_none() {
                    let help = "A comma inside `{…}` starts a new key. Put text that holds one in \
                                quotation marks.";
                    problems.add(&at.key(key), message, help);
                } else {
                    problems.unknown(&at.key(key), message, key, keys.iter().copied());
                }
                meant
            }
        };
        missing.retain(|name| Some(*name) != meant);
    }
    for name in missing {
        let description = form.property(name).and_then(|schema| schema["description"].as_str());
        let help = format!("Add `{name}`. {}", description.unwrap_or_default());
        problems.add(at, format!("`{name}` is missing."), help.trim_end());
    }
    Value::Object(fitted)
}

fn misfit(node: &Node, forms: &[Form], at: &Path, problems: &mut Problems) {
    let subject = match &at.keys()[..] {
        [.., Key::Name(name)] => quoted(name),
        [.., Key::Name(name), Key::Index(_)] => format!("Each item of {}", quoted(name)),
        [] => "A workflow".into(),
        _ => "This item".into(),
    };
    let found = match &node.content {
        Content::Null => "left empty".into(),
        Content::Scalar { text, .. } => quoted(text),
        Content::List(_) => "a list".into(),
        Content::Map(_) => "keys with values".into(),
    };
    let choices: Vec<&str> = forms.iter().flat_map(Form::choices).collect();
    let mut required = forms.iter().flat_map(|form| form.words("required")).peekable();
    let help = match (node.text().and_then(|text| nearest(text, &choices)), &node.content) {
        (Some(choice), _) => format!("Did you mean `{choice}`?"),
        (_, Content::Scalar { text, plain: false })
            if forms.iter().any(|form| scalar(text, true, form).is_some()) =>
        {
            "Remove the quotation marks.".into()
        }
        _ if forms.len() == 1 && required.peek().is_some() => {
            format!("Write keys with values, among them {}.", listed(required))
        }
        _ => {
            let mut expected: Vec<String> = forms.iter().flat_map(Form::in_words).collect();
            expected.dedup();
            format!("Write {}.", expected.join(" or "))
        }
    };
    problems.add(at, format!("{subject} cannot be {found}."), help);
}
