//! `mqtt`: a source that subscribes to a topic, and a sink that publishes to one.

#[cfg(feature = "run")]
mod client;
#[cfg(feature = "run")]
mod sink;
#[cfg(feature = "run")]
pub(crate) mod source;

use serde::{Deserialize, Serialize};
use tributary_model::wording::quoted;
use tributary_text::Fault;
use tributary_text::document::{FlowMap, Keys, Value};

use crate::settings::access::{self, Access};
use crate::settings::address::{NO_PASSWORD, address};
use crate::settings::{
    Endpoint, Owner, RowFormat, Settings, is_default, push_flag, push_format, row_format,
};

/// A topic on a broker.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mqtt {
    /// `HOST:PORT`.
    pub address: String,
    /// For a source it may have wildcards.
    pub topic: String,
    /// If absent, a source goes by the content, and a sink writes JSON.
    pub format: Option<RowFormat>,
    /// Whether the broker is reached over TLS.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_tls: bool,
    /// If absent, 5, or 3.1.1 with a broker that lacks it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: Option<MqttVersion>,
    /// Without a user, the worker's environment may have one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub access: Access,
    /// Whether a source takes the messages that the broker has retained for rows.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reads_retained: bool,
}

/// A version of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MqttVersion {
    /// 3.1.1.
    V3,
    /// 5.
    V5,
}

const KEYS: Keys<10> = [
    &["address", "broker"],
    &["topic"],
    &["format"],
    &["version"],
    &["user", "username"],
    &["password"],
    &["ca"],
    &["cert"],
    &["key"],
    &["retained"],
];
const RELEASED_KEYS: usize = 3;
const PLAIN_PORT: u16 = 1883;
const TLS_PORT: u16 = 8883;
/// MQTT's own limit is 65,535, and a node's id may be added.
const MAX_TOPIC_BYTES: usize = 1024;

impl Settings for Mqtt {
    fn read(mqtt: Value, owner: Owner) -> Result<Self, Fault> {
        let [server, topic, format, version, user, password, ca, cert, key, retained] =
            match mqtt.is_map() {
                true => mqtt.record_since("mqtt", &KEYS, RELEASED_KEYS)?,
                false => mqtt.record_or_first("mqtt", &KEYS)?,
            };
        let server = mqtt.needs(server, "mqtt", "address")?;
        let mut settings = broker(server.text("an address")?).map_err(|it| server.fault(it))?;
        let place = match (topic, settings.topic.is_empty()) {
            (Some(topic), true) => {
                settings.topic = topic.text("a topic")?.to_owned();
                topic
            }
            (None, false) => server,
            _ => {
                let ways = "as in mqtt://HOST:PORT/TOPIC or {address: HOST:PORT, topic: TOPIC}";
                return Err(mqtt.fault(format!("mqtt needs one topic, {ways}")));
            }
        };
        check_topic(&settings.topic, owner.is_source).map_err(|problem| place.fault(problem))?;
        if let Some(file) = ca.or(cert).filter(|_| !settings.is_tls) {
            return Err(file.fault("a certificate is for TLS; start the address with mqtts://"));
        }
        if let Some(flag) = mqtt.get("tls").filter(|_| !settings.is_tls) {
            let warning = "the connection is not encrypted unless the address starts with mqtts://";
            flag.warn(warning.into());
        }
        if let Some(password) = password.filter(|_| user.is_none()) {
            return Err(password.fault("a password needs a user"));
        }
        let version = version.map(|version| match version.key() {
            "5" | "5.0" => Ok(MqttVersion::V5),
            "3.1.1" | "3" => Ok(MqttVersion::V3),
            _ => Err(version.mismatch("version", "5 or 3.1.1")),
        });
        if let Some(flag) = retained.filter(|_| !owner.is_source) {
            return Err(flag.fault("only a source has the key retained"));
        }
        settings.reads_retained = retained.map_or(Ok(false), |it| it.flag("retained"))?;
        let access = access::read([user, password, None, ca, cert, key])?;
        Ok(Mqtt { format: row_format(format)?, version: version.transpose()?, access, ..settings })
    }

    fn write(&self, map: &mut FlowMap) {
        let scheme = if self.is_tls { "mqtts://" } else { "" };
        map.text("address", &format!("{scheme}{}", self.address));
        map.text("topic", &self.topic);
        push_format(map, self.format);
        self.version
            .inspect(|&it| map.text("version", if it == MqttVersion::V5 { "5" } else { "3.1.1" }));
        push_flag(map, "retained", self.reads_retained);
        access::write(map, &self.access);
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        self.access.endpoints(&self.address)
    }

    fn is_in_format_1(&self) -> bool {
        !self.is_tls
            && !self.reads_retained
            && self.version.is_none()
            && self.access == Access::default()
    }
}

/// What `[mqtt[s]://]HOST[:PORT][/TOPIC]` says. The topic may be empty.
pub fn broker(text: &str) -> Result<Mqtt, String> {
    let (is_tls, rest) = match text.split_once("://") {
        Some(("mqtt" | "tcp", rest)) => (false, rest),
        Some(("mqtts" | "ssl" | "tls", rest)) => (true, rest),
        Some((scheme, _)) => {
            let scheme = quoted(scheme);
            return Err(format!("a broker is reached by mqtt:// or mqtts://, not by {scheme}"));
        }
        None => (false, text),
    };
    let (server, topic) = rest.split_once('/').unwrap_or((rest, ""));
    // A password may hold a slash, and the usual message would repeat its start.
    let address = address(server, Some(if is_tls { TLS_PORT } else { PLAIN_PORT }))
        .map_err(|problem| if topic.contains('@') { NO_PASSWORD.into() } else { problem })?;
    Ok(Mqtt { address, topic: topic.to_owned(), is_tls, ..Mqtt::default() })
}

/// Only what is read may have wildcards.
pub fn check_topic(topic: &str, is_read: bool) -> Result<(), String> {
    let is_wild = |text: &str| text.contains(['+', '#']);
    let mut levels = topic.strip_suffix("/#").unwrap_or(topic).split('/');
    if topic.len() > MAX_TOPIC_BYTES || topic.contains(char::is_control) {
        Err(format!("a topic has at most {MAX_TOPIC_BYTES} bytes, and no control characters"))
    } else if !is_read && is_wild(topic) {
        Err(format!("a sink's topic has no wildcards, but {} has", quoted(topic)))
    } else if topic != "#" && levels.any(|level| level != "+" && is_wild(level)) {
        Err(format!("in {}, + must be a whole level, and # the whole last one", quoted(topic)))
    } else {
        Ok(())
    }
}
