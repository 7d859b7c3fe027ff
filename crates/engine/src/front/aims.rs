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
        let remedy = remedy.unwrap_or_else(|| {
            "taking over one or two of that policy's rules was tried, and did not help".into()
        });
        Some(format!(
            "{} beats it on its own aim ({}: {shown}, not {beaten}); {remedy}",
            winner.name(),
            measure.title
        ))
    };
    entries.iter().map(note).collect()
}

/// Tries each of the winner's rules that the policy lacks, and then each two, in place of their opposites.
/// If none helps, it also leaves out one or two of the policy's rules that the winner lacks.
fn helpful_rules(
    policy: &Policy,
    winner: &Policy,
    (measure, own): (&Measure, &PlanMetrics),
    place: &impl Fn(&Policy) -> Option<Figures>,
) -> Option<String> {
    let only_in = |one: &Policy, other: &Policy| -> Rules {
        let is_own = |rule: &&Rule| other.rules().iter().all(|it| it.name != rule.name);
        one.rules().iter().copied().filter(is_own).collect()
    };
    let (new, mut spare) = (only_in(winner, policy), only_in(policy, winner));
    spare.retain(|rule| rule.phase == Phase::Assignment);
    let attempt = |(added, dropped): (Rules, Rules)| {
        let Figures::Plan(metrics) = place(&amended(policy, &added, &dropped)?)? else {
            return None;
        };
        measure.prefers(&metrics, own).then_some((added, dropped, metrics))
    };
    let best = |choices: Vec<(Rules, Rules)>| {
        let helpful = choices.into_iter().filter_map(attempt);
        helpful.reduce(|a, b| if measure.prefers(&b.2, &a.2) { b } else { a })
    };
    let adding =
        |choices: Vec<Rules>| best(choices.into_iter().map(|it| (it, Vec::new())).collect());
    let exchanging = |dropped: Vec<Rules>| {
        let with_each = |added: Rules| dropped.iter().map(move |it| (added.clone(), it.clone()));
        best(singles(&new).into_iter().flat_map(with_each).collect())
    };
    let (added, dropped, metrics) = adding(singles(&new))
        .or_else(|| adding(pairs(&new)))
        .or_else(|| exchanging(singles(&spare)))
        .or_else(|| exchanging(pairs(&spare)))?;
    let names = |rules: &Rules| rules.iter().map(|it| it.name).collect::<Vec<_>>().join(" and ");
    let instead = if dropped.is_empty() {
        String::new()
    } else {
        format!(" in place of {}", names(&dropped))
    };
    Some(format!(
        "its rules are the paper's, and with {}{instead} it reaches {}",
        names(&added),
        measure.show(&metrics)
    ))
}

type Rules = Vec<&'static Rule>;

fn singles(rules: &Rules) -> Vec<Rules> {
    rules.iter().map(|&it| vec![it]).collect()
}

fn pairs(rules: &Rules) -> Vec<Rules> {
    (1..rules.len()).flat_map(|b| (0..b).map(move |a| vec![rules[a], rules[b]])).collect()
}

/// A policy with some rules first, and those of its own that go with them and are not dropped.
fn amended(policy: &Policy, added: &Rules, dropped: &Rules) -> Option<Policy> {
    let compose = |rules: &[&Rule]| {
        let names =
            |phase| Vec::from_iter(rules.iter().filter(|it| it.phase == phase).map(|it| it.name));
        Policy::new(policy.name(), "", &names(Phase::Paths), &names(Phase::Assignment)).ok()
    };
    let mut rules = added.clone();
    for &rule in policy.rules().iter().filter(|rule| dropped.iter().all(|it| it.name != rule.name))
    {
        rules.push(rule);
        if compose(&rules).is_none() {
            rules.pop();
        }
    }
    compose(&rules)
}
