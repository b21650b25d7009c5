//! What a figure was declared to count.

use crate::language::{
    Across, Comparison, ComputeSpec, Condition, Expression, FigureSpec, Filter, Operation, Reduce,
    Term,
};

/// Such as "the share of sources where channel is chat". Empty where there is no such figure.
pub fn figure_definition(spec: &ComputeSpec, name: &str) -> String {
    let mut words = match spec.figures.get(name) {
        None => return String::new(),
        Some(FigureSpec::Plain(plain)) => expression(spec, plain),
        Some(FigureSpec::Ratio(figure)) => {
            let ratio = &figure.ratio;
            let halves = [&ratio.numerator, &ratio.denominator].map(|half| expression(spec, half));
            let reason = ratio.bases_differ_because.as_ref();
            halves.join(", divided by ")
                + &reason.map_or(String::new(), |reason| format!(" (the bases differ: {reason})"))
        }
    };
    if !spec.filter.is_empty() {
        words += &format!("; only{}", narrowed(&spec.filter));
    }
    words
}

fn expression(spec: &ComputeSpec, expression: &Expression) -> String {
    let over = &expression.over;
    let mut items = match (over.items(true), &spec.unit) {
        (Across::Rows, _) => "rows".into(),
        (Across::Units, None) => "sources".into(),
        (Across::Units, Some(unit)) => format!("{unit} units"),
    };
    if over.is_frame() {
        items += " in the sample's frame";
    }
    let mut words =
        reduction(expression.reduce, expression.of.as_ref(), &items, &expression.filter);
    if !over.columns().is_empty() {
        words += &format!(", by {}", over.columns().join(" and "));
    }
    words
}

fn reduction(reduce: Reduce, of: Option<&Term>, items: &str, filter: &Filter) -> String {
    let chosen = format!("{items}{}", narrowed(filter));
    let of = of.map(term);
    let holding = of.as_ref().map_or(String::new(), |of| format!(" for which {of}"));
    match (reduce, of) {
        (Reduce::Count, _) => format!("the number of {chosen}{holding}"),
        (Reduce::Share, _) => format!("the share of {chosen}{holding}"),
        (Reduce::Any, _) => format!("whether there are {chosen}{holding}"),
        (Reduce::All, None) => format!("whether all {items} are ones{}", narrowed(filter)),
        (Reduce::All, Some(_)) => format!("whether all {chosen} are ones{holding}"),
        (_, of) => format!("the {} of {} over {chosen}", reduce.name(), of.unwrap_or_default()),
    }
}

fn term(written: &Term) -> String {
    match written {
        Term::Constant(constant) => constant.to_string(),
        Term::Column(name) => name.clone(),
        Term::Within(within) => {
            format!(
                "({})",
                reduction(within.reduce, within.of.as_ref(), "rows of its own", &within.filter)
            )
        }
        Term::Operation(operation) => {
            let (name, terms) = operation.parts();
            let terms: Vec<String> = terms.iter().map(term).collect();
            let sign = match operation {
                Operation::Min(_) | Operation::Max(_) | Operation::Not(_) => {
                    return format!("{name}({})", terms.join(", "));
                }
                Operation::Add(_) => " + ",
                Operation::Multiply(_) => " × ",
                Operation::Subtract(_) => " − ",
                Operation::Divide(_) => " ÷ ",
                Operation::Gte(_) => " ≥ ",
                Operation::Gt(_) => " > ",
                Operation::Lte(_) => " ≤ ",
                Operation::Lt(_) => " < ",
                Operation::Eq(_) => " = ",
            };
            format!("({})", terms.join(sign))
        }
    }
}

/// " where …", or nothing for an empty filter.
pub(super) fn narrowed(filter: &Filter) -> String {
    let clause = |(column, condition)| format!("{column} {}", tests(condition).join(" and "));
    let clauses: Vec<String> = filter.iter().map(clause).collect();
    if clauses.is_empty() { String::new() } else { format!(" where {}", clauses.join(" and ")) }
}

fn tests(condition: &Condition) -> Vec<String> {
    let values = condition.named_values().join(" or ");
    let Some(test) = condition.test() else { return vec![format!("is {values}")] };
    let tests = [
        test.contains.as_ref().map(|part| format!("contains “{part}”")),
        test.not.as_ref().map(|_| format!("is not {values}")),
        test.at_least.as_ref().map(|level| format!("is at least {level}")),
        test.at_most.as_ref().map(|level| format!("is at most {level}")),
        (!test.comparison.is_empty()).then(|| format!("is {}", comparison(&test.comparison))),
    ];
    tests.into_iter().flatten().collect()
}

pub(super) fn comparison(comparison: &Comparison) -> String {
    let limits = comparison.limits().map(|(words, limit)| format!("{words} {limit}"));
    limits.collect::<Vec<_>>().join(" and ")
}
