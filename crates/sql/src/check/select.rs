//! One `SELECT`: its `FROM`, its `WHERE` and its list.

use sqlparser::ast;
use tributary_model::query::Expr;

use super::expression::Typer;
use super::scope::Scope;
use super::{Checker, Table};
use crate::error::{Fault, Result};
use crate::limits::{MAX_COLUMNS, too_many};
use crate::optimise;
use crate::syntax::{Item, Name, Phrase, Select, WINDOW_EXAMPLE};

/// The characters of an expression that name its column where no alias does.
const LONGEST_NAME: usize = 60;

/// A `SELECT` list, as far as it has been read.
pub(super) struct List {
    pub(super) outputs: Vec<Expr>,
    pub(super) scope: Scope,
}

impl Checker<'_> {
    pub(super) fn select(self, select: &Select) -> Result<Table> {
        let from = self.relation(&select.from)?;
        self.select_from(select, from)
    }

    /// Apart from [`Self::select`], whose frame stays on the stack while subqueries are checked.
    #[inline(never)]
    fn select_from(self, select: &Select, Table { mut node, scope }: Table) -> Result<Table> {
        if let Some(filter) = &select.filter {
            let predicate = Typer::new(self, &scope).condition(filter)?;
            node = optimise::filter(node, predicate, self.budget)?;
        }
        let (node, list) = match &select.window {
            Some(window) => self.group(select, window, node, &scope)?,
            None => (node, self.plain_list(select, &scope)?),
        };
        let node = optimise::project(node, list.outputs, &list.scope.names(), self.budget)?;
        Ok(Table { node, scope: list.scope })
    }

    fn plain_list(self, select: &Select, input: &Scope) -> Result<List> {
        for (clause, phrase) in
            [("GROUP BY", select.keys.first()), ("HAVING", select.having.as_ref())]
        {
            if let Some(phrase) = phrase {
                let message = format!("{clause} needs a window, as in {WINDOW_EXAMPLE}");
                return Err(Fault::new(phrase.span.clone(), message));
            }
        }
        let mut list = List::new(input);
        for item in &select.items {
            match item {
                Item::All(table) => list.add_all(input, table.as_ref())?,
                Item::One(phrase, alias) => {
                    let expr = Typer::new(self, input).in_list().value(phrase)?;
                    list.add(expr, input, alias.as_ref(), || self.name_for(phrase));
                }
            }
            list.check_width(select)?;
        }
        Ok(list)
    }

    /// The name of a computed column without an alias: its text.
    pub(super) fn name_for(self, phrase: &Phrase) -> String {
        let words: Vec<&str> = self.tokens.text[phrase.span.clone()].split_whitespace().collect();
        words.join(" ").chars().take(LONGEST_NAME).collect()
    }
}

impl List {
    pub(super) fn new(input: &Scope) -> Self {
        Self { outputs: Vec::new(), scope: Scope::new(input.origin.clone()) }
    }

    /// `*`, or `table.*`.
    pub(super) fn add_all(&mut self, input: &Scope, table: Option<&Name>) -> Result<()> {
        let columns = match table {
            Some(table) => input.of_table(&table.text, &table.span)?,
            None => (0..input.fields.len()).collect(),
        };
        self.outputs.extend(columns.iter().map(|&at| input.column(at)));
        self.scope.fields.extend(columns.iter().map(|&at| input.fields[at].clone()));
        Ok(())
    }

    pub(super) fn add(
        &mut self,
        expr: Expr,
        input: &Scope,
        alias: Option<&Name>,
        default_name: impl FnOnce() -> String,
    ) {
        match (alias, expr.as_column()) {
            (Some(alias), _) => self.scope.add(alias.text.clone(), expr.data_type),
            (None, Some(at)) => self.scope.add_named(&input.fields[at]),
            (None, None) => self.scope.add(default_name(), expr.data_type),
        }
        self.outputs.push(expr);
    }

    pub(super) fn check_width(&self, select: &Select) -> Result<()> {
        match self.outputs.len() > MAX_COLUMNS {
            true => Err(too_many(MAX_COLUMNS, "columns", select.span.clone())),
            false => Ok(()),
        }
    }
}

/// The item that a key stands for: by its number, or by an alias that is no column's name.
pub(super) fn item_for<'a>(
    key: &'a Phrase,
    items: &'a [Item],
    input: &Scope,
) -> Result<&'a Phrase> {
    match &key.expr {
        ast::Expr::Identifier(name) if !input.has(&name.value) => {
            let aliased = items.iter().find_map(|item| match item {
                Item::One(phrase, Some(alias)) if alias.text.eq_ignore_ascii_case(&name.value) => {
                    Some(&**phrase)
                }
                _ => None,
            });
            Ok(aliased.unwrap_or(key))
        }
        ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), .. }) => {
            let before = digits.parse().ok().and_then(|number: usize| items.get(..number));
            match before.filter(|items| items.iter().all(|it| matches!(it, Item::One(..)))) {
                Some([.., Item::One(phrase, _)]) => Ok(phrase),
                _ => Err(Fault::new(
                    key.span.clone(),
                    "the SELECT list has no expression with this number",
                )),
            }
        }
        _ => Ok(key),
    }
}
