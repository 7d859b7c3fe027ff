//! Column names, compared without letter case, punctuation and units.

use std::fmt::Display;

use tributary_model::{Message, Setting, message};

use super::{Table, is_number};

const UNIT_SUFFIXES: [&str; 8] = ["ms", "s", "us", "µs", "km", "m", "deg", "degrees"];

/// A header cell, taken apart: `Node ID` is `nodeid`, and `X (ms)` and `x_ms` are `x` in `ms`.
#[derive(Debug, PartialEq)]
pub struct Title {
    /// Lower-case letters and digits.
    pub key: String,
    /// The unit that it names, as in `rtt (ms)`.
    pub unit: Option<String>,
}

impl Title {
    /// Reads a header's cell.
    pub fn new(cell: &str) -> Self {
        // No known name is this long, so the rest cannot make it one.
        let lower: String = cell.chars().take(100).flat_map(char::to_lowercase).collect();
        let (name, bracket) = lower.split_once(['(', '[']).unwrap_or((&lower, ""));
        let mut words: Vec<&str> =
            name.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        let mut unit =
            Some(bracket.trim_end_matches([')', ']', ' ']).trim()).filter(|it| !it.is_empty());
        if unit.is_none() && words.len() > 1 {
            unit = words.pop_if(|last| UNIT_SUFFIXES.contains(last));
        }
        Self { key: words.concat(), unit: unit.map(str::to_owned) }
    }

    /// Whether this heads what a spreadsheet works out from the other rows.
    pub fn is_total(&self) -> bool {
        ["total", "totals", "grandtotal", "sum", "summe", "gesamt", "totaal"].contains(&&*self.key)
    }

    /// Whether this heads the index that pandas writes, also after a second trip through pandas.
    pub fn is_unnamed(&self) -> bool {
        self.key.is_empty() || self.key == "unnamed0"
    }

    /// Whether this looks like a misspelling or a longer form of `name`.
    pub fn resembles(&self, name: &str) -> bool {
        self.key.contains(name) || tributary_model::spelling::nearest(&self.key, [name]).is_some()
    }
}

impl Table {
    /// Of these columns, the titles of those whose first cells are numbers or empty.
    pub fn of_numbers<'a>(&self, columns: &'a [(usize, String)]) -> Vec<&'a str> {
        let sample = self.sample();
        let holds_numbers = |column: usize| {
            let cells = sample.iter().filter_map(|row| row.get(column));
            let mut cells = cells.filter(|cell| !cell.is_empty()).peekable();
            cells.peek().is_some() && cells.all(|cell| is_number(cell))
        };
        columns.iter().filter(|it| holds_numbers(it.0)).map(|it| &*it.1).collect()
    }

    /// The lowest rank that a title has among a field's synonyms, and that title's column.
    pub fn best_column(
        &self,
        field: impl Display,
        rank: impl Fn(&str) -> Option<usize>,
    ) -> Result<Option<(usize, usize)>, Message> {
        let titles = self.header.iter().enumerate();
        let mut rivals: Vec<_> = titles.filter_map(|(at, it)| Some((rank(it)?, at))).collect();
        rivals.sort_unstable();
        match rivals[..] {
            [(best, column), (next, other), ..] if best == next => {
                let (first, second) = (column + 1, other + 1);
                let choice =
                    message!("{0} {field}={first} or {0} {field}={second}", Setting::Column);
                Err(message!(
                    "columns {first} and {second} are both {field}; choose with {}",
                    choice
                ))
            }
            _ => Ok(rivals.first().copied()),
        }
    }
}
