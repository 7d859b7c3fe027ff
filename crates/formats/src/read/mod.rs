//! The steps from a topology's bytes and its side files to a scenario.

mod idle;
mod kind;

use tributary_model::{Columns, Message, Required, Setting, message};
use tributary_text::{Document, ReadError, decode, in_file};

pub use self::idle::idle_for_matrix;
pub(crate) use self::idle::{Parts, note_idle_options};
use self::kind::Kind;
use crate::graph::{self, Syntax};
use crate::links::{LinkTable, Links};
use crate::nodes::{Fitted, do_without_matrix, parse_nodes, read_decoded, typed};
use crate::scenario::workload::FileWorkload;
use crate::scenario::{FileNetwork, own};
use crate::unpack::gunzip;
use crate::unpack::unread::unless_foreign;
use crate::{
    Contents, Context, Frame, NodeTable, Placing, ScenarioFile, SideFiles, TableOptions,
    lookalikes, nebulastream,
};

/// Reads any kind of topology, which its content tells. `name` stands for the file in messages.
///
/// `fit` gives measured nodes their coordinates, which takes more than this crate knows.
pub fn read_scenario(
    name: &str,
    bytes: Vec<u8>,
    mut side: SideFiles,
    given: &TableOptions,
    fit: impl FnOnce(Placing) -> Fitted,
) -> Result<ScenarioFile, ReadError> {
    let mut context = Context::new(name, given);
    let text = context.decode(bytes)?;
    let is_kind_given = side.is_stored || given.read_as.is_some();
    let network = unless_foreign(name, text, is_kind_given, given, |text| {
        read_text(text, &mut side, context, fit)
    })?;
    with_workload(network, side, given)
}

/// As [`read_scenario`] reads the frame's CSV. A plain node table does not become text on the way.
pub fn read_frame(
    name: &str,
    frame: &Frame,
    side: SideFiles,
    given: &TableOptions,
    fit: impl FnOnce(Placing) -> Fitted,
) -> Result<ScenarioFile, ReadError> {
    /// More than any reader looks at to find the columns.
    const TOP_ROWS: usize = 256;
    let top = frame.to_csv(TOP_ROWS, given);
    let is_plain = side.rtt.is_none()
        && side.links.is_none()
        && !given.linked
        && kind::of(&top, given) == Kind::Table;
    match is_plain.then(|| typed::read(frame, top, Context::new(name, given))).flatten() {
        Some(table) => with_workload((FileNetwork::new(table, None), true), side, given),
        None => read_scenario(name, frame.to_csv(usize::MAX, given).into(), side, given, fit),
    }
}

/// The network, and whether it is nothing but a table of nodes or of measurements.
fn read_text(
    text: String,
    side: &mut SideFiles,
    context: Context,
    fit: impl FnOnce(Placing) -> Fitted,
) -> Result<(FileNetwork, bool), ReadError> {
    let Context { name, options: given, .. } = context;
    let (kind, linked) = (kind::of(&text, given), side.links.is_some());
    let context = Context { options: &TableOptions { linked, ..given.clone() }, ..context };
    let is_plain = kind == Kind::Table && !linked;
    let mut network = match is_plain {
        true if given.linked => return Err(needs_links(name)),
        true => FileNetwork::new(read_decoded(text, side.rtt.take(), context, fit)?, None),
        false => read_network(kind, text, side, context, fit)?,
    };
    if given.linked
        && !linked
        && (network.nebulastream.is_some() || network.table.parts.edge_attributes)
    {
        let remedy = message!("{} FILE gives its figures again", Setting::Links);
        network.table.warnings.push(message!("the plan was made with a link table; {}", remedy));
    }
    if given.linked && Columns::of(network.table.topology()).space.graph.is_none() {
        return Err(needs_links(name));
    }
    network.table.options.linked = linked;
    if given.read_as.is_some() && !network.table.parts.cells {
        network.table.notes.push(message!("{} has no effect: it is for tables", Setting::ReadAs));
    }
    Ok((network, is_plain))
}

/// Adds the streams, sinks and queries to a network.
fn with_workload(
    (network, is_plain): (FileNetwork, bool),
    mut side: SideFiles,
    given: &TableOptions,
) -> Result<ScenarioFile, ReadError> {
    let FileNetwork { mut table, mut workload, usual_sink, nebulastream, .. } = network;
    note_idle_options(&mut table, given);
    if let Some((name, bytes)) = side.streams.take() {
        let new = read_streams_file(&name, bytes, &mut table, &mut side)?;
        workload.requirements =
            new.requirements.and(&workload.requirements).map_err(|it| in_file(&name, it))?;
        workload = workload.replaced_by(new, &name, &mut table);
    } else if !is_plain && table.scenario.tiers.kinds.is_empty() {
        table.scenario.tiers = table.tiers(Vec::new())?;
    }
    let tiers = table.scenario.tiers.kinds.iter().map(|tier| &*tier.name);
    table.notes.extend(lookalikes::note(tiers, "tiers"));
    let FileWorkload { streams, sinks, tables, queries, connections, requirements } = workload;
    (table.scenario.streams, table.scenario.sinks, table.scenario.tables) =
        (streams, sinks, tables);
    Ok(ScenarioFile(Contents {
        table,
        queries,
        connections,
        requirements,
        nebulastream,
        usual_sink,
    }))
}

