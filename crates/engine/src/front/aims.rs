//! Says where a policy loses on its own aim, and which rule would help.

use tributary_governor::{Phase, Policy, Rule};
use tributary_model::{Figures, PlanMetrics};
use tributary_render::comparison::{Entry, Status};
use tributary_render::{MEASURES, Measure};

use crate::policies::built_in;

/// The policies of the Governor paper, and the measures that they are for.
const AIMS: [(&str, &str); 5] = [
    ("low-latency", "latency_ms.mean"),
    ("fault-tolerance", "failures.survived_share"),
    ("high-throughput", "throughput_headroom"),
    ("min-resource", "slots_used"),
    ("min-energy", "energy_mw"),
];

/// The policy and the figures of a built-in policy's valid plan.
fn known(entry: &Entry) -> Option<(&'static Policy, &PlanMetrics)> {
    match entry
        .metrics
        .as_ref()
        .filter(|_| entry.status == Status::Valid && entry.file.is_none())?
    {
        Figures::Plan(metrics) => Some((built_in().find(&entry.name).ok()?, metrics)),
        Figures::Tree(_) => None,
    }
}

/// A note for each entry that another built-in policy beats on its own aim. `place` tries a policy on the same queries.
pub fn missed_aims(
    entries: &[Entry],
    place: impl Fn(&Policy) -> Option<Figures>,
) -> Vec<Option<String>> {
    let note = |entry| {
        let (policy, own) = known(entry)?;
        let key = AIMS.iter().find(|it| it.0 == policy.name())?.1;
        let measure = MEASURES.iter().find(|it| it.key == key)?;
        let (winner, best) = entries
            .iter()
            .filter_map(known)
            .reduce(|a, b| if measure.prefers(b.1, a.1) { b } else { a })?;
        let [shown, beaten] = [best, own].map(|it| measure.show(it));
        (measure.prefers(best, own) && shown != beaten).then_some(())?;
        let remedy = helpful_rules(policy, winner, (measure, own), &place);
        let remedy =
            remedy.unwrap_or_else(|| "no one or two of that policy's rules would help".into());
        Some(format!(
            "{} beats it on its own aim ({}: {shown}, not {beaten}); {remedy}",
            winner.name(),
            measure.title
        ))
    };
    entries.iter().map(note).collect()
}

/// Tries each of the winner's rules that the policy lacks, and then each two, in place of their opposites.
fn helpful_rules(
    policy: &Policy,
    winner: &Policy,
    (measure, own): (&Measure, &PlanMetrics),
    place: &impl Fn(&Policy) -> Option<Figures>,
) -> Option<String> {
    let is_new = |rule: &&Rule| policy.rules().iter().all(|it| it.name != rule.name);
    let new: Vec<&Rule> = winner.rules().iter().copied().filter(is_new).collect();
    let attempt = |added: Vec<&'static Rule>| {
        let Figures::Plan(metrics) = place(&amended(policy, &added)?)? else { return None };
        measure.prefers(&metrics, own).then_some((added, metrics))
    };
    let best = |choices: Vec<Vec<&'static Rule>>| {
        let helpful = choices.into_iter().filter_map(attempt);
        helpful.reduce(|a, b| if measure.prefers(&b.1, &a.1) { b } else { a })
    };
    let pairs = || {
        (1..new.len())
            .flat_map(|b| (0..b).map(move |a| [a, b]))
            .map(|it| it.map(|at| new[at]).to_vec())
    };
    let (added, metrics) =
        best(new.iter().map(|&it| vec![it]).collect()).or_else(|| best(pairs().collect()))?;
    let names = added.iter().map(|it| it.name).collect::<Vec<_>>().join(" and ");
    Some(format!(
        "its rules are the paper's, and with {names} it reaches {}",
        measure.show(&metrics)
    ))
}

/// A policy with some rules first, and those of its own that go with them.
fn amended(policy: &Policy, added: &[&'static Rule]) -> Option<Policy> {
    let compose = |rules: &[&Rule]| {
        let names =
            |phase| Vec::from_iter(rules.iter().filter(|it| it.phase == phase).map(|it| it.name));
        Policy::new(policy.name(), "", &names(Phase::Paths), &names(Phase::Assignment)).ok()
    };
    let mut rules = added.to_vec();
    for &rule in policy.rules() {
        rules.push(rule);
        if compose(&rules).is_none() {
            rules.pop();
        }
    }
    compose(&rules)
}
