//! Writes to the topology, and the repairs that follow from them.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use tributary_formats::{Contents, ScenarioFile};

use super::{Coordinator, Transaction};
use crate::catalog::Edit;
use crate::error::{Result, bad_input};
use crate::state::{Entry, Network, Overlay, Source, State};
use crate::views::{self, Changed};

/// Up to so many nodes, the answer to a change waits for the first queries to be compared with fresh placements.
const MOST_REVIEWED_AT_ONCE: usize = 2000;

type Loader<'a> = &'a dyn Fn(&str) -> std::result::Result<(String, Vec<u8>), String>;

impl Coordinator {
    /// Serves the operator's own files, whose tables `load` fetches. If the catalog was started
    /// from the same, it keeps the changes that were made since.
    ///
    /// The relative paths of sources and sinks start in `folder`, which must be absolute.
    pub fn adopt(&self, mut source: Source, folder: Option<&Path>, load: Loader) -> Result<()> {
        let file = source.read(&|path| load(path).map(|(_, bytes)| bytes).map_err(bad_input))?;
        let (network, mut turn) = (Network::new(&source, file)?, self.begin());
        let folder = folder.map(text_of);
        let has_moved = std::mem::replace(&mut turn.next.folder, folder.clone()) != folder;
        for warning in views::remarks(&network) {
            tracing::warn!(warning, "about the topology");
        }
        let same_file = |mut stored: Source| {
            // The same files may be reached by other paths.
            stored.topology.name.clone_from(&source.topology.name);
            let beside = [&mut stored.links, &mut stored.streams, &mut stored.rtt];
            for pair in beside.into_iter().zip([&source.links, &source.streams, &source.rtt]) {
                if let (Some(old), Some(new)) = pair {
                    old.name.clone_from(&new.name);
                }
            }
            stored == source
        };
        if turn.database.source()?.is_some_and(same_file) {
            return match has_moved {
                true => turn.commit(vec![Edit::Folder(folder)], &[]).map(drop),
                false => Ok(()),
            };
        }
        let network = turn.next.carry_overlay(network);
        let edits = vec![Edit::Topology(&source), Edit::Folder(folder)];
        turn.switch_to(network, edits, Vec::new()).map(drop)
    }

    /// The topology as it was read.
    pub fn topology_file(&self) -> Result<ScenarioFile> {
        Ok(self.state().network()?.workload.file().clone())
    }

    /// Serves a client's files, which may name only what the operator has allowed.
    pub(crate) fn upload(&self, mut source: Source) -> Result<Changed> {
        let allowed = &self.settings.allowed;
        let file = source.read(&|path| allowed.read(path))?;
        Contents::of(&file).connections.endpoints().try_for_each(|it| allowed.check(&it))?;
        let network = Network::new(&source, file)?;
        let warnings = views::remarks(&network);
        let (mut turn, folder) = (self.begin(), allowed.folder().map(text_of));
        turn.next.folder.clone_from(&folder);
        let network = turn.next.carry_overlay(network);
        turn.switch_to(network, vec![Edit::Topology(&source), Edit::Folder(folder)], warnings)
    }

    pub(crate) fn change(&self, text: &[u8]) -> Result<Changed> {
        let turn = self.begin();
        let batch = turn.next.network()?.parse_changes(text)?;
        if batch.changes.is_empty() {
            return Err(bad_input("the body holds no change"));
        }
        let network = turn.next.network()?.after(&batch.changes)?;
        let warnings = batch.warnings.into_iter().take(20).collect();
        turn.switch_to(network, vec![Edit::Changes(text)], warnings)
    }

    pub(crate) fn set_failed(&self, id: &str, has_failed: bool) -> Result<Changed> {
        let turn = self.begin();
        let before = turn.next.network()?;
        before.find(id)?;
        let (mut failed, mut overlay) = (before.failed_by_hand.clone(), before.overlay.clone());
        if has_failed {
            failed.insert(id.to_owned());
        } else {
            failed.remove(id);
            overlay.down.remove(id);
        }
        let network = before.failing(failed, overlay)?;
        turn.switch_to(network, Vec::new(), Vec::new())
    }
}

impl Transaction<'_> {
    pub(super) fn switch_to(
        mut self,
        network: Network,
        edits: Vec<Edit>,
        warnings: Vec<String>,
    ) -> Result<Changed> {
        let (started, coordinator) = (Instant::now(), self.coordinator);
        let touched = self.next.move_to(network)?;
        let state = self.commit_network(edits, &touched)?;
        let seconds = started.elapsed().as_secs_f64();
        if state.network()?.live.topology.node_count() <= MOST_REVIEWED_AT_ONCE {
            super::reviewer::review_some(&state);
        }
        let queries = touched.iter().map(|id| coordinator.view(&state.queries[id])).collect();
        let may_gain = |entry: &&Arc<Entry>| {
            entry.standing.as_ref().is_ok_and(|it| it.better.get().is_some_and(Option::is_some))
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
        let network = self.next.network()?.clone();
        let state =
            self.commit(edits.into_iter().chain([Edit::Failed(&network)]).collect(), touched)?;
        let nodes = network.live.topology.node_count();
        tracing::info!(nodes, queries_touched = touched.len(), "the topology has changed");
        Ok(state)
    }
}

impl State {
    /// Workers that are gone stay so under a new topology, if that leaves it a node.
    fn carry_overlay(&self, network: Network) -> Network {
        let down = self.network.as_ref().map(|old| old.overlay.down.clone());
        let down = down.filter(|down| !down.is_empty());
        let carried =
            down.and_then(|down| network.under(Overlay { down, ..Overlay::default() }).ok());
        carried.unwrap_or(network)
    }
}

fn text_of(folder: &Path) -> String {
    folder.to_string_lossy().into_owned()
}
