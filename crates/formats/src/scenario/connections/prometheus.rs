//! The settings of `prometheus`.

use tributary_protocol::Prometheus;

use super::address::listener;
use crate::document::{FlowMap, Keys, Value};
use crate::error::Fault;

const KEYS: Keys<2> = [&["listen"], &["prefix"]];

/// Without a `prefix`, it is the sink's name.
pub(super) fn read(prometheus: Value, sink: &str) -> Result<Prometheus, Fault> {
    let [listen, prefix] = prometheus.record_or_first("prometheus", &KEYS)?;
    let prefix = prefix.map_or(Ok(sink), |it| it.text("a prefix"))?.to_owned();
    Ok(Prometheus { listen: listener(prometheus, "prometheus", listen)?, prefix })
}

pub(super) fn write(map: &mut FlowMap, prometheus: &Prometheus) {
    map.text("listen", &prometheus.listen);
    map.text("prefix", &prometheus.prefix);
}
