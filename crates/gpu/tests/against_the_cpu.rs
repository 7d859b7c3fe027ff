//! The kernels against the CPU back end and the judge.
//!
//! These tests fail without an adapter; one in software will do. They share a device, because
//! compiling the kernels takes longer than running them.

use std::sync::LazyLock;

use tributary_gpu::Gpu;
use tributary_model::{Columns, Limits, Node, NodeId, Space, Topology, check};
use tributary_network::random::draw;
use tributary_network::{Generator, Regime, Shape};
use tributary_trees::strategies::nemo_sgd::{
    Backend, Cpu, MAX_MEMBERS, NemoSgdSettings, Outcome, Trial, portfolio,
};
use tributary_trees::{NO_PARENT, TreeProblem, tree_of};

static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open().unwrap());

/// A topology and the trials to run on it.
struct Case {
    topology: Topology,
    sink: NodeId,
    problem: TreeProblem,
    trials: Vec<Trial>,
}

impl Case {
    fn new(topology: Topology, settings: NemoSgdSettings) -> Self {
        let sink = topology.find("sink").unwrap();
        let problem = TreeProblem::new(&topology, sink);
        let trials = portfolio(&settings, &problem, 1);
        Self { topology, sink, problem, trials }
    }

    fn run(&self, backend: &dyn Backend) -> Vec<Outcome> {
        backend.run(&self.problem, &self.trials, &|_| {}).unwrap()
    }

    /// The mean delta of a trial's tree, which must exist and satisfy the judge.
    fn judge(&self, outcome: &Outcome) -> f64 {
        let parents = outcome.parents.as_ref().expect("the trial found a tree");
        let tree = tree_of(&self.topology, self.sink, parents);
        let report = check(&self.topology, &tree, &Limits::new());
        assert!(report.is_valid(), "{:?}", report.violations());
        report.metrics().unwrap().delta_ms.mean
    }

    /// Insists that both devices put the first virtual aggregators in the same places, and that
    /// the GPU's trees are valid and as good, give or take what a seed changes. Rounding at a tie
    /// may change a few groups.
    #[track_caller]
    fn agrees(&self) -> Vec<Outcome> {
        let (on_cpu, on_gpu) = (self.run(&Cpu), self.run(&*GPU));
        assert_eq!(on_gpu.len(), self.trials.len());
        let (mut cpu_ms, mut gpu_ms) = (0.0, 0.0);
        for (cpu, gpu) in on_cpu.iter().zip(&on_gpu) {
            let same = self.same_positions(cpu, gpu);
            assert!(same >= 0.95, "only a share of {same} of the positions agree");
            cpu_ms += self.judge(cpu);
            gpu_ms += self.judge(gpu);
        }
        assert!(gpu_ms <= 1.5 * cpu_ms + 1e-3, "{gpu_ms} ms on the GPU, {cpu_ms} ms on the CPU");
        on_gpu
    }

    /// The share of virtual aggregators that agree to a ten-thousandth of the topology's radius.
    fn same_positions(&self, cpu: &Outcome, gpu: &Outcome) -> f64 {
        let tolerance = 1e-4 * self.problem.to_sink.iter().copied().fold(0.0, f32::max);
        let [cpu, gpu] =
            [cpu, gpu].map(|outcome| outcome.first_positions.chunks(self.problem.dimensions()));
        let near = |a: &[f32], b: &[f32]| a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance);
        let same = cpu.clone().filter(|a| gpu.clone().any(|b| near(a, b))).count();
        match cpu.len().max(gpu.len()) {
            0 => 1.0,
            groups => same as f64 / groups as f64,
        }
    }
}

fn trials(count: u32) -> NemoSgdSettings {
    NemoSgdSettings::new().trials(count)
}

fn generated(nodes: usize, regime: Regime) -> Topology {
    Generator::new(nodes).regime(regime).build().unwrap()
}

