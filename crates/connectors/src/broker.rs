//! Connections to an MQTT broker. Each is one attempt, so nothing of one lingers in the next.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};
use std::{env, thread};

use rumqttc::{
    Client, ConnectReturnCode, Connection, ConnectionError, MqttOptions, Packet, Publish, QoS,
    SubscribeReasonCode,
};
use tributary_model::text::quoted;

use crate::Error;

const USER: &str = "TRIBUTARY_MQTT_USER";
const PASSWORD: &str = "TRIBUTARY_MQTT_PASSWORD";
/// The most messages that are sent and not yet acknowledged.
pub(crate) const IN_FLIGHT: usize = 100;
/// The largest message that is received. A larger one breaks the connection.
const MAX_MESSAGE_BYTES: usize = 4 << 20;
/// MQTT's own limit.
const MAX_PACKET_BYTES: usize = (256 << 20) - 1;
/// With more than this waiting for its owner, a connection stops reading.
const MAX_WAITING_BYTES: usize = 8 << 20;
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// Between two attempts to reach a server.
pub(crate) const RETRY: Duration = Duration::from_millis(250);

/// What a connection tells its owner.
pub(crate) enum Event {
    Subscribed,
    Message(Publish),
    /// The oldest message that was not acknowledged is now.
    Acknowledged,
    /// The owner is too slow, and the connection has stopped reading. Said once.
    Stalled,
    /// The connection has ended, for this reason.
    Down(String),
}

/// A broker, and the connection to it if there is one.
pub(crate) struct Broker {
    host: String,
    port: u16,
    link: Option<Link>,
    retry_at: Instant,
}

struct Link {
    client: Client,
    events: Receiver<Event>,
    /// The bytes in `events`. The connection's thread ends when it holds this alone.
    waiting: Arc<AtomicUsize>,
}

impl Broker {
    /// It does not connect yet.
    pub(crate) fn new(address: &str) -> Result<Self, Error> {
        let parts = address.rsplit_once(':').and_then(|it| Some((it.0, it.1.parse().ok()?)));
        let (host, port) = parts
            .ok_or_else(|| Error(format!("an address is HOST:PORT, not {}", quoted(address))))?;
        Ok(Self { host: host.to_owned(), port, link: None, retry_at: Instant::now() })
    }

    /// Starts a connection if there is none and the last is long enough ago. Says whether it did.
    pub(crate) fn connect(&mut self) -> bool {
        if self.link.is_some() || Instant::now() < self.retry_at {
            return false;
        }
        // Brokers need not take more than 23 letters and digits.
        let id = format!("tributary{:014x}", RandomState::new().hash_one(0) >> 8);
        let mut options = MqttOptions::new(id, &self.host, self.port);
        options.set_keep_alive(KEEP_ALIVE).set_inflight(IN_FLIGHT as u16);
        options.set_max_packet_size(MAX_MESSAGE_BYTES, MAX_PACKET_BYTES);
        if let Ok(user) = env::var(USER) {
            options.set_credentials(user, env::var(PASSWORD).unwrap_or_default());
        }
        let (client, mut connection) = Client::new(options, IN_FLIGHT + 1);
        connection.eventloop.network_options.set_tcp_nodelay(true);
        let ((sender, events), waiting) = (channel(), Arc::new(AtomicUsize::new(0)));
        self.link = Some(Link { client, events, waiting: waiting.clone() });
        // If there is no thread to be had, the sender is dropped, and the link counts as down.
        _ = thread::Builder::new().name("mqtt".into()).spawn(move || {
            _ = sender.send(Event::Down(relay(connection, &sender, &waiting)));
        });
        true
    }

    /// Asks for a topic's messages, as soon as the connection stands.
    pub(crate) fn subscribe(&self, topic: &str) {
        self.link.iter().for_each(|link| _ = link.client.try_subscribe(topic, QoS::AtLeastOnce));
    }

    /// Says whether the message is on its way.
    pub(crate) fn publish(&self, topic: &str, message: &str) -> bool {
        let send =
            |link: &Link| link.client.try_publish(topic, QoS::AtLeastOnce, false, message).is_ok();
        self.link.as_ref().is_some_and(send)
    }

    /// Without a connection, it waits no longer than until the next may start.
    pub(crate) fn event(&mut self, wait: Duration) -> Option<Event> {
        let Some(link) = &self.link else {
            thread::sleep(wait.min(self.retry_at.saturating_duration_since(Instant::now())));
            return None;
        };
        let event = match link.events.recv_timeout(wait) {
            Ok(event) => event,
            Err(RecvTimeoutError::Timeout) => return None,
            Err(RecvTimeoutError::Disconnected) => Event::Down("its thread has ended".into()),
        };
        match &event {
            Event::Message(message) => _ = link.waiting.fetch_sub(weight(message), Relaxed),
            Event::Down(_) => self.disconnect(),
            _ => {}
        }
        Some(event)
    }

    pub(crate) fn disconnect(&mut self) {
        if let Some(Link { client, waiting, .. }) = self.link.take() {
            drop(waiting);
            // This wakes the thread.
            _ = client.try_disconnect();
        }
        self.retry_at = Instant::now() + RETRY;
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        self.disconnect();
    }
}

fn weight(message: &Publish) -> usize {
    message.size() + size_of::<Event>()
}

/// Runs a connection, and says why it has ended.
fn relay(mut connection: Connection, events: &Sender<Event>, waiting: &Arc<AtomicUsize>) -> String {
    let (is_wanted, mut has_stalled) = (|| Arc::strong_count(waiting) > 1, false);
    for event in connection.iter().take_while(|_| is_wanted()) {
        let event = match event {
            Err(error) => return explained(&error),
            Ok(rumqttc::Event::Incoming(Packet::SubAck(answer))) => {
                if answer.return_codes.contains(&SubscribeReasonCode::Failure) {
                    return "the broker refuses the subscription".into();
                }
                Event::Subscribed
            }
            Ok(rumqttc::Event::Incoming(Packet::PubAck(_))) => Event::Acknowledged,
            Ok(rumqttc::Event::Incoming(Packet::Publish(message))) => {
                waiting.fetch_add(weight(&message), Relaxed);
                Event::Message(message)
            }
            Ok(_) => continue,
        };
        _ = events.send(event);
        while waiting.load(Relaxed) > MAX_WAITING_BYTES && is_wanted() {
            if !std::mem::replace(&mut has_stalled, true) {
                _ = events.send(Event::Stalled);
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
    "it was closed".into()
}

fn explained(error: &ConnectionError) -> String {
    match error {
        ConnectionError::ConnectionRefused(
            ConnectReturnCode::BadUserNamePassword | ConnectReturnCode::NotAuthorized,
        ) => format!("the broker refuses the login; set {USER} and {PASSWORD} for the worker"),
        ConnectionError::Io(cause) => cause.to_string(),
        ConnectionError::MqttState(cause) => cause.to_string(),
        other => other.to_string(),
    }
}
