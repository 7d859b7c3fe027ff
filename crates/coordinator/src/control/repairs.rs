//! What monitoring has done and why, in words, for the queries that it concerns.

use std::collections::BTreeSet;

use tributary_model::wording::{amount, quoted};

use super::{Control, Repair, RepairKind, WorkerState};
use crate::state::{NetworkLog, Overlay};

const MAX_REPAIRS: usize = 100;

impl Control {
    /// The network has changed from one overlay to another.
    pub(crate) fn note_repairs(&mut self, before: &Overlay, after: &Overlay) {
        use RepairKind::{LinkBack, LinkCut, NoRoute, NodeBack, NodeLost, Overload};
        let departure =
            |node| self.roster.0.get(node).map_or("its worker is gone", |it| it.departure());
        let mut all: Vec<(RepairKind, &String, String)> = Vec::new();
        all.extend(
            after
                .down
                .difference(&before.down)
                .map(|node| (NodeLost, node, departure(node).into())),
        );
        all.extend(
            before
                .down
                .difference(&after.down)
                .map(|node| (NodeBack, node, "its worker is back".into())),
        );
        for (from, to) in after.cut.difference(&before.cut) {
            all.push((LinkCut, from, self.link_trouble(from, to)));
        }
        for (from, to) in before.cut.difference(&after.cut) {
            all.push((LinkBack, from, format!("the link to {} answers again", quoted(to))));
        }
        for node in after.stranded.difference(&before.stranded) {
            all.push((NoRoute, node, "it has no route to a sink".into()));
        }
        for (node, &limit) in after.limits.iter().filter(|it| before.limits.get(it.0) != Some(it.1))
        {
            all.push((
                Overload,
                node,
                format!("it is overloaded, so plans give it {} rows/s", amount(limit)),
            ));
        }
        all.into_iter().for_each(|(kind, node, cause)| self.note_repair(kind, node, &cause));
        self.counts.repairs += 1;
    }

    /// What no overlay has: the nodes that were failed by hand, and the sinks whose worker is gone.
    pub(super) fn note_failures(&mut self, log: &NetworkLog) {
        let gone = self
            .roster
            .0
            .iter()
            .filter(|it| it.1.state == WorkerState::Gone && log.base.has_sink_on(it.0));
        let all: BTreeSet<String> =
            gone.map(|it| it.0).chain(&log.failures.by_hand).cloned().collect();
        let Some(before) = self.outages.others.replace(all.clone()) else { return };
        for node in all.difference(&before) {
            let gone = self.roster.0.get(node).filter(|_| !log.failures.by_hand.contains(node));
            self.note_repair(
                RepairKind::NodeLost,
                node,
                gone.map_or("it was failed by hand", |it| it.departure()),
            );
        }
        for node in before.difference(&all) {
            let cause = if log.base.has_sink_on(node) {
                "its worker is back"
            } else {
                "it was restored by hand"
            };
            self.note_repair(RepairKind::NodeBack, node, cause);
        }
    }

    pub(super) fn note_repair(&mut self, kind: RepairKind, node: &str, cause: &str) {
        tracing::info!(node, cause, "monitoring has found a change");
        for run in self.runs.values_mut().filter(|run| run.outcome.is_none()) {
            if run.tally.parts.contains_key(node) || run.source_nodes().any(|it| it == node) {
                let (at_ms, node, cause) = (self.wall_ms, node.into(), cause.into());
                run.repairs.push_back(Repair {
                    at_ms,
                    node,
                    cause,
                    kind: Some(kind),
                    is_open: true,
                    took_ms: None,
                });
                run.repairs.drain(..run.repairs.len().saturating_sub(MAX_REPAIRS));
                run.has_news = true;
            }
        }
    }

    /// With what the sender says of it.
    pub(super) fn link_trouble(&self, from: &str, to: &str) -> String {
        let peer = self.roster.0.get(from).and_then(|sender| sender.peer(to));
        let problem = peer.and_then(|peer| peer.problem.as_deref()).unwrap_or("it does not answer");
        format!("{} cannot reach {}: {problem}", quoted(from), quoted(to))
    }

    /// What is wrong with the first few links that are cut, if any is.
    pub(crate) fn cut_links(&self) -> Option<String> {
        let log = self.log.upgrade()?;
        let troubles =
            log.failures.overlay.cut.iter().take(3).map(|(from, to)| self.link_trouble(from, to));
        troubles.reduce(|all, next| format!("{all}; and {next}"))
    }
}
