//! Tells the kinds of topology file apart, by their first lines.

use tributary_text::{is_document, is_json_list, is_xml, top_lines};

use crate::graph::is_gml;
use crate::links::is_link_header;
use crate::{ReadAs, TableOptions};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A node table, Consul's coordinates or measured latencies.
    Table,
    Links,
    /// YAML or JSON.
    Document,
    Xml,
    Gml,
}

pub(super) fn of(text: &str, options: &TableOptions) -> Kind {
    if is_xml(text) {
        Kind::Xml
    } else if is_gml(text) {
        Kind::Gml
    } else if is_document(text) {
        Kind::Document
    } else if options.read_as == Some(ReadAs::Links)
        || options.read_as.is_none()
            && !is_json_list(text)
            && top_lines(text).any(|cells| is_link_header(&cells, options))
    {
        Kind::Links
    } else {
        Kind::Table
    }
}
