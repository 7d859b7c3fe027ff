//! The columns that come with a row, and not in it.

use tributary_model::wording::quoted;

use super::{Marks, Table, Value};
use crate::common::since_1970;
use crate::settings::Meta;

/// When records come in.
#[derive(Clone, Copy)]
pub(crate) enum Arrival {
    /// When they are read.
    Now,
    /// In milliseconds since 1970.
    At(u64),
    /// One after another from the start of the run, so that a file has the same times when it is
    /// read again. So many `rows` came before the next.
    AtRate { started_ms: u64, rate: f64, rows: u64 },
}

pub(super) struct MetaColumns {
    pub(super) table: Table,
    pub(super) kinds: Vec<Meta>,
    pub(super) node: String,
    pub(super) topic: String,
    pub(super) arrival: Arrival,
}

impl MetaColumns {
    /// Counts a record, whether or not it becomes a row, and says when it came in.
    pub(super) fn arrive(&mut self) -> u64 {
        match &mut self.arrival {
            Arrival::Now => since_1970().as_millis() as u64,
            Arrival::At(ms) => *ms,
            Arrival::AtRate { started_ms, rate, rows } => {
                let after_ms = if *rate > 0.0 { *rows as f64 * 1000.0 / *rate } else { 0.0 };
                *rows += 1;
                started_ms.saturating_add(after_ms as u64)
            }
        }
    }

    pub(super) fn push(&mut self, received_ms: u64) -> Result<(), String> {
        self.table.push_row(|at, values| {
            let text = match self.kinds[at] {
                Meta::Received => {
                    values.push(Value::Bits(received_ms));
                    return Ok(());
                }
                Meta::Node => Some(&*self.node),
                Meta::Topic => Some(&*self.topic),
                Meta::Level(level) => self.topic.split('/').nth(level as usize),
            };
            let value = match text {
                Some(text) => values.read(text, Marks::POINT)?,
                None => values.null(&format!("{} has too few levels", quoted(&self.topic)))?,
            };
            values.push(value);
            Ok(())
        })
    }
}
