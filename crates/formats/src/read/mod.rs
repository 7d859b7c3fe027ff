//! The steps from a topology's bytes and its side files to a scenario.

mod kind;

use tributary_model::{Columns, Message, Required, Setting, message};
use tributary_text::{Document, ReadError, decode, in_file};

use self::kind::Kind;
use crate::links::{LinkTable, Links};
use crate::nodes::{Fitted, do_without_matrix, parse_nodes, read_decoded};
use crate::scenario::workload::FileWorkload;
use crate::scenario::{FileNetwork, own};
use crate::{
    Contents, Context, NodeTable, Placing, ScenarioFile, SideFiles, TableOptions, graphml,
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
    let (kind, linked) = (kind::of(&text, given), side.links.is_some());
    let context = Context { options: &TableOptions { linked, ..given.clone() }, ..context };
    let is_plain = kind == Kind::Table && !linked;
    let mut network = match is_plain {
        true if given.linked => return Err(needs_links(name)),
        true => FileNetwork::new(read_decoded(text, side.rtt.take(), context, fit)?, None),
        false => read_network(kind, text, &mut side, context, fit)?,
    };
    if given.linked && !linked && (network.nebulastream.is_some() || kind == Kind::Xml) {
        let remedy = message!("{} FILE gives its figures again", Setting::Links);
        network.table.warnings.push(message!("the plan was made with a link table; {}", remedy));
    }
    let FileNetwork { mut table, mut workload, usual_sink, nebulastream, .. } = network;
    if given.linked && Columns::of(table.topology()).space.graph.is_none() {
        return Err(needs_links(name));
    }
    table.options.linked = linked;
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
    let file = Document::parse(name, decode(name, bytes, &mut table.notes)?)?;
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
    if side.rtt.is_none() {
        // A link table has a use for the unit.
        let unit = options.unit.filter(|_| kind != Kind::Links && side.links.is_none());
        notes.extend(do_without_matrix(name, &TableOptions { unit, ..options.clone() })?);
    }
    let options = &TableOptions { measured: side.rtt.is_some(), ..options.clone() };
    let linked = &TableOptions { linked: true, ..options.clone() };
    let with = |options, notes| Context { name, options, notes };
    let mut network = match kind {
        Kind::Table => FileNetwork::new(parse_nodes(text, with(options, notes))?, None),
        Kind::Xml => graphml::read(&text, with(linked, notes))?,
        Kind::Links => {
            let rows = LinkTable::new(text, Context::new(name, options))?;
            let mut table = rows.nodes(linked)?;
            table.notes.extend(notes);
            let edges = rows.read(&mut table)?;
            FileNetwork::new(table, Some(Links { edges, ..Links::default() }))
        }
        Kind::Document => match Document::parse(name, text)? {
            file if nebulastream::is_topology(&file) => {
                nebulastream::read(file, with(linked, notes))?
            }
            file if nebulastream::is_fixed(&file) => {
                nebulastream::read_fixed(&file, with(options, notes))
                    .map_err(|it| file.locate(it))?
            }
            file => own::read(&file, side, with(options, notes))?,
        },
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
