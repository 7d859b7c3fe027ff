//! What a scenario's sources and sinks name outside the scenario.

use crate::document::Value;

/// A place that rows come from or go to. Its text is empty if the scenario leaves it unclear.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Endpoint {
    /// A path.
    File(String),
    /// A server, as the scenario spells it.
    Address(String),
}

impl Endpoint {
    /// Those of one source or sink.
    pub(super) fn all<const N: usize>(
        file: Option<Value>,
        servers: [Option<Value>; N],
    ) -> Vec<Self> {
        let text = |value: Value, key| {
            let inner = || value.is_map().then(|| value.get(key)?.scalar()).flatten();
            value.scalar().or_else(inner).unwrap_or_default().to_owned()
        };
        let servers = servers.into_iter().flatten().map(|it| Self::Address(text(it, "address")));
        file.map(|it| Self::File(text(it, "path"))).into_iter().chain(servers).collect()
    }
}
