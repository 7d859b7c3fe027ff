//! Names and types: from the syntax tree to operators.

mod aggregates;
mod expression;
mod functions;
mod grouping;
mod join;
mod predicates;
mod scope;
mod select;
mod times;
mod types;

use tributary_model::query::{DataType, Expr, Operation};
use tributary_model::wording::{counted, quoted};

use self::scope::Scope;
use crate::Inputs;
use crate::error::{Fault, Result};
use crate::limits::{Budget, MAX_COLUMNS, too_many};
use crate::optimise::{self, Node};
use crate::syntax::{Name, Relation, Select, TABLE_USE, Tokens};

/// The operators of a query, with the sink at the root.
pub(crate) fn query(
    body: &[Select],
    tokens: &Tokens,
    inputs: Inputs,
    budget: &Budget,
) -> Result<Node> {
    let Table { node, scope } = Checker { tokens, inputs, budget }.union(body)?;
    Ok(optimise::sink(node, scope.names()))
}

/// Rows, and what a query may call their columns.
struct Table {
    node: Node,
    scope: Scope,
}

#[derive(Clone, Copy)]
struct Checker<'a> {
    tokens: &'a Tokens<'a>,
    inputs: Inputs<'a>,
    budget: &'a Budget,
}

impl Checker<'_> {
    fn relation(self, relation: &Relation) -> Result<Table> {
        let (mut table, alias) = match relation {
            Relation::Join(join) => return self.join(join),
            Relation::Lookup(lookup) => return self.lookup(lookup),
            Relation::Stream(name, alias) => (self.stream(name)?, alias),
            Relation::Subquery(selects, alias) => (self.union(selects)?, alias),
        };
        if let Some(alias) = alias {
            table.scope.set_alias(&alias.text);
        }
        Ok(table)
    }

    fn stream(self, name: &Name) -> Result<Table> {
        if self.inputs.table_named(&name.text).is_some() {
            return Err(Fault::new(name.span.clone(), TABLE_USE));
        }
        let known = || self.inputs.streams.iter().map(|stream| stream.name.as_str());
        let at = known().position(|known| known.eq_ignore_ascii_case(&name.text));
        let at =
            at.ok_or_else(|| Fault::unknown("stream", &name.text, name.span.clone(), known()))?;
        let stream = &self.inputs.streams[at];
        if stream.schema.len() > MAX_COLUMNS {
            return Err(too_many(MAX_COLUMNS, "columns", name.span.clone()));
        }
        self.budget.spend(stream.schema.len())?;
        let scope = Scope::of(&stream.name, &stream.schema);
        let node =
            Node { operation: Operation::Source(at), inputs: Vec::new(), names: scope.names() };
        Ok(Table { node, scope })
    }

    /// Columns match by position. They get the first `SELECT`'s names, and a type that holds all.
    fn union(self, selects: &[Select]) -> Result<Table> {
        let mut tables = Vec::new();
        for select in selects {
            tables.push(self.select(select)?);
        }
        if tables.len() == 1 {
            return Ok(tables.remove(0));
        }
        let mut scope = tables[0].scope.clone();
        for (table, select) in tables.iter().zip(selects) {
            widen(&mut scope, &table.scope)
                .map_err(|cause| Fault::new(select.span.clone(), cause))?;
        }
        let names = scope.names();
        let branches = tables.into_iter().map(|Table { node, scope: own }| {
            let widened = |(at, to): (usize, DataType)| types::cast(own.column(at), to);
            let outputs: Vec<Expr> = scope.types().enumerate().map(widened).collect();
            optimise::project(node, outputs, &own.names(), self.budget)
        });
        Ok(Table { node: optimise::union(branches.collect::<Result<_>>()?, names), scope })
    }
}

/// Has the columns of a union hold those of one more of its inputs.
fn widen(union: &mut Scope, input: &Scope) -> Result<(), String> {
    if input.fields.len() != union.fields.len() {
        let own = counted(input.fields.len(), "column");
        return Err(format!(
            "this has {own}, but the first SELECT of the UNION has {}",
            union.fields.len()
        ));
    }
    for (field, other) in union.fields.iter_mut().zip(&input.fields) {
        field.data_type = types::common(field.data_type, other.data_type).ok_or_else(|| {
            let (name, first) = (quoted(&other.name), quoted(&field.name));
            let (own, wanted) = (other.data_type.name(), field.data_type.name());
            format!("{name} is {own}, but the UNION has {first} in its place, which is {wanted}")
        })?;
    }
    Ok(())
}