/// A sink and `count - 1` sources of weight 1 and capacity 20, as `describe` changes them.
fn described(count: u32, describe: impl Fn(Node, u32) -> Node) -> Topology {
    let node = |index: u32| {
        let id = if index == 0 { "sink".to_owned() } else { index.to_string() };
        describe(Node::new(id).capacity(20.0), index)
    };
    Topology::new((0..count).map(node)).unwrap()
}

/// A random number from 0 to 1.
fn uniform(salt: u32, index: u32) -> f64 {
    f64::from(draw(salt, index)) / f64::from(u32::MAX)
}

fn in_a_cube(dimensions: u32, side_ms: f64, index: u32) -> Vec<f64> {
    (0..dimensions).map(|axis| side_ms * uniform(axis, index)).collect()
}

#[test]
fn every_regime_and_shape_agrees() {
    for &regime in Regime::ALL {
        let outcomes = Case::new(generated(1500, regime), trials(4)).agrees();
        assert!(outcomes.iter().all(|outcome| !outcome.first_positions.is_empty()));
    }
    Case::new(Generator::new(1500).shape(Shape::Fog).build().unwrap(), trials(4)).agrees();
}

/// Up to 32 groups claim in turn, as on the CPU, so that only a near tie can change a parent.
#[test]
fn with_few_groups_the_whole_tree_is_the_cpus() {
    for regime in [Regime::Even, Regime::Light, Regime::Heavy] {
        let case = Case::new(generated(400, regime), trials(1).groups(20));
        let [cpu, gpu] = [case.run(&Cpu), case.run(&*GPU)].map(|mut one| one.remove(0).parents);
        let same = cpu.unwrap().into_iter().zip(gpu.unwrap()).filter(|(a, b)| a == b).count();
        assert!(same >= 380, "{regime}: {same} of 400 parents agree");
    }
}

#[test]
fn the_penalty_moves_the_virtual_aggregators_as_on_the_cpu() {
    let case =
        |gamma| Case::new(generated(2000, Regime::Heavy), trials(1).groups(12).penalty(gamma));
    let (plain, penalised) = (case(0.0).agrees(), case(16.0).agrees());
    assert!(case(0.0).same_positions(&plain[0], &penalised[0]) < 0.5);
}

#[test]
fn the_same_seed_gives_the_same_tree_whichever_trials_run_beside_it() {
    let mut case = Case::new(generated(3000, Regime::Heavy), trials(4));
    let together = case.run(&*GPU);
    assert!(together == case.run(&*GPU));
    assert!(together[0] != together[1]);
    case.trials = vec![case.trials[2]];
    assert!(together[2..3] == case.run(&*GPU));
}

#[test]
fn the_work_queue_serves_the_most_groups_there_can_be() {
    let outcomes = Case::new(generated(20_000, Regime::Light), trials(1).groups(4096)).agrees();
    assert!(outcomes[0].first_positions.len() / 2 > 4000);
}

#[test]
fn a_group_that_is_too_large_is_cut_into_parts() {
    let outcomes = Case::new(generated(5000, Regime::Tight), trials(1).groups(1)).agrees();
    assert_eq!(outcomes[0].first_positions.len() / 2, 5000usize.div_ceil(MAX_MEMBERS));
}

#[test]
fn mapping_within_the_group_agrees_and_gives_another_tree() {
    let run = |within| {
        Case::new(generated(1500, Regime::Light), trials(3).map_within_group(within)).agrees()
    };
    assert!(run(true)[0].parents != run(false)[0].parents);
}

#[test]
fn other_numbers_of_dimensions_agree() {
    for dimensions in [1, 3, 64] {
        let topology = described(800, |node, index| node.at(in_a_cube(dimensions, 100.0, index)));
        Case::new(topology, trials(2)).agrees();
    }
}

/// Full groups with the most replicas take the longest loops: lavapipe would cut them short if the
/// kernels did not spread them over several dispatches. The GPU samples these searches and the CPU
/// does not, so their positions differ.
#[test]
fn the_longest_loops_run_to_their_end() {
    let node = |node: Node, index| node.at(in_a_cube(64, 100.0, index)).capacity(4.0);
    let case = Case::new(described(4097, node), trials(1).groups(1));
    assert!(case.judge(&case.run(&*GPU)[0]) < 1.2 * case.judge(&case.run(&Cpu)[0]));
}

