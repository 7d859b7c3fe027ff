//! What a report keeps of a tree. Its size is bounded, so the tree itself can be dropped.

use tributary_formats::{MeasuredTree, TreeOutput};
use tributary_model::wording::{count, counted};
use tributary_model::{NodeId, Topology};

use crate::markup::escaped;
use crate::tree::map::bare_picture;

const MAP_WIDTH: f64 = 540.0;

/// A tree's map and its latency distributions.
#[derive(Clone, Debug)]
pub struct Portrait {
    /// An `<svg>` and what it leaves out, as HTML. A topology without coordinates has none.
    pub(super) map: Option<String>,
    /// The sources' latencies at each percentile from 0 to 100. Empty without sources.
    pub(super) latency_ms: Vec<f64>,
    /// The same for each source's latency minus its own direct one.
    pub(super) detour_ms: Vec<f64>,
}

impl Portrait {
    /// The portrait of a tree, if every stream reaches the sink.
    pub fn of(plan: &TreeOutput) -> Option<Self> {
        Some(Self::of_measured(&plan.measured().ok()?, plan.topology))
    }

    fn of_measured(plan: &MeasuredTree, topology: &Topology) -> Self {
        let sink = plan.tree.sink();
        let sources =
            || topology.nodes().filter(|&node| node != sink && topology.weight(node) > 0.0);
        let latency = |node: NodeId| plan.routes.latency_ms[node.index()];
        let shortest_ms =
            plan.nodes.space.graph.as_ref().map(|it| it.latencies_to(sink.index() as u32));
        let detour = |node: NodeId| match &shortest_ms {
            Some(shortest_ms) => latency(node) - shortest_ms[node.index()],
            None => latency(node) - topology.latency_ms(node, sink),
        };
        Self {
            map: (!plan.nodes.space.axes.is_empty()).then(|| map(plan)),
            latency_ms: percentiles(sources().map(latency).collect()),
            detour_ms: percentiles(sources().map(detour).collect()),
        }
    }
}

fn map(plan: &MeasuredTree) -> String {
    let map = bare_picture(plan, MAP_WIDTH);
    let ([width, height], name) = (map.size, escaped(plan.strategy));
    let shading = map.densest.map(|_| "Shading shows where the nodes are.".to_owned());
    let part = |drawn: usize, all: usize, noun: &str| {
        (drawn < all).then(|| format!("{} of {} are drawn.", count(drawn), counted(all, noun)))
    };
    let links = part(map.scene.links.len(), plan.tree.links().len(), "link");
    let aggregators = part(map.scene.aggregators.len(), plan.metrics.aggregators, "aggregator");
    let omitted: Vec<String> = [shading, links, aggregators].into_iter().flatten().collect();
    format!(
        r#"<svg viewBox="0 0 {width} {height}" role="img" aria-label="The tree of {name}">{}</svg><p>{}</p>"#,
        map.svg,
        omitted.join(" ")
    )
}

/// Interpolates between ranks, as the judge does.
fn percentiles(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let Some(last) = values.len().checked_sub(1) else { return values };
    let at = |percent: u8| {
        let rank = f64::from(percent) / 100.0 * last as f64;
        let (low, high) = (values[rank as usize], values[rank.ceil() as usize]);
        low + (high - low) * rank.fract()
    };
    (0..=100).map(at).collect()
}

#[cfg(test)]
mod tests {
    use tributary_model::{Columns, Limits, Node, Tree, TreeLink, check};

    use super::*;
    use tributary_formats::PlanOptions;

    #[test]
    fn the_curves_agree_with_the_judge_and_need_no_coordinates() {
        let places = [("sink", [0.0, 0.0]), ("hub", [3.0, 0.0]), ("far", [3.0, 4.0])];
        let topology = Topology::new(places.map(|(id, at)| Node::new(id).at(at))).unwrap();
        let [sink, hub, far] = [0, 1, 2].map(NodeId::new);
        let tree =
            Tree::new(sink, vec![TreeLink::new(hub, sink, 1.0), TreeLink::new(far, hub, 1.0)]);
        let (report, options) = (check(&topology, &tree, &Limits::new()), PlanOptions::default());
        let plan = TreeOutput {
            topology: &topology,
            tree: &tree,
            report: &report,
            strategy: "",
            options: &options,
        };
        let portrait = Portrait::of(&plan).unwrap();
        assert_eq!(portrait.latency_ms[90], report.metrics().unwrap().latency_ms.p90);
        assert_eq!([portrait.detour_ms[0], portrait.detour_ms[100]], [0.0, 2.0]);
        assert!(portrait.map.is_some());

        let nowhere = Columns { space: Default::default(), ..Columns::of(&topology).clone() };
        let unmapped = MeasuredTree { nodes: &nowhere, ..plan.measured().unwrap() };
        assert!(Portrait::of_measured(&unmapped, &topology).map.is_none());
    }
}
