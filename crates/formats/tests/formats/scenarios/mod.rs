//! Every kind of topology file, through the one way in.

mod connections;
mod devices;
mod graphml;
mod graphs;
mod limits;
mod link_tables;
mod nebulastream;
mod own;
mod packed;
mod way_back;
mod written;

use tributary_formats::{Contents, ScenarioFile, SideFiles, TableOptions, read_scenario};
use tributary_model::{Columns, Scenario};
use tributary_text::ReadError;

fn read_with(
    text: &str,
    side: SideFiles,
    options: &TableOptions,
) -> Result<ScenarioFile, ReadError> {
    read_scenario("net", text.into(), side, options, |_| Err("no fit in these tests".into()))
}

fn read(text: &str) -> ScenarioFile {
    read_with(text, SideFiles::new(), &TableOptions::new()).unwrap()
}

fn with_links(text: &str, links: &str) -> Result<ScenarioFile, ReadError> {
    read_with(text, SideFiles::new().links("links", links.into()), &TableOptions::new())
}

#[track_caller]
fn assert_refused(text: &str, words: &str) {
    let error = read_with(text, SideFiles::new(), &TableOptions::new()).unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

#[track_caller]
fn assert_said(sentences: &[String], words: &str) {
    assert!(sentences.iter().any(|it| it.contains(words)), "{sentences:#?}");
}

fn scenario(file: &ScenarioFile) -> &Scenario {
    Contents::of(file).scenario()
}

fn nodes(file: &ScenarioFile) -> &Columns {
    Columns::of(&scenario(file).topology)
}

fn ids(file: &ScenarioFile) -> Vec<&str> {
    nodes(file).ids.iter().collect()
}

/// Each link as `from>to latency bandwidth`, with the latency to one decimal.
fn links(file: &ScenarioFile) -> Vec<String> {
    let (edges, ids) = (nodes(file).space.graph.as_ref().unwrap().edges(), ids(file));
    let show = |edge: &tributary_model::Edge| {
        let (from, to) = (ids[edge.from as usize], ids[edge.to as usize]);
        format!("{from}>{to} {:.1} {}", edge.latency_ms, edge.bandwidth_mbps)
    };
    edges.iter().map(show).collect()
}

fn sink(file: &ScenarioFile, name: Option<&str>) -> String {
    file.sink(name).map_or_else(|error| error.to_string(), |node| ids(file)[node.index()].into())
}

fn sample(path: &str) -> String {
    let data = std::env::var("TRIBUTARY_DATA").expect("TRIBUTARY_DATA must name the data folder");
    std::fs::read_to_string(format!("{data}/{path}")).unwrap()
}
