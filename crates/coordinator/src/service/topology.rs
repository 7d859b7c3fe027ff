//! Writes to the topology, and the repairs that follow from them.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use tributary_formats::{Contents, ScenarioFile};

use super::{Coordinator, Transaction};
use crate::allowed::Allowed;
use crate::catalog::Edit;
use crate::error::{ApiError, Result, bad_input};
use crate::state::{Entry, Loader, Network, NetworkLog, Reach, Source, State};
use crate::views::{self, Changed, Replacement};

/// Up to so many nodes, the answer to a change waits for the first queries to be compared with fresh placements.
const MOST_REVIEWED_AT_ONCE: usize = 2000;

impl Coordinator {
    /// Serves the operator's own files, whose tables `load` fetches. If the catalog was started
    /// from the same, it keeps the changes that were made since.
    ///
    /// The relative paths of sources and sinks start in `folder`, which must be absolute.
    pub fn adopt(&self, mut source: Source, folder: Option<&Path>, load: Loader) -> Result<()> {
        let file = source.read_with(load)?;
        let (origin, mut turn) = (source.origin(), self.begin());
        let is_known = turn.next.adopted.contains(&origin.fingerprint)
            && (self.lease.is_some() || turn.next.origin != origin);
        if is_known || self.has_taken_over && turn.next.log.is_some() {
            if turn.next.origin != origin {
                tracing::warn!(
                    "the catalog keeps its topology, which is from other files; `tributary apply` brings these in"
                );
            }
            return Ok(());
        }
        let (network, mut edits) = (Network::new(&source, file)?, turn.adopt(origin.fingerprint));
        for warning in views::remarks(&network) {
            tracing::warn!(warning, "about the topology");
        }
        if turn.next.origin == origin {
            turn.next.folder = folder.map(|it| it.to_string_lossy().into_owned());
            let has_moved = turn.next.folder != self.state().folder;
            edits.extend(has_moved.then(|| Edit::Folder(turn.next.folder.clone())));
            return turn.commit(edits, &[]).map(drop);
        }
        let log = turn.next.start_from(&source, folder, network);
        edits.extend([Edit::Topology(&source), Edit::Folder(turn.next.folder.clone())]);
        edits.extend(turn.forget_applied());
        turn.switch_to(log, edits, Vec::new()).map(drop)
    }

    /// A shared catalog takes each thing from a command line once. Otherwise a change of leader would undo later writes.
    pub(super) fn has_adopted(&self, fingerprint: u64) -> bool {
        self.lease.is_some() && self.state().adopted.contains(&fingerprint)
    }

    /// Logs why something from the command line was not taken up. A standby leads all the same.
    pub fn leads_without(&self, problem: &ApiError) {
        tracing::warn!(fence = self.fence(), cause = %problem, "this coordinator leads without all that its command line asks for");
    }

    /// The topology as it was read.
    pub fn topology_file(&self) -> Result<ScenarioFile> {
        Ok(self.state().log()?.base.workload.file().clone())
    }

    /// Serves a client's files.
    pub(crate) fn upload(&self, mut source: Source) -> Result<Changed> {
        let network = self.read_upload(&mut source)?;
        let (warnings, mut turn) = (views::remarks(&network), self.begin());
        let log = turn.next.start_from(&source, self.settings.allowed.folder(), network);
        let mut edits = vec![Edit::Topology(&source), Edit::Folder(turn.next.folder.clone())];
        edits.extend(turn.forget_applied());
        turn.switch_to(log, edits, warnings)
    }

    /// What [`upload`](Self::upload) would do now.
    pub(crate) fn try_uploading(&self, mut source: Source) -> Result<Replacement> {
        let (network, mut next) = (self.read_upload(&mut source)?, State::clone(&self.state()));
        let log = next.start_from(&source, None, network);
        let touched = next.move_to(log)?;
        Replacement::of(&self.state(), &next, &touched)
    }

