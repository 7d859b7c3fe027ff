//! Decides which columns of a list hold the two ends and the latency.

use tributary_model::wording::{listed, quoted};
use tributary_model::{Message, Setting, message};
use tributary_text::{Cells, Table, Title, is_number};

use crate::{Context, Field, TableOptions, Unit};

/// The header that Tributary writes. It reads the same under any flags.
pub(crate) const OWN_HEADER: [&str; 3] = ["from", "to", "rtt_ms"];
/// A further column, in which `yes` says that the row's 0 was measured.
pub(super) const REAL_ZERO: &str = "real_zero";

const FIELDS: [Field; 3] = [Field::From, Field::To, Field::Rtt];
/// Where a table has several of a field's names, the earliest counts.
const FROM: &[&str] = &["from", "source", "src", "origin", "sender", "client", "probe", "prb"];
const TO: &[&str] =
    &["to", "target", "destination", "dst", "dest", "receiver", "server", "peer", "anchor"];
const RTT: &[&str] = &["rtt", "latency", "roundtriptime", "roundtrip", "ping", "delay"];
const STATISTICS: &[&str] = &["", "median", "p50", "avg", "average", "mean", "min"];
/// What may stand beside the name of an end, as in `src_host`.
const KINDS: &[&str] = &[
    "", "id", "node", "nodeid", "name", "host", "site", "region", "city", "addr", "address", "ip",
];

/// Ranks from here on are names such as `a` and `node2`, which a matrix may have as labels.
pub(crate) const WEAK: usize = 1000;

/// How far down a field's synonyms a title is.
pub(crate) fn rank(field: Field, cell: &str) -> Option<usize> {
    let key = Title::new(cell).key;
    let find = |key: &str, names: &[&str], affixes: &[&str]| {
        names.iter().enumerate().find_map(|(rank, name)| {
            let rests = [key.strip_prefix(name), key.strip_suffix(name)];
            let affix = affixes.iter().position(|&it| rests.contains(&Some(it)))?;
            Some(rank * affixes.len() + affix)
        })
    };
    let end =
        |names, weak| find(&key, names, KINDS).or(find(&key, weak, KINDS).map(|it| WEAK + it));
    match field {
        Field::From => end(FROM, &["a", "1"]),
        Field::To => end(TO, &["b", "2"]),
        _ => {
            let has_unit = Unit::in_title(cell).is_some();
            // The unit may be part of the key, as in `rtt_seconds`.
            let bare = |at| key.split_at_checked(at).filter(|it| Unit::named(it.1).is_some());
            let name = (0..key.len()).find_map(bare).filter(|_| has_unit).map_or(&*key, |it| it.0);
            let statistic = STATISTICS[1..].iter().position(|&it| it == name);
            (find(&key, RTT, STATISTICS).or_else(|| find(name, RTT, STATISTICS)))
                .or(statistic.map(|rank| 500 + rank))
                .or((has_unit && ["", "time"].contains(&name)).then_some(600))
        }
    }
}

/// Whether a cell could head one of the three columns.
pub(super) fn is_known(cell: &str, options: &TableOptions) -> bool {
    FIELDS.iter().any(|&field| is_chosen(field, cell, options) || rank(field, cell).is_some())
}

fn is_chosen(field: Field, cell: &str, options: &TableOptions) -> bool {
    let name = options.columns.get(&field).filter(|name| !name.is_empty() && !is_number(name));
    name.is_some_and(|name| name.eq_ignore_ascii_case(cell))
}

/// Whether a line is the header of a list of pairs.
pub(super) fn is_header(cells: &Cells, options: &TableOptions) -> bool {
    let best = |field| {
        let names = cells.iter().take(100).filter(|cell| !is_number(cell));
        names.filter_map(|it| is_chosen(field, it, options).then_some(0).or(rank(field, it))).min()
    };
    match FIELDS.map(best) {
        [Some(from), Some(to), rtt] => rtt.is_some() || from.max(to) < WEAK,
        _ => false,
    }
}

/// The columns of `from`, `to` and `rtt`.
pub(super) fn find(table: &Table, context: &mut Context) -> Result<[usize; 3], Message> {
    let (options, notes) = (context.options, &mut context.notes);
    if table.header == OWN_HEADER || table.header == [&OWN_HEADER[..], &[REAL_ZERO]].concat() {
        return Ok([0, 1, 2]);
    }
    let mut found = [None; 3];
    for (column, field) in found.iter_mut().zip(FIELDS) {
        *column = match options.columns.get(&field).filter(|name| !name.is_empty()) {
            Some(name) => Some(table.chosen_column(field, name)?),
            None => named_column(table, field, notes)?,
        };
    }
    let filled = |column: usize| {
        table.sample().iter().any(|row| row.get(column).is_some_and(|it| !it.is_empty()))
    };
    let mut free = (0..table.width).filter(|&it| !found.contains(&Some(it)) && filled(it));
    let mut columns = [0; 3];
    for ((column, known), field) in columns.iter_mut().zip(found).zip(FIELDS) {
        *column = known.or_else(|| free.next()).ok_or_else(|| missing(table, field))?;
    }
    if let Some(guessed) = found.iter().position(Option::is_none) {
        if free.next().is_some() {
            return Err(missing(table, FIELDS[guessed]));
        }
        let [from, to, rtt] = columns.map(|column| column + 1);
        let remedy = message!("{} FIELD=POSITION changes that", Setting::Column);
        notes.push(message!("read column {from} as from, {to} as to and {rtt} as rtt; {}", remedy));
    }
    match columns {
        [from, to, rtt] if from != to && from != rtt && to != rtt => Ok(columns),
        _ => Err(message!(
            "from, to and rtt need a column each; say which with {} FIELD=NAME",
            Setting::Column
        )),
    }
}

fn named_column(
    table: &Table,
    field: Field,
    notes: &mut Vec<Message>,
) -> Result<Option<usize>, Message> {
    let Some((best, column)) = table.best_column(field, |title| rank(field, title))? else {
        return Ok(None);
    };
    if best > 0 {
        let remedy = message!("{} {field}=NAME picks another", Setting::Column);
        notes.push(message!(
            "read column {} as {field}; {}",
            quoted(&table.header[column]),
            remedy
        ));
    }
    Ok(Some(column))
}

fn missing(table: &Table, field: Field) -> Message {
    let columns = match table.header.is_empty() {
        true => "there is no header, so NAME is a position, counted from 1".to_owned(),
        false => format!("the columns are {}", listed(table.titles())),
    };
    message!(
        "no column is known to be {field}; a list of pairs needs from, to and rtt; \
         say {} {field}=NAME; {columns}",
        Setting::Column
    )
}
