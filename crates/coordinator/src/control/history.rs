//! Each query's latest results, and the queries that were stopped a short while ago. Both are in memory only.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{BuildHasher, RandomState};

use serde::{Deserialize, Serialize};
use tributary_protocol::{Excerpt, ExcerptRow};
use utoipa::ToSchema;

use super::{Control, ExecutionDetail, Ms, ResultRow};
use crate::state::{Entry, PlanRequest, State};

const MAX_ROWS: usize = 50_000;
/// Of one query, and of all together.
const MAX_BYTES: usize = 32 << 20;
const MAX_BYTES_IN_ALL: usize = 256 << 20;
const MAX_STOPPED: usize = 20;
const STOPPED_FOR: Ms = 3_600_000;
/// Rows that a worker has announced count as lost after this long.
const AWAITED_FOR: Ms = 5000;
const MAX_WRITERS: usize = 4;

#[derive(Default)]
pub(crate) struct Histories {
    by_query: BTreeMap<u64, History>,
    /// The oldest first.
    stopped: VecDeque<(Ms, StoppedQuery, ExecutionDetail)>,
}

#[derive(Default)]
struct History {
    edition: u32,
    columns: Vec<[String; 3]>,
    rows: VecDeque<NumberedRow>,
    bytes: usize,
    next: u64,
    /// How many rows each of the last sinks has accounted for, the latest last.
    writers: Vec<(u32, u64)>,
    /// How many more its worker has, and when it said so.
    awaited: (u64, Ms),
}

/// A stretch of a query's results.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct ResultPage {
    /// It changes when the history starts anew, as after an edit of the columns or a restart. While it
    /// is 0 there is none, and the rows are the execution's `latest`.
    pub edition: u32,
    /// In the order of the cells.
    pub columns: Vec<ResultColumn>,
    /// The oldest first.
    pub rows: Vec<NumberedRow>,
    /// The `from` of the next page.
    pub next: u64,
    /// How many more are written, and here or on their way.
    pub more: u64,
}

/// A column of a result.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ResultColumn {
    /// As the query calls it.
    pub name: String,
    /// As in a schema.
    #[serde(rename = "type")]
    pub data_type: Option<String>,
    /// `start` or `end` of a window, `key`, `count` or `value`.
    pub role: Option<String>,
}

/// A result with its place in the history.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct NumberedRow {
    /// From 0. Rows that came too fast to be kept leave a gap.
    pub number: u64,
    /// Its window's end in event time, or without a window when it was written.
    pub time_ms: Option<u64>,
    /// As text, cut short after 1,000 characters. NULL is null.
    pub cells: Vec<Option<String>>,
    /// The sources that its window misses.
    pub missing: Vec<String>,
}

/// Its results and its last figures can be read for an hour.
#[derive(Clone, Serialize, ToSchema)]
pub(crate) struct StoppedQuery {
    id: u64,
    /// Submitting this starts it anew.
    request: PlanRequest,
    /// In milliseconds since 1970.
    stopped_at_ms: u64,
}

impl NumberedRow {
    fn bytes(&self) -> usize {
        let Self { cells, missing, .. } = self;
        size_of::<Self>()
            + 40 * (cells.len() + missing.len())
            + cells.iter().flatten().chain(missing).map(String::len).sum::<usize>()
    }
}

impl History {
    fn take(&mut self, Excerpt { writer, columns, first, rows, waiting, .. }: &Excerpt, now: Ms) {
        if self.edition == 0 || self.columns != *columns {
            let edition = RandomState::new().hash_one(now) as u32 | 1;
            *self = Self { edition, columns: columns.clone(), ..Self::default() };
        }
        let known = self.writers.iter().position(|it| it.0 == *writer);
        let had = known.map_or(0, |at| self.writers.remove(at).1);
        self.next = self.next.saturating_add(first.saturating_sub(had));
        for ExcerptRow(time_ms, cells, missing) in
            rows.iter().skip(had.saturating_sub(*first) as usize)
        {
            let (cells, missing) = (cells.clone(), missing.clone());
            let row = NumberedRow { number: self.next, time_ms: Some(*time_ms), cells, missing };
            (self.next, self.bytes) = (self.next.saturating_add(1), self.bytes + row.bytes());
            self.rows.push_back(row);
        }
        self.writers.push((*writer, had.max(first.saturating_add(rows.len() as u64))));
        self.writers.drain(..self.writers.len().saturating_sub(MAX_WRITERS));
        self.awaited = (*waiting, now);
    }

    fn trim(&mut self, most_bytes: usize) {
        while self.rows.len() > MAX_ROWS || self.bytes > most_bytes {
            self.bytes -= self.rows.pop_front().map_or(0, |row| row.bytes());
        }
    }

    /// What the sink's report says, for a query whose rows no worker has sent since the start.
    fn of(detail: &ExecutionDetail) -> Self {
        let results = &detail.results;
        let first = results.rows.saturating_sub(results.latest.len() as u64);
        let row = |(ResultRow { cells, missing }, number)| NumberedRow {
            number,
            time_ms: None,
            cells,
            missing,
        };
        Self {
            columns: results
                .columns
                .iter()
                .map(|it| [it.clone(), String::new(), String::new()])
                .collect(),
            rows: results.latest.iter().cloned().zip(first..).map(row).collect(),
            ..Self::default()
        }
    }

