//! Works a schema out from some of a source's rows.

mod guess;

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use tributary_model::query::{Column, DataType};
use tributary_sql::is_reserved;
use tributary_text::decode::text_of;
use tributary_text::table::cell::unguarded;
use tributary_text::{JsonPath, PathStep};

use self::guess::Guess;
use crate::kinds::file::source::text_at;
use crate::kinds::mqtt::Mqtt;
use crate::kinds::mqtt::source::{News, Subscription};
use crate::rows::json::{self, Scalar};
use crate::rows::{Lines, SEPARATORS, bare, has_value, titles};
use crate::settings::{Extraction, Meta};
use crate::{Error, Files};

/// A sample ends here, however few its records.
const MAX_BYTES: usize = 64 << 20;
/// As many as a stream may have.
const MAX_COLUMNS: usize = 2000;

/// Devices write 21.0 as 21, so fewer values than this do not show that all are whole.
const FEW_VALUES: usize = 100;

/// Records of a file or a topic.
#[derive(Default)]
pub struct Sample {
    records: Vec<String>,
    bytes: usize,
    /// Whether they are all that there will be.
    is_whole: bool,
    /// Whether each is a message of its own, so that the first is no header.
    are_messages: bool,
    /// The levels of the topic that are wildcards.
    open_levels: Vec<Meta>,
}

/// A column of a schema, with what a reader should know of it.
pub struct Inferred {
    /// Its name is fit for SQL.
    pub column: Column,
    /// Where it comes from.
    pub extraction: Extraction,
    /// What the sample could not settle.
    pub remark: Option<String>,
}

impl Sample {
    /// Up to so many records from a file's start.
    pub fn of_file(path: &Path, most: usize) -> Result<Self, Error> {
        let unreadable = |cause| Error(format!("cannot read {}: {cause}", path.display()));
        let (mut text, mut lines) = (text_at(path, 0).map_err(unreadable)?, Lines::default());
        let mut sample = Self::default();
        while !sample.is_full(most) && !sample.is_whole {
            if !sample.take(&mut lines) {
                sample.is_whole = lines.has_ended;
                lines.fill(&mut text).map_err(unreadable)?;
            }
        }
        match sample.records.first().map(|first| first.trim()) {
            Some(first) if first.contains('\0') => {
                Err(Error(format!("{} is not text", path.display())))
            }
            Some(first) if json::is_document(first) => {
                let remedy = "write each row as an object on a line of its own, as jq -c does";
                Err(Error(format!("{} is JSON, but not JSON Lines; {remedy}", path.display())))
            }
            _ => Ok(sample),
        }
    }

    /// What is published within a time, up to so many records. `tell` hears of outages.
    pub fn of_topic(
        settings: &Mqtt,
        files: &Files,
        (most, time): (usize, Duration),
        tell: &dyn Fn(&str),
    ) -> Result<Self, Error> {
        let (mut subscription, started) = (
            Subscription::new(&Mqtt { reads_retained: true, ..settings.clone() }, files, None)?,
            Instant::now(),
        );
        let wildcard = |(level, at)| match level {
            "+" => Some(Meta::Level(at)),
            "#" => Some(Meta::Topic),
            _ => None,
        };
        let open_levels = settings.topic.split('/').zip(0..).filter_map(wildcard).collect();
        let mut sample = Self { open_levels, are_messages: true, ..Self::default() };
        while let Some(left) = time.checked_sub(started.elapsed()).filter(|_| !sample.is_full(most))
        {
            match subscription.next(left) {
                Some(News::Message(message)) => {
                    let mut lines =
                        Lines::of(json::as_lines(&message.payload).unwrap_or(message.payload));
                    let before = sample.records();
                    while sample.take(&mut lines) {}
                    sample.are_messages &= sample.records() <= before + 1;
                }
                Some(News::Notice(notice)) => tell(&notice),
                Some(News::Other | News::Down) | None => {}
            }
        }
        Ok(sample)
    }

    /// How many it has, with a header and any that are malformed.
    pub fn records(&self) -> usize {
        self.records.len()
    }

    fn is_full(&self, most: usize) -> bool {
        self.records.len() >= most || self.bytes >= MAX_BYTES
    }

    /// Says whether there was a record.
    fn take(&mut self, lines: &mut Lines) -> bool {
        let has_quotes = !self.records.last().is_some_and(|last| json::is_object(last));
        let Some(record) = lines.next(has_quotes) else { return false };
        let text = record.bytes.and_then(|bytes| text_of(bytes, true)).unwrap_or_default();
        let text = bare(&text, record.line);
        self.bytes += text.len() + 1;
        self.records.extend((!text.trim().is_empty()).then(|| text.to_owned()));
        true
    }

