//! Reads the rows out of a model's reply.

use std::collections::HashSet;

use serde_json::Value;

use super::fields::as_cell;
use super::prompt::Chunk;
use super::{Offer, Prompting, check_fields};
use crate::language::CodeSpec;

/// Each row becomes a signed event, so a runaway reply could otherwise swell the log by gigabytes.
const MAX_ROWS: usize = 10_000;

/// The rows of a reply, or `None` if it is not what was asked for.
pub(super) fn rows(reply: &str) -> Option<Vec<Value>> {
    // The reply as it stands comes first, since a quote may itself hold a tag or a fence.
    let answer = serde_json::from_str(reply).ok().or_else(|| {
        let after_thinking = match reply.split_once("</think>") {
            Some((_, answer)) => answer,
            None if reply.contains("<think>") => return None,
            None => reply,
        };
        let start = after_thinking.find('{')?;
        serde_json::from_str(after_thinking.get(start..=after_thinking.rfind('}')?)?).ok()
    })?;
    let list = match answer {
        Value::Object(mut object) => object.remove("quotes")?,
        bare => bare,
    };
    match list {
        Value::Array(rows) if rows.len() <= MAX_ROWS => Some(rows),
        _ => None,
    }
}

/// Tells the rows that add something to a reading from those that a model makes by rote.
pub(super) struct Novelty<'a> {
    pub spec: &'a CodeSpec,
    pub is_in_chunk: &'a dyn Fn(&str) -> bool,
}

impl Novelty<'_> {
    /// If a reply that was cut off had stopped giving anything new, room for what it gave and two more.
    pub fn room_after_loop(&self, cut_off: &str) -> Option<usize> {
        let (mut rest, mut whole_rows) = (cut_off.split_once('[')?.1, Vec::new());
        while whole_rows.len() < MAX_ROWS {
            let mut values = serde_json::Deserializer::from_str(rest).into_iter();
            let Some(Ok(row)) = values.next() else { break };
            whole_rows.push(row);
            rest = rest[values.byte_offset()..].trim_start().strip_prefix(',').unwrap_or_default();
        }
        let room = self.until_last_new(&whole_rows) + 2;
        (whole_rows.len() > room).then_some(room)
    }

    /// A list that fills its room may have been cut short by it, unless its last row was nothing new.
    pub fn wanted_more(&self, rows: &[Value], room: usize) -> bool {
        rows.len() == room && self.until_last_new(rows) == room
    }

    /// How many rows there are up to the last that is in the chunk and repeats no earlier one.
    fn until_last_new(&self, rows: &[Value]) -> usize {
        let mut seen = HashSet::new();
        let is_new = |row: &Value| {
            let cells = self.spec.columns.iter().map(|column| as_cell(&row[&column.name]));
            seen.insert((quote(row).to_owned(), cells.collect::<Vec<_>>()))
                && (self.is_in_chunk)(quote(row))
        };
        let news: Vec<bool> = rows.iter().map(is_new).collect();
        news.iter().rposition(|&new| new).map_or(0, |last| last + 1)
    }
}

fn quote(row: &Value) -> &str {
    row.as_str().or(row["quote"].as_str()).unwrap_or_default()
}

pub(super) fn offer(row: &Value, spec: &CodeSpec, prompting: &Prompting, chunk: &Chunk) -> Offer {
    let segment =
        chunk.segments.iter().find(|(number, _)| row["segment"].as_u64() == Some(*number));
    Offer {
        quote: prompting.without_markers(quote(row)),
        start: None,
        near: segment.map(|(_, span)| *span),
        checked: Some(check_fields(&spec.columns, |name| as_cell(&row[name]))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_draft_in_a_thinking_block_is_not_the_answer() {
        let reply = "<think>Maybe {\"quotes\":[\"fees rose\"]}? No.</think>\n\
                     ```json\n{\"quotes\":[\"fees fell\"]}\n```";
        assert_eq!(rows(reply), Some(vec![json!("fees fell")]));
        assert_eq!(rows("<think>Maybe {\"quotes\":[\"fees rose\"]}"), None);
    }

    #[test]
    fn a_tag_inside_a_quote_is_text() {
        let reply = r#"{"quotes":["it printed </think> twice"]}"#;
        assert_eq!(rows(reply), Some(vec![json!("it printed </think> twice")]));
    }

    #[test]
    fn anything_but_a_list_of_rows_is_unreadable() {
        for reply in ["", "None found.", "{}", "} {", r#"{"quotes":null}"#, r#"{"quotes":["we wal"#]
        {
            assert_eq!(rows(reply), None, "{reply}");
        }
    }
}
