//! One change's object, and the values of its keys.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use tributary_model::wording::quoted;
use tributary_model::{Columns, LinkFields};
use tributary_text::Title;

use crate::NodeTable;

/// An object, whose keys are taken out as they are understood.
pub(super) struct Entry(pub(super) Map<String, Value>);

impl Entry {
    /// The value of the first of these keys that it has, however that is spelt.
    pub(super) fn take(&mut self, keys: &[&str]) -> Option<Value> {
        let plain = |key: &str| key.to_lowercase().replace(['_', '-', ' '], "");
        let find = |wanted: &&str| self.0.keys().find(|key| plain(key) == *wanted).cloned();
        let key = keys.iter().find_map(find)?;
        self.0.remove(&key)
    }

    pub(super) fn text(&mut self, keys: &[&str]) -> Result<String, String> {
        let value = self.take(keys).ok_or_else(|| format!("the change has no {:?}", keys[0]))?;
        let is_plain = value.is_string() || value.is_i64() || value.is_u64();
        text(&value).filter(|_| is_plain).ok_or_else(|| format!("{:?} must be text", keys[0]))
    }

    pub(super) fn id(&mut self) -> Result<String, String> {
        self.text(&["id", "node", "name"])
    }

    pub(super) fn link(&mut self, table: &NodeTable) -> Result<LinkFields, String> {
        let in_ms = self.take(&["latencyms", "rttms"]).map(|value| (value, 1.0));
        let given = in_ms.or_else(|| Some((self.take(&["rtt", "latency"])?, table.unit_ms())));
        let (value, unit_ms) = given.unwrap_or((Value::Null, 1.0));
        let latency = number(&value).map_err(|problem| format!("the latency {problem}"))?;
        let mut link =
            LinkFields { latency_ms: latency.map(|it| it * unit_ms), bandwidth_mbps: None };
        if Columns::of(table.topology()).space.graph.is_none() {
            return latency
                .map(|_| link)
                .ok_or_else(|| "the link has no \"latency_ms\"".to_owned());
        }
        if let Some(value) = self.take(&["bandwidthmbps", "bandwidth"]) {
            let bandwidth = number(&value).map_err(|problem| format!("the bandwidth {problem}"))?;
            link.bandwidth_mbps = Some(bandwidth.unwrap_or(f64::INFINITY));
        }
        self.0
            .keys()
            .try_for_each(|key| refuse_near_miss(key, &["latency_ms", "bandwidth_mbps"]))?;
        Ok(link)
    }
}

pub(super) fn samples(rtt: &Value, table: &NodeTable) -> Result<Vec<(String, f64)>, String> {
    let rtt = rtt.as_object().ok_or("rtt maps ids to latencies, as in {\"n1\": 12.5}")?;
    let sample = |(id, value): (&String, &Value)| {
        let latency =
            number(value).map_err(|problem| format!("the rtt to {} {problem}", quoted(id)))?;
        Ok((id.clone(), latency.unwrap_or(f64::NAN) * table.unit_ms()))
    };
    rtt.iter().map(sample).collect()
}

pub(super) fn streams(streams: &Value) -> Result<BTreeMap<String, Option<f64>>, String> {
    let streams = streams
        .as_object()
        .ok_or("streams maps names to rows per second, as in {\"temperature\": 100}")?;
    let rate = |(name, value): (&String, &Value)| match number(value) {
        Ok(rate) => Ok((name.clone(), rate)),
        Err(problem) => Err(format!("the rate of {} {problem}", quoted(name))),
    };
    streams.iter().map(rate).collect()
}

/// A number, also in quotes. `null` and an empty text are none.
pub(super) fn number(value: &Value) -> Result<Option<f64>, String> {
    let parsed = match value {
        Value::Null => return Ok(None),
        Value::String(text) if text.trim().is_empty() => return Ok(None),
        Value::String(text) => text.trim().parse().ok(),
        other => other.as_f64(),
    };
    parsed.map(Some).ok_or_else(|| {
        format!("must be a number, not {}", quoted(&text(value).unwrap_or_default()))
    })
}

pub(super) fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

pub(super) fn slots(number: f64) -> Result<u32, String> {
    match number >= 0.0 && number.trunc() == number {
        true => Ok(number as u32),
        false => Err(format!("slots must be a whole number from 0, not {number}")),
    }
}

/// A misspelt limit that was ignored would leave a node or a link unlimited.
pub(super) fn refuse_near_miss(key: &str, limits: &[&str]) -> Result<(), String> {
    let title = Title::new(key);
    let stem = |limit: &&str| limit.split('_').take(1).any(|stem| title.resembles(stem));
    match limits.iter().find(|limit| stem(limit) || title.resembles(&limit.replace('_', ""))) {
        Some(limit) => Err(format!("the key {} looks like {limit}; rename it", quoted(key))),
        None => Ok(()),
    }
}
