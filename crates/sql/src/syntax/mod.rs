//! Text to a syntax tree. The statement grammar is ours, since `sqlparser` knows neither windows
//! nor a trailing `INTO`; it reads the tokens and the expressions.

mod cursor;
mod dialect;
mod grammar;
mod spans;
mod tokens;
mod window;

use sqlparser::ast::Expr;
use tributary_model::query::{JoinKind, Window};

pub use self::dialect::is_reserved;
pub(crate) use self::grammar::{TABLE_USE, statement};
pub(crate) use self::tokens::Tokens;
pub(crate) use self::window::{EXAMPLE as WINDOW_EXAMPLE, unit_ms};
use crate::error::Span;

pub(crate) struct Statement {
    pub(crate) body: Union,
    pub(crate) into: Option<Name>,
    /// The byte after its last word.
    pub(crate) end: usize,
}

/// One or more `SELECT`s, without the parentheses that may have grouped them.
pub(crate) type Union = Vec<Select>;

pub(crate) struct Select {
    pub(crate) items: Vec<Item>,
    /// From `SELECT` to the last item.
    pub(crate) span: Span,
    pub(crate) from: Relation,
    pub(crate) filter: Option<Phrase>,
    pub(crate) keys: Vec<Phrase>,
    pub(crate) window: Option<WindowClause>,
    pub(crate) having: Option<Phrase>,
}

pub(crate) enum Item {
    /// `*`, or `name.*`.
    All(Option<Name>),
    One(Box<Phrase>, Option<Name>),
}

pub(crate) enum Relation {
    Stream(Name, Option<Name>),
    Subquery(Union, Option<Name>),
    Join(Box<JoinClause>),
    Lookup(Box<LookupClause>),
}

/// `input [LEFT] JOIN table ON p`.
pub(crate) struct LookupClause {
    pub(crate) input: Relation,
    /// Its position among the scenario's.
    pub(crate) table: usize,
    pub(crate) alias: Option<Name>,
    pub(crate) keeps_all: bool,
    pub(crate) on: Phrase,
}

pub(crate) struct JoinClause {
    pub(crate) sides: [Relation; 2],
    pub(crate) kind: JoinKind,
    pub(crate) on: Phrase,
    pub(crate) window: WindowClause,
}

pub(crate) struct WindowClause {
    pub(crate) window: Window,
    pub(crate) timestamps: Vec<Reference>,
    pub(crate) span: Span,
}

/// An expression as it was written.
pub(crate) struct Phrase {
    pub(crate) expr: Expr,
    pub(crate) span: Span,
}

/// A name without its quotes.
pub(crate) struct Name {
    pub(crate) text: String,
    pub(crate) span: Span,
}

/// `column`, or `qualifier.column`.
pub(crate) struct Reference {
    pub(crate) qualifier: Option<String>,
    pub(crate) column: String,
    pub(crate) span: Span,
}
