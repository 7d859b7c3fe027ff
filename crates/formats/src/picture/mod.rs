//! Pictures of a tree, and the page around them.

use crate::plan::Measured;

pub(crate) fn poster(plan: &Measured) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\"><text y=\"20\">{} nodes</text></svg>\n",
        plan.metrics.nodes
    )
}

pub(crate) fn page(plan: &Measured) -> String {
    format!("<!DOCTYPE html>\n{}", poster(plan))
}
