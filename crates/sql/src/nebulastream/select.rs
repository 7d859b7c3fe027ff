//! One `SELECT` while it is put together. Each subquery costs NebulaStream a slot, so steps share one where they can.

use std::collections::HashSet;

use tributary_model::Stream;
use tributary_model::query::Window;

use super::term::{Lacking, Term, identifier};

#[derive(Clone, PartialEq)]
pub(super) enum Stage {
    Rows,
    Joined,
    /// With its `GROUP BY` and its window.
    Grouped(String),
}

#[derive(Clone)]
pub(super) struct Select {
    pub(super) from: String,
    pub(super) conditions: Vec<String>,
    pub(super) stage: Stage,
    /// A step's columns, over those of `from`. One that is not needed has no term.
    pub(super) columns: Vec<Option<Term>>,
    /// The names that `*` would stand for.
    pub(super) whole: Option<Vec<String>>,
}

/// The names that are taken, in lower case.
#[derive(Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    /// For the input of a window, which adds these itself.
    pub(super) fn without_bounds() -> Self {
        Self(Window::BOUNDS.map(String::from).into())
    }

    /// A name like `hint` that is free, and needs nothing but letters, digits and `_`.
    pub(super) fn fresh(&mut self, hint: &str) -> String {
        let words: Vec<&str> = hint
            .split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
            .filter(|it| !it.is_empty())
            .collect();
        let base = match words.join("_") {
            name if name.starts_with(|it: char| !it.is_ascii_digit()) => name,
            name => format!("column{name}"),
        };
        let numbered = (2..).map(|number| format!("{base}_{number}"));
        std::iter::once(base.clone())
            .chain(numbered)
            .find(|it| self.0.insert(it.to_lowercase()))
            .unwrap_or_default()
    }
}

impl Select {
    pub(super) fn of_stream(stream: &Stream) -> Result<Self, Lacking> {
        let columns = stream
            .schema
            .iter()
            .map(|it| Term::of_column(&it.name, it.data_type, it.nullable).map(Some));
        Ok(Self::of_rows(identifier(&stream.name)?, columns.collect::<Result<_, _>>()?))
    }

    /// `columns` are all that `from` has.
    pub(super) fn of_rows(from: String, columns: Vec<Option<Term>>) -> Self {
        let mut whole: Vec<String> = Vec::new();
        for name in columns.iter().flatten().filter_map(|it| it.name.as_ref()) {
            whole.extend((!whole.contains(name)).then(|| name.clone()));
        }
        Self { from, conditions: Vec::new(), stage: Stage::Rows, columns, whole: Some(whole) }
    }

    pub(super) fn has_only_names(&self) -> bool {
        self.columns.iter().flatten().all(|term| term.name.is_some())
    }

    /// The same rows in a form that a further condition or list can be added to.
    pub(super) fn with_names(self) -> Result<Self, Lacking> {
        let is_open = self.has_only_names() && !matches!(self.stage, Stage::Grouped(_));
        if is_open { Ok(self) } else { self.enclosed(&mut Names::default()) }
    }

    /// A name for each term, and the columns that an outer query then sees.
    pub(super) fn named(&self, taken: &mut Names) -> (Vec<String>, Vec<Option<Term>>) {
        let mut names = Vec::new();
        let mut outer = |term: &Term| {
            names.push(taken.fresh(&term.hint));
            Term::of_column(&names[names.len() - 1], term.data_type, term.nullable).ok()
        };
        let columns = self.columns.iter().map(|term| term.as_ref().and_then(&mut outer)).collect();
        (names, columns)
    }

    /// Makes it the subquery of a new one. Equal terms become one column, and plain columns come first.
    pub(super) fn enclosed(self, taken: &mut Names) -> Result<Self, Lacking> {
        let mut distinct: Vec<&Term> = Vec::new();
        for term in self.columns.iter().flatten() {
            distinct.extend(distinct.iter().all(|it| it.sql != term.sql).then_some(term));
        }
        distinct.sort_by_key(|term| term.name.is_none());
        let inner =
            Self { columns: distinct.iter().map(|&it| Some(it.clone())).collect(), ..self.clone() };
        let (names, outer) = inner.named(taken);
        let place = |term: &Term| outer[distinct.iter().position(|it| it.sql == term.sql)?].clone();
        let columns = self.columns.iter().map(|term| term.as_ref().and_then(place)).collect();
        let from = format!("({})", inner.text(&names)?);
        Ok(Self { whole: Some(names).filter(|it| !it.is_empty()), ..Self::of_rows(from, columns) })
    }

    /// Its text, with these names for its terms.
    pub(super) fn text(&self, names: &[String]) -> Result<String, Lacking> {
        let terms = || self.columns.iter().flatten().zip(names);
        let is_renamed =
            |(term, name): (&Term, &String)| term.name.is_some() && !term.is_named(name);
        let tail = match &self.stage {
            // NebulaStream would give such a name to the aggregate before it.
            Stage::Grouped(_) if terms().skip_while(|it| it.0.name.is_some()).any(is_renamed) => {
                return self.clone().enclosed(&mut Names::default())?.text(names);
            }
            Stage::Grouped(tail) => format!(" {tail}"),
            _ => String::new(),
        };
        let item = |(term, name): (&Term, &String)| match term.is_named(name) {
            true => Ok(term.sql.clone()),
            false => Ok(format!("{} AS {}", term.sql, identifier(name)?)),
        };
        let is_whole = tail.is_empty()
            && self.whole.as_deref() == Some(names)
            && terms().all(|it| it.0.is_named(it.1));
        let list = match terms().map(item).collect::<Result<Vec<_>, Lacking>>()? {
            items if items.is_empty() => "UINT8(1) AS one".to_owned(),
            _ if is_whole => "*".to_owned(),
            items => items.join(", "),
        };
        let filter = if self.conditions.is_empty() {
            String::new()
        } else {
            format!(" WHERE {}", self.conditions.join(" AND "))
        };
        Ok(format!("SELECT {list} FROM {}{filter}{tail}", self.from))
    }
}
