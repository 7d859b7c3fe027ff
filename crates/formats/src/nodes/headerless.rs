//! Guesses what the columns of a table without a header mean, and says what it guessed.

use std::collections::BTreeSet;

use tributary_model::{Columns, Message, Setting, message};
use tributary_text::{Table, is_number};

use super::schema::{Schema, is_used};
use crate::{Context, Field};

/// Fills in the id and the position, as far as `options` leave them open.
pub(super) fn guess(table: &Table, schema: &mut Schema, context: &Context) -> Result<(), Message> {
    let options = context.options;
    let sample = table.sample();
    let cells =
        |column: usize| sample.iter().filter_map(move |row| row.get(column)).map(|it| &**it);
    let is_whole =
        |column| cells(column).all(|cell| cell.bytes().all(|byte| byte.is_ascii_digit()));
    // A mistyped number must not turn its column into text: it is reported when it is read.
    let is_numeric =
        |column| 2 * cells(column).filter(|cell| is_number(cell)).count() >= sample.len();
    let has_position = schema.keys().any(|field| field.is_axis() || field.is_degrees());

    let mut free: Vec<usize> = (0..table.width).filter(|&it| !is_used(schema, it)).collect();
    if !options.columns.contains_key(&Field::Id) && free.first() == Some(&0) {
        // Numbered ids are digits that never repeat, or that stand beside fractions.
        let is_unsigned = cells(0).all(|cell| !is_number(cell) || !cell.contains(['.', ',', '-']));
        let is_distinct = cells(0).collect::<BTreeSet<_>>().len() == sample.len();
        let is_numbered = free.len() > 2
            && is_unsigned
            && (is_distinct || cells(free[1]).any(|it| it.contains(['.', ','])));
        let is_only_column = !options.needs_positions() && table.width == 1;
        if has_position || is_numbered || is_only_column || !is_numeric(0) {
            schema.insert(Field::Id, free.remove(0));
        }
    }
    if has_position {
        return Ok(());
    }
    free.retain(|&column| is_numeric(column));
    let has_negatives = |&column: &usize| cells(column).any(|cell| cell.starts_with('-'));
    let limits = [Field::Capacity, Field::Weight];
    let limits_are_open = limits.iter().all(|field| !options.columns.contains_key(field));
    let (axes, limit_columns) = match free[..] {
        [x, _, third] if limits_are_open && is_whole(third) && !is_whole(x) => free.split_at(2),
        [_, _, third, fourth] if limits_are_open && is_whole(third) && is_whole(fourth) => {
            free.split_at(2)
        }
        _ if free.len() <= 3 || free[2..].iter().all(has_negatives) => (&free[..], &[][..]),
        _ => {
            let (count, [x, y, capacity]) = (free.len(), [0, 1, 2].map(|at| free[at] + 1));
            return Err(message!(
                "there is no header, and {count} columns of numbers could be coordinates or limits; \
                 add a header, or give positions: {0} x={x} {0} y={y} {0} capacity={capacity}",
                Setting::Column
            ));
        }
    };
    schema.extend((1..).map(Field::Axis).zip(axes.iter().copied()));
    schema.extend(limits.into_iter().zip(limit_columns.iter().copied()));
    Ok(())
}

/// Turns two guessed axes into latitude and longitude if they seem to be, and returns the note.
///
/// Any small coordinates are in range for degrees, so the ids decide: real places have names such
/// as `Lisbon` or `planet1.cs.ucsb.edu`, while made-up ones are numbered.
pub(super) fn settle(schema: &mut Schema, nodes: &Columns, context: &Context) -> Option<Message> {
    let options = context.options;
    if schema.keys().all(|field| options.columns.contains_key(field)) {
        return None;
    }
    let within = |values: &[f64], most: f64| values.iter().all(|value| value.abs() <= most);
    let is_open = !options.columns.keys().any(|field| field.is_axis() || field.is_degrees());
    let mut remedy = message!("{} FIELD=POSITION changes that", Setting::Column);
    if let [first, second] = &nodes.space.axes[..]
        && is_open
        && within(first, 90.0)
        && within(second, 180.0)
        && let (Some(&a), Some(&b)) = (schema.get(&Field::Axis(1)), schema.get(&Field::Axis(2)))
    {
        let is_name = |id: &&str| id.contains('.') || !id.ends_with(|it: char| it.is_ascii_digit());
        let (i, j) = (a + 1, b + 1);
        let flags = |one, two| message!("{0} {one}={i} {0} {two}={j}", Setting::Column);
        if 2 * nodes.ids.iter().filter(is_name).count() > nodes.ids.len() {
            schema.retain(|field, _| !field.is_axis());
            schema.extend([(Field::Lat, a), (Field::Lon, b)]);
            remedy = message!("if these are milliseconds, not degrees, say {}", flags("x", "y"));
        } else {
            let flags = flags("lat", "lon");
            remedy =
                message!("if these are latitude and longitude, not milliseconds, say {}", flags);
        }
    }
    let mut fields: Vec<_> = schema.iter().map(|(field, column)| (column + 1, field)).collect();
    fields.sort_unstable();
    let fields: Vec<_> =
        fields.iter().map(|(column, field)| format!("{column} as {field}")).collect();
    Some(message!("there is no header: read column {}; {}", fields.join(", "), remedy))
}
