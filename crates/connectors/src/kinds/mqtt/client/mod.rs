//! Connections to an MQTT broker. Each is one attempt, so nothing of one lingers in the next.

mod v3;
mod v5;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use rumqttc::{TlsConfiguration, Transport};

use super::{Mqtt, MqttVersion};
use crate::common::{RETRY, host_and_port, since_1970};
use crate::system::{Secret, trust_of, with_remedy};
use crate::{Error, Files, Session};

const USER: &str = "TRIBUTARY_MQTT_USER";
const PASSWORD: &str = "TRIBUTARY_MQTT_PASSWORD";
/// The most messages that are sent and not yet acknowledged.
pub(crate) const IN_FLIGHT: usize = 100;
/// MQTT's own limit. Under a lower one, a broker would drop larger messages without a word.
const MAX_PACKET_BYTES: usize = (256 << 20) - 1;
/// With more than this waiting for its owner, a connection stops reading.
const MAX_WAITING_BYTES: usize = 8 << 20;
/// The most messages that a broker sends before it waits for acknowledgements.
const MOST_UNACKNOWLEDGED: u16 = 30_000;
/// How long a session lasts without a connection, in seconds: of a worker with a disk, and of one without.
const DURABLE_EXPIRY: u32 = 30 * 86_400;
const BRIEF_EXPIRY: u32 = 600;
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// What a connection tells its owner.
pub(crate) enum Event {
    Connected {
        is_v5: bool,
        /// Whether the broker has kept the subscription and its messages.
        is_resumed: bool,
    },
    Subscribed,
    Message(Message),
    /// The broker has acknowledged the oldest message in flight.
    Acknowledged,
    /// The broker has refused the oldest message in flight, for this reason.
    Refused(String),
    /// The owner is too slow, and the connection has stopped reading. Said once.
    Stalled,
    /// The connection has ended.
    Down(Ending),
}

pub(crate) struct Message {
    pub(crate) topic: String,
    pub(crate) payload: Vec<u8>,
    pub(crate) is_retained: bool,
    pub(crate) received_ms: u64,
    /// What acknowledges it; 0 if it needs no acknowledgement.
    pub(crate) id: u16,
    /// Whether the broker has sent it before.
    pub(crate) is_repeat: bool,
}

/// Why a connection has ended.
pub(crate) enum Ending {
    Broken(String),
    /// The broker may not have understood the first packet.
    Misunderstood(String),
    /// One of the messages on their way is too large for the broker.
    TooLarge,
    /// Nothing to tell: the next connection tries the older version.
    FallingBack,
}

/// The sending half of a connection. Each method says whether its request is on its way.
trait Client: Send {
    fn subscribe(&self, topic: &str) -> bool;
    fn publish(&self, topic: &str, message: &str) -> bool;
    fn acknowledge(&self, id: u16) -> bool;
    fn disconnect(&self) -> bool;
}

/// The receiving half. Each call waits for the next packet, and not all of them are events.
type Packets = Box<dyn FnMut() -> Option<Event> + Send>;

/// Where to connect, and as whom.
struct Target {
    host: String,
    port: u16,
    transport: Transport,
    login: Option<(String, Secret)>,
    /// Brokers need not take more than 23 letters and digits.
    id: String,
    /// For how many seconds the broker keeps the session without a connection; 0 if not at all.
    expiry: u32,
}

/// A broker, and the connection to it if there is one.
pub(crate) struct Broker {
    target: Target,
    version: Option<MqttVersion>,
    /// Whether the next or the current connection falls back to 3.1.1.
    is_falling_back: bool,
    link: Option<Link>,
    retry_at: Instant,
}

struct Link {
    client: Box<dyn Client>,
    events: Receiver<Event>,
    /// The bytes in `events`. The connection's thread ends when it holds this alone.
    waiting: Arc<AtomicUsize>,
    was_accepted: bool,
    /// The messages that were given out and not acknowledged, unless the client does that by itself.
    unacknowledged: Option<Vec<u16>>,
}

