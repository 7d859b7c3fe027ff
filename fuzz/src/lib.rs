//! What several targets share: how an input holds more than one file, and how a scenario is read.

use std::io::{self, Write};
use std::sync::Arc;

use tributary_connectors::{Origin, SourceDuty, SourceSpec};
use tributary_formats::{
    Contents, NebulaSink, NebulaWorkload, Placing, ScenarioFile, ScenarioText, SideFiles,
    TableOptions, read_scenario, write_nebulastream,
};
use tributary_model::{Columns, Measured, NodeId, Rows, Sink, Topology};
use tributary_text::{ReadError, Syntax};

/// Stands between the files of one input.
const DIVIDER: &[u8] = b"\n=====\n";

/// On one thread, an input always takes the same path.
pub fn use_one_thread() {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
}

/// The files of an input. Those that it lacks are empty.
pub fn files<const N: usize>(mut input: &[u8]) -> [&[u8]; N] {
    std::array::from_fn(|_| {
        let end = memchr::memmem::find(input, DIVIDER).unwrap_or(input.len());
        let file = &input[..end];
        input = input.get(end + DIVIDER.len()..).unwrap_or_default();
        file
    })
}

/// A reader's flags, as a plan stores them. Anything else is no flags.
pub fn options(json: &[u8]) -> TableOptions {
    serde_json::from_slice(json).unwrap_or_default()
}

/// What a writer writes, unless it refuses.
pub fn written(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    write(&mut bytes).ok().map(|()| bytes)
}

/// Reads what Tributary wrote, which must not fail.
#[track_caller]
pub fn read_back<T>(bytes: &[u8], read: impl FnOnce(Vec<u8>) -> Result<T, ReadError>) -> T {
    match read(bytes.into()) {
        Ok(it) => it,
        Err(error) => panic!("{error}, in:\n{}", String::from_utf8_lossy(bytes)),
    }
}

/// Reads any kind of topology.
pub fn read(
    bytes: Vec<u8>,
    side: SideFiles,
    options: &TableOptions,
) -> Result<ScenarioFile, ReadError> {
    read_scenario("topology", bytes, side, options, at_the_origin)
}

/// One of the fixed networks that other files refer to.
pub fn network(text: &str) -> ScenarioFile {
    read(text.into(), SideFiles::new(), &TableOptions::new()).unwrap()
}

/// Stands in for the fit of coordinates, which is no parser.
fn at_the_origin(placing: Placing) -> Result<(Topology, Vec<String>), String> {
    let Placing { mut nodes, place, measurements, site_latency_ms, measured_only } = placing;
    let (island, corrections) = (vec![0; Rows::of(&measurements).labels.len()], Default::default());
    let measured =
        Measured { measurements, corrections, place, island, site_latency_ms, measured_only };
    nodes.space.axes = vec![vec![0.0; nodes.ids.len()]];
    nodes.space.measured = Some(Arc::new(measured));
    Ok((nodes.into_topology().map_err(|error| error.to_string())?, Vec::new()))
}

/// Degrees read back only to twelve decimals, and measurements stay in their matrix.
#[track_caller]
pub fn assert_same_nodes(one: &Topology, other: &Topology) {
    let (one, other) = (Columns::of(one), Columns::of(other));
    assert_eq!(
        (&one.ids, &one.capacity, &one.weight, &one.slots),
        (&other.ids, &other.capacity, &other.weight, &other.slots)
    );
    assert_eq!(one.space.graph, other.space.graph);
    if one.space.globe_radius_ms.is_none() && one.space.has_positions() {
        assert_eq!((&one.space.axes, &one.space.height), (&other.space.axes, &other.space.height));
    }
}

/// A scenario reads back the same as YAML and as JSON, and its way back to NebulaStream reads too.
pub fn assert_survives_writing(file: &ScenarioFile) {
    let (contents, before) = (Contents::of(file), Contents::of(file).scenario());
    let space = &Columns::of(&before.topology).space;
    // Such a scenario does not say by itself how its nodes reach each other.
    if space.measured.is_some() || space.graph.is_none() && !space.has_positions() {
        return;
    }
    for syntax in [Syntax::Yaml, Syntax::Json] {
        let text = written(|out| ScenarioText::derived(before, contents).write(syntax, out));
        let again =
            read_back(&text.unwrap(), |it| read(it, SideFiles::new(), &TableOptions::new()));
        let after = Contents::of(&again).scenario();
        assert_same_nodes(&before.topology, &after.topology);
        assert_eq!((&before.streams, &before.sinks), (&after.streams, &after.sinks));
        assert_eq!(contents.queries, Contents::of(&again).queries);
    }
    let edges = space.graph.iter().flat_map(|graph| graph.edges()).step_by(2);
    let used = edges.map(|edge| (NodeId::new(edge.from), NodeId::new(edge.to)));
    let sink = |sink: &Sink| NebulaSink { sink: sink.clone(), columns: Vec::new() };
    let workload = NebulaWorkload {
        topology: &before.topology,
        streams: &before.streams,
        sinks: before.sinks.iter().map(sink).collect(),
        queries: contents.queries.iter().map(|query| query.sql.clone()).collect(),
        is_changed: false,
    };
    // Only a cycle is refused.
    let used = used.filter(|(from, to)| from < to);
    let text =
        written(|out| write_nebulastream(out, contents.nebulastream.as_deref(), &workload, used))
            .unwrap();
    let again = read_back(&text, |it| read(it, SideFiles::new(), &TableOptions::new()));
    assert_eq!(Columns::of(again.table().topology()).ids, Columns::of(&before.topology).ids);
}

/// The duty of a source with these settings.
pub fn source(spec: SourceSpec, rate: f64) -> SourceDuty {
    let origin = Origin::of_source(0, "meter", 0);
    SourceDuty {
        origin,
        name: "meter".into(),
        node: "meter".into(),
        number: 3,
        rate,
        spec,
        folder: None,
    }
}
