//! Graphs in JSON: networkx's node-link, adjacency and Cytoscape forms, and NetJSON's `NetworkGraph`.

use tributary_model::MAX_ID_BYTES;
use tributary_text::{Document, Fault, Value};

use super::elements::{Dialect, Domain, Element, Elements, nested};
use crate::Field;
use crate::matrix::pair_rank;
use crate::scenario::own::has_workload;

/// The keys of the top level that shape the graph. Any other is one of the graph's own attributes.
const STRUCTURE: [&str; 9] = [
    "nodes",
    "links",
    "edges",
    "adjacency",
    "elements",
    "directed",
    "multigraph",
    "type",
    "metric",
];

/// Whether a file is a graph and nothing more. A scenario may have `nodes` and `links` too.
pub(crate) fn is_node_link(file: &Document) -> bool {
    let root = file.root();
    let is_listed = |key| root.get(key).is_none_or(|list| list.is_list());
    let mut edges = edge_list(root).into_iter().flat_map(Value::children);
    let is_marked = ["directed", "multigraph", "adjacency"].iter().any(|it| root.get(it).is_some());
    is_netjson(root)
        || root.get("elements").is_some_and(|it| it.get("nodes").is_some())
        || is_marked
            && ["nodes", "links", "edges"].into_iter().all(is_listed)
            && edges.all(|edge| edge.get("source").is_some() && edge.get("to").is_none())
            && !has_workload(root)
}

fn is_netjson(root: Value) -> bool {
    root.get("type").is_some_and(|it| it.key() == "NetworkGraph")
}

fn edge_list(holder: Value) -> Option<Value> {
    holder.get("links").or(holder.get("edges"))
}

pub(super) fn read(root: Value) -> Result<Elements, Fault> {
    let mut reader = Reader { found: Elements::default(), cost: "cost" };
    reader.found.dialect = if is_netjson(root) { Dialect::NetJson } else { Dialect::NodeLink };
    if root.get("metric").is_some_and(|it| pair_rank(Field::Rtt, it.key()).is_some()) {
        reader.cost = root.get("metric").map_or("cost", Value::key);
    }
    let is_directed = root.get("directed").map_or(Ok(false), |it| it.flag("directed"))?;
    let holder = root.get("elements").unwrap_or(root);
    if let (Some(_), Some(edges)) = (holder.get("links"), holder.get("edges")) {
        return Err(edges.fault("a graph has links or edges, not both"));
    }
    for node in list(Some(root.needs(holder.get("nodes"), "a graph", "nodes")?), "nodes")? {
        let node = reader.element(node, Domain::Node, &["id"])?;
        reader.found.nodes.push(node);
    }
    for edge in list(edge_list(holder), "links")? {
        let edge = reader.element(edge, Domain::Edge, &["source", "target"])?;
        reader.found.edges.push(Element { is_directed, ..edge });
    }
    // An undirected edge stands in the lists of both its ends.
    for (number, neighbours) in list(root.get("adjacency"), "adjacency")?.enumerate() {
        let source = reader.found.nodes.get(number).map(|node| node.names[0].clone());
        let source = source.ok_or_else(|| neighbours.fault("there is no node for this list"))?;
        if source.len() > MAX_ID_BYTES {
            return Err(neighbours.fault(format!("an id has at most {MAX_ID_BYTES} bytes")));
        }
        for neighbour in list(Some(neighbours), "a node's adjacency")? {
            let Element { names: [target, _], offset, data, .. } =
                reader.element(neighbour, Domain::Edge, &["id"])?;
            let names = [source.clone(), target];
            reader.found.edges.push(Element { offset, names, is_directed: true, data });
        }
    }
    root.for_each_entry("a graph", |key, value, _| match key.key() {
        name if STRUCTURE.contains(&name) => Ok(()),
        name => flatten(if name == "graph" { "" } else { name }, value, &mut |name, _| {
            reader.found.key(Domain::Graph, name);
            Ok(())
        }),
    })?;
    Ok(reader.found)
}

fn list<'a>(
    value: Option<Value<'a>>,
    what: &str,
) -> Result<impl Iterator<Item = Value<'a>>, Fault> {
    match value.filter(|it| !it.is_null()) {
        Some(other) if !other.is_list() => Err(other.mismatch(what, "a list")),
        list => Ok(list.into_iter().flat_map(Value::children)),
    }
}

/// Visits each scalar of a value with its full name.
fn flatten<'a>(
    name: &str,
    value: Value<'a>,
    visit: &mut dyn FnMut(&str, Value<'a>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    if value.is_map() {
        let inner = |key: Value, value, _| flatten(&nested(name, key.key()), value, visit);
        value.for_each_entry(name, inner)
    } else {
        let mut scalars = value.items().filter(|it| it.scalar().is_some() && !it.is_null());
        scalars.try_for_each(|scalar| visit(name, scalar))
    }
}

struct Reader<'a> {
    found: Elements,
    /// What NetJSON's `cost` is called: by its metric, if that is a latency.
    cost: &'a str,
}

impl Reader<'_> {
    /// `names` are the keys that it must have.
    fn element(&mut self, value: Value, domain: Domain, names: &[&str]) -> Result<Element, Fault> {
        let what = if domain == Domain::Node { "a node" } else { "a link" };
        let mut element = Element { offset: value.offset(), ..Element::default() };
        if let (Some(id), Domain::Node) = (value.scalar(), domain) {
            id.clone_into(&mut element.names[0]);
            return Ok(element);
        }
        // Cytoscape wraps everything in `data`.
        let own = value.get("data").filter(|it| it.get(names[0]).is_some()).unwrap_or(value);
        let mut names = names.to_vec();
        if domain == Domain::Node && own.get("id").is_none() && own.get("name").is_some() {
            names = vec!["name"];
        }
        for (name, text) in names.iter().zip(&mut element.names) {
            *text = id(own.needs(own.get(name), what, name)?)?;
        }
        flatten("", own, &mut |name, scalar| {
            if !names.contains(&name) {
                let name = if name == "cost" && domain == Domain::Edge { self.cost } else { name };
                element.data.extend(self.found.datum(
                    (domain, name),
                    scalar.offset(),
                    scalar.key(),
                ));
            }
            Ok(())
        })?;
        Ok(element)
    }
}

/// A tuple, as the nodes of a grid are, is spelt as Python spells one of numbers.
fn id(value: Value) -> Result<String, Fault> {
    let parts = value.items().map(|part| part.text("an id")).collect::<Result<Vec<_>, _>>()?;
    Ok(if value.is_list() { format!("({})", parts.join(", ")) } else { parts.concat() })
}
