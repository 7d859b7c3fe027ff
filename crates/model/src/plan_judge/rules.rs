//! Where a plan's raw rows go, what it costs, and whether it keeps the rules that are asked of its queries.

use super::Case;
use super::cut_off::Walk;
use super::loads::Loads;
use crate::footprint::Origins;
use crate::wording::quoted;
use crate::{
    Findings, Footprint, OperatorKind as Kind, Required, Tariff, ViolationKind, WorstFailure,
    raw_crossing, too_many_behind,
};

fn merges(kind: Kind) -> bool {
    matches!(kind, Kind::PartialAggregate | Kind::Merge | Kind::Aggregate)
}

/// Only an aggregation of the rows of two nodes' sources makes rows that are not raw.
pub(super) fn raw_operators(case: &Case) -> Vec<bool> {
    let count = case.plan.operators().len();
    let (mut origins, mut is_raw) = (Vec::with_capacity(count), Vec::<bool>::with_capacity(count));
    for operator in 0..count {
        let (kind, inputs) = (case.plan.role(operator).kind, case.plan.inputs(operator));
        let own = if kind == Kind::Source {
            Origins::One(case.node(operator) as u32)
        } else {
            Origins::None
        };
        let all = inputs.iter().fold(own, |all, &input| all.with(origins[input as usize]));
        let reads_raw = kind == Kind::Source || inputs.iter().any(|&input| is_raw[input as usize]);
        is_raw.push(reads_raw && !(merges(kind) && all == Origins::Several));
        origins.push(all);
    }
    is_raw
}

/// `cut_off` has the sources that each node's failure costs.
pub(super) fn footprint(case: &Case, loads: &Loads, cut_off: Option<&[u32]>) -> Footprint {
    let flows = &loads.flows;
    let ends = || flows.links.iter().map(|it| (it.from as usize, it.to as usize, it.bytes_per_s));
    let cost = |tariff: Tariff| {
        let mut is_paid: Vec<bool> = flows.slots.iter().map(|&slots| slots > 0).collect();
        case.jobs.iter().for_each(|job| is_paid[job.sink.index()] = false);
        let nodes = (0..is_paid.len()).filter(|&node| is_paid[node] && flows.received[node] > 0.0);
        let traffic = ends().map(|(from, to, bytes)| tariff.link(from, to, bytes));
        traffic.chain(nodes.map(|node| tariff.node(node))).fold(0.0, |a, b| a + b)
    };
    let worst = cut_off
        .and_then(|all| all.iter().enumerate().rev().max_by_key(|it| it.1))
        .filter(|it| *it.1 > 0);
    Footprint {
        network_use: flows
            .links
            .iter()
            .zip(&loads.links)
            .fold(0.0, |sum, it| sum + it.0.rate * it.1.latency_ms),
        raw_between_sites: loads.raw_between_sites,
        links_between_sites: case
            .sites
            .map(|sites| ends().filter(|it| sites.differ(it.0, it.1)).count()),
        worst_failure: worst.map(|(node, &sources)| WorstFailure {
            node: case.nodes.ids.get(node).to_owned(),
            sources: sources as usize,
        }),
        cost: Tariff::of(case.nodes).ok().map(cost),
    }
}

pub(super) fn check(case: &Case, loads: &Loads, of_job: &[Vec<u32>], findings: &mut Findings) {
    let asked = |job: usize| case.jobs[job].requirements.iter().chain([&case.limits.requirements]);
    if !(0..case.jobs.len()).flat_map(asked).any(Required::has_rules) {
        return;
    }
    let mut walk = Walk::new(case, usize::MAX);
    walk.counts_any_copy = true;
    for (job, operators) in of_job.iter().enumerate() {
        let mut report = |kind, problem: &dyn Fn() -> String| {
            findings.add(kind, || {
                format!("in the query {}, {}", quoted(&case.jobs[job].name), problem())
            });
        };
        let mut columns: Vec<_> = asked(job).filter_map(|it| it.keep_raw_within).collect();
        columns.dedup();
        for column in columns {
            match case.nodes.labels.named(column.as_str()) {
                Ok(domains) => raw_hops(case, loads, operators)
                    .filter(|ends| domains.differ(ends[0], ends[1]))
                    .for_each(|ends| {
                        report(ViolationKind::RawRows, &|| raw_crossing(case.nodes, domains, ends))
                    }),
                Err(lack) => report(ViolationKind::RawRows, &|| lack.clone()),
            }
        }
        let all = case.jobs[job].source_nodes(case.scenario).count();
        let most = asked(job).map(|it| it.most_behind(all)).fold(f64::INFINITY, f64::min);
        if most.is_finite() {
            let mut behind = std::collections::BTreeMap::<usize, usize>::new();
            walk.count(job, operators, merges, |node, sources| {
                *behind.entry(node).or_default() += sources as usize
            });
            // A node that only sums up its own rows aggregates for nobody.
            let mut foreign = behind.clone();
            for node in case.jobs[job].source_nodes(case.scenario) {
                foreign.entry(node.index()).and_modify(|it| *it = it.saturating_sub(1));
            }
            for (node, sources) in
                behind.into_iter().filter(|it| it.1 as f64 > most && foreign[&it.0] > 0)
            {
                report(ViolationKind::Share, &|| {
                    too_many_behind(case.nodes, node, [sources, all, most as usize])
                });
            }
        }
        if asked(job).any(|it| it.backup) {
            report(ViolationKind::Backup, &|| {
                "operators have no backups; only a tree's nodes do".to_owned()
            });
        }
    }
}

/// The nodes between which raw rows travel to these operators.
fn raw_hops(case: &Case, loads: &Loads, operators: &[u32]) -> impl Iterator<Item = [usize; 2]> {
    operators.iter().flat_map(move |&reader| {
        let raw =
            case.plan.inputs(reader as usize).iter().filter(|&&input| loads.is_raw[input as usize]);
        raw.map(move |&input| [input, reader].map(|it| case.node(it as usize)))
    })
}
