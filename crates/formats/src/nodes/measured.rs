//! Joins nodes and measured latencies into a topology.

use std::sync::Arc;

use tributary_model::spelling::suggestion;
use tributary_model::wording::{count, counted, listed, quoted};
use tributary_model::{
    Columns, Measurements, Message, Node, NodeId, Rows, Setting, Space, Topology, message,
};
use tributary_text::{Fault, ReadError, in_file, is_json_list, read_error};

use super::{NodeTable, read};
use crate::matrix::{Content, identify};
use crate::{Context, Matrix, ReadAs, TableOptions};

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
    let mut context = Context::new(name, options);
    read_decoded(context.decode(bytes)?, rtt, context, fit)
}

/// As [`read_topology`], from text.
pub(crate) fn read_decoded(
    mut text: String,
    rtt: Option<Matrix>,
    mut context: Context,
    fit: impl FnOnce(Placing) -> Fitted,
) -> Result<NodeTable, ReadError> {
    let measured = &TableOptions { measured: true, ..context.options.clone() };
    if let Some(matrix) = rtt {
        return read::parse(text, Context { options: measured, ..context })?.join(matrix, fit);
    }
    if !is_json_list(&text) && !text.trim_start().starts_with('{') {
        let Content { form, text: same, could_be_pairs } = identify(text, &context, true);
        if form != ReadAs::Nodes {
            let (table, matrix) =
                matrix_alone(same, form, Context { options: measured, ..context })?;
            return table.join(matrix, fit);
        } else if could_be_pairs {
            let remedy = message!("if it is a list from,to,rtt, say {} pairs", Setting::ReadAs);
            context.notes.push(message!("read this as nodes; {}", remedy));
        }
        text = same;
    }
    parse_without_matrix(text, context)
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
    let topology = topology.map_err(|error| read_error(error.to_string()))?;
    let table = NodeTable::bare("the nodes", topology, options.clone()).join(matrix, fit)?;
    let warnings = table.warnings().to_vec();
    Ok((table.scenario.topology, warnings))
}

pub(super) fn parse_without_matrix(
    text: String,
    mut context: Context,
) -> Result<NodeTable, ReadError> {
    let notes = do_without_matrix(context.name, context.options)?;
    context.notes.extend(notes);
    read::parse(text, context)
}

/// Refuses options that need a matrix, and returns a note on each that means nothing without one.
pub(crate) fn do_without_matrix(
    name: &str,
    options: &TableOptions,
) -> Result<Vec<Message>, ReadError> {
    if options.measured {
        let problem =
            "the plan was made on measured latencies, which neither it nor this table holds";
        let remedy = message!("give them again with {} MATRIX", Setting::Rtt);
        return Err(in_file(name, message!("{problem}; {}", remedy)));
    }
    let settings = [
        (Setting::Unit, options.unit.is_some()),
        (Setting::RealZeros, options.real_zeros.is_some()),
        (Setting::SiteLatency, options.site_latency_ms.is_some()),
        (Setting::MeasuredOnly, options.measured_only.is_some()),
    ];
    let given = settings.into_iter().filter(|it| it.1);
    Ok(given.map(|it| message!("{} has no effect without {}", it.0, Setting::Rtt)).collect())
}

/// Reads a matrix that comes without a node table, and makes a node of each place.
fn matrix_alone(
    text: String,
    form: ReadAs,
    mut context: Context,
) -> Result<(NodeTable, Matrix), ReadError> {
    let Context { name, options, .. } = context;
    let doubt = message!("if it is a node table, say {} nodes", Setting::ReadAs);
    let note = message!("{name} holds latencies: made a node of each place; {}", doubt);
    context.notes.extend(options.read_as.is_none().then_some(note));
    let mut matrix = Matrix::read(text, form, context)?;
    let ids = Rows::of(&matrix.measurements).labels.clone();
    let mut notes = std::mem::take(&mut matrix.notes);
    notes.extend((!matrix.has_labels).then(|| "numbered the nodes from 0".into()));
    notes.extend(options.notes_on_defaults(|_| false, &[]));
    let nodes = Columns {
        space: Space { axes: vec![vec![0.0; ids.len()]], ..Space::default() },
        capacity: vec![options.capacity.unwrap_or(f64::INFINITY); ids.len()],
        weight: vec![options.weight.unwrap_or(1.0); ids.len()],
        ids,
        ..Columns::default()
    };
    let topology = nodes.into_topology().map_err(|error| in_file(name, error.to_string()))?;
    let table = NodeTable { notes, ..NodeTable::bare(name, topology, options.clone()) };
    Ok((table, Matrix { has_labels: true, ..matrix }))
}

