//! One problem on the device: upload, replay the level until all trials end, read the trees.

use std::ops::Range;

use tributary_model::Progress;
use tributary_trees::TreeProblem;
use tributary_trees::strategies::nemo_sgd::{GridLines, MAX_LEVELS, MAX_MEMBERS, Outcome, Trial};

use crate::buffers::Buffers;
use crate::commands::{CLAIM_ROUNDS, Commands};
use crate::constants::BACKOFF_BITS;
use crate::device::Device;
use crate::kernels::Kernels;
use crate::profile::Profiler;
use crate::readback::Readback;
use crate::shape::Shape;
use crate::state::{TrialState, control_words, initial_control, trial_states};

/// A problem that lies in the device's memory.
pub(crate) struct Run<'a> {
    device: &'a Device,
    kernels: &'a Kernels,
    buffers: Buffers,
    shape: Shape,
    dimensions: usize,
    pub(crate) profiler: Option<Profiler>,
}

impl<'a> Run<'a> {
    pub(crate) fn upload(
        device: &'a Device,
        kernels: &'a Kernels,
        problem: &TreeProblem,
        trials: &[Trial],
    ) -> Result<Self, String> {
        let lines = GridLines::of(problem);
        let shape = Shape::fit(problem, &lines, trials, device.binding_bytes)?;
        let buffers = Buffers::new(device, kernels, &shape, problem, &lines);
        Ok(Self {
            device,
            kernels,
            buffers,
            shape,
            dimensions: problem.dimensions(),
            profiler: None,
        })
    }

    /// Runs the trials, as many at once as there is room for.
    pub(crate) fn all(&self, trials: &[Trial], progress: Progress) -> Result<Vec<Outcome>, String> {
        let mut outcomes = Vec::with_capacity(trials.len());
        for batch in trials.chunks(self.shape.trials as usize) {
            let control = initial_control(batch, &self.shape);
            self.device.queue.write_buffer(&self.buffers.control, 0, &control);
            let start = self.submit(|commands| {
                if outcomes.is_empty() {
                    commands.build_grid();
                }
                commands.clear_trees();
            })?;
            self.replay_to_the_end(start, progress)?;
            outcomes.extend(self.read_outcomes(batch.len())?);
        }
        Ok(outcomes)
    }

    /// Always submits the next replay before it waits for the last, so the device never idles.
    fn replay_to_the_end(&self, mut last: Readback, progress: Progress) -> Result<(), String> {
        // A group finishes its claims within one backoff, and a replay lets at least one member join.
        let per_group = u64::from((1 << BACKOFF_BITS) / CLAIM_ROUNDS + 1);
        let per_level = per_group * u64::from(self.shape.max_groups) + MAX_MEMBERS as u64;
        let mut reported = None;
        for _ in 0..u64::from(MAX_LEVELS + 2) * per_level {
            let next = self.submit(|commands| commands.replay())?;
            let control = std::mem::replace(&mut last, next).wait(self.device)?;
            let running = trial_states(&control)?.iter().filter(|trial| trial.is_running());
            let Some(slowest) = running.min_by_key(|trial| trial.level) else {
                return Ok(());
            };
            if reported.replace(slowest.level) != Some(slowest.level) {
                progress(&format_args!("level {} on the GPU", slowest.level + 1));
            }
        }
        Err("the GPU makes no progress".to_owned())
    }

    /// Submits commands, and asks for the control buffer as they leave it.
    pub(crate) fn submit(&self, record: impl FnOnce(&mut Commands)) -> Result<Readback, String> {
        self.submit_and_read(record, &[(&self.buffers.control, 0..control_words(&self.shape))])
    }

    fn submit_and_read(
        &self,
        record: impl FnOnce(&mut Commands),
        parts: &[(&wgpu::Buffer, Range<u64>)],
    ) -> Result<Readback, String> {
        let Self { device, kernels, buffers, shape, .. } = self;
        let mut encoder = device.handle.create_command_encoder(&Default::default());
        let profiler = self.profiler.as_ref();
        record(&mut Commands {
            encoder: &mut encoder,
            pass: None,
            kernels,
            buffers,
            shape,
            profiler,
        });
        let readback = Readback::submit(device, encoder, parts);
        profiler.map_or(Ok(()), |profiler| profiler.collect(device)).map(|()| readback)
    }

    fn read_outcomes(&self, count: usize) -> Result<Vec<Outcome>, String> {
        let Self { shape, buffers, .. } = self;
        let (column, scratch) = (shape.column_words(), u64::from(shape.scratch_words));
        let positions_at = u64::from(shape.first_positions_at);
        let mut parts = vec![(&buffers.control, 0..control_words(shape))];
        for trial in 0..count as u64 {
            parts.push((&buffers.lists, trial * column..trial * column + u64::from(shape.nodes)));
            parts.push((&buffers.scratch, trial * scratch + positions_at..(trial + 1) * scratch));
        }
        let words = self.submit_and_read(|it| it.finish_trees(), &parts)?.wait(self.device)?;
        let (control, results) = words.split_at(control_words(shape) as usize);
        let outcome = |(words, state): (&[u32], &TrialState)| {
            let (parents, positions) = words.split_at(shape.nodes as usize);
            let positions = positions.iter().take(state.first_groups as usize * self.dimensions);
            Outcome {
                parents: state.is_done().then(|| parents.to_vec()),
                first_positions: positions.copied().map(f32::from_bits).collect(),
            }
        };
        Ok(results.chunks(results.len() / count).zip(trial_states(control)?).map(outcome).collect())
    }
}
