//! Notices a column that no row has. If it is nullable, nothing else would show the mistake.

use std::time::{Duration, Instant};

use tributary_model::spelling::nearest;
use tributary_model::wording::quoted;
use tributary_text::{JsonPath, PathStep};

use super::{Scalar, leaves};
use crate::rows::names::plain;

/// Some messages lack a reading, so a live source has this long to bring one that has it.
const PATIENCE: Duration = Duration::from_secs(5);
/// So many of the first records are searched for what a column may mean.
const SEARCHED_RECORDS: usize = 20;

pub(in crate::rows) struct Absent {
    /// The columns that no row has had, and that have had no notice yet.
    columns: Vec<Wanted>,
    records: usize,
    first_record: Option<Instant>,
}

struct Wanted {
    position: usize,
    name: String,
    path: Option<JsonPath>,
    /// A path that the rows have, and whether it ends in the same key.
    likely: Option<(String, bool)>,
}

impl Absent {
    pub(super) fn new(columns: Vec<(String, Option<JsonPath>)>) -> Self {
        let wanted = |(position, (name, path))| Wanted { position, name, path, likely: None };
        let columns = columns.into_iter().enumerate().map(wanted).collect();
        Self { columns, records: 0, first_record: None }
    }

    #[inline]
    pub(super) fn note(&mut self, record: &str, found: &[Option<Scalar>]) {
        self.columns.retain(|column| found[column.position].is_none());
        if !self.columns.is_empty() && self.records < SEARCHED_RECORDS {
            self.records += 1;
            self.first_record.get_or_insert_with(Instant::now);
            let mut paths = Vec::new();
            leaves(record, &mut |path, _| paths.push(path.clone()));
            for column in self.columns.iter_mut().filter(|it| !it.has_same_key()) {
                column.likely = column.search(&paths).or(column.likely.take());
            }
        }
    }

    /// A notice about one column that is due. When the source has ended, all are due.
    pub(in crate::rows) fn notice(&mut self, has_ended: bool) -> Option<String> {
        let are_all_due = has_ended || self.first_record?.elapsed() >= PATIENCE;
        let is_due = |it: &Wanted| are_all_due || (it.path.is_none() && it.has_same_key());
        let at = self.columns.iter().position(|it| self.records > 0 && is_due(it))?;
        let Wanted { name, path, likely, .. } = self.columns.remove(at);
        let place = path.map(|path| format!(" at {path}")).unwrap_or_default();
        let remedy = match likely {
            Some((path, _)) => {
                format!("the rows have {path}, so give the column path: {}", quoted(&path))
            }
            None => "`tributary infer` lists what the rows have".to_owned(),
        };
        let so_far = if has_ended { "" } else { " so far" };
        Some(format!("no row{so_far} has the column {}{place}; {remedy}", quoted(&name)))
    }
}

impl Wanted {
    fn has_same_key(&self) -> bool {
        self.likely.as_ref().is_some_and(|it| it.1)
    }

    fn search(&self, paths: &[JsonPath]) -> Option<(String, bool)> {
        let last_key = |path: &JsonPath| {
            path.0.iter().rev().find_map(|step| {
                if let PathStep::Key(key) = step { Some(plain(key)) } else { None }
            })
        };
        let own = self.path.as_ref().and_then(last_key).unwrap_or_else(|| plain(&self.name));
        let run_together = |path: &JsonPath| plain(&path.to_string()).replace('.', "");
        let whole = self.path.as_ref().map_or_else(|| own.replace('.', ""), run_together);
        let is_same =
            |path: &&JsonPath| last_key(path).as_ref() == Some(&own) || run_together(path) == whole;
        if let Some(path) = paths.iter().find(is_same) {
            return Some((path.to_string(), true));
        }
        let keys: Vec<String> =
            paths.iter().map(|path| last_key(path).unwrap_or_default()).collect();
        let near = nearest(&own, keys.iter().map(String::as_str))?;
        Some((paths[keys.iter().position(|key| key == near)?].to_string(), false))
    }
}
