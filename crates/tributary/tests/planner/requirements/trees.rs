//! Trees keep every rule, also through repairs, and come close to each objective's optimum.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use tributary::{
    Change, Effort, Limits, LiveTree, NodeId, Objective, PlaceError, PlaceOptions, Requirements,
    Tree, TreeLink, check, place,
};

use super::checker::{
    Host, PRICE_PER_GB, Score, all_trees, assert_keeps, fleet, parents, score, topology,
};

const SINK: NodeId = NodeId::new(0);

fn options(rules: Requirements) -> PlaceOptions {
    PlaceOptions::new().limits(Limits::new().no_split(true).requirements(rules))
}

/// Each combination of the rules in turn.
fn rules(case: u64) -> Requirements {
    let mut rules = Requirements::new();
    rules.keep_raw_within = (case & 1 > 0).then(|| "law".into());
    rules.max_share = (case & 2 > 0).then_some(0.4);
    rules.backup = case & 4 > 0;
    rules.failure_domain = (case & 12 == 12).then(|| "zone".into());
    rules
}

#[test]
fn every_combination_of_rules_and_objectives_holds_and_the_figures_are_true() {
    let mut placed = 0;
    for case in 0..64 {
        let objective =
            [Objective::Latency, Objective::Network, Objective::Aggregators, Objective::Cost]
                [case as usize / 16];
        let (hosts, rules) =
            (fleet(16 + case as usize % 23, case), rules(case).objective(objective));
        let nodes = topology(&hosts);
        match place(&nodes, SINK, &options(rules).effort(Effort::Low)) {
            Ok(placement) => {
                let (score, ours) = (
                    assert_keeps(&hosts, placement.tree(), &rules),
                    &placement.metrics().footprint,
                );
                assert!(
                    (ours.network_use - score.network).abs()
                        + (ours.cost.unwrap() - score.cost).abs()
                        < 1e-6
                );
                assert_eq!(
                    (ours.raw_between_sites, ours.worst_failure.as_ref().unwrap().sources),
                    (score.raw_links as f64, score.most_behind)
                );
                placed += 1;
            }
            Err(error) => assert!(matches!(error, PlaceError::Refused(_)), "{error}"),
        }
    }
    assert!(placed >= 56, "{placed}");
}

#[test]
fn the_judge_and_the_checker_agree_on_random_trees() {
    let (mut random, mut verdicts) = (Xoshiro256PlusPlus::seed_from_u64(1), [0; 2]);
    for case in 0..2000 {
        let (hosts, rules) = (fleet(6, case), rules(case % 4));
        let link = |node: u32| {
            TreeLink::new(NodeId::new(node), NodeId::new(random.random_range(0..node)), 1.0)
        };
        let tree = Tree::new(SINK, (1..6).map(link).collect());
        let is_valid = score(&hosts, &parents(&tree), &rules, None).is_ok();
        assert_eq!(
            check(&topology(&hosts), &tree, &Limits::new().requirements(rules)).is_valid(),
            is_valid,
            "{case}"
        );
        verdicts[usize::from(is_valid)] += 1;
    }
    assert!(verdicts.iter().all(|&it| it > 200), "{verdicts:?}");
}

#[test]
fn a_small_fleet_is_refused_only_if_no_tree_keeps_the_rules() {
    for case in 0..80 {
        let (hosts, rules) = (fleet(6, case), rules(1 + case % 3));
        let is_placed = place(&topology(&hosts), SINK, &options(rules)).is_ok();
        assert_eq!(is_placed, !all_trees(&hosts, &rules).is_empty(), "{case}");
    }
}

