//! `warrant events`.

use serde_json::Value;
use warrant_ledger::{EventFilter, Result};
use warrant_log::{Body, Entry};

use crate::backend::Heard;
use crate::context::Context;
use crate::output::{Output, excerpt, say};

/// The keys of a body that say most about its event, best first.
const TELLING: &[&str] =
    &["/name", "/method/workflow/id", "/text", "/given", "/reason", "/message", "/request/model"];

pub fn events(context: &mut Context, filter: EventFilter, follow: bool) -> Result<()> {
    let (backend, out) = (context.backend()?, &mut context.out);
    backend.events(filter, follow, &mut |heard| {
        match heard {
            Heard::Event { entry, leaf, body } => print(out, entry, leaf, body),
            Heard::Pause => out.flush(),
            Heard::Outage(error) => out.warn(format!("{error}; waiting for it to come back")),
        }
        out.is_open()
    })
}

fn print(out: &mut Output, entry: &Entry, leaf: &str, body: Option<&Body>) {
    if out.json {
        // The entry keeps its signed bytes, and the salt lets a reader check the body.
        out.raw(leaf.strip_suffix('}').unwrap_or_default());
        out.raw(",\"body\":");
        out.raw(body.map_or("null", |body| &body.json));
        out.raw(&body.map_or("}\n".into(), |body| format!(",\"salt\":\"{}\"}}\n", body.salt)));
    } else {
        let (kind, gist) =
            (&entry.statement.kind, gist(entry, body.map(|body| body.json.as_str())));
        say!(out, "{:>6}  {}  {kind:<19}  {gist}", entry.position, entry.recorded);
    }
}

fn gist(entry: &Entry, body: Option<&str>) -> String {
    let parsed = |json: &str| serde_json::from_str::<Value>(json).unwrap_or_default();
    let (facts, body) = (parsed(&entry.statement.facts), parsed(body.unwrap_or_default()));
    let subjects = entry.statement.subjects;
    let ids = [("run", subjects.run), ("source", subjects.source)];
    let ids = ids.into_iter().filter_map(|(role, id)| Some(format!("{role} {}", id?.short())));
    let outcome = ["outcome", "ending", "cause"].iter().find_map(|key| facts[key].as_str());
    let reused = facts["reused"].as_u64().map(|original| format!("reuses entry {original}"));
    let words = TELLING.iter().find_map(|pointer| body.pointer(pointer)?.as_str());
    let parts = ids.chain(outcome.map(String::from)).chain(reused);
    parts.chain(words.map(|words| excerpt(words, 60))).collect::<Vec<_>>().join("  ")
}
