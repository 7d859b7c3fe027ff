//! Pictures of a tree, and the page around them.

pub(crate) mod density;
pub(crate) mod dot;
pub(crate) mod frame;
pub(crate) mod layered;
pub(crate) mod map;
pub(crate) mod page;
pub(crate) mod poster;
pub(crate) mod scene;

use std::io::{self, Write};

use tributary_formats::{PlanFormat, Series, TreeOutput, write_graphml};
use tributary_model::TreeLink;

/// Writes a tree in any format. An overloaded tree is written; one that loses a stream is an error.
pub fn write_tree(tree: &TreeOutput, format: PlanFormat, out: &mut dyn Write) -> io::Result<()> {
    match format {
        PlanFormat::Csv => tree.write_csv(out),
        PlanFormat::Dot => dot::write(&tree.measured()?, out),
        PlanFormat::Svg => out.write_all(poster::poster(&tree.measured()?).as_bytes()),
        PlanFormat::Html => out.write_all(page::page(&tree.measured()?).as_bytes()),
        PlanFormat::Parquet => tree.links()?.write_parquet(out),
        PlanFormat::GraphMl => {
            let (mut links, measured) = (tree.links()?, tree.measured()?);
            let latency =
                |it: &TreeLink| measured.nodes.space.latency_ms(it.node.index(), it.parent.index());
            let latencies = Series::Numbers(tree.tree.links().iter().map(latency).collect());
            links.columns.push(("latency_ms".into(), latencies));
            write_graphml(out, &tree.nodes()?, &links)
        }
        _ => tree.write_json(out),
    }
}
