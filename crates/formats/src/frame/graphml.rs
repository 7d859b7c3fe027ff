//! Writes a frame of nodes and a frame of edges as a directed graph in GraphML.

use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use tributary_model::Ids;
use tributary_model::wording::quoted;
use tributary_text::unwritable;

use super::{Frame, Series};

/// The nodes or the edges.
struct Part<'a> {
    tag: &'static str,
    /// The XML attributes that its first columns become. The others are data.
    names: &'static [&'static str],
    frame: &'a Frame,
}

/// A node's first column is its id, and an edge's first two are its ends. All others are attributes.
pub fn write_graphml(out: &mut dyn Write, nodes: &Frame, edges: &Frame) -> io::Result<()> {
    let parts = [
        Part { tag: "node", names: &["id"], frame: nodes },
        Part { tag: "edge", names: &["source", "target"], frame: edges },
    ];
    let mut xml = Writer::new_with_indent(&mut *out, ' ', 1);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let namespace = ("xmlns", "http://graphml.graphdrawing.org/xmlns");
    xml.create_element("graphml").with_attribute(namespace).write_inner_content(|xml| {
        parts.iter().try_for_each(|part| part.write_keys(xml))?;
        let graph = xml.create_element("graph").with_attribute(("edgedefault", "directed"));
        graph
            .write_inner_content(|xml| parts.iter().try_for_each(|it| it.write_rows(xml)))
            .map(drop)
    })?;
    out.write_all(b"\n")
}

/// XML has no way to write most control characters.
fn writable(text: &str) -> io::Result<&str> {
    let is_barred = |sign: char| {
        sign < ' ' && !"\t\n\r".contains(sign) || ('\u{FFFE}'..='\u{FFFF}').contains(&sign)
    };
    match text.contains(is_barred) {
        true => Err(unwritable(&format!("XML cannot hold a character of {}", quoted(text)))),
        false => Ok(text),
    }
}

impl Part<'_> {
    fn key(&self, column: usize) -> String {
        format!("{}{column}", &self.tag[..1])
    }

    fn write_keys(&self, xml: &mut Writer<impl Write>) -> io::Result<()> {
        for (at, (title, series)) in self.frame.columns.iter().enumerate().skip(self.names.len()) {
            let kind = if matches!(series, Series::Numbers(_)) { "double" } else { "string" };
            let key = xml.create_element("key").with_attribute(("id", &*self.key(at)));
            let rest = [("for", self.tag), ("attr.name", writable(title)?), ("attr.type", kind)];
            key.with_attributes(rest).write_empty()?;
        }
        Ok(())
    }

    fn write_rows(&self, xml: &mut Writer<impl Write>) -> io::Result<()> {
        let columns: Vec<Ids> = self.frame.columns.iter().map(|it| it.1.to_texts()).collect();
        let keys: Vec<String> = (0..columns.len()).map(|at| self.key(at)).collect();
        for row in 0..self.frame.row_count() {
            let cells = columns.iter().map(|texts| writable(texts.get(row)));
            let cells = cells.collect::<io::Result<Vec<_>>>()?;
            let names = self.names.iter().copied().zip(cells.iter().copied());
            xml.create_element(self.tag).with_attributes(names).write_inner_content(|xml| {
                let data = keys.iter().zip(&cells).skip(self.names.len());
                data.filter(|it| !it.1.is_empty()).try_for_each(|(key, text)| {
                    let datum = xml.create_element("data").with_attribute(("key", &**key));
                    datum.write_text_content(BytesText::new(text)).map(drop)
                })
            })?;
        }
        Ok(())
    }
}
