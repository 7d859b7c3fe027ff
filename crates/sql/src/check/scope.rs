//! What a query may call the columns of a row.

use std::rc::Rc;

use tributary_model::query::{Column, DataType, Expr, Window};
use tributary_model::wording::quoted;

use crate::error::{Fault, Result, Span};
use crate::syntax::Reference;

#[derive(Clone)]
pub(super) struct Scope {
    pub(super) fields: Vec<Field>,
    /// The names of the streams behind it, run together, as NebulaStream qualifies new columns.
    pub(super) origin: Rc<str>,
}

#[derive(Clone)]
pub(super) struct Field {
    pub(super) name: String,
    pub(super) data_type: DataType,
    /// The alias of its stream or subquery, or else the stream's name.
    table: Rc<str>,
    /// Qualifies it too, through any subquery, where no table has that name.
    origin: Rc<str>,
    /// An earlier `start` or `end`, which the bare name no longer means.
    is_shadowed: bool,
}

impl Field {
    /// A schema may spell a column `stream$name`.
    fn is_called(&self, name: &str) -> bool {
        let short = self.name.rsplit_once('$').map(|(_, short)| short);
        self.name.eq_ignore_ascii_case(name)
            || short.is_some_and(|it| it.eq_ignore_ascii_case(name))
    }
}

impl Scope {
    pub(super) fn new(origin: Rc<str>) -> Self {
        Self { fields: Vec::new(), origin }
    }

    /// Of a stream or a table.
    pub(super) fn of(name: &str, schema: &[Column]) -> Self {
        let mut scope = Self::new(name.into());
        schema.iter().for_each(|column| scope.add(column.name.clone(), column.data_type));
        scope
    }

    /// The columns of both, side by side.
    pub(super) fn beside(mut self, right: Self) -> Self {
        self.fields.extend(right.fields);
        Self { fields: self.fields, origin: format!("{}{}", self.origin, right.origin).into() }
    }

    /// With a window's `start` and `end` in front. It goes by a column of the type `time`.
    pub(super) fn with_bounds(self, time: Option<DataType>) -> Self {
        let mut scope = Self::new(self.origin);
        Window::BOUNDS
            .into_iter()
            .for_each(|name| scope.add(name.to_owned(), Window::bound_type(time)));
        scope.fields.extend(self.fields.into_iter().map(|field| Field {
            is_shadowed: Window::BOUNDS.iter().any(|bound| field.is_called(bound)),
            ..field
        }));
        scope
    }

    pub(super) fn add(&mut self, name: String, data_type: DataType) {
        let (table, origin) = (self.origin.clone(), self.origin.clone());
        self.fields.push(Field { name, data_type, table, origin, is_shadowed: false });
    }

    /// Adds a column of another scope that a query has named, which makes it visible again.
    pub(super) fn add_named(&mut self, field: &Field) {
        self.fields.push(Field { is_shadowed: false, ..field.clone() });
    }

    pub(super) fn set_alias(&mut self, alias: &str) {
        let alias: Rc<str> = alias.into();
        self.fields.iter_mut().for_each(|field| field.table = alias.clone());
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.fields.iter().map(|field| field.name.clone()).collect()
    }

    pub(super) fn types(&self) -> impl Iterator<Item = DataType> {
        self.fields.iter().map(|field| field.data_type)
    }

    pub(super) fn column(&self, at: usize) -> Expr {
        Expr::column(at, self.fields[at].data_type)
    }

    /// The one column that `reference` means.
    pub(super) fn find(&self, reference: &Reference) -> Result<usize> {
        let (first, others) = self.matches(reference)?;
        let Some(&second) = others.first() else { return Ok(first) };
        let [one, other] = [first, second].map(|at| &self.fields[at]);
        let remedy = match one.table == other.table {
            true => "give each its own name or alias with AS".to_owned(),
            false => {
                let [one, other] =
                    [one, other].map(|it| quoted(&format!("{}.{}", it.table, it.name)));
                format!("write {one} or {other}")
            }
        };
        let message = format!("several columns are called {}: {remedy}", quoted(&reference.column));
        Err(Fault::new(reference.span.clone(), message))
    }

    /// The column that a window goes by: the leftmost of that name, as in NebulaStream's joins.
    pub(super) fn timestamp(&self, reference: &Reference) -> Result<usize> {
        let (at, _) = self.matches(reference)?;
        let Field { name, data_type, .. } = &self.fields[at];
        if data_type.is_time() {
            return Ok(at);
        }
        let (name, data_type) = (quoted(name), data_type.name());
        let message = format!(
            "a timestamp is a TIMESTAMP or an integer of milliseconds, but {name} is {data_type}"
        );
        Err(Fault::new(reference.span.clone(), message))
    }

    /// The columns of a stream or an alias.
    pub(super) fn of_table(&self, name: &str, span: &Span) -> Result<Vec<usize>> {
        let mut columns = self.positions(|field| field.table.eq_ignore_ascii_case(name));
        if columns.is_empty() {
            columns = self.positions(|field| field.origin.eq_ignore_ascii_case(name));
        }
        if !columns.is_empty() {
            return Ok(columns);
        }
        let mut tables: Vec<&str> = self.fields.iter().map(|field| &*field.table).collect();
        tables.dedup();
        Err(Fault::unknown("stream or alias", name, span.clone(), tables))
    }

    /// Whether any column has this bare name.
    pub(super) fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.is_called(name))
    }

    fn positions(&self, is_meant: impl Fn(&Field) -> bool) -> Vec<usize> {
        (0..self.fields.len()).filter(|&at| is_meant(&self.fields[at])).collect()
    }

    /// The first column that `reference` can mean, and the others.
    fn matches(&self, reference: &Reference) -> Result<(usize, Vec<usize>)> {
        let Reference { qualifier, column, span } = reference;
        let (qualifier, name) = match column.split_once('$') {
            Some((stream, name)) if qualifier.is_none() && !self.has(column) => {
                (Some(stream), name)
            }
            _ => (qualifier.as_deref(), column.as_str()),
        };
        let among = match qualifier {
            Some(table) => self.of_table(table, span)?,
            None => (0..self.fields.len()).collect(),
        };
        let mut found = among.clone();
        found.retain(|&at| self.fields[at].is_called(name));
        if found.iter().any(|&at| !self.fields[at].is_shadowed) {
            found.retain(|&at| !self.fields[at].is_shadowed);
        }
        if found.is_empty() {
            let known = among.iter().map(|&at| self.fields[at].name.as_str());
            return Err(Fault::unknown("column", name, span.clone(), known));
        }
        Ok((found.remove(0), found))
    }
}
