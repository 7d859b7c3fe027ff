//! The sweeps that fit network coordinates.

use std::sync::PoisonError;

use bytemuck::{Pod, Zeroable, cast_slice};
use tributary_network::coordinates::vivaldi::{ERROR_GAIN, ERROR_RANGE, SAMPLES_PER_ROUND};
use tributary_network::coordinates::{
    BATCHES, Backend, DAMPING, Layout, MOST_SPRINGS, OVER_RELAXATION, Springs, Sweep,
};
use wgpu::{Buffer, BufferUsages, ComputePipeline};

use crate::Gpu;
use crate::buffers::{allocate, bind, filled};
use crate::constants::LANES;
use crate::kernels::compile;
use crate::readback::Readback;

/// A lane holds a label's normal equations. With more, a step would also pass lavapipe's limit on loops.
const MAX_DIMENSIONS: usize = 8;

/// WGSL's `Turn`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Turn {
    first: u32,
    count: u32,
    round: u32,
    pace: f32,
    floor_ms: f32,
    least_height_ms: f32,
}

/// Each has buffers of its own, since all springs together may not fit a binding.
struct Batch {
    first: usize,
    count: usize,
    turn: Buffer,
    memory: wgpu::BindGroup,
}

pub(crate) fn source(dimensions: usize) -> String {
    let whole = [
        ("DIMENSIONS", dimensions),
        ("LANES", LANES),
        ("MOST_SPRINGS", MOST_SPRINGS),
        ("SAMPLES_PER_ROUND", SAMPLES_PER_ROUND),
    ];
    let real = [
        ("DAMPING", DAMPING),
        ("ERROR_GAIN", ERROR_GAIN),
        ("LEAST_ERROR", ERROR_RANGE.0),
        ("MOST_ERROR", ERROR_RANGE.1),
        ("OVER_RELAXATION", OVER_RELAXATION),
    ];
    whole.map(|(name, value)| format!("const {name}: u32 = {value};\n")).concat()
        + &real.map(|(name, value)| format!("const {name}: f32 = {value};\n")).concat()
        + include_str!("wgsl/embedding.wgsl")
}

impl Backend for Gpu {
    fn sweep(
        &self,
        layout: &mut Layout,
        springs: &Springs,
        sweeps: &[Sweep],
    ) -> Result<(), String> {
        if layout.model.dimensions > MAX_DIMENSIONS {
            return Err(format!(
                "a GPU embeds in at most {MAX_DIMENSIONS} dimensions; use the CPU"
            ));
        }
        self.device.guarded(|| self.run_sweeps(layout, springs, sweeps))
    }
}

impl Gpu {
    fn embedding_kernel(&self, dimensions: usize) -> Result<ComputePipeline, String> {
        let mut built = self.embedding.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernel) = built.get(&dimensions) {
            return Ok(kernel.clone());
        }
        let kernel = self.device.handle.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some("move_labels"),
            layout: None,
            module: &compile(&self.device.handle, source(dimensions))?,
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        Ok(built.entry(dimensions).or_insert(kernel).clone())
    }

    fn run_sweeps(
        &self,
        layout: &mut Layout,
        springs: &Springs,
        sweeps: &[Sweep],
    ) -> Result<(), String> {
        let (device, model, labels) = (&self.device, layout.model, springs.label_count());
        let (kernel, width) = (self.embedding_kernel(model.dimensions)?, model.dimensions + 2);
        let storage = |name, words: &[u32]| match 4 * words.len() as u64 <= device.binding_bytes {
            // A binding may not be empty.
            true => Ok(filled(
                device,
                name,
                if words.is_empty() { &[0; 2] } else { words },
                BufferUsages::STORAGE,
            )),
            false => Err(format!("the measurements are too many for {}; use the CPU", device.name)),
        };
        let (rows, size) = (storage("rows", cast_slice(&layout.rows))?, labels.div_ceil(BATCHES));
        let moved = allocate(device, "moved", (size * width) as u64, BufferUsages::STORAGE);
        let batch = |first: usize| {
            let count = size.min(labels - first);
            let starts = &springs.starts[first..=first + count];
            let own = storage("springs", cast_slice(&springs.all[starts[0]..starts[count]]))?;
            let starts: Vec<u32> = starts.iter().map(|start| (start - starts[0]) as u32).collect();
            let (starts, turn) =
                (storage("starts", &starts)?, allocate(device, "turn", 8, BufferUsages::UNIFORM));
            let buffers = [&turn, &rows, &starts, &own, &moved].map(Buffer::as_entire_binding);
            let memory = bind(device, &kernel.get_bind_group_layout(0), buffers);
            Ok(Batch { first, count, turn, memory })
        };
        let batches: Vec<_> =
            (0..labels).step_by(size).map(batch).collect::<Result<_, String>>()?;

        let (floor_ms, least_height_ms) =
            (model.floor_ms as f32, model.least_vivaldi_height_ms() as f32);
        let (mut running, row_bytes) = (None, 4 * width as u64);
        for &sweep in sweeps {
            let (round, pace) = match sweep {
                Sweep::Vivaldi { round, gain } => (round as u32, gain as f32),
                Sweep::Descent { tolerance } => (u32::MAX, tolerance as f32),
            };
            let mut encoder = device.handle.create_command_encoder(&Default::default());
            for batch in &batches {
                let (first, count) = (batch.first as u32, batch.count as u32);
                let turn = Turn { first, count, round, pace, floor_ms, least_height_ms };
                device.queue.write_buffer(&batch.turn, 0, bytemuck::bytes_of(&turn));
                let mut pass = encoder.begin_compute_pass(&Default::default());
                pass.set_pipeline(&kernel);
                pass.set_bind_group(0, &batch.memory, &[]);
                pass.dispatch_workgroups(count.div_ceil(LANES as u32), 1, 1);
                drop(pass);
                let [at, bytes] = [first, count].map(|it| u64::from(it) * row_bytes);
                encoder.copy_buffer_to_buffer(&moved, 0, &rows, at, bytes);
            }
            // The device always has the next sweep, and the time limit is for one.
            let earlier = running.replace(Readback::submit(device, encoder, &[(&rows, 0..1)]));
            earlier.map(|it| it.wait(device)).transpose()?;
        }
        let encoder = device.handle.create_command_encoder(&Default::default());
        let words = Readback::submit(device, encoder, &[(&rows, 0..layout.rows.len() as u64)])
            .wait(device)?;
        layout.rows.copy_from_slice(cast_slice(&words));
        Ok(())
    }
}
