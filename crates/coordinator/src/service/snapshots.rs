//! Stores a snapshot of the topology in place of its changes, so that a start need not replay them all.

use super::Coordinator;
use crate::catalog::Edit;
use crate::error::Result;
use crate::state::snapshot;

/// A snapshot is due after so many batches, and one more for so many nodes. Replaying those costs a part of reading the files.
const LEAST_BATCHES: usize = 1000;
const NODES_PER_BATCH: usize = 50;

impl Coordinator {
    /// Other writes wait only while it is stored.
    pub(crate) fn take_snapshot_if_due(&self) -> Result<()> {
        let then = self.state();
        let Some(log) = then
            .log
            .as_ref()
            .filter(|it| then.stored_batches >= LEAST_BATCHES + it.size.nodes / NODES_PER_BATCH)
        else {
            return Ok(());
        };
        let (bytes, mut turn) = (snapshot::encode(&log.whole().whole)?, self.begin());
        if !std::ptr::eq(turn.next.log()?.base.workload.file(), log.base.workload.file()) {
            return Ok(());
        }
        turn.next.stored_batches -= then.stored_batches;
        turn.commit(vec![Edit::Snapshot(&bytes, then.stored_batches)], &[])?;
        tracing::info!(batches = then.stored_batches, "a snapshot replaces the stored changes");
        Ok(())
    }
}