#[test]
fn each_objective_is_within_two_percent_of_the_optimum() {
    type Figure = fn(&Score) -> f64;
    let aims: [(Objective, Figure); 3] = [
        (Objective::Network, |it| it.network),
        (Objective::Aggregators, |it| it.aggregators),
        (Objective::Cost, |it| it.cost),
    ];
    let mut ratios = [const { Vec::new() }; 3];
    for case in 0..24 {
        let (hosts, rules) = (fleet(7, case), rules(case % 2));
        let (all, within_ms) = (all_trees(&hosts, &rules), [1.0, 5.0, 20.0][case as usize % 3]);
        let Some(fastest) = all.iter().map(|it| it.mean_ms).reduce(f64::min) else { continue };
        for ((objective, figure), ratios) in aims.into_iter().zip(&mut ratios) {
            let (nodes, rules) =
                (topology(&hosts), rules.objective(objective).within_ms(within_ms));
            let ours =
                assert_keeps(&hosts, place(&nodes, SINK, &options(rules)).unwrap().tree(), &rules);
            assert!(ours.mean_ms <= fastest + within_ms + 1e-6, "{case}");
            let best = all
                .iter()
                .filter(|it| it.mean_ms <= fastest + within_ms)
                .map(figure)
                .reduce(f64::min);
            ratios.push(figure(&ours) / best.unwrap());
        }
    }
    let means = ratios.each_ref().map(|it| it.iter().sum::<f64>() / it.len() as f64);
    println!("{means:?} of the optimum on {} fleets", ratios[0].len());
    assert!(ratios[0].len() >= 20 && means.iter().all(|&it| it <= 1.02), "{means:?}");
}

fn live(hosts: &[Host], rules: Requirements) -> Option<LiveTree> {
    let (nodes, options) = (topology(hosts), options(rules).effort(Effort::Low));
    let tree = place(&nodes, SINK, &options).ok()?.tree().clone();
    Some(LiveTree::new(nodes, &tree, &options).unwrap())
}

#[test]
fn repairs_keep_the_rules() {
    let mut repaired = 0;
    for case in 1..16 {
        let (mut hosts, rules, mut random) =
            (fleet(40, case), rules(case), Xoshiro256PlusPlus::seed_from_u64(!case));
        let Some(mut live) = live(&hosts, rules) else { continue };
        for round in 0..12 {
            let (host, other) = (
                Host::random(format!("m{round}"), &mut random),
                random.random_range(1..hosts.len()),
            );
            let mut after = hosts.clone();
            let change = match round % 3 {
                0 => Change::remove_node(after.remove(other).id),
                1 => {
                    after[other].law ^= 1;
                    Change::update_node(&after[other].id).label("law", after[other].law.to_string())
                }
                _ => {
                    after.push(host.clone());
                    let labels = [
                        ("law", host.law.into()),
                        ("zone", host.zone.into()),
                        ("price", host.price),
                        ("price_per_gb", PRICE_PER_GB),
                    ];
                    let change =
                        Change::add_node(host.id).at(host.at).capacity(host.capacity as f64);
                    labels
                        .into_iter()
                        .fold(change, |it, (title, value)| it.label(title, value.to_string()))
                }
            };
            if live.apply(&[change]).is_ok() {
                (hosts, repaired) = (after, repaired + 1);
            }
            let (nodes, tree) = live.export();
            hosts.sort_by_key(|it| nodes.find(&it.id).unwrap().index());
            assert_keeps(&hosts, &tree, &rules);
        }
    }
    assert!(repaired >= 160, "{repaired}");
}

#[test]
fn a_live_tree_fails_over_to_its_backups() {
    let hosts = fleet(60, 3)
        .into_iter()
        .map(|it| Host { capacity: it.capacity + 4, ..it })
        .collect::<Vec<_>>();
    let mut live = live(&hosts, rules(4)).unwrap();
    let parent = |live: &LiveTree, id: &str| live.parents(id).concat();
    let failed = hosts[1..].iter().map(|it| parent(&live, &it.id)).find(|it| it != "n0").unwrap();
    let children = hosts.iter().filter(|it| parent(&live, &it.id) == failed);
    let backups: Vec<_> =
        children.map(|it| (&it.id, live.backup(&it.id).unwrap().to_owned())).collect();
    live.apply(&[Change::remove_node(failed)]).unwrap();
    for (child, backup) in backups {
        assert_eq!(parent(&live, child), backup);
        assert_eq!(live.backup(child).is_some(), backup != "n0");
    }
}
