//! A synthetic fleet: sensors behind gateways, those behind fog nodes, and one cloud.

use std::fmt::Write;

use crate::commands::bench::rig::Rig;
use crate::failure::Failure;

/// Of a gateway, and of a fog node.
const CHILDREN: usize = 100;
/// A stream's sensors are behind so many gateways.
const SPREAD: usize = 10;

pub(super) struct Fleet {
    pub(super) sensors: usize,
    pub(super) streams: usize,
    pub(super) sensors_per_stream: usize,
    pub(super) has_links: bool,
}

impl Fleet {
    /// With at least so many nodes.
    pub(super) fn sensors_among(nodes: usize) -> usize {
        (nodes * CHILDREN / (CHILDREN + 1)).next_multiple_of(CHILDREN)
    }

    /// The number of a stream's sensor. Streams lie evenly over the fleet, and share no sensor while there are enough.
    pub(super) fn sensor(&self, stream: usize, at: usize) -> usize {
        let (place, block) = (
            stream * (self.sensors / self.streams).max(self.sensors_per_stream) + at,
            SPREAD * CHILDREN,
        );
        let within = place % self.sensors % block;
        let number = place % self.sensors - within + within % SPREAD * CHILDREN + within / SPREAD;
        if self.sensors.is_multiple_of(block) { number } else { place % self.sensors }
    }

    pub(super) fn gateway_of(sensor: usize) -> String {
        format!("g{}", sensor / CHILDREN)
    }

    pub(super) fn query(stream: usize, seconds: usize) -> String {
        format!(
            "SELECT start, kind, COUNT(*), AVG(value) FROM t{stream} GROUP BY kind WINDOW TUMBLING(ts, SIZE {seconds} SEC)"
        )
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = String> {
        let gateways = self.sensors.div_ceil(CHILDREN);
        let tiers = [('f', gateways.div_ceil(CHILDREN)), ('g', gateways), ('s', self.sensors)];
        tiers
            .into_iter()
            .flat_map(|(tier, count)| (0..count).map(move |it| format!("{tier}{it}")))
            .chain(["cloud".to_owned()])
    }

    /// A folder with its scenario.
    pub(super) fn rig(&self) -> Result<Rig, Failure> {
        let mut scenario = format!(
            "nodes: nodes.csv\n{}sinks: [{{name: out, node: cloud}}]\nstreams:\n",
            if self.has_links { "links: links.csv\n" } else { "" }
        );
        for stream in 0..self.streams {
            let nodes = Vec::from_iter(
                (0..self.sensors_per_stream).map(|at| format!("s{}", self.sensor(stream, at))),
            )
            .join(", ");
            let schema = "[{name: ts, type: timestamp}, {name: kind, type: uint8, distinct: 4}, {name: value, type: float64}]";
            writeln!(
                scenario,
                "  - {{name: t{stream}, schema: {schema}, sources: [{{node: [{nodes}], rate: 10}}]}}"
            )?;
        }
        let (mut nodes, mut links) =
            ("id,x,y,slots\n".to_owned(), "from,to,latency_ms\n".to_owned());
        let fogs = self.sensors.div_ceil(CHILDREN * CHILDREN);
        for id in self.ids() {
            let number: usize = id[1..].parse().unwrap_or(0);
            let (first, slots, parents) = match id.as_bytes()[0] {
                b's' => (number, "0", vec![(Self::gateway_of(number), 1 + number % 3)]),
                b'g' => {
                    (
                        number * CHILDREN,
                        "1000",
                        Vec::from_iter((0..fogs.min(2)).map(|it| {
                            (format!("f{}", (number / CHILDREN + it) % fogs), 5 + 4 * it)
                        })),
                    )
                }
                b'f' => (number * CHILDREN * CHILDREN, "100000", vec![("cloud".to_owned(), 20)]),
                _ => (self.sensors / 2, "1000000", Vec::new()),
            };
            let side = self.sensors.isqrt().max(1);
            writeln!(
                nodes,
                "{id},{},{},{slots}",
                (100 * (first % side) / side),
                (100 * (first / side) / side)
            )?;
            parents.iter().try_for_each(|(parent, ms)| writeln!(links, "{id},{parent},{ms}"))?;
        }
        let rig = Rig::new(&scenario)?;
        std::fs::write(rig.path("nodes.csv"), nodes)?;
        std::fs::write(rig.path("links.csv"), links)?;
        Ok(rig)
    }
}
