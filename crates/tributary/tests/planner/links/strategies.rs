//! Every strategy against the judge, and `wedge` and `optimal` against trying every tree.

use tributary::{
    Effort, Limits, Node, NodeId, PlaceError, PlaceOptions, Refusal, Strategy, Topology, Tree,
    TreeLink, check, place,
};
use tributary_model::Columns;

use super::random::Dice;
use super::{SINK, linked};

/// The tree in which each node has this parent, if any, and merges or forwards. None for a cycle.
fn tree_of(nodes: &Columns, choices: &[Option<(usize, bool)>]) -> Option<Tree> {
    let mut received = vec![0.0; choices.len()];
    let sends = |node: usize, received: f64| match choices[node] {
        Some((_, true)) if received > 0.0 => nodes.sends(node),
        _ => nodes.weight[node] + received,
    };
    for _ in 0..=choices.len() {
        let mut next = vec![0.0; choices.len()];
        let mut links = Vec::new();
        for (node, &choice) in choices.iter().enumerate() {
            let load = sends(node, received[node]);
            let Some((parent, _)) = choice.filter(|_| load > 0.0) else { continue };
            next[parent] += load;
            links.push(TreeLink::new(NodeId::new(node as u32), NodeId::new(parent as u32), load));
        }
        if std::mem::replace(&mut received, next) == received {
            return Some(Tree::new(SINK, links));
        }
    }
    None
}

/// The least mean latency of any valid tree of whole streams, by the judge alone.
fn least_mean_ms(topology: &Topology, limits: &Limits) -> Option<f64> {
    let nodes = Columns::of(topology);
    let graph = nodes.space.graph.as_ref().unwrap();
    let options = |node: u32| -> Vec<Option<(usize, bool)>> {
        let may_merge = nodes.has_slot(node as usize) && !graph.arriving(node).is_empty();
        let roles = |link: u32| {
            [false, true].map(|merges| (graph.edges()[link as usize].to as usize, merges))
        };
        let all = graph.leaving(node).filter(|_| node > 0).flat_map(roles);
        let all: Vec<_> = all.filter(|choice| may_merge || !choice.1).map(Some).collect();
        if all.is_empty() { vec![None] } else { all }
    };
    let options: Vec<_> = (0..nodes.ids.len() as u32).map(options).collect();
    let mean_ms = |mut code: usize| {
        let mut pick = |all: &Vec<_>| {
            let at = code % all.len();
            code /= all.len();
            all[at]
        };
        let tree = tree_of(nodes, &options.iter().map(&mut pick).collect::<Vec<_>>())?;
        let report = check(topology, &tree, limits);
        report.metrics().filter(|_| report.is_valid()).map(|metrics| metrics.latency_ms.mean)
    };
    (0..options.iter().map(Vec::len).product()).filter_map(mean_ms).reduce(f64::min)
}

fn mean_ms(topology: &Topology, options: &PlaceOptions) -> Result<f64, Refusal> {
    match place(topology, SINK, options) {
        Ok(placement) => Ok(placement.metrics().latency_ms.mean),
        Err(PlaceError::Refused(refusal)) => Err(refusal),
        Err(error) => panic!("{error}: {options:?} on {topology:?}"),
    }
}

/// The judge hands parts of its work to rayon's threads, which is slow from outside of them.
fn on_the_pool(test: impl FnOnce() + Send) {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(test);
}

#[test]
fn wedge_and_optimal_find_the_best_of_all_trees() {
    on_the_pool(|| {
        let mut outcomes = [0; 2];
        for seed in 0..600 {
            let (topology, limits) = Dice::new(seed).network(2 + seed % 6);
            let least_ms = least_mean_ms(&topology, &limits);
            outcomes[usize::from(least_ms.is_some())] += 1;
            for strategy in [Strategy::Wedge, Strategy::Optimal] {
                let options = PlaceOptions::new().strategy(strategy).effort(Effort::Low);
                match (mean_ms(&topology, &options.limits(limits.no_split(true))), least_ms) {
                    (Ok(ms), Some(least_ms)) => assert!((ms - least_ms).abs() < 1e-9, "{seed}"),
                    (Err(refusal), None) => assert!(refusal.proven, "{seed}: {refusal}"),
                    other => panic!("{strategy} on seed {seed}: {other:?}"),
                }
            }
        }
        assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
    });
}

