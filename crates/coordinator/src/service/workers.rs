//! The writes that workers cause: registrations, repairs, and what the dispatcher decides.

use std::sync::{Arc, MutexGuard};

use tributary_model::Columns;
use tributary_model::spelling::suggestion;
use tributary_model::wording::quoted;
use tributary_protocol::{OnMissing, Registration};

use super::{Coordinator, Transaction, lock};
use crate::catalog::Edit;
use crate::control::{Control, Decisions, Ms, OverlayRequest};
use crate::error::{Code, Result, bad_input};
use crate::state::{Amendment, FIRST_GROUP, Overlay, State, amendment};
use crate::views::Changed;

const MAX_ADDRESS_BYTES: usize = 300;

impl Coordinator {
    /// This lock is held only briefly, and never while waiting for a transaction.
    pub(crate) fn control(&self) -> MutexGuard<'_, Control> {
        lock(&self.control)
    }

    /// Makes sure that the topology has a new worker's node, with the limits that it brings.
    pub(crate) fn ensure_node(&self, worker: &Registration) -> Result<()> {
        if !(1..=MAX_ADDRESS_BYTES).contains(&worker.address.len()) {
            let limit = format!("a worker's address has 1 to {MAX_ADDRESS_BYTES} bytes");
            return Err(bad_input(limit));
        }
        if !needs_change(&self.state(), worker)? {
            return Ok(());
        }
        let turn = self.begin();
        if needs_change(&turn.next, worker)? {
            turn.amend(&Amendment::Worker(worker.clone()), Vec::new())?;
        }
        Ok(())
    }

    /// Makes the measured latencies and source rates the topology's own.
    pub(crate) fn adopt_measurements(&self) -> Result<Changed> {
        let turn = self.begin();
        let whole = &turn.next.network()?.whole;
        let measured = self.control().measure(&turn.next).clone();
        if measured.latencies_ms.is_empty() && measured.rates.is_empty() {
            return Err(Code::Conflict.because("no worker has measured a latency or a rate yet"));
        }
        let warnings = amendment::coordinates(&measured, whole).err().map(str::to_owned);
        turn.amend(&Amendment::Measured(measured), warnings.into_iter().collect())
    }

    /// One round of monitoring and dispatching. `wall_ms` counts from 1970.
    pub(crate) fn tend(&self, now: Ms, wall_ms: u64) -> Result<()> {
        // The state is read under the lock, so that it has the node of every worker that is known.
        let request = self.control().watch(now, &self.state());
        let repaired = request.map_or(Ok(()), |request| self.apply_overlay(request));
        let decisions = self.control().dispatch(wall_ms, &self.state());
        decisions.map_or(Ok(()), |decisions| self.store_and_publish(decisions)).and(repaired)
    }

    pub(crate) fn store_figures(&self) -> Result<()> {
        let decisions = self.control().final_figures(&self.state());
        self.store_and_publish(decisions)
    }

    fn store_and_publish(&self, decisions: Decisions) -> Result<()> {
        let mut turn = self.begin();
        let edits = decisions.edits(&turn.next);
        let stored = match decisions.is_event {
            true => turn.finish_and_commit(&decisions.finished, edits),
            false => turn.database.write(&edits),
        };
        match stored {
            Ok(()) => self.control().publish(decisions),
            Err(_) => self.control().retract(&decisions),
        }
        stored
    }

    /// Repairs the queries under the overlay that monitoring asks for, and commits both.
    fn apply_overlay(&self, request: OverlayRequest) -> Result<()> {
        let OverlayRequest { network, mut overlay, is_optional } = request;
        let mut turn = self.begin();
        if !Arc::ptr_eq(turn.next.network()?, &network) {
            return Ok(());
        }
        let before = turn.next.clone();
        let under = |overlay: &Overlay| {
            let mut next = before.clone();
            let touched = next.move_to(network.under(overlay.clone())?)?;
            let was_placed = |id: &u64| before.queries[id].standing.is_ok();
            let waiting = touched.iter().filter(|id| next.queries[*id].standing.is_err());
            Result::Ok((waiting.filter(|id| was_placed(id)).count(), next, touched))
        };
        // A query under `revise` does not wait for a source that has no route left.
        let attempt = |overlay: &Overlay| {
            let plain = under(&Overlay { stranded: Default::default(), ..overlay.clone() })?;
            let mut waiting = plain.1.queries.values().filter(|it| it.standing.is_err());
            match waiting.any(|it| it.request.on_missing == Some(OnMissing::Revise)) {
                true => under(&Overlay {
                    stranded: plain.1.network()?.unrouted_sources(),
                    ..overlay.clone()
                }),
                false => Ok(plain),
            }
        };
        let mut outcome = attempt(&overlay)?;
        if outcome.0 > 0 && is_optional {
            tracing::warn!("a node is overloaded, and no plan would relieve it");
            return Ok(());
        } else if outcome.0 > 0 && !overlay.limits.is_empty() {
            // An overloaded node is better than none.
            overlay.limits.clear();
            outcome = Some(attempt(&overlay)?).filter(|it| it.0 < outcome.0).unwrap_or(outcome);
        }
        turn.next = outcome.1;
        let after = turn.next.network()?.overlay.clone();
        turn.commit_network(Vec::new(), &outcome.2)?;
        self.control().note_repairs(&network.overlay, &after);
        Ok(())
    }
}

impl Transaction<'_> {
    /// Frees what finished queries took, resumes the waiting ones that fit now, and commits.
    fn finish_and_commit(mut self, finished: &[u64], mut edits: Vec<Edit>) -> Result<()> {
        let has_freed =
            finished.iter().try_fold(false, |any, &id| Result::Ok(self.next.finish(id)? || any))?;
        let resumed = self.next.resume_if(has_freed);
        // The run of a group goes with its last member.
        let groups = self.next.group_ids();
        edits.retain(|it| !matches!(it, Edit::Run(id @ FIRST_GROUP.., _) if !groups.contains(id)));
        self.commit(edits, &resumed).map(drop)
    }

    fn amend(self, amendment: &Amendment, warnings: Vec<String>) -> Result<Changed> {
        let network = self.next.network()?.amended(amendment)?;
        self.switch_to(network, vec![Edit::Changes(&amendment.to_batch()?)], warnings)
    }
}

fn needs_change(state: &State, worker: &Registration) -> Result<bool> {
    let network = state.network().map_err(|problem| Code::Conflict.because(problem))?;
    if let (Err(problem), None) = (network.find(&worker.node), &worker.joining) {
        let near = suggestion(&worker.node, Columns::of(&network.whole.topology).ids.iter());
        return Err(Code::NotFound.because(format!(
            "{problem}{near}; name one of the topology's, or give {} a position or links so that it joins",
            quoted(&worker.node)
        )));
    }
    Ok(!amendment::registration(worker, &network.whole).is_empty())
}
