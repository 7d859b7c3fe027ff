//! Progress, warnings and results on the terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::failure::Failure;

/// In a log, a line of progress appears at most this often, so quick work prints none.
const LOG_EVERY: Duration = Duration::from_secs(2);

/// Shows progress on standard error: a spinner on a terminal, plain lines elsewhere.
#[derive(Clone)]
pub(crate) struct Console {
    spinner: Option<ProgressBar>,
    started: Instant,
    last_line: Arc<Mutex<Instant>>,
}

impl Console {
    pub(crate) fn new() -> Self {
        let spinner = io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}");
            ProgressBar::new_spinner()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        });
        Self { spinner, started: Instant::now(), last_line: Arc::new(Mutex::new(Instant::now())) }
    }

    /// Tells what the command is busy with.
    pub(crate) fn step(&self, step: &str) {
        if let Some(spinner) = &self.spinner {
            if spinner.message().is_empty() {
                spinner.enable_steady_tick(Duration::from_millis(100));
            }
            spinner.set_message(printable(step));
        } else if let Ok(mut last_line) = self.last_line.lock()
            && last_line.elapsed() >= LOG_EVERY
        {
            *last_line = Instant::now();
            self.say(&format!("{:.0} s", self.started.elapsed().as_secs_f64()), step);
        }
    }

    /// Writes a note, a warning or an error.
    pub(crate) fn say(&self, kind: &str, message: &str) {
        // With standard error closed there is nobody left to tell.
        let write = || drop(writeln!(io::stderr(), "{kind}: {}", printable(message)));
        match &self.spinner {
            Some(spinner) => spinner.suspend(write),
            None => write(),
        }
    }

    /// Removes the spinner.
    pub(crate) fn finish(&self) {
        self.spinner.iter().for_each(ProgressBar::finish_and_clear);
    }

    /// Writes the command's result: to standard output, unless that carries a file.
    pub(crate) fn result(&self, text: &str, stdout_is_taken: bool) -> Result<(), Failure> {
        self.finish();
        let text = printable(text);
        let written = if stdout_is_taken {
            writeln!(io::stderr(), "{text}")
        } else {
            writeln!(io::stdout(), "{text}")
        };
        unless_reader_left(written)
            .map_err(|error| Failure(format!("cannot print the result: {error}")))
    }
}

/// A closed pipe, as after `| head`, is no error.
pub(crate) fn unless_reader_left(written: io::Result<()>) -> io::Result<()> {
    written.or_else(
        |error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) },
    )
}

/// Ids and file names must not drive the terminal. The escape is JSON's, so JSON stays valid.
pub(crate) fn printable(text: &str) -> String {
    let show = |c: char| {
        if c.is_control() && c != '\n' { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() }
    };
    text.chars().map(show).collect()
}
