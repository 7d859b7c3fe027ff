//! Writes a topology as a node table.

use std::io::{self, Write};

use tributary_model::{Columns, Topology};

use super::Field;
use crate::batches::write_rows;
use crate::table::cell::{push_number, push_text};

/// Writes `id,x,y,capacity,weight`, and further columns where the topology has them.
///
/// The table reads back as an equal topology. Latitude and longitude do so at the same speed, and
/// to twelve decimals.
pub fn write_node_table(out: &mut dyn Write, topology: &Topology) -> io::Result<()> {
    let has_slots = !Columns::of(topology).slots.is_empty();
    let limits = [Field::Capacity, Field::Weight, Field::Slots];
    write_fields(out, Columns::of(topology), &limits[..2 + usize::from(has_slots)])
}

/// Writes ids and positions alone, so that flags or further columns can give the limits.
pub fn write_positions(out: &mut dyn Write, topology: &Topology) -> io::Result<()> {
    write_fields(out, Columns::of(topology), &[])
}

fn write_fields(out: &mut dyn Write, nodes: &Columns, limits: &[Field]) -> io::Result<()> {
    let dimensions = nodes.space.axes.len();
    let mut fields = vec![Field::Id];
    match nodes.space.globe_radius_ms {
        Some(_) => fields.extend([Field::Lat, Field::Lon]),
        None => fields.extend((1..=dimensions).map(Field::Axis)),
    }
    fields.extend((!nodes.space.height.is_empty()).then_some(Field::Height));
    fields.extend(limits);

    let titles: Vec<String> = fields.iter().map(|field| field.title(dimensions)).collect();
    writeln!(out, "{}", titles.join(","))?;
    write_rows(out, nodes.ids.len(), |row, node| {
        for &field in &fields {
            push_field(row, nodes, field, node);
            row.push(',');
        }
        row.pop();
        row.push('\n');
    })
}

/// Appends one of a node's cells. An unlimited one is empty.
pub(crate) fn push_field(row: &mut String, nodes: &Columns, field: Field, node: usize) {
    match number(nodes, field, node) {
        Some(value) => push_number(row, value),
        None if field == Field::Id => push_text(row, nodes.ids.get(node)),
        None => {}
    }
}

/// A node's value, if the field is a number and not unlimited.
pub(super) fn number(nodes: &Columns, field: Field, node: usize) -> Option<f64> {
    let value = match field {
        Field::Id | Field::Site | Field::Tier => return None,
        Field::From | Field::To | Field::Rtt | Field::Bandwidth => return None,
        Field::Axis(axis) => nodes.space.axes[axis - 1][node],
        Field::Height => nodes.space.height.get(node).copied().unwrap_or(0.0),
        Field::Lat => tidy_degrees(nodes.space.on_map(node)[1]),
        Field::Lon => tidy_degrees(nodes.space.on_map(node)[0]),
        Field::Capacity => nodes.capacity[node],
        Field::Weight => nodes.weight[node],
        Field::Slots => match nodes.slots.get(node) {
            None | Some(&u32::MAX) => f64::INFINITY,
            Some(&slots) => slots.into(),
        },
    };
    value.is_finite().then_some(value)
}

/// Drops the noise that arithmetic leaves in an angle, which gives back the digits that were read.
pub(super) fn tidy_degrees(degrees: f64) -> f64 {
    (degrees * 1e12).round() / 1e12
}
