//! Keeps a tree valid and good while its network changes, at a cost that follows the change.

mod events;
mod mend;
mod on_links;
mod polish;
mod replan;
mod report;
mod review;
mod search;
mod state;
mod validity;

use tributary_model::{
    Change, Event, Failure, Limits, Message, NodeId, Progress, Topology, Tree, TreeLink,
};
use tributary_network::RepairError;
use tributary_network::changes::{ChangeApplier, Network, SINK_STAYS, bad_change};

use self::events::Touched;
pub use self::on_links::Linked;
use self::polish::Detours;
pub use self::report::{Move, Repair};
use self::review::LEAST_CREDIT;
use self::search::{Preferences, Search};
use self::state::State;
use crate::Effort;
use crate::anneal::PREFERRED_DEPTH;

/// Unless the user says otherwise, a move must save this share of the mean direct latency.
const MIN_GAIN_SHARE: f64 = 0.002;
/// A node that has to move displaces another only to save this many minimum gains.
const DISPLACEMENT_GAINS: f64 = 25.0;
/// The moves that each change earns for reviews. So a few changes never upset a whole tree.
const CREDIT_PER_CHANGE: usize = 3;

/// The warnings of a repair, or why it failed.
type Outcome = Result<Vec<Message>, RepairError>;

fn failed(failure: Failure) -> RepairError {
    match failure {
        Failure::Refused(refusal) => RepairError::Refused(refusal),
        other => RepairError::Unsuitable(other.to_string()),
    }
}

/// How to repair, with every value in range.
#[derive(Clone, Copy, Debug, Default)]
pub struct RepairSettings {
    /// Rules for the whole tree.
    pub limits: Limits,
    /// The most nodes that one batch may move.
    pub max_moves: Option<usize>,
    /// The latency that a move must save, unless a limit forces it.
    pub min_gain_ms: Option<f64>,
    /// The effort of a fresh placement, which is made where local moves are not enough.
    pub effort: Effort,
    /// The seed of such a placement.
    pub seed: u64,
}

/// A tree on coordinates or measurements, with its indexes.
#[derive(Clone, Debug)]
pub struct Live {
    state: State,
    applier: ChangeApplier,
    settings: RepairSettings,
    preferences: Preferences,
    detours: Detours,
    /// The moves that reviews may make, and how many the next one waits for.
    credit: usize,
    awaited_credit: usize,
    /// The tree's stretch at the last review.
    reviewed_stretch: f64,
}

impl Live {
    /// The tree must be valid.
    pub fn new(topology: Topology, tree: &Tree, settings: RepairSettings) -> Self {
        let links = replan::links(tree, |node| node as u32);
        let sink = tree.sink().index() as u32;
        Self::of(State::new(Network::new(topology), sink, settings.limits, &links), settings)
    }

    /// Lays an earlier tree, free of cycles and of impossible links, over today's network. It is
    /// valid only after [`reconcile`](Self::reconcile).
    pub fn carried_over(
        topology: Topology,
        sink: NodeId,
        (old, tree): (&Topology, &Tree),
        settings: RepairSettings,
    ) -> Self {
        let (mut network, sink) = (Network::new(topology), sink.index() as u32);
        let number =
            |node| network.number(old.id(node)).unwrap_or_else(|| network.reserve(old.id(node)));
        let numbers: Vec<u32> = old.nodes().map(number).collect();
        let mut links = replan::links(tree, |node| numbers[node]);
        links.retain(|link| link.0 != sink);
        for parts in links.chunk_by_mut(|a, b| a.0 == b.0) {
            if let [(node, _, load)] = parts {
                *load = network.nodes.sends(*node as usize);
            }
        }
        Self::of(State::new(network, sink, settings.limits, &links), settings)
    }

    fn of(state: State, settings: RepairSettings) -> Self {
        let preferences = Preferences::default();
        let (applier, detours) = Default::default();
        let mut live = Self {
            state,
            applier,
            settings,
            preferences,
            detours,
            credit: 0,
            awaited_credit: LEAST_CREDIT,
            reviewed_stretch: 0.0,
        };
        live.recompute();
        live
    }

    /// Applies all of these changes or none.
    pub fn apply(&mut self, changes: &[Change], progress: Progress) -> Result<Repair, RepairError> {
        let (mut touched, mut removed_sink) = (Touched::default(), 0);
        for (index, change) in changes.iter().enumerate() {
            let event = Event::of(change);
            if let Err(problem) = touched.apply(&mut self.applier, &mut self.state, event) {
                return self.finish(Err(bad_change(index, problem)));
            }
            if self.state.network.is_present(self.state.sink) {
                removed_sink = index + 1;
            }
        }
        if !self.state.network.is_present(self.state.sink) {
            let problem = SINK_STAYS.to_owned();
            return self.finish(Err(bad_change(removed_sink, problem)));
        }
        let outcome = self.repair(touched, changes.len(), progress);
        self.finish(outcome)
    }

