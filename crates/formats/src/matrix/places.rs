//! Names the places of a matrix, and matches its rows to its columns.

use std::collections::HashMap;

use tributary_model::spelling::suggestion;
use tributary_model::wording::{counted, quoted};
use tributary_model::{Ids, Message, message};
use tributary_text::{Fault, Table, Title};

use super::body::Body;
use super::figure::check_label;
use super::margins::is_serial;

/// The place that each row and each column stands for.
pub(super) struct Places {
    pub(super) labels: Ids,
    pub(super) of_row: Vec<u32>,
    pub(super) of_column: Vec<u32>,
}

impl Places {
    /// `titles` start in the file's column `first_title`.
    pub(super) fn new(
        table: &Table,
        titles: &[String],
        first_title: usize,
        body: &Body,
        size: usize,
        notes: &mut Vec<Message>,
    ) -> Result<Self, Fault> {
        let titles: Vec<&str> = titles.iter().map(String::as_str).collect();
        let names: Vec<&str> = body.0.iter().filter_map(|line| line.label.as_deref()).collect();
        let in_header = |at, problem| Fault::in_cell(table.start, first_title + at, problem);
        let in_column = |at: usize, problem| Fault::in_cell(body.0[at].offset, 0, problem);
        let (columns, rows) = (numbered(&titles, in_header)?, numbered(&names, in_column)?);
        let shared = names.iter().filter(|name| columns.contains_key(*name)).count();
        let in_order: Vec<u32> = (0..size as u32).collect();
        let mut places =
            Self { labels: Ids::default(), of_row: in_order.clone(), of_column: in_order };
        // pandas and R number the side that has no names.
        let is_index = |side: &[&str]| {
            side.is_empty()
                || side.len() == size && body.0.len() == size && is_serial(side) && shared < size
        };
        if titles.is_empty() && names.is_empty() {
            (0..size).for_each(|place| places.labels.push(itoa::Buffer::new().format(place)));
        } else if is_index(&names) && !titles.is_empty() || is_index(&titles) {
            let side = if is_index(&names) && !titles.is_empty() { &titles } else { &names };
            side.iter().for_each(|label| places.labels.push(label));
        } else {
            refuse_strays(&names, &columns, shared, in_column)?;
            refuse_strays(&titles, &rows, shared, in_header)?;
            titles.iter().for_each(|label| places.labels.push(label));
            let mut place = |name: &&str| {
                columns.get(name).copied().unwrap_or_else(|| {
                    places.labels.push(name);
                    places.labels.len() as u32 - 1
                })
            };
            places.of_row = names.iter().map(&mut place).collect();
            if shared < places.labels.len() {
                let (rows, columns) = (counted(names.len(), "row"), counted(size, "column"));
                let labels = counted(shared, "label");
                notes
                    .push(message!("the matrix has {rows} and {columns}, with {labels} in common"));
            }
        }
        Ok(places)
    }
}

/// Each label's position, if all are valid and distinct.
fn numbered<'a>(
    labels: &[&'a str],
    fault: impl Fn(usize, Message) -> Fault,
) -> Result<HashMap<&'a str, u32>, Fault> {
    let mut positions = HashMap::new();
    for (at, &label) in labels.iter().enumerate() {
        check_label(label).map_err(|problem| fault(at, problem))?;
        if positions.insert(label, at as u32).is_some() {
            return Err(fault(at, message!("the label {} is used twice", quoted(label))));
        }
    }
    Ok(positions)
}

/// Probes and their targets may differ, but a misspelt label or a row of sums is no further place.
fn refuse_strays(
    labels: &[&str],
    other_side: &HashMap<&str, u32>,
    shared: usize,
    fault: impl Fn(usize, Message) -> Fault,
) -> Result<(), Fault> {
    for (at, label) in labels.iter().enumerate().filter(|it| !other_side.contains_key(it.1)) {
        let title = Title::new(label);
        if title.is_total() || ["average", "mean", "median"].contains(&&*title.key) {
            let problem = message!("{} is worked out from the rest; remove it", quoted(label));
            return Err(fault(at, problem));
        }
        let twin = other_side.iter().find(|it| *it.1 as usize == at).map(|it| *it.0);
        let is_respelt = twin.is_some_and(|twin| Title::new(twin) == title);
        if labels.len() == other_side.len() && (shared > 0 || is_respelt) {
            let near = suggestion(label, twin);
            let problem =
                message!("{} labels a row or a column, but not both{near}", quoted(label));
            return Err(fault(at, problem));
        }
    }
    Ok(())
}
