//! Finds by how much a limit must grow for a refusal to become a plan. It names only an amount that it has tried.

use std::sync::Arc;

use crate::wording::{amount, counted, quoted};
use crate::{Columns, Graph, Topology};

/// Each try places everything again, so beyond so many nodes and links together none is made.
const MOST_SIZE: usize = 5000;
const HALVINGS: usize = 8;

/// A limit of a topology that could be raised.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lever {
    /// A node's.
    Slots(u32),
    /// A node's.
    Capacity(u32),
    /// That of the link from one node to another.
    Bandwidth(u32, u32),
}

/// Whether a problem is small enough to be placed a dozen times more. `more` counts beside its nodes and links.
pub fn is_worth_trying(topology: &Topology, more: usize) -> bool {
    let links = Columns::of(topology).space.graph.as_ref().map_or(0, |it| it.edges().len());
    topology.node_count() + links + more <= MOST_SIZE
}

/// About the least amount that `helps`, which is likely in a range. It is whole, or has the three digits that are printed.
pub fn least_that_helps(
    [least, most]: [f64; 2],
    is_whole: bool,
    helps: impl Fn(f64) -> bool,
) -> Option<f64> {
    let round = |value: f64| if is_whole { value.ceil() } else { rounded_up(value) };
    let (mut fails, mut works) = (round(least), round(most.max(least)));
    if helps(fails) {
        // The shortfall of one attempt can be far more than another plan needs.
        let less = round(0.9 * fails);
        if is_whole || less >= fails || !helps(less) {
            return Some(fails);
        }
        (fails, works) = (round(less / 1000.0), less);
    } else {
        (fails < works && helps(works)).then_some(())?;
    }
    for _ in 0..HALVINGS {
        let middle = round((fails * works).sqrt()).min(works - f64::from(is_whole));
        if fails < middle && middle < works {
            *if helps(middle) { &mut works } else { &mut fails } = middle;
        }
    }
    Some(works)
}

fn rounded_up(value: f64) -> f64 {
    let unit = 10_f64.powi((value.max(1e-3).log10().floor() as i32 - 2).max(-3));
    format!("{:.2e}", (value / unit * (1.0 - 1e-12)).ceil().max(1.0) * unit)
        .parse()
        .unwrap_or(value)
}

impl Lever {
    /// A sentence with an amount from a range with which the problem `fits`. `unit` follows an amount of capacity.
    pub fn remedy(
        self,
        topology: &Topology,
        range: [f64; 2],
        unit: &str,
        fits: impl Fn(Topology) -> bool,
    ) -> Option<String> {
        let helps = |more| self.raised(topology, more).is_some_and(&fits);
        let more = least_that_helps(range, matches!(self, Self::Slots(_)), helps)?;
        let id = |node: u32| quoted(Columns::of(topology).ids.get(node as usize));
        let change = match self {
            Self::Slots(node) => format!("{} more on {}", counted(more as usize, "slot"), id(node)),
            Self::Capacity(node) => format!("{}{unit} more capacity on {}", amount(more), id(node)),
            Self::Bandwidth(from, to) => {
                format!("{} Mbit/s more from {} to {}", amount(more), id(from), id(to))
            }
        };
        Some(format!("With {change}, all fits."))
    }

    fn raised(self, topology: &Topology, more: f64) -> Option<Topology> {
        let mut nodes = Columns::from_topology(topology.clone());
        match self {
            Self::Slots(node) => {
                let slots = nodes.slots.get_mut(node as usize)?;
                *slots = slots.saturating_add(more as u32);
            }
            Self::Capacity(node) => nodes.capacity[node as usize] += more,
            Self::Bandwidth(from, to) => {
                let graph = nodes.space.graph.as_mut()?;
                let mut edges = graph.edges().to_vec();
                edges[graph.find(from, to)? as usize].bandwidth_mbps += more;
                *graph = Arc::new(Graph::new(graph.node_count(), edges));
            }
        }
        nodes.into_topology().ok()
    }
}
