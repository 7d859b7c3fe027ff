//! One latency in one cell: its unit, and the ways of saying that there is none.

use std::fmt;

use serde::{Deserialize, Serialize};
use tributary_model::{MAX_ID_BYTES, MAX_LATENCY_MS};

use crate::DecimalMark;
use crate::error::quoted;
use crate::table::{Title, is_number, parse_number, split_unit};

const NOT_MEASURED: [&str; 14] =
    ["", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "--", "–", "—", "*", "timeout"];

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
    pub(super) fn settle(
        in_file: Option<Self>,
        flag: Option<Self>,
        notes: &mut Vec<String>,
    ) -> Option<Self> {
        match (in_file, flag) {
            (Some(unit), Some(flag)) if unit != flag => {
                notes.push(format!("--unit {flag} has no effect: the header says {unit}"));
            }
            (Some(unit), None) if unit != Self::Milliseconds => {
                notes.push(format!("converted {unit} to milliseconds"));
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

/// How a file writes its latencies.
#[derive(Clone, Copy)]
pub(super) struct Notation {
    pub(super) mark: DecimalMark,
    pub(super) unit: Option<Unit>,
}

impl Notation {
    /// A cell in milliseconds. NaN and negative values were not measured.
    #[inline]
    pub(super) fn read(self, cell: &str) -> Result<f64, String> {
        let ms = match parse_number(cell, self.mark) {
            Some(value) => self.unit.map_or(value, |unit| unit.to_ms(value)),
            None => read_words(cell, self.mark).ok_or_else(|| complaint(cell))?,
        };
        if ms > MAX_LATENCY_MS && ms.is_finite() {
            return Err(format!(
                "{} is too large: the limit is {MAX_LATENCY_MS:e} ms; write inf for no way through",
                quoted(cell)
            ));
        }
        Ok(ms)
    }
}

/// A word for no figure, or a figure with its own unit, as `ping` prints it.
fn read_words(cell: &str, mark: DecimalMark) -> Option<f64> {
    let cell = cell.trim();
    if NOT_MEASURED.iter().any(|word| word.eq_ignore_ascii_case(cell)) {
        return Some(f64::NAN);
    } else if cell == "∞" {
        return Some(f64::INFINITY);
    }
    let (number, unit) = split_unit(cell);
    Some(Unit::named(unit)?.to_ms(parse_number(number, mark)?))
}

#[cold]
fn complaint(cell: &str) -> String {
    let remedy = match is_number(cell) {
        true => "use one decimal mark throughout, or name it with --decimal point|comma",
        false => "leave the cell empty if it was not measured, or write inf for no way through",
    };
    format!("{} is not a latency; {remedy}", quoted(cell))
}

/// Whether a cell could be a latency, or says that there is none.
pub(super) fn is_figure(cell: &str) -> bool {
    let reads = |mark| parse_number(cell, mark).or_else(|| read_words(cell, mark)).is_some();
    reads(DecimalMark::Point) || reads(DecimalMark::Comma)
}

/// Whether a cell is digits alone, as a numeric label is.
pub(super) fn is_whole(cell: &str) -> bool {
    !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit())
}

#[inline]
pub(super) fn check_label(label: &str) -> Result<(), String> {
    match label.len() {
        0 => Err("the label is missing".to_owned()),
        1..=MAX_ID_BYTES => Ok(()),
        _ => Err(format!("a label has at most {MAX_ID_BYTES} bytes")),
    }
}
