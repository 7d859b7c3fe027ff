//! Why a planner has no tree or no plan.

use std::fmt;

use crate::wording::{amount, counted, quoted};
use crate::{Columns, Message, Rows, Setting, message};

const NAMED_PAIRS: usize = 8;

/// Why a planner has no result.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// No valid placement exists, or none was found.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A setting is out of range, or the strategy does not apply to this input.
    #[error("{0}")]
    Unsuitable(String),
    /// The device failed.
    #[error("{0}")]
    Device(String),
}

/// Why there is no valid placement, and what would help.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Refusal {
    /// True if no valid placement exists; false if the search gave up.
    pub proven: bool,
    /// Which limit binds, and where.
    pub reason: String,
    /// By how much the limit is missed, in its own unit.
    pub short_by: f64,
    /// What to change. It names settings by their flags.
    pub remedy: String,
    #[serde(skip)]
    advice: Box<Message>,
}

/// Makes a refusal. It is not a method, because `tributary` would export that.
pub fn refusal(proven: bool, reason: String, short_by: f64, remedy: impl Into<Message>) -> Refusal {
    let advice = Box::new(remedy.into());
    Refusal { proven, reason, short_by, remedy: advice.to_string(), advice }
}

/// The same refusal, after an exact search has or has not proven it.
pub fn with_proof(refusal: Refusal, proven: bool) -> Refusal {
    Refusal { proven, ..refusal }
}

/// A refusal's remedy, for a front that has its own names for settings.
pub fn advice_of(refusal: &Refusal) -> &Message {
    &refusal.advice
}

/// The refusal for one or more nodes that have no usable link toward the sink.
pub fn cut_off(nodes: &Columns, senders: &[usize], proven: bool) -> Refusal {
    let (links, remedy) = match nodes.space.measured.as_ref().is_some_and(|it| it.measured_only) {
        true => {
            ("measured links", message!("Measure more pairs, or drop {}.", Setting::MeasuredOnly))
        }
        false => (
            "links that are known to exist",
            "Measure them against nodes that reach the sink.".into(),
        ),
    };
    let room = if proven { "can aggregate" } else { "have room" };
    let (count, first) = (counted(senders.len(), "node"), nodes.ids.get(senders[0]));
    let reason = format!(
        "{count}, such as {first:?}, cannot reach the sink over {links}, through nodes that {room}{}",
        unreachable_pairs(nodes, senders[0]),
    );
    refusal(proven, reason, senders.iter().map(|&node| nodes.sends(node)).sum(), remedy)
}

/// Names the places to which the measurements say that a node has no way, and counts all such pairs.
fn unreachable_pairs(nodes: &Columns, sender: usize) -> String {
    let Some(measured) = &nodes.space.measured else { return String::new() };
    let (rows, place) = (Rows::of(&measured.measurements), measured.place[sender]);
    let mut pairs: Vec<_> = rows.pairs().filter(|pair| pair.2.is_infinite()).collect();
    pairs.sort_by_key(|pair| pair.0 != place);
    let name = |&(from, to, _): &(u32, u32, f64)| {
        [from, to].map(|it| quoted(rows.labels.get(it as usize))).join(" to ")
    };
    let named: Vec<String> = pairs.iter().take(NAMED_PAIRS).map(name).collect();
    match pairs.len() - named.len() {
        _ if named.is_empty() => String::new(),
        0 => format!("; no ping got through from {}", named.join(", ")),
        more => format!(
            "; no ping got through from {}, nor in {} more",
            named.join(", "),
            counted(more, "pair")
        ),
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.proven {
            true => "no valid placement exists",
            false => "no valid placement was found, though one may exist",
        };
        let short_by = amount(self.short_by);
        write!(out, "{verdict}: {} (short by {short_by}). {}", self.reason, self.remedy)
    }
}

impl std::error::Error for Refusal {}
