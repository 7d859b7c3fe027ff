//! Coordinates for nodes that have only measured latencies.

use std::io::{self, Write};

use rayon::prelude::*;
use tributary_gpu::Gpu;
use tributary_model::wording::counted;
use tributary_model::{Columns, Measurements, NodeId, Rows, Topology};
use tributary_network::coordinates::{self, Accuracy, Backend, Cpu, EmbedOptions};

use crate::device::{CPU, Device, name_of, software_warning};

/// Why there are no coordinates.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct EmbedError(String);

/// A topology whose coordinates were fitted to measurements.
#[derive(Clone, Debug)]
pub struct Embedding {
    topology: Topology,
    accuracy: Option<Accuracy>,
    bad_nodes: Vec<NodeId>,
    warnings: Vec<String>,
    device: String,
}

/// Gives each label coordinates and a height, which predict the latencies that were not measured.
///
/// ```
/// use tributary::{EmbedOptions, Measurements, NodeId, embed, embed_into};
///
/// let pings = Measurements::new([("a", "b", 30.0), ("b", "c", 40.0), ("a", "c", 50.0)])?;
/// let first = embed(&pings, &EmbedOptions::new())?;
/// let (a, c, d) = (NodeId::new(0), NodeId::new(2), NodeId::new(3));
/// assert!((first.topology().latency_ms(a, c) - 50.0).abs() < 2.0);
///
/// let later = Measurements::new([("d", "a", 40.0), ("d", "b", 50.0), ("d", "c", 30.0)])?;
/// let second = embed_into(first.topology(), &later)?;
/// assert_eq!(second.topology().position(a), first.topology().position(a));
/// assert_eq!(second.topology().id(d), "d");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn embed(measurements: &Measurements, options: &EmbedOptions) -> Result<Embedding, EmbedError> {
    embed_on(Device::Cpu, measurements, options)
}

/// As [`embed`], with the descent on this device. [`Device::Auto`] is the CPU.
pub fn embed_on(
    device: Device,
    measurements: &Measurements,
    options: &EmbedOptions,
) -> Result<Embedding, EmbedError> {
    let gpu = (device == Device::Gpu).then(Gpu::shared).transpose().map_err(EmbedError)?;
    let backend = gpu.as_deref().map_or(&Cpu as &dyn Backend, |gpu| gpu);
    let mut fitted =
        coordinates::embed_on(backend, measurements, options, &|_| ()).map_err(EmbedError)?;
    fitted.warnings.extend(gpu.as_deref().and_then(software_warning));
    let ids = Rows::of(measurements).labels.clone();
    Ok(Embedding {
        topology: complete(Columns { ids, space: fitted.space, ..Columns::default() })?,
        accuracy: Some(fitted.accuracy),
        bad_nodes: fitted.suspects.iter().map(|suspect| NodeId::new(suspect.label)).collect(),
        warnings: fitted.warnings,
        device: gpu.as_deref().map_or(CPU.into(), name_of),
    })
}

/// Adds the labels that a topology lacks, after its own nodes, none of which moves.
///
/// Each is located from its measurements with nodes that have a position by then.
pub fn embed_into(
    topology: &Topology,
    measurements: &Measurements,
) -> Result<Embedding, EmbedError> {
    let mut nodes = Columns::of(topology).clone();
    if nodes.space.measured.is_some() {
        return Err(EmbedError("the topology has no coordinates of its own to add to".into()));
    }
    let (rows, lookup) = (Rows::of(measurements), Columns::of(topology).ids.lookup());
    let find = |label| lookup.find(label).map(|node| node.index() as u32);
    let mut node_of: Vec<Option<u32>> = rows.labels.iter().map(find).collect();
    let mut peers = vec![Vec::new(); node_of.len()];
    for (from, to, ms) in rows.pairs().filter(|pair| pair.2.is_finite()) {
        for (label, peer) in [(from as usize, to as usize), (to as usize, from as usize)] {
            peers[label].extend(node_of[label].is_none().then_some((peer, ms)));
        }
    }
    let loose = locate_all(&mut nodes, rows, &peers, &mut node_of)?;
    if let Some(label) = node_of.iter().position(Option::is_none) {
        return Err(EmbedError(format!(
            "{:?} cannot be located: no measurement leads from it to a node with coordinates, \
             such as {:?}",
            rows.labels.get(label),
            nodes.ids.get(0)
        )));
    }
    let warning = |&first: &usize| {
        let (count, id) = (counted(loose.len(), "new node"), rows.labels.get(first));
        format!("too few peers fix the position of {count}, such as {id:?}: it is partly a guess")
    };
    let warnings = loose.first().map(warning).into_iter().collect();
    Ok(Embedding {
        topology: complete(nodes)?,
        accuracy: None,
        bad_nodes: Vec::new(),
        warnings,
        device: CPU.into(),
    })
}

