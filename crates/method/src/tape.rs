//! One atomic batch of records: written if it is new, compared if the log already holds it.

use serde_json::Value;
use warrant_log::Id;

use crate::record::{Record, Recorded};
use crate::world::{Halt, World};

/// How much of a differing value a message shows.
const SHOWN_CHARACTERS: usize = 120;

pub(crate) struct Tape {
    recorded: std::vec::IntoIter<Recorded>,
    positions: Vec<u64>,
    fresh: Vec<Record>,
}

impl Tape {
    /// With nothing `recorded`, the batch is new.
    pub fn new(recorded: Vec<Recorded>) -> Self {
        Self { recorded: recorded.into_iter(), positions: Vec::new(), fresh: Vec::new() }
    }

    /// The record that the next [`Tape::put`] is compared with.
    pub fn upcoming(&self) -> Option<&Recorded> {
        self.recorded.as_slice().first()
    }

    pub fn put(&mut self, expected: Record) -> Result<(), Halt> {
        match (self.recorded.next(), self.positions.last()) {
            (Some(Recorded { position, record }), _) => {
                if let Some(problem) = disagreement(&record, &expected) {
                    return Err(Halt::Mismatch { position, problem });
                }
                self.positions.push(position);
            }
            (None, Some(&position)) => {
                let problem = "the coder gave a further row here, and the log leaves it out".into();
                return Err(Halt::Mismatch { position, problem });
            }
            (None, None) => self.fresh.push(expected),
        }
        Ok(())
    }

    /// What a new batch would write.
    pub fn into_fresh(self) -> Vec<Record> {
        self.fresh
    }

    /// The position of each record that was put.
    pub async fn finish(self, world: &impl World, source: Option<Id>) -> Result<Vec<u64>, Halt> {
        if let Some(extra) = self.upcoming() {
            return Err(uncalled_for(extra));
        }
        if self.fresh.is_empty() {
            return Ok(self.positions);
        }
        let count = self.fresh.len() as u64;
        let first = world.record(source, self.fresh).await?;
        Ok((first..first + count).collect())
    }
}

pub(crate) fn uncalled_for(extra: &Recorded) -> Halt {
    let problem = "nothing in the registered method gives rise to this entry".into();
    Halt::Mismatch { position: extra.position, problem }
}

fn disagreement(recorded: &Record, expected: &Record) -> Option<String> {
    if recorded == expected {
        return None;
    }
    let (Ok(recorded), Ok(expected)) =
        (serde_json::to_value(recorded), serde_json::to_value(expected))
    else {
        return Some("the entry is not what the replay gives".into());
    };
    let (mut path, recorded, expected) = ["facts", "body"]
        .iter()
        .find_map(|part| first_difference(&recorded[part], &expected[part]))?;
    path.reverse();
    let (path, recorded, expected) = (path.join("."), shown(recorded), shown(expected));
    Some(format!("the log gives `{path}` as {recorded}, but the replay gives {expected}"))
}

/// The path, innermost part first, and the two values at its end.
fn first_difference<'a>(a: &'a Value, b: &'a Value) -> Option<(Vec<String>, &'a Value, &'a Value)> {
    let under = |name: String, a, b| {
        let (mut path, a, b) = first_difference(a, b)?;
        path.push(name);
        Some((path, a, b))
    };
    match (a, b) {
        (Value::Object(x), Value::Object(y)) => x
            .keys()
            .chain(y.keys().filter(|key| !x.contains_key(*key)))
            .find_map(|key| under(key.clone(), &a[key], &b[key]))
            .or_else(|| (!x.keys().eq(y.keys())).then(|| (Vec::new(), a, b))),
        (Value::Array(x), Value::Array(y)) if x.len() == y.len() => {
            (0..x.len()).find_map(|index| under(index.to_string(), &a[index], &b[index]))
        }
        // Canonical JSON writes 3.0 as 3.
        (Value::Number(x), Value::Number(y)) if x.as_f64() == y.as_f64() => None,
        _ => (a != b).then(|| (Vec::new(), a, b)),
    }
}

fn shown(value: &Value) -> String {
    let json = value.to_string();
    match json.char_indices().nth(SHOWN_CHARACTERS) {
        Some((cut, _)) => format!("{}…", &json[..cut]),
        None => json,
    }
}
