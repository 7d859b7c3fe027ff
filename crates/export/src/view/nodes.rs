//! Each node: its names, its columns, and its part in the plan.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::net::Ipv4Addr;

use serde_json::{Value, json};
use tributary_engine::Solution;
use tributary_formats::{Contents, MeasuredTree, NodeRole, PlanOutput};
use tributary_model::{Columns, NodeId, OperatorKind};

/// Short enough to follow a prefix in a name of Kubernetes, which has 63.
const MAX_NAME_BYTES: usize = 32;
const HOST_COLUMNS: [&str; 4] = ["host", "hostname", "address", "ip"];

/// What a node does.
#[derive(Clone, Default)]
pub(super) struct Part {
    role: Option<&'static str>,
    is_source: bool,
    /// Where its rows are next worked on, past any forwarders.
    parents: BTreeSet<usize>,
    backup: Option<usize>,
    /// In a tree, how many parents lie above it.
    depth: Option<usize>,
}

pub(super) fn of_tree(tree: &MeasuredTree) -> Vec<Part> {
    let above = |node: usize| {
        tree.tree.links_from(NodeId::new(node as u32)).iter().map(|it| it.parent.index())
    };
    let part = |node: usize| {
        let (mut due, mut parents) = (Vec::from_iter(above(node)), BTreeSet::new());
        while let Some(next) = due.pop() {
            match tree.role(next) {
                NodeRole::Forwarder => due.extend(above(next)),
                _ => _ = parents.insert(next),
            }
        }
        let role = match tree.role(node) {
            NodeRole::Sink => Some("sink"),
            NodeRole::Aggregator => Some("aggregator"),
            NodeRole::Forwarder => Some("forwarder"),
            NodeRole::Source => Some("source"),
            NodeRole::Idle => None,
        };
        let backup = tree.tree.backup_of(NodeId::new(node as u32)).map(NodeId::index);
        Part { role, is_source: tree.nodes.weight[node] > 0.0, parents, backup, depth: None }
    };
    let mut parts = Vec::from_iter((0..tree.nodes.ids.len()).map(part));
    for node in 0..parts.len() {
        let way = std::iter::successors(Some(node), |&it| {
            parts[it].parents.first().copied().filter(|_| parts[it].depth.is_none())
        });
        let way = Vec::from_iter(way);
        let top = way.last().and_then(|&it| parts[it].depth).unwrap_or(0);
        way.iter().rev().zip(top..).for_each(|(&it, depth)| parts[it].depth = Some(depth));
    }
    parts
}

pub(super) fn of_plan(PlanOutput { scenario, plan, .. }: PlanOutput) -> Vec<Part> {
    const BY_RANK: [&str; 4] = ["forwarder", "source", "aggregator", "sink"];
    let mut parts = vec![Part::default(); scenario.topology.node_count()];
    for (at, operator) in plan.operators().iter().enumerate() {
        let (node, kind) = (operator.node.index(), plan.role(at).kind);
        let rank = match kind {
            OperatorKind::Forward => 0,
            OperatorKind::Source => 1,
            OperatorKind::Sink => 3,
            _ => 2,
        };
        let part = &mut parts[node];
        part.is_source |= kind == OperatorKind::Source;
        if part.role.is_none_or(|role| BY_RANK[..rank].contains(&role)) {
            part.role = Some(BY_RANK[rank]);
        }
        for input in super::queries::inputs(plan, at).into_iter().filter(|_| rank > 0) {
            let child = plan.operators()[input].node.index();
            parts[child].parents.extend((child != node).then_some(node));
        }
    }
    parts
}

pub(super) fn describe(solution: &Solution, parts: Vec<Part>) -> Vec<Value> {
    let workload = solution.workload();
    let (nodes, tiers) =
        (Columns::of(workload.topology()), &Contents::of(workload.file()).scenario().tiers);
    let mut children = vec![Vec::new(); parts.len()];
    for (node, part) in parts.iter().enumerate() {
        part.parents.iter().for_each(|&parent| children[parent].push(node));
    }
    let (mut names, mut seats) = (HashSet::new(), HashMap::<String, u32>::new());
    let describe = |(node, (part, children)): (usize, (Part, Vec<usize>))| {
        let id = nodes.ids.get(node);
        let cells =
            nodes.labels.0.iter().map(|it| (it.title.trim().to_lowercase(), it.cells().text(node)));
        let columns = BTreeMap::from_iter(cells.filter(|it| !it.1.is_empty()));
        let host = HOST_COLUMNS.iter().find_map(|&it| columns.get(it).copied()).unwrap_or(id);
        // NebulaStream's ids end in the port of its own worker.
        let host = host
            .rsplit_once(':')
            .filter(|it| host == id && it.1.parse::<u16>().is_ok())
            .map_or(host, |it| it.0);
        let host = is_host(host).then(|| host.to_ascii_lowercase());
        let seat = host
            .clone()
            .map_or(0, |host| *seats.entry(host).and_modify(|it| *it += 1).or_default());
        let limit = |it: f64| it.is_finite().then_some(it);
        json!({
            "number": node,
            "id": id,
            "name": free_name(id, &mut names),
            "host": host,
            "seat": seat,
            "tier": tiers.of(node).map(|it| &it.name),
            "columns": columns,
            "weight": nodes.weight[node],
            "capacity": limit(nodes.capacity[node]),
            "role": part.role.unwrap_or("idle"),
            "is_source": part.is_source,
            "parents": part.parents,
            "children": children,
            "backup": part.backup,
            "depth": part.depth.filter(|_| part.role.is_some()),
        })
    };
    parts.into_iter().zip(children).enumerate().map(describe).collect()
}

/// A name of DNS, or an IPv4 address. A bare number is neither, though resolvers would take it.
fn is_host(text: &str) -> bool {
    let is_label = |it: &str| {
        (1..64).contains(&it.len())
            && it.trim_matches(['-', '_']).len() == it.len()
            && it.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
    };
    let has_letter = text.contains(|it: char| it.is_ascii_alphabetic());
    text.parse::<Ipv4Addr>().is_ok()
        || has_letter && text.len() < 254 && text.split('.').all(is_label)
}

/// Small letters, digits and hyphens, which any file system, unit or cluster takes.
fn free_name(id: &str, taken: &mut HashSet<String>) -> String {
    let words = id.split(|it: char| !it.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let mut name = Vec::from_iter(words).join("-").to_ascii_lowercase();
    name.truncate(MAX_NAME_BYTES);
    let mut name =
        Some(name.trim_end_matches('-')).filter(|it| !it.is_empty()).unwrap_or("node").to_owned();
    // By the id, so that other nodes can come and go.
    let mut hash = tributary_connectors::fnv(id.bytes()) as u32;
    let stem = name.clone();
    while (name != id && name == stem) || !taken.insert(name.clone()) {
        (name, hash) = (format!("{stem}-{hash:08x}"), hash.wrapping_add(1));
    }
    name
}
