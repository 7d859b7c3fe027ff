//! Names the kind of a file that no reader takes, so that it does not get a guessed reader's error.

use std::fmt::Display;

use tributary_text::{Cells, ReadError, Title, in_file, is_markup, is_number, top_lines};

use crate::matrix::pair_rank;
use crate::{Field, TableOptions};

const KINDS: &str = "Tributary reads tables of nodes, links or latencies (CSV, Markdown, Parquet, \
    xlsx), scenarios and NebulaStream's topologies (YAML, JSON), graphs (GraphML, GEXF, GML, \
    node-link JSON, NetJSON), Consul's coordinates, RIPE Atlas results and fping's output, each \
    also in gzip";

/// What a text starts with, in lower case, and what it then is.
type Openings = [(&'static [&'static str], &'static str)];

const SURE: &Openings = &[
    (&["%pdf-"], "a PDF document"),
    (&["*vertices", "*network"], "a Pajek network"),
    (&["leda.graph"], "a LEDA graph"),
    (&[">>graph6<<", ">>sparse6<<"], "a graph in graph6 or sparse6"),
    (&["%%matrixmarket"], "a Matrix Market file"),
];
/// A table's title may start like these too.
const LIKELY: &Openings = &[
    (&["<!doctype html", "<html", "<table"], "an HTML page"),
    (
        &["digraph ", "digraph{", "graph {", "graph{", "strict graph", "strict digraph"],
        "a Graphviz graph",
    ),
    (&["traceroute to ", "tracing route to "], "the output of traceroute"),
    (&["select ", "create table ", "insert into "], "SQL"),
];

/// Says that a file of a kind such as "an HTML page" is not read, and which kinds are.
pub(crate) fn words(kind: impl Display) -> String {
    format!("this is {kind}, which is not read. {KINDS}")
}

/// Lets `read` try a text, unless that surely is of another kind. Its error stands only if the text may be of its kind.
pub(crate) fn unless_foreign<T>(
    name: &str,
    text: String,
    is_kind_given: bool,
    options: &TableOptions,
    read: impl FnOnce(String) -> Result<T, ReadError>,
) -> Result<T, ReadError> {
    if is_kind_given {
        return read(text);
    }
    let top = text[..text.floor_char_boundary(64 << 10)].trim_start().to_lowercase();
    let refuse = |kind| in_file(name, words(kind));
    sure_kind(&top).map_or(Ok(()), |kind| Err(refuse(kind)))?;
    read(text).map_err(|error| likely_kind(&top, options).map_or(error, refuse))
}

fn opening(top: &str, openings: &Openings) -> Option<&'static str> {
    openings.iter().find(|it| it.0.iter().any(|start| top.starts_with(start))).map(|it| it.1)
}

fn sure_kind(top: &str) -> Option<&'static str> {
    let line = |number: usize| top.lines().nth(number).unwrap_or_default().trim_end();
    let data = line(0).splitn(3, ' ').nth(2).unwrap_or_default();
    if (data == "{}" || data.starts_with("{'") && data.ends_with('}')) && !is_markup(top) {
        Some("an edge list of networkx, without a word on whether its graph is directed")
    } else if line(0).starts_with('#')
        && line(1).starts_with("# gmt ")
        && line(1).matches(':').count() == 2
    {
        Some("an adjacency list of networkx, without a word on whether its graph is directed")
    } else {
        opening(top, SURE)
    }
}

fn likely_kind(top: &str, options: &TableOptions) -> Option<&'static str> {
    let is_title = |cell: &str| {
        Field::named(&Title::new(cell).key).is_some()
            || [Field::From, Field::To, Field::Rtt].iter().any(|&it| pair_rank(it, cell).is_some())
            || options.columns.values().any(|name| name.eq_ignore_ascii_case(cell))
    };
    let may_be_in_table = |cells: Cells| {
        let share = |has: &dyn Fn(&str) -> bool| cells.iter().filter(|it| has(it)).count();
        2 * share(&is_title) >= cells.len()
            || cells.len() > 1 && 3 * share(&is_number) >= cells.len()
    };
    let is_object = |line: &&str| line.starts_with("{\"") && line.trim_end().ends_with('}');
    if top.lines().take(2).filter(is_object).count() == 2 {
        Some("JSON with an object on each line")
    } else if top.contains(".|-- ") && top.contains("loss%") {
        Some("the report of mtr")
    } else if top.contains("icmp_seq=") || top.contains("ping statistics") {
        Some("the output of ping")
    } else {
        let is_prose = || {
            !is_markup(top) && !crate::graph::is_gml(top) && !top_lines(top).any(may_be_in_table)
        };
        opening(top, LIKELY).or(is_prose().then_some("a text without a table's header or figures"))
    }
}
