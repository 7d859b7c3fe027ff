//! What sinks that write to a server have in common: its outages, and the rows that it refuses.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::Error;
use crate::common::RETRY;
use crate::system::{KeepGoing, Notices, STOPPED, with_remedy};

/// How often a waiting sink asks whether to go on.
pub(crate) const PATIENCE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// So many refused rows get a notice each. All are counted.
const MOST_REFUSALS: usize = 5;
/// Of a row, or of what a server says.
const SHOWN_CHARS: usize = 200;
/// The most rows and bytes in a request or a statement, which has one row at least.
const AT_ONCE: (usize, usize) = (5000, 1 << 20);

pub(crate) struct Server {
    /// As in `postgres HOST:PORT`.
    name: String,
    notices: Notices,
    /// During an outage, how long to wait before the next try.
    pause: Option<Duration>,
    refusals: usize,
}

impl Server {
    pub(crate) fn new(name: String, notices: Notices) -> Self {
        Self { name, notices, pause: None, refusals: 0 }
    }

    pub(crate) fn tell(&self, text: &str) {
        self.notices.add(format!("{}: {text}", self.name));
    }

    pub(crate) fn error(&self, cause: &str) -> Error {
        Error(format!("cannot write to {}: {cause}", self.name))
    }

    /// Tells of an outage once.
    pub(crate) fn is_down(&mut self, cause: &str, consequence: &str) {
        if self.pause.is_none() {
            let cause = with_remedy(shortened(cause));
            self.notices.set_outage(Some(format!("{}: {cause}", self.name)));
            self.tell(&format!("{cause}; results wait until it answers{consequence}"));
        }
        self.pause = Some(self.pause.map_or(RETRY, |pause| (2 * pause).min(LONGEST_PAUSE)));
    }

    pub(crate) fn has_answered(&mut self) {
        self.pause.take().inspect(|_| self.notices.set_outage(None));
    }

    /// Until the next try.
    pub(crate) fn wait(&self, keep_going: KeepGoing) -> Result<(), Error> {
        let started = Instant::now();
        while keep_going() {
            if self.pause.is_none_or(|pause| started.elapsed() >= pause) {
                return Ok(());
            }
            std::thread::sleep(PATIENCE);
        }
        Err(self.error(STOPPED))
    }

    pub(crate) fn refuses(&mut self, row: &str, cause: &str) {
        self.refusals += 1;
        if self.refusals <= MOST_REFUSALS {
            let (cause, row) = (shortened(cause), shortened(row));
            self.tell(&format!("a row is refused, and left out: {cause}; the row is {row}"));
        }
    }
}

/// On one line.
pub(crate) fn shortened(text: &str) -> String {
    let mut signs = text.trim().chars().map(|it| if it.is_control() { ' ' } else { it });
    let start: String = signs.by_ref().take(SHOWN_CHARS).collect();
    if signs.next().is_some() { start + "…" } else { start }
}

/// The rows that are yet to be sent, in groups. A server refuses a group as a whole, so one that is
/// refused is halved until the rows at fault are alone.
pub(crate) struct Groups {
    /// The next is last.
    due: Vec<Range<usize>>,
}

impl Groups {
    pub(crate) fn of(rows: &[impl AsRef<str>]) -> Self {
        let (mut due, mut bytes) = (Vec::<Range<usize>>::new(), 0);
        for (at, row) in rows.iter().enumerate() {
            bytes += row.as_ref().len();
            match due.last_mut().filter(|last| last.len() < AT_ONCE.0 && bytes <= AT_ONCE.1) {
                Some(last) => last.end = at + 1,
                None => {
                    due.push(at..at + 1);
                    bytes = row.as_ref().len();
                }
            }
        }
        due.reverse();
        Self { due }
    }

    pub(crate) fn next(&self) -> Option<Range<usize>> {
        self.due.last().cloned()
    }

    pub(crate) fn was_taken(&mut self) {
        self.due.pop();
    }

    /// Returns the row at fault, if the group was only that.
    pub(crate) fn was_refused(&mut self) -> Option<usize> {
        let Range { start, end } = self.due.pop()?;
        if end - start == 1 {
            return Some(start);
        }
        self.due.extend([start.midpoint(end)..end, start..start.midpoint(end)]);
        None
    }
}
