//! The unit of measured latencies.

use std::fmt;

use serde::{Deserialize, Serialize};
use tributary_model::{Setting, message};
use tributary_text::Title;

use crate::Context;

/// The unit of measured latencies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Unit {
    /// `ms`
    #[serde(rename = "ms")]
    Milliseconds,
    /// `s`
    #[serde(rename = "s")]
    Seconds,
    /// `us`
    #[serde(rename = "us")]
    Microseconds,
}

impl Unit {
    /// The unit with this name, in lower case.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "ms" | "msec" | "millis" | "milliseconds" => Some(Self::Milliseconds),
            "s" | "sec" | "secs" | "seconds" => Some(Self::Seconds),
            "us" | "µs" | "μs" | "usec" | "micros" | "microseconds" => Some(Self::Microseconds),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn to_ms(self, value: f64) -> f64 {
        match self {
            Self::Milliseconds => value,
            Self::Seconds => value * 1e3,
            Self::Microseconds => value / 1e3,
        }
    }

    /// The unit in a column's title, as in `rtt (us)`, `rtt_seconds`, `rttMs` or just `ms`.
    pub(crate) fn in_title(cell: &str) -> Option<Self> {
        let title = Title::new(cell);
        let last_word = || cell.rsplit(|it: char| !it.is_alphanumeric()).find(|it| !it.is_empty());
        let suffix = ["rtt", "latency", "ping", "delay"].map(|it| title.key.strip_prefix(it));
        (title.unit.as_deref().and_then(Self::named))
            .or_else(|| Self::named(&last_word()?.to_lowercase()))
            .or_else(|| Self::named(suffix.into_iter().flatten().find(|&it| it != "s")?))
    }

    /// The file's own unit counts before the flag's, which may be stored in a plan for another file.
    pub(crate) fn settle(in_file: Option<Self>, context: &mut Context) -> Option<Self> {
        let (flag, notes) = (context.options.unit, &mut context.notes);
        match (in_file, flag) {
            (Some(unit), Some(flag)) if unit != flag => {
                let reason = format!("the header says {unit}");
                notes.push(message!("{} {flag} has no effect: {reason}", Setting::Unit));
            }
            (Some(unit), None) if unit != Self::Milliseconds => {
                notes.push(message!("converted {unit} to milliseconds"));
            }
            _ => {}
        }
        in_file.or(flag)
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Milliseconds => "ms",
            Self::Seconds => "s",
            Self::Microseconds => "us",
        })
    }
}