#[test]
fn heights_steer_the_streams_as_on_the_cpu() {
    let flat = |node: Node, index| node.at(in_a_cube(2, 100.0, index));
    let hilly = |node, index| flat(node, index).height_ms(20.0 * uniform(9, index));
    let hilly = Case::new(described(1000, hilly), trials(2));
    let blind = Case::new(described(1000, flat), trials(2)).run(&*GPU);
    assert!(hilly.judge(&hilly.agrees()[0]) < hilly.judge(&blind[0]));
}

#[test]
fn a_globe_agrees() {
    let mut columns = Columns::of(&generated(1000, Regime::Light)).clone();
    let degrees = |salt, most: f64| -> Vec<f64> {
        (0..1000).map(|index| most * (2.0 * uniform(salt, index) - 1.0)).collect()
    };
    columns.space = Space::on_globe(&degrees(0, 90.0), &degrees(1, 180.0), 100.0);
    Case::new(columns.into_topology().unwrap(), trials(2)).agrees();
}

#[test]
fn the_smallest_and_the_largest_distances_agree() {
    for side_ms in [1e-6, 1e12] {
        let topology = described(500, |node, index| node.at(in_a_cube(2, side_ms, index)));
        Case::new(topology, trials(2)).agrees();
    }
}

#[test]
fn a_sink_alone_or_with_room_for_everyone_needs_no_level() {
    for count in [1, 2, 21] {
        let topology = described(count, |node, index| node.at(in_a_cube(2, 100.0, index)));
        let parents = (0..count).map(|node| if node == 0 { NO_PARENT } else { 0 }).collect();
        let direct = Outcome { parents: Some(parents), first_positions: Vec::new() };
        assert_eq!(Case::new(topology, trials(1)).run(&*GPU), [direct]);
    }
}

#[test]
fn all_nodes_on_one_point_or_one_line_agree() {
    Case::new(described(3000, |node, _| node.at([7.0, 7.0])), trials(2)).agrees();
    let on_a_line = |node: Node, index| node.at([100.0 * uniform(0, index), 3.0]);
    Case::new(described(1000, on_a_line), trials(2)).agrees();
}

#[test]
fn the_few_nodes_with_capacity_are_found() {
    let node = |node: Node, index| {
        node.at(in_a_cube(2, 100.0, index)).capacity(if index % 100 == 0 { 400.0 } else { 0.0 })
    };
    Case::new(described(1000, node), trials(2)).agrees();
}

#[test]
fn without_any_capacity_every_trial_gives_up() {
    let node = |node: Node, index| node.at(in_a_cube(2, 100.0, index)).capacity(0.0);
    let outcomes = Case::new(described(300, node), trials(2)).run(&*GPU);
    assert!(outcomes.len() == 2 && outcomes.iter().all(|outcome| outcome.parents.is_none()));
}

#[test]
fn groups_that_all_want_the_same_nodes_agree() {
    Case::new(generated(3000, Regime::Light), trials(1).groups(300).pull(1.0)).agrees();
}

/// The kernels' widths grow with the nodes, or with their root, so a tenth of a million gives a bound.
#[test]
fn every_kernel_for_nodes_or_groups_is_wide_enough_for_a_card() {
    let is_full = std::env::var_os("TRIBUTARY_FULL").is_some();
    let (nodes, least) = if is_full { (1_000_000, 16_384) } else { (100_000, 1_639) };
    let case = Case::new(generated(nodes, Regime::Light), trials(1));
    let profile = GPU.profile(&case.problem, &case.trials).unwrap();
    let narrow = profile.iter().filter(|it| it.first_lanes < least).map(|it| it.kernel);
    assert_eq!(narrow.collect::<Vec<_>>(), ["sum_totals", "schedule"], "{profile:#?}");
    assert!(
        profile.iter().all(|it| it.dispatches > 0) && profile.iter().any(|it| it.seconds > 0.0)
    );
}
