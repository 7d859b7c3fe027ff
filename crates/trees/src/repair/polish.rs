//! Optional moves, each of which must save at least the minimum gain.

use std::collections::BTreeSet;

use super::search::Search;
use super::state::State;
use crate::NO_PARENT;
use crate::anneal::bearing;

/// How many detoured nodes on each side of its bearing are first offered a node with new room.
const ASKED: usize = 48;
/// How many of those may fail to gain before the rest are left alone.
const FAILURES: usize = 8;
/// A sweep ends when a round moves nothing, which takes a handful.
const MOST_ROUNDS: usize = 32;

/// The nodes whose own link is a detour, by their bearing from the sink. It may be out of date,
/// which costs at most a move that is not made.
#[derive(Clone, Debug, Default)]
pub(super) struct Detours(BTreeSet<(u32, u32)>);

impl Detours {
    pub(super) fn note(&mut self, state: &State, node: u32, min_gain_ms: f64) {
        let entry = (Self::key(state, node), node);
        match detour_ms(state, node) > min_gain_ms {
            true => self.0.insert(entry),
            false => self.0.remove(&entry),
        };
    }

    fn around(&self, state: &State, node: u32, asked: usize) -> impl Iterator<Item = u32> {
        let key = (Self::key(state, node), 0);
        let (before, after) = (self.0.range(..key), self.0.range(key..));
        let round = after.chain(before);
        round.clone().take(asked).chain(round.rev().take(asked)).map(|&(_, node)| node)
    }

    fn key(state: &State, node: u32) -> u32 {
        let offset = |axis: &Vec<f64>| (axis[node as usize] - axis[state.sink as usize]) as f32;
        let [x, y] =
            [0, 1].map(|axis| state.network.nodes.space.axes.get(axis).map_or(0.0, offset));
        bearing(x, y).to_bits()
    }
}

/// What a node's own link adds to its direct latency.
fn detour_ms(state: &State, node: u32) -> f64 {
    match state.slot(node).parent {
        NO_PARENT => 0.0,
        parent => state.link_ms(node, parent) + state.direct_ms(parent) - state.direct_ms(node),
    }
}

impl Search<'_> {
    /// Moves a node if that makes it faster by the minimum gain, and saves that much for every
    /// node that moves. Keeps the batch within `most_moves`.
    pub(super) fn improve(&mut self, node: u32, most_moves: usize) -> bool {
        let (state, least_ms) =
            (&*self.state, self.preferences.min_gain_ms.max(self.preferences.tie_ms));
        let (latency_ms, before, mark) = (state.slot(node).latency_ms, state.totals, state.mark());
        let is_hopeless =
            state.network.measured().is_none() && latency_ms - state.direct_ms(node) < least_ms;
        if state.slot(node).parent == NO_PARENT || is_hopeless || before.moves >= most_moves {
            return false;
        }
        let parents: Vec<u32> = state.parts(node).map(|part| part.0).collect();
        self.state.rewire(node, &[]);
        parents.iter().for_each(|&parent| self.prune(parent));
        let hints = self.hints.len();
        self.hints.extend(parents);
        let usual_ms = std::mem::replace(&mut self.preferences.displacement_ms, least_ms);
        let is_attached = self.attach(node, 1);
        self.preferences.displacement_ms = usual_ms;
        self.hints.truncate(hints);
        let (after, state) = (self.state.totals, &*self.state);
        let pays = is_attached
            && state.slot(node).latency_ms <= latency_ms - least_ms
            && before.latency_ms - after.latency_ms
                >= least_ms * after.moves.saturating_sub(before.moves).max(1) as f64
            && after.moves <= most_moves;
        if !pays {
            self.state.roll_back(mark);
        }
        pays
    }

    /// Offers a node that has new room, or is in a new place, to those that it could serve.
    pub(super) fn attract(&mut self, host: u32, detours: &mut Detours, most_moves: usize) {
        let budget = self.budget();
        let mut asked = ASKED;
        while self.offer(host, detours, asked, most_moves) > FAILURES && self.state.work < budget {
            asked = asked.saturating_mul(2);
        }
    }

    /// When to stop looking. In a tree that is all wrong, each move shifts thousands of nodes.
    fn budget(&self) -> u64 {
        self.state.work + 100 * self.state.network.present as u64 + 2_000_000
    }

    /// Returns how many took the offer.
    fn offer(
        &mut self,
        host: u32,
        detours: &mut Detours,
        asked: usize,
        most_moves: usize,
    ) -> usize {
        let state = &*self.state;
        if state.room(host) == 0.0 {
            return 0;
        }
        let onward_ms =
            if self.is_idle(host) { state.direct_ms(host) } else { state.slot(host).latency_ms };
        let offer = |node: u32| {
            let slot = state.slot(node);
            let gain_ms = (slot.parent != NO_PARENT && node != host)
                .then(|| slot.latency_ms - onward_ms - state.link_ms(node, host))?;
            (gain_ms >= self.preferences.min_gain_ms && state.send(node) <= state.room(host))
                .then(|| (!(gain_ms * f64::from(slot.mass)).to_bits(), node))
        };
        let mut offers: Vec<(u64, u32)> = match self.scans_all() || host == state.sink {
            true => state.network.all().filter_map(offer).collect(),
            false => detours.around(state, host, asked).filter_map(offer).collect(),
        };
        offers.sort_unstable();
        offers.dedup();
        self.hints.push(host);
        let (mut taken, mut failures) = (0, 0);
        for (_, node) in offers {
            if self.improve(node, most_moves) {
                detours.note(self.state, node, self.preferences.min_gain_ms);
                taken += 1;
            } else if failures == FAILURES {
                break;
            } else {
                failures += 1;
            }
        }
        self.hints.pop();
        taken
    }

    /// Improves every node, those that carry most first, until none gains.
    pub(super) fn sweep(&mut self, most_moves: usize) {
        let budget = self.budget();
        for _ in 0..MOST_ROUNDS {
            // A node that is late only through those above it is left to them, unless measurements
            // may hold a shortcut.
            let (state, least_ms) = (&*self.state, self.preferences.min_gain_ms / 2.0);
            let may_gain = |&node: &u32| {
                state.network.measured().is_some() || detour_ms(state, node) >= least_ms
            };
            let mut nodes: Vec<u32> = state.network.all().filter(may_gain).collect();
            nodes.sort_by_key(|&node| !self.state.slot(node).mass);
            let gains = |&node: &u32| self.state.work < budget && self.improve(node, most_moves);
            if nodes.into_iter().filter(gains).count() == 0 {
                break;
            }
        }
    }
}
