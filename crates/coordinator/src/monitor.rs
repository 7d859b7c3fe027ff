//! The coordinator's own figures, for Prometheus. No label holds a user's text.

use std::sync::atomic::AtomicU64;

use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::problem::{Result, internal};
use crate::state::State;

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
    pub(crate) fn text(&self, state: &State, planning: usize) -> Result<String> {
        let mut registry = Registry::with_prefix("tributary");
        registry.register("http_requests", "Requests answered", self.requests.clone());
        registry.register("http_request_seconds", "Time until the answer", self.seconds.clone());
        let running = state.queries.values().filter(|entry| entry.standing.is_ok()).count();
        let network = state.network.as_ref();
        let [whole, live] = network.map_or([0; 2], |network| {
            [&network.whole, &network.live].map(|scenario| scenario.topology.node_count())
        });
        let books = &state.books;
        for (name, help, value) in [
            ("nodes", "Nodes in the topology", whole as f64),
            ("nodes_failed", "Nodes that have failed", (whole - live) as f64),
            ("queries_running", "Queries with a placement", running as f64),
            ("queries_waiting", "Queries without one", (state.queries.len() - running) as f64),
            ("reserved_slots", "Slots that running queries take", books.slots.total()),
            ("reserved_rows_per_second", "Load reserved on nodes", books.load.total()),
            ("reserved_bytes_per_second", "Traffic reserved on links", books.bytes_per_s.total()),
            ("placements_in_progress", "Placements being computed", planning as f64),
        ] {
            let gauge = Gauge::<f64, AtomicU64>::default();
            gauge.set(value);
            registry.register(name, help, gauge);
        }
        let mut text = String::new();
        encode(&mut text, &registry).map(|()| text).map_err(internal)
    }
}
