//! Graphs, as the Internet Topology Zoo, graph libraries and mesh routers write them.
//!
//! Each syntax has a parser that finds the [`Elements`]. What their attributes mean is the same for all.

mod attributes;
mod edges;
mod elements;
mod gml;
mod node_link;
mod nodes;
mod xml;

use tributary_model::message;
use tributary_model::wording::{counted, listed};
use tributary_text::{Document, Fault, ReadError, in_file};

use self::attributes::Attributes;
use self::elements::{Dialect, Domain, Elements};
pub(crate) use self::gml::is_gml;
pub(crate) use self::node_link::is_node_link;
use crate::scenario::FileNetwork;
use crate::{Context, Field, SideFiles, TableOptions};

/// A graph's file.
#[derive(Clone, Copy)]
pub(crate) enum Syntax<'a> {
    /// GraphML or GEXF.
    Xml(&'a str),
    Gml(&'a str),
    Json(&'a Document),
}

pub(crate) fn read(
    file: Syntax,
    side: &SideFiles,
    context: Context,
) -> Result<FileNetwork, ReadError> {
    let name = context.name;
    let (text, found) = match file {
        Syntax::Xml(text) => (text, xml::read(text)),
        Syntax::Gml(text) => (text, gml::read(text)),
        Syntax::Json(file) => (&*file.text, node_link::read(file.root())),
    };
    let locate = |fault: Fault| fault.locate_sign(name, text);
    match found.map_err(locate)? {
        found if found.nodes.is_empty() => Err(in_file(name, "the graph has no nodes")),
        found => network(&found, side, context).map_err(locate),
    }
}

fn network(file: &Elements, side: &SideFiles, mut context: Context) -> Result<FileNetwork, Fault> {
    let (options, has_link_table) = (context.options, side.links.is_some());
    // An earlier release passed over `--column` for the nodes of GraphML, and what it has stored must still open.
    let only_warns = side.is_stored || file.dialect == Dialect::Xml;
    let is_for_another = has_link_table || options.measured;
    let of_edges = Attributes::of(file, Domain::Edge, options, side.is_stored || is_for_another);
    let links = edges::read(file, &of_edges, &mut context)?;
    let attributes = Attributes::of(file, Domain::Node, options, only_warns);
    let list = nodes::read(file, &attributes, &mut context.notes)?;
    let linked = &TableOptions { linked: true, ..options.clone() };
    let mut table = list.into_table(Context { options: linked, ..context })?;
    (table.parts.node_columns, table.parts.edge_attributes) = (true, true);
    table.warnings.extend(attributes.unfound(Field::is_in_topology));
    table.warnings.extend(
        of_edges.unfound(|it| !is_for_another && matches!(it, Field::Rtt | Field::Bandwidth)),
    );
    let placed = table.placed();
    let unplaced = table.topology().nodes().filter(|node| !placed[node.index()]);
    let unplaced: Vec<&str> = unplaced.map(|node| table.topology().id(node)).collect();
    let has_other_network = unplaced.is_empty() || options.measured || has_link_table;
    if (1..placed.len()).contains(&unplaced.len()) {
        let (nodes, ids) = (counted(unplaced.len(), "node"), listed(unplaced));
        table.notes.push(message!("there is no position for {nodes}: {ids}"));
    }
    let own = listed(file.keys.iter().filter(|it| it.domain == Domain::Graph).map(|it| &*it.name));
    table.notes.extend((!own.is_empty()).then(|| message!("the graph's own {own} went unused")));
    if file.hyperedges > 0 {
        table.warnings.push(message!("left out {}", counted(file.hyperedges, "hyperedge")));
    }
    if file.edges.is_empty() && has_other_network {
        table.notes.push("the graph has no edges: read it as a table of nodes".into());
        return Ok(FileNetwork::new(table, None));
    }
    Ok(FileNetwork::new(table, Some(links)))
}
