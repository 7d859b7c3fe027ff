//! Figures of a draft that several objectives and limits need.

use foldhash::{HashMap, HashSet};
use tributary_model::OperatorKind as Kind;

use super::{Branch, Draft, OperatorInstance};
use crate::graph::Hop;

/// The latency to the sink, summed over the sources. Of two twins, the faster counts.
pub(crate) fn latency(draft: &Draft) -> f64 {
    let along = |&tap: &u32| -> f64 {
        let ms = |it: &OperatorInstance| {
            draft.hop_of(it).map(|hop| draft.network.latency_ms(it.node, hop))
        };
        draft.onward(tap).filter_map(ms).sum()
    };
    let of = |branch: &Branch| branch.reserved().map(along).fold(f64::MAX, f64::min);
    draft.branches.iter().map(|branch| f64::from(branch.sources) * of(branch)).sum()
}

/// The most links from an origin to the sink, and the nodes that combine other nodes' streams.
pub(crate) fn shape(draft: &Draft) -> (u32, usize) {
    let (mut depth, mut aggregators) = (0, HashSet::default());
    let mut beyond: HashMap<u32, u32> = HashMap::default();
    for (number, branch) in draft.branches.iter().enumerate() {
        let most = branch.reserved().map(|&tap| draft.hops(tap).count() as u32).max().unwrap_or(0);
        let links = most + beyond.get(&draft.target(number)).unwrap_or(&0);
        if draft.layout.follows_singleton(branch) {
            beyond.insert(branch.origin, links);
        }
        depth = depth.max(links);
        let instances = branch.reserved().flat_map(|&tap| draft.onward(tap));
        let combiners =
            instances.filter(|it| draft.layout.template(it.template).kind == Some(Kind::Merge));
        aggregators
            .extend(combiners.map(|instance| instance.node).filter(|&node| node != branch.node));
    }
    (depth, aggregators.len())
}

impl Draft<'_> {
    /// Each instance whose output leaves its node, with that hop.
    pub(crate) fn senders(&self) -> impl Iterator<Item = (&OperatorInstance, Hop)> {
        self.open().filter_map(|instance| Some((instance, self.hop_of(instance)?)))
    }

    /// The instances that take a slot.
    pub(crate) fn operators(&self) -> impl Iterator<Item = &OperatorInstance> {
        self.open().filter(|instance| self.layout.template(instance.template).takes_slot())
    }
}
