//! Why there is no tree on links: the proofs, and what to say when a search has failed.

use tributary_model::wording::{amount, counted, listed, quoted};
use tributary_model::{Message, Refusal, Setting, message, refusal};

use super::dominators::Dominators;
use super::flow::{Flow, Jam};
use super::forest::Forest;
use super::gates::{self, Gate};
use super::net::{Net, rounded};
use crate::feasibility::binding;

fn proof(net: &Net, sources: &[u32], reason: String, remedy: impl Into<Message>) -> Refusal {
    let short_by = sources.iter().map(|&node| net.nodes.weight[node as usize]).sum();
    let reason = format!("{reason}: {}", names(net, sources));
    refusal(true, reason, short_by, remedy)
}

fn names(net: &Net, nodes: &[u32]) -> String {
    listed(nodes.iter().map(|&node| net.id(node)))
}

/// Refuses if a source has no route, or none within the limit on depth.
pub(super) fn routes(net: &Net) -> Result<(), Refusal> {
    let cut_off: Vec<u32> = net.sources().filter(|&node| !net.has_route(node)).collect();
    if !cut_off.is_empty() {
        return Err(no_route(net, &cut_off));
    }
    let Some(shallowest) = &net.shallowest else { return Ok(()) };
    let depth = |node: u32| shallowest.depth[node as usize];
    let far: Vec<u32> = net.sources().filter(|&node| depth(node) > net.max_depth).collect();
    if far.is_empty() {
        return Ok(());
    }
    let (sources, links) = (counted(far.len(), "source"), counted(net.max_depth as usize, "link"));
    let reason = format!("no route of at most {links} leads to the sink from {sources}");
    let remedy = message!("Raise {}, or add links.", Setting::MaxDepth);
    Err(proof(net, &far, reason, remedy))
}

fn no_route(net: &Net, cut_off: &[u32]) -> Refusal {
    let latency_ms = net.graph.latencies_to(net.sink);
    let is_apart = |&node: &u32| latency_ms[node as usize].is_infinite();
    let apart: Vec<u32> = cut_off.iter().copied().filter(is_apart).collect();
    let sink = quoted(net.id(net.sink));
    if apart.is_empty() {
        let is_gate = |&node: &u32| {
            let mut senders = net.graph.arriving(node).iter().map(|&link| net.edge(link).from);
            net.room[node as usize] == 0
                && net.has_route(node)
                && senders.any(|it| !net.has_route(it))
        };
        let gates = names(net, &net.all().filter(is_gate).collect::<Vec<_>>());
        let sources = counted(cut_off.len(), "source");
        let reason =
            format!("a node of capacity 0 blocks every route to the sink {sink} from {sources}");
        let remedy = format!("Raise the capacity of {gates}, or add links.");
        return proof(net, cut_off, reason, remedy);
    }
    let (mut is_downstream, mut open) = (vec![false; latency_ms.len()], vec![net.sink]);
    while let Some(node) = open.pop() {
        let receivers = net.graph.leaving(node).map(|link| net.parent(link));
        let is_new = |&to: &u32| !std::mem::replace(&mut is_downstream[to as usize], true);
        open.extend(receivers.filter(is_new));
    }
    let remedy = match apart.iter().any(|&node| is_downstream[node as usize]) {
        true => message!(
            "Links lead from the sink to there, so they may point the wrong way: data follows a link from its sender to its receiver, unless it says both_ways. Turn them round, or check {}.",
            Setting::Sink
        ),
        false => "Add links, or give those nodes a weight of 0.".into(),
    };
    let reason =
        format!("no route leads to the sink {sink} from {}", counted(apart.len(), "source"));
    proof(net, &apart, reason, remedy)
}