#[test]
fn every_strategy_gives_a_tree_that_the_judge_accepts_or_an_honest_refusal() {
    let mut placed = 0;
    for seed in 0..40 {
        let (topology, limits) = Dice::new(seed).network(8 + seed);
        let options = PlaceOptions::new().limits(limits).effort(Effort::None).refine(seed % 4 == 0);
        let wedge = mean_ms(&topology, &options);
        placed += usize::from(wedge.is_ok());
        let others =
            Strategy::ALL.iter().filter(|it| !matches!(it, Strategy::Wedge | Strategy::Optimal));
        for &strategy in others.filter(|_| wedge.as_ref().err().is_none_or(|it| it.proven)) {
            let outcome = mean_ms(&topology, &options.clone().strategy(strategy));
            match strategy.keeps_limits() {
                true => assert_eq!(outcome.is_ok(), wedge.is_ok(), "{strategy} on seed {seed}"),
                false => assert!(outcome.is_ok() || wedge.is_err(), "{strategy} on seed {seed}"),
            }
        }
    }
    assert!(placed >= 10, "{placed}");
}

#[test]
fn a_stream_that_no_link_can_take_whole_is_split() {
    let relay = |id| Node::new(id).weight(0.0).capacity(6.0);
    let nodes = [
        Node::new("sink").capacity(5.0),
        relay("a"),
        relay("b").slots(0),
        Node::new("heavy").weight(10.0),
    ];
    let topology = linked(nodes, &[(1, 0, 1.0), (2, 0, 2.0), (3, 1, 1.0), (3, 2, 1.0)]);
    let placement = place(&topology, SINK, &PlaceOptions::new()).unwrap();
    let loads: Vec<f64> = placement.tree().links().iter().map(|link| link.load).collect();
    assert_eq!(loads, [1.0, 4.0, 6.0, 4.0]);
    assert!(placement.warnings()[0].contains("splits 1 stream"));
    let whole = PlaceOptions::new().limits(Limits::new().no_split(true));
    assert!(mean_ms(&topology, &whole).unwrap_err().proven);
}

/// Too large for the exact search and for annealing, so ejection chains must do it.
#[test]
fn a_large_fog_is_filled_to_the_last_place() {
    let (gateways, each, dice) = (2000, 10, &mut Dice::new(1));
    let gateway = |id| Node::new(format!("g{id}")).weight(0.0).capacity(each.into());
    let sensors = (0..gateways * each).map(|id| Node::new(format!("s{id}")));
    let nodes = [Node::new("sink")].into_iter().chain((0..gateways).map(gateway)).chain(sensors);
    let mut links: Vec<_> = (1..=gateways).map(|id| (id, 0, 5.0)).collect();
    for sensor in 0..gateways * each {
        for to in [sensor / each, dice.below(gateways), dice.below(gateways)] {
            links.push((1 + gateways + sensor, 1 + to, f64::from(1 + dice.below(9))));
        }
    }
    let topology = linked(nodes, &links);
    let placement = place(&topology, SINK, &PlaceOptions::new()).unwrap();
    assert_eq!((placement.metrics().aggregators, placement.metrics().split_streams), (2000, 0));
    assert!(placement.metrics().delta_ms.mean < 0.5, "{:?}", placement.metrics());
}

#[test]
fn too_many_rings_on_one_node_are_a_proof() {
    let (rings, size) = (4, 30);
    let nodes = (0..=rings * size).map(|id| Node::new(id.to_string()).capacity(3.0));
    let ends = (1..=rings * size).flat_map(|id| match id % size {
        0 => vec![(id, id - 1), (id, 0)],
        1 => vec![(id, 0)],
        _ => vec![(id, id - 1)],
    });
    let links: Vec<_> = ends.flat_map(|(a, b)| [(a, b, 1.0), (b, a, 1.0)]).collect();
    let refusal = mean_ms(&linked(nodes, &links), &PlaceOptions::new()).unwrap_err();
    assert!(refusal.proven && refusal.reason.contains("4 separate parts"), "{refusal}");
    assert_eq!(refusal.short_by, 1.0);
}
