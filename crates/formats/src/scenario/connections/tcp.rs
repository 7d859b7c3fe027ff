//! The settings of `tcp`.

use tributary_protocol::Tcp;

use super::file::{push_format, row_format};
use super::{address, push_flag};
use crate::document::{FlowMap, Keys, Value};
use crate::error::Fault;

const KEYS: Keys<3> = [&["address"], &["format"], &["reconnect"]];

pub(super) fn read(tcp: Value) -> Result<Tcp, Fault> {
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

pub(super) fn write(map: &mut FlowMap, tcp: &Tcp) {
    map.text("address", &tcp.address);
    push_format(map, tcp.format);
    push_flag(map, "reconnect", tcp.reconnect);
}
