//! The nodes of a network, their limits and their positions.

use std::collections::BTreeMap;

use crate::{
    Cells, Ids, Label, Labels, MAX_DIMENSIONS, MAX_ID_BYTES, MAX_LATENCY_MS, MAX_NODES, MAX_WEIGHT,
    NetworkLink, NodeId, Space, gather,
};

/// One node, for [`Topology::new`].
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    id: String,
    position: Vec<f64>,
    height_ms: f64,
    capacity: f64,
    weight: f64,
    slots: u32,
    labels: Vec<(String, String)>,
}

impl Node {
    /// A source of weight 1 without limits or position.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            position: Vec::new(),
            height_ms: 0.0,
            capacity: f64::INFINITY,
            weight: 1.0,
            slots: u32::MAX,
            labels: Vec::new(),
        }
    }

    /// Its coordinates in milliseconds. All nodes of a topology have equally many.
    #[must_use]
    pub fn at(self, position: impl Into<Vec<f64>>) -> Self {
        Self { position: position.into(), ..self }
    }

    /// Its text in a column such as `site`, `law` or `price`, for [`Requirements`](crate::Requirements).
    #[must_use]
    pub fn label(mut self, column: impl Into<String>, text: impl Into<String>) -> Self {
        self.labels.push((column.into(), text.into()));
        self
    }

    crate::setters! {
        /// The latency that it adds to every link that it is an end of.
        height_ms: f64,
        /// The most summed weight that it can receive.
        capacity: f64,
        /// The rate of its own stream. A node of weight 0 is no source.
        weight: f64,
        /// The most operators that it can run. A node with none cannot aggregate.
        slots: u32,
    }
}

/// Why some nodes do not make a topology.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum TopologyError {
    /// There is no node, or there are too many.
    #[error("a topology holds 1 to {MAX_NODES} nodes, not {0}")]
    Size(usize),
    /// The nodes have no coordinates, or too many.
    #[error("a node has 1 to {MAX_DIMENSIONS} coordinates, not {0}")]
    Dimensions(usize),
    /// Two nodes have the same id.
    #[error("the id {id:?} is used twice")]
    #[non_exhaustive]
    DuplicateId {
        /// The repeated id.
        id: String,
        /// The first node that has it.
        first: NodeId,
        /// The second node that has it.
        second: NodeId,
    },
    /// One of a node's values is out of range.
    #[error("node number {}: {problem}", node.index() + 1)]
    #[non_exhaustive]
    Value {
        /// The node at fault.
        node: NodeId,
        /// Which value is wrong, and what it must be.
        problem: String,
    },
}

/// A topology's storage, one column per property, for the crates that loop over millions of nodes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns {
    /// Names.
    pub ids: Ids,
    /// Positions.
    pub space: Space,
    /// The most summed weight that each node can receive; infinite when unlimited.
    pub capacity: Vec<f64>,
    /// The rate of each node's own stream.
    pub weight: Vec<f64>,
    /// The most operators on each node; `u32::MAX` when unlimited. Empty when all are unlimited.
    pub slots: Vec<u32>,
    /// The columns of text.
    pub labels: Labels,
}

impl Columns {
    /// The columns behind a topology.
    #[inline]
    pub fn of(topology: &Topology) -> &Self {
        &topology.0
    }

    /// The columns of a topology, to change them.
    pub fn from_topology(topology: Topology) -> Self {
        topology.0
    }

    /// The same topology with node `order[i]` as node `i`. It must have no links.
    pub fn reordered(&self, order: &[u32]) -> Topology {
        let ids = || {
            let mut ids = Ids::default();
            order.iter().for_each(|&node| ids.push(self.ids.get(node as usize)));
            ids
        };
        let others = || Self {
            ids: Ids::default(),
            space: self.space.gather(order),
            capacity: gather(&self.capacity, order),
            weight: gather(&self.weight, order),
            slots: gather(&self.slots, order),
            labels: self.labels.gather(order),
        };
        let (ids, others) = rayon::join(ids, others);
        Topology(Self { ids, ..others })
    }

    /// Whether a node has a slot for an aggregator.
    #[inline]
    pub fn has_slot(&self, node: usize) -> bool {
        self.slots.get(node) != Some(&0)
    }

    /// What a node sends when it is part of a tree: its weight, or one unit if it only relays.
    #[inline]
    pub fn sends(&self, node: usize) -> f64 {
        if self.weight[node] > 0.0 { self.weight[node] } else { 1.0 }
    }

    /// On links: whether a node that receives and sends so much passes it all on, and merges nothing.
    /// Where both would send the same, it forwards, which needs no slot and costs no time.
    pub fn forwards(&self, node: usize, received: f64, sent: f64) -> bool {
        let all = self.weight[node] + received;
        received > 0.0 && (sent - all).abs() <= (sent - self.sends(node)).abs() + 1e-9 * all
    }

    /// Checks every value. The columns must be equally long.
    pub fn into_topology(self) -> Result<Topology, TopologyError> {
        if !(1..=MAX_NODES).contains(&self.ids.len()) {
            return Err(TopologyError::Size(self.ids.len()));
        }
        if !(1..=MAX_DIMENSIONS).contains(&self.space.axes.len()) {
            return Err(TopologyError::Dimensions(self.space.axes.len()));
        }
        let (values, duplicate) =
            rayon::join(|| self.check_values(), || self.ids.first_duplicate());
        values?;
        match duplicate {
            Some((first, second)) => Err(TopologyError::DuplicateId {
                id: self.ids.get(first).to_owned(),
                first: NodeId::new(first as u32),
                second: NodeId::new(second as u32),
            }),
            None => Ok(Topology(self)),
        }
    }

