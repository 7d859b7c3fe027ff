//! Reads the long form: one row for each measurement.

use std::borrow::Cow;
use std::sync::{PoisonError, RwLock};

use tributary_model::wording::quoted;
use tributary_model::{Ids, Numbering};
use tributary_text::{Fault, ReadError, Rows, Table, Title, in_file, top_lines, unguarded};

use super::figure::{Notation, check_label, is_figure};
use super::pair_columns::{self, OWN_HEADER, REAL_ZERO};
use super::{Sample, Samples};
use crate::{Context, TableOptions, Unit, lookalikes};

pub(super) fn read(text: String, context: &mut Context) -> Result<Samples, ReadError> {
    let Context { name, options, .. } = *context;
    let table = lay_out(name, text, options)?;
    let columns = pair_columns::find(&table, context).map_err(|it| table.in_header(it))?;
    let titled = table.header.get(columns[2]).map_or(Ok(None), |title| unit_of(title));
    let unit = Unit::settle(titled.map_err(|it| table.in_header(it))?, context);
    let notes = &mut context.notes;
    let mark = table.latency_mark(&columns[2..], options.decimal, notes)?;
    let rules = Rules {
        columns,
        notation: Notation { mark, unit },
        real_zeros: options.real_zeros == Some(true),
        real_zero_column: table.header.iter().position(|title| title == REAL_ZERO),
        places: RwLock::default(),
    };
    let needed = columns.into_iter().max().unwrap_or(0) + 1;
    let (mut pairs, comments) = table.read(needed, || Pairs::new(&rules))?;
    table.note_skipped_lines(comments, notes);
    pairs.append(Pairs::new(&rules));
    let Pairs { runs, receivers, cells_ms, zeros, .. } = pairs;
    let labels = rules.places.into_inner().unwrap_or_else(PoisonError::into_inner).names;
    if labels.is_empty() {
        return Err(in_file(name, "the list has a header but no pairs"));
    }
    let has_columns = table.header != OWN_HEADER;
    drop(table);
    notes.extend(lookalikes::note(labels.iter(), "places"));
    let count = receivers.len();
    let senders =
        runs.iter().flat_map(|&(from, length)| std::iter::repeat_n(from, length as usize));
    let samples =
        senders.zip(receivers.iter().zip(&cells_ms)).map(|(from, (&to, &ms))| (from, to, ms));
    let measurements = tributary_model::Rows::of_samples(labels, samples)
        .map_err(|error| in_file(name, error.to_string()))?;
    Ok(Samples {
        measurements,
        has_labels: true,
        has_columns,
        count,
        zeros,
        has_unit: unit.is_some(),
    })
}

fn lay_out(name: &str, text: String, options: &TableOptions) -> Result<Table, ReadError> {
    let is_named = top_lines(&text).any(|cells| pair_columns::is_header(&cells, options));
    let mut table =
        Table::new(name, text, &|cell| is_named && pair_columns::is_known(cell, options))?;
    // A first pair that was not measured holds no number, and so looks like a header.
    if !is_named && table.header.get(2).is_some_and(|cell| is_figure(cell)) {
        (table.header, table.body) = (Vec::new(), table.start);
    }
    Ok(table)
}

fn unit_of(title: &str) -> Result<Option<Unit>, String> {
    let (unit, parts) = (Unit::in_title(title), Title::new(title));
    let is_other = |unit: &str| ["ns", "nanoseconds", "min", "m", "km"].contains(&unit);
    let last_word = title.rsplit(['_', ' ']).next().filter(|&word| word != "min");
    if unit.is_none() && parts.unit.as_deref().or(last_word).is_some_and(is_other) {
        return Err(format!("the unit of {} is none of ms, s and us; convert it", quoted(title)));
    }
    Ok(unit)
}

struct Rules {
    /// Of `from`, `to` and `rtt`.
    columns: [usize; 3],
    notation: Notation,
    real_zeros: bool,
    real_zero_column: Option<usize>,
    /// Chunks read it side by side; it grows only between them, in the file's order.
    places: RwLock<Numbering>,
}

