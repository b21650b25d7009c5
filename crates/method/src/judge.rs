//! The `judge` step. `spec/workflows.md` states how a verdict follows from the figures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::compute::{Bounds, Table};
use crate::language::{Combine, Criterion, JudgeSpec, Rubric, Rule, significant};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Judgement {
    /// Null where the question is unanswerable.
    pub verdict: Option<String>,
    /// Why there is no verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<NoVerdict>,
    /// In the rubric's order.
    pub criteria: Vec<Finding>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoVerdict {
    /// The verdict depends on a criterion that is unanswerable.
    CriterionUnanswerable,
    /// The rubric has several criteria and does not say how they combine.
    NotCombined,
}

/// What one criterion came to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    pub name: String,
    /// Null where the criterion is unanswerable: the last rule tried says why.
    pub verdict: Option<String>,
    /// Every rule that was tried, in order.
    pub tried: Vec<Trial>,
}

/// One rule, held against its figure.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trial {
    /// The place of the rule's standard in the criterion, from 0.
    pub standard: usize,
    pub metric: String,
    pub value: Option<f64>,
    /// Null where the figure is absent.
    pub base: Option<u64>,
    /// The part of the base that the step's own `where` is about, where that is not all of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub out_of: Option<u64>,
    /// Where the value is an estimate for a frame, the number of drawn sources that it rests on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimated_from: Option<u64>,
    #[serde(flatten)]
    pub bounds: Option<Bounds>,
    pub outcome: RuleOutcome,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RuleOutcome {
    Met,
    NotMet,
    /// Whether the rule is met depends on what went unread.
    Straddled,
    /// No table has the figure, or the figure has no such group.
    FigureAbsent,
    NoValue,
}

pub fn judgement(spec: &JudgeSpec, tables: &[&Table]) -> Judgement {
    let rubric = &spec.rubric;
    let criteria: Vec<Finding> = rubric.criteria.iter().map(|c| settle(c, tables)).collect();
    let overall = combine(rubric, &criteria);
    Judgement { verdict: overall.ok().map(String::from), reason: overall.err(), criteria }
}

fn settle(criterion: &Criterion, tables: &[&Table]) -> Finding {
    let mut tried = Vec::new();
    let mut earned = criterion.standards.last();
    for (place, standard) in criterion.standards.iter().enumerate() {
        let Some(rule) = &standard.rule else { continue };
        let trial = try_rule(place, rule, tables);
        let outcome = trial.outcome;
        tried.push(trial);
        if outcome != RuleOutcome::NotMet {
            earned = (outcome == RuleOutcome::Met).then_some(standard);
            break;
        }
    }
    let verdict = earned.map(|standard| standard.verdict.clone());
    Finding { name: criterion.name.clone(), verdict, tried }
}

fn try_rule(standard: usize, rule: &Rule, tables: &[&Table]) -> Trial {
    let figure = tables.iter().find_map(|table| table.figures.get(&rule.metric));
    let measure = figure.and_then(|figure| figure.measure(&rule.key));
    let limits = rule.comparison.rounded();
    let outcome = match measure.map(|measure| measure.value.and(measure.interval())) {
        None => RuleOutcome::FigureAbsent,
        Some(None) => RuleOutcome::NoValue,
        Some(Some((low, high))) => {
            match limits.holds_between(significant(low), significant(high)) {
                Some(true) => RuleOutcome::Met,
                Some(false) => RuleOutcome::NotMet,
                None => RuleOutcome::Straddled,
            }
        }
    };
    // A ratio has the base of its denominator.
    let based_on = measure.map(|it| it.halves.as_ref().map_or(it, |of| &of.denominator.measure));
    Trial {
        standard,
        metric: rule.metric.clone(),
        value: measure.and_then(|measure| measure.value),
        base: measure.map(|measure| measure.base),
        out_of: based_on.and_then(|measure| measure.out_of),
        estimated_from: based_on.and_then(|measure| measure.estimated_from),
        bounds: measure.and_then(|measure| measure.bounds),
        outcome,
    }
}

fn combine<'a>(rubric: &Rubric, findings: &'a [Finding]) -> Result<&'a str, NoVerdict> {
    let combine = match &rubric.overall {
        Some(overall) => overall.combine,
        None if findings.len() == 1 => Combine::Worst,
        None => return Err(NoVerdict::NotCombined),
    };
    // Verdicts are declared best first. Of two, the one with the greater pull prevails.
    let pull = |verdict: &str| {
        let place = rubric.verdicts.iter().position(|declared| declared.name == verdict);
        place.map(|place| match combine {
            Combine::Worst => place,
            Combine::Best => rubric.verdicts.len() - place,
        })
    };
    let answered = findings.iter().filter_map(|finding| finding.verdict.as_deref());
    let leading = answered.max_by_key(|verdict| pull(verdict));
    let leading = leading.ok_or(NoVerdict::CriterionUnanswerable)?;
    let could_change = (rubric.criteria.iter().zip(findings))
        .filter(|(_, finding)| finding.verdict.is_none())
        .flat_map(|(criterion, _)| &criterion.standards)
        .any(|standard| pull(&standard.verdict) > pull(leading));
    if could_change { Err(NoVerdict::CriterionUnanswerable) } else { Ok(leading) }
}
