//! One value of a document, read as what its reader expects.

use std::fmt::Display;
use std::ops::RangeInclusive;

use tributary_model::Message;
use tributary_model::wording::quoted;

use super::{Cell, Document, Kind};
use crate::Fault;
use crate::table::cell::{UNLIMITED, parse_flag};

/// A scalar, a list or a map. An alias is the value that it stands for.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub(super) document: &'a Document,
    at: usize,
}

impl<'a> Value<'a> {
    #[inline]
    pub(super) fn new(document: &'a Document, at: usize) -> Self {
        let cell = document.tape.cells[at];
        Self { document, at: if cell.kind() == Kind::Alias { cell.extent() } else { at } }
    }

    #[inline]
    fn cell(self) -> Cell {
        self.document.tape.cells[self.at]
    }

    /// Where it starts in the text.
    pub fn offset(self) -> usize {
        self.cell().offset as usize
    }

    /// A fault at this value.
    pub fn fault(self, problem: impl Into<Message>) -> Fault {
        Fault::in_row(self.offset(), problem)
    }

    /// Whether it is a list.
    pub fn is_list(self) -> bool {
        self.cell().kind() == Kind::List
    }

    /// Whether it is a map.
    pub fn is_map(self) -> bool {
        self.cell().kind() == Kind::Map
    }

    /// Whether it is null or empty.
    #[inline]
    pub fn is_null(self) -> bool {
        self.cell().kind() == Kind::Plain
            && matches!(self.scalar(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    /// Its text as it was written, unless it is a list or a map.
    #[inline]
    pub fn scalar(self) -> Option<&'a str> {
        let (cell, start, text) = (self.cell(), self.offset(), &self.document.text);
        match cell.kind() {
            Kind::Plain => Some(&text[start..start + cell.extent()]),
            Kind::Quoted => Some(&text[start + 1..start + 1 + cell.extent()]),
            Kind::Decoded => Some(&self.document.tape.decoded[cell.extent()]),
            _ => None,
        }
    }

    /// How a scalar is spelt in the file, unless it has escapes or several lines.
    pub fn spelling(self) -> Option<&'a str> {
        let (cell, start) = (self.cell(), self.offset());
        let quotes =
            [(Kind::Plain, 0), (Kind::Quoted, 2)].into_iter().find(|it| it.0 == cell.kind());
        self.document.text.get(start..start + cell.extent() + quotes?.1)
    }

    /// The items of a list, or the keys and values of a map in turn.
    #[inline]
    pub fn children(self) -> impl Iterator<Item = Self> + use<'a> {
        let after = move |at: usize| {
            let cell = self.document.tape.cells[at];
            at + 1 + if matches!(cell.kind(), Kind::List | Kind::Map) { cell.extent() } else { 0 }
        };
        let (mut next, end) = (self.at + 1, after(self.at));
        std::iter::from_fn(move || {
            let at = (next < end).then_some(next)?;
            next = after(at);
            Some(Self::new(self.document, at))
        })
    }

    /// The items of a list. Anything else is a list of itself alone.
    pub fn items(self) -> impl Iterator<Item = Self> + use<'a> {
        let list = self.is_list().then(|| self.children());
        list.into_iter().flatten().chain((!self.is_list()).then_some(self))
    }

    /// Says that `what` is `expected`, and that this is not.
    #[cold]
    pub fn mismatch(self, what: impl Display, expected: impl Display) -> Fault {
        let found = match self.scalar() {
            _ if self.is_null() => "null".to_owned(),
            Some(text) => quoted(text),
            None => if self.is_list() { "a list" } else { "a map" }.to_owned(),
        };
        self.fault(format!("{what} is {expected}, not {found}"))
    }

    /// A scalar that is not empty.
    #[inline]
    pub fn text(self, what: impl Display) -> Result<&'a str, Fault> {
        let text = self.scalar().filter(|text| !text.is_empty() && !self.is_null());
        text.ok_or_else(|| self.mismatch(what, "some text"))
    }

    /// A number, also in quotes or with YAML's underscores.
    #[inline]
    pub fn number(self, what: impl Display, range: RangeInclusive<f64>) -> Result<f64, Fault> {
        let parse = |text: &str| {
            let grouped = || fast_float2::parse(text.trim().replace('_', "")).ok();
            fast_float2::parse::<f64, _>(text).ok().or_else(grouped)
        };
        let number = self.scalar().and_then(parse).filter(|it| range.contains(it));
        // Adding 0 turns -0 into 0.
        number.map(|it| it + 0.0).ok_or_else(|| {
            let short = |it: f64| if it.abs() < 1e6 { format!("{it}") } else { format!("{it:e}") };
            let expected = match range.into_inner() {
                (low, f64::MAX) => format!("a finite number, {low} or more"),
                (low, high) => format!("a number from {} to {}", short(low), short(high)),
            };
            self.mismatch(what, expected)
        })
    }

    /// A number from 0, or infinity for `unlimited`.
    #[inline]
    pub fn limit(self, what: impl Display) -> Result<f64, Fault> {
        let is_lifted = |it: &str| [UNLIMITED, ".inf"].iter().any(|no| it.eq_ignore_ascii_case(no));
        if self.scalar().is_some_and(is_lifted) {
            return Ok(f64::INFINITY);
        }
        let number = self.number(&what, 0.0..=f64::MAX);
        number.map_err(|_| self.mismatch(what, format!("a number, 0 or more, or {UNLIMITED}")))
    }

    /// A [`limit`](Self::limit) that counts something.
    pub fn whole_limit(self, what: impl Display) -> Result<f64, Fault> {
        let number = self.limit(&what).ok().filter(|it| it.trunc() == *it);
        number.ok_or_else(|| self.mismatch(what, format!("a whole number from 0, or {UNLIMITED}")))
    }

    /// A whole number from 0, with all its digits.
    pub fn whole(self, what: &str) -> Result<u64, Fault> {
        let exact = self.scalar().and_then(|text| text.replace('_', "").parse().ok());
        let rounded = || self.number(what, 0.0..=1e19).ok().filter(|it| it.trunc() == *it);
        let number = exact.or_else(|| rounded().map(|it| it as u64));
        number.ok_or_else(|| self.mismatch(what, "a whole number from 0"))
    }

    /// True or false. `what` names it in the error.
    pub fn flag(self, what: &str) -> Result<bool, Fault> {
        self.scalar().and_then(parse_flag).ok_or_else(|| self.mismatch(what, "true or false"))
    }
}
