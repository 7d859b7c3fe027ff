//! Makes rows up. Each follows from its number alone, so any piece costs the same.

use std::time::Duration;

use tributary_model::query::Column;
use tributary_model::wording::quoted;

use super::Generate;
use super::pattern::{Rule, Setting, mix};
use crate::common::PIECE_BYTES;
use crate::kinds::{OpenSource, Setup, Source, SourceEvent};
use crate::rows::Table;
use crate::{Bookmark, Error, Piece};

struct Generator {
    /// For each column, with the key of its random numbers.
    rules: Vec<(Rule, u64)>,
    table: Table,
    rows: u64,
    piece_rows: u64,
    next_piece: u64,
}

impl OpenSource for Generate {
    fn open(&self, setup: &Setup) -> Result<Box<dyn Source>, Error> {
        let Setup { duty, schema, started_ms, from, .. } = *setup;
        let is = |column: &Column, name: &str| column.name.to_lowercase() == name.to_lowercase();
        let fault =
            |name, cause| Error(format!("cannot generate column {}: {cause}", quoted(name)));
        let is_unknown = |name: &&String| !schema.iter().any(|column| is(column, name));
        if let Some(name) = self.columns.iter().map(|it| &it.0).find(is_unknown) {
            return Err(fault(name, "the stream has none of that name".into()));
        }
        let table = Table::new(schema)?;
        let setting = Setting { duty, start_ms: self.start_ms, started_ms };
        // Not the query's step, so that all queries see the same rows of a stream.
        let source = mix(mix(mix(self.seed) ^ duty.origin.instance) ^ u64::from(duty.number));
        let mut rules = Vec::new();
        for (column, values) in schema.iter().zip(&table.columns) {
            let pattern = self.columns.iter().find(|it| is(column, &it.0)).map(|it| &it.1);
            let rule =
                Rule::new(pattern, values, &setting).map_err(|it| fault(&column.name, it))?;
            let key = column.name.bytes().fold(source, |key, byte| mix(key ^ u64::from(byte)));
            rules.push((rule, key));
        }
        let text_bytes: usize = rules.iter().map(|(rule, _)| rule.text_bytes()).sum();
        let piece_rows = setup.piece_rows().min(PIECE_BYTES / text_bytes.max(1)).max(1) as u64;
        let (rows, next_piece) = (self.rows.unwrap_or(u64::MAX), from.pieces);
        Ok(Box::new(Generator { rules, table, rows, piece_rows, next_piece }))
    }
}

impl Generator {
    fn rows_before(&self, piece: u64) -> u64 {
        piece.saturating_mul(self.piece_rows).min(self.rows)
    }
}

impl Source for Generator {
    fn next(&mut self, _: Duration) -> Result<SourceEvent, Error> {
        let rows =
            self.rows_before(self.next_piece)..self.rows_before(self.next_piece.saturating_add(1));
        if rows.is_empty() {
            return Ok(SourceEvent::End);
        }
        for ((rule, key), values) in self.rules.iter().zip(&mut self.table.columns) {
            rule.fill(rows.clone(), *key, values);
        }
        self.next_piece += 1;
        let batch = self.table.batch();
        Ok(SourceEvent::Rows(Piece { batch, malformed: 0, complaints: Vec::new() }))
    }

    /// A narrower column would wrap around.
    fn never_falls(&self, column: usize) -> bool {
        matches!(self.rules.get(column), Some((Rule::Time { .. } | Rule::Sequence, _)))
            && self.table.columns[column].column.data_type.bytes() == 8
    }

    fn skip_to(&mut self, piece: u64) -> Option<Bookmark> {
        self.next_piece = piece.min(self.rows.div_ceil(self.piece_rows));
        let (pieces, rows) = (self.next_piece, self.rows_before(piece));
        Some(Bookmark { pieces, rows, ..Bookmark::default() })
    }
}
