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
mod optimise;
mod rates;
mod steps;
mod syntax;

use tributary_model::Stream;
use tributary_model::query::{Operation, Query, Window};

use crate::error::Result;
pub use crate::error::SqlError;
pub use crate::estimates::Estimates;
use crate::limits::Budget;
use crate::syntax::Tokens;

/// How many columns a window puts in front of a pair or a group.
const BOUNDS: usize = Window::BOUNDS.len();

/// Reads, checks and optimises one query over `streams`. It may end in `;`.
pub fn parse(sql: &str, streams: &[Stream], estimates: &Estimates) -> Result<Query, SqlError> {
    lower(sql, streams, estimates).map_err(|fault| fault.locate(sql))
}

/// The queries of a text in which `;` separates them, each with the byte at which it starts.
///
/// Comments around them and empty statements are left out. See also [`SqlError::within`].
pub fn split(text: &str) -> Result<Vec<(usize, &str)>, SqlError> {
    let tokens =
        Tokens::read(text, limits::MAX_SCRIPT_BYTES).map_err(|fault| fault.locate(text))?;
    Ok(tokens.statements().map(|span| (span.start, &text[span])).collect())
}

fn lower(sql: &str, streams: &[Stream], estimates: &Estimates) -> Result<Query> {
    let tokens = Tokens::read(sql, limits::MAX_QUERY_BYTES)?;
    let statement = syntax::statement(&tokens)?;
    let budget = Budget::new();
    let tree = check::query(&statement.body, &tokens, streams, &budget)?;
    let (steps, notes) = steps::list(tree, streams, estimates)?;
    let stream_names = steps.iter().filter_map(|step| match step.operation {
        Operation::Source(at) => Some((at, streams[at].name.clone())),
        _ => None,
    });
    let stream_names = stream_names.collect();
    let into_span =
        statement.into.as_ref().map_or(statement.end..statement.end, |it| it.span.clone());
    let into = statement.into.map(|name| name.text);
    Ok(Query { sql: sql.to_owned(), steps, into, into_span, stream_names, notes })
}
