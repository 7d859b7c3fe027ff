//! Lines from a server. Only its caller reads, so a slow one holds the server back.

use std::io::{self, ErrorKind};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};

use super::Tcp;
use crate::Error;
use crate::common::{NOT_YET, PIECE_ROWS, RETRY};
use crate::kinds::{OpenSource, Setup, Source, SourceEvent};
use crate::rows::{Arrival, Decoder, Lines, Record};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// After so long a silence, the system asks whether the server is still there.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// The reads of one call. A server that sends no row without pause must not keep the caller.
const MAX_READS: usize = 32;

struct TcpReader {
    settings: Tcp,
    state: State,
    lines: Lines,
    decoder: Decoder,
    /// The connection's first line, if that was no row. A new decoder needs it too.
    header: Option<Vec<u8>>,
    /// Whether the user was told of an outage, and no line has come since.
    is_out: bool,
    /// Why it has no connection. A server that closes one in good order has lost nothing.
    problem: Option<String>,
    has_gap: bool,
}

enum State {
    Connecting(Receiver<io::Result<TcpStream>>),
    Open(TcpStream),
    Broken(io::Error),
    Ended,
}

impl OpenSource for Tcp {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Source>, Error> {
        Ok(Box::new(TcpReader {
            settings: self.clone(),
            state: State::Ended,
            lines: Lines::default(),
            decoder: self.decoder(setup)?,
            header: None,
            is_out: false,
            problem: Some(format!("tcp {}: {NOT_YET}", self.address)),
            has_gap: false,
        }))
    }
}

impl Tcp {
    fn decoder(&self, setup: &Setup) -> Result<Decoder, Error> {
        let mut decoder = setup.decoder(self.format)?;
        decoder.place = format!("tcp {}", self.address);
        decoder.set_origin(&self.address, Arrival::Now);
        Ok(decoder)
    }
}

impl TcpReader {
    fn read(&mut self, mut wait: Duration) {
        let mut reads = 0;
        while let State::Open(stream) = &mut self.state
            && !self.decoder.is_full(PIECE_ROWS)
        {
            // Waiting for a quote to close would hold back the rows behind it.
            if let Some(record) = self.lines.next(false) {
                let first = record.bytes.filter(|_| record.line == 1).map(<[u8]>::to_vec);
                self.decoder.take(record);
                if first.is_some() {
                    self.header = first.filter(|_| self.decoder.records() == 0);
                }
                (self.is_out, wait) = (false, Duration::ZERO);
            } else if self.lines.has_ended && self.settings.reconnect {
                self.state = connecting(&self.settings.address, RETRY);
            } else if self.lines.has_ended {
                self.state = State::Ended;
            } else if reads == MAX_READS {
                return;
            } else {
                reads += 1;
                match fill(&mut self.lines, stream, std::mem::take(&mut wait)) {
                    Ok(()) => {}
                    Err(it) if matches!(it.kind(), ErrorKind::WouldBlock) => return,
                    Err(it) if cfg!(windows) && it.kind() == ErrorKind::TimedOut => return,
                    Err(cause) => {
                        if let Some(line) = self.lines.unfinished() {
                            self.decoder.reject(line, "the connection broke in the middle of it");
                        }
                        self.state = State::Broken(cause);
                    }
                }
            }
        }
    }
}

impl Source for TcpReader {
    fn start(&mut self) -> Result<(), Error> {
        self.state = connecting(&self.settings.address, Duration::ZERO);
        Ok(())
    }

    fn next(&mut self, wait: Duration) -> Result<SourceEvent, Error> {
        if let Some(notice) = self.decoder.notice(matches!(self.state, State::Ended)) {
            return Ok(SourceEvent::Notice(notice));
        }
        match &self.state {
            State::Ended => return Ok(SourceEvent::End),
            State::Open(_) => self.read(wait),
            State::Connecting(attempt) => match attempt.recv_timeout(wait) {
                Ok(Ok(stream)) => {
                    (self.state, self.lines) = (State::Open(stream), Lines::default());
                    self.decoder.start_over();
                    (self.header, self.has_gap) = (None, self.problem.take().is_some());
                }
                Ok(Err(cause)) => self.state = State::Broken(cause),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    thread::sleep(wait.min(RETRY));
                    self.state = State::Broken(io::Error::other("no thread could be started"));
                }
            },
            State::Broken(cause) => {
                let place = &self.decoder.place;
                let notice = format!("{place}: {cause}; trying again until it answers");
                self.problem = Some(format!("{place}: {cause}"));
                self.state = connecting(&self.settings.address, RETRY);
                if !std::mem::replace(&mut self.is_out, true) {
                    return Ok(SourceEvent::Notice(notice));
                }
            }
        }
        Ok(self.decoder.piece().map_or(SourceEvent::Quiet, SourceEvent::Rows))
    }

    fn redefine(&mut self, setup: &Setup) -> Result<(), Error> {
        self.decoder = self.settings.decoder(setup)?;
        self.header
            .iter()
            .for_each(|it| _ = self.decoder.take(Record { line: 1, bytes: Some(it) }));
        Ok(())
    }

    fn problem(&self) -> Option<String> {
        self.problem.clone()
    }

    fn take_gap(&mut self) -> bool {
        std::mem::take(&mut self.has_gap)
    }
}

fn fill(lines: &mut Lines, stream: &mut TcpStream, wait: Duration) -> io::Result<()> {
    stream.set_nonblocking(wait.is_zero())?;
    stream.set_read_timeout(Some(wait).filter(|it| !it.is_zero()))?;
    lines.fill(stream)
}

/// On a thread, because looking a name up and connecting may take longer than the caller waits.
fn connecting(address: &str, pause: Duration) -> State {
    let ((sender, attempt), address) = (channel(), address.to_owned());
    _ = thread::Builder::new().name("tcp".into()).spawn(move || {
        thread::sleep(pause);
        _ = sender.send(connect(&address));
    });
    State::Connecting(attempt)
}

fn connect(address: &str) -> io::Result<TcpStream> {
    let mut last = Err(io::Error::other("the name has no address"));
    for address in address.to_socket_addrs()? {
        last = last.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT));
    }
    let stream = last?;
    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEP_ALIVE))?;
    Ok(stream)
}
