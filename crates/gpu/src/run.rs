//! One problem on the device: upload, replay the level until all trials end, read the trees.

use tributary_model::Progress;
use tributary_trees::TreeProblem;
use tributary_trees::strategies::nemo_sgd::{GridLines, MAX_LEVELS, MAX_MEMBERS, Outcome, Trial};

use crate::buffers::Buffers;
use crate::commands::Commands;
use crate::device::Device;
use crate::kernels::Kernels;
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
        Ok(Self { device, kernels, buffers, shape, dimensions: problem.dimensions() })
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
            });
            self.replay_to_the_end(start, progress)?;
            outcomes.extend(self.read_outcomes(batch.len())?);
        }
        Ok(outcomes)
    }

    /// Always submits the next replay before it waits for the last, so the device never idles.
    fn replay_to_the_end(&self, mut last: Readback, progress: Progress) -> Result<(), String> {
        // Each replay takes a running trial at least one stage, group or member further.
        let per_level = 2 * u64::from(self.shape.max_groups) + MAX_MEMBERS as u64;
        let mut reported = None;
        for _ in 0..u64::from(MAX_LEVELS + 2) * per_level {
            let next = self.submit(|commands| commands.replay());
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
    pub(crate) fn submit(&self, record: impl FnOnce(&mut Commands)) -> Readback {
        let control = (&self.buffers.control, 0..control_words(&self.shape));
        Readback::submit(self.device, self.encode(record), &[control])
    }

    fn encode(&self, record: impl FnOnce(&mut Commands)) -> wgpu::CommandEncoder {
        let mut encoder = self.device.handle.create_command_encoder(&Default::default());
        record(&mut Commands::new(&mut encoder, self.kernels, &self.buffers, &self.shape));
        encoder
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
        let encoder = self.encode(|commands| commands.finish_trees());
        let words = Readback::submit(self.device, encoder, &parts).wait(self.device)?;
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
