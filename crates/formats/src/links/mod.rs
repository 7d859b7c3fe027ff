//! Links between nodes: their table, and how any file's links become the network.

mod columns;
mod table;
mod write;

use std::sync::Arc;

use tributary_model::wording::{count, counted, quoted};
use tributary_model::{
    Columns, Edge, Graph, MAX_EDGES, MAX_LATENCY_MS, Message, Setting, Space, message,
};
use tributary_text::{ReadError, in_file};

pub(crate) use self::columns::{BOTH_WAYS, is_link_header, mbps_per_unit};
pub(crate) use self::table::{BANDWIDTH, Figure, LATENCY, LinkTable};
pub use self::write::write_link_table;
use crate::NodeTable;

/// The latency of a link of which nothing is known.
const USUAL_LATENCY_MS: f64 = 1.0;

/// Links as a file gives them.
#[derive(Default)]
pub(crate) struct Links {
    /// A figure that was left out is NaN.
    pub(crate) edges: Vec<Edge>,
    /// Whether a figure for one direction also holds for the other.
    pub(crate) is_undirected: bool,
    /// Whether a link that has neither a latency nor positions is like the others, rather than 1 ms.
    pub(crate) are_alike: bool,
}

/// A link without figures.
pub(crate) fn bare_edge(from: u32, to: u32) -> Edge {
    Edge { from, to, latency_ms: f64::NAN, bandwidth_mbps: f64::NAN }
}

/// Adds a link, and its reverse if it goes both ways.
#[inline]
pub(crate) fn push_link(edges: &mut Vec<Edge>, edge: Edge, both_ways: bool) {
    edges.push(edge);
    edges.extend(both_ways.then_some(Edge { from: edge.to, to: edge.from, ..edge }));
}

impl Links {
    /// Gives each link its reverse, unless that is listed.
    pub(crate) fn add_ways_back(&mut self) {
        let listed: foldhash::HashSet<_> = self.edges.iter().map(|it| (it.from, it.to)).collect();
        let back = self.edges.iter().map(|&it| Edge { from: it.to, to: it.from, ..it });
        let back: Vec<Edge> = back.filter(|it| !listed.contains(&(it.from, it.to))).collect();
        self.edges.extend(back);
        self.is_undirected = true;
    }

    /// Takes the figures of those `rows` that are links here. Returns a warning of the others.
    pub(crate) fn take_figures(&mut self, rows: &[Edge], table: &NodeTable) -> Option<String> {
        let mut given = foldhash::HashMap::<_, (Edge, bool)>::default();
        for row in rows {
            let merge = |(kept, _): &mut (Edge, bool)| {
                kept.latency_ms = kept.latency_ms.max(row.latency_ms);
                kept.bandwidth_mbps += row.bandwidth_mbps;
            };
            given.entry((row.from, row.to)).and_modify(merge).or_insert((*row, false));
        }
        if self.is_undirected {
            for row in rows {
                let figures = given[&(row.from, row.to)];
                given.entry((row.to, row.from)).or_insert(figures);
            }
        }
        for edge in &mut self.edges {
            let Some((row, is_taken)) = given.get_mut(&(edge.from, edge.to)) else { continue };
            if !row.latency_ms.is_nan() {
                edge.latency_ms = row.latency_ms;
            }
            if !row.bandwidth_mbps.is_nan() {
                // Parallel links add up, so the first takes the whole figure.
                edge.bandwidth_mbps = if *is_taken { 0.0 } else { row.bandwidth_mbps };
            }
            *is_taken = true;
        }
        let is_link = |ends| given.get(&ends).is_some_and(|it| it.1);
        let is_stray = |row: &&Edge| {
            let is_way_back =
                given.contains_key(&(row.to, row.from)) && is_link((row.to, row.from));
            !is_link((row.from, row.to)) && !is_way_back
        };
        let first = rows.iter().find(is_stray)?;
        let ids = &Columns::of(table.topology()).ids;
        let [from, to] = [first.from, first.to].map(|node| quoted(ids.get(node as usize)));
        let strays = counted(rows.iter().filter(is_stray).count(), "link");
        Some(format!("left out {strays} that {} does not have, such as {from} to {to}", table.name))
    }

