//! One latency in one cell, and the ways of saying that there is none.

use tributary_model::wording::quoted;
use tributary_model::{MAX_ID_BYTES, MAX_LATENCY_MS, Message, Setting, TIMED_OUT, message};
use tributary_text::{DecimalMark, is_number, parse_number, split_unit};

use crate::Unit;

const NOT_MEASURED: [&str; 13] =
    ["", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-", "--", "–", "—", "*"];
const NO_ANSWER: [&str; 6] =
    ["timeout", "time-out", "timed out", "request timed out", "unreachable", "lost"];

/// How a file writes its latencies.
#[derive(Clone, Copy)]
pub(super) struct Notation {
    pub(super) mark: DecimalMark,
    pub(super) unit: Option<Unit>,
}

impl Notation {
    /// A cell in milliseconds. NaN and negative values were not measured.
    #[inline]
    pub(super) fn read(self, cell: &str) -> Result<f64, Message> {
        let ms = match parse_number(cell, self.mark) {
            Some(value) => self.unit.map_or(value, |unit| unit.to_ms(value)),
            None => read_words(cell, self.mark).ok_or_else(|| complaint(cell))?,
        };
        if ms > MAX_LATENCY_MS && ms < TIMED_OUT {
            let (shown, remedy) = (quoted(cell), "write inf for no way through");
            return Err(message!(
                "{shown} is too large: the limit is {MAX_LATENCY_MS:e} ms; {remedy}"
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
    } else if NO_ANSWER.iter().any(|word| word.eq_ignore_ascii_case(cell.trim_end_matches('.'))) {
        return Some(TIMED_OUT);
    } else if cell == "∞" {
        return Some(f64::INFINITY);
    }
    let (number, unit) = split_unit(cell);
    Some(Unit::named(unit)?.to_ms(parse_number(number, mark)?))
}

#[cold]
fn complaint(cell: &str) -> Message {
    let remedy = if is_number(cell) {
        message!(
            "use one decimal mark throughout, or name it with {} point|comma",
            Setting::Decimal
        )
    } else {
        "leave the cell empty if it was not measured, or write inf for no way through".into()
    };
    message!("{} is not a latency; {}", quoted(cell), remedy)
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
pub(super) fn check_label(label: &str) -> Result<(), Message> {
    match label.len() {
        0 => Err("the label is missing".into()),
        1..=MAX_ID_BYTES => Ok(()),
        _ => Err(message!("a label has at most {MAX_ID_BYTES} bytes")),
    }
}