    fn read_upload(&self, source: &mut Source) -> Result<Network> {
        let allowed = &self.settings.allowed;
        let file = source.read(&|path| allowed.read(path))?;
        source.is_plan_only &=
            Contents::of(&file).connections.endpoints().any(|it| allowed.check(&it).is_err());
        if source.is_plan_only {
            Network::new(source, file)
        } else {
            uploaded(source, file, allowed)
        }
    }

    pub(crate) fn change(&self, text: &[u8]) -> Result<Changed> {
        let turn = self.begin();
        let batch = turn.next.log()?.base.parse_changes(text)?;
        if batch.changes.is_empty() {
            return Err(bad_input("the body holds no change"));
        }
        let log = turn.next.log()?.after(&batch.changes)?;
        turn.change_to(log, text, batch.warnings.into_iter().take(20).collect())
    }

    pub(crate) fn set_failed(&self, id: &str, has_failed: bool) -> Result<Changed> {
        let turn = self.begin();
        let before = turn.next.log()?;
        before.around([id])?.find(id)?;
        let mut failures = before.failures.clone();
        if has_failed {
            failures.by_hand.insert(id.to_owned());
        } else {
            failures.by_hand.remove(id);
            failures.overlay.down.remove(id);
        }
        let log = before.failing(failures)?;
        turn.switch_to(log, Vec::new(), Vec::new())
    }
}

/// A client's files may name only what the operator has allowed.
pub(super) fn uploaded(source: &Source, file: ScenarioFile, allowed: &Allowed) -> Result<Network> {
    Contents::of(&file).connections.endpoints().try_for_each(|it| allowed.check(&it))?;
    Network::new(source, file)
}

impl Transaction<'_> {
    /// In a folder, the files that `apply` has seen count only until the topology is replaced in another way.
    fn forget_applied(&mut self) -> Option<Edit<'static>> {
        let had_some =
            self.coordinator.lease.is_none() && !std::mem::take(&mut self.next.adopted).is_empty();
        had_some.then(|| Edit::Adopted(Vec::new()))
    }

    pub(super) fn adopt(&mut self, fingerprint: u64) -> Vec<Edit<'static>> {
        if self.coordinator.lease.is_none() {
            return Vec::new();
        }
        self.next.adopted.push(fingerprint);
        vec![Edit::Adopted(self.next.adopted.clone())]
    }

    /// `batch` is what has made the log.
    pub(super) fn change_to(
        mut self,
        log: (NetworkLog, Reach),
        batch: &[u8],
        warnings: Vec<String>,
    ) -> Result<Changed> {
        (self.next.has_changes, self.next.stored_batches) = (true, self.next.stored_batches + 1);
        self.switch_to(log, vec![Edit::Changes(batch)], warnings)
    }

    fn switch_to(
        mut self,
        log: (NetworkLog, Reach),
        edits: Vec<Edit>,
        warnings: Vec<String>,
    ) -> Result<Changed> {
        let (started, coordinator) = (Instant::now(), self.coordinator);
        let touched = self.next.move_to(log)?;
        let state = self.commit_network(edits, &touched)?;
        let seconds = started.elapsed().as_secs_f64();
        if state.log()?.size.live_nodes <= MOST_REVIEWED_AT_ONCE {
            super::reviewer::review_some(&state);
        }
        let queries = touched.iter().map(|id| coordinator.view(&state.queries[id])).collect();
        let may_gain = |entry: &&Arc<Entry>| {
            entry
                .standing
                .as_ref()
                .is_ok_and(|it| it.review.at(state.topology_revision).flatten().is_some())
        };
        let improvable = state.queries.values().filter(may_gain).map(|entry| entry.id).collect();
        Ok(Changed {
            topology_revision: state.topology_revision,
            queries,
            improvable,
            warnings,
            seconds,
        })
    }

    /// Also stores what has failed in the next state's network.
    pub(super) fn commit_network(self, edits: Vec<Edit>, touched: &[u64]) -> Result<Arc<State>> {
        let log = self.next.log()?.clone();
        let state =
            self.commit(edits.into_iter().chain([Edit::Failed(&log.failures)]).collect(), touched)?;
        let nodes = log.size.live_nodes;
        tracing::info!(nodes, queries_touched = touched.len(), "the topology has changed");
        Ok(state)
    }
}
