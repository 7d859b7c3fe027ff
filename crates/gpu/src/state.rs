//! The trials' state, as the host writes it once and then only watches it.

use bytemuck::{Pod, Zeroable};
use tributary_trees::strategies::nemo_sgd::{TUNED_LEVELS, Trial, Tuning};

use crate::constants::{MAX_TRIALS, Stage};
use crate::shape::Shape;

/// WGSL's `Control`, up to its trials.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    truncated: u32,
    stage: u32,
    scheduled: [u32; MAX_TRIALS],
}

/// WGSL's `Trial`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct TrialState {
    stage: u32,
    pub(crate) level: u32,
    stalls: u32,
    previous_load: f32,
    within_group: u32,
    streams: u32,
    centres: u32,
    groups: u32,
    pub(crate) first_groups: u32,
    counters: [u32; 4],
    now: [u32; 8],
    levels: [[u32; 8]; TUNED_LEVELS],
}

impl TrialState {
    fn new(trial: &Trial, shape: &Shape) -> Self {
        let words = |Tuning { seed, groups, spread, pull, reach, penalty, gain, slack }| {
            let [spread, pull, reach, penalty, gain, slack] =
                [spread, pull, reach, penalty, gain, slack].map(f32::to_bits);
            [seed, groups, spread, pull, reach, penalty, gain, slack]
        };
        Self {
            stage: Stage::Weigh as u32,
            previous_load: f32::MAX,
            within_group: trial.within_group.into(),
            // The grid's sort runs as the first trial, with all nodes for its streams.
            streams: shape.nodes,
            levels: trial.levels.map(words),
            ..Self::zeroed()
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        self.stage == Stage::Done as u32
    }

    pub(crate) fn is_running(&self) -> bool {
        self.stage < Stage::Done as u32
    }
}

/// The size of the control buffer.
pub(crate) fn control_words(shape: &Shape) -> u64 {
    (size_of::<Header>() + shape.trials as usize * size_of::<TrialState>()) as u64 / 4
}

/// The control buffer at the start of a batch. Places without a trial have given up already.
pub(crate) fn initial_control(trials: &[Trial], shape: &Shape) -> Vec<u8> {
    let header = Header { stage: Stage::Pause as u32, ..Header::zeroed() };
    let mut states: Vec<_> = trials.iter().map(|trial| TrialState::new(trial, shape)).collect();
    let vacant = TrialState { stage: Stage::GaveUp as u32, ..TrialState::zeroed() };
    states.resize(shape.trials as usize, vacant);
    [bytemuck::bytes_of(&header), bytemuck::cast_slice(&states)].concat()
}

/// The trials in a copy of the control buffer, unless the canary has died.
pub(crate) fn trial_states(control: &[u32]) -> Result<&[TrialState], String> {
    let (header, trials) = control.split_at(size_of::<Header>() / 4);
    if bytemuck::cast_slice::<_, Header>(header)[0].truncated != 0 {
        return Err("the GPU driver cut a loop short, so its result cannot be trusted".to_owned());
    }
    Ok(bytemuck::cast_slice(trials))
}
