//! A live tree under many random changes of all kinds.

use tributary::{
    Change, Effort, Generator, Limits, LiveTree, Measurements, Node, PlaceOptions, Regime,
    RepairError, TableOptions, Topology, check, measured_topology, place,
};
use tributary_network::random::draw;

use crate::size::sized;

/// Draws changes that keep a network's size and the spread of its values.
struct Weather {
    seed: u32,
    draws: u32,
    /// Lends its capacities and weights.
    model: Topology,
    ids: Vec<String>,
    /// Unknown after an attempt to move it.
    sink: Option<String>,
    is_measured: bool,
}

impl Weather {
    fn below(&mut self, end: usize) -> usize {
        self.draws += 1;
        draw(self.seed, self.draws) as usize % end
    }

    fn id(&mut self) -> String {
        let at = self.below(self.ids.len());
        self.ids[at].clone()
    }

    fn located(&mut self, change: Change) -> Change {
        if self.is_measured || self.below(4) == 0 {
            return change.rtt([(); 6].map(|()| (self.id(), 20.0 + self.below(60) as f64)));
        }
        change.at([self.below(10_000) as f64 / 100.0, self.below(10_000) as f64 / 100.0 - 50.0])
    }

    fn change(&mut self, live: &LiveTree) -> Change {
        let like = tributary::NodeId::new(self.below(self.model.node_count()) as u32);
        let (capacity, weight) = (self.model.capacity(like), self.model.weight(like));
        let mut id = self.id();
        // Aggregators are few, and their changes are the hard ones.
        while self.below(4) == 0
            && let Some(parent) = live.parents(&id).first()
        {
            id = (*parent).to_owned();
        }
        match self.below(2000) {
            0 => {
                self.sink = None;
                Change::move_sink(self.id())
            }
            kind if kind < 500 || self.sink.as_ref() == Some(&id) => {
                let change = Change::add_node(format!("new{}", self.draws));
                self.located(change.capacity(capacity).weight(weight))
            }
            500..1000 => Change::remove_node(id),
            1000..1250 => Change::update_node(id).capacity(capacity),
            1250..1450 => Change::update_node(id).weight(weight),
            1450..1700 if self.is_measured => {
                Change::update_link(id, self.id(), self.below(90) as f64)
            }
            1700..1750 if self.is_measured => {
                Change::remove_link(&id, live.parents(&id).first().map_or("", |it| it))
            }
            1450..1800 => self.located(Change::update_node(id)),
            1800..1850 => Change::drain_node(id),
            _ => Change::update_node(id).slots(u32::MAX),
        }
    }
}

/// Judges the tree after every `stride` changes. Returns its mean latency over a fresh placement's,
/// and the moves per change.
fn churn(topology: Topology, limits: Limits, changes: usize, stride: usize) -> (f64, f64) {
    let (options, sink) = (PlaceOptions::new().limits(limits), topology.find("sink").unwrap());
    let tree = place(&topology, sink, &options).unwrap().tree().clone();
    let is_measured = topology.find("host1").is_some();
    let mut weather = Weather {
        seed: 1,
        draws: 0,
        model: topology.clone(),
        ids: Vec::new(),
        sink: None,
        is_measured,
    };
    let mut live = LiveTree::new(topology, &tree, &options.clone().effort(Effort::Low)).unwrap();
    let (mut before, mut moves, mut applied) = (live.export(), 0, 0);
    for step in 0..changes {
        if step % 16 == 0 || before.0.node_count() < 1000 {
            weather.ids = before.0.nodes().map(|node| before.0.id(node).to_owned()).collect();
        }
        weather.sink = Some(before.0.id(before.1.sink()).to_owned());
        let change = weather.change(&live);
        let outcome = live.apply(std::slice::from_ref(&change));
        match &outcome {
            Ok(repair) => (moves, applied) = (moves + repair.moved.len(), applied + 1),
            Err(RepairError::Unsuitable(problem)) => panic!("{problem}"),
            Err(_) => {}
        }
        if (step + 1) % stride != 0 && step + 1 < changes && weather.sink.is_some() {
            continue;
        }
        let after = live.export();
        let report = check(&after.0, &after.1, &limits);
        assert!(report.is_valid(), "step {step}, {change:?}: {:?}", report.violations());
        if outcome.is_err() && stride == 1 {
            assert!(after.1 == before.1 && after.0.node_count() == before.0.node_count());
        }
        before = after;
    }
    assert!(applied > changes * 8 / 10, "only {applied} changes applied");
    let (topology, tree) = before;
    let fresh = place(&topology, tree.sink(), &options).unwrap().metrics().latency_ms.mean;
    let ours = check(&topology, &tree, &limits).metrics().unwrap().latency_ms.mean;
    println!(
        "{:+.3}% at {:.2} moves per change",
        100.0 * (ours / fresh - 1.0),
        moves as f64 / applied as f64
    );
    (ours / fresh, moves as f64 / applied as f64)
}

/// Makes as many changes as there are nodes.
fn stays_within_one_percent(regime: Regime, nodes: usize) {
    let topology = Generator::new(nodes).regime(regime).build().unwrap();
    // Judging takes far longer than a change. The changes are the same at either stride.
    let (ratio, moves) = churn(topology, Limits::new(), nodes, sized(16, 1));
    assert!(ratio <= 1.01 && moves < 15.0, "{ratio} at {moves} moves per change");
}

#[test]
fn ten_thousand_changes_under_heavy_load_leave_it_within_one_percent() {
    stays_within_one_percent(Regime::Heavy, 10_000);
}

#[test]
fn thousands_of_changes_under_tight_capacities_leave_it_within_one_percent() {
    stays_within_one_percent(Regime::Tight, sized(2500, 10_000));
}

#[test]
fn limits_hold_throughout() {
    for (shape, limits) in [
        (tributary::Shape::Blobs, Limits::new().max_depth(3).no_split(true)),
        (tributary::Shape::Blobs, Limits::new().max_aggregators(70).headroom(0.1)),
        (tributary::Shape::Fog, Limits::new().hop_cost_ms(1.0)),
    ] {
        let topology = Generator::new(800).regime(Regime::Heavy).shape(shape).build().unwrap();
        let (ratio, _) = churn(topology, limits, 800, 1);
        assert!(ratio <= 1.08, "{limits:?}: {ratio}");
    }
}

#[test]
fn measured_links_may_change_and_vanish() {
    let id = |node: u32| if node == 0 { "sink".to_owned() } else { format!("host{node}") };
    let pairs = (0..120).flat_map(|from| (0..120).map(move |to| (from, to)));
    let samples = pairs.map(|(from, to)| (id(from), id(to), f64::from(20 + draw(from, to) % 60)));
    let nodes = (0..120).map(|node| Node::new(id(node)).capacity(6.0));
    let measurements = Measurements::new(samples).unwrap();
    let (topology, _) = measured_topology(nodes, measurements, &TableOptions::new()).unwrap();
    let (ratio, _) = churn(topology, Limits::new(), 600, 1);
    assert!(ratio <= 1.1, "{ratio}");
}