/// Consecutive rows.
struct Pairs<'a> {
    rules: &'a Rules,
    /// The labels of the rows in `pending`. A run of rows from one place mentions it once.
    mentions: Ids,
    last_from: Option<usize>,
    /// The place of each mention that earlier chunks knew already.
    known: Vec<Option<u32>>,
    /// Samples between mentions.
    pending: Vec<Sample>,
    /// Samples between places: each run's sender and length, and each sample's receiver and latency.
    runs: Vec<(u32, u32)>,
    receivers: Vec<u32>,
    cells_ms: Vec<f64>,
    zeros: usize,
}

impl<'a> Pairs<'a> {
    fn new(rules: &'a Rules) -> Self {
        let (mentions, known, pending, runs, receivers, cells_ms) = Default::default();
        Self {
            rules,
            mentions,
            last_from: None,
            known,
            pending,
            runs,
            receivers,
            cells_ms,
            zeros: 0,
        }
    }

    fn mention(&mut self, label: &str) -> usize {
        self.mentions.push(label);
        self.mentions.len() - 1
    }

    /// The pending samples between places, of which new ones get their numbers now.
    fn take_pending(&mut self) -> impl Iterator<Item = Sample> + use<> {
        let mut places = self.rules.places.write().unwrap_or_else(PoisonError::into_inner);
        let (mentions, known) =
            (std::mem::take(&mut self.mentions), std::mem::take(&mut self.known));
        let place = |(at, label): (usize, &str)| {
            known.get(at).copied().flatten().unwrap_or_else(|| places.number(label))
        };
        let place: Vec<u32> = mentions.iter().enumerate().map(place).collect();
        self.last_from = None;
        let pending = std::mem::take(&mut self.pending).into_iter();
        pending.map(move |(from, to, ms)| (place[from as usize], place[to as usize], ms))
    }
}

impl Rows for Pairs<'_> {
    #[inline]
    fn push(&mut self, offset: usize, cells: &[Cow<str>]) -> Result<(), Fault> {
        let Rules { columns: [from, to, rtt], notation, real_zeros, real_zero_column, .. } =
            *self.rules;
        let at = |column| move |problem| Fault::in_cell(offset, column, problem);
        let label = |column: usize| {
            let label = unguarded(&cells[column]);
            check_label(label).map(|()| label).map_err(at(column))
        };
        let (from, to, ms) =
            (label(from)?, label(to)?, notation.read(&cells[rtt]).map_err(at(rtt))?);
        let repeated = self.last_from.filter(|&last| self.mentions.get(last) == from);
        let first = repeated.unwrap_or_else(|| self.mention(from));
        self.last_from = Some(first);
        let second = self.mention(to);
        let is_marked =
            || real_zero_column.and_then(|it| cells.get(it)).is_some_and(|it| it == "yes");
        if from != to && ms == 0.0 && !real_zeros && !is_marked() {
            self.zeros += 1;
        } else if from != to && ms >= 0.0 {
            self.pending.push((first as u32, second as u32, ms));
        }
        Ok(())
    }

    fn end_chunk(&mut self) {
        let places = self.rules.places.read().unwrap_or_else(PoisonError::into_inner);
        self.known = places.known(&self.mentions);
    }

    fn expect(&mut self, times: f64) {
        // Room that is never written to takes no memory, so failing to get it does no harm.
        let room = |count: usize| (1.5 * times * count as f64) as usize;
        _ = self.runs.try_reserve(room(self.runs.len()));
        _ = self.receivers.try_reserve(room(self.receivers.len()));
        _ = self.cells_ms.try_reserve(room(self.cells_ms.len()));
    }

    fn append(&mut self, mut later: Self) {
        let own = self.take_pending();
        own.chain(later.take_pending()).for_each(|(from, to, ms)| {
            match self.runs.last_mut() {
                Some((last, length)) if *last == from && *length < u32::MAX => *length += 1,
                _ => self.runs.push((from, 1)),
            }
            self.receivers.push(to);
            self.cells_ms.push(ms);
        });
        self.zeros += later.zeros;
    }
}
