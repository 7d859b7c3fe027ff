//! Prints CSV.

use std::io::{self, Write};

use tributary_formats::push_csv_text;
use tributary_protocol::RowFormat;

use super::spelling::{Missing, Records, Spelling};
use super::{ATOMIC_BYTES, KeepGoing, Results, Sink, SinkSetup};
use crate::Error;

/// How sinks print.
#[derive(Clone, Copy, Default)]
pub struct Printing {
    /// Whether each line starts with its query's name.
    pub is_labelled: bool,
    /// Whether standard output is taken.
    pub to_stderr: bool,
}

pub(super) struct Printer {
    spelling: Spelling,
    to_stderr: bool,
}

impl Printer {
    pub(super) fn new(setup: &SinkSetup) -> Self {
        let mut spelling = setup.spelling(RowFormat::Csv, Missing::Remark);
        if setup.printing.is_labelled {
            // To a spreadsheet, the name starts the line's first cell, and a separator another.
            let name =
                setup.duty.query.replace(|it: char| it.is_control() || ",;\"".contains(it), " ");
            push_csv_text(&mut spelling.label, name.trim());
            spelling.label.push_str(": ");
        }
        Self { spelling, to_stderr: setup.printing.to_stderr }
    }
}

impl Sink for Printer {
    fn start(&mut self, is_first: bool, _: KeepGoing) -> Result<(), Error> {
        if is_first { print(&self.spelling.header(), self.to_stderr) } else { Ok(()) }
    }

    fn write(&mut self, results: &Results, _: KeepGoing) -> Result<u64, Error> {
        print(&self.spelling.rows(results.batch, results.missing), self.to_stderr).map(|()| 0)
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