    fn check_values(&self) -> Result<(), TopologyError> {
        if let Some(node) = self.ids.lengths().position(|it| !(1..=MAX_ID_BYTES).contains(&it)) {
            return Err(bad_value(node, format!("an id has 1 to {MAX_ID_BYTES} bytes")));
        }
        for axis in &self.space.axes {
            within("a coordinate", axis, -MAX_LATENCY_MS, MAX_LATENCY_MS)?;
        }
        within("a height", &self.space.height, 0.0, MAX_LATENCY_MS)?;
        within("a capacity", &self.capacity, 0.0, f64::INFINITY)?;
        within("a weight", &self.weight, 0.0, MAX_WEIGHT)
    }
}

fn bad_value(node: usize, problem: String) -> TopologyError {
    TopologyError::Value { node: NodeId::new(node as u32), problem }
}

fn within(what: &str, values: &[f64], low: f64, high: f64) -> Result<(), TopologyError> {
    let Some(node) = values.iter().position(|value| !(low..=high).contains(value)) else {
        return Ok(());
    };
    Err(bad_value(
        node,
        format!("{what} lies between {low:e} and {high:e}, not at {:?}", values[node]),
    ))
}

/// A network of nodes, whose latencies come from coordinates, from measurements or from links.
///
/// Methods that take a [`NodeId`] panic if it is not one of this topology's.
#[derive(Clone, Debug, PartialEq)]
pub struct Topology(Columns);

impl Topology {
    /// Builds a topology. Nodes keep their order.
    pub fn new(nodes: impl IntoIterator<Item = Node>) -> Result<Self, TopologyError> {
        let (mut columns, mut labels) = (Columns::default(), BTreeMap::<String, Cells>::new());
        for (index, node) in nodes.into_iter().enumerate() {
            let axes = &mut columns.space.axes;
            if index == 0 {
                axes.resize(node.position.len(), Vec::new());
            } else if node.position.len() != axes.len() {
                let (has, first) = (node.position.len(), axes.len());
                return Err(bad_value(
                    index,
                    format!("it has {has} coordinates, the first node {first}"),
                ));
            }
            axes.iter_mut().zip(node.position).for_each(|(axis, value)| axis.push(value));
            columns.ids.push(&node.id);
            columns.space.height.push(node.height_ms);
            columns.capacity.push(node.capacity);
            columns.weight.push(node.weight);
            columns.slots.push(node.slots);
            for (title, text) in node.labels {
                let cells = labels.entry(title.trim().to_lowercase()).or_default();
                cells.of_node.truncate(index);
                (cells.of_node.len()..index).for_each(|_| cells.push(""));
                cells.push(&text);
            }
        }
        for (title, mut cells) in labels {
            (cells.of_node.len()..columns.ids.len()).for_each(|_| cells.push(""));
            let is_site = title == "site";
            columns.labels.0.push(Label::new(title, is_site, move || cells));
        }
        if columns.space.height.iter().all(|&height| height == 0.0) {
            columns.space.height = Vec::new();
        }
        if columns.slots.iter().all(|&slots| slots == u32::MAX) {
            columns.slots = Vec::new();
        }
        columns.into_topology()
    }

    /// How many nodes there are.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.0.ids.len()
    }

    /// All nodes in order.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + use<> {
        (0..self.node_count() as u32).map(NodeId::new)
    }

    /// The node with this id. Takes time in proportion to the topology's size.
    pub fn find(&self, id: &str) -> Option<NodeId> {
        self.0.ids.iter().position(|other| other == id).map(|index| NodeId::new(index as u32))
    }

    /// A node's id.
    #[inline]
    pub fn id(&self, node: NodeId) -> &str {
        self.0.ids.get(node.index())
    }

    /// The most summed weight that a node can receive; infinite when it has no limit.
    pub fn capacity(&self, node: NodeId) -> f64 {
        self.0.capacity[node.index()]
    }

    /// The rate of a node's own stream.
    pub fn weight(&self, node: NodeId) -> f64 {
        self.0.weight[node.index()]
    }

    /// The most operators that a node can run, unless it has no limit.
    pub fn slots(&self, node: NodeId) -> Option<u32> {
        (!self.0.slots.is_empty()).then(|| self.0.slots[node.index()]).filter(|&it| it != u32::MAX)
    }

    /// A node's coordinates in milliseconds. Latitude and longitude have become a point in space.
    ///
    /// Beside measurements they are estimates, and on links they may all be 0.
    pub fn position(&self, node: NodeId) -> Vec<f64> {
        self.0.space.axes.iter().map(|axis| axis[node.index()]).collect()
    }

    /// The latency that a node adds to each of its links, where latencies follow from coordinates.
    pub fn height_ms(&self, node: NodeId) -> f64 {
        if self.0.space.height.is_empty() { 0.0 } else { self.0.space.height[node.index()] }
    }

    /// The only links that exist, unless every node reaches every other.
    pub fn links(&self) -> Option<impl ExactSizeIterator<Item = NetworkLink>> {
        Some(self.0.space.graph.as_ref()?.edges().iter().map(NetworkLink::of))
    }

    /// How long data takes from one node straight to another; an estimate where measurements lack.
    ///
    /// On links it is the shortest route, or infinity, and each call searches the whole network.
    pub fn latency_ms(&self, from: NodeId, to: NodeId) -> f64 {
        match &self.0.space.graph {
            _ if from == to => 0.0,
            Some(graph) => graph.latencies_to(to.index() as u32)[from.index()],
            None => self.0.space.latency_ms(from.index(), to.index()),
        }
    }
}
