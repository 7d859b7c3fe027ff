//! The coordinator's own figures, for Prometheus. No label holds a user's text.

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::control::{Control, ExecutionDetail, WorkerState};
use crate::error::{Result, internal};
use crate::service::Coordinator;
use crate::state::Reservations;

type Labels = Vec<(&'static str, String)>;

pub(crate) struct Monitor {
    requests: Family<Labels, Counter>,
    seconds: Family<Labels, Histogram>,
}

impl Monitor {
    pub(crate) fn new() -> Self {
        let buckets = || Histogram::new(exponential_buckets(0.001, 4.0, 9));
        Self { requests: Family::default(), seconds: Family::new_with_constructor(buckets) }
    }

    /// `route` is a pattern of the router's, and `method` one of HTTP's own.
    pub(crate) fn count(&self, method: &str, route: &str, status: u16, seconds: f64) {
        let mut labels = vec![("method", method.to_owned()), ("route", route.to_owned())];
        self.seconds.get_or_create(&labels).observe(seconds);
        labels.push(("status", status.to_string()));
        self.requests.get_or_create(&labels).inc();
    }

    /// The gauges are read off one state, so they agree with each other.
    pub(crate) fn text(&self, coordinator: &Coordinator, planning: usize) -> Result<String> {
        let (mut registry, state) = (Registry::with_prefix("tributary"), coordinator.state());
        register_workers(&mut registry, &coordinator.control());
        registry.register("http_requests", "Requests answered", self.requests.clone());
        let seconds = self.seconds.clone();
        registry.register("http_request_duration_seconds", "Time until the answer", seconds);
        let running = state.queries.values().filter(|entry| entry.standing.is_ok()).count();
        let network = state.network.as_ref();
        let [whole, live] = network.map_or([0; 2], |network| {
            [&network.whole, &network.live].map(|scenario| scenario.topology.node_count())
        });
        let [cut, lowered] =
            network.map_or([0; 2], |it| [it.overlay.cut.len(), it.overlay.limits.len()]);
        let Reservations { slots, load, bytes_per_s } = &*state.reserved;
        for (name, help, value) in [
            ("nodes", "Nodes in the topology", whole as f64),
            ("nodes_failed", "Nodes that have failed", (whole - live) as f64),
            ("nodes_lowered", "Nodes whose capacity is lowered since an overload", lowered as f64),
            ("links_cut", "Links that do not answer", cut as f64),
            ("queries_running", "Queries with a placement", running as f64),
            ("queries_waiting", "Queries without one", (state.queries.len() - running) as f64),
            ("reserved_slots", "Slots that running queries take", slots.total()),
            ("reserved_load_rows_per_second", "Load reserved on nodes", load.total()),
            ("reserved_traffic_bytes_per_second", "Traffic reserved on links", bytes_per_s.total()),
            ("placements_in_progress", "Placements being computed", planning as f64),
        ] {
            registry.register(name, help, ConstGauge::new(value));
        }
        let mut text = String::new();
        encode(&mut text, &registry).map(|()| text).map_err(internal)
    }
}

fn register_workers(registry: &mut Registry, control: &Control) {
    let workers = |state| control.roster.0.values().filter(|it| it.state == state).count() as f64;
    let runs: Vec<_> = control.runs.values().map(ExecutionDetail::totals).collect();
    let [rows, incomplete, link_rows, link_bytes, refused] =
        std::array::from_fn(|at| runs.iter().fold(0.0, |sum, run| sum + run[at]));
    for (name, help, value) in [
        ("workers_alive", "Workers that report", workers(WorkerState::Alive)),
        ("workers_silent", "Workers that are late", workers(WorkerState::Silent)),
        ("workers_gone", "Workers that have left or died", workers(WorkerState::Gone)),
        ("result_rows", "Rows that the present queries have written", rows),
        ("result_incomplete_rows", "Those from windows that miss a source", incomplete),
        ("result_refused_rows", "Rows that the servers of their sinks have refused", refused),
        ("link_rows", "Rows that have crossed links for the present queries", link_rows),
        ("link_bytes", "Bytes that have crossed links for the present queries", link_bytes),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
    for (name, help, value) in [
        ("deployments", "Epochs that have started", control.counts.deployments),
        ("rollbacks", "Epochs that were rolled back", control.counts.rollbacks),
        ("repairs", "Changes that monitoring has made to the network", control.counts.repairs),
    ] {
        registry.register(name, help, ConstCounter::new(value));
    }
}
