//! Makes room for branches that found none, by moving others out of their way.
//!
//! Such a branch takes the route that passes the fewest limits, and evicts a branch at the first of
//! them. Each eviction makes that limit dearer, so the chain of evictions drifts to where there is room.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::a_star::{PathQuery, Search};
use super::routing::Router;
use crate::NONE;
use crate::draft::{Draft, Start};
use crate::graph::{Excess, Tolls};

/// The evictions that are allowed, and how many more with each stream that is placed for good.
const EVICTIONS: usize = 48;
const EVICTIONS_PER_STREAM: usize = 24;
/// How many of the branches at a limit are compared, to evict the one that moves most easily.
const COMPARED: usize = 12;

/// A branch, and 1 for its twin or else 0.
pub(crate) type Stream = (usize, usize);

/// Which streams cross each node, and which of those have moved.
#[derive(Default)]
struct NodeStreams {
    /// May also list streams that have left.
    through: HashMap<u32, VecDeque<(u32, u8)>>,
    evictions: HashMap<Stream, u32>,
}

impl Router<'_, '_> {
    /// Places streams by evicting first copies, twins or both, as `movable` says. Each keeps off
    /// the `tolls` that it is given. Returns those that still have no route.
    pub(crate) fn make_room(
        &mut self,
        unplaced: Vec<Stream>,
        movable: &[usize],
        tolls: &dyn Fn(&Draft, Stream) -> Tolls,
    ) -> Vec<Stream> {
        if unplaced.is_empty() {
            return unplaced;
        }
        let mut tenants = NodeStreams::default();
        for branch in self.spans[0].start..self.draft.branches.len() {
            movable.iter().for_each(|&twin| tenants.enter(&self.draft, (branch, twin)));
        }
        self.cx.budget.spend(self.draft.instances.len());
        let (mut left, mut fewest) =
            (EVICTIONS + EVICTIONS_PER_STREAM * unplaced.len().min(16), unplaced.len());
        let (mut history, mut search, mut queue) = (Tolls::default(), Search::default(), unplaced);
        while let Some(&(branch, twin)) = queue.last() {
            let (start, tolls) =
                (self.draft.start(branch, twin), tolls(&self.draft, (branch, twin)));
            let excess = match self.squeeze(start, [&tolls, &history], &mut search) {
                Some(Ok(())) => {
                    tenants.enter(&self.draft, (branch, twin));
                    queue.pop();
                    left += EVICTIONS_PER_STREAM * usize::from(queue.len() < fewest);
                    fewest = fewest.min(queue.len());
                    continue;
                }
                Some(Err(excess)) if left > 0 => excess,
                _ => break,
            };
            left -= 1;
            let fine = match excess {
                Excess::Bandwidth { link, .. } => history.links.entry(link),
                Excess::Capacity { node, .. }
                | Excess::Slots { node, .. }
                | Excess::Border { node } => history.nodes.entry(node),
            };
            *fine.or_default() += 1.0;
            let Some((evicted, first)) = tenants.evict(&self.draft, excess, branch) else {
                continue;
            };
            // A twin may leave from its first copy's operators, so it goes too, and returns after it.
            let is_waiting =
                (first < movable.len() - 1).then(|| queue.iter().position(|it| it.0 == evicted));
            let waiting = is_waiting.flatten().map(|at| queue.remove(at));
            let has_twin = self.draft.branches[evicted].taps[1] != NONE || waiting.is_some();
            for twin in (first..=usize::from(has_twin)).rev() {
                self.draft.release(evicted, twin);
                if movable.contains(&twin) {
                    queue.insert(queue.len() - 1, (evicted, twin));
                }
            }
            self.troubled.push(evicted);
        }
        queue
    }

    /// Reserves a branch's best route, or says which limit that passes. Nothing if slots or pins leave none.
    fn squeeze(
        &mut self,
        start: Start,
        [tolls, history]: [&Tolls; 2],
        search: &mut Search,
    ) -> Option<Result<(), Excess>> {
        let shortest = self.cx.fastest_to(self.draft.target_node(start.branch));
        let mut query = PathQuery::fastest(self.cx, start, &shortest, self.steps_left);
        (query.pricing.tolls, query.fines) = (Some(tolls), Some(history));
        query.overlooks = |excess| !matches!(excess, Excess::Slots { .. });
        let end = search.run(&self.draft, &query);
        self.steps_left = self.steps_left.saturating_sub(search.steps);
        Some(self.draft.reserve(start, &search.moves, end?))
    }
}

impl NodeStreams {
    fn enter(&mut self, draft: &Draft, (branch, twin): Stream) {
        for hop in draft.hops(draft.branches[branch].taps[twin]) {
            self.through.entry(hop.to).or_default().push_back((branch as u32, twin as u8));
        }
    }

    /// Prefers a stream that has not moved yet and whose origin has other links, and then a heavy one.
    fn evict(&mut self, draft: &Draft, excess: Excess, spared_branch: usize) -> Option<Stream> {
        let (node, link) = match excess {
            Excess::Bandwidth { link, .. } => (draft.network.edge(link).to, Some(link)),
            Excess::Capacity { node, .. } | Excess::Slots { node, .. } => (node, None),
            Excess::Border { .. } => return None,
        };
        let (through, mut compared) = (self.through.get_mut(&node)?, Vec::new());
        for _ in 0..through.len() {
            let entry = through.pop_front()?;
            let (branch, twin) = (entry.0 as usize, usize::from(entry.1));
            let tap = draft.branches[branch].taps[twin];
            let Some(hop) = draft.hops(tap).find(|hop| hop.to == node) else { continue };
            through.push_back(entry);
            if branch != spared_branch && link.is_none_or(|link| link == hop.link) {
                compared.push((branch, twin));
            }
            if compared.len() == COMPARED {
                break;
            }
        }
        let links = |branch: usize| draft.network.hops_from(draft.branches[branch].node).len();
        let has_choice = |branch: usize| {
            draft.network.is_complete || links(branch) > draft.branches[branch].reserved().count()
        };
        let rows = |(branch, twin): Stream| {
            let before =
                draft.onward(draft.branches[branch].taps[twin]).take_while(|it| it.node != node);
            let templates = before.map(|instance| draft.layout.template(instance.template));
            templates.fold(draft.branches[branch].rate, |rows, template| template.passes(0.0, rows))
        };
        let ease = |&stream: &Stream| {
            let moves =
                self.evictions.get(&stream).unwrap_or(&0) + u32::from(!has_choice(stream.0));
            (moves, !rows(stream).to_bits())
        };
        let evicted = compared.into_iter().min_by_key(ease)?;
        *self.evictions.entry(evicted).or_default() += 1;
        Some(evicted)
    }
}
