//! The spellings of true and false. A registered workflow holds only `true` and `false`.

use std::collections::{HashMap, HashSet};

use super::{
    ColumnKind, ComputeSpec, Condition, FigureSpec, Filter, Operation, Spec, Term, Workflow,
};

/// What a cell or a condition on a boolean column means.
pub(crate) fn truth(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}

/// Respells each value that a condition or a rule's `key` gives for a boolean column.
pub(super) fn respell_truths(workflow: &mut Workflow) {
    // For each figure, which of its group's columns are boolean.
    let mut keys: HashMap<String, Vec<bool>> = HashMap::new();
    for step in 0..workflow.steps.len() {
        let Some(coding) = workflow.coding_read_by(&workflow.steps[step]) else { continue };
        let booleans = coding.columns.iter().filter(|column| column.kind == ColumnKind::Boolean);
        let booleans: HashSet<String> = booleans.map(|column| column.name.clone()).collect();
        let Spec::Compute(spec) = &mut workflow.steps[step].spec else { continue };
        in_table(spec, &booleans);
        for (name, figure) in &spec.figures {
            let columns = figure.group_columns().iter();
            keys.insert(name.clone(), columns.map(|column| booleans.contains(column)).collect());
        }
    }
    for step in &mut workflow.steps {
        let Spec::Judge(spec) = &mut step.spec else { continue };
        let standards = spec.rubric.criteria.iter_mut().flat_map(|it| &mut it.standards);
        for rule in standards.filter_map(|standard| standard.rule.as_mut()) {
            let values = rule.key.0.iter_mut().zip(keys.get(&rule.metric).into_iter().flatten());
            values.filter(|(_, is_boolean)| **is_boolean).for_each(|(value, _)| respell(value));
        }
    }
}

fn in_table(spec: &mut ComputeSpec, booleans: &HashSet<String>) {
    in_filter(&mut spec.filter, booleans);
    let expressions = spec.figures.values_mut().flat_map(|figure| match figure {
        FigureSpec::Plain(expression) => vec![expression],
        FigureSpec::Ratio(it) => vec![&mut it.ratio.numerator, &mut it.ratio.denominator],
    });
    for expression in expressions {
        in_filter(&mut expression.filter, booleans);
        expression.of.iter_mut().for_each(|term| in_term(term, booleans));
    }
}

fn in_term(term: &mut Term, booleans: &HashSet<String>) {
    use Operation::*;
    match term {
        Term::Constant(_) | Term::Column(_) => {}
        Term::Operation(Not(term)) => in_term(term, booleans),
        Term::Operation(
            Min(terms) | Max(terms) | Add(terms) | Multiply(terms) | Subtract(terms)
            | Divide(terms) | Gte(terms) | Gt(terms) | Lte(terms) | Lt(terms) | Eq(terms),
        ) => terms.iter_mut().for_each(|term| in_term(term, booleans)),
        Term::Within(within) => {
            in_filter(&mut within.filter, booleans);
            within.of.iter_mut().for_each(|term| in_term(term, booleans));
        }
    }
}

fn in_filter(filter: &mut Filter, booleans: &HashSet<String>) {
    for (_, condition) in filter.iter_mut().filter(|(column, _)| booleans.contains(*column)) {
        let values = match condition {
            Condition::AnyOf(values) => Some(values),
            Condition::Test(test) => test.not.as_mut(),
        };
        values.into_iter().flat_map(|values| &mut values.0).for_each(respell);
    }
}

fn respell(value: &mut String) {
    if let Some(meant) = truth(value) {
        *value = meant.to_string();
    }
}
