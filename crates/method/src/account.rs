//! A step's result in plain words. `show` and the audit's story tell it alike.

use std::collections::HashSet;

use warrant_log::Id;

use crate::describe;
use crate::language::{CodeSpec, Coder, Spec, Step};
use crate::product::{Coded, Product};

/// Past this, a list is cut short. The JSON holds all of it.
const MOST_NAMED: usize = 20;
const BY_KEYWORDS: &str = "found by keywords, with no model";

/// Lines that start with spaces belong to the line above. `name` gives a source's name.
pub fn account(step: &Step, product: &Product, name: &dyn Fn(Id) -> String) -> Vec<String> {
    match (&step.spec, product) {
        (Spec::Sample(spec), Product::SourceSet(sample)) => vec![describe::sample(spec, sample)],
        (Spec::Code(spec), Product::Quotes(coded)) => of_coding(spec, coded, name),
        (Spec::Compute(spec), Product::Table(table)) => {
            let lines = table.figures.iter().flat_map(|(figure, values)| {
                let heading = format!("{figure}: {}", describe::figure_definition(spec, figure));
                let values = describe::figure(values).into_iter().map(|line| format!("  {line}"));
                std::iter::once(heading).chain(values)
            });
            let gaps = [("Not read", &table.unread), ("Read in part", &table.partly_read)];
            let gaps = gaps.into_iter().filter(|(_, ids)| !ids.is_empty()).map(|(extent, ids)| {
                format!("{extent}: {}", some_of(&Vec::from_iter(ids.iter().map(|&id| name(id)))))
            });
            lines.chain(gaps).collect()
        }
        (Spec::Judge(spec), Product::Judgement(judgement)) => describe::judgement(spec, judgement),
        _ => Vec::new(),
    }
}

/// A list of names, cut short if it is long.
pub fn some_of(names: &[String]) -> String {
    match names.split_at_checked(MOST_NAMED) {
        Some((shown, rest)) if !rest.is_empty() => {
            format!("{} and {} more", shown.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}

/// `1 source`, `2 sources`.
pub fn counted(count: impl TryInto<u64>, one: &str, many: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {}", if count == 1 { one } else { many })
}

/// Such as "3 calls made, 1 reused". The log records a pass by keywords as a call, which is among
/// `made` or `reused`; but to a reader a call means a model.
pub fn work_done(made: u64, reused: u64, keyword_passes: u64) -> String {
    let calls = format!("{} made, {reused} reused", counted(made, "call", "calls"));
    let passes = counted(keyword_passes, "keyword pass", "keyword passes");
    match keyword_passes {
        0 => calls,
        _ if keyword_passes < made + reused => format!("{calls}, counting {passes}"),
        _ if reused == 0 => format!("{passes} and no model call"),
        _ => format!("{passes} ({reused} reused) and no model call"),
    }
}

/// Whether this is the account of a coding by keywords.
pub fn is_by_keywords(account: &[String]) -> bool {
    account.first().is_some_and(|line| line.ends_with(&format!("{BY_KEYWORDS}.")))
}

fn of_coding(spec: &CodeSpec, coded: &Coded, name: &dyn Fn(Id) -> String) -> Vec<String> {
    let coder = match spec.coder() {
        Coder::Keywords => BY_KEYWORDS.into(),
        Coder::Supplied => "supplied from outside".into(),
        Coder::Model => {
            format!("marked by {} in {}", spec.model, counted(coded.chunks, "chunk", "chunks"))
        }
    };
    let (quotes, sources) =
        (counted(coded.rows, "quote", "quotes"), counted(coded.sources, "source", "sources"));
    let with_gaps = coded.unread.iter().map(|unread| unread.source).collect::<HashSet<_>>().len();
    let mut lines = vec![if with_gaps == 0 {
        format!("{quotes} from {sources}, {coder}.")
    } else if coded.rows == 0 && coded.unread.len() as u64 == coded.chunks {
        format!("No quotes, because nothing was read of {sources}.")
    } else {
        let whole = coded.sources.saturating_sub(with_gaps as u64);
        format!("{quotes}, {coder}; {whole} of {sources} read in full.")
    }];
    let set_aside = [
        (coded.dropped, "dropped as not in the source"),
        (coded.refused, "refused for breaking the declared columns"),
        (coded.repeated, "given twice and counted once"),
    ];
    for (count, why) in set_aside.into_iter().filter(|(count, _)| *count > 0) {
        lines.push(format!("{} {why}.", counted(count, "row was", "rows were")));
    }
    if !coded.unread.is_empty() {
        let parts = match coded.chunks == coded.sources {
            true => sources,
            false => counted(coded.chunks, "chunk", "chunks"),
        };
        lines.push(format!("{} of {parts} went unread:", coded.unread.len()));
        for unread in coded.unread.iter().take(MOST_NAMED) {
            let part = match coded.chunks == coded.sources {
                true => String::new(),
                false => format!(", chunk {}", unread.chunk + 1),
            };
            lines.push(format!("  {}{part}: {}", name(unread.source), unread.why.in_words()));
        }
        if coded.unread.len() > MOST_NAMED {
            lines.push(format!("  and {} more", coded.unread.len() - MOST_NAMED));
        }
    }
    lines
}
