//! What templates know of a plan. The manual's page on exports lists every key.

mod nodes;
mod queries;
mod serving;

use serde_json::{Value, json};
use tributary_engine::Solution;

use crate::ExportError;

/// Raised when a key changes its meaning or goes.
const FORMAT: u32 = 1;
const MAX_NODES: usize = 200_000;

/// What is known beside the plan.
pub struct Surroundings<'a> {
    /// The absolute path of the folder that the scenario's paths start in.
    pub folder: &'a str,
    /// The absolute path of the export's folder.
    pub out: &'a str,
    /// The topology's files: the flag that takes each, if any, a name for it, and its text.
    pub files: Vec<(&'static str, String, String)>,
}

/// The variables of every template.
pub fn view(solution: &Solution, around: Surroundings) -> Result<Value, ExportError> {
    let topology = solution.workload().topology();
    if topology.node_count() > MAX_NODES {
        return Err(ExportError::Fault(format!("an export has at most {MAX_NODES} nodes")));
    }
    let (parts, queries) = match solution {
        Solution::Tree(tree) => {
            let tree = tree.output().measured().map_err(|it| ExportError::Fault(it.to_string()))?;
            (nodes::of_tree(&tree), Vec::new())
        }
        Solution::Plan(_) => solution.plan().map_or_else(Default::default, |plan| {
            (
                nodes::of_plan(plan),
                (0..plan.jobs.len()).map(|job| queries::query(solution, plan, job)).collect(),
            )
        }),
    };
    Ok(json!({
        "format": FORMAT,
        "version": env!("CARGO_PKG_VERSION"),
        "kind": if solution.plan().is_some() { "queries" } else { "tree" },
        "strategy": solution.strategy(),
        "folder": around.folder,
        "out": around.out,
        "nodes": nodes::describe(solution, parts),
        "queries": queries,
        "serve": serving::describe(solution, around.files),
    }))
}
