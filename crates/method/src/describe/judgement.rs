//! How a verdict was reached.

use super::{definition, figure, rounded};
use crate::judge::{Finding, Judgement, NoVerdict, RuleOutcome, Trial};
use crate::language::{Combine, Criterion, JudgeSpec, Rule, significant};

/// A line for each criterion, then one for how they combined where there are several.
pub fn judgement(spec: &JudgeSpec, judgement: &Judgement) -> Vec<String> {
    let findings = spec.rubric.criteria.iter().zip(&judgement.criteria);
    let mut lines: Vec<String> =
        findings.map(|(criterion, found)| finding(criterion, found)).collect();
    if lines.len() > 1 {
        lines.push(format!("overall: {}", overall(spec, judgement)));
    }
    lines
}

fn finding(criterion: &Criterion, finding: &Finding) -> String {
    let mut reasons = Vec::new();
    let mut subject = None;
    let fell_through = finding.tried.last().is_some_and(|it| it.outcome == RuleOutcome::NotMet);
    let mut trials = finding.tried.iter().peekable();
    for (place, standard) in criterion.standards.iter().enumerate() {
        let Some(rule) = &standard.rule else {
            if trials.peek().is_some() || fell_through && place + 1 < criterion.standards.len() {
                reasons.push(format!("{} has no rule and was passed over", standard.verdict));
                subject = None;
            }
            continue;
        };
        let Some(trial) = trials.next() else { break };
        let test = format!("{} ({})", definition::comparison(&rule.comparison), standard.verdict);
        let outcome = match trial.outcome {
            RuleOutcome::Met => format!("is {test}"),
            RuleOutcome::NotMet => format!("is not {test}"),
            RuleOutcome::Straddled => format!("may or may not be {test}"),
            RuleOutcome::FigureAbsent | RuleOutcome::NoValue => {
                format!("cannot be held against {test}")
            }
        };
        let same_figure =
            subject.replace((&rule.metric, &rule.key)) == Some((&rule.metric, &rule.key));
        reasons.push(match same_figure {
            true => format!("it {outcome}"),
            false => format!("{}, which {outcome}", stated(criterion, rule, trial)),
        });
    }
    if fell_through {
        reasons.push("so the last standard applies".into());
    }
    let verdict = finding.verdict.as_deref().unwrap_or("unanswerable");
    format!("{}: {verdict}, because {}", finding.name, reasons.join("; "))
}

/// The figure as the rule found it, precisely enough to check every rule of the criterion.
fn stated(criterion: &Criterion, rule: &Rule, trial: &Trial) -> String {
    let rules = criterion.standards.iter().filter_map(|standard| standard.rule.as_ref());
    let limits: Vec<f64> =
        rules.flat_map(|rule| rule.comparison.limits()).map(|l| significant(l.1)).collect();
    let name = match &*rule.key {
        [] => rule.metric.clone(),
        key => format!("{} for {}", rule.metric, key.join(", ")),
    };
    let Some(base) = trial.base else { return format!("{name} is absent") };
    let Some(value) = trial.value else { return format!("{name} is without a value") };
    let among = match trial.estimated_from {
        Some(drawn) => format!("{drawn} drawn, as an estimate for {base}"),
        None => format!("base {base}"),
    };
    let basis = match (trial.out_of, trial.estimated_from) {
        (None, None) => among,
        (None, Some(_)) => format!("from {among}"),
        (Some(out_of), None) => format!("out of {out_of} that the table is about; {among}"),
        (Some(out_of), Some(_)) => {
            format!("out of {out_of} that the table is about, among {among}")
        }
    };
    let unread = trial.bounds.map(|bounds| format!("; {}", figure::bounds(bounds, &limits)));
    format!("{name} is {} ({basis}{})", rounded(value, &limits), unread.unwrap_or_default())
}

fn overall(spec: &JudgeSpec, judgement: &Judgement) -> String {
    let Some(verdict) = &judgement.verdict else {
        return match judgement.reason {
            Some(NoVerdict::NotCombined) => {
                "none, because the rubric does not combine its criteria"
            }
            _ => "unanswerable, because it depends on a criterion that is unanswerable",
        }
        .into();
    };
    let which = match spec.rubric.overall.as_ref().map(|overall| overall.combine) {
        Some(Combine::Best) => "best",
        _ => "worst",
    };
    let settled = judgement.criteria.iter().all(|finding| finding.verdict.is_some());
    let anyway = if settled { "" } else { ", whatever the unanswerable ones would be" };
    format!("{verdict}, the {which} of the criteria{anyway}")
}
