//! Refusals of a `code` step.

use std::collections::HashSet;

use super::names;
use crate::language::{CodeSpec, Coder, Column, ColumnKind, Path, Problems, nearest, quoted};

const MAX_COLUMNS: usize = 100;
const MAX_VALUES: usize = 1_000;
/// Every row already has these, in a supplied table or in a model's reply.
const RESERVED_COLUMNS: [&str; 5] = ["source", "quote", "start", "end", "segment"];

pub(super) fn check(spec: &CodeSpec, at: &Path, problems: &mut Problems) {
    check_model(spec, &at.key("model"), problems);
    names::sentence(&spec.instruction, &at.key("instruction"), problems);
    check_settings(spec, at, problems);
    let at = at.key("columns");
    if !names::count(spec.columns.len(), MAX_COLUMNS, &at, problems) {
        return;
    }
    let mut seen = HashSet::new();
    for (index, column) in spec.columns.iter().enumerate() {
        let at = at.index(index);
        names::once(&column.name, &mut seen, "columns", &at.key("name"), problems);
        check_column(column, &at, problems);
    }
    match (spec.coder(), &spec.columns[..]) {
        (Coder::Keywords, [column]) if column.kind.declares_values() => {
            check_keywords(column, &at.index(0), problems);
        }
        (Coder::Keywords, _) => problems.add(
            &at,
            "Coding by keywords fills exactly one column, a category or an ordinal.",
            "Give each such column a step of its own, or set `model` to a model such as `local/NAME`.",
        ),
        _ => refuse_keywords(spec, &at, problems),
    }
}

fn check_model(spec: &CodeSpec, at: &Path, problems: &mut Problems) {
    if spec.coder() != Coder::Model {
        return;
    }
    let help =
        "Write `keywords`, `supplied`, or `local/NAME` for a model on an OpenAI-compatible server.";
    match spec.model.split_once('/') {
        Some(("local", name)) => names::label(name, at, problems),
        Some((provider, _)) => {
            problems.add(at, format!("There is no provider named {}.", quoted(provider)), help);
        }
        None => {
            let meant = nearest(&spec.model, &["keywords", "supplied"]);
            let help = meant.map_or(help.into(), |coder| format!("Did you mean `{coder}`?"));
            problems.add(at, format!("{} does not name a coder.", quoted(&spec.model)), help);
        }
    }
}

fn check_settings(spec: &CodeSpec, at: &Path, problems: &mut Problems) {
    if !CodeSpec::CHUNK_SIZES.contains(&spec.chunk_size) {
        let (least, most) = CodeSpec::CHUNK_SIZES.into_inner();
        let message = format!("A chunk cannot be {} characters long.", spec.chunk_size);
        problems.add(&at.key("chunk_size"), message, format!("Choose from {least} to {most}."));
    }
    if spec.max_unread_share.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
        let message = "`max_unread_share` runs from 0 to 1.";
        problems.add(&at.key("max_unread_share"), message, "Write 0.2 for 20%.");
    }
    if spec.max_output_tokens == Some(0) {
        let message = "`max_output_tokens: 0` leaves no room for a reply.";
        problems.add(&at.key("max_output_tokens"), message, "Raise it, or remove it.");
    }
}

fn check_column(column: &Column, at: &Path, problems: &mut Problems) {
    let name = quoted(&column.name);
    names::label(&column.name, &at.key("name"), problems);
    names::sentence(&column.means, &at.key("means"), problems);
    if RESERVED_COLUMNS.iter().any(|reserved| reserved.eq_ignore_ascii_case(&column.name)) {
        let message = format!("Every row already has a {name}, so a column cannot take that name.");
        problems.add(&at.key("name"), message, "Rename the column.");
    }
    let (at, kind) = (at.key("values"), column.kind.name());
    match (column.kind.declares_values(), column.values.is_empty()) {
        (true, true) => problems.add(
            &at,
            format!("The {kind} {name} declares no values."),
            "Add `values`, each with a `name` and what it `means`.",
        ),
        (true, false) => check_values(column, &at, problems),
        (false, false) => problems.add(
            &at,
            format!("{name} is a {kind} column, which has no `values`."),
            "Remove them, or write `type: category`.",
        ),
        (false, true) => {}
    }
}

fn check_values(column: &Column, at: &Path, problems: &mut Problems) {
    names::count(column.values.len(), MAX_VALUES, at, problems);
    // Values that differ only in case would be told apart by luck.
    let folded: Vec<String> = column.values.iter().map(|l| l.name.to_ascii_lowercase()).collect();
    let mut seen = HashSet::new();
    for (index, level) in column.values.iter().enumerate() {
        let at = at.index(index);
        names::label(&level.name, &at.key("name"), problems);
        names::once(&folded[index], &mut seen, "values", &at.key("name"), problems);
        names::sentence(&level.means, &at.key("means"), problems);
    }
    if column.kind == ColumnKind::Ordinal && !column.scores().is_sorted_by(|a, b| a < b) {
        let message = format!("The levels of {} do not rise.", quoted(&column.name));
        problems.add(at, message, "List an ordinal's levels from lowest to highest.");
    }
}

fn check_keywords(column: &Column, at: &Path, problems: &mut Problems) {
    for (index, level) in column.values.iter().enumerate() {
        let at = at.key("values").index(index).key("keywords");
        if level.keywords.is_empty() {
            problems.add(
                &at,
                format!("{} has no keywords, so nothing could earn it.", quoted(&level.name)),
                "Add `keywords: [WORD, …]`, or set `model` to a model such as `local/NAME`.",
            );
        }
        for (index, keyword) in level.keywords.iter().enumerate() {
            if let Err(reason) = warrant_text::check_keyword(keyword) {
                problems.add(
                    &at.index(index),
                    format!("{} cannot be a keyword: {reason}.", quoted(keyword)),
                    "List each word or phrase on its own, as in `[help, aid]`. A final `*` matches any ending.",
                );
            }
        }
    }
}

fn refuse_keywords(spec: &CodeSpec, at: &Path, problems: &mut Problems) {
    for (index, column) in spec.columns.iter().enumerate() {
        if let Some(level) = column.values.iter().position(|level| !level.keywords.is_empty()) {
            problems.add(
                &at.index(index).key("values").index(level).key("keywords"),
                format!("Keywords have no effect when the coder is {}.", quoted(&spec.model)),
                "Remove them, or write `model: keywords`.",
            );
        }
    }
}
