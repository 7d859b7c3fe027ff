//! Draws a placement whose nodes have no positions: the sink in the middle, and each hop one ring further out.

use std::f64::consts::TAU;

use super::{MapPoint, Role};

/// Each subtree gets the angle that its leaves need. `links` lead from senders to receivers.
pub(super) fn in_rings(spots: &mut [MapPoint], links: &[(u32, u32, f64)]) {
    let mut senders = Vec::from_iter(links.iter().map(|link| (link.1 as usize, link.0 as usize)));
    senders.sort_unstable();
    let mut depth = Vec::from_iter(spots.iter().map(|it| (it.role == Role::Sink).then_some(0.0)));
    // Each node with its parent, in the order of a search from the sink.
    let mut order =
        Vec::from_iter((0..spots.len()).filter(|&it| depth[it].is_some()).map(|it| (it, None)));
    let mut next = 0;
    while let Some(&(parent, _)) = order.get(next) {
        let own = senders[senders.partition_point(|it| it.0 < parent)..]
            .iter()
            .take_while(|it| it.0 == parent);
        for &(_, child) in own {
            if depth[child].is_none() {
                depth[child] = depth[parent].map(|it| it + 1.0);
                order.push((child, Some(parent)));
            }
        }
        next += 1;
    }
    let mut leaves = vec![0.0_f64; spots.len()];
    for &(node, parent) in order.iter().rev() {
        leaves[node] = leaves[node].max(1.0);
        parent.inspect(|&it| leaves[it] += leaves[node]);
    }
    let all: f64 = order.iter().filter(|it| it.1.is_none()).map(|it| leaves[it.0]).sum();
    let (mut taken, mut by_sinks) = (vec![0.0; spots.len()], 0.0);
    let point = |radius: f64, turn: f64| [radius * (turn * TAU).cos(), radius * (turn * TAU).sin()];
    for &(node, parent) in &order {
        let free = parent.map_or(&mut by_sinks, |it| &mut taken[it]);
        let start = std::mem::replace(free, *free + leaves[node]);
        taken[node] = start;
        spots[node].at = point(depth[node].unwrap_or(0.0), (start + leaves[node] / 2.0) / all);
    }
    let (outside, idle) =
        (1.0 + depth.iter().flatten().fold(0.0, |a, &b| f64::max(a, b)), spots.len() - order.len());
    for (number, (spot, _)) in spots.iter_mut().zip(&depth).filter(|it| it.1.is_none()).enumerate()
    {
        spot.at = point(outside, number as f64 / idle as f64);
    }
}
