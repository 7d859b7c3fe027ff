//! `tcp`: a source that reads lines from a server.

#[cfg(feature = "run")]
mod source;

use serde::{Deserialize, Serialize};
use tributary_text::Fault;
use tributary_text::document::{FlowMap, Keys, Value};

use crate::settings::address::address;
use crate::settings::{Endpoint, Owner, RowFormat, Settings, push_flag, push_format, row_format};

/// A server that sends lines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tcp {
    /// `HOST:PORT`.
    pub address: String,
    /// If absent, the content tells.
    pub format: Option<RowFormat>,
    /// Whether to connect again when the server closes the connection, instead of ending.
    pub reconnect: bool,
}

const KEYS: Keys<3> = [&["address"], &["format"], &["reconnect"]];

impl Settings for Tcp {
    fn read(tcp: Value, _: Owner) -> Result<Self, Fault> {
        let [server, format, reconnect] = tcp.record_or_first("tcp", &KEYS)?;
        let server = tcp.needs(server, "tcp", "address")?;
        let text = server.text("an address")?;
        Ok(Tcp {
            address: address(text.strip_prefix("tcp://").unwrap_or(text), None)
                .map_err(|problem| server.fault(problem))?,
            format: row_format(format)?,
            reconnect: reconnect.map_or(Ok(false), |it| it.flag("reconnect"))?,
        })
    }

    fn write(&self, map: &mut FlowMap) {
        map.text("address", &self.address);
        push_format(map, self.format);
        push_flag(map, "reconnect", self.reconnect);
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::Address(self.address.clone())]
    }

    fn is_in_format_1(&self) -> bool {
        true
    }
}
