//! Servers' addresses, and MQTT's topics.

use std::net::Ipv6Addr;

use crate::error::quoted;

const MQTT_PORT: u16 = 1883;
/// MQTT's own limit is 65,535, and a node's id may be added.
const MAX_TOPIC_BYTES: usize = 1024;

/// Checks `HOST:PORT`, and adds the `usual` port if there is none.
pub(crate) fn address(text: &str, usual: Option<u16>) -> Result<String, String> {
    if text.contains('@') {
        return Err("an address holds no user name or password; for MQTT, a worker takes them \
                    from TRIBUTARY_MQTT_USER and TRIBUTARY_MQTT_PASSWORD"
            .into());
    }
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok().filter(|&port: &u16| port > 0)),
        None => (text, usual),
    };
    let is_host = match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        Some(inside) => inside.parse::<Ipv6Addr>().is_ok(),
        None => host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)),
    };
    match port.filter(|_| is_host && (1..=255).contains(&host.len())) {
        Some(port) => Ok(format!("{host}:{port}")),
        None => Err(format!(
            "an address is HOST:PORT, as in meter.local:9000 or [::1]:9000, not {}",
            quoted(text)
        )),
    }
}

/// The address in `[mqtt://]HOST[:PORT][/TOPIC]`, and the topic.
pub(crate) fn broker(text: &str) -> Result<(String, Option<&str>), String> {
    let rest = match text.split_once("://") {
        Some(("mqtt" | "tcp", rest)) => rest,
        Some((scheme, _)) => {
            return Err(format!("a broker is reached by mqtt://, not by {}", quoted(scheme)));
        }
        None => text,
    };
    let (server, topic) = rest.split_once('/').unwrap_or((rest, ""));
    Ok((address(server, Some(MQTT_PORT))?, Some(topic).filter(|it| !it.is_empty())))
}

/// Only what is read may have wildcards.
pub(crate) fn check_topic(topic: &str, is_read: bool) -> Result<(), String> {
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
