//! Refusals of a `judge` step.

use std::collections::HashSet;

use super::{Upstream, filter, names, standards};
use crate::language::{
    Criterion, FigureSpec, JudgeSpec, Path, Problems, Reduce, Rubric, Rule, listed, quoted,
};

/// The most verdicts, criteria, or standards in one criterion.
const MAX_ITEMS: usize = 100;

pub(super) fn check(spec: &JudgeSpec, upstream: &Upstream, at: &Path, problems: &mut Problems) {
    let (rubric, at) = (&spec.rubric, at.key("rubric"));
    if !names::count(rubric.verdicts.len(), MAX_ITEMS, &at.key("verdicts"), problems) {
        return;
    }
    let mut seen = HashSet::new();
    for (index, verdict) in rubric.verdicts.iter().enumerate() {
        let at = at.key("verdicts").index(index);
        names::label(&verdict.name, &at.key("name"), problems);
        names::once(&verdict.name, &mut seen, "verdicts", &at.key("name"), problems);
        names::sentence(&verdict.means, &at.key("means"), problems);
    }
    names::count(rubric.criteria.len(), MAX_ITEMS, &at.key("criteria"), problems);
    let mut seen = HashSet::new();
    for (index, criterion) in rubric.criteria.iter().enumerate() {
        let at = at.key("criteria").index(index);
        names::label(&criterion.name, &at.key("name"), problems);
        names::once(&criterion.name, &mut seen, "criteria", &at.key("name"), problems);
        check_criterion(criterion, rubric, upstream, &at, problems);
    }
}

fn check_criterion(
    criterion: &Criterion,
    rubric: &Rubric,
    upstream: &Upstream,
    at: &Path,
    problems: &mut Problems,
) {
    if !names::count(criterion.standards.len(), MAX_ITEMS, &at.key("standards"), problems) {
        return;
    }
    let before = problems.count();
    if criterion.standards.iter().all(|standard| standard.rule.is_none()) {
        problems.add(
            at,
            format!(
                "No standard of {} has a rule, and this release cannot ask a model to judge.",
                quoted(&criterion.name)
            ),
            "Give its standards rules, such as `rule: {metric: FIGURE, gte: 0.5}`.",
        );
    }
    for (index, standard) in criterion.standards.iter().enumerate() {
        let at = at.key("standards").index(index);
        let declared = || rubric.verdicts.iter().map(|verdict| &*verdict.name);
        if !declared().any(|name| name == standard.verdict) {
            let message =
                format!("{} is not among the rubric's verdicts.", quoted(&standard.verdict));
            problems.unknown(&at.key("verdict"), message, &standard.verdict, declared());
        }
        if let Some(rule) = &standard.rule {
            check_rule(rule, upstream, &at.key("rule"), problems);
        }
    }
    if problems.count() == before {
        standards::check_order(criterion, rubric, upstream, &at.key("standards"), problems);
    }
}

fn check_rule(rule: &Rule, upstream: &Upstream, at: &Path, problems: &mut Problems) {
    let metric = quoted(&rule.metric);
    if rule.comparison.is_empty() {
        let help = "Add `gte`, `gt`, `lte`, `lt` or `eq`, with a number.";
        problems.add(at, format!("The rule asks nothing of {metric}."), help);
    }
    filter::check_comparison(&rule.comparison.rounded(), at, problems);
    let Some((figure, coding)) = upstream.figure(&rule.metric) else {
        let known = upstream.tables.iter().flat_map(|(table, _)| table.figures.keys());
        let message = format!("No table that this step reads has a figure named {metric}.");
        return problems.unknown(&at.key("metric"), message, &rule.metric, known.map(|n| &**n));
    };
    let columns = figure.group_columns();
    if columns.is_empty() && !rule.key.is_empty() {
        problems.add(&at.key("key"), format!("{metric} has no groups."), "Remove `key`.");
    } else if columns.len() != rule.key.len() {
        problems.add(
            &at.key("key"),
            format!("{metric} has a value for each group, and a rule needs one number."),
            format!(
                "Choose a group with `key`: a value of {}.",
                listed(columns.iter().map(|c| &**c))
            ),
        );
    } else {
        for (name, value) in columns.iter().zip(rule.key.iter()) {
            if let Some(column) = coding.and_then(|coding| coding.column(name)) {
                filter::check_value(value, column, &at.key("key"), problems);
            }
        }
    }
    let is_share = matches!(figure, FigureSpec::Plain(plain) if plain.reduce == Reduce::Share);
    if is_share && rule.comparison.limits().any(|(_, limit)| !(0.0..=1.0).contains(&limit)) {
        problems.add(
            at,
            format!("{metric} is a share, which runs from 0 to 1."),
            "Write 0.8 for 80%.",
        );
    }
}
