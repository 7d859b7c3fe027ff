//! What every graph file comes down to: nodes and edges, each with attributes by name.

use foldhash::HashMap;

/// No name that is looked for is longer, and each level of a deep map and each item of a list would copy it.
const LONGEST: usize = 200;

/// A node or an edge.
#[derive(Default)]
pub(super) struct Element {
    pub(super) offset: usize,
    /// A node's id and nothing, or an edge's source and target.
    pub(super) names: [String; 2],
    pub(super) is_directed: bool,
    /// The items of a list follow each other under one key.
    pub(super) data: Vec<Datum>,
}

pub(super) struct Datum {
    /// The position among the file's keys.
    pub(super) key: usize,
    pub(super) offset: usize,
    /// Without the blanks around it, and not empty.
    pub(super) text: String,
}

/// What an attribute describes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Domain {
    Node,
    Edge,
    /// Nodes and edges alike.
    All,
    Graph,
}

/// An attribute.
pub(super) struct Key {
    pub(super) name: String,
    pub(super) domain: Domain,
    pub(super) default: Option<Datum>,
}

/// The kinds of file, which differ in what names a node.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Dialect {
    /// GraphML and GEXF: a label that no other node has, as label or id.
    #[default]
    Xml,
    /// A label that no other node has as label. Ids only number the nodes.
    Gml,
    /// The id.
    NodeLink,
    /// The id. Links go both ways, but each end may report its own figures.
    NetJson,
}

#[derive(Default)]
pub(super) struct Elements {
    pub(super) dialect: Dialect,
    pub(super) keys: Vec<Key>,
    pub(super) nodes: Vec<Element>,
    pub(super) edges: Vec<Element>,
    pub(super) hyperedges: usize,
    numbers: HashMap<(Domain, String), usize>,
}

impl Elements {
    /// The position of the key with this name. networkx declares one for each type that its values have.
    pub(super) fn key(&mut self, domain: Domain, name: &str) -> usize {
        let name = &name[..name.floor_char_boundary(2 * LONGEST)];
        *self.numbers.entry((domain, name.to_owned())).or_insert_with(|| {
            self.keys.push(Key { name: name.to_owned(), domain, default: None });
            self.keys.len() - 1
        })
    }

    /// Nothing for an empty text.
    pub(super) fn datum(
        &mut self,
        (domain, name): (Domain, &str),
        offset: usize,
        text: &str,
    ) -> Option<Datum> {
        let text = Some(text.trim()).filter(|text| !text.is_empty())?.to_owned();
        Some(Datum { key: self.key(domain, name), offset, text })
    }
}

/// The name of a key within a map, such as `graphics.x`. Maps that only wrap attributes add nothing.
pub(super) fn nested(outer: &str, inner: &str) -> String {
    let inner = &inner[..inner.floor_char_boundary(LONGEST)];
    match outer {
        "" | "properties" | "data" | "location" => inner.to_owned(),
        _ => format!("{}.{inner}", &outer[..outer.floor_char_boundary(LONGEST)]),
    }
}
