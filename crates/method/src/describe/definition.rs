//! What a figure was declared to count.

use crate::language::{
    Across, Comparison, ComputeSpec, Condition, Expression, FigureSpec, Filter, Operation, Reduce,
    Term, Within,
};

const OWN_ROWS: &str = "its rows";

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
    match (reduce, of) {
        (Reduce::Count, _) => format!("the number of {chosen}{}", holding(of)),
        (Reduce::Share, _) => format!("the share of {chosen}{}", holding(of)),
        (Reduce::Any, _) => format!("whether there are {chosen}{}", holding(of)),
        (Reduce::All, _) => format!("whether {}", all_are(items, of, filter)),
        (_, of) => {
            let of = of.map(operand).unwrap_or_default();
            format!("the {} of {of} over {chosen}", reduce.name())
        }
    }
}

fn holding(of: Option<&Term>) -> String {
    of.map_or(String::new(), |of| format!(" for which {}", claim(of)))
}

fn all_are(items: &str, of: Option<&Term>, filter: &Filter) -> String {
    match of {
        None => format!("all {items} are ones{}", narrowed(filter)),
        Some(_) => format!("all {items}{} are ones{}", narrowed(filter), holding(of)),
    }
}

/// A term that is true or false, as a clause.
fn claim(term: &Term) -> String {
    let there_is = |article, rows: &Within| {
        format!("there is {article} row{}{}", narrowed(&rows.filter), holding(rows.of.as_ref()))
    };
    let joined = |terms: &[Term], word| {
        let part = |term: &Term| match term {
            Term::Operation(Operation::Min(_) | Operation::Max(_) | Operation::Multiply(_)) => {
                format!("({})", claim(term))
            }
            _ => claim(term),
        };
        terms.iter().map(part).collect::<Vec<_>>().join(word)
    };
    match term {
        Term::Column(name) => format!("{name} is true"),
        Term::Within(rows) if rows.reduce == Reduce::Any => there_is("a", rows),
        Term::Within(rows) => all_are(OWN_ROWS, rows.of.as_ref(), &rows.filter),
        Term::Operation(Operation::Not(denied)) => match &**denied {
            Term::Column(name) => format!("{name} is false"),
            Term::Within(rows) if rows.reduce == Reduce::Any => there_is("no", rows),
            other => format!("it is false that ({})", claim(other)),
        },
        Term::Operation(Operation::Min(terms) | Operation::Multiply(terms)) => {
            joined(terms, ", and ")
        }
        Term::Operation(Operation::Max(terms)) => joined(terms, ", or "),
        comparison => number(comparison),
    }
}

/// A term inside a longer phrase, in brackets unless it is plain where it ends.
fn operand(term: &Term) -> String {
    match term {
        Term::Constant(_)
        | Term::Column(_)
        | Term::Operation(Operation::Min(_) | Operation::Max(_)) => number(term),
        _ => format!("({})", number(term)),
    }
}

fn number(term: &Term) -> String {
    match term {
        Term::Constant(constant) => constant.to_string(),
        Term::Column(name) => name.clone(),
        Term::Within(rows) if rows.reduce == Reduce::Any => format!("whether {}", claim(term)),
        Term::Within(rows) => reduction(rows.reduce, rows.of.as_ref(), OWN_ROWS, &rows.filter),
        Term::Operation(operation) => {
            let (name, terms) = operation.parts();
            let sign = match operation {
                Operation::Not(_) => return format!("whether {}", claim(term)),
                Operation::Min(_) | Operation::Max(_) => {
                    return format!(
                        "{name}({})",
                        Vec::from_iter(terms.iter().map(number)).join(", ")
                    );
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
            Vec::from_iter(terms.iter().map(operand)).join(sign)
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
