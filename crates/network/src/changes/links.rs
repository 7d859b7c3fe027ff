//! The links of a network while a batch changes them.

use std::sync::Arc;

use foldhash::HashMap;
use tributary_model::{Edge, Event, EventKind, Graph, MAX_EDGES, MAX_LATENCY_MS};

use super::Checked;
use super::applier::within;

/// The latency of a new link, unless its change gives one.
const USUAL_LATENCY_MS: f64 = 1.0;

/// A graph, and the changes to its links that are not yet written into it.
#[derive(Clone, Debug)]
pub struct Links {
    before: Arc<Graph>,
    /// Each link that changed, and when. One that was removed has an infinite latency.
    changed: HashMap<(u32, u32), (Edge, usize)>,
    /// When each node last lost all its links.
    cut_at: HashMap<u32, usize>,
    /// Counts changes. The links of `before` date from 0.
    now: usize,
}

impl Links {
    pub(super) fn new(before: Arc<Graph>) -> Self {
        Self { before, changed: HashMap::default(), cut_at: HashMap::default(), now: 0 }
    }

    /// Removes all links from and to a node.
    pub(super) fn cut(&mut self, node: u32) {
        self.now += 1;
        self.cut_at.insert(node, self.now);
    }

    /// Adds, updates or removes the link from the event's node to `receiver`.
    pub(super) fn change(&mut self, ends: (u32, u32), receiver: &str, event: &Event) -> Checked {
        let (from, to) = ends;
        let (sender, is_new) = (&event.id, matches!(event.kind, EventKind::AddLink(_)));
        let mut edge = match self.find(from, to) {
            Some(edge) => edge,
            None if from == to => {
                return Err(format!("a link cannot lead from {sender:?} to itself"));
            }
            None if !is_new => {
                let hint = self.find(to, from).map_or("", |_| ", only one the other way");
                return Err(format!("there is no link from {sender:?} to {receiver:?}{hint}"));
            }
            None if self.before.edges().len() + self.changed.len() >= MAX_EDGES => {
                return Err(format!("a topology holds at most {MAX_EDGES} links"));
            }
            None => Edge { from, to, latency_ms: USUAL_LATENCY_MS, bandwidth_mbps: f64::INFINITY },
        };
        edge.latency_ms = match event.link.latency_ms.unwrap_or(edge.latency_ms) {
            f64::INFINITY => f64::INFINITY,
            latency_ms => within("latency", latency_ms, MAX_LATENCY_MS)?,
        };
        let bandwidth_mbps = event.link.bandwidth_mbps.unwrap_or(edge.bandwidth_mbps);
        edge.bandwidth_mbps = within("bandwidth", bandwidth_mbps, f64::INFINITY)?;
        self.now += 1;
        self.changed.insert((from, to), (edge, self.now));
        Ok(())
    }

    /// The links as they are now, between `nodes` nodes that are renumbered by `numbers`.
    pub(super) fn graph(&self, nodes: usize, numbers: &[u32]) -> Arc<Graph> {
        if self.now == 0 && nodes == self.before.node_count() {
            return Arc::clone(&self.before);
        }
        let is_kept = |edge: &&Edge| !self.changed.contains_key(&(edge.from, edge.to));
        let kept = self.before.edges().iter().filter(is_kept);
        let all = kept.map(|&edge| (edge, 0)).chain(self.changed.values().copied());
        let renumbered = |(edge, _): (Edge, usize)| Edge {
            from: numbers[edge.from as usize],
            to: numbers[edge.to as usize],
            ..edge
        };
        Arc::new(Graph::new(nodes, all.filter(|dated| self.holds(dated)).map(renumbered).collect()))
    }

    fn find(&self, from: u32, to: u32) -> Option<Edge> {
        let old = || {
            let is_old = (from as usize) < self.before.node_count();
            Some((self.before.edges()[is_old.then(|| self.before.find(from, to))?? as usize], 0))
        };
        let dated = self.changed.get(&(from, to)).copied().or_else(old);
        dated.filter(|dated| self.holds(dated)).map(|(edge, _)| edge)
    }

    fn holds(&self, &(edge, since): &(Edge, usize)) -> bool {
        let was_cut = |end| self.cut_at.get(&end).is_some_and(|&at| at > since);
        edge.latency_ms.is_finite() && !was_cut(edge.from) && !was_cut(edge.to)
    }
}
