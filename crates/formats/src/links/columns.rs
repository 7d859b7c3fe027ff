//! Decides which column of a link table holds what.

use tributary_model::wording::{listed, quoted};
use tributary_model::{Message, Setting, message};
use tributary_text::{Cells, Table, Title, is_number};

use crate::matrix::{WEAK, pair_rank};
use crate::options::near_miss;
use crate::{Context, Field, TableOptions, Unit};

const FIELDS: [Field; 4] = [Field::From, Field::To, Field::Rtt, Field::Bandwidth];
const BANDWIDTH: [&str; 7] =
    ["bandwidth", "bw", "throughput", "linkspeed", "speed", "capacity", ""];
pub(crate) const BOTH_WAYS: [&str; 5] =
    ["bothways", "bidirectional", "undirected", "duplex", "symmetric"];

/// Positions from 0. The latency and the bandwidth come with their factor to milliseconds or Mbit/s.
#[derive(Clone, Copy)]
pub(super) struct LinkColumns {
    pub(super) ends: [usize; 2],
    pub(super) latency: Option<(usize, f64)>,
    pub(super) bandwidth: Option<(usize, f64)>,
    pub(super) both_ways: Option<usize>,
}

fn unit_in_mbps(unit: &str) -> Option<f64> {
    let prefix = ["bps", "bit/s", "bits", "bit"].iter().find_map(|it| unit.strip_suffix(it))?;
    let scales = [("", 1e-6), ("k", 1e-3), ("m", 1.0), ("g", 1e3)];
    scales.iter().find(|it| it.0 == prefix).map(|it| it.1)
}

/// If this is the title of a bandwidth, the Mbit/s per unit of it; NaN for an unknown unit.
pub(crate) fn mbps_per_unit(title: &str) -> Option<f64> {
    let Title { key, unit } = Title::new(title);
    if key == "linkspeedraw" {
        return unit_in_mbps("bps");
    }
    let mbps = BANDWIDTH.iter().find_map(|name| match (key.strip_prefix(name)?, &unit) {
        ("", _) if name.is_empty() => None,
        ("", None) => Some(1.0),
        ("", Some(unit)) => Some(unit_in_mbps(unit).unwrap_or(f64::NAN)),
        (rest, _) => unit_in_mbps(rest).filter(|_| !name.is_empty() || rest.len() > 3),
    });
    // A capital B is for bytes, or is a slip.
    mbps.map(|mbps| if title.contains("Bps") { f64::NAN } else { mbps })
}

fn is_chosen(field: Field, cell: &str, options: &TableOptions) -> bool {
    options.columns.get(&field).is_some_and(|it| !it.is_empty() && it.eq_ignore_ascii_case(cell))
}

/// Whether a cell surely is the title of this field. `a` and `node2` may be names of nodes.
fn heads(field: Field, cell: &str, options: &TableOptions) -> bool {
    is_chosen(field, cell, options)
        || match field {
            Field::Bandwidth => mbps_per_unit(cell).is_some(),
            _ => pair_rank(field, cell).is_some_and(|rank| rank < WEAK),
        }
}

pub(super) fn is_known(cell: &str, options: &TableOptions) -> bool {
    FIELDS.iter().any(|&it| heads(it, cell, options))
}

/// Whether a line heads links, rather than measurements, which have no bandwidth.
pub(crate) fn is_link_header(cells: &Cells, options: &TableOptions) -> bool {
    let has = |field| cells.iter().take(100).any(|it| !is_number(it) && heads(field, it, options));
    has(Field::Bandwidth) && has(Field::From) && has(Field::To)
}

