//! A layered fog with links, a stream and a query.

use std::ops::RangeInclusive;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use tributary_model::query::{Column, DataType};
use tributary_model::{Graph, NodeId, Prices, Scenario, Sink, Source, Stream, Tier, Tiers};

use super::layers::{self, Layers, NAMES, SENSORS};
use super::{GenerateError, Generator, Random, Regime, limits, skewed_weight, uplinks};

const SQL: &str = "SELECT zone, AVG(value) AS mean FROM readings WHERE value > 20\n\
                   GROUP BY zone WINDOW TUMBLING(ts, SIZE 10 SEC) INTO results\n";
const COLUMNS: [(&str, DataType, Option<f64>); 4] = [
    ("ts", DataType::UInt64, None),
    ("zone", DataType::UInt32, Some(16.0)),
    ("value", DataType::Float64, None),
    ("battery", DataType::Float32, None),
];
/// Rows per second of a sensor, and of the slowest where rates are skewed.
const RATE: f64 = 100.0;
const SLOTS: [RangeInclusive<u32>; 5] = [32..=32, 8..=16, 4..=8, 1..=4, 0..=2];

/// Makes a fog of sensors, gateways, fog and cloud nodes and the node `sink`, and its query's SQL.
///
/// The raw stream fits along some routes. In the regimes `even` and `light` it does so twice, on
/// routes that share only the sink, and the gateway of a sensor that has just one. A sensor's weight
/// is its rate. The generator's shape does not matter.
pub fn fog_scenario(generator: &Generator) -> Result<(Scenario, &'static str), GenerateError> {
    let (sigma, regime) = (generator.checked_sigma()?, generator.regime);
    let (layers, mut random) = (layers::of(generator.nodes), Random::seed_from_u64(generator.seed));
    let mut nodes = layers::lay_out(&layers, &mut random);
    let mut links = uplinks::of(&layers, &nodes.space, &mut random);
    for (layer, slots) in layers.iter().zip(SLOTS) {
        nodes.slots.extend(layer.clone().map(|_| random.random_range(slots.clone())));
    }
    nodes.weight = vec![0.0; layers[SENSORS].start as usize];
    let factor = || if regime == Regime::Heavy { skewed_weight(&mut random) } else { 1.0 };
    let factors = std::iter::repeat_with(factor).take(layers[SENSORS].len());
    nodes.weight.extend(factors.map(|it| RATE * it));
    let row_bytes = COLUMNS.iter().map(|column| f64::from(column.1.bytes())).sum();
    limits::set((&mut nodes, &mut links), &layers, (regime, sigma), row_bytes, &mut random);
    nodes.space.graph = Some(Arc::new(Graph::new(generator.nodes, links.edges)));

    let source = |node| Source { node: NodeId::new(node), rate: nodes.weight[node as usize] };
    let column = |(name, data_type, distinct): (&str, _, _)| {
        let name = name.into();
        Column { name, data_type, nullable: false, distinct }
    };
    let stream = Stream {
        name: "readings".into(),
        schema: COLUMNS.map(column).into(),
        sources: layers[SENSORS].clone().map(source).collect(),
    };
    let scenario = Scenario {
        topology: nodes.into_topology().map_err(|error| GenerateError(error.to_string()))?,
        tiers: tiers(&layers),
        streams: vec![stream],
        sinks: vec![Sink { name: "results".into(), node: NodeId::new(0) }],
        tables: Vec::new(),
    };
    Ok((scenario, SQL))
}

/// A tier for each layer that has nodes. The sink is in the cloud.
fn tiers(layers: &Layers) -> Tiers {
    let mut tiers = Tiers { kinds: Vec::new(), of_node: vec![0] };
    for (number, layer) in layers.iter().enumerate().skip(1) {
        if number == 1 || !layer.is_empty() {
            let name = NAMES[number];
            tiers.kinds.push(Tier { name: name.into(), prices: Prices::usual(name) });
            tiers.of_node.resize(layer.end as usize, tiers.kinds.len() as u16 - 1);
        }
    }
    tiers
}

#[cfg(test)]
mod tests {
    use tributary_model::Columns;

    use super::*;

    /// Follows each sensor's nearest neighbours of one parity, with nothing from the generator.
    fn route(nodes: &Columns, sensor: u32, side: u32, tiers: &Tiers) -> Vec<u32> {
        let graph = nodes.space.graph.as_ref().unwrap();
        let step = |&number: &u32| {
            let at = graph.edges()[number as usize].to;
            next(nodes, at, side, tiers)
        };
        std::iter::successors(next(nodes, sensor, side, tiers), step).collect()
    }

    fn next(nodes: &Columns, from: u32, side: u32, tiers: &Tiers) -> Option<u32> {
        let graph = nodes.space.graph.as_ref().unwrap();
        graph.leaving(from).min_by_key(|&number| {
            let to = graph.edges()[number as usize].to as usize;
            let distance = nodes.space.predicted_ms(from as usize, to).to_bits();
            let is_off_side = to != 0 && to as u32 % 2 != side;
            (is_off_side, to == 0, std::cmp::Reverse(tiers.of_node[to]), distance)
        })
    }

    #[test]
    fn the_raw_stream_fits_and_twice_over_on_independent_routes_where_there_is_room() {
        for (count, seed) in (1..40).chain([300, 3000]).zip(0..) {
            for &regime in Regime::ALL {
                let generator = Generator::new(count).regime(regime).seed(seed);
                let (scenario, _) = fog_scenario(&generator).unwrap();
                assert_eq!(scenario, fog_scenario(&generator).unwrap().0);
                let nodes = Columns::of(&scenario.topology);
                let graph = nodes.space.graph.as_ref().unwrap();
                assert_eq!((nodes.ids.len(), nodes.ids.get(0)), (count, "sink"));
                let (mut received, mut sent) = (vec![0.0; count], vec![0.0; graph.edges().len()]);
                for source in &scenario.streams[0].sources {
                    let sensor = source.node.index() as u32;
                    let routes = [sensor % 2, 1 - sensor % 2]
                        .map(|side| route(nodes, sensor, side, &scenario.tiers));
                    let to = |&number: &u32| graph.edges()[number as usize].to;
                    let shared = routes[0]
                        .iter()
                        .filter(|it| routes[1].iter().any(|other| to(other) == to(it)));
                    assert!(shared.count() <= 1 + usize::from(graph.leaving(sensor).len() == 1));
                    let copies = 1 + usize::from(matches!(regime, Regime::Even | Regime::Light));
                    for number in routes[..copies].iter().flatten() {
                        received[to(number) as usize] += source.rate;
                        sent[*number as usize] += 24.0 * source.rate;
                    }
                    assert!(routes.iter().all(|route| route.last().map(to) == Some(0)));
                }
                assert!(received.iter().zip(&nodes.capacity).all(|(load, most)| load <= most));
                let mut links = sent.iter().zip(graph.edges());
                assert!(links.all(|(bytes, edge)| *bytes <= edge.bytes_per_s()));
            }
        }
    }
}
