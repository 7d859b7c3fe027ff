//! Writes results to a file.

use std::sync::Arc;

use super::FileOutput;
use crate::Error;
use crate::kinds::{OpenSink, Results, Sink, SinkSetup, Stored};
use crate::rows::Spelling;
use crate::system::{Content, KeepGoing, Notices, SinkFile};

struct FileWriter {
    file: Arc<SinkFile>,
    run: String,
    spelling: Spelling,
    appends: bool,
    /// The run before an edit.
    predecessor: Option<String>,
    notices: Notices,
}

impl OpenSink for FileOutput {
    fn open(&self, setup: &SinkSetup, notices: Notices) -> Result<Box<dyn Sink>, Error> {
        let spelling = setup.spelling_for_readers(self.format, &notices);
        let path = setup.files.resolve(&self.path, setup.folder())?;
        let file = setup.files.claim_to_write(SinkFile::new(path, spelling.header().text)?)?;
        let (run, appends) = (setup.run_name(), self.append);
        Ok(Box::new(FileWriter { file, run, spelling, appends, predecessor: None, notices }))
    }
}

impl Sink for FileWriter {
    fn stored_of(&mut self, run: &str, _: KeepGoing) -> Result<Option<Stored>, Error> {
        self.file.commit(self.predecessor.insert(run.to_owned()))
    }

    fn start(&mut self, is_first: bool, _: KeepGoing) -> Result<(), Error> {
        let content = match (is_first, self.appends) {
            (true, false) => Content::Dropped,
            (true, true) => Content::Kept,
            (false, _) => Content::Continued,
        };
        self.file.start(&self.run, content, &self.notices)
    }

    fn write(&mut self, results: &Results, keep_going: KeepGoing) -> Result<u64, Error> {
        let rows = self.spelling.rows(results.batch, results.missing);
        let count = |stored: &mut Stored| stored.add(results, results.batch.num_rows() as u64);
        self.file.write(&rows, (&self.run, &count), keep_going).map(|()| 0)
    }

    fn commit(&mut self) -> Result<Option<Stored>, Error> {
        self.file.commit(&self.run)
    }

    fn retire(&mut self) {
        self.predecessor.iter().chain([&self.run]).for_each(|run| self.file.retire(run));
    }
}