impl Broker {
    /// It does not connect yet.
    pub(crate) fn new(settings: &Mqtt, files: &Files, folder: Option<&str>) -> Result<Self, Error> {
        let ((host, port), access) = (host_and_port(&settings.address)?, &settings.access);
        let password = Secret::named(access.password.as_deref(), files)?;
        let login = match &access.user {
            Some(user) => Some((user.clone(), password.unwrap_or(Secret::new(String::new())))),
            None => env::var(USER)
                .ok()
                .map(|it| (it, Secret::new(env::var(PASSWORD).unwrap_or_default()))),
        };
        let transport = match settings.is_tls {
            true => {
                let config = trust_of(access, files, folder)?.config(true).map_err(Error)?;
                Transport::Tls(TlsConfiguration::Rustls(Arc::new(config)))
            }
            false => Transport::Tcp,
        };
        // The client joins host and port with a colon, and takes the same host for TLS's name.
        let host =
            if host.contains(':') && !settings.is_tls { format!("[{host}]") } else { host.into() };
        let (target, version) = (
            Target { host, port, transport, login, id: String::new(), expiry: 0 },
            settings.version,
        );
        Ok(Self { target, version, is_falling_back: false, link: None, retry_at: Instant::now() })
    }

    /// From the next connection on, the broker keeps messages until they are acknowledged.
    pub(crate) fn keep_session(&mut self, session: &Session) {
        self.target.id = client_id(session.id);
        self.target.expiry = if session.is_durable { DURABLE_EXPIRY } else { BRIEF_EXPIRY };
    }

    /// A clean connection under the same id ends the session.
    pub(crate) fn end_session(&mut self) {
        self.disconnect();
        (self.target.expiry, self.retry_at) = (0, Instant::now());
        while self.connect()
            && matches!(self.event(KEEP_ALIVE), Some(Event::Down(Ending::FallingBack)))
        {}
    }

    /// Acknowledges the messages that were given out. Those of an earlier connection come again.
    pub(crate) fn acknowledge(&mut self) {
        if let Some(Link { client, unacknowledged: Some(ids), .. }) = &mut self.link {
            let sent = ids.iter().take_while(|&&id| client.acknowledge(id)).count();
            ids.drain(..sent);
        }
    }

    /// Starts a connection if there is none and the last is long enough ago. Says whether it did.
    pub(crate) fn connect(&mut self) -> bool {
        if self.link.is_some() || Instant::now() < self.retry_at {
            return false;
        }
        let id = Some(self.target.id.clone()).filter(|it| !it.is_empty());
        let id = id.unwrap_or_else(|| client_id(RandomState::new().hash_one(0)));
        let is_old = self.is_falling_back || self.version == Some(MqttVersion::V3);
        // A session of 3.1.1 never expires, so a worker without a disk would leave it behind.
        let is_kept = self.target.expiry >= if is_old { DURABLE_EXPIRY } else { BRIEF_EXPIRY };
        let (client, packets) =
            (if is_old { v3::open } else { v5::open })(id, &self.target, is_kept);
        let ((sender, events), waiting) = (channel(), Arc::new(AtomicUsize::new(0)));
        self.link = Some(Link {
            client,
            events,
            waiting: waiting.clone(),
            was_accepted: false,
            unacknowledged: is_kept.then(Vec::new),
        });
        // If there is no thread to be had, the sender is dropped, and the link counts as down.
        let thread = thread::Builder::new().name("mqtt".into());
        _ = thread.spawn(move || relay(packets, &sender, &waiting));
        true
    }

    /// Asks for a topic's messages, as soon as the connection stands.
    pub(crate) fn subscribe(&self, topic: &str) {
        self.link.iter().for_each(|link| _ = link.client.subscribe(topic));
    }

    /// Says whether the message is on its way.
    pub(crate) fn publish(&self, topic: &str, message: &str) -> bool {
        self.link.as_ref().is_some_and(|link| link.client.publish(topic, message))
    }

