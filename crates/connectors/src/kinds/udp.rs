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
    /// If absent, it is detected for each datagram.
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
    use std::collections::{BTreeMap, VecDeque};
    use std::net::{SocketAddr, UdpSocket};
    use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
    use std::time::{Duration, Instant};
    use std::{io, mem, thread};

    use crate::Error;
    use crate::common::{PIECE_ROWS, RETRY, lock, since_1970};
    use crate::kinds::{OpenSource, Setup, Source, SourceEvent};
    use crate::rows::{Arrival, Decoder, Lines};
    use crate::system::bind;

    /// What may wait for one query. UDP has no back-pressure, so more is dropped and counted.
    const MAX_WAITING_BYTES: usize = 16 << 20;
    /// What a waiting datagram takes besides its content.
    const OVERHEAD_BYTES: usize = 128;
    const BETWEEN_NOTICES: Duration = Duration::from_secs(5);

    /// The inboxes of the queries that listen, by address. One thread reads each port for all.
    static PORTS: Mutex<BTreeMap<String, Vec<Weak<Inbox>>>> = Mutex::new(BTreeMap::new());

    type Inbox = (Mutex<Waiting>, Condvar);

    #[derive(Default)]
    struct Waiting {
        /// Each with its sender, and its time of arrival.
        datagrams: VecDeque<(SocketAddr, u64, Vec<u8>)>,
        bytes: usize,
        dropped: u64,
        /// How many of `datagrams` came before the last one that was dropped.
        before_drop: usize,
    }

    struct Reader {
        address: String,
        format: Option<super::RowFormat>,
        has_gap: bool,
        inbox: Arc<Inbox>,
        lines: Lines,
        decoder: Decoder,
        notice: Option<String>,
        /// When a loss may be told again.
        quiet_until: Instant,
    }

    impl OpenSource for super::Udp {
        fn open(&self, setup: &Setup) -> Result<Box<dyn Source>, Error> {
            let (address, decoder) = (self.listen.clone(), setup.decoder(self.format)?);
            let (inbox, lines, notice) = Default::default();
            Ok(Box::new(Reader {
                address,
                format: self.format,
                // Nothing keeps what was sent while nobody listened.
                has_gap: true,
                inbox,
                lines,
                decoder,
                notice,
                quiet_until: Instant::now(),
            }))
        }
    }

    impl Source for Reader {
        fn start(&mut self) -> Result<(), Error> {
            let address = &self.address;
            bind(address, || {
                let mut ports = lock(&PORTS);
                if !ports.contains_key(address) && !listen(address.clone())? {
                    self.notice = Some(format!("anybody who reaches udp {address} can send rows"));
                }
                ports.entry(address.clone()).or_default().push(Arc::downgrade(&self.inbox));
                Ok(())
            })
        }

        fn next(&mut self, mut wait: Duration) -> Result<SourceEvent, Error> {
            let (waiting, has_news) = &*self.inbox;
            if let Some(notice) = self.notice.take().or_else(|| self.decoder.notice(false)) {
                return Ok(SourceEvent::Notice(notice));
            } else if Instant::now() >= self.quiet_until
                && let count @ 1.. = mem::take(&mut lock(waiting).dropped)
            {
                self.quiet_until = Instant::now() + BETWEEN_NOTICES;
                let loss = format!("the query is behind, so {count} datagrams were dropped");
                return Ok(SourceEvent::Notice(format!("udp {}: {loss}", self.address)));
            }
            // Bounded, because datagrams without a row never fill a piece.
            for _ in 0..PIECE_ROWS {
                if self.decoder.is_full(PIECE_ROWS) {
                    break;
                } else if let Some(record) = self.lines.next(self.decoder.has_quotes()) {
                    self.decoder.take(record);
                    wait = Duration::ZERO;
                    continue;
                }
                let woken =
                    has_news.wait_timeout_while(lock(waiting), mem::take(&mut wait), |it| {
                        it.bytes == 0
                    });
                let (mut waiting, _) = woken.unwrap_or_else(PoisonError::into_inner);
                let Some((from, received_ms, bytes)) = waiting.datagrams.pop_front() else { break };
                self.has_gap |= waiting.before_drop > 0;
                waiting.before_drop = waiting.before_drop.saturating_sub(1);
                waiting.bytes -= bytes.len() + OVERHEAD_BYTES;
                self.decoder.place = format!("a datagram from {from}");
                self.decoder
                    .set_origin(&from.ip().to_canonical().to_string(), Arrival::At(received_ms));
                self.lines = self.decoder.open_message(bytes);
            }
            Ok(self.decoder.piece().map_or(SourceEvent::Quiet, SourceEvent::Rows))
        }

        fn redefine(&mut self, setup: &Setup) -> Result<(), Error> {
            setup.decoder(self.format).map(|decoder| self.decoder = decoder)
        }

        fn take_gap(&mut self) -> bool {
            mem::take(&mut self.has_gap)
        }
    }

    /// Hands a port's datagrams to its inboxes until none is left. Returns whether it is on loopback.
    fn listen(address: String) -> io::Result<bool> {
        let socket = UdpSocket::bind(&address)?;
        socket.set_read_timeout(Some(RETRY))?;
        let is_loopback = socket.local_addr()?.ip().to_canonical().is_loopback();
        let mut buffer = vec![0; usize::from(u16::MAX)];
        let read = move || loop {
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
                let mut waiting = lock(&inbox.0);
                if waiting.bytes >= MAX_WAITING_BYTES {
                    (waiting.dropped, waiting.before_drop) =
                        (waiting.dropped + 1, waiting.datagrams.len());
                    continue;
                }
                waiting.bytes += length + OVERHEAD_BYTES;
                waiting.datagrams.push_back((
                    from,
                    since_1970().as_millis() as u64,
                    buffer[..length].to_vec(),
                ));
                inbox.1.notify_one();
            }
        };
        thread::Builder::new().name("udp".into()).spawn(read).map(|_| is_loopback)
    }
}