/// Locates new labels in waves, outwards from the known nodes. Returns those with too few peers.
fn locate_all(
    nodes: &mut Columns,
    rows: &Rows,
    peers: &[Vec<(usize, f64)>],
    node_of: &mut [Option<u32>],
) -> Result<Vec<usize>, EmbedError> {
    let unknowns = nodes.space.axes.len() + usize::from(!nodes.space.height.is_empty());
    let (mut wave, mut loose): (Vec<usize>, _) = ((0..peers.len()).collect(), Vec::new());
    while !wave.is_empty() {
        let locate = |&label: &usize| {
            let anchor = |&(peer, ms): &(usize, f64)| Some((node_of[peer]?, ms));
            let mut samples: Vec<_> = peers[label].iter().filter_map(anchor).collect();
            let found =
                (!samples.is_empty()).then(|| coordinates::locate(&nodes.space, &samples))?;
            samples.sort_by_key(|sample| sample.0);
            samples.dedup_by_key(|sample| sample.0);
            Some(found.map(|position| (label, position, samples.len())))
        };
        let found: Result<Vec<_>, _> = wave.par_iter().filter_map(locate).collect();
        wave.clear();
        for (label, (position, height_ms), anchors) in found.map_err(EmbedError)? {
            node_of[label] = Some(nodes.ids.len() as u32);
            nodes.ids.push(rows.labels.get(label));
            nodes.space.axes.iter_mut().zip(position).for_each(|(axis, value)| axis.push(value));
            if !nodes.space.height.is_empty() {
                nodes.space.height.push(height_ms);
            }
            loose.extend((anchors <= unknowns).then_some(label));
            wave.extend(peers[label].iter().map(|peer| peer.0));
        }
        wave.retain(|&label| node_of[label].is_none());
        wave.sort_unstable();
        wave.dedup();
    }
    Ok(loose)
}

/// Makes each node that has only a position a source without limits.
fn complete(mut nodes: Columns) -> Result<Topology, EmbedError> {
    let count = nodes.ids.len();
    nodes.capacity.resize(count, f64::INFINITY);
    nodes.weight.resize(count, 1.0);
    nodes.slots.resize(if nodes.slots.is_empty() { 0 } else { count }, u32::MAX);
    nodes.into_topology().map_err(|error| EmbedError(error.to_string()))
}

impl Embedding {
    /// The nodes. Those that were only labels have weight 1 and no limits.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// The device that ran the descent: `cpu`, or `gpu: ` and the adapter's name.
    pub fn device(&self) -> &str {
        &self.device
    }

    /// How well the coordinates predict. [`embed_into`] does not judge that.
    pub fn accuracy(&self) -> Option<&Accuracy> {
        self.accuracy.as_ref()
    }

    /// The nodes that report impossibly low latencies too often for chance, the worst first.
    pub fn bad_nodes(&self) -> &[NodeId] {
        &self.bad_nodes
    }

    /// What is not trusted or only guessed, one sentence each.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Writes a node table of ids, coordinates and heights.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        tributary_formats::write_positions(out, &self.topology)
    }
}
