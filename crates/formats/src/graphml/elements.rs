//! Finds the nodes and edges of a GraphML file, and their data by name.

use std::collections::HashMap;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use tributary_model::wording::quoted;
use tributary_text::Fault;

const MAX_DEPTH: usize = 64;
/// Every node may get a copy of a key's default.
const MAX_DEFAULT_BYTES: usize = 1024;

/// A node or an edge.
#[derive(Default)]
pub(super) struct Element {
    pub(super) offset: usize,
    /// A node's id and nothing, or an edge's source and target.
    pub(super) names: [String; 2],
    pub(super) is_directed: bool,
    pub(super) data: Vec<Datum>,
}

pub(super) struct Datum {
    /// The position among the file's keys.
    pub(super) key: usize,
    pub(super) offset: usize,
    /// Without the blanks around it.
    pub(super) text: String,
}

/// A kind of datum.
pub(super) struct Key {
    pub(super) name: String,
    /// `node`, `edge`, `all`, or something else.
    pub(super) domain: String,
    pub(super) default: Option<Datum>,
}

#[derive(Default)]
pub(super) struct Elements {
    pub(super) keys: Vec<Key>,
    pub(super) nodes: Vec<Element>,
    pub(super) edges: Vec<Element>,
    pub(super) hyperedges: usize,
}

/// An element that has not ended yet.
#[derive(Clone, Copy)]
enum Open {
    /// True if its edges are directed by default.
    Graph(bool),
    Node(usize),
    Edge(usize),
    Key(usize),
    /// A `data` or a `default`, by its key and its start.
    Datum(usize, usize),
    Other,
}

#[derive(Default)]
struct Walk {
    found: Elements,
    key_numbers: HashMap<String, usize>,
    open: Vec<Open>,
    /// Of the datum that is open.
    text: String,
}

pub(super) fn read(text: &str) -> Result<Elements, Fault> {
    let (mut reader, mut walk) = (Reader::from_str(text), Walk::default());
    reader.config_mut().expand_empty_elements = true;
    loop {
        let offset = reader.buffer_position() as usize;
        let event = reader.read_event();
        let event =
            event.map_err(|it| Fault::in_row(reader.error_position() as usize, not_xml(it)))?;
        let is_datum = matches!(walk.open.last(), Some(Open::Datum(..)));
        match event {
            Event::Start(tag) => {
                walk.start(&tag, offset).map_err(|it| Fault::in_row(offset, it))?
            }
            Event::End(_) => walk.end()?,
            Event::Text(part) if is_datum => walk.text.push_str(&part),
            Event::CData(part) if is_datum => walk.text.push_str(&part),
            Event::GeneralRef(name) if is_datum => {
                let written = format!("&{};", &*name);
                walk.text.push_str(unescape(&written).as_deref().unwrap_or(&written));
            }
            Event::Eof if walk.open.is_empty() => return Ok(walk.found),
            Event::Eof => return Err(Fault::in_row(offset, "not XML: the file is cut short")),
            _ => {}
        }
    }
}

fn not_xml(error: impl std::fmt::Display) -> String {
    format!("not XML: {error}")
}

fn attribute(tag: &BytesStart, name: &str) -> Result<Option<String>, String> {
    let found = tag.try_get_attribute(name).map_err(not_xml)?;
    let value = found.map(|it| it.normalized_value(XmlVersion::default())).transpose();
    Ok(value.map_err(not_xml)?.map(String::from))
}

impl Walk {
    fn start(&mut self, tag: &BytesStart, offset: usize) -> Result<(), String> {
        let local = tag.local_name();
        let kind: &str = local.as_ref();
        let needed = |name| attribute(tag, name)?.ok_or(format!("this {kind} has no {name}"));
        let found = &mut self.found;
        let opened = match (kind, self.open.last().copied()) {
            _ if self.open.len() == MAX_DEPTH => {
                return Err(format!("elements nest at most {MAX_DEPTH} deep"));
            }
            ("graphml", None) => Open::Other,
            (_, None) => {
                return Err(format!("this is XML of the kind {}, not GraphML", quoted(kind)));
            }
            ("graph", _) => {
                Open::Graph(attribute(tag, "edgedefault")?.is_some_and(|it| it == "directed"))
            }
            ("key", _) => {
                let id = needed("id")?;
                let name = attribute(tag, "attr.name")?.unwrap_or_else(|| id.clone());
                let domain = attribute(tag, "for")?.unwrap_or_else(|| "all".into());
                self.key_numbers.insert(id, found.keys.len());
                found.keys.push(Key { name, domain, default: None });
                Open::Key(found.keys.len() - 1)
            }
            ("node", Some(Open::Graph(_))) => {
                let names = [needed("id")?, String::new()];
                found.nodes.push(Element { offset, names, ..Element::default() });
                Open::Node(found.nodes.len() - 1)
            }
            ("edge", Some(Open::Graph(is_directed))) => {
                let is_directed =
                    attribute(tag, "directed")?.map_or(is_directed, |it| it == "true" || it == "1");
                let names = [needed("source")?, needed("target")?];
                found.edges.push(Element { offset, names, is_directed, data: Vec::new() });
                Open::Edge(found.edges.len() - 1)
            }
            ("default", Some(Open::Key(key))) => Open::Datum(key, offset),
            ("data", Some(Open::Node(_) | Open::Edge(_))) => {
                let id = needed("key")?;
                let unknown = || format!("no <key> above has the id {}", quoted(&id));
                Open::Datum(*self.key_numbers.get(&id).ok_or_else(unknown)?, offset)
            }
            _ => {
                found.hyperedges += usize::from(kind == "hyperedge");
                Open::Other
            }
        };
        self.open.push(opened);
        Ok(())
    }

    fn end(&mut self) -> Result<(), Fault> {
        let Some(Open::Datum(key, offset)) = self.open.pop() else { return Ok(()) };
        let datum = Datum { key, offset, text: std::mem::take(&mut self.text).trim().to_owned() };
        match self.open.last() {
            _ if datum.text.is_empty() => {}
            Some(&Open::Node(node)) => self.found.nodes[node].data.push(datum),
            Some(&Open::Edge(edge)) => self.found.edges[edge].data.push(datum),
            _ if datum.text.len() > MAX_DEFAULT_BYTES => {
                let problem = format!("a key's default has at most {MAX_DEFAULT_BYTES} bytes");
                return Err(Fault::in_row(offset, problem));
            }
            _ => self.found.keys[key].default = Some(datum),
        }
        Ok(())
    }
}
