//! Makes rows up. Each follows from its number alone, so any piece costs the same.

use tributary_model::query::Column;
use tributary_model::text::quoted;
use tributary_protocol::{Generate, SourceDuty};

use super::pattern::{Rule, Setting, mix};
use crate::rows::Table;
use crate::{Error, PIECE_BYTES, Piece};

pub(super) struct Generator {
    /// For each column, with the key of its random numbers.
    rules: Vec<(Rule, u64)>,
    table: Table,
    rows: u64,
    piece_rows: u64,
}

impl Generator {
    pub(super) fn new(
        duty: &SourceDuty,
        settings: &Generate,
        schema: &[Column],
        piece_rows: usize,
        started_ms: u64,
    ) -> Result<Self, Error> {
        let is = |column: &Column, name: &str| column.name.to_lowercase() == name.to_lowercase();
        let fault =
            |name, cause| Error(format!("cannot generate column {}: {cause}", quoted(name)));
        if let Some((name, _)) =
            settings.columns.iter().find(|(name, _)| !schema.iter().any(|it| is(it, name)))
        {
            return Err(fault(name, "the stream has none of that name".into()));
        }
        let table = Table::new(schema)?;
        let setting = Setting { duty, start_ms: settings.start_ms, started_ms };
        // Not the query's step, so that all queries see the same rows of a stream.
        let source = mix(mix(mix(settings.seed) ^ duty.origin.instance) ^ u64::from(duty.number));
        let mut rules = Vec::new();
        for (column, values) in schema.iter().zip(&table.columns) {
            let pattern = settings.columns.iter().find(|it| is(column, &it.0)).map(|it| &it.1);
            let rule =
                Rule::new(pattern, values, &setting).map_err(|it| fault(&column.name, it))?;
            let key = column.name.bytes().fold(source, |key, byte| mix(key ^ u64::from(byte)));
            rules.push((rule, key));
        }
        let text_bytes: usize = rules.iter().map(|(rule, _)| rule.text_bytes()).sum();
        let piece_rows = piece_rows.min(PIECE_BYTES / text_bytes.max(1)).max(1) as u64;
        Ok(Self { rules, table, rows: settings.rows.unwrap_or(u64::MAX), piece_rows })
    }

    pub(super) fn pieces(&self) -> u64 {
        self.rows.div_ceil(self.piece_rows)
    }

    /// A narrower column would wrap around.
    pub(super) fn never_falls(&self, column: usize) -> bool {
        matches!(self.rules.get(column), Some((Rule::Time { .. } | Rule::Sequence, _)))
            && self.table.columns[column].column.data_type.bytes() == 8
    }

    pub(super) fn rows_before(&self, piece: u64) -> u64 {
        piece.saturating_mul(self.piece_rows).min(self.rows)
    }

    pub(super) fn piece(&mut self, number: u64) -> Option<Piece> {
        let rows = self.rows_before(number)..self.rows_before(number.saturating_add(1));
        if rows.is_empty() {
            return None;
        }
        for ((rule, key), values) in self.rules.iter().zip(&mut self.table.columns) {
            rule.fill(rows.clone(), *key, values);
        }
        Some(Piece { batch: self.table.batch(), malformed: 0, complaints: Vec::new() })
    }
}
