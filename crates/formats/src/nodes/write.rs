//! Writes a topology as a node table.

use std::io::{self, Write};

use tributary_model::{Columns, Space, Tiers, Topology};
use tributary_text::{push_number, push_text, write_rows};

use crate::Field;

/// Writes `id,x,y,capacity,weight`, and further columns where the topology or the tiers have them.
///
/// The table reads back as an equal topology. Latitude and longitude do so at the same speed, and
/// to twelve decimals.
pub fn write_node_table(out: &mut dyn Write, topology: &Topology, tiers: &Tiers) -> io::Result<()> {
    let mut fields = vec![Field::Capacity, Field::Weight];
    fields.extend((!Columns::of(topology).slots.is_empty()).then_some(Field::Slots));
    fields.extend((!tiers.of_node.is_empty()).then_some(Field::Tier));
    write(out, Columns::of(topology), tiers, &fields)
}

/// Writes ids and positions alone, so that flags or further columns can give the limits.
pub fn write_positions(out: &mut dyn Write, topology: &Topology) -> io::Result<()> {
    write(out, Columns::of(topology), &Tiers::default(), &[])
}

/// The fields that say where the nodes are.
pub(crate) fn position_fields(space: &Space) -> Vec<Field> {
    let mut fields = match space.globe_radius_ms {
        Some(_) => vec![Field::Lat, Field::Lon],
        None if space.axes.len() == 1 && !space.has_positions() => Vec::new(),
        None => (1..=space.axes.len()).map(Field::Axis).collect(),
    };
    fields.extend((!space.height.is_empty()).then_some(Field::Height));
    fields
}

fn write(out: &mut dyn Write, nodes: &Columns, tiers: &Tiers, more: &[Field]) -> io::Result<()> {
    let dimensions = nodes.space.axes.len();
    let fields = [&[Field::Id], &*position_fields(&nodes.space), more].concat();
    let titles: Vec<String> = fields.iter().map(|field| field.title(dimensions)).collect();
    writeln!(out, "{}", titles.join(","))?;
    write_rows(out, nodes.ids.len(), |row, node| {
        for &field in &fields {
            match tiers.of(node).filter(|_| field == Field::Tier) {
                Some(tier) => push_text(row, &tier.name),
                None => push_field(row, nodes, field, node),
            }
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
pub(crate) fn number(nodes: &Columns, field: Field, node: usize) -> Option<f64> {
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
