//! Synthetic topologies, after the NEMO-SGD paper's section 4.1.

mod layers;
mod limits;
mod scenario;
mod uplinks;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use tributary_model::{Columns, MAX_NODES, Topology, named};

pub use self::scenario::fog_scenario;

/// How capacities and weights are distributed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Regime {
    /// Every capacity is 50 and every weight 1.
    Even,
    /// Log-normal capacities of mean 50; every weight is 1.
    #[default]
    Light,
    /// Log-normal capacities of mean 50, and log-normal weights from 1 to 50.
    Heavy,
    /// Log-normal capacities of mean 3, and 8 at the sink; every weight is 1.
    Tight,
}

/// How the nodes are laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// Gaussian clusters on a plane of 100 by 100 ms. Every node but the sink is a source.
    #[default]
    Blobs,
    /// A cloud sink, regional servers around it, gateways around those, and sensors around the
    /// gateways. Only the sensors are sources, and they cannot aggregate.
    Fog,
}

named!(Regime, "regime": Even = "even", Light = "light", Heavy = "heavy", Tight = "tight");
named!(Shape, "shape": Blobs = "blobs", Fog = "fog");

/// Makes a synthetic topology, whose sink is named `sink`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Generator {
    nodes: usize,
    regime: Regime,
    shape: Shape,
    seed: u64,
    capacity_sigma: Option<f64>,
}

/// Why a [`Generator`] cannot make its topology.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct GenerateError(String);

impl Generator {
    /// A topology of this many nodes, the sink included.
    pub fn new(nodes: usize) -> Self {
        let (regime, shape) = Default::default();
        Self { nodes, regime, shape, seed: 0, capacity_sigma: None }
    }

    /// Sets the distribution of capacities and weights.
    #[must_use]
    pub fn regime(self, regime: Regime) -> Self {
        Self { regime, ..self }
    }

    /// Sets the layout.
    #[must_use]
    pub fn shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    /// Sets the seed. One seed gives the same positions and sink in every regime.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Skews the capacities at a constant total: 0 makes them equal, the paper uses 1.4, 10 is the most.
    #[must_use]
    pub fn capacity_sigma(self, sigma: f64) -> Self {
        Self { capacity_sigma: Some(sigma), ..self }
    }

    /// The skew of the capacities, if it and the number of nodes are in range.
    fn checked_sigma(&self) -> Result<f64, GenerateError> {
        if !(1..=MAX_NODES).contains(&self.nodes) {
            let problem = format!("a topology holds 1 to {MAX_NODES} nodes, not {}", self.nodes);
            return Err(GenerateError(problem));
        }
        let sigma =
            self.capacity_sigma.unwrap_or(if self.regime == Regime::Even { 0.0 } else { 1.4 });
        if !(0.0..=10.0).contains(&sigma) {
            let problem = format!("the capacity sigma must lie between 0 and 10, not at {sigma}");
            return Err(GenerateError(problem));
        }
        Ok(sigma)
    }

    /// Makes the topology, which is one of coordinates in either shape.
    pub fn build(&self) -> Result<Topology, GenerateError> {
        let sigma = self.checked_sigma()?;
        let mut random = Random::seed_from_u64(self.seed);
        let mut columns = Columns::default();
        // The sink, and the end of the nodes that can aggregate.
        let (sink, receivers) = match self.shape {
            Shape::Blobs => (blobs(self.nodes, &mut columns, &mut random), self.nodes),
            Shape::Fog => (0, fog(self.nodes, &mut columns, &mut random)),
        };
        let (mean, at_sink) = if self.regime == Regime::Tight { (3, 8.0) } else { (50, 50.0) };
        let others = self.nodes - 1;
        columns.capacity = shares(receivers - 1, mean * others, sigma, &mut random);
        columns.capacity.insert(sink, at_sink);
        columns.capacity.resize(self.nodes, 0.0);
        let weight = |node: usize| match self.regime {
            _ if node == sink || (self.shape == Shape::Fog && node < receivers) => 0.0,
            Regime::Heavy => skewed_weight(&mut random),
            _ => 1.0,
        };
        columns.weight = (0..self.nodes).map(weight).collect();
        columns.into_topology().map_err(|error| GenerateError(error.to_string()))
    }
}

fn normal(random: &mut Random) -> f64 {
    random.sample(StandardNormal)
}

fn skewed_weight(random: &mut Random) -> f64 {
    (0.8 + 1.5 * normal(random)).exp().round().clamp(1.0, 50.0)
}

/// Whole log-normal shares of `total`. Rounding the running sum keeps the total exact.
fn shares(count: usize, total: usize, sigma: f64, random: &mut Random) -> Vec<f64> {
    let mut shares: Vec<f64> = (0..count).map(|_| (sigma * normal(random)).exp()).collect();
    let scale = total as f64 / shares.iter().sum::<f64>();
    let mut sum = 0.0f64;
    for share in &mut shares {
        let before = (sum * scale).round();
        sum += *share;
        *share = (sum * scale).round() - before;
    }
    shares
}

/// Adds a node at a normally distributed offset from `centre`, to four decimals.
fn scatter(columns: &mut Columns, id: &str, centre: [f64; 2], spread: f64, random: &mut Random) {
    columns.ids.push(id);
    columns.space.axes.resize(2, Vec::new());
    for (axis, centre) in columns.space.axes.iter_mut().zip(centre) {
        axis.push(((centre + spread * normal(random)) * 1e4).round() / 1e4 + 0.0);
    }
}

fn anywhere(random: &mut Random) -> [f64; 2] {
    [random.random_range(0.0..100.0), random.random_range(-50.0..50.0)]
}

/// Returns the sink.
fn blobs(nodes: usize, columns: &mut Columns, random: &mut Random) -> usize {
    let blobs: Vec<_> = (0..(nodes / 1000).max(40))
        .map(|_| (anywhere(random), random.random_range(0.5..5.3)))
        .collect();
    let sink = random.random_range(0..nodes);
    for node in 0..nodes {
        let (centre, spread) = blobs[random.random_range(0..blobs.len())];
        let id = if node == sink { "sink".to_owned() } else { format!("n{node}") };
        scatter(columns, &id, centre, spread, random);
    }
    sink
}

/// Returns how many nodes come before the sensors.
fn fog(nodes: usize, columns: &mut Columns, random: &mut Random) -> usize {
    let (regions, gateways) =
        if nodes < 4 { (0, 0) } else { (nodes.div_ceil(200), nodes.div_ceil(10)) };
    scatter(columns, "sink", [50.0, 0.0], 0.0, random);
    (0..regions).for_each(|number| {
        scatter(columns, &format!("region{number}"), anywhere(random), 0.0, random)
    });
    let mut around = |name: &str, count: usize, first: usize, hubs: usize, spread: f64| {
        for number in 0..count {
            let hub = if hubs == 0 { 0 } else { first + number % hubs };
            let centre = [0, 1].map(|axis| columns.space.axes[axis][hub]);
            scatter(columns, &format!("{name}{number}"), centre, spread, random);
        }
    };
    around("gateway", gateways, 1, regions, 6.0);
    around("sensor", nodes - 1 - regions - gateways, 1 + regions, gateways, 1.0);
    1 + regions + gateways
}
