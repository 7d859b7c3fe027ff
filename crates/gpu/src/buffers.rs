//! One run's memory on the device.

use std::num::NonZeroU64;

use bytemuck::cast_slice;
use tributary_trees::TreeProblem;
use tributary_trees::strategies::nemo_sgd::GridLines;
use wgpu::{BindGroup, BindingResource, Buffer, BufferUsages};

use crate::constants::Span;
use crate::device::Device;
use crate::kernels::Kernels;
use crate::shape::Shape;
use crate::state::control_words;

/// Arguments run from 0 to below this. They number stages, sort passes and k-means batches.
pub(crate) const ARGUMENTS: u32 = 16;
/// The bytes between two arguments: the default alignment of a uniform's offset.
pub(crate) const ARGUMENT_STRIDE: u32 = 256;

/// The buffers that the host touches after the upload, and the bind groups of all.
pub(crate) struct Buffers {
    pub(crate) control: Buffer,
    pub(crate) lists: Buffer,
    pub(crate) scratch: Buffer,
    /// Three words for each [`Span`].
    pub(crate) dispatches: Buffer,
    /// In the order of [`Kernels::layouts`].
    pub(crate) bind_groups: [BindGroup; 3],
}

impl Buffers {
    /// Allocates everything and uploads the problem.
    pub(crate) fn new(
        device: &Device,
        kernels: &Kernels,
        shape: &Shape,
        problem: &TreeProblem,
        lines: &GridLines,
    ) -> Self {
        let storage = |name, words| allocate(device, name, words, BufferUsages::STORAGE);
        let words = shape.words(problem.dimensions());
        let scalars = filled(device, "shape", cast_slice(&[*shape]), BufferUsages::UNIFORM);
        let upload = upload(device, problem, lines);
        let (nodes, control) =
            (storage("nodes", words.nodes), storage("control", control_words(shape)));
        let (tree, lists) = (storage("tree", words.tree), storage("lists", words.lists));
        let (groups, scratch) =
            (storage("groups", words.groups), storage("scratch", words.scratch));
        let memory = [&scalars, &upload, &nodes, &control, &tree, &lists, &groups, &scratch];

        let stride = ARGUMENT_STRIDE / 4;
        let table: Vec<u32> = (0..ARGUMENTS * stride).map(|word| word / stride).collect();
        let arguments = filled(device, "arguments", &table, BufferUsages::UNIFORM);
        let argument =
            wgpu::BufferBinding { buffer: &arguments, offset: 0, size: NonZeroU64::new(16) };

        let usage = BufferUsages::STORAGE | BufferUsages::INDIRECT;
        let dispatches = allocate(device, "dispatches", 3 * Span::ALL.len() as u64, usage);
        let [for_memory, for_argument, for_dispatches] = &kernels.layouts;
        let bind_groups = [
            bind(device, for_memory, memory.map(Buffer::as_entire_binding)),
            bind(device, for_argument, [BindingResource::Buffer(argument)]),
            bind(device, for_dispatches, [dispatches.as_entire_binding()]),
        ];
        Self { control, lists, scratch, dispatches, bind_groups }
    }
}

/// The problem as `memory.wgsl` expects it. Each column goes straight to the driver's memory.
fn upload(device: &Device, problem: &TreeProblem, lines: &GridLines) -> Buffer {
    let is_source: Vec<u32> = problem.is_source.iter().map(|&source| source.into()).collect();
    let (send, capacity) = (&problem.send, &problem.capacity);
    let mut columns: Vec<&[u32]> = vec![cast_slice(&problem.to_sink), send, capacity, &is_source];
    columns.extend(problem.points.axes.iter().chain(&lines.lines).map(|it| cast_slice(it)));
    let nodes = problem.node_count();
    let words = nodes + columns.iter().map(|column| column.len()).sum::<usize>();
    let buffer = allocate(device, "upload", words as u64, BufferUsages::STORAGE);
    let write = |at: usize, words: &[u32]| {
        device.queue.write_buffer(&buffer, 4 * at as u64, cast_slice(words));
        at + words.len()
    };
    // Without heights, their column keeps the zeros of a new buffer.
    write(0, cast_slice(&problem.points.height));
    columns.into_iter().fold(nodes, write);
    // The sink is no replica; its capacity only decides when a trial ends.
    write(3 * nodes + problem.sink as usize, &[0]);
    buffer
}

pub(crate) fn allocate(device: &Device, name: &str, words: u64, usage: BufferUsages) -> Buffer {
    device.handle.create_buffer(&wgpu::BufferDescriptor {
        label: Some(name),
        size: 4 * words,
        usage: usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        mapped_at_creation: false,
    })
}

pub(crate) fn filled(device: &Device, name: &str, words: &[u32], usage: BufferUsages) -> Buffer {
    let buffer = allocate(device, name, words.len() as u64, usage);
    device.queue.write_buffer(&buffer, 0, cast_slice(words));
    buffer
}

pub(crate) fn bind<const N: usize>(
    device: &Device,
    layout: &wgpu::BindGroupLayout,
    resources: [BindingResource; N],
) -> BindGroup {
    let entry = |(resource, binding)| wgpu::BindGroupEntry { binding, resource };
    let entries: Vec<_> = resources.into_iter().zip(0..).map(entry).collect();
    device.handle.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout,
        entries: &entries,
    })
}
