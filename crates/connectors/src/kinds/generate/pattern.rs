//! A generated column's values.

use std::ops::Range;

use tributary_model::query::{Column, DataType};

use super::Pattern;
use crate::SourceDuty;
use crate::rows::{Marks, Value, Values};

/// A number without a pattern goes from 0 to this.
const USUAL_MAX: f64 = 100.0;
/// Text without a pattern or a `distinct` takes so many values.
const USUAL_TEXTS: f64 = 10.0;
/// The digits of the greatest `u64`.
const MAX_DIGITS: usize = 20;

/// What a column's rule depends on, beside its pattern.
pub(super) struct Setting<'a> {
    pub(super) duty: &'a SourceDuty,
    pub(super) start_ms: Option<u64>,
    pub(super) started_ms: u64,
}

/// A pattern that fits its column.
///
/// `Whole` draws whole numbers from `least`, in two's complement, to `least + span`. `Label` draws a
/// number from 0 to `span`, and writes it after `prefix`.
pub(super) enum Rule {
    Time { start_ms: u64, rate: f64 },
    Sequence,
    Whole { least: u64, span: u64 },
    Fraction { least: f64, span: f64 },
    Label { prefix: String, span: u64 },
    OneOf(Vec<Choice>),
}

pub(super) enum Choice {
    Null,
    Bits(u64),
    Text(String),
}

impl Rule {
    pub(super) fn new(
        pattern: Option<&Pattern>,
        values: &Values,
        setting: &Setting,
    ) -> Result<Self, String> {
        let (data_type, duty) = (values.column.data_type, setting.duty);
        match pattern {
            None => Self::usual(values, setting),
            Some(Pattern::OneOf(cells)) => Self::one_of(cells, values),
            Some(_) if matches!(data_type, DataType::Boolean | DataType::Char) => {
                Err(format!("a {} takes only a list of values", data_type.name()))
            }
            Some(Pattern::Time) => Self::time(values, setting),
            Some(Pattern::Sequence) => Ok(Self::Sequence),
            Some(Pattern::Source) if data_type.is_text() => {
                Ok(Self::OneOf(vec![Choice::Text(duty.name.clone())]))
            }
            Some(Pattern::Source) => Self::one_of(&[duty.number.to_string()], values),
            Some(&Pattern::Between(min, max)) => Self::between(min, max, values),
        }
    }

    fn usual(values: &Values, setting: &Setting) -> Result<Self, String> {
        let Column { name, data_type, distinct, .. } = &values.column;
        let span = |usual: f64| (distinct.unwrap_or(usual).round() as u64).saturating_sub(1);
        Ok(match data_type {
            DataType::Timestamp => Self::time(values, setting)?,
            _ if data_type.is_integer() && is_time(name) => Self::time(values, setting)?,
            DataType::Boolean => Self::Whole { least: 0, span: span(2.0).min(1) },
            DataType::VarSized => {
                Self::Label { prefix: format!("{name}-"), span: span(USUAL_TEXTS) }
            }
            DataType::Char => {
                let letters =
                    ('a'..='z').chain('A'..='Z').take(span(USUAL_TEXTS).min(99) as usize + 1);
                Self::OneOf(letters.map(|it| Choice::Text(it.into())).collect())
            }
            _ if distinct.is_none() => Self::between(0.0, USUAL_MAX, values)?,
            _ => {
                let most = values.range.map_or(u64::MAX, |(least, most)| (most - least) as u64);
                Self::Whole { least: 0, span: span(1.0).min(most) }
            }
        })
    }

    fn time(values: &Values, setting: &Setting) -> Result<Self, String> {
        // Milliseconds since 1970 need more than 32 bits.
        let usual = if values.column.data_type.bytes() < 8 { 0 } else { setting.started_ms };
        let start_ms = setting.start_ms.unwrap_or(usual);
        if values.range.is_some_and(|(_, most)| i128::from(start_ms) > most) {
            return Err(values.mismatch(&format!("start_ms, {start_ms},")));
        }
        let rate = Some(setting.duty.rate).filter(|&rate| rate > 0.0).unwrap_or(1.0);
        Ok(Self::Time { start_ms, rate })
    }

