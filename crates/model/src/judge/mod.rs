//! The judge: validity and every metric, from the topology and the tree alone.
//!
//! It shares no bookkeeping with any strategy, and works in double precision.

mod backups;
mod behind;
mod routes;
mod violation;

use rayon::prelude::*;

use self::behind::Behind;
pub use self::behind::{raw_crossing, too_many_behind};
pub use self::routes::Routes;
pub use self::violation::{Findings, Violation, ViolationKind};
use crate::wording::{amount, counted};
use crate::{Columns, Latencies, Limits, Link, Metrics, NodeId, Topology, Tree};

/// Loads within this share of a limit count as equal to it, so that 3 × 0.1 fits into 0.3.
pub const TOLERANCE: f64 = 1e-6;

/// The judge's verdict on a tree.
#[derive(Clone, Debug)]
pub struct Report {
    violations: Vec<Violation>,
    measured: Option<(Metrics, Routes)>,
}

impl Report {
    /// Whether the tree breaks no rule.
    pub fn is_valid(&self) -> bool {
        self.violations.is_empty()
    }

    /// Every rule that the tree breaks.
    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }

    /// The tree's figures. An overloaded tree has them too; one that loses a stream has none.
    pub fn metrics(&self) -> Option<&Metrics> {
        self.measured.as_ref().map(|(metrics, _)| metrics)
    }
}

impl Routes {
    /// The per-node figures behind a report's metrics.
    pub fn of(report: &Report) -> Option<&Self> {
        report.measured.as_ref().map(|(_, routes)| routes)
    }
}

impl Findings {
    /// A verdict of these findings alone, for a plan too broken to be a tree.
    pub fn into_report(self) -> Option<Report> {
        (!self.0.is_empty()).then_some(Report { violations: self.0, measured: None })
    }
}

/// Judges a tree: whether every source reaches the sink within all limits, and how fast.
pub fn check(topology: &Topology, tree: &Tree, limits: &Limits) -> Report {
    let nodes = Columns::of(topology);
    let mut findings = Findings::default();
    check_nodes_exist(nodes, tree, &mut findings);
    if findings.break_tree() {
        return Report { violations: findings.0, measured: None };
    }
    let (mut cycles, forwards) = (Findings::default(), &routes::forwarders(nodes, tree));
    let check_loads = || {
        let received = check_links(nodes, tree, &mut findings);
        let split_streams =
            check_senders(nodes, tree, (&received, forwards), limits, &mut findings);
        check_receivers(nodes, tree, (&received, forwards), limits, &mut findings);
        (received, split_streams, check_usable(nodes, tree, &mut findings))
    };
    let (mut routes, (received, split_streams, estimated_links)) = rayon::join(
        || routes::follow(nodes, tree, forwards, limits.hop_cost_ms, &mut cycles),
        check_loads,
    );
    routes.received = received;
    findings.0.extend(cycles.0);
    findings.0.sort_by_key(|violation| violation.kind);
    // A link that does not exist has no latency, where a measurement that lacks has an estimate.
    let lacks_links =
        nodes.space.graph.is_some() && findings.count(ViolationKind::UnusableLink) > 0;
    let measured = (!findings.break_tree() && !lacks_links).then(|| {
        let overloaded = findings.count(ViolationKind::Overload);
        let requirements = || {
            let behind = Behind::of(nodes, tree, &routes);
            behind.check(nodes, (tree, &routes), &limits.requirements, &mut findings);
            if limits.requirements.backup {
                backups::check(nodes, (tree, &routes, &behind), limits, &mut findings);
            }
            behind.footprint(nodes, tree, &routes, &limits.requirements)
        };
        let (metrics, footprint) =
            rayon::join(|| measure(nodes, tree, &routes, split_streams, overloaded), requirements);
        (Metrics { estimated_links, footprint, ..metrics }, routes)
    });
    if let Some((metrics, routes)) = &measured {
        check_shape(nodes, metrics, routes, limits, &mut findings);
    }
    Report { violations: findings.0, measured }
}

