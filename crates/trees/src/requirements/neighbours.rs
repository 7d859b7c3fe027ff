//! For each node, the others that are worth trying as its parent.

use rayon::prelude::*;

use super::curve::along_curve;
use super::terrain::Terrain;

/// Up to so many nodes, all pairs are looked at.
pub(super) const ALL_PAIRS: usize = 4096;
/// How many of the nearest are listed, and how many of those that lie most nearly on the way to the sink.
const LISTED: usize = 16;
/// Beyond all pairs, a node has so many on each side of it along a space-filling curve.
const REACH: usize = 6;

#[derive(Clone)]
pub(super) enum Neighbours<'a> {
    /// On links: those that it has a link to.
    Linked(&'a tributary_model::Graph),
    Listed(Vec<Vec<u32>>),
    /// The nodes that can receive, along the curve, and where each node comes among them.
    Along {
        hosts: Vec<u32>,
        place: Vec<u32>,
    },
}

impl<'a> Neighbours<'a> {
    /// Also returns all nodes, with those that are near each other together.
    pub(super) fn of(terrain: &Terrain<'a>) -> (Self, Vec<u32>) {
        let all = || 0..terrain.count() as u32;
        if let Some(graph) = terrain.graph {
            return (Self::Linked(graph), all().collect());
        } else if terrain.count() <= ALL_PAIRS {
            let hosts: Vec<u32> = all().filter(|&node| terrain.room(node) > 0).collect();
            let onward = |&host: &u32| {
                if host == terrain.sink { 0.0 } else { terrain.link_ms(host, terrain.sink) }
            };
            let hosts: Vec<(u32, f64)> =
                hosts.iter().copied().zip(hosts.iter().map(onward)).collect();
            let lists = all().into_par_iter().map(|node| listed(terrain, node, &hosts)).collect();
            return (Self::Listed(lists), all().collect());
        }
        let (order, mut hosts, mut place) =
            (along_curve(terrain), Vec::new(), vec![0; terrain.count()]);
        for &node in &order {
            place[node as usize] = hosts.len() as u32;
            hosts.extend((terrain.room(node) > 0).then_some(node));
        }
        (Self::Along { hosts, place }, order)
    }

    #[inline]
    pub(super) fn count(&self, node: u32) -> usize {
        match self {
            Self::Linked(graph) => graph.leaving(node).len(),
            _ => self.slice(node, REACH).len(),
        }
    }

    /// One of them, by its position. It may be the node itself.
    #[inline]
    pub(super) fn get(&self, node: u32, at: usize) -> u32 {
        match self {
            Self::Linked(graph) => graph.edges()[graph.leaving(node).start as usize + at].to,
            _ => self.slice(node, REACH)[at],
        }
    }

    pub(super) fn all(&self, node: u32) -> impl Iterator<Item = u32> {
        (0..self.count(node)).map(move |at| self.get(node, at))
    }

    /// Adds them to a list.
    pub(super) fn list(&self, node: u32, into: &mut Vec<u32>) {
        match self {
            Self::Linked(_) => into.extend(self.all(node)),
            _ => into.extend_from_slice(self.slice(node, REACH)),
        }
    }

    /// Along the curve, so many on each side.
    #[inline]
    pub(super) fn slice(&self, node: u32, reach: usize) -> &[u32] {
        match self {
            Self::Linked(_) => &[],
            Self::Listed(lists) => &lists[node as usize],
            Self::Along { hosts, place } => {
                let at = place[node as usize] as usize;
                &hosts[at.saturating_sub(reach)..hosts.len().min(at + reach + 1)]
            }
        }
    }
}

/// Among equals, those after the node come first, so that not all list the same.
fn listed(terrain: &Terrain, node: u32, hosts: &[(u32, f64)]) -> Vec<u32> {
    let others = hosts
        .iter()
        .filter(|it| it.0 != node)
        .map(|&(host, onward)| (host, terrain.link_ms(node, host), onward));
    let others: Vec<_> = others.filter(|it| it.1.is_finite()).collect();
    let best = |keeps_within: bool, cost: fn(f64, f64) -> f64| {
        let allowed = others.iter().filter(|it| !(keeps_within && terrain.is_border(node, it.0)));
        let key = |&(host, ms, onward): &(u32, f64, f64)| {
            u64::from((cost(ms, onward) as f32).to_bits()) << 32
                | u64::from(host.wrapping_sub(node))
        };
        let mut keys: Vec<u64> = allowed.map(key).collect();
        if keys.len() > LISTED {
            keys.select_nth_unstable(LISTED);
        }
        keys.into_iter().take(LISTED).map(move |key| (key as u32).wrapping_add(node))
    };
    let mut list: Vec<u32> =
        best(true, |ms, _| ms).chain(best(false, |ms, onward| 1.01 * ms + onward)).collect();
    list.extend(
        terrain.domains.into_iter().flat_map(|_| best(true, |ms, onward| 1.01 * ms + onward)),
    );
    list.sort_unstable();
    list.dedup();
    list
}
