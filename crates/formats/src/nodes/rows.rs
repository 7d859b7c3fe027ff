//! Turns the rows of a node table into checked values.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use tributary_model::wording::quoted;
use tributary_model::{Ids, MAX_ID_BYTES, Message, Setting, message};
use tributary_text::{
    DecimalMark, Fault, Rows, Title, UNLIMITED, is_number, parse_number, unguarded,
};

use crate::{Field, TableOptions, Unit};

/// How to read one column of numbers.
#[derive(Debug)]
pub(super) struct NumberColumn {
    pub(super) field: Field,
    pub(super) column: usize,
    /// Milliseconds per unit of the column, for latencies.
    pub(super) scale: f64,
    range: RangeInclusive<f64>,
    /// What an empty cell stands for, if it may be empty.
    pub(super) absent: Option<f64>,
}

impl NumberColumn {
    pub(super) fn new(field: Field, column: usize, options: &TableOptions) -> Self {
        let absent = match field {
            Field::Height => Some(0.0),
            Field::Capacity => Some(options.capacity.unwrap_or(f64::INFINITY)),
            Field::Weight => Some(options.weight.unwrap_or(1.0)),
            Field::Slots => Some(f64::INFINITY),
            _ => options.linked.then_some(0.0),
        };
        Self { field, column, scale: 1.0, range: field.range(), absent }
    }

    /// Converts latencies from the unit in their header, and returns a note on what that took.
    pub(super) fn apply_unit(&mut self, header: &str, options: &TableOptions) -> Option<Message> {
        let is_latency = self.field.is_axis() || self.field == Field::Height;
        let unit = Title::new(header).unit.filter(|_| is_latency)?;
        let speed = options.speed_km_per_ms();
        let at_speed = message!(" at {speed} km per ms; {} N changes that", Setting::KmPerMs);
        let (scale, how) = match (Unit::named(&unit), unit.as_str()) {
            (Some(Unit::Milliseconds), _) => return None,
            (Some(unit), _) => (unit.to_ms(1.0), Message::default()),
            (_, "km") => (1.0 / speed, at_speed),
            (_, "m") => (1e-3 / speed, at_speed),
            _ => {
                let unit = quoted(&unit);
                return Some(message!("the unit {unit} is unknown: read it as milliseconds"));
            }
        };
        self.scale = scale;
        Some(message!("converted {unit} to milliseconds{}", how))
    }

    #[inline(always)]
    fn read(&self, cell: &str, mark: DecimalMark) -> Option<f64> {
        self.checked(parse_number(cell, mark)?)
    }

    /// A number of the column in the field's own unit, if the field may have that.
    #[inline(always)]
    pub(super) fn checked(&self, number: f64) -> Option<f64> {
        let value = number * self.scale;
        (self.range.contains(&value) && (self.field != Field::Slots || value.fract() == 0.0))
            .then_some(value)
    }

    #[cold]
    fn complaint(&self, cell: &str, mark: DecimalMark) -> Message {
        let (field, shown) = (self.field, quoted(cell));
        let if_absent = match field {
            Field::Capacity | Field::Slots => "; leave the cell empty for no limit",
            Field::Weight | Field::Height => "; leave the cell empty for the default",
            _ => "",
        };
        let (low, high) = (*self.range.start(), *self.range.end());
        match parse_number(cell, mark) {
            None if cell.trim().is_empty() => message!("the {field} is missing"),
            None if is_number(cell) => message!(
                "{shown} is not a number with a decimal {}; use one mark throughout, \
                 or name it with {} point|comma",
                if mark == DecimalMark::Point { "point" } else { "comma" },
                Setting::Decimal
            ),
            None => message!("{shown} is not a number{if_absent}"),
            Some(value) if !value.is_finite() => {
                message!("{shown} is not a finite number{if_absent}")
            }
            Some(value) if value < 0.0 && low == 0.0 => {
                message!("the {field} cannot be negative, but is {shown}{if_absent}")
            }
            Some(_) if field == Field::Slots => message!("slots are a whole number, not {shown}"),
            Some(_) if field.is_degrees() => message!(
                "{field} lies between {low} and {high} degrees, not at {shown}; \
                 for milliseconds say {0} x=NAME {0} y=NAME",
                Setting::Column
            ),
            Some(_) => message!("{shown} is too large: the limit for {field} is {high:e}"),
        }
    }
}

/// One column's numbers so far.
#[derive(Debug, Default)]
pub(super) struct Values {
    pub(super) numbers: Vec<f64>,
    /// The rows whose cell is empty, in order.
    pub(super) gaps: Vec<usize>,
}

/// Consecutive nodes.
pub(super) struct NodeRows<'a> {
    id_column: Option<usize>,
    columns: &'a [NumberColumn],
    mark: DecimalMark,
    pub(super) count: usize,
    pub(super) ids: Ids,
    /// One entry for each of `columns`.
    pub(super) values: Vec<Values>,
    /// Where each row starts, if that was asked for.
    pub(super) offsets: Option<Vec<usize>>,
}

impl<'a> NodeRows<'a> {
    pub(super) fn new(
        id_column: Option<usize>,
        columns: &'a [NumberColumn],
        mark: DecimalMark,
        keep_offsets: bool,
    ) -> Self {
        let values = columns.iter().map(|_| Values::default()).collect();
        let offsets = keep_offsets.then(Vec::new);
        Self { id_column, columns, mark, count: 0, ids: Ids::default(), values, offsets }
    }
}

impl Rows for NodeRows<'_> {
    #[inline]
    fn push(&mut self, offset: usize, cells: &[Cow<str>]) -> Result<(), Fault> {
        if let Some(column) = self.id_column {
            let id = unguarded(&cells[column]);
            if id.is_empty() {
                return Err(Fault::in_cell(offset, column, "the id is missing"));
            } else if id.len() > MAX_ID_BYTES {
                let problem = format!("an id has at most {MAX_ID_BYTES} bytes");
                return Err(Fault::in_cell(offset, column, problem));
            }
            self.ids.push(id);
        }
        for (rule, values) in self.columns.iter().zip(&mut self.values) {
            let cell = &*cells[rule.column];
            let value = match (rule.read(cell, self.mark), rule.absent) {
                (Some(value), _) => value,
                (None, Some(absent)) if cell.trim().is_empty() => {
                    values.gaps.push(self.count);
                    absent
                }
                _ if matches!(rule.field, Field::Capacity | Field::Slots)
                    && cell.eq_ignore_ascii_case(UNLIMITED) =>
                {
                    f64::INFINITY
                }
                _ => {
                    let problem = rule.complaint(cell, self.mark);
                    return Err(Fault::in_cell(offset, rule.column, problem));
                }
            };
            values.numbers.push(value);
        }
        if let Some(offsets) = &mut self.offsets {
            offsets.push(offset);
        }
        self.count += 1;
        Ok(())
    }

    fn expect(&mut self, times: f64) {
        let more = (self.count as f64 * times) as usize;
        self.ids.reserve(more);
        for values in &mut self.values {
            // The guess may be far too high, and the column can still grow without it.
            let _ = values.numbers.try_reserve(more);
        }
    }

    fn append(&mut self, later: Self) {
        self.ids.append(&later.ids);
        for (values, later) in self.values.iter_mut().zip(later.values) {
            values.numbers.extend(later.numbers);
            values.gaps.extend(later.gaps.iter().map(|row| self.count + row));
        }
        self.count += later.count;
        if let (Some(offsets), Some(later)) = (&mut self.offsets, later.offsets) {
            offsets.extend(later);
        }
    }
}