    fn between(min: f64, max: f64, values: &Values) -> Result<Self, String> {
        if !values.column.data_type.is_number() {
            return Err("min and max are for numbers; list the values".into());
        }
        let fits = |bound: &f64| match values.range {
            Some((least, most)) => (least as f64..=most as f64).contains(bound),
            None => values.float(*bound).is_some(),
        };
        if let Some(bound) = [min, max].iter().find(|it| !fits(it)) {
            return Err(values.mismatch(&format!("the bound {bound:?}")));
        }
        let Some((_, most)) = values.range else {
            return Ok(Self::Fraction { least: min, span: max - min });
        };
        let (least, most) = ((min.ceil() as i128).min(most), (max.floor() as i128).min(most));
        match u64::try_from(most - least) {
            Ok(span) => Ok(Self::Whole { least: least as u64, span }),
            Err(_) => Err(format!("no whole number lies between {min} and {max}")),
        }
    }

    fn one_of(cells: &[String], values: &Values) -> Result<Self, String> {
        if cells.is_empty() {
            return Err("its list of values is empty".into());
        }
        let choice = |cell: &String| {
            Ok(match values.read(cell, Marks::POINT)? {
                Value::Null => Choice::Null,
                Value::Bits(bits) => Choice::Bits(bits),
                Value::Text(text) => Choice::Text(text.to_owned()),
            })
        };
        cells.iter().map(choice).collect::<Result<_, _>>().map(Self::OneOf)
    }

    /// The most that a value takes, if that can be much.
    pub(super) fn text_bytes(&self) -> usize {
        let bytes = |choice: &Choice| if let Choice::Text(text) = choice { text.len() } else { 0 };
        match self {
            Self::Label { prefix, .. } => prefix.len() + MAX_DIGITS,
            Self::OneOf(choices) => choices.iter().map(bytes).max().unwrap_or(0),
            _ => 0,
        }
    }

    pub(super) fn fill(&self, rows: Range<u64>, key: u64, values: &mut Values) {
        let random = rows.clone().map(|row| mix(key.wrapping_add(row.wrapping_mul(GOLDEN))));
        let up_to =
            |span: u64| move |bits| ((u128::from(bits) * (u128::from(span) + 1)) >> 64) as u64;
        match *self {
            Self::Time { start_ms, rate } => {
                let time = |row| start_ms.saturating_add((row as f64 * 1000.0 / rate) as u64);
                push_counts(rows.map(time), "", values);
            }
            Self::Sequence => push_counts(rows, "", values),
            Self::Whole { least, span } => {
                push_counts(random.map(up_to(span)).map(|it| least.wrapping_add(it)), "", values);
            }
            Self::Fraction { least, span } => {
                let share = |bits: u64| (bits >> 11) as i64 as f64 / (1_u64 << 53) as f64;
                values.extend(random.map(|bits| (least + span * share(bits)).to_bits()));
            }
            Self::Label { ref prefix, span } => {
                push_counts(random.map(up_to(span)), prefix, values)
            }
            Self::OneOf(ref choices) => {
                for at in random.map(up_to(choices.len() as u64 - 1)) {
                    values.push(match &choices[at as usize] {
                        Choice::Null => Value::Null,
                        Choice::Bits(bits) => Value::Bits(*bits),
                        Choice::Text(text) => Value::Text(text),
                    });
                }
            }
        }
    }
}

/// An integer column that is too narrow wraps around. Text gets the digits behind `prefix`.
fn push_counts(counts: impl Iterator<Item = u64>, prefix: &str, values: &mut Values) {
    if values.column.data_type.is_text() {
        let mut text = prefix.to_owned();
        for count in counts {
            text.truncate(prefix.len());
            text.push_str(itoa::Buffer::new().format(count));
            values.push(Value::Text(&text));
        }
    } else if values.column.data_type.is_float() {
        values.extend(counts.map(|count| (count as f64).to_bits()));
    } else {
        values.extend(counts);
    }
}

fn is_time(name: &str) -> bool {
    let name = name.rsplit('$').next().unwrap_or(name).to_lowercase();
    let name = name.trim_end_matches(|it: char| it.is_ascii_digit());
    ["ts", "time"].contains(&name)
        || name.starts_with("ts_")
        || name.ends_with("_ts")
        || name.ends_with("_time")
        || name.contains("timestamp")
}

/// 2⁶⁴ over the golden ratio.
const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// SplitMix64's output function, which turns a counter into random bits.
#[inline]
pub(super) fn mix(counter: u64) -> u64 {
    let bits = counter.wrapping_add(GOLDEN);
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    bits ^ (bits >> 31)
}