/// Refuses if the streams find no room even when they may split and relays send nothing, or if too
/// many parts of the network hang from one node.
pub(super) fn capacity(net: &Net) -> Result<(), Refusal> {
    // A link to a node that can only send back is in no tree.
    let dominators = Dominators::of(net);
    let leads_on = |link| {
        !dominators.as_ref().is_some_and(|it| it.must_pass(net.edge(link).to, net.edge(link).from))
    };
    let mut flow = Flow::new(net, &net.shortest.link, leads_on);
    let mut all = Jam::default();
    for node in net.sources() {
        match flow.send(node, net.own[node as usize]) {
            Err(_) if flow.is_spent() => break,
            Err(jam) => {
                all.full.extend(jam.full);
                all.senders.extend([node].into_iter().chain(jam.senders));
                all.unsent += jam.unsent;
            }
            Ok(()) => {}
        }
    }
    if all.unsent == 0 {
        let gate = dominators.and_then(|it| gates::overloaded(net, &it));
        return gate.map_or(Ok(()), |gate| Err(narrow_gate(net, &gate)));
    }
    all.senders.sort_unstable();
    all.senders.dedup();
    all.senders.retain(|&node| net.is_source(node));
    let demand: f64 = all.senders.iter().map(|&node| net.nodes.weight[node as usize]).sum();
    let short_by = in_load(net, all.unsent.into());
    let headroom = if net.request.limits.headroom > 0.0 { " with the headroom kept" } else { "" };
    let (sources, nodes) = (counted(all.senders.len(), "source"), counted(all.full.len(), "node"));
    let (full, senders) = (names(net, &all.full), names(net, &all.senders));
    let (load, room) = (amount(demand), amount(rounded(demand - all.unsent as f64 / net.scale, 7)));
    let reason = format!(
        "{sources} must pass through {nodes} ({full}), where a load of {load} meets room for {room}{headroom}; the sources are {senders}"
    );
    let remedy = "Raise the capacity there, add links around it, give a slot to a node before it, or lower the weights.";
    Err(refusal(true, reason, short_by, remedy))
}

fn narrow_gate(net: &Net, gate: &Gate) -> Refusal {
    let (id, room) = (quoted(net.id(gate.node)), net.room[gate.node as usize]);
    let [load, room, short_by] =
        [gate.load, room, gate.load - room].map(|it| in_load(net, it.into()));
    let (parts, senders) =
        (counted(gate.senders.len(), "separate part"), names(net, &gate.senders));
    let (load, room) = (amount(load), amount(room));
    let reason = format!(
        "every route from {parts} of the network passes through {id}, where a load of at least {load} meets room for {room}; they send from {senders}"
    );
    refusal(true, reason, short_by, format!("Raise the capacity of {id}, or add links around it."))
}

/// The refusal after a search whose best tree is this one. `no_whole_tree` if it has tried them all.
pub(super) fn misfit(forest: &Forest, no_whole_tree: bool) -> Refusal {
    let (net, limits) = (forest.net, forest.net.request.limits);
    let can_split = net.all().any(|node| net.exits(node).nth(1).is_some());
    let proven = no_whole_tree && (limits.no_split || !can_split);
    let best = match no_whole_tree {
        true => "no tree of whole streams keeps the limits, and the nearest that was found",
        false => "the best tree that was found",
    };
    let mut overloaded: Vec<u32> = net.all().filter(|&node| forest.excess(node) > 0).collect();
    overloaded.sort_by_key(|&node| -forest.excess(node));
    let (fault, short_by) = match overloaded.len() {
        0 => (
            format!("has {}", counted(forest.totals.aggregators as usize, "aggregator")),
            forest.extra_aggregators() as f64,
        ),
        count => (
            format!("overloads {}: {}", counted(count, "node"), names(net, &overloaded)),
            in_load(net, forest.totals.excess),
        ),
    };
    let remedy = message!("Raise {}, or add links or slots.", binding(&limits));
    refusal(proven, format!("{best} {fault}"), short_by, remedy)
}

/// Units as a load, without the slack that capacities have here.
fn in_load(net: &Net, units: i128) -> f64 {
    rounded(units as f64 / net.scale, 6)
}
