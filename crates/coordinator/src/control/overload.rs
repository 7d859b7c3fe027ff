//! Nodes that get more than they can take, and the lower capacity that plans then assume for them.

use std::collections::{BTreeMap, BTreeSet};

use tributary_model::NodeId;

use super::{Control, Ms, Probation, Worker};
use crate::state::{Network, Overlay, State};

/// A node is overloaded above this share of its capacity, or of its time,
const MOST_RECEIVED: f64 = 1.1;
const MOST_BUSY: f64 = 0.9;
/// for so long on end, by its own clock.
const PERSISTENCE_MS: u64 = 10_000;
/// The share of its time that a repair aims at.
const AIM_BUSY: f64 = 0.7;
/// After each attempt at a repair, so that its effect shows before the next.
const COOL_DOWN: Ms = 30_000;
/// The first hold-down of a lowered capacity.
const HOLD_DOWN: Ms = 300_000;

#[derive(Default)]
pub(super) struct Overloads {
    /// By node.
    strains: BTreeMap<String, Strain>,
    limits: Probation<String>,
    next_repair: Ms,
}

struct Strain {
    /// By the worker's clock.
    since_ms: u64,
    is_persistent: bool,
    /// The share of its present load that it could take.
    bearable: f64,
    /// When a repair was last tried for it.
    tried: Option<Ms>,
}

impl Control {
    pub(crate) fn is_overloaded(&self, node: &str) -> bool {
        self.overloads.strains.get(node).is_some_and(|strain| strain.is_persistent)
    }

    pub(super) fn review_loads(
        &mut self,
        network: &Network,
        overlay: &Overlay,
        next: &mut Overlay,
    ) {
        let newest = self.runs.values().filter_map(|run| Some((run, run.epochs.last()?)));
        // What a restart has left unknown may be unpaced too.
        let unpaced =
            newest.filter(|it| it.1.plan.as_ref().is_none_or(|it| it.lowered.is_unpaced()));
        let unpaced: BTreeSet<u64> = unpaced.map(|(run, _)| run.id().query).collect();
        let mut before = std::mem::take(&mut self.overloads.strains);
        for (node, worker) in self.roster.0.iter().filter(|it| it.1.is_live()) {
            let Some(position) = network.position(node) else { continue };
            let capacity = network.whole.topology.capacity(NodeId::new(position as u32));
            let Some(bearable) = bearable_share(worker, capacity, &unpaced) else { continue };
            let (old, uptime_ms) = (before.remove(node), worker.report.uptime_ms);
            let since_ms = old.as_ref().map_or(uptime_ms, |old| old.since_ms.min(uptime_ms));
            let is_persistent = uptime_ms - since_ms >= PERSISTENCE_MS;
            self.has_news |= is_persistent != old.as_ref().is_some_and(|old| old.is_persistent);
            let strain =
                Strain { since_ms, is_persistent, bearable, tried: old.and_then(|it| it.tried) };
            self.overloads.strains.insert(node.clone(), strain);
        }
        self.has_news |= before.values().any(|strain| strain.is_persistent);
        let Overloads { strains, limits, .. } = &mut self.overloads;
        let out = overlay.limits.keys().map(|it| (it, !strains.contains_key(it))).collect();
        for node in limits.review(&out, self.now, HOLD_DOWN) {
            next.limits.remove(&node);
        }
    }

    /// A lower capacity for one overloaded node, which takes turns with the others.
    pub(super) fn relief(&mut self, state: &State, network: &Network) -> Option<(String, f64)> {
        let Overloads { strains, next_repair, .. } = &mut self.overloads;
        let due = strains.iter_mut().filter(|(_, it)| it.is_persistent && self.now >= *next_repair);
        let (node, strain) = due.min_by_key(|(_, strain)| strain.tried)?;
        (strain.tried, *next_repair) = (Some(self.now), self.now + COOL_DOWN);
        let predicted = state.reserved.load.get(network.key_at(network.position(node)?));
        (predicted > 0.0).then(|| (node.clone(), predicted * strain.bearable))
    }
}

/// None unless the worker is over a threshold. An unpaced source takes all that there is.
fn bearable_share(worker: &Worker, capacity: f64, unpaced: &BTreeSet<u64>) -> Option<f64> {
    let received = worker.received(|run| !unpaced.contains(&run.query))?;
    let is_paced = worker.report.runs.iter().all(|run| !unpaced.contains(&run.id.query));
    let busy = worker.busy_share().filter(|&busy| is_paced && busy > MOST_BUSY);
    let by_rows = (received > MOST_RECEIVED * capacity).then(|| capacity / received);
    by_rows.into_iter().chain(busy.map(|busy| AIM_BUSY / busy)).reduce(f64::min)
}
