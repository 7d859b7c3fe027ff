//! A network with a way around every inner node. The runtime's tests use it too.

use serde_json::{Value, json};

/// Sensors without slots reach two gateways each, and those every hub. Only hubs reach the `sink`.
pub(crate) struct Layers {
    /// Those of the streams `a` and `b`.
    pub(crate) sensors: [Vec<String>; 2],
    pub(crate) gateways: Vec<String>,
    pub(crate) hubs: Vec<String>,
}

impl Layers {
    /// With so many sensors for each stream.
    pub(crate) fn new(sensors: u64, gateways: u64, hubs: u64) -> Self {
        let names = |prefix, count| (0..count).map(|at| format!("{prefix}{at}")).collect();
        let sensors = [names("a", sensors), names("b", sensors)];
        Self { sensors, gateways: names("g", gateways), hubs: names("h", hubs) }
    }

    /// All but the sink. The inner ones have so many slots.
    pub(crate) fn nodes(&self, slots: u32) -> impl Iterator<Item = Value> {
        let node = |slots| move |id| json!({"id": id, "slots": slots});
        let inner = self.gateways.iter().chain(&self.hubs).map(node(slots));
        self.sensors.iter().flatten().map(node(0)).chain(inner)
    }

    pub(crate) fn links(&self) -> Vec<Value> {
        let link =
            |from: &str, to: &str, ms: usize| json!({"from": from, "to": to, "latency_ms": ms});
        let (gateways, mut links) = (&self.gateways, Vec::new());
        for (sensor, at) in self.sensors.iter().flatten().zip(0..) {
            links.extend(
                [0, 1].map(|step| link(sensor, &gateways[(at + step) % gateways.len()], 1 + step)),
            );
        }
        for (hub, at) in self.hubs.iter().zip(1..) {
            links.extend(gateways.iter().map(|gateway| link(gateway, hub, at)));
            links.push(link(hub, "sink", 1));
        }
        links
    }
}
