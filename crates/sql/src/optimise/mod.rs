//! A tree of few operators, since each takes a slot on a node.
//!
//! There is no pass over a finished tree: each constructor takes optimised inputs, and merges its
//! operator into them or pushes it toward the sources as far as it can.

mod blocking;
mod filter;
mod lookup;
mod project;
mod rewrite;

use tributary_model::query::Operation;

pub(crate) use self::blocking::{aggregate, join};
pub(crate) use self::filter::filter;
pub(crate) use self::lookup::lookup;
pub(crate) use self::project::project;
pub(crate) use self::rewrite::renumber;

/// An operator with all that it reads. Estimates in `operation` are filled in later.
pub(crate) struct Node {
    pub(crate) operation: Operation,
    pub(crate) inputs: Vec<Node>,
    /// Of the columns that it emits.
    pub(crate) names: Vec<String>,
}

impl Node {
    fn reading(input: Self, operation: Operation, names: Vec<String>) -> Self {
        Self { operation, inputs: vec![input], names }
    }

    /// Takes out the input of a node that has just one.
    fn take_input(&mut self) -> Self {
        self.inputs.swap_remove(0)
    }
}

/// The rows of all `branches`, whose columns have the same types.
pub(crate) fn union(branches: Vec<Node>, names: Vec<String>) -> Node {
    let inputs = branches.into_iter().flat_map(|branch| match branch.operation {
        Operation::Union => branch.inputs,
        _ => vec![branch],
    });
    Node { operation: Operation::Union, inputs: inputs.collect(), names }
}

pub(crate) fn sink(input: Node, names: Vec<String>) -> Node {
    Node::reading(input, Operation::Sink, names)
}