    fn awaited(&self, now: Ms) -> u64 {
        if now - self.awaited.1 < AWAITED_FOR { self.awaited.0 } else { 0 }
    }

    fn page(&self, from: Option<u64>, limit: usize, now: Ms) -> ResultPage {
        let newest = self.rows.len().saturating_sub(limit);
        let start = from.map_or(newest, |from| self.rows.partition_point(|row| row.number < from));
        let rows = Vec::from_iter(self.rows.range(start..).take(limit).cloned());
        let known = |text: &String| Some(text.clone()).filter(|it| !it.is_empty());
        let column = |[name, kind, role]: &[String; 3]| ResultColumn {
            name: name.clone(),
            data_type: known(kind),
            role: known(role),
        };
        ResultPage {
            edition: self.edition,
            columns: self.columns.iter().map(column).collect(),
            next: rows.last().map_or(from.unwrap_or(self.next), |row| row.number.saturating_add(1)),
            more: self.awaited(now).saturating_add((self.rows.len() - start - rows.len()) as u64),
            rows,
        }
    }
}

impl Histories {
    pub(super) fn tidy(&mut self, now: Ms, state: &State) {
        let Self { by_query, stopped } = self;
        stopped.retain(|it| now - it.0 < STOPPED_FOR);
        by_query.retain(|id, _| {
            state.queries.contains_key(id) || stopped.iter().any(|it| it.1.id == *id)
        });
        let share = MAX_BYTES.min(MAX_BYTES_IN_ALL / by_query.len().max(1));
        by_query.values_mut().for_each(|history| history.trim(share));
    }

    pub(crate) fn stopped(&self) -> impl Iterator<Item = &StoppedQuery> {
        self.stopped.iter().map(|it| &it.1)
    }

    /// The figures of a query when it was stopped.
    pub(crate) fn last_figures(&self, id: u64) -> Option<&ExecutionDetail> {
        self.stopped.iter().find(|it| it.1.id == id).map(|it| &it.2)
    }
}

impl Control {
    /// The last rows of a run come after it has ended, but not after those of its successor.
    pub(super) fn take_excerpt(&mut self, excerpt: &Excerpt) {
        let (query, all) = (excerpt.run.query, &mut self.histories.by_query);
        let last_writer = all.get(&query).and_then(|it| it.writers.last());
        if last_writer.is_some_and(|it| it.0 == excerpt.writer)
            || self.runs.get(&query).is_some_and(|run| run.id() == excerpt.run)
        {
            all.entry(query).or_default().take(excerpt, self.now);
        }
    }

    pub(crate) fn note_stopped(&mut self, entry: &Entry) {
        let query = StoppedQuery {
            id: entry.id,
            request: entry.request.clone(),
            stopped_at_ms: self.wall_ms,
        };
        let detail = ExecutionDetail::of(entry, self);
        let stopped = &mut self.histories.stopped;
        stopped.push_back((self.now, query, detail));
        stopped.drain(..stopped.len().saturating_sub(MAX_STOPPED));
    }

    pub(crate) fn awaits_results(&self, id: u64) -> bool {
        self.histories.by_query.get(&id).is_some_and(|it| it.awaited(self.now) > 0)
    }

    /// Without `from`, the newest. Nothing if the query is neither there nor was stopped lately.
    pub(crate) fn results(
        &self,
        (id, state): (u64, &State),
        from: Option<u64>,
        limit: usize,
    ) -> Option<ResultPage> {
        let page = |history: &History| history.page(from, limit, self.now);
        let reported = || match state.queries.get(&id) {
            Some(entry) => Some(History::of(&ExecutionDetail::of(entry, self))),
            None => self.histories.last_figures(id).map(History::of),
        };
        self.histories.by_query.get(&id).map(page).or_else(|| reported().as_ref().map(page))
    }
}

#[cfg(test)]
mod tests {
    use tributary_protocol::RunId;

    use super::*;

    fn excerpt(writer: u32, numbers: std::ops::Range<u64>) -> Excerpt {
        let rows = numbers
            .clone()
            .map(|it| ExcerptRow(it, vec![Some(it.to_string())], Vec::new()))
            .collect();
        let columns = vec![["n", "UINT64", "value"].map(String::from)];
        Excerpt { run: RunId::default(), writer, columns, first: numbers.start, rows, waiting: 0 }
    }

    #[test]
    fn a_row_that_is_sent_again_counts_once_and_one_that_is_not_sent_leaves_a_gap() {
        let mut history = History::default();
        for (writer, numbers) in [(1, 0..2), (1, 0..3), (1, 5..6), (2, 0..1), (1, 5..7)] {
            history.take(&excerpt(writer, numbers), 0);
        }
        let rows = history.page(Some(1), 100, 0).rows;
        let found = Vec::from_iter(rows.iter().map(|it| (it.number, it.time_ms.unwrap())));
        assert_eq!(found, [(1, 1), (2, 2), (5, 5), (6, 0), (7, 6)]);
    }

    #[test]
    fn the_oldest_rows_go_first() {
        let mut history = History::default();
        history.take(&excerpt(1, 0..MAX_ROWS as u64 + 10), 0);
        history.trim(MAX_BYTES);
        let page = history.page(Some(0), 5, 0);
        assert_eq!((page.rows[0].number, page.next, page.more), (10, 15, MAX_ROWS as u64 - 5));
        history.trim(1000);
        assert!((1..10).contains(&history.rows.len()) && history.bytes <= 1000);
    }
}
