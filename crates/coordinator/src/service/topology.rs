//! Writes to the topology, and the repairs that follow from them.

use std::time::Instant;

use tributary_engine::PlanFile;
use tributary_formats::{Contents, PlanFormat};

use super::{Coordinator, Turn};
use crate::catalog::{Edit, QueryRow};
use crate::network::Network;
use crate::problem::{Result, bad_input, internal};
use crate::source::Source;
use crate::state::{Earlier, Entry};
use crate::views::{self, Changed};

type Loader<'a> = &'a dyn Fn(&str) -> std::result::Result<(String, Vec<u8>), String>;

impl Coordinator {
    /// Serves the operator's own files, whose tables `load` fetches. If the catalog was started
    /// from the same, it keeps the changes that were made since.
    pub fn adopt(&self, mut source: Source, load: Loader) -> Result<()> {
        let file = source.read(&|path| load(path).map(|(_, bytes)| bytes).map_err(bad_input))?;
        let (network, turn) = (Network::new(&source, file)?, self.turn());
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
            return Ok(());
        }
        turn.switch_to(network, Some(Edit::Topology(&source)), Vec::new()).map(drop)
    }

    /// Serves a client's files, which may name only what the operator has allowed.
    pub(crate) fn upload(&self, mut source: Source) -> Result<Changed> {
        let allowed = &self.settings.allowed;
        let file = source.read(&|path| allowed.read(path))?;
        Contents::of(&file).connections.endpoints().try_for_each(|it| allowed.check(&it))?;
        let network = Network::new(&source, file)?;
        let warnings = views::remarks(&network);
        self.turn().switch_to(network, Some(Edit::Topology(&source)), warnings)
    }

    pub(crate) fn change(&self, text: &[u8]) -> Result<Changed> {
        let turn = self.turn();
        let batch = turn.next.network()?.parse_changes(text)?;
        if batch.changes.is_empty() {
            return Err(bad_input("the body holds no change"));
        }
        let network = turn.next.network()?.after(&batch.changes)?;
        let warnings = batch.warnings.into_iter().take(20).collect();
        turn.switch_to(network, Some(Edit::Changes(text)), warnings)
    }

    pub(crate) fn set_failed(&self, id: &str, has_failed: bool) -> Result<Changed> {
        let turn = self.turn();
        let before = turn.next.network()?;
        before.find(id)?;
        let mut failed = before.failed_ids();
        if has_failed {
            failed.insert(id.to_owned());
        } else {
            failed.remove(id);
        }
        let network = before.failing(&failed)?;
        turn.switch_to(network, None, Vec::new())
    }
}

impl Turn<'_> {
    fn switch_to(
        mut self,
        network: Network,
        edit: Option<Edit>,
        warnings: Vec<String>,
    ) -> Result<Changed> {
        let (started, nodes) = (Instant::now(), network.live.topology.node_count());
        let edits = edit.into_iter().chain([Edit::Failed(network.failed_ids())]).collect();
        let earlier = self.next.queries.values().map(|it| earlier(it)).collect::<Result<_>>()?;
        let touched = self.next.settle(network, earlier)?;
        let state = self.commit(edits, &touched)?;
        tracing::info!(nodes, queries_touched = touched.len(), "the topology has changed");
        let queries = touched.iter().map(|id| views::Query::of(&state.queries[id])).collect();
        let seconds = started.elapsed().as_secs_f64();
        Ok(Changed { revision: state.topology_revision, queries, warnings, seconds })
    }
}

/// A plan's file names nodes by their ids, which outlast a change as their numbers do not.
fn earlier(entry: &Entry) -> Result<Earlier> {
    let bytes = entry.standing.as_ref().ok().map(|it| it.file(PlanFormat::Json)).transpose()?;
    let plan = bytes.map(|bytes| PlanFile::parse("the plan", bytes)).transpose();
    Ok(Earlier { id: entry.id, row: QueryRow::of(entry), plan: plan.map_err(internal)? })
}
