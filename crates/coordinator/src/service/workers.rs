//! The writes that workers cause: registrations, repairs, and what the dispatcher decides.

use std::collections::BTreeMap;
use std::sync::{Arc, MutexGuard};
use std::time::{Duration, Instant};

use tributary_formats::Contents;
use tributary_model::Columns;
use tributary_model::spelling::suggestion;
use tributary_model::wording::quoted;
use tributary_protocol::{OnMissing, Registration};

use super::{Coordinator, Transaction, lock};
use crate::catalog::Edit;
use crate::control::{Control, Decisions, Ms, OverlayRequest};
use crate::error::{Code, Result, bad_input};
use crate::state::{
    Amendment, FIRST_GROUP, Measurements, NetworkLog, OnLoss, Overlay, State, amendment,
};
use crate::views::{Adoption, Changed};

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
        if amendment_for(&self.state(), worker)?.is_none() {
            return Ok(());
        }
        let turn = self.begin();
        if let Some(amendment) = amendment_for(&turn.next, worker)? {
            turn.amend(&amendment, Vec::new())?;
        }
        Ok(())
    }

    /// Makes the measured latencies and source rates the topology's own.
    pub(crate) fn adopt_measurements(&self) -> Result<Changed> {
        let turn = self.begin();
        let (measured, warnings) = self.to_adopt(&turn.next)?;
        turn.amend(&Amendment::Measured(measured), warnings)
    }

    /// What that would change.
    pub(crate) fn try_adopting(&self) -> Result<Adoption> {
        let before = self.state();
        let ((measured, warnings), mut next) = (self.to_adopt(&before)?, State::clone(&before));
        let touched =
            next.move_to(before.log()?.amended(&Amendment::Measured(measured.clone()))?)?;
        Adoption::of(&measured, (&before, &next), &touched, warnings)
    }

    fn to_adopt(&self, state: &State) -> Result<(Measurements, Vec<String>)> {
        let (whole, measured) = (&state.network()?.whole, self.control().measure(state).clone());
        if measured.latencies_ms.is_empty() && measured.rates.is_empty() {
            return Err(Code::Conflict.because("no worker has measured a latency or a rate yet"));
        }
        let warnings = amendment::coordinates(&measured, whole).err().map(str::to_owned);
        Ok((measured, warnings.into_iter().collect()))
    }

    /// The first nodes that queries wait for, and that have no worker, not even one that is gone.
    pub fn unstaffed(&self, most: usize) -> Vec<String> {
        let (state, control) = (self.state(), self.control());
        let open = state.queries.values().filter(|it| !state.finished.contains(&it.id));
        let lacking = open
            .filter_map(|it| it.runnable())
            .flat_map(|it| control.lacking(it))
            .filter(|it| !control.roster.0.contains_key(*it));
        lacking.take(most).map(str::to_owned).collect()
    }

    /// One round of monitoring and dispatching. `wall_ms` counts from 1970. Returns how long reports had to wait.
    pub(crate) fn tend(&self, now: Ms, wall_ms: u64) -> Result<Duration> {
        let started = Instant::now();
        // The state is read under the lock, so that it has the node of every worker that is known.
        let request = self.control().watch(now, &self.state());
        let watched = started.elapsed();
        let repaired = request.map_or(Ok(()), |request| self.apply_overlay(request));
        let started = Instant::now();
        let decisions = self.control().dispatch(wall_ms, &self.state());
        let took = watched + started.elapsed();
        decisions
            .map_or(Ok(()), |decisions| self.store_and_publish(decisions))
            .and(repaired)
            .map(|()| took)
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
        let OverlayRequest { log, overlay, is_optional } = request;
        let mut turn = self.begin();
        if !Arc::ptr_eq(turn.next.log()?, &log) {
            return Ok(());
        }
        let touched = match is_optional {
            true => match turn.next.move_or(OnLoss::Refuse, log.under(overlay)?) {
                Err(problem) if problem.is_refusal() => {
                    tracing::warn!("a node is overloaded, and no plan would relieve it");
                    return Ok(());
                }
                touched => touched?,
            },
            false => move_under(&mut turn.next, &log, overlay)?,
        };
        let after = turn.next.log()?.failures.overlay.clone();
        turn.commit_network(Vec::new(), &touched)?;
        self.control().note_repairs(&log.failures.overlay, &after);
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
        let log = self.next.log()?.amended(amendment)?;
        self.change_to(log, &amendment.to_batch()?, warnings)
    }
}

/// Puts the queries under findings that must be heeded, and returns those that this touches.
fn move_under(state: &mut State, log: &NetworkLog, mut overlay: Overlay) -> Result<Vec<u64>> {
    let before = state.clone();
    let under = |overlay: &Overlay| {
        let mut next = before.clone();
        let touched = next.move_to(log.under(overlay.clone())?)?;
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
    if outcome.0 > 0 && !overlay.limits.is_empty() {
        // An overloaded node is better than none.
        overlay.limits.clear();
        outcome = Some(attempt(&overlay)?).filter(|it| it.0 < outcome.0).unwrap_or(outcome);
    }
    *state = outcome.1;
    Ok(outcome.2)
}

/// Nothing if the topology has the node as the worker says.
fn amendment_for(state: &State, worker: &Registration) -> Result<Option<Amendment>> {
    let log = state.log().map_err(|problem| Code::Conflict.because(problem))?;
    let network = log.around([worker.node.as_str()])?;
    if let (Err(problem), None) = (network.find(&worker.node), &worker.joining) {
        let near = suggestion(&worker.node, Columns::of(&log.base.whole.topology).ids.iter());
        return Err(Code::NotFound.because(format!(
            "{problem}{near}; name one of the topology's, or give {} a position or links so that it joins",
            quoted(&worker.node)
        )));
    }
    let tier = worker
        .joining
        .as_ref()
        .and_then(|it| it.tier.as_deref())
        .filter(|_| network.position(&worker.node).is_none());
    let streams = tier
        .into_iter()
        .flat_map(|it| Contents::of(network.workload.file()).connections.streams_of_tier(it));
    let rates: BTreeMap<_, _> = streams.map(|(name, rate)| (name.to_owned(), rate)).collect();
    Ok(match amendment::registration(worker, &network.whole).is_empty() {
        true => None,
        false if rates.is_empty() => Some(Amendment::Worker(worker.clone())),
        false => Some(Amendment::Source(worker.clone(), rates)),
    })
}
