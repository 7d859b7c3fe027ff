//! Writes results to a file.

use std::sync::Arc;

use super::FileOutput;
use crate::Error;
use crate::kinds::{OpenSink, Results, Sink, SinkSetup};
use crate::rows::Spelling;
use crate::system::{Content, KeepGoing, Notices, SinkFile};

struct FileWriter {
    file: Arc<SinkFile>,
    spelling: Spelling,
    appends: bool,
    notices: Notices,
}

impl OpenSink for FileOutput {
    fn open(&self, setup: &SinkSetup, notices: Notices) -> Result<Box<dyn Sink>, Error> {
        let spelling = setup.spelling_for_readers(self.format, &notices);
        let path = setup.files.resolve(&self.path, setup.folder())?;
        let file = setup.files.claim_to_write(SinkFile::new(path, spelling.header().text)?)?;
        Ok(Box::new(FileWriter { file, spelling, appends: self.append, notices }))
    }
}

impl Sink for FileWriter {
    fn start(&mut self, is_first: bool, _: KeepGoing) -> Result<(), Error> {
        let content = match (is_first, self.appends) {
            (true, false) => Content::Dropped,
            (true, true) => Content::Kept,
            (false, _) => Content::Continued,
        };
        self.file.start(content, &self.notices)
    }

    fn write(&mut self, results: &Results, keep_going: KeepGoing) -> Result<u64, Error> {
        self.file.write(&self.spelling.rows(results.batch, results.missing), keep_going).map(|()| 0)
    }
}
