//! The nodes of a network, which come, go and change. A node that left keeps its number.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use tributary_model::{Cells, Columns, Correction, Labels, Measured, Space, Topology};

use super::links::Links;

/// All that a change can set of a node.
#[derive(Clone, Debug)]
pub struct Record {
    /// Whether the node has not left.
    pub is_present: bool,
    /// Its coordinates.
    pub position: Vec<f64>,
    /// The latency of its access link.
    pub height_ms: f64,
    /// The most load that it may receive.
    pub capacity: f64,
    /// The load of its own stream.
    pub weight: f64,
    /// How many operators it may run.
    pub slots: u32,
    /// Its place among the measurements, if there are any.
    pub place: u32,
    /// Its text in each column of text.
    pub labels: Vec<String>,
}

/// A topology whose nodes can be changed one at a time.
#[derive(Clone, Debug)]
pub struct Network {
    /// Every node that is or was present.
    pub nodes: Columns,
    is_present: Vec<bool>,
    /// How many nodes are present.
    pub present: usize,
    hasher: RandomState,
    by_id: HashTable<u32>,
    /// With measurements: the nodes that are or ever were at each place.
    pub at_place: Vec<Vec<u32>>,
    /// On links: how they differ from those of `nodes`.
    pub(super) links: Option<Links>,
    /// The cells of the columns of text, in place of those of `nodes`.
    labels: Vec<Cells>,
}

impl Network {
    /// Starts with all nodes present.
    pub fn new(topology: Topology) -> Self {
        let nodes = Columns::from_topology(topology);
        let count = nodes.ids.len();
        let mut network = Self {
            is_present: vec![true; count],
            present: count,
            hasher: RandomState::default(),
            by_id: HashTable::with_capacity(count),
            at_place: Vec::new(),
            links: nodes.space.graph.clone().map(Links::new),
            labels: nodes.labels.0.iter().map(|label| label.cells().clone()).collect(),
            nodes,
        };
        (0..count as u32).for_each(|node| network.enrol(node));
        if let Some(measured) = &network.nodes.space.measured {
            network.at_place.resize(measured.island.len(), Vec::new());
            for (&place, node) in measured.place.iter().zip(0..) {
                network.at_place[place as usize].push(node);
            }
        }
        network
    }

