//! Joins nodes and measured latencies into a topology.

use std::sync::Arc;

use tributary_model::text::{count, counted};
use tributary_model::{Columns, Measurements, Node, NodeId, Rows, Space, Topology};

use super::{NodeTable, ReadAs, TableOptions, read};
use crate::error::{Fault, listed, quoted};
use crate::matrix::{Content, identify};
use crate::spelling::suggestion;
use crate::{Matrix, ReadError, encoding};

/// Nodes at the places of a matrix, which still lack coordinates to estimate by.
#[derive(Debug)]
pub struct Placing {
    /// The nodes, without positions.
    pub nodes: Columns,
    /// Each node's place among the labels.
    pub place: Vec<u32>,
    /// The latencies between places.
    pub measurements: Arc<Measurements>,
    /// The latency between two nodes at one place.
    pub site_latency_ms: f64,
    /// Whether links that were not measured are forbidden.
    pub measured_only: bool,
}

/// A topology and the warnings about its measurements, or why there is none.
pub(crate) type Fitted = Result<(Topology, Vec<String>), String>;

/// Reads a node table, with the latencies of `rtt` if there is one, or a matrix alone.
///
/// `fit` gives measured nodes their coordinates, which takes more than this crate knows.
pub fn read_topology(
    name: &str,
    bytes: Vec<u8>,
    rtt: Option<Matrix>,
    options: &TableOptions,
    fit: impl FnOnce(Placing) -> Fitted,
) -> Result<NodeTable, ReadError> {
    options.validate()?;
    let mut notes = Vec::new();
    let text = encoding::decode(name, bytes, &mut notes)?;
    read_decoded(name, text, rtt, options, notes, fit)
}

/// As [`read_topology`], from text.
pub(crate) fn read_decoded(
    name: &str,
    mut text: String,
    rtt: Option<Matrix>,
    options: &TableOptions,
    mut notes: Vec<String>,
    fit: impl FnOnce(Placing) -> Fitted,
) -> Result<NodeTable, ReadError> {
    let measured = TableOptions { measured: true, ..options.clone() };
    if let Some(matrix) = rtt {
        return read::parse(name, text, &measured, notes)?.join(matrix, fit);
    }
    if !encoding::is_json_list(&text) && !text.trim_start().starts_with('{') {
        let Content { form, text: same, could_be_pairs } = identify(name, text, options, true);
        if form != ReadAs::Nodes {
            let (table, matrix) = matrix_alone(name, same, form, measured, notes)?;
            return table.join(matrix, fit);
        } else if could_be_pairs {
            notes.push(
                "read this as nodes; if it is a list from,to,rtt, say --read-as pairs".into(),
            );
        }
        text = same;
    }
    parse_without_matrix(name, text, options, notes)
}

/// Gives nodes the latencies between the places that their ids name. Also returns warnings.
pub fn measured_topology(
    nodes: impl IntoIterator<Item = Node>,
    matrix: Matrix,
    options: &TableOptions,
    fit: impl FnOnce(Placing) -> Fitted,
) -> Result<(Topology, Vec<String>), ReadError> {
    options.validate()?;
    let topology = Topology::new(nodes.into_iter().map(|node| node.at([0.0])));
    let topology = topology.map_err(|error| ReadError::new(error.to_string()))?;
    let table = NodeTable::bare("the nodes", topology, options.clone()).join(matrix, fit)?;
    Ok((table.scenario.topology, table.warnings))
}

pub(super) fn parse_without_matrix(
    name: &str,
    text: String,
    options: &TableOptions,
    mut notes: Vec<String>,
) -> Result<NodeTable, ReadError> {
    do_without_matrix(name, options, &mut notes)?;
    read::parse(name, text, options, notes)
}

/// Refuses options that need a matrix, and notes those that mean nothing without one.
pub(crate) fn do_without_matrix(
    name: &str,
    options: &TableOptions,
    notes: &mut Vec<String>,
) -> Result<(), ReadError> {
    if options.measured {
        let problem = "the plan was made on measured latencies, which neither it nor this table \
                       holds; give them again with --rtt MATRIX";
        return Err(ReadError::in_file(name, problem));
    }
    for (flag, is_given) in [
        ("--unit", options.unit.is_some()),
        ("--real-zeros", options.real_zeros.is_some()),
        ("--site-latency", options.site_latency_ms.is_some()),
        ("--measured-only", options.measured_only.is_some()),
    ] {
        notes.extend(is_given.then(|| format!("{flag} has no effect without --rtt")));
    }
    Ok(())
}

/// A node for each place.
fn matrix_alone(
    name: &str,
    text: String,
    form: ReadAs,
    options: TableOptions,
    mut notes: Vec<String>,
) -> Result<(NodeTable, Matrix), ReadError> {
    let is_guess = options.read_as.is_none();
    let doubt = "if it is a node table, say --read-as nodes";
    notes.extend(
        is_guess.then(|| format!("{name} holds latencies: made a node of each place; {doubt}")),
    );
    let mut matrix = Matrix::read(name, text, form, &options, notes)?;
    let ids = Rows::of(&matrix.measurements).labels.clone();
    let mut notes = std::mem::take(&mut matrix.notes);
    notes.extend((!matrix.has_labels).then(|| "numbered the nodes from 0".into()));
    notes.extend(
        options
            .capacity
            .is_none()
            .then(|| "took every capacity as unlimited; --capacity N changes that".into()),
    );
    notes.extend(
        options.weight.is_none().then(|| "took every weight as 1; --weight N changes that".into()),
    );
    let nodes = Columns {
        space: Space { axes: vec![vec![0.0; ids.len()]], ..Space::default() },
        capacity: vec![options.capacity.unwrap_or(f64::INFINITY); ids.len()],
        weight: vec![options.weight.unwrap_or(1.0); ids.len()],
        slots: Vec::new(),
        ids,
    };
    let topology = nodes.into_topology().map_err(|error| ReadError::in_file(name, error))?;
    let table = NodeTable { notes, ..NodeTable::bare(name, topology, options) };
    Ok((table, Matrix { has_labels: true, ..matrix }))
}