    /// The columns, and how many of the records were rows.
    pub fn schema(&self) -> (Vec<Inferred>, usize) {
        let is_json = self.records.iter().any(|record| json::is_object(record));
        let (found, rows) = if is_json { self.json_columns() } else { self.csv_columns() };
        let paths: Vec<_> = found.iter().map(|(path, _)| path).collect();
        let mut names = names_for(&paths);
        let (mut columns, mut has_time) = (Vec::new(), false);
        for ((path, guess), name) in found.iter().zip(&names) {
            let (data_type, mut extraction, mut remark) = guess.conclude(name);
            let is_by_name =
                matches!(&path.0[..], [PathStep::Key(key)] if key.eq_ignore_ascii_case(name));
            extraction.path = (!is_by_name).then(|| path.to_string());
            // A row without a time is of no use. Any other value may be absent beyond the sample.
            let is_the_time =
                data_type == DataType::Timestamp && !std::mem::replace(&mut has_time, true);
            let nullable = guess.values < rows || !self.is_whole && !is_the_time;
            if data_type == DataType::Int64 && !self.is_whole && guess.values < FEW_VALUES {
                remark = Some("make it FLOAT64 if it can have a fraction".into());
            }
            let column = Column { name: name.clone(), data_type, nullable, distinct: None };
            columns.push(Inferred { column, extraction, remark });
        }
        for &meta in self.open_levels.iter().filter(|_| rows > 0) {
            let name = match meta {
                Meta::Level(level) => format!("topic_{level}"),
                _ => "topic".into(),
            };
            let name = unique(name, &names);
            names.push(name.clone());
            let column =
                Column { name, data_type: DataType::VarSized, nullable: false, distinct: None };
            let extraction = Extraction { meta: Some(meta), ..Extraction::default() };
            columns.push(Inferred { column, extraction, remark: None });
        }
        (columns, rows)
    }

    fn json_columns(&self) -> (Vec<(JsonPath, Guess)>, usize) {
        let (mut columns, mut positions) = (Vec::<(JsonPath, Guess)>::new(), HashMap::new());
        let mut visit = |path: &JsonPath, value: Scalar| {
            let at = *positions.entry(path.to_string()).or_insert(columns.len());
            if at == columns.len() && at < MAX_COLUMNS {
                columns.push((path.clone(), Guess::default()));
            }
            columns.get_mut(at).into_iter().for_each(|(_, guess)| guess.see(&value));
        };
        let rows = self.records.iter().filter(|record| json::leaves(record, &mut visit)).count();
        // A key that holds an object in some rows is no column.
        let holders: Vec<_> = columns.iter().map(|it| it.0.clone()).collect();
        columns.retain(|(path, _)| {
            !holders.iter().any(|it| it.0.len() > path.0.len() && it.0.starts_with(&path.0))
        });
        (columns, rows)
    }

    fn csv_columns(&self) -> (Vec<(JsonPath, Guess)>, usize) {
        let records: Vec<&str> =
            self.records.iter().map(String::as_str).filter(|it| !it.starts_with("# ")).collect();
        // With each separator, how many records have the commonest number of cells, and that number.
        let shape = |separator: u8| {
            let mut counts = HashMap::<usize, usize>::new();
            let widths = records.iter().take(200).map(|record| titles(record, separator).len());
            widths
                .filter(|&width| width > 1)
                .for_each(|width| *counts.entry(width).or_default() += 1);
            counts.into_iter().map(|(width, count)| (count, width)).max().unwrap_or((0, 1))
        };
        let separator = SEPARATORS.into_iter().rev().max_by_key(|&it| shape(it).0).unwrap_or(b',');
        let width = shape(separator).1;
        let filled =
            |record: &str| titles(record, separator).iter().filter(|it| !it.is_empty()).count();
        let rows =
            records.iter().filter(|it| titles(it, separator).len() == width && filled(it) > 0);
        // A title above the header has the separators of its row, and one cell.
        let mut rows = rows
            .skip_while(|it| width > 2 && filled(it) == 1 && !has_value(it, separator))
            .peekable();
        let header = rows.next_if(|first| !self.are_messages && !has_value(first, separator));
        let named = header.map(|it| titles(it, separator));
        let named = named.unwrap_or_else(|| (1..=width).map(|it| format!("column_{it}")).collect());
        let mut guesses = vec![Guess::default(); if records.is_empty() { 0 } else { width }];
        let rows = rows.filter(|&row| Some(row) != header).map(|row| {
            for (guess, cell) in guesses.iter_mut().zip(titles(row, separator)) {
                guess.see_cell(unguarded(&cell));
            }
        });
        let count = rows.count();
        let columns =
            named.into_iter().zip(guesses).filter(|(title, _)| !title.is_empty()).take(MAX_COLUMNS);
        let columns = columns.map(|(title, guess)| (JsonPath(vec![PathStep::Key(title)]), guess));
        (columns.collect(), count)
    }
}

/// For each path its last key, with as many of those before it as tell it from the others.
fn names_for(paths: &[&JsonPath]) -> Vec<String> {
    let name = |path: &JsonPath, keys: usize| {
        let mut words = Vec::new();
        let mut keys_left = keys;
        for step in path.0.iter().rev() {
            match step {
                _ if keys_left == 0 => break,
                PathStep::Key(key) => {
                    words.insert(0, key.clone());
                    keys_left -= 1;
                }
                PathStep::Index(index) if words.is_empty() => words.insert(0, index.to_string()),
                PathStep::Index(_) => {}
            }
        }
        identifier(&words.join("_"))
    };
    let shortest: Vec<String> = paths.iter().map(|path| name(path, 1).to_lowercase()).collect();
    let mut names = Vec::new();
    for (path, short) in paths.iter().zip(&shortest) {
        let is_shared = shortest.iter().filter(|other| *other == short).count() > 1;
        names.push(unique(name(path, if is_shared { 2 } else { 1 }), &names));
    }
    names
}

/// Letters, digits and `_`, so that SQL needs no quotes.
fn identifier(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let name: String = words.join("_").chars().take(100).collect();
    if is_reserved(&name) {
        name + "_"
    } else if name.starts_with(char::is_alphabetic) {
        name
    } else {
        format!("_{name}")
    }
}

fn unique(name: String, taken: &[String]) -> String {
    let is_free = |name: &String| !taken.iter().any(|it| it.to_lowercase() == name.to_lowercase());
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    std::iter::once(name.clone()).chain(numbered).find(is_free).unwrap_or_default()
}
