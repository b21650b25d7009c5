//! Refusals of a `compute` step. Each is aimed at a number that would look finished and be wrong.

use std::collections::HashSet;

use super::term::Terms;
use super::{Upstream, filter, names};
use crate::language::{
    Across, ComputeSpec, Expression, FigureSpec, Over, Path, Problems, RatioFigure, quoted,
};

const MAX_FIGURES: usize = 200;
const MAX_GROUP_COLUMNS: usize = 4;
/// The keys that surround a figure in a result.
const RESERVED_FIGURES: [&str; 4] = ["figures", "groups", "value", "base"];

pub(super) fn check<'a>(
    spec: &'a ComputeSpec,
    upstream: &Upstream,
    figure_names: &mut HashSet<&'a str>,
    at: &Path,
    problems: &mut Problems,
) {
    if !names::count(spec.figures.len(), MAX_FIGURES, &at.key("figures"), problems) {
        return;
    }
    let coding = upstream.code_spec();
    let before = problems.count();
    spec.figures.keys().for_each(|name| names::label(name, &at.key("figures").key(name), problems));
    // Every later path repeats a figure's name, so an enormous one must go no further.
    if problems.count() > before || problems.is_full() {
        return;
    }
    filter::check_mentions(&spec.mentions(), coding, at, problems);
    if let Some(unit) = spec.unit.as_deref().and_then(|unit| coding?.column(unit)) {
        problems.add(
            &at.key("unit"),
            format!(
                "{} is a column of the coding, so it cannot say whose a source is.",
                quoted(&unit.name)
            ),
            "Name a source column, such as a participant or an organisation.",
        );
    }
    for (name, figure) in &spec.figures {
        let at = at.key("figures").key(name);
        names::once(name, figure_names, "figures in this workflow", &at, problems);
        if RESERVED_FIGURES.contains(&name.as_str()) {
            let message = format!("{} is reserved, and cannot name a figure.", quoted(name));
            problems.add(&at, message, "Name the figure for what it counts.");
        }
        if let FigureSpec::Ratio(figure) = figure {
            check_ratio(figure, coding.is_some(), &at, problems);
        }
    }
    for (below, expression) in spec.expressions() {
        check_expression(spec, expression, upstream, &at.join(&below), problems);
    }
}

fn check_expression(
    spec: &ComputeSpec,
    expression: &Expression,
    upstream: &Upstream,
    at: &Path,
    problems: &mut Problems,
) {
    let coding = upstream.code_spec();
    let items = expression.over.items(coding.is_some());
    let over = at.key("over");
    if items == Across::Rows && coding.is_none() {
        let help = "Count `units`, or add a `code` step's output to `inputs`.";
        problems.add(&over, "There are no rows to count, because the step reads no coding.", help);
    }
    if expression.over.is_frame() && upstream.sample.is_none() {
        let help = "Add the `sample` step's output to `inputs`, or count `units`.";
        problems.add(&over, "There is no `sample_frame`, because the step reads no sample.", help);
    }
    if let Over::Groups(grouping) = &expression.over {
        let (at, mut seen) = (over.key("group"), HashSet::new());
        names::count(grouping.group.len(), MAX_GROUP_COLUMNS, &at, problems);
        grouping
            .group
            .iter()
            .for_each(|name| names::once(name, &mut seen, "columns", &at, problems));
    }
    for column in expression.filter.keys().filter(|column| spec.filter.contains_key(*column)) {
        problems.add(
            &at.key("where").key(column),
            format!("Both the step and this figure filter on {}.", quoted(column)),
            "Keep one of the two, or move the figure to a step of its own.",
        );
    }
    let mut terms = Terms::new(coding, problems);
    terms.check_reduction(expression.reduce, expression.of.as_ref(), items, at);
}

fn check_ratio(figure: &RatioFigure, coded: bool, at: &Path, problems: &mut Problems) {
    let (above, below) = (&figure.ratio.numerator.over, &figure.ratio.denominator.over);
    let reason = match (&figure.ratio.bases_differ_because, &figure.bases_differ_because) {
        (Some(_), Some(_)) => {
            let message = "`bases_differ_because` is given twice.";
            return problems.add(&at.key("bases_differ_because"), message, "Keep one of them.");
        }
        (inside, beside) => inside.as_deref().or(beside.as_deref()),
    };
    let at = at.key("ratio");
    if let Some(column) = below.columns().iter().find(|column| !above.columns().contains(column)) {
        return problems.add(
            &at.key("denominator").key("over"),
            format!("The denominator is grouped by {}, and the numerator is not.", quoted(column)),
            "Group the numerator by it too.",
        );
    }
    let set = |over: &Over| (over.items(coded), over.is_frame(), over.columns().len());
    if set(above) != set(below) && reason.is_none_or(|reason| reason.trim().is_empty()) {
        problems.add(
            &at,
            "The halves of this ratio are counted over different sets.",
            "Give both the same `over`, or say why they differ in `bases_differ_because`.",
        );
    }
}
