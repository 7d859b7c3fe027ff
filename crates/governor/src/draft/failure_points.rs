//! The single failures that a draft would not survive.

use foldhash::{HashMap, HashSet};
use tributary_model::OperatorKind as Kind;

use super::{Branch, Draft, NONE};
use crate::graph::Hop;

/// The single points of failure, nodes and links, of a branch, a copy or a whole job.
#[derive(Clone, Default)]
pub(crate) struct FailurePoints {
    pub(crate) nodes: HashSet<u32>,
    pub(crate) links: HashSet<u32>,
}

impl FailurePoints {
    /// Adds what both routes cross.
    pub(crate) fn add_common(&mut self, first: impl Iterator<Item = Hop>, second: &[Hop]) {
        let (nodes, links): (HashSet<u32>, HashSet<u32>) =
            second.iter().map(|hop| (hop.to, hop.link)).unzip();
        for hop in first {
            self.nodes.extend(nodes.get(&hop.to));
            self.links.extend(links.get(&hop.link));
        }
    }

    /// Adds what a branch cannot do without.
    pub(crate) fn add_branch(&mut self, draft: &Draft, branch: &Branch) {
        let twin: Vec<Hop> =
            branch.reserved().last().into_iter().flat_map(|&tap| draft.hops(tap)).collect();
        self.add_common(draft.hops(branch.taps[0]), &twin);
    }

    /// Takes out the nodes whose failure no plan survives: those of the sources and the sink.
    pub(crate) fn without_ends(mut self, draft: &Draft) -> Self {
        for branch in draft.branches.iter().filter(|it| !draft.layout.follows_singleton(it)) {
            self.nodes.remove(&branch.node);
        }
        self.nodes.remove(&draft.instance(draft.singletons[0][0]).node);
        self.links.retain(|&link| link != NONE && !draft.network.is_complete);
        self
    }

    /// The failure points of one whole copy.
    pub(crate) fn of_copy(draft: &Draft, copy: u8) -> Self {
        let mut points = Self::default();
        for branch in draft.branches.iter().filter(|it| it.copy == copy) {
            points.add_branch(draft, branch);
        }
        points.without_ends(draft)
    }

    /// The failure points of the job's result, which all its copies have in common.
    pub(crate) fn fatal(draft: &Draft) -> Self {
        let is_blocking = |template| {
            matches!(draft.layout.template(template).kind, Some(Kind::Join | Kind::Aggregate))
        };
        if draft.singletons[0][1] != NONE
            && !draft.layout.singletons.iter().any(|singleton| is_blocking(singleton.template))
        {
            return Self::of_each_source(draft);
        }
        let mut points = Self::of_copy(draft, 0);
        if draft.singletons[0][1] != NONE {
            let other = Self::of_copy(draft, 1);
            points.nodes.retain(|node| other.nodes.contains(node));
            points.links.retain(|link| other.links.contains(link));
        }
        points
    }

    /// Without a window, a row needs only one of its own two routes through whole copies.
    fn of_each_source(draft: &Draft) -> Self {
        let is_singleton = |branch| draft.layout.follows_singleton(branch);
        let numbered = draft.branches.iter().enumerate();
        let from_singleton: HashMap<u32, usize> =
            numbered.filter(|it| is_singleton(it.1)).map(|(at, it)| (it.origin, at)).collect();
        let way = |branch: usize| {
            let pipelines = std::iter::successors(Some(branch), |&at| {
                from_singleton.get(&draft.target(at)).copied()
            });
            pipelines.flat_map(|at| draft.hops(draft.branches[at].taps[0]))
        };
        let (mut points, half) = (Self::default(), draft.branches.len() / 2);
        for branch in (0..half).filter(|&branch| !is_singleton(&draft.branches[branch])) {
            points.add_common(way(branch), &way(half + branch).collect::<Vec<_>>());
        }
        points.without_ends(draft)
    }

    pub(crate) fn count(&self) -> usize {
        self.nodes.len() + self.links.len()
    }
}
