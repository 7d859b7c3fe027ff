//! `WINDOW TUMBLING([ts[, ts],] SIZE n unit [, TIMEZONE 'name'])`, and `SLIDING` with `, ADVANCE BY n unit`.

use sqlparser::tokenizer::Token;
use tributary_model::query::Window;
use tributary_model::time::{HOUR, Zone};
use tributary_model::wording::count;

use super::cursor::Cursor;
use super::dialect::is_among;
use super::{Reference, WindowClause};
use crate::error::{Fault, Result};
use crate::limits::MAX_WINDOW_DAYS;

/// For messages that ask for a window.
pub(crate) const EXAMPLE: &str = "WINDOW TUMBLING(ts, SIZE 10 SEC)";

/// The spellings of each of [`Window::UNITS`].
const SPELLINGS: [&[&str]; 5] = [
    &["MS", "MILLISECOND", "MILLISECONDS"],
    &["SEC", "S", "SECS", "SECOND", "SECONDS"],
    &["MIN", "MINS", "MINUTE", "MINUTES"],
    &["HOUR", "H", "HOURS"],
    &["DAY", "DAYS"],
];

pub(super) fn window(cursor: &mut Cursor) -> Result<Option<WindowClause>> {
    let first = cursor.at();
    if !cursor.take_word("WINDOW") {
        return Ok(None);
    }
    let slides = cursor.take_word("SLIDING");
    if !slides && !cursor.take_word("TUMBLING") {
        return Err(cursor.expected("TUMBLING or SLIDING"));
    }
    cursor.expect(&Token::LParen)?;
    let mut timestamps = Vec::new();
    // A column may be called `size`, so the comma decides.
    while matches!(cursor.peek(1), Token::Comma | Token::Period) {
        timestamps.push(reference(cursor)?);
        cursor.expect(&Token::Comma)?;
    }
    if cursor.sees(1, "SIZE") {
        cursor.skip();
        return Err(cursor.expected("a comma after the timestamp"));
    }
    cursor.expect_word("SIZE")?;
    let size_ms = duration(cursor)?;
    let advance_ms =
        match (slides, !sees_zone(cursor) && cursor.take(&Token::Comma)) {
            (false, false) => size_ms,
            (false, true) => return Err(cursor.fault(
                "a TUMBLING window has only a SIZE; one that advances by another step is SLIDING",
            )),
            (true, false) => return Err(cursor.expected("a comma and ADVANCE BY")),
            (true, true) => {
                cursor.expect_word("ADVANCE")?;
                cursor.expect_word("BY")?;
                duration(cursor)?
            }
        };
    let zone = sees_zone(cursor).then(|| zone(cursor, [size_ms, advance_ms])).transpose()?;
    cursor.expect(&Token::RParen)?;
    let window = Window { size_ms, advance_ms, zone };
    Ok(Some(WindowClause { window, timestamps, span: cursor.since(first) }))
}

fn sees_zone(cursor: &Cursor) -> bool {
    *cursor.peek(0) == Token::Comma && (cursor.sees_near(1, "TIMEZONE") || cursor.sees(1, "TIME"))
}

fn zone(cursor: &mut Cursor, [size_ms, advance_ms]: [u64; 2]) -> Result<Zone> {
    cursor.skip();
    let keyword = if cursor.take_word("TIME") { "ZONE" } else { "TIMEZONE" };
    cursor.expect_word(keyword)?;
    let Token::SingleQuotedString(name) = cursor.peek(0) else {
        return Err(cursor.expected("a time zone in single quotes, such as 'Europe/Paris'"));
    };
    let zone = Zone::named(name).map_err(|problem| cursor.fault(problem))?;
    // Several such windows would begin and end within the hour that the clocks skip.
    if advance_ms < HOUR as u64 && !(HOUR as u64).is_multiple_of(advance_ms) {
        let step = if size_ms == advance_ms { "size" } else { "advance" };
        let message = format!("in a time zone, a window's {step} divides an hour, or is longer");
        return Err(cursor.fault(message));
    }
    cursor.skip();
    Ok(zone)
}

/// The milliseconds of a unit, in any of its spellings.
pub(crate) fn unit_ms(name: &str) -> Option<u64> {
    SPELLINGS.iter().position(|names| is_among(name, names)).map(|at| Window::UNITS[at].1)
}

fn reference(cursor: &mut Cursor) -> Result<Reference> {
    let first = cursor.at();
    let mut column = cursor.name("a timestamp column")?.text;
    let mut qualifier = None;
    if cursor.take(&Token::Period) {
        qualifier = Some(std::mem::replace(&mut column, cursor.name("a timestamp column")?.text));
    }
    Ok(Reference { qualifier, column, span: cursor.since(first) })
}

/// In milliseconds.
fn duration(cursor: &mut Cursor) -> Result<u64> {
    let first = cursor.at();
    let amount = match cursor.peek(0) {
        Token::Number(digits, _) => digits.parse::<f64>().ok(),
        _ => None,
    };
    let amount = amount.ok_or_else(|| cursor.expected("a number"))?;
    cursor.skip();
    let unit = cursor.name("a unit: MS, SEC, MIN, HOUR or DAY")?;
    let Some(unit_ms) = unit_ms(&unit.text) else {
        let usual = Window::UNITS.iter().map(|unit| unit.0);
        let others = SPELLINGS.iter().flat_map(|names| names[1..].iter().copied());
        return Err(Fault::unknown("unit", &unit.text, unit.span, usual.chain(others)));
    };
    let ms = amount * unit_ms as f64;
    // A product such as 1.1 × 1000 is a rounding error away from whole.
    let is_whole = (ms - ms.round()).abs() < 1e-4;
    if !is_whole || !(1.0..=MAX_WINDOW_DAYS as f64 * 86_400_000.0).contains(&ms.round()) {
        let most = count(MAX_WINDOW_DAYS as usize);
        let message =
            format!("a duration is a whole number of milliseconds, from 1 MS to {most} DAYS");
        return Err(Fault::new(cursor.since(first), message));
    }
    Ok(ms.round() as u64)
}
