//! Timestamps, which are milliseconds since 1970 in UTC, and the time zones that they are read in.

use std::ops::RangeInclusive;

use chrono::format::{Fixed, Item, Numeric, Parsed, StrftimeItems};
use chrono::{DateTime, NaiveDateTime, Offset, SecondsFormat, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};

use crate::spelling::suggestion;
use crate::wording::quoted;

/// The milliseconds of an hour.
pub const HOUR: i64 = 3_600_000;
/// The milliseconds of a day in UTC.
pub const DAY: i64 = 24 * HOUR;
/// The years 1 to 9999, which RFC 3339 and databases can spell.
pub const RANGE: RangeInclusive<i64> = -62_135_596_800_000..=253_402_300_799_999;

/// The units that a number may count time in, each with how many of it make a second.
pub const UNITS: [(&str, i64); 4] =
    [("s", 1), ("ms", 1_000), ("us", 1_000_000), ("ns", 1_000_000_000)];

/// The unit in which a number is a time between 2001 and 2100, if there is one.
pub fn likely_unit(number: f64) -> Option<&'static str> {
    let fits = |per_second: i64| (1e9..4.1e9).contains(&(number / per_second as f64));
    UNITS.iter().find(|unit| fits(unit.1)).map(|unit| unit.0)
}

/// A unit of [`UNITS`] in words.
pub fn unit_in_words(unit: &str) -> &'static str {
    match unit {
        "s" => "seconds",
        "us" => "microseconds",
        "ns" => "nanoseconds",
        _ => "milliseconds",
    }
}

/// RFC 3339 in UTC, with a fraction only where there is one.
pub fn spell(ms: i64) -> String {
    let time = DateTime::from_timestamp_millis(ms);
    time.map_or_else(|| ms.to_string(), |it| it.to_rfc3339_opts(SecondsFormat::AutoSi, true))
}

/// A zone of the IANA database.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Zone(Tz);

impl Zone {
    /// The zone whose clocks never change.
    pub const UTC: Self = Self(Tz::UTC);

    /// The zone of this name, in any letter case.
    pub fn named(name: &str) -> Result<Self, String> {
        let found = TZ_VARIANTS.iter().find(|zone| zone.name().eq_ignore_ascii_case(name));
        found.map(|&zone| Self(zone)).ok_or_else(|| {
            let near = suggestion(name, TZ_VARIANTS.iter().map(|zone| zone.name()));
            format!("there is no time zone {}{near}; name one like Europe/Paris", quoted(name))
        })
    }

    /// Its name, such as `Europe/Paris`.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// How far its clocks are ahead of UTC at an instant.
    pub fn offset_at(self, instant: i64) -> i64 {
        let instant = DateTime::from_timestamp_millis(instant.clamp(*RANGE.start(), *RANGE.end()));
        let offset = self.0.offset_from_utc_datetime(&instant.unwrap_or_default().naive_utc());
        1000 * i64::from(offset.fix().local_minus_utc())
    }

    /// The first instant after `from` that has another offset. There must be one by `to`.
    fn change_between(self, mut from: i64, mut to: i64) -> i64 {
        let before = self.offset_at(from);
        while to - from > 1 {
            let middle = from.midpoint(to);
            *if self.offset_at(middle) == before { &mut from } else { &mut to } = middle;
        }
        to
    }

    /// The latest time that its clocks have shown by an instant. Unlike their time, it never falls.
    pub fn latest_shown(self, instant: i64) -> i64 {
        let (before, now) = (self.offset_at(instant - DAY), self.offset_at(instant));
        match before > now {
            true => (instant + now).max(self.change_between(instant - DAY, instant) + before - 1),
            false => instant + now,
        }
    }

    /// The first instant at which its clocks show this time or a later one.
    pub fn first_showing(self, local: i64) -> i64 {
        let (before, after) = (self.offset_at(local - DAY), self.offset_at(local + DAY));
        if before == after {
            return local - before;
        }
        let change = self.change_between(local - DAY, local + DAY);
        if local - before < change { local - before } else { change.max(local - after) }
    }

    /// The instant that a local time means. Of two it is the first, and one that the clocks skipped
    /// is read as if they had not been put forward yet.
    fn resolve(self, local: NaiveDateTime) -> Instant {
        let (offsets, ms) = (self.0.offset_from_local_datetime(&local), millis(local));
        let offset = offsets.earliest().map(|it| 1000 * i64::from(it.fix().local_minus_utc()));
        let offset = offset.unwrap_or_else(|| self.offset_at(ms - DAY));
        Instant { ms: ms - offset, is_doubtful: offsets.single().is_none() }
    }
}

fn millis(time: NaiveDateTime) -> i64 {
    time.and_utc().timestamp_millis()
}

/// A time that was read from text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instant {
    /// Since 1970. A finer fraction is cut off.
    pub ms: i64,
    /// Whether the clocks of its zone showed that time twice, or never.
    pub is_doubtful: bool,
}

/// Reads the text of timestamps.
#[derive(Clone, Debug, PartialEq)]
pub struct TimeParser {
    /// Tried in turn.
    formats: Vec<Vec<Item<'static>>>,
    is_iso: bool,
    zone: Zone,
}

