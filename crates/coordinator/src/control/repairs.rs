//! What monitoring has done and why, in words, for the queries that it concerns.

use tributary_model::wording::{amount, quoted};

use super::{Control, Repair};
use crate::state::Overlay;

const MAX_REPAIRS: usize = 100;

impl Control {
    /// The network has changed from one overlay to another.
    pub(crate) fn note_repairs(&mut self, before: &Overlay, after: &Overlay) {
        let departure =
            |node| self.roster.0.get(node).map_or("its worker is gone", |it| it.departure());
        let mut all: Vec<(&String, String)> = Vec::new();
        all.extend(after.down.difference(&before.down).map(|node| (node, departure(node).into())));
        all.extend(
            before.down.difference(&after.down).map(|node| (node, "its worker is back".into())),
        );
        all.extend(
            after.cut.difference(&before.cut).map(|(from, to)| (from, self.link_trouble(from, to))),
        );
        all.extend(
            before
                .cut
                .difference(&after.cut)
                .map(|(from, to)| (from, format!("the link to {} answers again", quoted(to)))),
        );
        all.extend(
            after
                .stranded
                .difference(&before.stranded)
                .map(|node| (node, "it has no route to a sink".into())),
        );
        let lowered =
            after.limits.iter().filter(|(node, limit)| before.limits.get(*node) != Some(limit));
        all.extend(lowered.map(|(node, &limit)| {
            (node, format!("it is overloaded, so plans give it {} rows/s", amount(limit)))
        }));
        all.into_iter().for_each(|(node, cause)| self.note_repair(node, &cause));
        self.counts.repairs += 1;
    }

    pub(super) fn note_repair(&mut self, node: &str, cause: &str) {
        tracing::info!(node, cause, "monitoring has found a change");
        for run in self.runs.values_mut().filter(|run| run.outcome.is_none()) {
            if run.tally.parts.contains_key(node) || run.source_nodes().any(|it| it == node) {
                run.repairs.push_back(Repair {
                    at_ms: self.wall_ms,
                    node: node.into(),
                    cause: cause.into(),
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
