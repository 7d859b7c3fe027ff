//! Proofs that no valid tree exists.

use tributary_model::wording::{amount, counted};
use tributary_model::{Message, Refusal, Setting, message, refusal};

use super::loads::Loads;
use crate::problem::SLACK;

fn proof(reason: String, short_by: f64, remedy: impl Into<Message>) -> Option<Refusal> {
    Some(refusal(true, reason, short_by, remedy))
}

/// Whether all capacity together is too little. It takes one pass.
pub(super) fn too_little_in_total(loads: &Loads) -> bool {
    let (mut demand, mut room) = (0.0, loads.room(loads.sink));
    for node in (0..loads.nodes.weight.len() as u32).filter(|&node| node != loads.sink) {
        let weight = loads.nodes.weight[node as usize];
        demand += weight;
        // A relay takes one unit of the room that it brings.
        room += (loads.room(node) - f64::from(weight == 0.0)).max(0.0);
    }
    demand * (1.0 - SLACK) > room
}

/// Decides exactly whether the streams fit if they may be split and the tree may have any shape.
pub(super) fn capacity(loads: &Loads) -> Option<Refusal> {
    // Relays all send one unit and all gain, so either all of them are worth having or none.
    let order = loads.safest_order();
    let with_relays = bottleneck(loads, order.iter().copied())?;
    let without = bottleneck(loads, order.iter().copied().filter(|&node| loads.is_source(node)))?;
    let (short_by, node) = if with_relays.0 < without.0 { with_relays } else { without };
    let headroom = if loads.limits.headroom > 0.0 { " with the headroom kept" } else { "" };
    let reason = if too_little_in_total(loads) {
        let demand = amount(loads.demand(loads.useful()));
        format!(
            "the sources send {demand} in all, more than all nodes together can receive{headroom}"
        )
    } else {
        let (id, send) = (loads.id(node), loads.send(node));
        let (left, send) = (amount((send - short_by).max(0.0)), amount(send));
        format!(
            "{id:?} sends {send}, but the sink and the nodes that can reach it have only {left} of capacity left{headroom}"
        )
    };
    let sink = loads.id(loads.sink);
    let remedy = format!(
        "Raise the capacity of the sink {sink:?}, add capacity elsewhere, or lower the weights."
    );
    proof(reason, short_by, remedy)
}

/// The most that the room in the tree falls short as nodes join in this order, and at which node.
fn bottleneck(loads: &Loads, order: impl Iterator<Item = u32>) -> Option<(f64, u32)> {
    let (mut room, mut taken, mut worst) = (loads.room(loads.sink), 0.0, None);
    for node in order {
        taken += loads.send(node);
        if taken * (1.0 - SLACK) > room && worst.is_none_or(|(most, _)| taken - room > most) {
            worst = Some((taken - room, node));
        }
        room += loads.room(node);
    }
    worst
}

/// The sources whose streams are heavier than what any other node may receive.
pub(super) fn oversize(loads: &Loads) -> Vec<u32> {
    let at_sink = loads.room(loads.sink);
    if loads.nodes.weight.iter().all(|&weight| weight <= at_sink) {
        return Vec::new();
    }
    let (mut roomiest, mut first, mut second) = (loads.sink, loads.room(loads.sink), 0.0);
    for (node, room) in loads.useful().map(|node| (node, loads.room(node))) {
        if room > first {
            (roomiest, first, second) = (node, room, first);
        } else if room > second {
            second = room;
        }
    }
    let too_heavy = |&node: &u32| loads.need(node) > if node == roomiest { second } else { first };
    loads.useful().filter(|&node| loads.is_source(node)).filter(too_heavy).collect()
}

/// The refusal for [`oversize`] streams that may not be split.
pub(super) fn unsplittable(loads: &Loads, oversize: &[u32]) -> Option<Refusal> {
    let node = oversize.iter().copied().max_by_key(|&node| loads.send(node).to_bits())?;
    let others = loads.useful().filter(|&other| other != node).map(|other| loads.room(other));
    let (send, most) = (loads.send(node), others.fold(loads.room(loads.sink), f64::max));
    let (id, sends, room) = (loads.id(node), amount(send), amount(most));
    let reason = format!("{id:?} sends {sends}, and no node can receive more than {room}");
    let remedy = message!("Allow split streams (drop {}), or raise capacities.", Setting::NoSplit);
    proof(reason, send - most, remedy)
}

/// Bounds what the roomiest nodes could receive within the limits on aggregators and depth.
pub(super) fn shape(loads: &Loads) -> Option<Refusal> {
    let limits = loads.limits;
    if limits.max_aggregators.is_none() && limits.max_depth.is_none() {
        return None;
    }
    let running_sums = |mut values: Vec<f64>, descending: bool| {
        values.sort_unstable_by(|a, b| if descending { b.total_cmp(a) } else { a.total_cmp(b) });
        (1..values.len()).for_each(|at| values[at] += values[at - 1]);
        values
    };
    let rooms = running_sums(loads.useful().map(|node| loads.room(node)).collect(), true);
    let sends = running_sums(loads.useful().map(|node| loads.need(node)).collect(), false);
    let room_of = |count: usize| {
        loads.room(loads.sink) + rooms[..count.min(rooms.len())].last().unwrap_or(&0.0)
    };
    let demand = loads.demand(loads.useful());
    let refuse = |within: String, room: f64, limit: Setting| {
        let (sent, most) = (amount(demand), amount(room));
        let reason =
            format!("the sources send {sent} in all, but {within} can receive at most {most}");
        proof(reason, demand - room, message!("Raise {}, or raise capacities.", limit))
    };
    let enough = |room: f64| room >= demand * (1.0 - SLACK);
    let aggregators = limits.max_aggregators.map(|most| most as usize);
    if let Some(most) = aggregators.filter(|&most| !enough(room_of(most))) {
        let within = format!("the sink and {}", counted(most, "aggregator"));
        return refuse(within, room_of(most), Setting::MaxAggregators);
    }
    // The lightest nodes fill one level, and as many of the roomiest receive the next.
    let deeper = |&room: &f64| Some(room_of(sends.partition_point(|&sum| sum <= room)));
    let mut by_depth = std::iter::successors(Some(room_of(0)), deeper).take(rooms.len() + 1);
    let most = limits.max_depth? as usize;
    let room = by_depth.nth(most - 1).filter(|&room| !enough(room))?;
    refuse(format!("a tree of depth {most}"), room, Setting::MaxDepth)
}
