//! The type of one column, from the values that it has had.

use std::sync::LazyLock;

use tributary_model::query::DataType;
use tributary_model::time::{TimeParser, Zone, likely_unit};
use tributary_text::table::{DecimalMark, parse_number};

use crate::rows::is_no_value;
use crate::rows::json::Scalar;
use crate::settings::Extraction;

/// Besides ISO 8601. Where both a day and a month may come first, the day does.
static FORMATS: LazyLock<Vec<(Option<String>, TimeParser)>> = LazyLock::new(|| {
    let dates = ["%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d-%m-%Y"];
    let times = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", ""];
    let formats = dates.into_iter().flat_map(|date| times.map(|time| format!("{date}{time}")));
    let parser = |format: String| Some((TimeParser::with_format(&format, Zone::UTC).ok()?, format));
    let others = formats.filter_map(parser).map(|(parser, format)| (Some(format), parser));
    [(None, TimeParser::iso(Zone::UTC))].into_iter().chain(others).collect()
});
/// A version such as 1.2.3 would read as a date of the year 3.
const YEAR_1900_MS: i64 = -2_208_988_800_000;

#[derive(Clone, Default)]
pub(super) struct Guess {
    /// How many were not NULL.
    pub(super) values: usize,
    flags: usize,
    numbers: usize,
    has_fraction: bool,
    /// The least and the greatest number.
    range: Option<(f64, f64)>,
    /// The positions in [`FORMATS`] of those that read every text so far.
    formats: Option<Vec<usize>>,
    lacks_offset: bool,
}

impl Guess {
    pub(super) fn see(&mut self, value: &Scalar) {
        match value {
            Scalar::Null | Scalar::Nested => {}
            Scalar::Flag(_) => (self.values, self.flags) = (self.values + 1, self.flags + 1),
            Scalar::Whole(number) => self.see_number(*number as f64, false),
            Scalar::Float(number) => self.see_number(*number, true),
            // Digits in quotes are often an id, and a reading if they have a fraction.
            Scalar::Text(text) if text.contains('.') || is_no_value(text) => self.see_cell(text),
            Scalar::Text(text) => self.see_text(text),
        }
    }

    pub(super) fn see_cell(&mut self, cell: &str) {
        let number = [DecimalMark::Point, DecimalMark::Comma]
            .into_iter()
            .find_map(|it| parse_number(cell, it));
        let is_id =
            cell.len() > 1 && cell.starts_with('0') && cell.bytes().all(|it| it.is_ascii_digit());
        match number.filter(|it| it.is_finite() && !is_id) {
            _ if cell.is_empty() || is_no_value(cell) => {}
            Some(number) => self.see_number(number, cell.contains(['.', ',', 'e', 'E'])),
            None if ["true", "false"].contains(&&*cell.to_lowercase()) => {
                self.see(&Scalar::Flag(true))
            }
            None => self.see_text(cell),
        }
    }

    fn see_number(&mut self, number: f64, has_fraction: bool) {
        (self.values, self.numbers) = (self.values + 1, self.numbers + 1);
        self.has_fraction |= has_fraction;
        let (least, most) = self.range.unwrap_or((number, number));
        self.range = Some((least.min(number), most.max(number)));
    }

    fn see_text(&mut self, text: &str) {
        self.values += 1;
        let formats = self.formats.get_or_insert_with(|| (0..FORMATS.len()).collect());
        formats.retain(|&at| FORMATS[at].1.parse(text).is_some_and(|time| time.ms > YEAR_1900_MS));
        let time = text.get("2026-01-01".len()..).unwrap_or_default();
        self.lacks_offset |= !time.contains(['Z', 'z', '+', '-', 'U']);
    }

    /// Its type, how that is spelt, and what the user should check.
    pub(super) fn conclude(&self, name: &str) -> (DataType, Extraction, Option<String>) {
        let no_value = || Some("no row of the sample has a value".into());
        let plain = |data_type| (data_type, Extraction::default(), None);
        match (self.range, self.formats.as_deref()) {
            _ if self.values == 0 => (DataType::VarSized, Extraction::default(), no_value()),
            _ if self.flags == self.values => plain(DataType::Boolean),
            (Some((least, most)), _) if self.numbers == self.values => {
                let unit = likely_unit(least).filter(|&unit| likely_unit(most) == Some(unit));
                match unit.filter(|_| is_time(name)) {
                    Some(unit) => {
                        let unit = (unit != "ms").then(|| unit.to_owned());
                        (DataType::Timestamp, Extraction { unit, ..Extraction::default() }, None)
                    }
                    None if self.has_fraction => plain(DataType::Float64),
                    None if most < i64::MAX as f64 && least >= i64::MIN as f64 => {
                        plain(DataType::Int64)
                    }
                    None if least >= 0.0 && most <= u64::MAX as f64 => plain(DataType::UInt64),
                    None => plain(DataType::VarSized),
                }
            }
            (None, Some([first, others @ ..])) if self.flags == 0 => {
                let rival = others.iter().find_map(|&at| FORMATS[at].0.as_ref());
                let remarks = [
                    rival.map(|format| format!("the month may come first, as in \"{format}\"")),
                    self.lacks_offset
                        .then(|| "read as UTC; add a timezone if these are local times".into()),
                ];
                let remark =
                    remarks.into_iter().flatten().reduce(|one, other| format!("{one}; {other}"));
                let extraction =
                    Extraction { format: FORMATS[*first].0.clone(), ..Extraction::default() };
                (DataType::Timestamp, extraction, remark)
            }
            _ => plain(DataType::VarSized),
        }
    }
}

/// A frequency or a counter can be as large as a time, so the name must say so too.
fn is_time(name: &str) -> bool {
    let name = name.to_lowercase();
    let parts = ["time", "date", "epoch", "seen", "created", "updated", "received"];
    parts.iter().any(|it| name.contains(it))
        || name.split('_').any(|word| ["ts", "t", "at", "tst", "dt", "column"].contains(&word))
}
