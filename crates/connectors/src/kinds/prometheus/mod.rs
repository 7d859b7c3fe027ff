//! `prometheus`: a sink that shows the latest results as metrics.

#[cfg(feature = "run")]
mod sink;

use serde::{Deserialize, Serialize};
use tributary_text::Fault;
use tributary_text::document::{FlowMap, Keys, Value};

use crate::settings::address::listener;
use crate::settings::{Endpoint, Owner, Settings};

/// A port that Prometheus scrapes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prometheus {
    /// `HOST:PORT`.
    pub listen: String,
    /// What the names of its metrics start with.
    pub prefix: String,
}

const KEYS: Keys<2> = [&["listen"], &["prefix"]];

impl Settings for Prometheus {
    /// Without a `prefix`, it is the sink's name.
    fn read(prometheus: Value, owner: Owner) -> Result<Self, Fault> {
        let [listen, prefix] = prometheus.record_or_first("prometheus", &KEYS)?;
        let prefix = prefix.map_or(Ok(owner.name), |it| it.text("a prefix"))?.to_owned();
        Ok(Prometheus { listen: listener(prometheus, "prometheus", listen)?, prefix })
    }

    fn write(&self, map: &mut FlowMap) {
        map.text("listen", &self.listen);
        map.text("prefix", &self.prefix);
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::Address(self.listen.clone())]
    }
}