    /// Fills in the missing figures, and makes these links the table's network.
    pub(crate) fn connect(mut self, mut table: NodeTable) -> Result<NodeTable, ReadError> {
        if self.edges.len() > MAX_EDGES {
            let problem = format!("a topology holds at most {} links", count(MAX_EDGES));
            return Err(in_file(&table.name, problem));
        }
        let (placed, speed) = (table.placed(), table.options.speed_km_per_ms());
        let mut nodes = Columns::from_topology(table.scenario.topology);
        let given = self.edges.len();
        self.edges.retain(|edge| edge.from != edge.to);
        let (loops, listed) = (given - self.edges.len(), self.edges.len());
        table.notes.extend(self.fill_by_distance(&nodes.space, &placed, speed));
        table.notes.extend(self.guess_latencies());
        if let Some(edge) = self.edges.iter().find(|edge| edge.latency_ms > MAX_LATENCY_MS) {
            let [from, to] = [edge.from, edge.to].map(|it| quoted(nodes.ids.get(it as usize)));
            let problem = format!("{from} and {to} are more than {MAX_LATENCY_MS:e} ms apart");
            return Err(in_file(&table.name, problem));
        }
        let unlimited = self.fill(|edge| &mut edge.bandwidth_mbps, f64::INFINITY);
        let graph = Graph::new(placed.len(), self.edges);
        let merged = listed - graph.edges().len();
        let parallel = "merged {} with a parallel one: their bandwidths add up, and the higher \
                        latency counts";
        for (links, what) in [
            (unlimited, "no bandwidth is given for {}: took it as unlimited"),
            (loops, "left out {} from a node to itself"),
            (merged, parallel),
        ] {
            table.notes.extend((links > 0).then(|| what.replace("{}", &one_way(links)).into()));
        }
        put_beside_neighbours(&mut nodes.space, &graph, placed);
        nodes.space.graph = Some(Arc::new(graph));
        table.scenario.topology =
            nodes.into_topology().map_err(|error| in_file(&table.name, error.to_string()))?;
        Ok(table)
    }

    /// Returns how many links lacked the figure.
    fn fill(&mut self, figure: fn(&mut Edge) -> &mut f64, usual: f64) -> usize {
        let gaps = self.edges.iter_mut().map(figure).filter(|it| it.is_nan());
        gaps.fold(0, |filled, gap| {
            *gap = usual;
            filled + 1
        })
    }

    /// Takes missing latencies from the positions of both ends, and returns a note if it did.
    fn fill_by_distance(&mut self, space: &Space, placed: &[bool], speed: f64) -> Option<Message> {
        let mut by_distance = 0;
        for edge in self.edges.iter_mut().filter(|edge| edge.latency_ms.is_nan()) {
            let (from, to) = (edge.from as usize, edge.to as usize);
            if placed[from] && placed[to] {
                edge.latency_ms = space.predicted_ms(from, to);
                by_distance += 1;
            }
        }
        let how = match space.globe_radius_ms {
            Some(_) => {
                message!("great circle at {speed} km per ms; {} N changes that", Setting::KmPerMs)
            }
            None => "distance between the ends".into(),
        };
        let links = one_way(by_distance);
        (by_distance > 0).then(|| message!("no latency is given for {links}: took the {}", how))
    }

    /// Gives a default to the links that still have no latency, and returns a note if there are any.
    fn guess_latencies(&mut self) -> Option<Message> {
        let known = self.edges.iter().map(|edge| edge.latency_ms).filter(|ms| !ms.is_nan());
        let mut known: Vec<f64> = known.take_while(|_| self.are_alike).collect();
        known.sort_unstable_by(f64::total_cmp);
        let median = known.get(known.len() / 2).copied();
        let guessed = self.fill(|edge| &mut edge.latency_ms, median.unwrap_or(USUAL_LATENCY_MS));
        let taken = match median {
            Some(ms) => format!("the median of the others, {ms:.2} ms"),
            None => format!("{USUAL_LATENCY_MS} ms"),
        };
        let (lack, links) =
            ("there is neither a latency nor a position at both ends", one_way(guessed));
        let note =
            message!("{lack} for {links}: took {taken}; {} FILE gives figures", Setting::Links);
        (guessed > 0).then_some(note)
    }
}

fn one_way(links: usize) -> String {
    counted(links, "one-way link")
}

/// On the map, a node without a position is amid the nearest linked nodes that have one.
fn put_beside_neighbours(space: &mut Space, graph: &Graph, mut placed: Vec<bool>) {
    let Some(anchor) = placed.iter().position(|&it| it).filter(|_| placed.contains(&false)) else {
        return;
    };
    let neighbours = |node: u32| {
        let later = graph.leaving(node).map(|it| graph.edges()[it as usize].to as usize);
        later.chain(graph.arriving(node).iter().map(|&it| graph.edges()[it as usize].from as usize))
    };
    let mut is_queued = placed.clone();
    let mut queue: std::collections::VecDeque<_> =
        (0..placed.len()).filter(|&it| placed[it]).collect();
    while let Some(node) = queue.pop_front() {
        if !placed[node] {
            let around: Vec<usize> = neighbours(node as u32).filter(|&it| placed[it]).collect();
            for axis in &mut space.axes {
                axis[node] = around.iter().map(|&it| axis[it]).sum::<f64>() / around.len() as f64;
            }
            placed[node] = true;
        }
        let is_new = |&other: &usize| !std::mem::replace(&mut is_queued[other], true);
        queue.extend(neighbours(node as u32).filter(is_new));
    }
    for node in (0..placed.len()).filter(|&node| !placed[node]) {
        space.axes.iter_mut().for_each(|axis| axis[node] = axis[anchor]);
    }
}