fn check_shape(
    nodes: &Columns,
    metrics: &Metrics,
    routes: &Routes,
    limits: &Limits,
    findings: &mut Findings,
) {
    if let Some(most) = limits.max_depth {
        for (node, depth) in routes.depth.iter().enumerate().filter(|(_, depth)| **depth > most) {
            findings.add(ViolationKind::TooDeep, || {
                format!(
                    "{:?} is {depth} links from the sink and may be {most}",
                    nodes.ids.get(node)
                )
            });
        }
    }
    if let Some(most) = limits.max_aggregators.filter(|&most| metrics.aggregators > most as usize) {
        findings.add(ViolationKind::TooManyAggregators, || {
            format!(
                "the tree has {} and may have {most}",
                counted(metrics.aggregators, "aggregator")
            )
        });
    }
}

fn check_nodes_exist(nodes: &Columns, tree: &Tree, findings: &mut Findings) {
    let mut check = |node: NodeId| {
        if node.index() >= nodes.ids.len() {
            findings.add(ViolationKind::UnknownNode, || {
                format!("the topology has no node at index {}", node.index())
            });
        }
    };
    check(tree.sink());
    for link in tree.links() {
        check(link.node);
        check(link.parent);
    }
    tree.backups().iter().flat_map(|&(node, backup)| [node, backup]).for_each(check);
}

/// Returns the load that each node receives.
fn check_links(nodes: &Columns, tree: &Tree, findings: &mut Findings) -> Vec<f64> {
    let mut received = vec![0.0; nodes.ids.len()];
    let mut previous = None;
    for link in tree.links() {
        let repeats = previous.replace((link.node, link.parent)) == Some((link.node, link.parent));
        let fault = if link.node == tree.sink() {
            "leaves the sink"
        } else if !(link.load > 0.0 && link.load.is_finite()) {
            "carries no positive load"
        } else if repeats {
            "is listed twice"
        } else {
            received[link.parent.index()] += link.load;
            continue;
        };
        findings.add(ViolationKind::ImpossibleLink, || {
            let [node, parent] = [link.node, link.parent].map(|end| nodes.ids.get(end.index()));
            format!("the link from {node:?} to {parent:?} {fault}")
        });
    }
    received
}

/// Returns how many links are only estimated.
fn check_usable(nodes: &Columns, tree: &Tree, findings: &mut Findings) -> usize {
    let lacks = match &nodes.space.measured {
        _ if nodes.space.graph.is_some() => "link",
        Some(measured) if measured.measured_only => "trusted measurement",
        Some(_) => "known way",
        None => return 0,
    };
    let mut estimated = 0;
    for [from, to] in tree.links().iter().map(|link| [link.node, link.parent].map(NodeId::index)) {
        match nodes.space.link(from, to) {
            Link::Known(_) => {}
            Link::Estimated(_) | Link::Distrusted(_) => estimated += 1,
            Link::Unusable => findings.add(ViolationKind::UnusableLink, || {
                format!(
                    "there is no {lacks} from {:?} to {:?}",
                    nodes.ids.get(from),
                    nodes.ids.get(to)
                )
            }),
        }
    }
    estimated
}

/// Returns how many streams are split.
fn check_senders(
    nodes: &Columns,
    tree: &Tree,
    (received, forwards): (&[f64], &[bool]),
    limits: &Limits,
    findings: &mut Findings,
) -> usize {
    let mut split_streams = 0;
    let mut rest = tree.links();
    for (node, &inflow) in received.iter().enumerate() {
        let parts = rest.iter().take_while(|link| link.node.index() == node).count();
        let sent: f64 = rest[..parts].iter().map(|link| link.load).sum();
        rest = &rest[parts..];
        if node == tree.sink().index() {
            continue;
        }
        let is_source = nodes.weight[node] > 0.0;
        let (merged, all) = (nodes.sends(node), nodes.weight[node] + inflow);
        let due = match forwards.get(node) {
            Some(true) => all,
            // If it merges all the same, the fault is the slot that it lacks.
            Some(false) if !nodes.has_slot(node) && (sent - merged).abs() > TOLERANCE * merged => {
                all
            }
            _ if is_source || inflow > 0.0 => merged,
            _ => 0.0,
        };
        let id = || nodes.ids.get(node);
        if parts == 0 && due > 0.0 {
            let role = if is_source { "source" } else { "aggregator" };
            findings
                .add(ViolationKind::MissingSource, || format!("{role} {:?} has no parent", id()));
        } else if (sent - due).abs() > TOLERANCE * due {
            findings.add(ViolationKind::WrongLoad, || {
                let has_choice = !forwards.is_empty() && nodes.has_slot(node) && inflow > 0.0;
                let due = match has_choice && merged != all {
                    true => format!(
                        "{} if it merges, or {} if it forwards",
                        amount(merged),
                        amount(all)
                    ),
                    false => amount(due),
                };
                format!("{:?} sends {} but must send {due}", id(), amount(sent))
            });
        }
        split_streams += usize::from(parts > 1);
        if parts > 1 && limits.no_split {
            findings
                .add(ViolationKind::Split, || format!("{:?} is split over {parts} parents", id()));
        }
    }
    split_streams
}