fn needs_links(name: &str) -> ReadError {
    let problem = "the plan was made on links, which neither it nor this file holds";
    in_file(name, message!("{problem}; give them again with {} FILE", Setting::Links))
}

/// Reads the file of `--streams`, which is a scenario or one of NebulaStream's topologies.
fn read_streams_file(
    name: &str,
    bytes: Vec<u8>,
    table: &mut NodeTable,
    side: &mut SideFiles,
) -> Result<FileWorkload, ReadError> {
    let file = Document::parse(name, decode(name, gunzip(name, bytes)?, &mut table.notes)?)?;
    let (new, has_network) = if nebulastream::is_topology(&file) {
        let known = std::mem::take(&mut table.scenario.tiers.kinds);
        table.scenario.tiers = table.tiers(known)?;
        (nebulastream::workload(&file, table)?, file.root().get("workers").is_some())
    } else {
        let top = own::Top::of(file.root()).map_err(|fault| file.locate(fault))?;
        (top.workload(&file, table, side)?, top.nodes.or(top.links).is_some())
    };
    let FileWorkload { streams, sinks, tables, queries, .. } = &new;
    if streams.is_empty() && sinks.is_empty() && tables.is_empty() && queries.is_empty() {
        return Err(in_file(name, "the file has no streams, sinks or query"));
    }
    table.warnings.extend(file.warnings().into_iter().map(Message::from));
    table.notes.extend(has_network.then(|| message!("{name}: left out its network")));
    Ok(new)
}

/// Reads what is more than a table of nodes or of measurements, and settles its latencies.
fn read_network(
    kind: Kind,
    text: String,
    side: &mut SideFiles,
    context: Context,
    fit: impl FnOnce(Placing) -> Fitted,
) -> Result<FileNetwork, ReadError> {
    let Context { name, options, mut notes } = context;
    let (text, document) = match kind {
        Kind::Document => (String::new(), Some(Document::parse(name, text)?)),
        _ => (text, None),
    };
    let is_graph =
        matches!(kind, Kind::Xml | Kind::Gml) || document.as_ref().is_some_and(graph::is_node_link);
    if side.rtt.is_none() {
        // A link table and a graph have a use for the unit.
        let unit =
            options.unit.filter(|_| kind != Kind::Links && side.links.is_none() && !is_graph);
        notes.extend(do_without_matrix(name, &TableOptions { unit, ..options.clone() })?);
    }
    let options = &TableOptions { measured: side.rtt.is_some(), ..options.clone() };
    let linked = &TableOptions { linked: true, ..options.clone() };
    let with = |options, notes| Context { name, options, notes };
    let mut network = match (kind, document) {
        (_, Some(file)) if is_graph => {
            graph::read(Syntax::Json(&file), side, with(options, notes))?
        }
        (_, Some(file)) if nebulastream::is_topology(&file) => {
            nebulastream::read(file, with(linked, notes))?
        }
        (_, Some(file)) if nebulastream::is_fixed(&file) => {
            nebulastream::read_fixed(&file, with(options, notes)).map_err(|it| file.locate(it))?
        }
        (_, Some(file)) => own::read(&file, side, with(options, notes))?,
        (Kind::Xml, _) => graph::read(Syntax::Xml(&text), side, with(options, notes))?,
        (Kind::Gml, _) => graph::read(Syntax::Gml(&text), side, with(options, notes))?,
        (Kind::Links, _) => {
            let rows = LinkTable::new(text, Context::new(name, options))?;
            let mut table = rows.nodes(linked)?;
            table.notes.extend(notes);
            let edges = rows.read(&mut table)?;
            FileNetwork::new(table, Some(Links { edges, ..Links::default() }))
        }
        _ => FileNetwork::new(parse_nodes(text, with(options, notes))?, None),
    };
    if let Some((name, bytes)) = side.links.take() {
        let table = &mut network.table;
        let edges = LinkTable::decode(bytes, Context::new(&name, options))?.read(table)?;
        if let Some(links) = &mut network.links {
            let warning = links.take_figures(&edges, table);
            table.warnings.extend(warning.map(|warning| message!("{name}: {warning}")));
        } else {
            network.links = Some(Links { edges, ..Links::default() });
        }
    }
    network.table = match (network.links.take(), side.rtt.take()) {
        (Some(_), Some(_)) => {
            let problem = "a network has links or a matrix, not both";
            let flags = message!("{} FILE in place of {}", Setting::Links, Setting::Rtt);
            let problem = message!("{problem}; to give latencies to links, say {}", flags);
            return Err(in_file(name, problem));
        }
        (Some(links), None) => links.connect(network.table)?,
        (None, Some(matrix)) => network.table.join(matrix, fit)?,
        (None, None) => network.table,
    };
    Ok(network)
}
