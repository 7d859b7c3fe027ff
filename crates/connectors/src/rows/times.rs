//! The values of a `TIMESTAMP` column.

use std::cell::OnceCell;
use std::ops::Range;

use tributary_model::time::{self, TimeParser, Zone, likely_unit, unit_in_words};
use tributary_model::wording::quoted;

use crate::settings::Extraction;

/// No clock shows a time before 1973, so a smaller number is likely something else.
const LEAST_LIKELY_MS: i64 = 100_000_000_000;

const YEAR_1000_MS: i64 = -30_610_224_000_000;
/// The years 2000 to 2100, as a spreadsheet counts days.
const SPREADSHEET_DAYS: Range<f64> = 36_526.0..73_051.0;

pub(super) struct Times {
    parser: TimeParser,
    format: Option<String>,
    /// What a number counts, and how many of that make a second.
    unit: (&'static str, i64),
    /// About the first value that was read and may not mean what it was taken for.
    pub(super) doubt: OnceCell<String>,
}

impl Default for Times {
    fn default() -> Self {
        let parser = TimeParser::iso(Zone::UTC);
        Self { parser, format: None, unit: time::UNITS[1], doubt: OnceCell::new() }
    }
}

impl Times {
    pub(super) fn new(settings: &Extraction) -> Result<Self, String> {
        let zone = settings.timezone.as_deref().map_or(Ok(Zone::UTC), Zone::named)?;
        let name = settings.unit.as_deref().unwrap_or("ms");
        let unit = time::UNITS.into_iter().find(|unit| unit.0 == name);
        Ok(Self {
            parser: match &settings.format {
                Some(format) => TimeParser::with_format(format, zone)?,
                None => TimeParser::iso(zone),
            },
            format: settings.format.clone(),
            unit: unit.ok_or_else(|| format!("there is no unit {}", quoted(name)))?,
            doubt: OnceCell::new(),
        })
    }

    pub(super) fn has_format(&self) -> bool {
        self.format.is_some()
    }

    pub(super) fn of_text(&self, text: &str) -> Option<u64> {
        let instant = self.parser.parse(text)?;
        if instant.is_doubtful {
            self.doubt.get_or_init(|| {
                let (text, taken) = (quoted(text), time::spell(instant.ms));
                format!("the clocks changed at {text}, which is read as {taken}; only times with an offset are sure")
            });
        }
        if instant.ms < YEAR_1000_MS {
            self.doubt.get_or_init(|| {
                let (text, taken) = (quoted(text), time::spell(instant.ms));
                format!("{text} is read as {taken}; a year of two digits is %y in a format")
            });
        }
        Some(instant.ms as u64)
    }

    pub(super) fn of_integer(&self, number: i128) -> Option<u64> {
        match self.has_format() {
            true => self.of_text(&number.to_string()),
            false => self.checked((number * 1000).div_euclid(self.unit.1.into()), number as f64),
        }
    }

    pub(super) fn of_float(&self, number: f64) -> Option<u64> {
        // 0.123 seconds are a rounding error away from 123 milliseconds.
        let microseconds = (number * 1e6 / self.unit.1 as f64).round();
        if self.unit.0 == "ms" && number.fract() != 0.0 && SPREADSHEET_DAYS.contains(&number) {
            self.doubt.get_or_init(|| {
                format!("{number} is read as milliseconds since 1970; if a spreadsheet counts days so, save them as dates")
            });
        }
        let is_sound = number.is_finite() && !self.has_format();
        is_sound.then(|| self.checked((microseconds as i128).div_euclid(1000), number))?
    }

    fn checked(&self, ms: i128, number: f64) -> Option<u64> {
        let ms = i64::try_from(ms).ok().filter(|ms| time::RANGE.contains(ms))?;
        if ms.abs() < LEAST_LIKELY_MS && likely_unit(number).is_some() {
            self.doubt.get_or_init(|| {
                format!("{number} is read as {}{}", time::spell(ms), self.remedy(number))
            });
        }
        Some(ms as u64)
    }

    fn remedy(&self, number: f64) -> String {
        let other = likely_unit(number).filter(|&unit| unit != self.unit.0);
        let remedy = |unit| {
            format!("; it looks like {}, so give the column unit: {unit}", unit_in_words(unit))
        };
        other.map(remedy).unwrap_or_default()
    }

    /// What a value should have been, in place of this one.
    pub(super) fn expected(&self, found: &str) -> String {
        match (&self.format, found.trim_matches('"').parse()) {
            (Some(format), _) => format!("a time of the format {}", quoted(format)),
            (None, Ok(number)) => {
                let unit = unit_in_words(self.unit.0);
                format!("a time in {unit} before the year 10000{}", self.remedy(number))
            }
            (None, Err(_)) => {
                "a time like 2026-01-31T12:00:00Z; for other text, give the column a format".into()
            }
        }
    }
}
