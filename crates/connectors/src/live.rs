//! Sources that cannot be read again.

use std::time::{Duration, Instant};

use tributary_model::query::Column;

use crate::kinds::{Setup, Source};
use crate::{Error, Files, Session, SourceDuty, SourceEvent};

/// A longer wait is cut to this, which a clock can always add.
const MAX_WAIT: Duration = Duration::from_secs(86_400);

/// It connects or listens by itself, and again after every outage.
pub struct Live(Box<dyn Source>);

impl Live {
    /// It does not wait for the server, which need not be there yet.
    pub fn open(duty: &SourceDuty, schema: &[Column], files: &Files) -> Result<Self, Error> {
        Self::start(&Setup::new(duty, schema, files))
    }

    /// As [`Self::open`], for a reader that stores the rows, and then calls [`Self::acknowledge`].
    pub fn resume(
        duty: &SourceDuty,
        schema: &[Column],
        files: &Files,
        session: Session,
    ) -> Result<Self, Error> {
        Self::start(&Setup { session: Some(session), ..Setup::new(duty, schema, files) })
    }

    fn start(setup: &Setup) -> Result<Self, Error> {
        let mut source = setup.source()?;
        source.start()?;
        Ok(Self(source))
    }

    /// Reads on with other columns, over the same connection.
    pub fn redefine(
        &mut self,
        duty: &SourceDuty,
        schema: &[Column],
        files: &Files,
    ) -> Result<(), Error> {
        self.0.redefine(&Setup::new(duty, schema, files))
    }

    /// Why it has no connection, while it has none.
    pub fn problem(&self) -> Option<String> {
        self.0.problem()
    }

    /// Whether it may have missed rows just before what [`Self::next`] gave last.
    pub fn take_gap(&mut self) -> bool {
        self.0.take_gap()
    }

    /// What to store with the pieces since this was last asked, for [`Session::receipts`].
    pub fn take_receipts(&mut self) -> Vec<u64> {
        self.0.take_receipts()
    }

    /// Tells the senders that all pieces so far are stored.
    pub fn acknowledge(&mut self) {
        self.0.acknowledge();
    }

    /// Has the server forget the session, and keep no more messages for it.
    pub fn end_session(mut self) {
        self.0.end_session();
    }

    /// Returns as soon as there is a whole row, and after `wait` at the latest.
    pub fn next(&mut self, wait: Duration) -> Result<SourceEvent, Error> {
        let deadline = Instant::now() + wait.min(MAX_WAIT);
        loop {
            let heard = self.0.next(deadline.saturating_duration_since(Instant::now()))?;
            if heard != SourceEvent::Quiet || Instant::now() >= deadline {
                return Ok(heard);
            }
        }
    }
}
