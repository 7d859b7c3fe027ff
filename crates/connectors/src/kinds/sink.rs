//! The trait of sinks, what one is made from, and the writer that a worker holds.

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};
use tributary_model::query::{Column, ColumnRole};

use crate::kinds::duty::{RunId, SinkDuty};
use crate::rows::{Missing, Spelling};
use crate::settings::RowFormat;
use crate::system::{KeepGoing, Notices};
use crate::{Error, Files, Origin};

/// The settings of a kind of sink.
pub(crate) trait OpenSink {
    /// It uses no network and changes nothing outside, since a deployment may be rolled back.
    fn open(&self, setup: &SinkSetup, notices: Notices) -> Result<Box<dyn Sink>, Error>;
}

/// Where results go. An error ends the query; a server that is down is waited for.
pub(crate) trait Sink: Send {
    /// Called before any row. The start is the first unless the run may have written something.
    fn start(&mut self, _is_first: bool, _: KeepGoing) -> Result<(), Error> {
        Ok(())
    }

    /// Returns when every row is written or refused for good, and says how many were refused.
    fn write(&mut self, results: &Results, keep_going: KeepGoing) -> Result<u64, Error>;

    /// Called before the start, if the run follows an edit. The results so far may have other columns.
    fn inherit(&mut self) {}

    /// What it keeps with the results of another run, by that run's name.
    fn stored_of(&mut self, _run: &str, _: KeepGoing) -> Result<Option<Stored>, Error> {
        Ok(None)
    }

    /// Makes what was written outlast a crash. One that keeps its progress with its data returns that.
    fn commit(&mut self) -> Result<Option<Stored>, Error> {
        Ok(None)
    }

    /// The run is over for good, so its progress need not be kept.
    fn retire(&mut self) {}
}

/// What a sink keeps with a run's results.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    /// The position of each origin's last row.
    pub progress: Vec<(Origin, u64)>,
    /// The rows that it holds.
    pub rows: u64,
    /// How many were written for windows that miss a source.
    pub incomplete_rows: u64,
    /// How many its server has refused.
    pub refused_rows: u64,
}

impl Stored {
    /// Counts some results, of which so many were written.
    pub(crate) fn add(&mut self, results: &Results, written: u64) {
        self.rows += written;
        self.incomplete_rows += if results.missing.is_empty() { 0 } else { written };
        if let Some(last) =
            results.batch.num_rows().checked_sub(1).filter(|_| results.replaces.is_none())
        {
            self.progress.retain(|it| it.0 != results.origin);
            self.progress.push((results.origin, results.positions.of(last)));
        }
    }
}

/// What a sink is made from.
pub struct SinkSetup<'a> {
    /// With the settings of its kind.
    pub duty: &'a SinkDuty,
    /// Of the results.
    pub columns: &'a [Column],
    /// For each column.
    pub roles: &'a [ColumnRole],
    /// The run whose results they are.
    pub run: RunId,
    /// If windows may be written again: a number that all runs share which revise each other's.
    pub lineage: Option<u64>,
    /// The worker's.
    pub files: &'a Files,
    /// For a sink that prints.
    pub printing: Printing,
}

impl SinkSetup<'_> {
    /// `usual` is where CSV names missing sources, unless it has a column for them.
    pub(crate) fn spelling(&self, format: RowFormat, usual: Missing) -> Spelling {
        Spelling {
            format,
            names: self.columns.iter().map(|column| column.name.clone()).collect(),
            missing: if self.duty.spec.missing_column { Missing::Column } else { usual },
            label: String::new(),
        }
    }

    /// As [`Self::spelling`]. Of two equal keys in a JSON object, most readers keep only one.
    pub(crate) fn spelling_for_readers(&self, format: RowFormat, notices: &Notices) -> Spelling {
        let spelling = self.spelling(format, Missing::Nowhere);
        if format == RowFormat::JsonLines
            && let Err(duplicate) = check_distinct(&spelling.names, "JSON")
        {
            notices.add(duplicate.0);
        }
        spelling
    }

    pub(crate) fn run_name(&self) -> String {
        run_name(self.run)
    }

    pub(crate) fn folder(&self) -> Option<&str> {
        self.duty.folder.as_deref()
    }
}

