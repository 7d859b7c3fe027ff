//! `udp`: a source of the datagrams that devices send to a port.

use serde::{Deserialize, Serialize};
use tributary_text::Fault;
use tributary_text::document::{FlowMap, Keys, Value};

use crate::settings::address::listener;
use crate::settings::{Endpoint, Owner, RowFormat, Settings, push_format, row_format};

/// A port at which each datagram holds one or more rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Udp {
    /// `HOST:PORT`.
    listen: String,
    /// If absent, the content tells.
    format: Option<RowFormat>,
}

const KEYS: Keys<2> = [&["listen"], &["format"]];

impl Settings for Udp {
    fn read(udp: Value, _: Owner) -> Result<Self, Fault> {
        let [listen, format] = udp.record_or_first("udp", &KEYS)?;
        Ok(Self { listen: listener(udp, "udp", listen)?, format: row_format(format)? })
    }

    fn write(&self, map: &mut FlowMap) {
        map.text("listen", &self.listen);
        push_format(map, self.format);
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::Address(self.listen.clone())]
    }
}

#[cfg(feature = "run")]
mod source {
    use std::collections::BTreeMap;
    use std::net::{SocketAddr, UdpSocket};
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
    use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
    use std::sync::{Arc, Mutex, Weak};
    use std::{io, mem, thread, time::Duration};

    use crate::Error;
    use crate::common::{PIECE_ROWS, RETRY, lock};
    use crate::kinds::{OpenSource, Setup, Source, SourceEvent};
    use crate::rows::{Arrival, Decoder, Lines};

    /// A sender cannot be held back, so datagrams beyond so many are dropped and counted.
    const MAX_WAITING: usize = 4096;

    /// The inboxes of the queries that listen, by address. One thread reads each port for all.
    static PORTS: Mutex<BTreeMap<String, Vec<Weak<Inbox>>>> = Mutex::new(BTreeMap::new());

    struct Inbox {
        sender: SyncSender<(SocketAddr, Vec<u8>)>,
        dropped: AtomicU64,
    }

    struct Reader {
        address: String,
        inbox: Arc<Inbox>,
        datagrams: Receiver<(SocketAddr, Vec<u8>)>,
        lines: Lines,
        decoder: Decoder,
    }

    impl OpenSource for super::Udp {
        fn open(&self, setup: &Setup) -> Result<Box<dyn Source>, Error> {
            let (sender, datagrams) = sync_channel(MAX_WAITING);
            let inbox = Arc::new(Inbox { sender, dropped: AtomicU64::new(0) });
            let (address, decoder) = (self.listen.clone(), setup.decoder(self.format)?);
            Ok(Box::new(Reader { address, inbox, datagrams, lines: Lines::default(), decoder }))
        }
    }

    impl Source for Reader {
        fn start(&mut self) -> Result<(), Error> {
            let (mut ports, address) = (lock(&PORTS), &self.address);
            if !ports.contains_key(address) {
                listen(address.clone())
                    .map_err(|cause| Error(format!("cannot listen on udp {address}: {cause}")))?;
            }
            ports.entry(address.clone()).or_default().push(Arc::downgrade(&self.inbox));
            Ok(())
        }

        fn next(&mut self, mut wait: Duration) -> Result<SourceEvent, Error> {
            if let Some(notice) = self.decoder.notice(false) {
                return Ok(SourceEvent::Notice(notice));
            } else if let count @ 1.. = self.inbox.dropped.swap(0, Relaxed) {
                let loss = format!("the query is behind, so {count} datagrams were dropped");
                return Ok(SourceEvent::Notice(format!("udp {}: {loss}", self.address)));
            }
            // Bounded, because datagrams without a row never fill a piece.
            for _ in 0..2 * PIECE_ROWS {
                if self.decoder.is_full(PIECE_ROWS) {
                    break;
                } else if let Some(record) = self.lines.next(self.decoder.has_quotes()) {
                    self.decoder.take(record);
                    wait = Duration::ZERO;
                } else if let Ok((from, bytes)) = self.datagrams.recv_timeout(mem::take(&mut wait))
                {
                    self.decoder.place = format!("a datagram from {from}");
                    self.decoder.set_origin(&from.ip().to_string(), Arrival::Now);
                    self.lines = self.decoder.open_message(bytes);
                } else {
                    break;
                }
            }
            Ok(self.decoder.piece().map_or(SourceEvent::Quiet, SourceEvent::Rows))
        }
    }

    /// Hands the port's datagrams to its inboxes, and closes it when none is left.
    fn listen(address: String) -> io::Result<()> {
        let socket = UdpSocket::bind(&address)?;
        socket.set_read_timeout(Some(RETRY))?;
        let mut buffer = vec![0; usize::from(u16::MAX)];
        let read = move || {
            loop {
                let (datagram, mut ports) = (socket.recv_from(&mut buffer), lock(&PORTS));
                let inboxes = ports.entry(address.clone()).or_default();
                inboxes.retain(|inbox| inbox.strong_count() > 0);
                if inboxes.is_empty() {
                    // Under the lock, so that the next query finds the port free.
                    ports.remove(&address);
                    return drop(socket);
                }
                let Ok((length, from)) = datagram else { continue };
                for inbox in inboxes.iter().filter_map(Weak::upgrade) {
                    let is_full = inbox.sender.try_send((from, buffer[..length].to_vec())).is_err();
                    inbox.dropped.fetch_add(u64::from(is_full), Relaxed);
                }
            }
        };
        thread::Builder::new().name("udp".into()).spawn(read).map(drop)
    }
}
