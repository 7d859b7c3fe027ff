//! Tests that need a smaller or a worse device than the machine has.

use tributary_network::{Generator, Regime};
use tributary_trees::strategies::nemo_sgd::{NemoSgdSettings, portfolio};

use super::*;
use crate::state::trial_states;

fn heavy(nodes: usize, trials: u32) -> (TreeProblem, Vec<Trial>) {
    let topology = Generator::new(nodes).regime(Regime::Heavy).build().unwrap();
    let problem = TreeProblem::new(&topology, topology.find("sink").unwrap());
    let trials = portfolio(&NemoSgdSettings::new().trials(trials), &problem, 0);
    (problem, trials)
}

#[test]
fn a_small_device_takes_the_trials_in_turns_and_refuses_what_it_cannot_hold() {
    let (mut gpu, (problem, trials)) = (Gpu::open().unwrap(), heavy(1000, 5));
    let side_by_side = gpu.run(&problem, &trials, &|_| {}).unwrap();

    // Room for two trials, which leaves a place vacant in the last turn.
    gpu.device.binding_bytes = 250_000;
    let lines = tributary_trees::strategies::nemo_sgd::GridLines::of(&problem);
    assert_eq!(shape::Shape::fit(&problem, &lines, &trials, 250_000).unwrap().trials, 2);
    assert!(gpu.run(&problem, &trials, &|_| {}).unwrap() == side_by_side);

    gpu.device.binding_bytes = 1 << 20;
    let (large, trials) = heavy(50_000, 1);
    assert_eq!(
        gpu.run(&large, &trials, &|_| {}).unwrap_err(),
        "50000 nodes are too many for this GPU: in 2 dimensions they need a buffer of 2 MiB, and \
         it binds at most 1 MiB. Use --device cpu."
    );
}

#[test]
fn a_fault_of_the_device_is_an_error_that_names_it() {
    let device = Device::open().unwrap();
    let refused = device.guarded(|| {
        Ok(device.handle.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: device.handle.limits().max_buffer_size.saturating_add(4),
            usage: wgpu::BufferUsages::STORAGE,
            mapped_at_creation: false,
        }))
    });
    assert!(refused.unwrap_err().starts_with(&format!("{} failed: ", device.name)));
    let panicked = device.guarded::<()>(|| panic!("out of order"));
    assert_eq!(panicked.unwrap_err(), "the GPU driver failed: out of order");
}

#[test]
fn a_device_that_was_lost_gives_an_error() {
    let (gpu, (problem, trials)) = (Gpu::open().unwrap(), heavy(100, 1));
    gpu.device.handle.destroy();
    assert!(gpu.run(&problem, &trials, &|_| {}).is_err());
}

/// Counts 1,000 turns per node, and leaves the count as the first trial's level.
const SPIN: &str = "
    @compute @workgroup_size(1)
    fn spin() {
        for (var turn = 0u; turn < 1000u * shape.nodes; turn++) {
            control.trials[0].level = atomicAdd(&control.trials[0].pending, 1u) + 1u;
        }
        check_loops();
    }";

#[test]
fn the_canary_dies_when_the_driver_cuts_a_loop_short_and_only_then() {
    let device = Device::open().unwrap();
    let kernels = Kernels::of_programs(&device.handle, 2, &[(&[SPIN], &["spin"])]).unwrap();
    for nodes in [60, 100] {
        let (problem, trials) = heavy(nodes, 1);
        let run = Run::upload(&device, &kernels, &problem, &trials).unwrap();
        let control = run.submit(|commands| commands.direct("spin", 0, 1, 1)).unwrap();
        let mut control = control.wait(&device).unwrap();
        let died = trial_states(&control).is_err();
        control[0] = 0;
        let turns = trial_states(&control).unwrap()[0].level;
        assert_eq!(died, turns != 1000 * nodes as u32, "{turns} turns for {nodes} nodes");
    }
}

#[test]
fn a_device_that_does_not_answer_in_time_is_given_up() {
    let (mut gpu, (problem, trials)) = (Gpu::open().unwrap(), heavy(20_000, 1));
    gpu.device.patience = std::time::Duration::ZERO;
    let error = gpu.run(&problem, &trials, &|_| {}).unwrap_err();
    assert!(error.ends_with("failed: it did not answer within 0ns"), "{error}");
    gpu.device.handle.poll(wgpu::PollType::wait_indefinitely()).unwrap();
}

#[test]
fn the_shared_device_is_kept_until_it_is_lost() {
    let first = Gpu::shared().unwrap();
    assert!(Arc::ptr_eq(&first, &Gpu::shared().unwrap()));
    first.device.give_up();
    assert!(!Arc::ptr_eq(&first, &Gpu::shared().unwrap()));
}

/// The complaints of Tint, which unlike wgpu's compiler checks that barriers are in uniform control flow.
fn tint(programs: &[String]) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (number, text) in programs.iter().enumerate() {
        std::fs::write(folder.path().join(format!("{number}.wgsl")), text).unwrap();
    }
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../web/scripts/check-wgsl.js");
    let output =
        std::process::Command::new("node").arg(script).arg(folder.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn every_program_is_valid_wgsl() {
    let whole = |dimensions| kernels::PROGRAMS.map(|(files, _)| kernels::source(dimensions, files));
    let complaints = tint(
        &[[1, 2, 3, 64].map(whole).concat(), [1, 2, 8].map(embedding::source).into()].concat(),
    );
    assert!(complaints.is_empty(), "{complaints}");
    let invalid = "@compute @workgroup_size(1) fn f() { if nodes[0] > 0u { workgroupBarrier(); } }";
    assert!(tint(&[kernels::source(2, &[invalid])]).contains("uniform control flow"));
}
