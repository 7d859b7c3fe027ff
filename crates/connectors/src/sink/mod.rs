//! Writes results: to standard output, to a file, or to a broker.

mod file;
mod mqtt;
mod spelling;

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow::array::RecordBatch;
use tributary_model::query::Column;
use tributary_protocol::{Output, RowFormat, SinkDuty};

pub(crate) use self::file::SinkFile;
use self::mqtt::Publisher;
pub use self::spelling::cells;
use self::spelling::{Missing, Records, Spelling};
use crate::{Error, Files};

/// So much goes into a pipe in one piece, whoever else writes there.
const ATOMIC_BYTES: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };
const MAX_NOTICES: usize = 100;
const STOPPED: &str = "the sink was stopped while it waited";

/// A sink's sentences for the user. A clone has them even while the sink waits in a write.
#[derive(Clone, Debug, Default)]
pub struct Notices(Arc<Mutex<Vec<String>>>);

impl Notices {
    /// Those that nobody has taken yet.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.list())
    }

    fn add(&self, notice: String) {
        let mut list = self.list();
        if list.len() < MAX_NOTICES {
            list.push(notice);
        }
    }

    fn list(&self) -> MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One query's sink.
pub struct Writer {
    query: String,
    spelling: Spelling,
    target: Target,
    notices: Notices,
}

enum Target {
    Print { to_stderr: bool },
    File(Arc<SinkFile>),
    Mqtt(Publisher),
}

impl Writer {
    /// Checks the sink, and changes nothing outside: a deployment may be rolled back.
    pub fn prepare(duty: &SinkDuty, columns: &[Column], files: &Files) -> Result<Self, Error> {
        let (format, usual) = match &duty.spec.output {
            Output::Print => (RowFormat::Csv, Missing::Remark),
            Output::File(file) => (file.format, Missing::Nowhere),
            Output::Mqtt(mqtt) => (mqtt.format.unwrap_or(RowFormat::JsonLines), Missing::Nowhere),
        };
        let spelling = Spelling {
            format,
            names: columns.iter().map(|column| column.name.clone()).collect(),
            missing: if duty.spec.missing_column { Missing::Column } else { usual },
            label: String::new(),
        };
        let target = match &duty.spec.output {
            Output::Print => Target::Print { to_stderr: false },
            Output::File(file) => {
                let path = files.resolve(&file.path, duty.folder.as_deref())?;
                Target::File(files.claim_to_write(SinkFile::new(path, spelling.header().text)?)?)
            }
            Output::Mqtt(mqtt) => Target::Mqtt(Publisher::new(mqtt)?),
        };
        Ok(Self { query: duty.query.clone(), spelling, target, notices: Notices::default() })
    }

    /// If it prints, each line starts with the query's name and a colon.
    #[must_use]
    pub fn labelled(mut self) -> Self {
        if let Target::Print { .. } = self.target {
            self.spelling.label = format!("{}: ", self.query.replace(char::is_control, " "));
        }
        self
    }

    /// If it prints, it does so to standard error.
    #[must_use]
    pub fn printing_to_stderr(mut self) -> Self {
        if let Target::Print { to_stderr } = &mut self.target {
            *to_stderr = true;
        }
        self
    }

    /// The first start of a run empties the file and writes the header. A later one appends.
    pub fn start(&mut self, is_first: bool) -> Result<(), Error> {
        match &mut self.target {
            Target::Print { to_stderr } if is_first => print(&self.spelling.header(), *to_stderr),
            Target::Print { .. } => Ok(()),
            Target::File(file) => file.start(is_first, &self.notices),
            Target::Mqtt(publisher) => {
                publisher.broker.connect();
                Ok(())
            }
        }
    }

    /// Writes rows whose window lacks the `missing` sources. When it returns, the system has them,
    /// or the broker has acknowledged them.
    ///
    /// It waits for a pipe or a broker while `keep_going` says so, and then fails, perhaps with the
    /// first of the rows written. For standard output it waits in any case.
    pub fn write(
        &mut self,
        batch: &RecordBatch,
        missing: &[String],
        keep_going: &dyn Fn() -> bool,
    ) -> Result<(), Error> {
        if batch.num_columns() != self.spelling.names.len() {
            return Err(Error("the results do not have the sink's columns".into()));
        }
        let rows = self.spelling.rows(batch, missing);
        match &mut self.target {
            Target::Print { to_stderr } => print(&rows, *to_stderr),
            Target::File(file) => file.write(&rows, keep_going),
            Target::Mqtt(publisher) => publisher.write(&rows, &self.notices, keep_going),
        }
    }

    /// What the user should know. `keep_going` can take them, since an outage is news while it lasts.
    pub fn notices(&self) -> Notices {
        self.notices.clone()
    }
}

fn print(records: &Records, to_stderr: bool) -> Result<(), Error> {
    let write = |out: &mut dyn Write| {
        records.chunks(ATOMIC_BYTES).try_for_each(|it| out.write_all(it.as_bytes()))?;
        out.flush()
    };
    let written = if to_stderr { write(&mut io::stderr()) } else { write(&mut io::stdout()) };
    written.map_err(|cause| match cause.kind() {
        io::ErrorKind::BrokenPipe => Error(tributary_protocol::READER_LEFT.to_owned()),
        _ => Error(format!("cannot print the results: {cause}")),
    })
}
