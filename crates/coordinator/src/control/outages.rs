//! Which nodes and links have failed, and which have recovered.

use std::collections::BTreeSet;

use tributary_protocol::PeerReport;

use super::{Control, Ms, Probation, RepairKind, Run, Worker, WorkerState};
use crate::state::{Network, NetworkLog, Overlay};

/// Workers that go within this time of each other cause one repair.
const GATHER: Ms = 100;

#[derive(Default)]
pub(super) struct Outages {
    nodes: Probation<String>,
    links: Probation<(String, String)>,
    /// The nodes that were down at the last look.
    was_down: BTreeSet<String>,
    /// Those that were out otherwise. Nothing before the first look.
    pub(super) others: Option<BTreeSet<String>>,
}

impl Worker {
    pub(super) fn peer(&self, node: &str) -> Option<&PeerReport> {
        self.report.peers.iter().find(|peer| peer.node == node)
    }
}

impl Control {
    /// A node that was restored by hand is planned with again, as if it had never had a worker.
    pub(super) fn forget_restored(&mut self, Overlay { down, .. }: &Overlay) {
        for node in std::mem::replace(&mut self.outages.was_down, down.clone()).difference(down) {
            if self.roster.live(node).is_none() && self.roster.0.remove(node).is_some() {
                self.unsaved.workers = true;
                self.note_repair(RepairKind::NodeBack, node, "it was restored by hand");
            }
        }
    }

    pub(super) fn review_nodes(&mut self, log: &NetworkLog, next: &mut Overlay) {
        let (down, now) = (&log.failures.overlay.down, self.now);
        let is_alive =
            |node| self.roster.live(node).is_some_and(|it| it.state == WorkerState::Alive);
        let out = down.iter().map(|node| (node, is_alive(node.as_str()))).collect();
        // No other node can stand in for a source's, so keeping it out would only lose its rows.
        let with_sources: BTreeSet<_> =
            self.runs.values().filter(|_| !down.is_empty()).flat_map(Run::source_nodes).collect();
        down.iter()
            .filter(|node| with_sources.contains(node.as_str()))
            .for_each(|node| self.outages.nodes.pardon(node));
        for node in self.outages.nodes.review(&out, now, self.times.hold_down) {
            next.down.remove(&node);
        }
        let gone = self.roster.0.iter().filter(|(node, worker)| {
            worker.state == WorkerState::Gone
                && !down.contains(*node)
                && !log.base.has_sink_on(node)
        });
        // A topology without sinks must keep a node too.
        let gone: Vec<_> = gone.take(log.size.live_nodes - 1).collect();
        if gone.iter().any(|(_, worker)| now - worker.gone_since >= GATHER) {
            next.down.extend(gone.into_iter().map(|(node, _)| node.clone()));
        }
    }

    pub(super) fn review_links(&mut self, network: &Network, before: &Overlay, next: &mut Overlay) {
        let answers = |(from, to): &(String, String)| {
            let sender = self.roster.live(from).filter(|it| it.state == WorkerState::Alive);
            let peer = sender.and_then(|sender| sender.peer(to));
            peer.is_some_and(|it| it.rtt_ms.is_some() && it.silent_ms < self.times.cut / 2)
        };
        let out = before.cut.iter().map(|link| (link, answers(link))).collect();
        for link in self.outages.links.review(&out, self.now, self.times.hold_down) {
            next.cut.remove(&link);
        }
        next.cut.retain(|(from, to)| [from, to].iter().all(|it| self.roster.0.contains_key(*it)));
        for (from, sender) in self.roster.0.iter().filter(|(_, worker)| worker.is_live()) {
            for peer in sender.report.peers.iter().filter(|peer| self.is_cut(sender, peer)) {
                let link = (from.clone(), peer.node.clone());
                let mut newest =
                    self.runs.values().filter_map(|run| run.epochs.last()?.plan.as_ref());
                let is_used = newest.any(|plan| plan.lowered.links.contains_key(&link));
                // A query that waits may still use a link that the topology has lost.
                if is_used && self.latency_ms(network, from, &peer.node).is_some() {
                    next.cut.insert(link);
                }
            }
        }
    }

    /// Only the silence counts during which both ends kept reporting. So a peer that is dying, or
    /// has just resumed, does not pass for a cut link.
    fn is_cut(&self, sender: &Worker, peer: &PeerReport) -> bool {
        let Some(receiver) = self.roster.live(&peer.node) else { return false };
        let both_since = sender.steady_since.max(receiver.steady_since);
        let witnessed = sender.heard.saturating_sub(both_since);
        let is_connecting = peer.rtt_ms.is_none() || peer.silent_ms > witnessed;
        let [ours, theirs] = [sender, receiver].map(|worker| worker.times(&self.times));
        let most =
            if is_connecting { ours.connect.max(theirs.connect) } else { ours.cut.max(theirs.cut) };
        peer.silent_ms.min(witnessed) > most && receiver.heard + most / 2 >= sender.heard
    }
}
