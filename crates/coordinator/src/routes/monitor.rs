//! The coordinator's own figures, for Prometheus. No label holds a user's text.

use std::sync::atomic::AtomicU64;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::control::{Control, ExecutionDetail, SourceFigures, WorkerState};
use crate::error::{Result, internal};
use crate::service::Coordinator;
use crate::state::{Reservations, State};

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
        register_queries(&mut registry, &state, &coordinator.control());
        registry.register("http_requests", "Requests answered", self.requests.clone());
        let seconds = self.seconds.clone();
        registry.register("http_request_duration_seconds", "Time until the answer", seconds);
        let running = state.queries.values().filter(|entry| entry.standing.is_ok()).count();
        let [whole, live] =
            state.log.as_ref().map_or([0; 2], |it| [it.size.nodes, it.size.live_nodes]);
        let overlay = state.log.as_ref().map(|it| &it.failures.overlay);
        let [cut, lowered] = overlay.map_or([0; 2], |it| [it.cut.len(), it.limits.len()]);
        let Reservations { slots, load, bytes_per_s } = &*state.reserved;
        for (name, help, value) in [
            ("leading", "1 unless this coordinator stands by", coordinator.is_leading().into()),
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
    let [rows, incomplete, refused, link_rows, link_bytes] = control.totals();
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

/// A series for each query, by its id. One that a query has no figure for is left out.
fn register_queries(registry: &mut Registry, state: &State, control: &Control) {
    type Figure = fn(&ExecutionDetail) -> Option<f64>;
    fn sum(detail: &ExecutionDetail, of: fn(&SourceFigures) -> u64) -> Option<f64> {
        Some(detail.sources.iter().fold(0.0, |sum, it| sum + of(it) as f64))
    }
    let figures: [(&str, &str, Figure); 8] = [
        ("last_result_timestamp_seconds", "When its sink last wrote a row", |it| {
            Some(it.results.written_at_ms? as f64 / 1000.0)
        }),
        ("lag_seconds", "How far its lowest watermark is behind the clock", |it| {
            Some(it.lag_ms? as f64 / 1000.0)
        }),
        ("result_rows", "Rows that it has written", |it| Some(it.results.rows as f64)),
        ("incomplete_rows", "Those from windows that miss a source", |it| {
            Some(it.results.incomplete_rows as f64)
        }),
        ("late_rows", "Rows that came after their time had closed", |it| sum(it, |it| it.late)),
        ("future_rows", "Rows that were dated in the future", |it| sum(it, |it| it.future)),
        ("malformed_rows", "Rows that did not fit the schema", |it| sum(it, |it| it.malformed)),
        ("lost_rows", "Rows that a journal no longer held", |it| sum(it, |it| it.lost)),
    ];
    let details: Vec<_> =
        state.queries.values().map(|it| (it.id, ExecutionDetail::of(it, control))).collect();
    for (name, help, figure) in figures {
        let family = Family::<Labels, Gauge<f64, AtomicU64>>::default();
        for (id, value) in details.iter().filter_map(|(id, detail)| Some((id, figure(detail)?))) {
            family.get_or_create(&vec![("query", id.to_string())]).set(value);
        }
        registry.register(format!("query_{name}"), help, family);
    }
}
