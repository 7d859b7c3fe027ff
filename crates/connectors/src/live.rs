//! Sources that cannot be read again.

use std::time::{Duration, Instant};

use tributary_model::query::Column;

use crate::kinds::{Setup, Source};
use crate::{Error, Files, SourceDuty, SourceEvent};

/// A longer wait is cut to this, which a clock can always add.
const MAX_WAIT: Duration = Duration::from_secs(86_400);

/// It connects or listens by itself, and again after every outage.
pub struct Live(Box<dyn Source>);

impl Live {
    /// It does not wait for the server, which need not be there yet.
    pub fn open(duty: &SourceDuty, schema: &[Column], files: &Files) -> Result<Self, Error> {
        let mut source = Setup::new(duty, schema, files).source()?;
        source.start()?;
        Ok(Self(source))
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
