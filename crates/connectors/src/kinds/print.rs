//! Prints CSV.

use std::io::{self, Write};

use tributary_text::table::cell::push_text;

use super::{OpenSink, Results, Sink, SinkSetup};
use crate::rows::{Missing, Records, Spelling};
use crate::settings::RowFormat;
use crate::system::{ATOMIC_BYTES, KeepGoing, Notices};
use crate::{Error, READER_LEFT};

struct Printer {
    spelling: Spelling,
    to_stderr: bool,
    is_edited: bool,
}

/// The sink without a kind.
pub(super) struct Print;

impl OpenSink for Print {
    fn open(&self, setup: &SinkSetup, _: Notices) -> Result<Box<dyn Sink>, Error> {
        let mut spelling = setup.spelling(RowFormat::Csv, Missing::Remark);
        if setup.printing.is_labelled {
            // To a spreadsheet, the name starts the line's first cell, and a separator another.
            let name =
                setup.duty.query.replace(|it: char| it.is_control() || ",;\"".contains(it), " ");
            push_text(&mut spelling.label, name.trim());
            spelling.label.push_str(": ");
        }
        Ok(Box::new(Printer { spelling, to_stderr: setup.printing.to_stderr, is_edited: false }))
    }
}

impl Sink for Printer {
    fn start(&mut self, is_first: bool, _: KeepGoing) -> Result<(), Error> {
        if is_first || self.is_edited {
            print(&self.spelling.header(), self.to_stderr)
        } else {
            Ok(())
        }
    }

    fn inherit(&mut self) {
        self.is_edited = true;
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
        io::ErrorKind::BrokenPipe => Error(READER_LEFT.to_owned()),
        _ => Error(format!("cannot print the results: {cause}")),
    })
}