    /// Without a connection, it waits no longer than until the next may start.
    pub(crate) fn event(&mut self, wait: Duration) -> Option<Event> {
        let Some(link) = &mut self.link else {
            thread::sleep(wait.min(self.retry_at.saturating_duration_since(Instant::now())));
            return None;
        };
        let event = match link.events.recv_timeout(wait) {
            Ok(event) => event,
            Err(RecvTimeoutError::Timeout) => return None,
            Err(RecvTimeoutError::Disconnected) => {
                Event::Down(Ending::Broken("its thread has ended".into()))
            }
        };
        match &event {
            Event::Connected { .. } => link.was_accepted = true,
            Event::Message(message) => {
                link.waiting.fetch_sub(message.weight(), Relaxed);
                link.unacknowledged
                    .iter_mut()
                    .filter(|_| message.id > 0)
                    .for_each(|it| it.push(message.id));
            }
            Event::Down(ending) => {
                let may_fall_back =
                    !link.was_accepted && self.version.is_none() && !self.is_falling_back;
                self.disconnect();
                if may_fall_back && matches!(ending, Ending::Misunderstood(_)) {
                    (self.is_falling_back, self.retry_at) = (true, Instant::now());
                    return Some(Event::Down(Ending::FallingBack));
                }
            }
            _ => {}
        }
        Some(event)
    }

    pub(crate) fn disconnect(&mut self) {
        if let Some(Link { client, waiting, .. }) = self.link.take() {
            drop(waiting);
            // This wakes the thread.
            client.disconnect();
        }
        (self.is_falling_back, self.retry_at) = (false, Instant::now() + RETRY);
    }
}

fn client_id(number: u64) -> String {
    format!("tributary{:014x}", number >> 8)
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.disconnect();
    }
}

impl Message {
    fn new(topic: &[u8], payload: &[u8], id: u16, [is_retained, is_repeat]: [bool; 2]) -> Self {
        let (topic, received_ms) =
            (String::from_utf8_lossy(topic).into(), since_1970().as_millis() as u64);
        Self { topic, payload: payload.to_vec(), is_retained, received_ms, id, is_repeat }
    }

    fn weight(&self) -> usize {
        self.topic.len() + self.payload.len() + size_of::<Event>()
    }
}

impl Ending {
    /// For the user, if there is something to say.
    pub(crate) fn cause(self) -> Option<String> {
        match self {
            Self::Broken(cause) | Self::Misunderstood(cause) => Some(with_remedy(cause)),
            Self::TooLarge | Self::FallingBack => None,
        }
    }

    fn refused_login() -> Self {
        Self::Broken(format!(
            "the broker refuses the login; check the keys user and password, or without them {USER} and {PASSWORD} for the worker"
        ))
    }

    fn refused_subscription() -> Self {
        Self::Broken("the broker refuses the subscription".into())
    }

    /// A broker may answer a version that it does not know by closing the connection.
    fn of_io(cause: &io::Error) -> Self {
        use io::ErrorKind::{ConnectionAborted, ConnectionReset, UnexpectedEof};
        match matches!(cause.kind(), ConnectionAborted | ConnectionReset | UnexpectedEof) {
            true => Self::Misunderstood(cause.to_string()),
            false => Self::Broken(cause.to_string()),
        }
    }
}

/// Runs a connection until it ends, or its owner has left.
fn relay(mut packets: Packets, events: &Sender<Event>, waiting: &Arc<AtomicUsize>) {
    let (is_wanted, mut has_stalled) = (|| Arc::strong_count(waiting) > 1, false);
    while is_wanted() {
        let Some(event) = packets() else { continue };
        let is_last = matches!(event, Event::Down(_));
        if let Event::Message(message) = &event {
            waiting.fetch_add(message.weight(), Relaxed);
        }
        if events.send(event).is_err() || is_last {
            return;
        }
        while waiting.load(Relaxed) > MAX_WAITING_BYTES && is_wanted() {
            if !std::mem::replace(&mut has_stalled, true) {
                _ = events.send(Event::Stalled);
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}
