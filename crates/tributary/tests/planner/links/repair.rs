//! Live trees on links, under random changes.

use tributary::{Change, Effort, LiveTree, PlaceOptions, RepairError, check, place};
use tributary_model::Columns;

use super::SINK;
use super::random::Dice;

#[test]
fn every_batch_leaves_a_valid_tree_or_changes_nothing() {
    let mut repaired = 0;
    for seed in 0..40 {
        let dice = &mut Dice::new(seed);
        let (topology, limits) = dice.network(12);
        let options = PlaceOptions::new().limits(limits).effort(Effort::None);
        let Ok(tree) = place(&topology, SINK, &options).map(|it| it.tree().clone()) else {
            continue;
        };
        let mut live = LiveTree::new(topology, &tree, &options).unwrap();
        for _ in 0..20 {
            let [a, b] = [(); 2].map(|()| dice.below(14).to_string());
            let batch = match dice.below(7) {
                0 => vec![Change::remove_node(a)],
                1 => vec![Change::add_node(&a), Change::add_link(a, b)],
                2 => vec![Change::remove_link(&a, *live.parents(&a).first().unwrap_or(&""))],
                3 => vec![Change::drain_node(a), Change::update_node(b).weight(2.0)],
                4 => vec![Change::move_sink(a)],
                _ => vec![Change::add_link(a, b).latency_ms(dice.below(9).into())],
            };
            let before = live.export();
            match live.apply(&batch) {
                Ok(_) => repaired += 1,
                Err(RepairError::Unsuitable(why)) => panic!("{why}"),
                Err(_) => assert_eq!(live.export(), before),
            }
            let (topology, tree) = live.export();
            assert!(check(&topology, &tree, &limits).is_valid(), "seed {seed}: {batch:?}");
        }
    }
    assert!(repaired > 100, "{repaired}");
}

#[test]
fn without_limits_only_the_sender_of_a_lost_link_moves() {
    let mut columns = Columns::from_topology(Dice::new(3).network(200).0);
    columns.capacity.fill(f64::INFINITY);
    let (topology, options) = (columns.into_topology().unwrap(), PlaceOptions::new());
    let tree = place(&topology, SINK, &options).unwrap().tree().clone();
    let mut live = LiveTree::new(topology, &tree, &options).unwrap();
    for node in (1..200).map(|node| node.to_string()) {
        if let Some(&parent) = live.parents(&node).first().filter(|&&parent| parent != "0") {
            let slow = Change::add_link(&node, "0").latency_ms(900.0);
            let repair = live.apply(&[slow, Change::remove_link(&node, parent)]).unwrap();
            let moved: Vec<&str> = repair.moved.iter().map(|it| &*it.node).collect();
            assert_eq!(moved, [node]);
        }
    }
}
