//! `left JOIN right ON p WINDOW spec`, and `input JOIN table ON p`.

use super::expression::Typer;
use super::scope::Scope;
use super::{Checker, Table};
use crate::BOUNDS;
use crate::error::{Fault, Result};
use crate::limits::{MAX_COLUMNS, too_many};
use crate::optimise;
use crate::syntax::{JoinClause, LookupClause, Reference, WindowClause};

impl Checker<'_> {
    pub(super) fn join(self, clause: &JoinClause) -> Result<Table> {
        let [left, right] = [self.relation(&clause.sides[0])?, self.relation(&clause.sides[1])?];
        let timestamps = timestamps(&clause.window, [&left.scope, &right.scope])?;
        let time = timestamps.map(|[at, _]| left.scope.fields[at].data_type);
        let other = timestamps.map(|[_, at]| right.scope.fields[at].data_type);
        let time = time.filter(|_| time == other);
        let both = left.scope.beside(right.scope);
        if BOUNDS + both.fields.len() > MAX_COLUMNS {
            return Err(too_many(MAX_COLUMNS, "columns", clause.window.span.clone()));
        }
        self.budget.spend(both.fields.len())?;
        // The condition comes before the window, so a `start` in it is an input's.
        let mut on = Typer::new(self, &both).condition(&clause.on)?;
        optimise::renumber(&mut on, &|at| BOUNDS + at);
        let scope = both.with_bounds(time);
        let (sides, window) = ([left.node, right.node], clause.window.window);
        let node =
            optimise::join(sides, clause.kind, on, window, timestamps, scope.names(), self.budget)?;
        Ok(Table { node, scope })
    }

    pub(super) fn lookup(self, clause: &LookupClause) -> Result<Table> {
        let (input, table) = (self.relation(&clause.input)?, &self.inputs.tables[clause.table]);
        let mut own = Scope::of(&table.name, &table.schema);
        clause.alias.iter().for_each(|alias| own.set_alias(&alias.text));
        let scope = input.scope.beside(own);
        if scope.fields.len() > MAX_COLUMNS {
            return Err(too_many(MAX_COLUMNS, "columns", clause.on.span.clone()));
        }
        let on = Typer::new(self, &scope).condition(&clause.on)?;
        let table = (clause.table, clause.keeps_all);
        let node = optimise::lookup(input.node, table, on, &scope.names(), self.budget)?;
        Ok(Table { node, scope })
    }
}

fn timestamps(clause: &WindowClause, [left, right]: [&Scope; 2]) -> Result<Option<[usize; 2]>> {
    let find = |of_left: &Reference, of_right: &Reference| -> Result<_> {
        Ok(Some([left.timestamp(of_left)?, right.timestamp(of_right)?]))
    };
    let either_way = |one: &Reference, other: &Reference| {
        find(one, other).or_else(|fault| find(other, one).map_err(|_| fault))
    };
    match &clause.timestamps[..] {
        [] => Ok(None),
        [one] => {
            // Older queries name one column, which both sides have, and may qualify it by either.
            let column = one.column.rsplit('$').next().unwrap_or_default().to_owned();
            if left.has(&column) != right.has(&column) {
                let message =
                    "only one side has this timestamp: name the left's and then the right's";
                return Err(Fault::new(one.span.clone(), message));
            }
            either_way(one, &Reference { qualifier: None, column, span: one.span.clone() })
        }
        [one, other] => either_way(one, other),
        [_, _, third, ..] => {
            Err(Fault::new(third.span.clone(), "a join has at most two timestamps"))
        }
    }
}
