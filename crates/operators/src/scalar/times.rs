//! The functions of time that DataFusion's would fail on: text that is no time, and years beyond 2262.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, StringArray};
use arrow::compute;
use arrow::datatypes::{DataType as ArrowType, Int64Type};
use tributary_model::time::{self, DAY, HOUR, TimeParser, Zone};

use crate::column::{milliseconds, timestamps};
use crate::error::{Error, Result};

/// A number counts milliseconds, and text is ISO 8601.
pub(super) fn cast(values: &ArrayRef) -> Result<ArrayRef> {
    static ISO: std::sync::LazyLock<TimeParser> =
        std::sync::LazyLock::new(|| TimeParser::iso(Zone::UTC));
    if *values.data_type() == ArrowType::Utf8 {
        return Ok(read(values, &ISO));
    }
    let ms = compute::cast(values, &ArrowType::Int64)?;
    let within = |ms| time::RANGE.contains(&ms).then_some(ms);
    Ok(timestamps(&ms.as_primitive::<Int64Type>().unary_opt(within)))
}

pub(super) fn read(texts: &ArrayRef, parser: &TimeParser) -> ArrayRef {
    let times = texts.as_string::<i32>().iter().map(|text| Some(parser.parse(text?)?.ms));
    timestamps(&times.collect::<Int64Array>())
}

pub(super) fn spell(times: &ArrayRef) -> ArrayRef {
    let ms = milliseconds(times);
    Arc::new(ms.iter().flatten().map(|it| it.map(time::spell)).collect::<StringArray>())
}

pub(super) fn in_zone(times: &ArrayRef, zone: Zone) -> Result<ArrayRef> {
    each(times, |ms| ms + zone.offset_at(ms))
}

/// The start of the unit, on a zone's clocks, in which each time lies.
pub(super) fn truncated(times: &ArrayRef, unit: &str, zone: Zone) -> Result<ArrayRef> {
    let within_day = [("second", 1000), ("minute", 60_000), ("hour", HOUR)];
    if let Some(&(_, length)) = within_day.iter().find(|it| it.0 == unit) {
        return each(times, |ms| ms - (ms + zone.offset_at(ms)).rem_euclid(length));
    }
    let months = [("month", 1), ("quarter", 3), ("year", 12)].into_iter().find(|it| it.0 == unit);
    each(times, |ms| {
        let local = zone.latest_shown(ms);
        zone.first_showing(match months {
            Some((_, months)) => time::start_of_months(local, months).unwrap_or(local),
            // 1970 began three days after a Monday.
            None if unit == "week" => local - (local + 3 * DAY).rem_euclid(7 * DAY),
            None => local - local.rem_euclid(DAY),
        })
    })
}

/// A result before the year 1 or after 9999 becomes the nearest time within them.
fn each(times: &ArrayRef, apply: impl Fn(i64) -> i64) -> Result<ArrayRef> {
    let ms = milliseconds(times).ok_or_else(|| Error::Mismatch("a time of another type".into()))?;
    let within = |ms: i64| ms.clamp(*time::RANGE.start(), *time::RANGE.end());
    Ok(timestamps(&ms.unary(|ms| within(apply(within(ms))))))
}