    /// How many numbers are taken.
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.is_present.len()
    }

    /// A node's id.
    pub fn id(&self, node: u32) -> &str {
        self.nodes.ids.get(node as usize)
    }

    /// Whether the node has not left.
    pub fn is_present(&self, node: u32) -> bool {
        self.is_present[node as usize]
    }

    /// The nodes that are present.
    pub fn all(&self) -> impl Iterator<Item = u32> + Clone {
        (0..self.len() as u32).filter(|&node| self.is_present(node))
    }

    /// The measured latencies, if there are any.
    pub fn measured(&self) -> Option<&Measured> {
        self.nodes.space.measured.as_deref()
    }

    /// The same, to change them.
    pub fn measured_mut(&mut self) -> Option<&mut Measured> {
        self.nodes.space.measured.as_mut().map(Arc::make_mut)
    }

    /// The number that this id has or had.
    pub fn number(&self, id: &str) -> Option<u32> {
        self.by_id.find(self.hasher.hash_one(id), |&node| self.id(node) == id).copied()
    }

    /// The present node with this id.
    pub fn find(&self, id: &str) -> Option<u32> {
        self.number(id).filter(|&node| self.is_present(node))
    }

    /// Allocates a node number for a new id. The node is absent until it is written.
    pub fn reserve(&mut self, id: &str) -> u32 {
        let node = self.len() as u32;
        self.is_present.push(false);
        self.nodes.ids.push(id);
        self.nodes.space.axes.iter_mut().for_each(|axis| axis.push(0.0));
        self.nodes.capacity.push(0.0);
        self.nodes.weight.push(0.0);
        self.labels.iter_mut().for_each(|cells| cells.push(""));
        set_sparse(&mut self.nodes.space.height, node + 1, node, 0.0, 0.0);
        set_sparse(&mut self.nodes.slots, node + 1, node, u32::MAX, u32::MAX);
        if let Some(measured) = self.measured_mut() {
            measured.place.push(0);
        }
        self.enrol(node);
        node
    }

    /// Its coordinates.
    pub fn position(&self, node: u32) -> Vec<f64> {
        self.nodes.space.axes.iter().map(|axis| axis[node as usize]).collect()
    }

    /// A copy of a node's values.
    pub fn read(&self, node: u32) -> Record {
        let (nodes, at) = (&self.nodes, node as usize);
        Record {
            is_present: self.is_present[at],
            position: self.position(node),
            height_ms: nodes.space.height.get(at).copied().unwrap_or(0.0),
            capacity: nodes.capacity[at],
            weight: nodes.weight[at],
            slots: nodes.slots.get(at).copied().unwrap_or(u32::MAX),
            place: self.measured().map_or(0, |measured| measured.place[at]),
            labels: self.labels.iter().map(|cells| cells.text(at).to_owned()).collect(),
        }
    }

    /// Sets a node's values.
    pub fn write(&mut self, node: u32, record: &Record) {
        let (at, count) = (node as usize, self.len() as u32);
        self.present =
            self.present + usize::from(record.is_present) - usize::from(self.is_present[at]);
        self.is_present[at] = record.is_present;
        for (cells, text) in self.labels.iter_mut().zip(&record.labels) {
            cells.of_node[at] = cells.number(text);
        }
        let nodes = &mut self.nodes;
        for (axis, &value) in nodes.space.axes.iter_mut().zip(&record.position) {
            axis[at] = value;
        }
        (nodes.capacity[at], nodes.weight[at]) = (record.capacity, record.weight);
        set_sparse(&mut nodes.space.height, count, node, record.height_ms, 0.0);
        set_sparse(&mut nodes.slots, count, node, record.slots, u32::MAX);
        if let Some(measured) = self.measured_mut() {
            measured.place[at] = record.place;
            let place = record.place as usize;
            self.at_place.resize(self.at_place.len().max(place + 1), Vec::new());
            if record.is_present && !self.at_place[place].contains(&node) {
                self.at_place[place].push(node);
            }
        }
    }

    /// Replaces the measurement between two places, and returns the correction that it had.
    pub fn correct(&mut self, places: (u32, u32), to: Option<Correction>) -> Option<Correction> {
        let corrections = &mut self.measured_mut()?.corrections;
        match to {
            Some(correction) => corrections.insert(places, correction),
            None => corrections.remove(&places),
        }
    }

    /// Each present node's number in the [topology](Self::topology).
    pub fn final_numbers(&self) -> Vec<u32> {
        let mut numbers = vec![0; self.len()];
        self.all().zip(0..).for_each(|(node, number)| numbers[node as usize] = number);
        numbers
    }

    /// The nodes that are present, in order, as a topology.
    pub fn topology(&self) -> Topology {
        let (all, nodes) = (self.all().collect::<Vec<u32>>(), &self.nodes);
        fn keep<T: Copy>(column: &[T], all: &[u32]) -> Vec<T> {
            all.iter().filter_map(|&node| column.get(node as usize).copied()).collect()
        }
        let measured = |measured: &Measured| {
            Arc::new(Measured { place: keep(&measured.place, &all), ..measured.clone() })
        };
        let mut columns = Columns {
            space: Space {
                axes: nodes.space.axes.iter().map(|axis| keep(axis, &all)).collect(),
                height: keep(&nodes.space.height, &all),
                globe_radius_ms: nodes.space.globe_radius_ms,
                measured: self.measured().map(measured),
                graph: self.links.as_ref().map(|it| it.graph(all.len(), &self.final_numbers())),
            },
            capacity: keep(&nodes.capacity, &all),
            weight: keep(&nodes.weight, &all),
            slots: keep(&nodes.slots, &all),
            labels: Labels(
                nodes
                    .labels
                    .0
                    .iter()
                    .zip(&self.labels)
                    .map(|it| it.0.with(it.1.gather(&all)))
                    .collect(),
            ),
            ..Columns::default()
        };
        if columns.space.height.iter().all(|&height| height == 0.0) {
            columns.space.height = Vec::new();
        }
        if columns.slots.iter().all(|&slots| slots == u32::MAX) {
            columns.slots = Vec::new();
        }
        all.iter().for_each(|&node| columns.ids.push(self.id(node)));
        columns.into_topology().expect("every change was checked as it came")
    }

    fn enrol(&mut self, node: u32) {
        let (ids, hasher) = (&self.nodes.ids, &self.hasher);
        let hash = |&node: &u32| hasher.hash_one(ids.get(node as usize));
        self.by_id.insert_unique(hash(&node), node, hash);
    }
}

/// Sets an entry of a column that stays empty for as long as all `count` have the usual value.
fn set_sparse<T: Copy + PartialEq>(column: &mut Vec<T>, count: u32, node: u32, value: T, usual: T) {
    if value != usual || !column.is_empty() {
        column.resize(count as usize, usual);
        column[node as usize] = value;
    }
}
