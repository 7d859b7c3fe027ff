//! A `SELECT` with a window: its keys, its aggregates and its `HAVING`.
//!
//! Outside aggregates, an expression is first typed over the input's columns followed by the
//! group's. Then every key in it becomes the group's column, and no input column may be left.

use tributary_model::query::{Aggregate, Call, Expr, Op, Window};
use tributary_model::wording::quoted;

use super::Checker;
use super::expression::Typer;
use super::scope::Scope;
use super::select::{List, item_for};
use crate::BOUNDS;
use crate::error::{Fault, Result, WHOLE};
use crate::limits::{Budget, MAX_COLUMNS, too_many};
use crate::optimise::{self, Node, renumber};
use crate::syntax::{Item, Phrase, Reference, Select, WindowClause};

/// What an aggregation works out, as far as the query has asked for it.
pub(super) struct Groups<'a> {
    input: &'a Scope,
    keys: Vec<Expr>,
    calls: Vec<Call>,
    /// `start`, `end`, the keys and the calls.
    scope: Scope,
    /// The finished `SELECT` list, whose names `HAVING` may use.
    list: Option<List>,
}

impl Checker<'_> {
    /// The aggregation with its `HAVING`, and the list over its columns.
    pub(super) fn group(
        self,
        select: &Select,
        clause: &WindowClause,
        node: Node,
        input: &Scope,
    ) -> Result<(Node, List)> {
        let timestamp = match &clause.timestamps[..] {
            [] => None,
            [one] => Some(input.timestamp(one)?),
            [_, second, ..] => {
                return Err(Fault::new(second.span.clone(), "only a join has two timestamps"));
            }
        };
        let mut groups = self.keys(select, input, timestamp)?;
        groups.list = Some(self.grouped_list(select, &mut groups)?);
        let mut having = None;
        if let Some(phrase) = &select.having {
            let typed = Typer::new(self, input).grouped(&mut groups).condition(phrase)?;
            having = Some(groups.regroup(typed, phrase)?);
        }
        let Groups { keys, calls, scope, list, .. } = groups;
        let (window, outputs) = (clause.window, (0..scope.fields.len()).collect());
        let aggregate = Aggregate { keys, window, timestamp, calls, outputs, partials: None };
        let mut node = optimise::aggregate(node, aggregate, scope.names());
        if let Some(predicate) = having {
            node = optimise::filter(node, predicate, self.budget)?;
        }
        Ok((node, list.unwrap_or_else(|| List::new(input))))
    }

    fn keys<'a>(
        self,
        select: &Select,
        input: &'a Scope,
        time: Option<usize>,
    ) -> Result<Groups<'a>> {
        let mut keys = List::new(input);
        for key in &select.keys {
            let phrase = item_for(key, &select.items, input)?;
            let expr = Typer::new(self, input).value(phrase)?;
            // An alias repeats a whole item for the price of a word.
            self.budget.spend(phrase.span.len())?;
            if !keys.outputs.contains(&expr) {
                keys.add(expr, input, None, || self.name_for(phrase));
                keys.check_width(select)?;
            }
        }
        let scope = keys.scope.with_bounds(time.map(|at| input.fields[at].data_type));
        Ok(Groups { input, keys: keys.outputs, calls: Vec::new(), scope, list: None })
    }

    fn grouped_list(self, select: &Select, groups: &mut Groups) -> Result<List> {
        let bounds_and_keys = groups.scope.clone();
        let mut list = List::new(groups.input);
        for item in &select.items {
            match item {
                Item::All(table) => list.add_all(&bounds_and_keys, table.as_ref())?,
                Item::One(phrase, alias) => {
                    let typed = Typer::new(self, groups.input).grouped(groups).value(phrase)?;
                    let expr = groups.regroup(typed, phrase)?;
                    list.add(expr, &groups.scope, alias.as_ref(), || self.name_for(phrase));
                }
            }
            list.check_width(select)?;
        }
        Ok(list)
    }
}

impl Groups<'_> {
    /// What a name means if not a column of the input: one of the list, or `start` or `end`.
    pub(super) fn resolve(&self, reference: &Reference, budget: &Budget) -> Result<Option<Expr>> {
        let Reference { qualifier: None, column: name, .. } = reference else { return Ok(None) };
        budget.search(self.keys.len() + self.list.as_ref().map_or(0, |list| list.outputs.len()))?;
        if let Some(list) = self.list.as_ref().filter(|list| list.scope.has(name)) {
            let mut expr = budget.copy(&list.outputs[list.scope.find(reference)?])?;
            renumber(&mut expr, &|at| self.input.fields.len() + at);
            return Ok(Some(expr));
        }
        let short = name.rsplit('$').next().unwrap_or_default();
        let bound = Window::BOUNDS.iter().position(|bound| bound.eq_ignore_ascii_case(short));
        let is_key = || {
            self.input.find(reference).is_ok_and(|at| self.keys.contains(&self.input.column(at)))
        };
        Ok(bound.filter(|_| !is_key()).map(|at| self.column(at)))
    }

    /// The names that only a group has, for suggestions.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let listed = self.list.iter().flat_map(|list| &list.scope.fields);
        listed.map(|field| field.name.as_str()).chain(Window::BOUNDS)
    }

    /// The column of a call, which is computed once however often it is written.
    pub(super) fn add(&mut self, call: Call) -> Result<Expr> {
        let first_call = BOUNDS + self.keys.len();
        if let Some(at) = self.calls.iter().position(|earlier| *earlier == call) {
            return Ok(self.column(first_call + at));
        }
        if self.scope.fields.len() >= MAX_COLUMNS {
            return Err(too_many(MAX_COLUMNS, "keys and aggregates", WHOLE));
        }
        // As in NebulaStream: `value_sum`.
        let mut name = call.statistic.name().to_lowercase();
        if let Some(at) = call.argument.as_ref().and_then(column_under_casts) {
            name = format!("{}_{name}", self.input.fields[at].name);
        }
        self.scope.add(name, call.data_type());
        self.calls.push(call);
        Ok(self.column(self.scope.fields.len() - 1))
    }

    /// A group's column while an expression is being typed.
    fn column(&self, at: usize) -> Expr {
        Expr::column(self.input.fields.len() + at, self.scope.fields[at].data_type)
    }

    fn regroup(&self, mut expr: Expr, phrase: &Phrase) -> Result<Expr> {
        self.replace_keys(&mut expr).map_err(|at| {
            let name = quoted(&self.input.fields[at].name);
            Fault::new(
                phrase.span.clone(),
                format!("{name} must be in GROUP BY, or inside an aggregate"),
            )
        })?;
        Ok(expr)
    }

    /// Fails with an input column that is part of no key.
    fn replace_keys(&self, expr: &mut Expr) -> Result<(), usize> {
        if let Some(key) = self.keys.iter().position(|key| key == expr) {
            *expr = Expr::column(BOUNDS + key, expr.data_type);
        } else if let Op::Column(at) = &mut expr.op {
            *at = at.checked_sub(self.input.fields.len()).ok_or(*at)?;
        }
        expr.args.iter_mut().try_for_each(|arg| self.replace_keys(arg))
    }
}

fn column_under_casts(expr: &Expr) -> Option<usize> {
    if expr.op == Op::Cast { column_under_casts(&expr.args[0]) } else { expr.as_column() }
}
