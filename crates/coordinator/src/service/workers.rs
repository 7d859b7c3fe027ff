//! The writes that workers cause: registrations, repairs, and what the dispatcher decides.

use std::sync::{Arc, MutexGuard};

use tributary_model::Columns;
use tributary_model::spelling::suggestion;
use tributary_model::wording::quoted;
use tributary_protocol::Registration;

use super::{Coordinator, Transaction, lock};
use crate::catalog::Edit;
use crate::control::{Control, Decisions, Ms, OverlayRequest};
use crate::error::{Code, Result, bad_input};
use crate::state::State;
use crate::state::amendment::{self, Amendment};
use crate::state::overlay::Overlay;
use crate::views::Changed;

const MAX_ADDRESS_BYTES: usize = 300;

impl Coordinator {
    /// It is held only briefly, and never while waiting for a turn.
    pub(crate) fn control(&self) -> MutexGuard<'_, Control> {
        lock(&self.control)
    }

    /// Makes sure that the topology has a new worker's node, with the limits that it brings.
    pub(crate) fn make_room(&self, worker: &Registration) -> Result<()> {
        if !(1..=MAX_ADDRESS_BYTES).contains(&worker.address.len()) {
            return Err(bad_input(format!(
                "a worker's address has 1 to {MAX_ADDRESS_BYTES} bytes"
            )));
        }
        if !needs_change(&self.state(), worker)? {
            return Ok(());
        }
        let turn = self.turn();
        if needs_change(&turn.next, worker)? {
            turn.amend(&Amendment::Worker(worker.clone()), Vec::new())?;
        }
        Ok(())
    }

    /// Makes the measured latencies and source rates the topology's own.
    pub(crate) fn adopt_measurements(&self) -> Result<Changed> {
        let turn = self.turn();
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
        let wish = self.control().watch(now, &self.state());
        let repaired = wish.map_or(Ok(()), |wish| self.grant(wish));
        let news = self.control().dispatch(wall_ms, &self.state());
        news.map_or(Ok(()), |news| self.spread(news)).and(repaired)
    }

    pub(crate) fn store_figures(&self) -> Result<()> {
        let news = self.control().last_words(&self.state());
        self.spread(news)
    }

    fn spread(&self, news: Decisions) -> Result<()> {
        let mut turn = self.turn();
        let edits = news.edits(&turn.next);
        let stored = match news.is_event {
            true => turn
                .release(&news.finished)
                .and_then(|resumed| turn.commit(edits, &resumed))
                .map(drop),
            false => turn.database.write(&edits),
        };
        match stored {
            Ok(()) => self.control().publish(news),
            Err(_) => self.control().retract(&news),
        }
        stored
    }

    fn grant(
        &self,
        OverlayRequest { network, mut overlay, is_optional }: OverlayRequest,
    ) -> Result<()> {
        let mut turn = self.turn();
        if !Arc::ptr_eq(turn.next.network()?, &network) {
            return Ok(());
        }
        let before = turn.next.clone();
        let attempt = |overlay: &Overlay| {
            let mut next = before.clone();
            let touched = next.move_to(network.under(overlay.clone())?)?;
            let was_placed = |id: &u64| before.queries[id].standing.is_ok();
            let stranded = touched.iter().filter(|id| next.queries[*id].standing.is_err());
            Result::Ok((stranded.filter(|id| was_placed(id)).count(), next, touched))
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
        let Overlay { down, cut, limits } = &turn.next.network()?.overlay;
        let (down, cut, limited) = (down.len(), cut.len(), limits.len());
        turn.commit_network(Vec::new(), &outcome.2)?;
        tracing::info!(down, cut, limited, "monitoring has changed the network");
        self.control().counts.repairs += 1;
        Ok(())
    }
}

impl Transaction<'_> {
    /// Frees what finished queries took. Returns the ids of those that waited, and run now.
    fn release(&mut self, finished: &[u64]) -> Result<Vec<u64>> {
        let freed = finished.iter().filter(|&&id| self.next.finish(id)).count();
        let waiting = if freed > 0 { self.next.waiting() } else { Vec::new() };
        self.next.resume(waiting)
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
