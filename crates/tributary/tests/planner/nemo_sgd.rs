//! What NEMO-SGD's settings do to its trees.

use tributary::{Device, Generator, NemoSgdSettings, PlaceOptions, Regime, Strategy, Tree, place};

/// The tree for 1,000 nodes under heavy load, and its mean delta.
fn heavy(settings: NemoSgdSettings) -> (Tree, f64) {
    let topology = Generator::new(1000).regime(Regime::Heavy).build().unwrap();
    let options =
        PlaceOptions::new().strategy(Strategy::NemoSgd).device(Device::Cpu).nemo_sgd(settings);
    let placement = place(&topology, topology.find("sink").unwrap(), &options).unwrap();
    assert_eq!(placement.warnings(), [""; 0], "NEMO-SGD built this tree, not the fallback");
    (placement.tree().clone(), placement.metrics().delta_ms.mean)
}

#[test]
fn the_capacity_penalty_changes_the_tree() {
    let one = NemoSgdSettings::new().trials(1).groups(10);
    assert!(heavy(one.penalty(0.0)).0 == heavy(one.penalty(0.0)).0);
    assert!(heavy(one.penalty(0.0)).0 != heavy(one.penalty(8.0)).0);
}

#[test]
fn filling_the_sink_lowers_the_latency() {
    let one = NemoSgdSettings::new().trials(1);
    assert!(heavy(one).1 < heavy(one.no_sink_fill(true)).1);
}

#[test]
fn mapping_within_the_group_gives_another_valid_tree() {
    let one = NemoSgdSettings::new().trials(1);
    assert!(heavy(one).0 != heavy(one.map_within_group(true)).0);
}
