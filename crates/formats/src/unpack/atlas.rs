//! RIPE Atlas' ping results, as one JSON list or as an object on each line.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use tributary_model::wording::{counted, listed, quoted};
use tributary_model::{Message, message};
use tributary_text::{ReadError, in_file, in_json};

use super::Pings;

#[derive(Deserialize)]
#[serde(expecting = "a result")]
struct Outcome {
    prb_id: u64,
    #[serde(rename = "type")]
    kind: Option<String>,
    /// The probe's public address, which is empty if Atlas does not know it.
    from: Option<String>,
    /// Absent if the target's name could not be resolved.
    #[serde(alias = "addr")]
    dst_addr: Option<String>,
    /// It is -1 if no ping was answered.
    avg: Option<f64>,
    /// Its shape depends on the kind.
    #[serde(default)]
    result: serde_json::Value,
}

impl Outcome {
    /// Each ping's round trip, if it has one. A result that was trimmed has only their mean.
    fn pings(&self) -> Vec<Option<f64>> {
        let replies = self.result.as_array().into_iter().flatten();
        let own = replies.filter(|reply| reply.get("dup").is_none());
        let mut pings: Vec<_> = own.map(|reply| reply.get("rtt")?.as_f64()).collect();
        pings.extend(self.avg.filter(|_| pings.is_empty()).map(Some));
        pings.into_iter().map(|ms| ms.filter(|&ms| ms >= 0.0)).collect()
    }
}

/// Whether the first object names a probe.
pub(super) fn is_in(text: &str) -> bool {
    let first = text.trim_start().trim_start_matches('[').trim_start();
    let start = &first[..first.floor_char_boundary(1 << 16)];
    let mut objects = serde_json::Deserializer::from_str(start).into_iter::<serde_json::Value>();
    objects.next().is_some_and(|it| it.is_ok_and(|it| it.get("prb_id").is_some()))
}

pub(super) fn read(
    name: &str,
    text: &str,
    mut list: Pings,
    notes: &mut Vec<Message>,
) -> Result<String, ReadError> {
    let all: Result<Vec<Outcome>, _> = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(text),
        false => serde_json::Deserializer::from_str(text).into_iter().collect(),
    };
    let all = all.map_err(|error| in_json(name, "RIPE Atlas results", &error))?;
    let (pings, others): (Vec<_>, Vec<_>) =
        all.iter().partition(|it| it.kind.as_deref().is_none_or(|kind| kind == "ping"));
    let kinds = listed(others.iter().filter_map(|it| it.kind.as_deref()).collect::<BTreeSet<_>>());
    if pings.is_empty() {
        let problem =
            format!("these RIPE Atlas results are of the type {kinds}; only ping is read");
        return Err(in_file(name, problem));
    }
    let (mut probes_at, mut unaimed) = (BTreeMap::<_, BTreeSet<_>>::new(), 0);

    for outcome in pings {
        let Some(to) = outcome.dst_addr.as_deref().filter(|it| !it.is_empty()) else {
            unaimed += 1;
            continue;
        };
        let address = outcome.from.clone().filter(|it| !it.is_empty());
        let from = address.unwrap_or_else(|| format!("probe-{}", outcome.prb_id));
        list.add(&from, to, &outcome.pings()).map_err(|it| in_file(name, it))?;
        probes_at.entry(from).or_default().insert(outcome.prb_id);
    }
    notes.push("read RIPE Atlas results, and named probes and targets by their addresses".into());
    let shared = probes_at.iter().find(|it| it.1.len() > 1).map(|it| quoted(it.0));
    notes.extend(shared.map(|it| message!("probes at one address, such as {it}, are one place")));
    let [others_count, unaimed_count] = [others.len(), unaimed].map(|it| counted(it, "result"));
    notes.extend(others.first().map(|_| message!("left out {others_count} of the type {kinds}")));
    notes.extend((unaimed > 0).then(|| message!("left out {unaimed_count} without a target")));
    Ok(list.finish())
}
