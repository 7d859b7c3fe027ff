//! The workers, with what they measure beside what the topology and the plans say.

use serde::Serialize;
use tributary_model::NodeId;
use tributary_protocol::PeerReport;
use utoipa::ToSchema;

use crate::control::{Control, WorkerState};
use crate::state::{Coordinate, Network, State, finite};

#[derive(Default, Serialize, ToSchema)]
pub(crate) struct Workers {
    /// By node.
    workers: Vec<Worker>,
}

/// A node's worker. Its figures are those of its last report, and null until there are any.
#[derive(Serialize, ToSchema)]
struct Worker {
    node: String,
    state: WorkerState,
    /// Where other workers reach it.
    address: String,
    /// Whether plans avoid its node: since it was failed by hand, is gone, or is held down.
    failed: bool,
    /// The seconds that its operators compute in a second.
    busy_share: Option<f64>,
    memory_bytes: Option<u64>,
    /// The rows per second that arrive.
    load: Option<f64>,
    /// What the running queries have reserved.
    predicted_load: f64,
    /// Null if unlimited.
    capacity: Option<f64>,
    /// Whether it has had too much for ten seconds on end.
    overloaded: bool,
    /// The capacity that plans assume since an overload.
    lowered_capacity: Option<f64>,
    /// How far its clock is ahead of the median of all clocks.
    clock_skew_ms: Option<i64>,
    /// How often it reports while it is idle.
    heartbeat_ms: u64,
    coordinate: Option<Coordinate>,
    peers: Vec<WorkerPeer>,
}

/// The way from a worker to another.
#[derive(Serialize, ToSchema)]
struct WorkerPeer {
    node: String,
    /// Half the round trip.
    latency_ms: Option<f64>,
    /// The topology's.
    predicted_latency_ms: Option<f64>,
    /// Since it last answered.
    silent_ms: u64,
    /// Whether plans avoid it.
    cut: bool,
    /// Why no connection can be opened.
    reason: Option<String>,
}

impl Workers {
    pub(crate) fn of(control: &mut Control, state: &State) -> Self {
        let Some(log) = &state.log else { return Self::default() };
        let nodes = control.locate(log);
        let view = |node| Worker::of(node, control, state, &nodes);
        Self { workers: control.roster.0.keys().filter_map(view).collect() }
    }
}

impl Worker {
    fn of(node: &String, control: &Control, state: &State, network: &Network) -> Option<Self> {
        let worker = &control.roster.0[node];
        let (position, report) = (network.position(node)?, &worker.report);
        let overlay = &state.log.as_ref()?.failures.overlay;
        let live = network.live_number(position);
        let peer = |it: &PeerReport| WorkerPeer {
            node: it.node.clone(),
            latency_ms: it.rtt_ms.map(|ms| ms / 2.0),
            predicted_latency_ms: control.latency_ms(network, node, &it.node),
            silent_ms: it.silent_ms,
            cut: overlay.cut.contains(&(node.clone(), it.node.clone())),
            reason: it.problem.clone(),
        };
        Some(Self {
            node: node.clone(),
            state: worker.state,
            address: worker.known.address.clone(),
            failed: live.is_none(),
            busy_share: worker.busy_share(),
            memory_bytes: Some(report.memory_bytes).filter(|&bytes| bytes > 0),
            load: worker.received(|_| true),
            predicted_load: state.reserved.load.get(network.key_at(position)),
            capacity: finite(network.whole.topology.capacity(NodeId::new(position as u32))),
            overloaded: control.is_overloaded(node),
            lowered_capacity: overlay.limits.get(node).copied(),
            clock_skew_ms: control.skew_of(node),
            heartbeat_ms: worker.heartbeat(),
            coordinate: report.coordinate.map(Coordinate::from),
            peers: report.peers.iter().map(peer).collect(),
        })
    }
}
