//! NebulaStream's SQL to a typed logical query with estimated rates.
//!
//! This crate knows no topologies. It is internal: programs use the `tributary` crate.
//!
//! `syntax` reads the text, `check` resolves names and types, `optimise` builds a tree of few
//! operators from what `check` hands it, and `steps` lists them with their `rates`.

mod check;
mod error;
mod estimates;
mod limits;
pub mod nebulastream;
mod optimise;
mod rates;
mod steps;
mod syntax;

use tributary_model::query::{Operation, Query, Window};
use tributary_model::{Stream, Table};

use crate::error::Result;
pub use crate::error::SqlError;
pub use crate::estimates::Estimates;
use crate::limits::Budget;
use crate::syntax::Tokens;
pub use crate::syntax::is_reserved;

/// How many columns a window puts in front of a pair or a group.
const BOUNDS: usize = Window::BOUNDS.len();

/// Reads, checks and optimises one query over `streams`. It may end in `;`.
pub fn parse(sql: &str, streams: &[Stream], estimates: &Estimates) -> Result<Query, SqlError> {
    parse_with_tables(sql, streams, &[], estimates)
}

/// As [`parse`], for a query that may join reference tables.
pub fn parse_with_tables(
    sql: &str,
    streams: &[Stream],
    tables: &[Table],
    estimates: &Estimates,
) -> Result<Query, SqlError> {
    lower(sql, Inputs { streams, tables }, estimates).map_err(|fault| fault.locate(sql))
}

/// What a query may read.
#[derive(Clone, Copy)]
struct Inputs<'a> {
    streams: &'a [Stream],
    tables: &'a [Table],
}

impl Inputs<'_> {
    fn table_named(self, name: &str) -> Option<usize> {
        self.tables.iter().position(|table| table.name.eq_ignore_ascii_case(name))
    }
}

/// The queries of a text in which `;` separates them, each with the byte at which it starts.
///
/// Comments around them and empty statements are left out. See also [`SqlError::within`].
pub fn split(text: &str) -> Result<Vec<(usize, &str)>, SqlError> {
    let tokens =
        Tokens::read(text, limits::MAX_SCRIPT_BYTES).map_err(|fault| fault.locate(text))?;
    Ok(tokens.statements().map(|span| (span.start, &text[span])).collect())
}

fn lower(sql: &str, inputs: Inputs, estimates: &Estimates) -> Result<Query> {
    let tokens = Tokens::read(sql, limits::MAX_QUERY_BYTES)?;
    let statement = syntax::statement(&tokens, inputs)?;
    let budget = Budget::new();
    let tree = check::query(&statement.body, &tokens, inputs, &budget)?;
    let (steps, notes) = steps::list(tree, inputs, estimates)?;
    let stream_names = steps.iter().filter_map(|step| match step.operation {
        Operation::Source(at) => Some((at, inputs.streams[at].name.clone())),
        _ => None,
    });
    let stream_names = stream_names.collect();
    let table_names = steps.iter().filter_map(|step| match &step.operation {
        Operation::Lookup(lookup) => Some((lookup.table, inputs.tables[lookup.table].name.clone())),
        _ => None,
    });
    let table_names = table_names.collect();
    let into_span =
        statement.into.as_ref().map_or(statement.end..statement.end, |it| it.span.clone());
    let into = statement.into.map(|name| name.text);
    Ok(Query { sql: sql.to_owned(), steps, into, into_span, stream_names, table_names, notes })
}
