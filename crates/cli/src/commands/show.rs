//! `warrant show`.

use serde_json::Value;
use warrant_ledger::{Reference, Result, ResultView, RowView, RunView};
use warrant_method::account::{counted, is_by_keywords, work_done};
use warrant_projections::{Calls, Status};
use warrant_text::Tier;

use crate::context::Context;
use crate::output::{Output, say, some_of, when};

pub fn show(context: &mut Context, what: &Reference) -> Result<()> {
    let project = context.backend()?;
    let view = project.show(what)?;
    let out = &mut context.out;
    out.reply(&view, tell_run);
    if matches!(view.run.status, Status::Stopped | Status::Refused) {
        say!(out);
        say!(out, "{} {}", view.run.explanation.message, view.run.explanation.help);
    }
    match (&what.name, view.results.first()) {
        (Some(_), Some(result)) if !out.json => tell_in_full(out, result),
        _ => Ok(()),
    }
}

pub fn tell_run(out: &mut Output, view: &RunView) {
    let run = &view.run;
    let at_step = view.step.as_ref().map(|step| format!(" at step `{step}`")).unwrap_or_default();
    let (id, version) = (run.id.short(), run.version.short());
    say!(out, "Run {id} of {}, version {version}: {}{at_step}", run.workflow, run.status.name());
    say!(out, "{}", view.question);
    let by_keywords = view.results.iter().filter(|result| is_by_keywords(&result.account));
    let passes = by_keywords.filter_map(|result| result.content.get("sources")?.as_u64()).sum();
    let work = calls_in_words(&run.calls, passes);
    say!(out, "Started by {} on {}. {work}", run.by, when(&run.started));
    for result in &view.results {
        say!(out);
        say!(out, "{} ({})", result.name, result.kind.name().replace('_', " "));
        result.account.iter().for_each(|line| say!(out, "  {line}"));
    }
    if let Some(last) = view.results.last().filter(|last| !last.stale.is_empty()) {
        say!(out);
        say!(out, "Stale: since this run, {}.", some_of(&last.stale));
    }
    if run.status == Status::Waiting {
        say!(out);
        say!(out, "{} {}", run.explanation.message, run.explanation.help);
    }
}

/// `keyword_passes` is how many of the calls are known to have involved no model.
pub fn calls_in_words(calls: &Calls, keyword_passes: u64) -> String {
    let shows_a_model = calls.failed + calls.input_tokens + calls.output_tokens > 0;
    if calls.made > 0 && keyword_passes == 0 && !shows_a_model {
        let passes = counted(calls.made, "pass", "passes");
        return format!("{passes} over text, {} reused, and no model tokens.", calls.reused);
    }
    let mut words = work_done(calls.made, calls.reused, keyword_passes);
    if calls.failed > 0 {
        words += &format!(", {} failed", calls.failed);
    }
    if calls.input_tokens + calls.output_tokens > 0 {
        words += &format!("; {} tokens in, {} out", calls.input_tokens, calls.output_tokens);
    }
    words + "."
}

fn tell_in_full(out: &mut Output, result: &ResultView) -> Result<()> {
    for (key, heading) in [("sources", "Chosen"), ("background", "Left out as background")] {
        let names =
            result.content.get(key).and_then(Value::as_array).filter(|names| !names.is_empty());
        if let Some(names) = names {
            say!(out);
            say!(out, "{heading}:");
            names.iter().filter_map(Value::as_str).for_each(|name| say!(out, "  {name}"));
        }
    }
    for rows in [&result.rows, &result.dropped_rows].into_iter().flatten() {
        rows.each(|row| {
            tell_row(out, &row);
            out.is_open()
        })?;
    }
    Ok(())
}

fn tell_row(out: &mut Output, row: &RowView) {
    let fields = row.fields.parse().into_iter().map(|(column, value)| match value {
        Value::String(text) => format!("{column}: {text}"),
        other => format!("{column}: {other}"),
    });
    let fields = fields.collect::<Vec<_>>().join(", ");
    let place = match (row.start.zip(row.end), row.tier, &row.refused_for) {
        (Some((start, end)), Some(Tier::Exact), _) => format!("{start}..{end}"),
        (Some((start, end)), Some(tier), _) => format!("{start}..{end}, {}", tier.as_str()),
        (_, _, Some(column)) => format!("REFUSED for its `{column}`"),
        _ => "DROPPED, not in the source".into(),
    };
    say!(out);
    say!(out, "{} {place}  {fields}", row.source);
    if let Some(text) = row.marked() {
        say!(out, "  “{text}”");
    }
    if let Some(given) = &row.given {
        say!(out, "  the coder wrote: {given}");
    }
}
