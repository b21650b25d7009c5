//! A step's result in plain words. `show` and the audit's story tell it alike.

use warrant_log::Id;

use crate::describe;
use crate::language::{CodeSpec, Coder, Spec, Step};
use crate::product::{Coded, Product};

/// Past this, a list of what went unread is cut short. The result itself holds them all.
const MOST_NAMED: usize = 20;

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
                let names: Vec<_> = ids.iter().take(MOST_NAMED).map(|&id| name(id)).collect();
                let more = (ids.len() > MOST_NAMED)
                    .then(|| format!(" and {} more", ids.len() - MOST_NAMED));
                format!("{extent}: {}{}", names.join(", "), more.unwrap_or_default())
            });
            lines.chain(gaps).collect()
        }
        (Spec::Judge(spec), Product::Judgement(judgement)) => describe::judgement(spec, judgement),
        _ => Vec::new(),
    }
}

/// `1 source`, `2 sources`.
pub fn counted(count: impl TryInto<u64>, one: &str, many: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {}", if count == 1 { one } else { many })
}

fn of_coding(spec: &CodeSpec, coded: &Coded, name: &dyn Fn(Id) -> String) -> Vec<String> {
    let coder = match spec.coder() {
        Coder::Keywords => "found by keywords, with no model".into(),
        Coder::Supplied => "supplied from outside".into(),
        Coder::Model => {
            format!("marked by {} in {}", spec.model, counted(coded.chunks, "chunk", "chunks"))
        }
    };
    let mut lines = vec![format!(
        "{} from {}, {coder}.",
        counted(coded.rows, "quote", "quotes"),
        counted(coded.sources, "source", "sources")
    )];
    let set_aside = [
        (coded.dropped, "dropped as not in the source"),
        (coded.refused, "refused for breaking the declared columns"),
        (coded.repeated, "given twice and counted once"),
    ];
    for (count, why) in set_aside.into_iter().filter(|(count, _)| *count > 0) {
        lines.push(format!("{} {why}.", counted(count, "row was", "rows were")));
    }
    if !coded.unread.is_empty() {
        let parts = if coded.chunks == coded.sources { "sources" } else { "chunks" };
        lines.push(format!("{} of {} {parts} went unread:", coded.unread.len(), coded.chunks));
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