impl NodeTable {
    /// Replaces the positions by measurements.
    pub(crate) fn join(
        mut self,
        mut matrix: Matrix,
        fit: impl FnOnce(Placing) -> Fitted,
    ) -> Result<Self, ReadError> {
        self.notes.extend(matrix.notes.drain(..).map(|it| format!("{}: {it}", matrix.name)));
        let place = if matrix.has_labels { self.by_label(&matrix)? } else { self.by_row(&matrix)? };
        let nodes =
            Columns { space: Space::default(), ..Columns::from_topology(self.scenario.topology) };
        let measurements = match matrix.has_labels {
            true => matrix.measurements,
            false => Rows::relabel(matrix.measurements, nodes.ids.clone()),
        };
        let placing = Placing {
            nodes,
            place,
            measurements: Arc::new(measurements),
            site_latency_ms: self.options.site_latency_ms.unwrap_or(0.0),
            measured_only: self.options.measured_only == Some(true),
        };
        let (topology, warnings) =
            fit(placing).map_err(|it| ReadError::in_file(&matrix.name, it))?;
        self.warnings.extend(warnings);
        self.scenario.topology = topology;
        Ok(self)
    }

    fn by_row(&mut self, matrix: &Matrix) -> Result<Vec<u32>, ReadError> {
        let (nodes, places) =
            (self.scenario.topology.node_count(), matrix.measurements.labels().count());
        if nodes != places {
            let problem = format!(
                "this matrix has no labels, so its rows are those of {}; but it has {} for {}; \
                 give it a header row of node ids or sites",
                self.name,
                counted(places, "row"),
                counted(nodes, "node")
            );
            return Err(ReadError::in_file(&matrix.name, problem));
        }
        self.notes.push(format!("matched {} to the nodes by row order", matrix.name));
        Ok((0..nodes as u32).collect())
    }

    /// A node's own label counts before its site's, unless ids and sites use the same names.
    fn by_label(&mut self, matrix: &Matrix) -> Result<Vec<u32>, ReadError> {
        let labels = &Rows::of(&matrix.measurements).labels;
        let lookup = labels.lookup();
        let find = |label: &str| lookup.find(label).map(|place| place.index() as u32);
        let own: Vec<_> = self
            .scenario
            .topology
            .nodes()
            .map(|node| find(self.scenario.topology.id(node)))
            .collect();
        if let Some(place) = own.iter().copied().collect() {
            self.notes.extend(self.options.site_latency_ms.map(|_| {
                "--site-latency has no effect: every node has its own place in the matrix".into()
            }));
            return Ok(place);
        }
        let sites: Vec<_> =
            self.scenario.topology.nodes().map(|node| find(&self.site_of(node))).collect();
        let mut is_site = vec![false; labels.len()];
        sites.iter().flatten().for_each(|&place| is_site[place as usize] = true);
        let pairs = || own.iter().copied().zip(sites.iter().copied());
        let names_clash = pairs().any(
            |it| matches!(it, (Some(own), Some(site)) if own != site && is_site[own as usize]),
        );
        let place: Vec<_> = pairs()
            .map(|(own, site)| if names_clash { site.or(own) } else { own.or(site) })
            .collect();
        if let Some(first) = place.iter().position(Option::is_none) {
            let strays = place.iter().filter(|it| it.is_none()).count();
            return Err(self.unmatched(NodeId::new(first as u32), strays, matrix));
        }
        let apart = match self.options.site_latency_ms {
            None => ", and took nodes of one site to be 0 ms apart; --site-latency MS changes that",
            Some(_) => "",
        };
        self.notes.push(format!("matched {} to the nodes by their sites{apart}", matrix.name));
        Ok(place.into_iter().flatten().collect())
    }

    /// Empty if the node has none.
    fn site_of(&self, node: NodeId) -> String {
        self.site.map(|site| self.text(node, site)).unwrap_or_default()
    }

    fn unmatched(&self, node: NodeId, strays: usize, matrix: &Matrix) -> ReadError {
        let labels = || matrix.measurements.labels();
        let named = |name: &str| format!("{}{}", quoted(name), suggestion(name, labels()));
        let (id, site) = (named(self.scenario.topology.id(node)), self.site_of(node));
        let (what, remedy) = match (self.site, site.is_empty()) {
            (Some(_), false) => (format!("the node {id} nor its site {}", named(&site)), ""),
            (Some(_), true) => (format!("the node {id}, which has no site"), ""),
            (None, _) => (format!("the node {id}"), "; if they are sites, say --column site=NAME"),
        };
        let nodes = count(self.scenario.topology.node_count());
        let problem = format!(
            "{} has no label for {what}; it lacks {} of the {nodes} nodes; its labels are {}{remedy}",
            matrix.name,
            count(strays),
            listed(labels())
        );
        match &self.source {
            Some((table, offsets)) => table.locate(Fault::in_row(offsets[node.index()], problem)),
            None => ReadError::in_file(&self.name, problem),
        }
    }
}
