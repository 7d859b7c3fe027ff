//! Writes a topology's measurements as a list of pairs.

use std::collections::HashMap;
use std::io::{self, Write};

use tributary_model::wording::quoted;
use tributary_model::{Columns, Correction, Measured, Rows, Topology};
use tributary_text::{push_number, push_text, unwritable, write_rows};

use super::Sample;
use super::pair_columns::{OWN_HEADER, REAL_ZERO};

/// Writes `from,to,rtt_ms`, with later measurements in place of earlier ones.
///
/// The list reads back as the same latencies under any flags. Distrusted cells stay as they were
/// measured, to be judged again.
pub fn write_measurements(topology: &Topology, out: &mut dyn Write) -> io::Result<()> {
    let nodes = Columns::of(topology);
    let measured = nodes.space.measured.as_deref();
    let measured =
        measured.ok_or_else(|| unwritable("the topology's latencies are not measured"))?;
    let names = place_names(nodes, measured)?;
    let mut pairs = current_pairs(measured);
    let is_named = |place: u32| names.get(place as usize).is_some_and(Option::is_some);
    pairs.retain(|&(from, to, _)| is_named(from) && is_named(to));
    if !mentions_in_order(&pairs, &names) {
        // A row from a place to itself measures nothing, but gives the place its turn.
        let named = (0..names.len() as u32).filter(|&place| is_named(place));
        pairs.splice(0..0, named.map(|place| (place, place, f64::NAN)));
    }
    let has_zeros = pairs.iter().any(|pair| pair.2 == 0.0);
    let titles = [&OWN_HEADER[..], has_zeros.then_some(REAL_ZERO).as_slice()].concat();
    writeln!(out, "{}", titles.join(","))?;
    write_rows(out, pairs.len(), |row, at| {
        let (from, to, ms) = pairs[at];
        for place in [from, to] {
            push_text(row, names[place as usize].unwrap_or_default());
            row.push(',');
        }
        match ms {
            f64::INFINITY => row.push_str("inf"),
            _ => push_number(row, ms),
        }
        row.push_str(match (has_zeros, ms == 0.0) {
            (false, _) => "\n",
            (true, false) => ",\n",
            (true, true) => ",yes\n",
        });
    })
}

/// Each place's label. One that joined later is named after its first node, and has no name without.
pub(crate) fn place_names<'a>(
    nodes: &'a Columns,
    measured: &'a Measured,
) -> io::Result<Vec<Option<&'a str>>> {
    let labels = &Rows::of(&measured.measurements).labels;
    let mut names: Vec<_> = labels.iter().map(Some).collect();
    let mut joined = HashMap::new();
    for (id, &place) in nodes.ids.iter().zip(&measured.place) {
        names.resize(names.len().max(place as usize + 1), None);
        if names[place as usize].is_none() {
            names[place as usize] = Some(id);
            joined.insert(id, place);
        }
    }
    // A node that came back with new measurements takes its name over from its old place.
    for (name, label) in names.iter_mut().zip(labels.iter()) {
        *name = name.filter(|_| !joined.contains_key(label));
    }
    match measured.place.iter().find(|&&place| names[place as usize].is_none()) {
        None => Ok(names),
        Some(&place) => Err(unwritable(&format!(
            "{} names both a site and a node with measurements of its own",
            quoted(labels.get(place as usize))
        ))),
    }
}

fn current_pairs(measured: &Measured) -> Vec<Sample> {
    let is_current = |&(from, to, _): &Sample| {
        !matches!(measured.corrections.get(&(from, to)), Some(Correction::Remeasured(_)))
    };
    let mut pairs: Vec<_> = Rows::of(&measured.measurements).pairs().filter(is_current).collect();
    for (&(from, to), correction) in &measured.corrections {
        if let &Correction::Remeasured(ms) = correction {
            pairs.push((from, to, ms));
        }
    }
    pairs.sort_by_key(|&(from, to, _)| (from, to));
    pairs
}

/// Whether a reader would meet every named place, and in the same order.
fn mentions_in_order(pairs: &[Sample], names: &[Option<&str>]) -> bool {
    let mut unmet = (0..names.len() as u32).filter(|&it| names[it as usize].is_some()).peekable();
    let mut mentions = pairs.iter().flat_map(|&(from, to, _)| [from, to]);
    let in_order = mentions.all(|place| {
        unmet.next_if_eq(&place);
        unmet.peek().is_none_or(|&next| place < next)
    });
    in_order && unmet.next().is_none()
}