/// What a run is called where its progress is stored.
fn run_name(run: RunId) -> String {
    format!("{}-{:016x}", run.query, run.nonce)
}

/// Refuses names of which two are the same, for a server that goes by them.
pub(crate) fn check_distinct<'a>(
    names: impl IntoIterator<Item = &'a String>,
    server: &str,
) -> Result<(), Error> {
    let mut seen = std::collections::HashSet::new();
    names.into_iter().find(|&name| !seen.insert(name)).map_or(Ok(()), |name| {
        let name = tributary_model::wording::quoted(name);
        Err(Error(format!("two columns would be called {name} in {server}; name each with AS")))
    })
}

/// Some rows of a query's result.
#[derive(Clone, Copy)]
pub struct Results<'a> {
    /// They have the sink's columns.
    pub batch: &'a RecordBatch,
    /// The sources that their windows lack.
    pub missing: &'a [String],
    /// The source or the window that they come from. After a failure, its rows come again with the
    /// same positions.
    pub origin: Origin,
    /// Their positions, which never fall.
    pub positions: Positions<'a>,
    /// For a revision, the first and the last end of the windows whose rows these replace. There may be no rows.
    pub replaces: Option<[u64; 2]>,
}

/// How far in its origin's stream a row is.
#[derive(Clone, Copy)]
pub enum Positions<'a> {
    /// All rows are of the source's batch with this number.
    Batch(u64),
    /// The end of each row's window. They are all of those windows' rows.
    Ends(&'a [u64]),
}

impl Positions<'_> {
    pub(crate) fn of(self, row: usize) -> u64 {
        match self {
            Self::Batch(number) => number,
            Self::Ends(ends) => ends.get(row).copied().unwrap_or_default(),
        }
    }
}

/// One query's sink.
pub struct Writer {
    sink: Box<dyn Sink>,
    width: usize,
    notices: Notices,
}

impl Writer {
    /// Checks the sink, and changes nothing outside: a deployment may be rolled back.
    pub fn prepare(setup: &SinkSetup) -> Result<Self, Error> {
        let notices = Notices::default();
        let sink = setup.duty.spec.output.opener().open(setup, notices.clone())?;
        Ok(Self { sink, width: setup.columns.len(), notices })
    }

    /// The first start of a run empties a file and writes its header. A later one appends.
    pub fn start(&mut self, is_first: bool, keep_going: KeepGoing) -> Result<(), Error> {
        self.sink.start(is_first, keep_going)
    }

    /// On return, the system or the server has every row that it did not refuse. Counts the refused.
    ///
    /// It waits for a pipe or a server while `keep_going` says so, and then fails, perhaps with the
    /// first of the rows written. For standard output it waits in any case.
    pub fn write(&mut self, results: &Results, keep_going: KeepGoing) -> Result<u64, Error> {
        if results.batch.num_columns() != self.width {
            return Err(Error("the results do not have the sink's columns".into()));
        }
        self.sink.write(results, keep_going)
    }

    /// Before the start: the run follows an edit, so the results so far may have other columns.
    pub fn inherit(&mut self) {
        self.sink.inherit();
    }

    /// After the start: what a file or a table keeps with the results of the run before an edit.
    pub fn stored_of(
        &mut self,
        run: RunId,
        keep_going: KeepGoing,
    ) -> Result<Option<Stored>, Error> {
        self.sink.stored_of(&run_name(run), keep_going)
    }

    /// Makes what was written outlast a crash. A file and a table return what they keep with their rows.
    pub fn commit(&mut self) -> Result<Option<Stored>, Error> {
        self.sink.commit()
    }

    /// The run is over for good.
    pub fn retire(&mut self) {
        self.sink.retire();
    }

    /// What the user should know. `keep_going` can take them, since an outage is news while it lasts.
    pub fn notices(&self) -> Notices {
        self.notices.clone()
    }
}

/// How sinks print.
#[derive(Clone, Copy, Default)]
pub struct Printing {
    /// Whether each line starts with its query's name.
    pub is_labelled: bool,
    /// Whether standard output is taken.
    pub to_stderr: bool,
}