    /// Repairs a tree that was [carried over](Self::carried_over), and makes the moves that pay.
    pub fn reconcile(&mut self, old_sink: &str, progress: Progress) -> Result<Repair, RepairError> {
        let (state, nodes) =
            (&self.state, (0..self.state.network.len() as u32).collect::<Vec<_>>());
        let is_change = |&&node: &&u32| {
            !state.network.is_present(node)
                || (state.carries(node) && state.parts(node).next().is_none())
        };
        let (changes, sink_moved) =
            (nodes.iter().filter(is_change).count(), state.network.id(state.sink) != old_sink);
        let touched = Touched { nodes, hopeful: Vec::new(), sink_moved, sweeps: true };
        let outcome = self.repair(touched, changes, progress);
        self.finish(outcome)
    }

    /// The network as it is now, and the tree on it.
    pub fn export(&self) -> (Topology, Tree) {
        let state = &self.state;
        let numbers = state.network.final_numbers();
        let id = |node: u32| NodeId::new(numbers[node as usize]);
        let links = |node| {
            let parts = state.parts(node).filter(|part| state.network.is_present(part.0));
            parts.map(move |(parent, load)| TreeLink::new(id(node), id(parent), load))
        };
        let tree = Tree::new(id(state.sink), state.network.all().flat_map(links).collect());
        (state.network.topology(), tree)
    }

    /// The ids of a node's parents, if there is such a node.
    pub fn parents(&self, id: &str) -> Option<impl Iterator<Item = &str>> {
        let network = &self.state.network;
        Some(self.state.parts(network.find(id)?).map(|(parent, _)| network.id(parent)))
    }

    fn search(&mut self) -> Search<'_> {
        Search { state: &mut self.state, preferences: self.preferences, hints: Vec::new() }
    }

    fn repair(&mut self, touched: Touched, changes: usize, progress: Progress) -> Outcome {
        let most_moves = self.settings.max_moves.unwrap_or(usize::MAX);
        if touched.sink_moved || self.preferences.tie_ms == 0.0 {
            self.recompute();
        }
        let warnings = self.make_valid(&touched.nodes, most_moves, progress)?;
        let mut search =
            Search { state: &mut self.state, preferences: self.preferences, hints: Vec::new() };
        let mut credit = CREDIT_PER_CHANGE * changes;
        if touched.sink_moved {
            credit += search.state.network.present;
        } else if touched.sweeps {
            progress(&"looking for moves that pay");
            let before = search.state.totals.moves;
            search.sweep(most_moves);
            // Each of those is the trace of a change that nobody reported.
            credit += CREDIT_PER_CHANGE * search.state.totals.moves.saturating_sub(before);
        } else {
            for &node in &touched.hopeful {
                search.improve(node, most_moves);
                search.attract(node, &mut self.detours, most_moves);
            }
        }
        self.review_if_due(&touched, credit, most_moves, progress);
        self.tidy(&touched.nodes);
        Ok(warnings)
    }

    /// Takes out the relays that the batch left without work, and notes the new detours.
    fn tidy(&mut self, touched: &[u32]) {
        let ends = |(&node, origin): (&u32, &state::Wiring)| {
            origin.iter().map(|part| part.0).chain([node]).collect::<Vec<_>>()
        };
        let former: Vec<u32> = self.state.origins.iter().flat_map(ends).collect();
        let mut search = self.search();
        former.into_iter().for_each(|node| search.prune(node));
        for &node in touched.iter().chain(self.state.origins.keys()) {
            self.detours.note(&self.state, node, self.preferences.min_gain_ms);
        }
    }

    /// Derives anew what depends on the whole tree.
    fn recompute(&mut self) {
        let state = &mut self.state;
        state.recount();
        let mean_ms = state.totals.direct_ms / state.totals.sources.max(1) as f64;
        let depth = match self.preferences.depth {
            0 => state.depth().max(PREFERRED_DEPTH),
            known => known,
        };
        let min_gain_ms = self.settings.min_gain_ms.unwrap_or(MIN_GAIN_SHARE * mean_ms);
        self.preferences = Preferences {
            min_gain_ms,
            displacement_ms: DISPLACEMENT_GAINS * min_gain_ms,
            tie_ms: 1e-5 * mean_ms,
            depth: self.settings.limits.max_depth.unwrap_or(depth),
        };
        self.reviewed_stretch = state.stretch();
        self.detours = Detours::default();
        state.network.all().for_each(|node| self.detours.note(state, node, min_gain_ms));
    }

    fn finish(&mut self, outcome: Outcome) -> Result<Repair, RepairError> {
        if outcome.is_err() {
            self.state.roll_back(0);
        }
        let repair = outcome.map(|warnings| Repair::of(&self.state, warnings));
        self.state.commit();
        // Nodes that left keep their numbers until they outnumber the others.
        if self.state.network.len() > 2 * self.state.network.present + 4096 {
            let (topology, tree) = self.export();
            *self = Self { credit: self.credit, ..Self::new(topology, &tree, self.settings) };
        }
        repair
    }
}
