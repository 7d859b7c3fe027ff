//! The steps from a topology's bytes and its side files to a scenario.

mod kind;

use tributary_model::{Columns, Message, Setting, message};
use tributary_text::decode::decode;
use tributary_text::document::Document;
use tributary_text::{ReadError, in_file};

use self::kind::Kind;
use crate::links::{LinkTable, Links};
use crate::nodes::{Fitted, do_without_matrix, parse_nodes, read_decoded};
use crate::scenario::workload::FileWorkload;
use crate::scenario::{Contents, FileNetwork, ScenarioFile, SideFiles, own};
use crate::{Placing, TableOptions, graphml, lookalikes, nebulastream};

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
    given.validate()?;
    let mut notes = Vec::new();
    let text = decode(name, bytes, &mut notes)?;
    let (kind, linked) = (kind::of(&text, given), side.links.is_some());
    let options = TableOptions { linked, ..given.clone() };
    let is_plain = kind == Kind::Table && !linked;
    let mut network = match is_plain {
        true if given.linked => return Err(needs_links(name)),
        true => {
            FileNetwork::new(read_decoded(name, text, side.rtt.take(), &options, notes, fit)?, None)
        }
        false => read_network(name, (kind, text), &mut side, &options, notes, fit)?,
    };
    if given.linked && !linked && (network.nebulastream.is_some() || kind == Kind::Xml) {
        let warning = message!(
            "the plan was made with a link table; {} FILE gives its figures again",
            Setting::Links
        );
        network.table.warnings.push(warning);
    }
    let FileNetwork { mut table, mut workload, usual_sink, nebulastream, .. } = network;
    if given.linked && Columns::of(table.topology()).space.graph.is_none() {
        return Err(needs_links(name));
    }
    table.options.linked = linked;
    if let Some((name, bytes)) = side.streams.take() {
        workload = workload.replaced_by(&name, bytes, &mut table, &mut side)?;
    } else if !is_plain && table.scenario.tiers.kinds.is_empty() {
        table.scenario.tiers = table.tiers(Vec::new())?;
    }
    let tiers = table.scenario.tiers.kinds.iter().map(|tier| &*tier.name);
    table.notes.extend(lookalikes::note(tiers, "tiers").map(Message::from));
    let FileWorkload { streams, sinks, tables, queries, connections } = workload;
    (table.scenario.streams, table.scenario.sinks, table.scenario.tables) =
        (streams, sinks, tables);
    Ok(ScenarioFile(Contents { table, queries, connections, nebulastream, usual_sink }))
}

fn needs_links(name: &str) -> ReadError {
    let problem = message!(
        "the plan was made on links, which neither it nor this file holds; \
                   give them again with {} FILE",
        Setting::Links
    );
    in_file(name, problem)
}

/// Reads what is more than a table of nodes or of measurements, and settles its latencies.
fn read_network(
    name: &str,
    (kind, text): (Kind, String),
    side: &mut SideFiles,
    options: &TableOptions,
    mut notes: Vec<Message>,
    fit: impl FnOnce(Placing) -> Fitted,
) -> Result<FileNetwork, ReadError> {
    if side.rtt.is_none() {
        // A link table has a use for the unit.
        let unit = options.unit.filter(|_| kind != Kind::Links && side.links.is_none());
        do_without_matrix(name, &TableOptions { unit, ..options.clone() }, &mut notes)?;
    }
    let options = &TableOptions { measured: side.rtt.is_some(), ..options.clone() };
    let linked = &TableOptions { linked: true, ..options.clone() };
    let mut network = match kind {
        Kind::Table => FileNetwork::new(parse_nodes(name, text, options, notes)?, None),
        Kind::Xml => graphml::read(name, &text, linked, notes)?,
        Kind::Links => {
            let rows = LinkTable::new(name, text, options, Vec::new())?;
            let mut table = rows.nodes(linked)?;
            let edges = rows.read(&table.names(), &mut notes)?;
            table.notes.extend(notes);
            FileNetwork::new(table, Some(Links { edges, ..Links::default() }))
        }
        Kind::Document => match Document::parse(name, text)? {
            file if nebulastream::is_topology(&file) => nebulastream::read(file, linked, notes)?,
            file if nebulastream::is_fixed(&file) => {
                nebulastream::read_fixed(&file, options, notes).map_err(|it| file.locate(it))?
            }
            file => own::read(&file, side, options, notes)?,
        },
    };
    if let Some((name, bytes)) = side.links.take() {
        add_link_table(&mut network, LinkTable::decode(&name, bytes, options)?, &name)?;
    }
    network.table = match (network.links.take(), side.rtt.take()) {
        (Some(_), Some(_)) => {
            let problem = message!(
                "a network has links or a matrix, not both; \
                           to give latencies to links, say {} FILE in place of {}",
                Setting::Links,
                Setting::Rtt
            );
            return Err(in_file(name, problem));
        }
        (Some(links), None) => links.connect(network.table)?,
        (None, Some(matrix)) => network.table.join(matrix, fit)?,
        (None, None) => network.table,
    };
    Ok(network)
}

fn add_link_table(network: &mut FileNetwork, rows: LinkTable, name: &str) -> Result<(), ReadError> {
    let (table, mut notes) = (&mut network.table, Vec::new());
    let edges = rows.read(&table.names(), &mut notes)?;
    table.notes.extend(notes);
    match &mut network.links {
        Some(links) => {
            let warning = links.take_figures(&edges, table);
            table
                .warnings
                .extend(warning.map(|warning| format!("{name}: {warning}")).map(Message::from));
        }
        None => network.links = Some(Links { edges, ..Links::default() }),
    }
    Ok(())
}
