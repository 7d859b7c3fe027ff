//! Each of the paper's policies wins on its own measure.

use tributary_model::{Columns, PlanMetrics};
use tributary_network::{Generator, Regime, fog_scenario};

use super::case::{Case, POLICIES};
use super::properties::{cases, fatal_by_removal};
use super::random::Dice;

const QUERIES: [&str; 4] = [
    "SELECT zone, AVG(value) AS mean FROM readings WHERE value > 20 GROUP BY zone WINDOW TUMBLING(ts, SIZE 10 SEC)",
    "SELECT * FROM readings WHERE value > 20",
    "SELECT zone, value * 2 AS doubled FROM readings WHERE battery > 1",
    "SELECT MEDIAN(value) AS middle FROM readings WINDOW SLIDING(ts, SIZE 4 SEC, ADVANCE BY 1 SEC)",
];

fn fog(seed: u64) -> Case {
    let mut dice = Dice::new(seed);
    let generator = Generator::new(10 + dice.below(50)).regime(dice.pick(Regime::ALL)).seed(seed);
    Case::of(fog_scenario(&generator).unwrap().0).with(dice.pick(&QUERIES))
}

/// Each policy's own, in their order, and nodes alone. Lower is better.
fn measures(metrics: &PlanMetrics) -> [f64; 6] {
    [
        metrics.latency_ms.mean,
        1.0 - metrics.failures.survived_share,
        1.0 / metrics.throughput_headroom,
        // Slots, and of equal plans the one on fewer nodes.
        metrics.slots_used as f64 + metrics.nodes_used as f64 / 1e6,
        metrics.energy_mw,
        metrics.nodes_used as f64,
    ]
}

#[test]
fn each_policy_is_best_on_its_own_measure() {
    let (count, mut wins, mut sums) = (cases(200), [0; 6], [[0.0; 6]; 5]);
    let owner = |measure: usize| if measure == 5 { 3 } else { measure };
    for seed in 0..count {
        let case = fog(seed);
        let figures =
            POLICIES[..5].iter().map(|it| measures(&case.place(it.0).metrics)).collect::<Vec<_>>();
        for measure in 0..6 {
            let least = figures.iter().map(|it| it[measure]).fold(f64::MAX, f64::min);
            wins[measure] += u64::from(figures[owner(measure)][measure] <= least * (1.0 + 1e-9));
            (0..5).for_each(|policy| {
                sums[policy][measure] += figures[policy][measure] / count as f64
            });
        }
    }
    println!(
        "latency, share of failures fatal, fullest link, slots, energy, nodes\nbest or tied {wins:?} of {count}"
    );
    POLICIES.iter().zip(sums).for_each(|(policy, means)| println!("{:<16}{means:9.3?}", policy.0));
    for measure in 0..6 {
        // Filtering once means sending raw rows, which need more nodes where capacities are tight.
        assert!(measure == 5 || 10 * wins[measure] >= 9 * count, "measure {measure}");
        assert!(
            sums.iter().all(|other| sums[owner(measure)][measure] <= other[measure] * (1.0 + 1e-9))
        );
    }
}

/// The inner nodes and links without which some source has no route at all.
pub(crate) fn cuts(case: &Case) -> usize {
    let graph = Columns::of(&case.scenario.topology).space.graph.clone().unwrap();
    let (sink, steps) = (case.jobs[0].sink.index() as u32, &case.jobs[0].query.steps);
    let streams = steps.iter().filter_map(|step| match step.operation {
        tributary_model::query::Operation::Source(stream) => {
            Some(&case.scenario.streams[stream].sources)
        }
        _ => None,
    });
    let sources: Vec<u32> = streams.flatten().map(|source| source.node.index() as u32).collect();
    let cuts = |is_gone: &dyn Fn(&tributary_model::Edge) -> bool| {
        let edges = graph.edges().iter().copied().filter(|edge| !is_gone(edge)).collect();
        let latency = tributary_model::Graph::new(graph.node_count(), edges).latencies_to(sink);
        sources.iter().any(|&source| latency[source as usize].is_infinite())
    };
    let inner =
        (0..graph.node_count() as u32).filter(|node| *node != sink && !sources.contains(node));
    inner.filter(|&node| cuts(&|edge| edge.to == node)).count()
        + graph.edges().iter().filter(|&gone| cuts(&|edge| edge == gone)).count()
}

#[test]
fn fault_tolerance_survives_every_failure_that_has_a_way_around() {
    let mut short = 0;
    for seed in 0..cases(100) {
        let mut dice = Dice::new(seed);
        let generator = Generator::new(10 + dice.below(50))
            .regime(dice.pick(&[Regime::Even, Regime::Light]))
            .seed(seed);
        let case = Case::of(fog_scenario(&generator).unwrap().0).with(dice.pick(&QUERIES));
        let judged = case.place("fault-tolerance");
        let avoidable = fatal_by_removal(&case, &judged.plan) - cuts(&case);
        let warning = format!("would not survive {avoidable} single");
        assert_eq!(
            avoidable > 0,
            judged.warnings.iter().any(|it| it.contains(&warning)),
            "seed {seed}"
        );
        short += u64::from(avoidable > 0);
    }
    // Fitting two copies into tight capacities is a packing problem, which the search may miss.
    println!("{short} of {} plans lack room for some copy", cases(100));
    assert!(short <= cases(100) / 200);
}

#[test]
fn fault_tolerance_does_so_on_any_graph_with_room() {
    for seed in 0..cases(300) {
        let mut dice = Dice::new(seed);
        let mut case = Case::of(dice.scenario(16)).with(dice.pick(&super::random::QUERIES));
        let mut nodes = Columns::from_topology(case.scenario.topology);
        let Some(graph) = nodes.space.graph.take() else { continue };
        let wide =
            graph.edges().iter().map(|&edge| tributary_model::Edge { bandwidth_mbps: 1e9, ..edge });
        nodes.space.graph =
            Some(tributary_model::Graph::new(graph.node_count(), wide.collect()).into());
        nodes.capacity.fill(f64::INFINITY);
        *nodes.slots.last_mut().unwrap() = 9;
        case.scenario.topology = nodes.into_topology().unwrap();
        if let Ok(judged) = case.attempt("fault-tolerance", None) {
            assert_eq!(
                fatal_by_removal(&case, &judged.plan),
                cuts(&case),
                "seed {seed}\n{}",
                case.sketch()
            );
        }
    }
}
