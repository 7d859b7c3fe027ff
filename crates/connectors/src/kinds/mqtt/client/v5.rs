//! MQTT 5, in which a broker says why it refuses a message.

use rumqttc::NetworkOptions;
use rumqttc::v5::Event::Incoming;
use rumqttc::v5::mqttbytes::v5::{
    ConnectReturnCode, DisconnectReasonCode, Packet, PubAckReason, Publish, SubscribeReasonCode,
};
use rumqttc::v5::mqttbytes::{Error as PacketError, QoS};
use rumqttc::v5::{ConnectionError, MqttOptions, StateError};

use super::{
    Client, Ending, Event, IN_FLIGHT, KEEP_ALIVE, MAX_PACKET_BYTES, MOST_UNACKNOWLEDGED, Message,
    Packets, Target,
};

/// "Packet too large". Mosquitto puts it in acknowledgements, where the standard does not have it.
const TOO_LARGE: u8 = 0x95;

pub(super) fn open(id: String, target: &Target, is_kept: bool) -> (Box<dyn Client>, Packets) {
    let (mut options, mut network) =
        (MqttOptions::new(id, &target.host, target.port), NetworkOptions::new());
    network.set_tcp_nodelay(true);
    options.set_keep_alive(KEEP_ALIVE).set_outgoing_inflight_upper_limit(IN_FLIGHT as u16);
    options.set_max_packet_size(Some(MAX_PACKET_BYTES as u32)).set_network_options(network);
    // Mosquitto would otherwise send 20 at a time, and drop what a burst adds beyond its queue.
    options.set_receive_maximum(Some(MOST_UNACKNOWLEDGED)).set_transport(target.transport.clone());
    options.set_clean_start(!is_kept).set_manual_acks(is_kept);
    options.set_session_expiry_interval(is_kept.then_some(target.expiry));
    if let Some((user, password)) = &target.login {
        options.set_credentials(user, password.reveal());
    }
    let (client, mut connection) =
        rumqttc::v5::Client::new(options, usize::from(MOST_UNACKNOWLEDGED) + 1);
    let packets = move || match connection.recv().unwrap_or(Err(ConnectionError::RequestsDone)) {
        Ok(Incoming(packet)) => event(packet),
        Ok(_) => None,
        Err(error) => Some(Event::Down(ending(error))),
    };
    (Box::new(client), Box::new(packets))
}

fn event(packet: Packet) -> Option<Event> {
    Some(match packet {
        Packet::ConnAck(it) => Event::Connected { is_v5: true, is_resumed: it.session_present },
        Packet::SubAck(answer) => match answer.return_codes[..] {
            [SubscribeReasonCode::Success(_)] => Event::Subscribed,
            _ => Event::Down(Ending::refused_subscription()),
        },
        Packet::PubAck(answer) => match answer.reason {
            PubAckReason::Success | PubAckReason::NoMatchingSubscribers => Event::Acknowledged,
            PubAckReason::NotAuthorized => {
                Event::Refused("this user may not publish to the topic".into())
            }
            reason @ (PubAckReason::TopicNameInvalid
            | PubAckReason::PayloadFormatInvalid
            | PubAckReason::ImplementationSpecificError) => Event::Refused(format!("{reason:?}")),
            passing => Event::Down(Ending::Broken(format!("the broker answers {passing:?}"))),
        },
        Packet::Publish(it) => {
            Event::Message(Message::new(&it.topic, &it.payload, it.pkid, [it.retain, it.dup]))
        }
        _ => return None,
    })
}

fn ending(error: ConnectionError) -> Ending {
    use ConnectReturnCode::{
        BadUserNamePassword, NotAuthorized, RefusedProtocolVersion, UnsupportedProtocolVersion,
    };
    match error {
        ConnectionError::ConnectionRefused(BadUserNamePassword | NotAuthorized) => {
            Ending::refused_login()
        }
        ConnectionError::ConnectionRefused(RefusedProtocolVersion | UnsupportedProtocolVersion) => {
            Ending::Misunderstood("the broker does not speak MQTT 5".into())
        }
        ConnectionError::Io(cause) | ConnectionError::MqttState(StateError::Io(cause)) => {
            Ending::of_io(&cause)
        }
        ConnectionError::MqttState(
            StateError::OutgoingPacketTooLarge { .. }
            | StateError::ServerDisconnect {
                reason_code: DisconnectReasonCode::PacketTooLarge, ..
            }
            | StateError::Deserialization(
                PacketError::OutgoingPacketTooLarge { .. }
                | PacketError::InvalidConnectReturnCode(TOO_LARGE),
            ),
        ) => Ending::TooLarge,
        // The refusal of a broker of 3.1.1 is no packet of version 5.
        ConnectionError::MqttState(cause) => Ending::Misunderstood(cause.to_string()),
        other => Ending::Broken(other.to_string()),
    }
}

impl Client for rumqttc::v5::Client {
    fn subscribe(&self, topic: &str) -> bool {
        self.try_subscribe(topic, QoS::AtLeastOnce).is_ok()
    }

    fn publish(&self, topic: &str, message: &str) -> bool {
        self.try_publish(topic, QoS::AtLeastOnce, false, message.to_owned()).is_ok()
    }

    fn acknowledge(&self, pkid: u16) -> bool {
        self.try_ack(&Publish { pkid, qos: QoS::AtLeastOnce, ..Publish::default() }).is_ok()
    }

    fn disconnect(&self) -> bool {
        self.try_disconnect().is_ok()
    }
}