/// ISO 8601 as programs write it. A space in a format stands for any number of them, or none.
const ISO_DATES: [&str; 2] = ["%Y-%m-%dT", "%Y-%m-%d "];
const ISO_TIMES: [&str; 2] = ["%H:%M:%S%.f", "%H:%M"];
const ISO_OFFSETS: [&str; 3] = ["", " %#z", " UTC"];

impl TimeParser {
    /// Of ISO 8601. Text without an offset is in `zone`.
    pub fn iso(zone: Zone) -> Self {
        let times = ISO_DATES.iter().flat_map(|date| ISO_TIMES.map(|time| format!("{date}{time}")));
        let formats = times.chain(["%Y%m%dT%H%M%S%.f".to_owned()]);
        let formats = formats.flat_map(|time| ISO_OFFSETS.map(|offset| format!("{time}{offset}")));
        let formats =
            formats.chain(["%Y-%m-%d".to_owned()]).filter_map(|it| format_items(&it).ok());
        Self { formats: formats.collect(), is_iso: true, zone }
    }

    /// Of a `strftime` format, which must give at least a whole date.
    pub fn with_format(format: &str, zone: Zone) -> Result<Self, String> {
        let parser = Self { formats: vec![format_items(format)?], is_iso: false, zone };
        let problem = match parser.parse(&sample(&parser.formats[0]).unwrap_or_default()) {
            _ if format.contains("%Z") => {
                "a zone's abbreviation is ambiguous; use %z, or name the zone"
            }
            None if !format.contains("%#z") => {
                "it needs a year, a month and a day, and %I needs %p"
            }
            _ => return Ok(parser),
        };
        Err(format!("the format {} cannot read a time: {problem}", quoted(format)))
    }

    /// Nothing, if the text is no time within [`RANGE`].
    pub fn parse(&self, text: &str) -> Option<Instant> {
        let text = text.trim();
        let instant = match self.is_iso.then(|| DateTime::parse_from_rfc3339(text).ok()).flatten() {
            Some(time) => Instant { ms: time.timestamp_millis(), is_doubtful: false },
            // `%Y` would take the 01 of 01-02-03 for a year.
            None if self.is_iso && !text.get(..4)?.bytes().all(|it| it.is_ascii_digit()) => None?,
            None => self.formats.iter().find_map(|format| self.parse_as(text, format))?,
        };
        RANGE.contains(&instant.ms).then_some(instant)
    }

    fn parse_as(&self, text: &str, format: &[Item]) -> Option<Instant> {
        let mut parsed = Parsed::new();
        chrono::format::parse(&mut parsed, text, format.iter()).ok()?;
        if parsed.timestamp().is_none() && parsed.minute().is_none() {
            parsed.set_minute(0).ok()?;
            if parsed.hour_mod_12().is_none() {
                parsed.set_hour(0).ok()?;
            }
        }
        if parsed.offset().is_some() || parsed.timestamp().is_some() {
            let ms = parsed.to_datetime().ok()?.timestamp_millis();
            return Some(Instant { ms, is_doubtful: false });
        }
        Some(self.zone.resolve(parsed.to_naive_datetime_with_offset(0).ok()?))
    }
}

/// Says why a `strftime` format cannot spell a time, if it cannot.
pub fn check_format(format: &str) -> Result<(), String> {
    let problem = || format!("the format {} can only read times", quoted(format));
    sample(&format_items(format)?).map(drop).ok_or_else(problem)
}

fn format_items(format: &str) -> Result<Vec<Item<'static>>, String> {
    let items = StrftimeItems::new(format).parse_to_owned().ok().filter(|_| format.contains('%'));
    items.ok_or_else(|| {
        format!("{} is no strftime format, such as \"%d.%m.%Y %H:%M:%S\"", quoted(format))
    })
}

/// Some time in a format.
fn sample(format: &[Item]) -> Option<String> {
    let (time, mut text) = (DateTime::from_timestamp(1_700_000_000, 0)?, String::new());
    time.format_with_items(format.iter()).write_to(&mut text).ok()?;
    Some(text)
}

/// The start of the month that begins a period of so many, such as a quarter, in which a time lies.
pub fn start_of_months(ms: i64, months: u32) -> Option<i64> {
    use chrono::Datelike;
    let date = DateTime::from_timestamp_millis(ms)?.date_naive();
    let first = date.with_day(1)?.with_month0(date.month0() / months * months)?;
    Some(millis(first.into()))
}

/// Whether a format writes an offset, a zone or the seconds since 1970.
pub fn tells_the_instant(format: &str) -> bool {
    use Fixed::*;
    StrftimeItems::new(format).any(|item| {
        matches!(
            item,
            Item::Numeric(Numeric::Timestamp, _)
                | Item::Fixed(
                    TimezoneName
                        | TimezoneOffset
                        | TimezoneOffsetColon
                        | TimezoneOffsetDoubleColon
                        | TimezoneOffsetTripleColon
                        | RFC3339
                )
        )
    })
}
