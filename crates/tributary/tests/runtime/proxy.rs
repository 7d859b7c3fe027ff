//! A loopback proxy that stands for a link, and can swallow all that crosses it.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

const MOST_CONNECTIONS: usize = 1000;

pub(crate) struct Proxy {
    pub(crate) address: SocketAddr,
    is_cut: Arc<AtomicBool>,
}

impl Proxy {
    pub(crate) fn to(target: &str) -> Self {
        let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), target.to_owned());
        let proxy = Self { address: listener.local_addr().unwrap(), is_cut: Arc::default() };
        let is_cut = proxy.is_cut.clone();
        thread::spawn(move || {
            for near in listener.incoming().take(MOST_CONNECTIONS).flatten() {
                let Ok(far) = TcpStream::connect(&target) else { continue };
                let back = (far.try_clone().unwrap(), near.try_clone().unwrap());
                for (from, to) in [(near, far), back] {
                    let is_cut = is_cut.clone();
                    thread::spawn(move || relay(from, to, &is_cut));
                }
            }
        });
        proxy
    }

    /// Neither end is told.
    pub(crate) fn set_cut(&self, is_cut: bool) {
        self.is_cut.store(is_cut, Ordering::Release);
    }
}

/// A connection that has lost bytes is reset once the link is back.
fn relay(mut from: TcpStream, mut to: TcpStream, is_cut: &AtomicBool) {
    let (mut buffer, mut has_lost) = ([0; 16 << 10], false);
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        if is_cut.load(Ordering::Acquire) {
            has_lost = true;
        } else if has_lost || to.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    drop((from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both)));
}
