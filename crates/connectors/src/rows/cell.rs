//! A cell's text as a value of its column.

use tributary_model::query::DataType;
use tributary_model::time::{TimeParser, Zone};
use tributary_model::wording::quoted;
use tributary_text::table::cell::parse_flag;
use tributary_text::table::{DecimalMark, parse_number};

use super::{Value, Values};

/// How databases and statistics programs spell NULL where no text is expected.
const NO_VALUE: [&str; 7] = ["null", "none", "nan", "na", "n/a", "#n/a", "\\n"];
/// Up to here, a double holds every whole number.
const MAX_EXACT: f64 = (1_u64 << 53) as f64;

/// How numbers are spelt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Marks {
    Known(DecimalMark),
    /// Each number tells. If `1,234` does not, it has a decimal comma only if this says so.
    Open {
        favours_comma: bool,
    },
}

impl Marks {
    pub(crate) const POINT: Self = Self::Known(DecimalMark::Point);

    #[inline]
    fn number(self, cell: &str) -> Result<Option<f64>, String> {
        let favours_comma = match self {
            Self::Known(mark) => return Ok(parse_number(cell, mark)),
            Self::Open { favours_comma } => favours_comma,
        };
        let point = parse_number(cell, DecimalMark::Point);
        if point.is_some() && !cell.contains(',') {
            return Ok(point);
        }
        match (point, parse_number(cell, DecimalMark::Comma)) {
            (Some(_), Some(_)) if !favours_comma => Err(format!(
                "the comma in {} may mark decimals or thousands; write the number without it",
                quoted(cell)
            )),
            (point, comma) => Ok(comma.or(point)),
        }
    }
}

impl Values {
    /// Reads a cell that has lost its quotes and its padding.
    #[inline]
    pub(crate) fn read<'a>(&self, cell: &'a str, marks: Marks) -> Result<Value<'a>, String> {
        let data_type = self.column.data_type;
        if cell.is_empty() && (self.column.nullable || !data_type.is_text()) {
            return self.null("the cell is empty");
        }
        let bits = match data_type {
            DataType::Char | DataType::VarSized => return self.text(cell),
            DataType::Boolean => parse_flag(cell).map(u64::from),
            DataType::Float32 | DataType::Float64 => {
                marks.number(cell)?.and_then(|it| self.float(it))
            }
            DataType::Timestamp => self.time(cell, marks),
            _ => match plain_integer(cell) {
                Some(number) => self.integer(number),
                None => marks.number(cell)?.and_then(|it| self.float(it)),
            },
        };
        match bits {
            Some(bits) => Ok(Value::Bits(bits)),
            None if self.column.nullable && is_no_value(cell) => Ok(Value::Null),
            None => Err(self.mismatch(&quoted(cell))),
        }
    }

    fn time(&self, cell: &str, marks: Marks) -> Option<u64> {
        let times = self.times.as_ref()?;
        match plain_integer(cell).filter(|_| !times.has_format()) {
            Some(number) => times.of_integer(number),
            None => times.of_text(cell).or_else(|| times.of_float(marks.number(cell).ok()??)),
        }
    }

    pub(super) fn null(&self, cause: &str) -> Result<Value<'static>, String> {
        match self.column.nullable {
            true => Ok(Value::Null),
            false => Err(format!("{cause}, and the column is not nullable")),
        }
    }

    #[inline]
    pub(crate) fn text<'a>(&self, text: &'a str) -> Result<Value<'a>, String> {
        match self.column.data_type == DataType::Char && text.chars().nth(1).is_some() {
            true => Err(self.mismatch(&quoted(text))),
            false => Ok(Value::Text(text)),
        }
    }

    /// The bits of a whole number, if the column is numeric and holds it.
    #[inline]
    pub(super) fn integer(&self, number: i128) -> Option<u64> {
        match (self.range, &self.times) {
            (Some((least, most)), _) => (least..=most).contains(&number).then_some(number as u64),
            (None, Some(times)) => times.of_integer(number),
            (None, None) => self.float(number as f64),
        }
    }

    /// The bits of a number, if the column is numeric and holds it.
    #[inline]
    pub(crate) fn float(&self, number: f64) -> Option<u64> {
        let fits = match self.column.data_type {
            DataType::Float32 => (number as f32).is_finite(),
            DataType::Float64 => number.is_finite(),
            DataType::Timestamp => return self.times.as_ref()?.of_float(number),
            _ if self.range.is_some() && number.fract() == 0.0 && number.abs() < MAX_EXACT => {
                return self.integer(number as i128);
            }
            _ => false,
        };
        fits.then_some(number.to_bits())
    }

    #[cold]
    pub(crate) fn mismatch(&self, found: &str) -> String {
        let is_time = || TimeParser::iso(Zone::UTC).parse(found.trim_matches('"')).is_some();
        let expected = match (self.range, self.column.data_type) {
            _ if let Some(times) = &self.times => times.expected(found),
            (Some(_), _) if found.contains(':') && is_time() => {
                "a whole number; give the column type: timestamp".into()
            }
            (Some(_), _)
                if found.trim_matches('"').parse().is_ok_and(|it: f64| it.fract().abs() > 0.0) =>
            {
                "a whole number; for fractions, give the column type: float64".into()
            }
            (Some((least, most)), _) => format!("a whole number from {least} to {most}"),
            (_, DataType::Boolean) => "true, false, 1 or 0".into(),
            (_, DataType::Char) => "a single character".into(),
            (_, DataType::VarSized) => "text".into(),
            (_, float) => format!("a finite {}", float.name()),
        };
        format!("{found} is not {expected}")
    }
}

#[inline]
fn plain_integer(cell: &str) -> Option<i128> {
    match cell.starts_with('-') {
        true => cell.parse::<i64>().ok().map(i128::from),
        false => cell.parse::<u64>().ok().map(i128::from),
    }
}

pub(crate) fn is_no_value(cell: &str) -> bool {
    NO_VALUE.iter().any(|it| it.eq_ignore_ascii_case(cell))
}