pub(super) fn find(table: &Table, context: &mut Context) -> Result<LinkColumns, Message> {
    let (options, notes) = (context.options, &mut context.notes);
    if table.header.iter().any(|title| is_number(title)) {
        let problem =
            "this may be a header or a link; start with from,to,latency_ms,bandwidth_mbps";
        return Err(problem.into());
    }
    let mut found = [None; 4];
    for (column, field) in found.iter_mut().zip(FIELDS) {
        *column = match options.columns.get(&field).map(String::as_str) {
            Some("") => None,
            Some(name) => Some(table.chosen_column(field, name)?),
            None => named_column(table, field)?,
        };
    }
    if table.header.is_empty() {
        let taken = found;
        let mut free = (0..table.width).filter(|&it| !taken.contains(&Some(it)));
        let open = found.iter_mut().zip(FIELDS).filter(|it| !options.columns.contains_key(&it.1));
        open.for_each(|(column, _)| *column = free.next());
        notes.push(message!(
            "there is no header: read the columns as from, to, latency_ms and bandwidth_mbps; \
             {} FIELD=POSITION changes that",
            Setting::Column
        ));
    }
    let titles = || table.header.iter().map(|it| Title::new(it));
    let both_ways = titles().position(|title| BOTH_WAYS.contains(&&*title.key));
    let Some((from, to)) = found[0].zip(found[1]).filter(|(from, to)| from != to) else {
        let columns = listed(table.titles());
        let lead = if columns.is_empty() { "" } else { "; the columns are " };
        let remedy = message!("name them with {0} from=NAME {0} to=NAME", Setting::Column);
        return Err(message!(
            "a link table needs a from and a to column; {}{lead}{columns}",
            remedy
        ));
    };
    refuse_near_misses(table, found, both_ways, options)?;
    let title = |column: usize| table.header.get(column).map_or("", String::as_str);
    let unit = |column| Unit::in_title(title(column)).or(options.unit);
    let latency = found[2].map(|it| (it, unit(it).map_or(1.0, |unit| unit.to_ms(1.0))));
    let bandwidth = found[3].map(|it| (it, mbps_per_unit(title(it)).unwrap_or(1.0)));
    if let Some((column, _)) = bandwidth.filter(|it| it.1.is_nan()) {
        let title = quoted(title(column));
        return Err(message!("the unit of {title} is none of bps, kbps, Mbps and Gbps"));
    }
    for (column, own) in found.into_iter().zip(["from", "to", "latency_ms", "bandwidth_mbps"]) {
        let other = column.map(title).filter(|it| !it.is_empty() && !it.eq_ignore_ascii_case(own));
        notes.extend(other.map(|title| message!("read column {} as {own}", quoted(title))));
    }
    let is_unused = |column: &usize| !found.contains(&Some(*column)) && both_ways != Some(*column);
    let others: Vec<_> =
        (0..table.header.len()).filter(is_unused).map(|it| (it, title(it).to_owned())).collect();
    let names = listed(table.of_numbers(&others));
    for (column, field, name) in
        [(found[2], Field::Rtt, "latency"), (found[3], Field::Bandwidth, "bandwidth")]
    {
        if column.is_none() && !names.is_empty() && !options.columns.contains_key(&field) {
            notes.push(message!(
                "there is no {name} column; if it is among {names}, say {} {name}=NAME",
                Setting::Column
            ));
        }
    }
    Ok(LinkColumns { ends: [from, to], latency, bandwidth, both_ways })
}

fn named_column(table: &Table, field: Field) -> Result<Option<usize>, Message> {
    let rank = |title: &str| match field {
        Field::Bandwidth => mbps_per_unit(title).and_then(|_| {
            let key = Title::new(title).key;
            BANDWIDTH.iter().position(|name| key.starts_with(name))
        }),
        _ => pair_rank(field, title),
    };
    Ok(table.best_column(field, rank)?.map(|(_, column)| column))
}

/// A misspelt figure would otherwise pass for an extra column, and leave every link to a default.
fn refuse_near_misses(
    table: &Table,
    found: [Option<usize>; 4],
    both_ways: Option<usize>,
    options: &TableOptions,
) -> Result<(), Message> {
    let is_open = |at: usize, field| found[at].is_none() && !options.columns.contains_key(&field);
    let unused = (0..table.header.len()).filter(|&column| !found.contains(&Some(column)));
    for header in unused.map(|column| &table.header[column]) {
        let (title, shown) = (Title::new(header), quoted(header));
        let is_like = |names: [&str; 2]| names.iter().any(|name| title.resembles(name));
        if is_open(2, Field::Rtt) && is_like(["latency", "latencyms"]) {
            return Err(near_miss(header, "latency"));
        } else if is_open(3, Field::Bandwidth) && is_like(["bandwidth", "bandwidthmbps"]) {
            return Err(near_miss(header, "bandwidth"));
        } else if both_ways.is_none() && title.resembles("bothways") {
            return Err(message!("column {shown} looks like both_ways; rename it"));
        }
    }
    Ok(())
}