impl NodeTable {
    /// Replaces the positions by measurements.
    pub(crate) fn join(
        mut self,
        mut matrix: Matrix,
        fit: impl FnOnce(Placing) -> Fitted,
    ) -> Result<Self, ReadError> {
        self.notes.extend(matrix.notes.drain(..).map(|it| message!("{}: {}", &matrix.name, it)));
        let place = if matrix.has_labels { self.by_label(&matrix)? } else { self.by_row(&matrix)? };
        let nodes =
            Columns { space: Space::default(), ..Columns::from_topology(self.scenario.topology) };
        self.history = matrix.history;
        (self.parts.pair_columns, self.parts.cells) = (matrix.has_columns, true);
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
        let (topology, warnings) = fit(placing).map_err(|it| in_file(&matrix.name, it))?;
        self.warnings.extend(warnings.into_iter().map(Message::from));
        self.scenario.topology = topology;
        Ok(self)
    }

    fn by_row(&mut self, matrix: &Matrix) -> Result<Vec<u32>, ReadError> {
        let (nodes, places) =
            (self.scenario.topology.node_count(), matrix.measurements.labels().count());
        if nodes != places {
            let (table, rows, nodes) = (&self.name, counted(places, "row"), counted(nodes, "node"));
            let problem = format!(
                "this matrix has no labels, so its rows are those of {table}; but it has {rows} \
                 for {nodes}; give it a header row of node ids or sites"
            );
            return Err(in_file(&matrix.name, problem));
        }
        self.notes.push(message!("matched {} to the nodes by row order", &matrix.name));
        Ok((0..nodes as u32).collect())
    }

    /// A node's own label counts before its site's, unless ids and sites use the same names.
    fn by_label(&mut self, matrix: &Matrix) -> Result<Vec<u32>, ReadError> {
        let labels = &Rows::of(&matrix.measurements).labels;
        let lookup = labels.lookup();
        let find = |label: &str| lookup.find(label).map(|place| place.index() as u32);
        let topology = &self.scenario.topology;
        let own: Vec<_> = topology.nodes().map(|node| find(topology.id(node))).collect();
        if let Some(place) = own.iter().copied().collect() {
            let reason = "every node has its own place in the matrix";
            let note = message!("{} has no effect: {reason}", Setting::SiteLatency);
            self.notes.extend(self.options.site_latency_ms.map(|_| note));
            return Ok(place);
        }
        let sites: Vec<_> = topology.nodes().map(|node| find(&self.site_of(node))).collect();
        let mut is_site = vec![false; labels.len()];
        sites.iter().flatten().for_each(|&place| is_site[place as usize] = true);
        let pairs = || own.iter().copied().zip(sites.iter().copied());
        let clashes = |(own, site): (u32, u32)| own != site && is_site[own as usize];
        let names_clash = pairs().filter_map(|(own, site)| own.zip(site)).any(clashes);
        let place: Vec<_> = pairs()
            .map(|(own, site)| if names_clash { site.or(own) } else { own.or(site) })
            .collect();
        if let Some(first) = place.iter().position(Option::is_none) {
            let strays = place.iter().filter(|it| it.is_none()).count();
            return Err(self.unmatched(NodeId::new(first as u32), strays, matrix));
        }
        let taken = "took nodes of one site to be 0 ms apart";
        let apart = message!(", and {taken}; {} MS changes that", Setting::SiteLatency);
        let apart = if self.options.site_latency_ms.is_none() { apart } else { Message::default() };
        self.notes.push(message!("matched {} to the nodes by their sites{}", &matrix.name, apart));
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
        let what = match (self.site, site.is_empty()) {
            (Some(_), false) => format!("the node {id} nor its site {}", named(&site)),
            (Some(_), true) => format!("the node {id}, which has no site"),
            (None, _) => format!("the node {id}"),
        };
        let remedy = message!("; if they are sites, say {} site=NAME", Setting::Column);
        let [strays, nodes] = [strays, self.scenario.topology.node_count()].map(count);
        let (name, all) = (&matrix.name, listed(labels()));
        let problem = message!(
            "{name} has no label for {what}; it lacks {strays} of the {nodes} nodes; its labels are {all}{}",
            if self.site.is_none() { remedy } else { Message::default() }
        );
        match self.source.as_deref() {
            Some((table, offsets)) => table.locate(Fault::in_row(offsets[node.index()], problem)),
            None => in_file(&self.name, problem),
        }
    }
}