fn check_receivers(
    nodes: &Columns,
    tree: &Tree,
    (received, forwards): (&[f64], &[bool]),
    limits: &Limits,
    findings: &mut Findings,
) {
    for (node, &load) in received.iter().enumerate().filter(|(_, load)| **load > 0.0) {
        let (id, capacity) = (|| nodes.ids.get(node), nodes.capacity[node]);
        if node != tree.sink().index() && !nodes.has_slot(node) && forwards.get(node) != Some(&true)
        {
            findings
                .add(ViolationKind::NoSlot, || format!("{:?} aggregates but has no slot", id()));
        }
        if load > capacity * (1.0 + TOLERANCE) {
            findings.add(ViolationKind::Overload, || {
                format!(
                    "{:?} is overloaded: it receives {} and may take {}",
                    id(),
                    amount(load),
                    amount(capacity)
                )
            });
        } else if load > capacity * (1.0 - limits.headroom) * (1.0 + TOLERANCE) {
            findings.add(ViolationKind::Headroom, || {
                let most = amount(capacity * (1.0 - limits.headroom));
                format!(
                    "{:?} receives {} and with its headroom may take {most}",
                    id(),
                    amount(load)
                )
            });
        }
    }
}

fn measure(
    nodes: &Columns,
    tree: &Tree,
    routes: &Routes,
    split_streams: usize,
    overloaded: usize,
) -> Metrics {
    let sink = tree.sink().index();
    let sources = || (0..nodes.ids.len()).filter(|&node| node != sink && nodes.weight[node] > 0.0);
    let source_count = sources().count();
    let is_known = |node| matches!(nodes.space.link(node, sink), Link::Known(_));
    let only_some =
        nodes.space.measured.is_some() && sources().any(is_known) && !sources().all(is_known);
    let over_sources = |only_known: bool, latency: &dyn Fn(usize) -> f64| {
        let mut values = Vec::with_capacity(source_count);
        values.extend(sources().filter(|&node| !only_known || is_known(node)).map(latency));
        Latencies::of(values)
    };
    let along_tree = |only_known| over_sources(only_known, &|node| routes.latency_ms[node]);
    let direct = || match nodes.space.graph.as_ref().map(|graph| graph.latencies_to(sink as u32)) {
        Some(shortest_ms) => over_sources(false, &|node| shortest_ms[node]),
        None => over_sources(only_some, &|node| nodes.space.latency_ms(node, sink)),
    };
    let depth = || routes.depth.iter().copied().max().unwrap_or(0);
    let traffic = || tree.links().iter().fold(0.0, |sum, link| sum + link.load);
    let ((latency_ms, depth, traffic), direct_ms) =
        rayon::join(|| (along_tree(false), depth(), traffic()), direct);
    let loaded = || routes.received.par_iter().enumerate().filter(|(_, load)| **load > 0.0);
    Metrics {
        nodes: nodes.ids.len(),
        sources: source_count,
        latency_ms,
        direct_ms,
        delta_ms: if only_some { along_tree(true) } else { latency_ms }.minus(direct_ms),
        depth,
        aggregators: loaded().filter(|&(node, _)| node != sink && !routes.forwards(node)).count(),
        forwarders: (nodes.space.graph.is_some())
            .then(|| loaded().filter(|&(node, _)| routes.forwards(node)).count()),
        split_streams,
        estimated_links: 0,
        overloaded,
        peak_utilisation: loaded()
            .map(|(node, load)| load / nodes.capacity[node])
            .reduce(|| 0.0, f64::max),
        sink_load: routes.received[sink],
        traffic,
        footprint: Default::default(),
    }
}
