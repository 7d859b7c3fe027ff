//! Finds the nodes and edges of GraphML or GEXF, and their attributes.

use std::collections::HashMap;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use tributary_model::wording::quoted;
use tributary_text::Fault;

use super::elements::{Datum, Domain, Element, Elements};
use crate::unpack::unread;

const MAX_DEPTH: usize = 64;
/// Every node may get a copy of a key's default.
const MAX_DEFAULT_BYTES: usize = 1024;

/// An element that has not ended yet.
#[derive(Clone, Copy)]
enum Open {
    /// True if its edges are directed by default.
    Graph(bool),
    Node(usize),
    Edge(usize),
    /// GEXF's `attributes`, which declares the keys of the nodes or of the edges.
    Keys(Domain),
    Key(usize),
    /// A `data` or a `default`, by its key and its start.
    Datum(usize, usize),
    Other,
}

#[derive(Default)]
struct Walk {
    found: Elements,
    /// By id. In GEXF, nodes and edges each have their own ids.
    key_numbers: HashMap<(Domain, String), usize>,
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

fn domain(name: Option<String>) -> Domain {
    match name.as_deref() {
        Some("node") => Domain::Node,
        Some("edge") => Domain::Edge,
        Some("all") | None => Domain::All,
        _ => Domain::Graph,
    }
}

impl Walk {
    fn start(&mut self, tag: &BytesStart, offset: usize) -> Result<(), String> {
        let local = tag.local_name();
        let kind: &str = local.as_ref();
        let needed = |name| attribute(tag, name)?.ok_or(format!("this {kind} has no {name}"));
        let opened = match (kind, self.open.last().copied()) {
            _ if self.open.len() == MAX_DEPTH => {
                return Err(format!("elements nest at most {MAX_DEPTH} deep"));
            }
            ("graphml" | "gexf", None) => Open::Other,
            (_, None) => return Err(unread::words(format!("XML of the kind {}", quoted(kind)))),
            ("graph", _) => {
                let usual = attribute(tag, "edgedefault")?.or(attribute(tag, "defaultedgetype")?);
                Open::Graph(usual.is_some_and(|it| it == "directed"))
            }
            ("nodes" | "edges", Some(outer @ Open::Graph(_))) => outer,
            ("attvalues", Some(outer @ (Open::Node(_) | Open::Edge(_)))) => outer,
            ("attributes", Some(Open::Graph(_))) => Open::Keys(domain(attribute(tag, "class")?)),
            ("attribute", Some(Open::Keys(domain))) => {
                self.declare((domain, needed("id")?), domain, attribute(tag, "title")?)
            }
            ("key", _) => {
                let (domain, name) = (domain(attribute(tag, "for")?), attribute(tag, "attr.name")?);
                self.declare((Domain::All, needed("id")?), domain, name)
            }
            ("node", Some(Open::Graph(_))) => {
                let (names, data) =
                    ([needed("id")?, String::new()], self.inline(tag, Domain::Node, offset)?);
                self.found.nodes.push(Element { offset, names, is_directed: false, data });
                Open::Node(self.found.nodes.len() - 1)
            }
            ("edge", Some(Open::Graph(is_directed))) => {
                let own = attribute(tag, "directed")?.or(attribute(tag, "type")?);
                let is_directed =
                    own.map_or(is_directed, |it| ["true", "1", "directed"].contains(&&*it));
                let (names, data) = (
                    [needed("source")?, needed("target")?],
                    self.inline(tag, Domain::Edge, offset)?,
                );
                self.found.edges.push(Element { offset, names, is_directed, data });
                Open::Edge(self.found.edges.len() - 1)
            }
            ("default", Some(Open::Key(key))) => Open::Datum(key, offset),
            ("data", Some(Open::Node(_) | Open::Edge(_))) => {
                Open::Datum(self.key((Domain::All, needed("key")?))?, offset)
            }
            ("attvalue", Some(outer @ (Open::Node(_) | Open::Edge(_)))) => {
                let domain =
                    if matches!(outer, Open::Node(_)) { Domain::Node } else { Domain::Edge };
                self.text = needed("value")?;
                Open::Datum(self.key((domain, needed("for")?))?, offset)
            }
            _ => {
                self.found.hyperedges += usize::from(kind == "hyperedge");
                Open::Other
            }
        };
        self.open.push(opened);
        Ok(())
    }

    fn declare(&mut self, id: (Domain, String), domain: Domain, name: Option<String>) -> Open {
        let key = self.found.key(domain, name.as_deref().unwrap_or(&id.1));
        self.key_numbers.insert(id, key);
        Open::Key(key)
    }

    fn key(&self, id: (Domain, String)) -> Result<usize, String> {
        let unknown = || format!("no <key> above has the id {}", quoted(&id.1));
        self.key_numbers.get(&id).copied().ok_or_else(unknown)
    }

    /// The attributes that GEXF writes into the tag itself.
    fn inline(
        &mut self,
        tag: &BytesStart,
        domain: Domain,
        offset: usize,
    ) -> Result<Vec<Datum>, String> {
        let mut data = Vec::new();
        for name in ["label", "weight"] {
            let text = attribute(tag, name)?.unwrap_or_default();
            data.extend(self.found.datum((domain, name), offset, &text));
        }
        Ok(data)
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
