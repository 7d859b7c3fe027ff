//! MQTT 3.1.1, in which a broker acknowledges even what it refuses.

use rumqttc::ConnectReturnCode::{BadUserNamePassword, NotAuthorized};
use rumqttc::Event::Incoming;
use rumqttc::{ConnectionError, MqttOptions, Packet, Publish, QoS, SubscribeReasonCode};

use super::{
    Client, Ending, Event, IN_FLIGHT, KEEP_ALIVE, MAX_PACKET_BYTES, MOST_UNACKNOWLEDGED, Message,
    Packets, Target,
};

pub(super) fn open(id: String, target: &Target, is_kept: bool) -> (Box<dyn Client>, Packets) {
    let mut options = MqttOptions::new(id, &target.host, target.port);
    options.set_keep_alive(KEEP_ALIVE).set_inflight(IN_FLIGHT as u16);
    options.set_max_packet_size(MAX_PACKET_BYTES, MAX_PACKET_BYTES);
    options.set_transport(target.transport.clone());
    options.set_clean_session(!is_kept).set_manual_acks(is_kept);
    if let Some((user, password)) = &target.login {
        options.set_credentials(user, password.reveal());
    }
    let (client, mut connection) =
        rumqttc::Client::new(options, usize::from(MOST_UNACKNOWLEDGED) + 1);
    connection.eventloop.network_options.set_tcp_nodelay(true);
    let packets = move || match connection.recv().unwrap_or(Err(ConnectionError::RequestsDone)) {
        Ok(Incoming(packet)) => event(packet),
        Ok(_) => None,
        Err(error) => Some(Event::Down(ending(error))),
    };
    (Box::new(client), Box::new(packets))
}

fn event(packet: Packet) -> Option<Event> {
    Some(match packet {
        Packet::ConnAck(it) => Event::Connected { is_v5: false, is_resumed: it.session_present },
        Packet::SubAck(answer) if answer.return_codes.contains(&SubscribeReasonCode::Failure) => {
            Event::Down(Ending::refused_subscription())
        }
        Packet::SubAck(_) => Event::Subscribed,
        Packet::PubAck(_) => Event::Acknowledged,
        Packet::Publish(it) => Event::Message(Message::new(
            it.topic.as_bytes(),
            &it.payload,
            it.pkid,
            [it.retain, it.dup],
        )),
        _ => return None,
    })
}

fn ending(error: ConnectionError) -> Ending {
    match error {
        ConnectionError::ConnectionRefused(BadUserNamePassword | NotAuthorized) => {
            Ending::refused_login()
        }
        ConnectionError::Io(cause) => Ending::of_io(&cause),
        ConnectionError::MqttState(cause) => Ending::Broken(cause.to_string()),
        other => Ending::Broken(other.to_string()),
    }
}

impl Client for rumqttc::Client {
    fn subscribe(&self, topic: &str) -> bool {
        self.try_subscribe(topic, QoS::AtLeastOnce).is_ok()
    }

    fn publish(&self, topic: &str, message: &str) -> bool {
        self.try_publish(topic, QoS::AtLeastOnce, false, message).is_ok()
    }

    fn acknowledge(&self, pkid: u16) -> bool {
        self.try_ack(&Publish { pkid, ..Publish::new("", QoS::AtLeastOnce, []) }).is_ok()
    }

    fn disconnect(&self) -> bool {
        self.try_disconnect().is_ok()
    }
}
