//! How a run takes over from the one before, after an edit, and what it does about sources that have left.

use tributary_model::wording::quoted;
use tributary_protocol::{END, Gap, Inherited, Predecessor};

use super::Run;
use crate::control::{Deployable, DeploymentState, Feed, Lowered, Roster, Succession};

/// Results that are further ahead of the clock than this came of a wrong timestamp.
const FAR_AHEAD_MS: u64 = 120_000;

impl Run {
    /// Makes this the run that a plan belongs to, and returns the plan as that takes it. Nothing while the
    /// sink may still write for the run before.
    pub(in crate::control) fn admit(
        &mut self,
        plan: Lowered,
        roster: &Roster,
        wall_ms: u64,
    ) -> Option<Lowered> {
        if let Some(admitted) = self.identity.admit(&plan) {
            let is_live = plan.sources.iter().any(|feed| feed.duty.spec.input.is_live());
            let is_spoilt =
                self.tally.ends().any(|end| (wall_ms + FAR_AHEAD_MS..END).contains(&end));
            if !std::mem::replace(&mut self.is_guarded, true) && is_live && is_spoilt {
                let succession = self.identity.renewal();
                self.hand_over(succession, self.tally.ends().map(|end| end.min(wall_ms)).collect());
                self.inherited.iter_mut().for_each(|it| it.writer = None);
                self.tally.add_notice(&self.sink, "a wrong timestamp had closed all windows far into the future; they begin again from now".into());
            }
            return Some(admitted);
        }
        match self.identity.succession(&plan).filter(|_| self.started_ms.is_some()) {
            Some(succession) if !self.wind_down(roster, succession.keeps_sink) => return None,
            Some(succession) => self.hand_over(succession, self.ends()),
            None => *self = Self { member: self.member.take(), ..Self::new(self.query) },
        }
        Some(self.identity.admit(&plan).unwrap_or(plan))
    }

    /// How far its last windows are written. It may be edited again before it has written any.
    pub(in crate::control) fn ends(&self) -> Vec<u64> {
        let own: Vec<_> = self.tally.ends().collect();
        self.inherited.clone().filter(|_| own.is_empty()).map_or(own, |it| it.ends)
    }

    /// Stops all epochs, and says whether the sink's progress is final.
    pub(super) fn wind_down(&mut self, roster: &Roster, waits_for_sink: bool) -> bool {
        let had_epochs = self.listed().next().is_some();
        self.has_news |= had_epochs;
        (self.epochs, self.preparing, self.revisions.running) = (Vec::new(), None, None);
        self.close_log(DeploymentState::RolledBack, None, Some("the query has changed".into()));
        let part = roster.live(&self.sink).and_then(|worker| worker.run(self.id()));
        part.is_none_or(|it| {
            it.tasks.is_empty()
                && !(waits_for_sink && it.sink.as_ref().is_some_and(|sink| sink.is_draining))
        })
    }

    pub(super) fn hand_over(
        &mut self,
        Succession { identity, origins, keeps_sink, keeps_windows }: Succession,
        ends: Vec<u64>,
    ) {
        let (old, written) = (
            std::mem::replace(self, Self::new(self.query)),
            ends.iter().max().copied().unwrap_or(0),
        );
        // One that is edited again before it has begun passes its own predecessor on.
        let earlier = old.inherited.as_ref().filter(|_| old.began_ms.is_none());
        self.tally = old.tally.bequest(&origins, keeps_sink, earlier.is_none());
        let writer = match earlier {
            None => Some(Predecessor { run: old.id(), origins: origins.into_iter().collect() }),
            Some(earlier) => earlier.writer.clone().map(|mut it| {
                it.origins.retain_mut(|(_, own)| origins.get(own).map(|new| *own = *new).is_some());
                it
            }),
        };
        let writer = writer.filter(|_| keeps_sink);
        let group = earlier.and_then(|it| it.group);
        (self.identity, self.inherited) = (identity, Some(Inherited { ends, writer, group }));
        self.lineage = keeps_windows.then(|| old.lineage());
        self.revisions = if keeps_windows { old.revisions } else { old.revisions.after(written) };
        (self.started_ms, self.highest_epoch, self.sink, self.sources) =
            (old.started_ms, old.highest_epoch, old.sink, old.sources);
        (self.deployments, self.repairs, self.removed) =
            (old.deployments, old.repairs, old.removed);
        (self.member, self.former, self.has_news) = (old.member, old.former, true);
    }

    /// A new epoch starts empty, and a source that has left cannot give it its rows again.
    pub(super) fn note_removed_sources(&mut self, plan: &Deployable, is_first: bool) {
        let key = |feed: &Feed| [&feed.stream, &feed.node, &feed.duty.name].map(String::clone);
        let before =
            std::mem::replace(&mut self.sources, plan.lowered.sources.iter().map(key).collect());
        for [stream, node, name] in
            before.difference(&self.sources).filter(|_| !is_first && !plan.lowered.is_group)
        {
            // A revision of the written windows would lose its rows too.
            self.revisions.floor = self.tally.ends().fold(self.revisions.floor, u64::max);
            self.removed.retain(|gap| gap.source != *name);
            self.removed.push(Gap {
                source: name.clone(),
                first_end: 0,
                last_end: self.tally.last_end,
            });
            let (stream, name) = (quoted(stream), quoted(name));
            let text = format!(
                "the source of {stream} on {name} was removed; results that were not yet written, as of open windows, miss its rows"
            );
            tracing::warn!(query = self.query, "{text}");
            self.tally.add_notice(node, text);
        }
    }
}
