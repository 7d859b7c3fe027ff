//! A loopback proxy that stands for a link: it can be slow and thin, be reset, and swallow all that crosses it.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

const MOST_CONNECTIONS: usize = 1000;

pub(crate) struct Proxy {
    pub(crate) address: SocketAddr,
    pub(crate) line: Arc<Line>,
}

/// What some proxies share, as the connections over one uplink do.
#[derive(Default)]
pub(crate) struct Line {
    is_cut: AtomicBool,
    /// One way.
    pub(crate) delay_ms: AtomicU64,
    /// In each direction; 0 if unlimited.
    pub(crate) bytes_per_s: AtomicU64,
    /// Unless it is 0, every request gets this status of HTTP, as from a proxy that is set up wrongly.
    pub(crate) status: AtomicU64,
    /// In both directions.
    pub(crate) bytes: AtomicU64,
    busy_until: [Mutex<Option<Instant>>; 2],
    connections: Mutex<Vec<TcpStream>>,
}

impl Line {
    /// Neither end is told.
    pub(crate) fn set_cut(&self, is_cut: bool) {
        self.is_cut.store(is_cut, SeqCst);
    }

    /// Ends the connections that are open.
    pub(crate) fn reset(&self) {
        self.connections.lock().unwrap().drain(..).for_each(|it| drop(it.shutdown(Shutdown::Both)));
    }

    /// Waits until so many bytes have gone out.
    fn carry(&self, direction: usize, bytes: usize) {
        self.bytes.fetch_add(bytes as u64, SeqCst);
        if let Some(us) = (bytes as u64 * 1_000_000).checked_div(self.bytes_per_s.load(SeqCst)) {
            let mut busy = self.busy_until[direction].lock().unwrap();
            let start = busy.unwrap_or_else(Instant::now).max(Instant::now());
            let end = *busy.insert(start + Duration::from_micros(us));
            drop(busy);
            thread::sleep(end.saturating_duration_since(Instant::now()));
        }
    }
}

impl Proxy {
    pub(crate) fn to(target: &str) -> Self {
        Self::over(Arc::default(), target)
    }

    pub(crate) fn over(line: Arc<Line>, target: &str) -> Self {
        let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), target.to_owned());
        let proxy = Self { address: listener.local_addr().unwrap(), line: line.clone() };
        thread::spawn(move || {
            for mut near in listener.incoming().take(MOST_CONNECTIONS).flatten() {
                if let status @ 1.. = line.status.load(SeqCst) {
                    drop(write!(
                        near,
                        "HTTP/1.1 {status} No\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
                    ));
                    thread::spawn(move || std::io::copy(&mut near, &mut std::io::sink()));
                    continue;
                }
                let Ok(far) = TcpStream::connect(&target) else { continue };
                line.connections.lock().unwrap().push(near.try_clone().unwrap());
                let back = (far.try_clone().unwrap(), near.try_clone().unwrap());
                for (direction, (from, to)) in [(near, far), back].into_iter().enumerate() {
                    let line = line.clone();
                    thread::spawn(move || relay(from, to, &line, direction));
                }
            }
        });
        proxy
    }

    pub(crate) fn set_cut(&self, is_cut: bool) {
        self.line.set_cut(is_cut);
    }
}

/// A connection that has lost bytes is reset once the link is back.
fn relay(mut from: TcpStream, to: TcpStream, line: &Line, direction: usize) {
    let (packets, on_the_way) = mpsc::channel::<(Instant, Vec<u8>)>();
    let (mut buffer, mut has_lost, mut out) = ([0; 16 << 10], false, to.try_clone().unwrap());
    drop((to.set_nodelay(true), from.set_read_timeout(Some(Duration::from_millis(100)))));
    let deliver = thread::spawn(move || {
        on_the_way.into_iter().try_for_each(|(due, bytes)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            out.write_all(&bytes)
        })
    });
    loop {
        let (is_cut, most) = (
            || line.is_cut.load(SeqCst),
            if line.bytes_per_s.load(SeqCst) > 0 { 1400 } else { buffer.len() },
        );
        match from.read(&mut buffer[..most]) {
            Ok(1..) if is_cut() => has_lost = true,
            _ if has_lost && !is_cut() => break,
            Ok(length @ 1..) => {
                line.carry(direction, length);
                let due = Instant::now() + Duration::from_millis(line.delay_ms.load(SeqCst));
                drop(packets.send((due, buffer[..length].to_vec())));
            }
            Err(cause) if cause.kind() == std::io::ErrorKind::WouldBlock => {}
            _ => break,
        }
    }
    drop(packets);
    drop(deliver.join());
    drop((from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both)));
}
