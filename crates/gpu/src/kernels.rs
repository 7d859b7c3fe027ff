//! The WGSL programs and their pipelines.

use std::panic::resume_unwind;
use std::thread;

use pollster::block_on;
use wgpu::{BindGroupLayout, BufferBindingType, ComputePipeline};

use crate::constants;

/// The files that every program starts with, after the constants.
const PRELUDE: [&str; 2] = [include_str!("wgsl/memory.wgsl"), include_str!("wgsl/arithmetic.wgsl")];
const SEARCH: &str = include_str!("wgsl/search.wgsl");

/// The kernel that writes the sizes of the others' dispatches.
pub(crate) const SCHEDULE: &str = "schedule";

/// Each program's files and kernels.
pub(crate) const PROGRAMS: [(&[&str], &[&str]); 9] = [
    (&[include_str!("wgsl/schedule.wgsl")], &[SCHEDULE]),
    (&[include_str!("wgsl/prefix_sum.wgsl")], &["sum_blocks", "sum_totals"]),
    (&[include_str!("wgsl/counting_sort.wgsl")], &["count_digits", "scatter_digits"]),
    (&[include_str!("wgsl/grid.wgsl")], &["find_cells", "renumber"]),
    (
        &[include_str!("wgsl/level.wgsl")],
        &["clear_tree", "weigh_streams", "make_offers", "collect", "finish_tree"],
    ),
    (
        &[include_str!("wgsl/grouping.wgsl")],
        &[
            "start_centres",
            "assign_samples",
            "move_centres",
            "assign_streams",
            "find_clusters",
            "cut_groups",
        ],
    ),
    (&[SEARCH, include_str!("wgsl/virtual_placement.wgsl")], &["place_virtually"]),
    (&[SEARCH, include_str!("wgsl/mapping_claim.wgsl")], &["propose", "settle"]),
    (&[include_str!("wgsl/mapping_join.wgsl")], &["rank_members", "join"]),
];

/// All pipelines for one number of dimensions, which sizes their arrays and unrolls their loops.
#[derive(Debug)]
pub(crate) struct Kernels {
    /// The bind groups: all memory, a dispatch's argument, and the sizes that [`SCHEDULE`] writes.
    pub(crate) layouts: [BindGroupLayout; 3],
    pipelines: Vec<(&'static str, ComputePipeline)>,
}

impl Kernels {
    pub(crate) fn build(device: &wgpu::Device, dimensions: usize) -> Result<Self, String> {
        Self::of_programs(device, dimensions, &PROGRAMS)
    }

    pub(crate) fn of_programs(
        device: &wgpu::Device,
        dimensions: usize,
        programs: &[(&[&str], &[&'static str])],
    ) -> Result<Self, String> {
        let layouts = layouts(device);
        let build = |&(files, kernels): &(&[&str], &[&'static str])| {
            let module = compile(device, source(dimensions, files))?;
            let named = |&kernel: &&'static str| {
                // A dispatch may not bind the buffer that sizes it.
                let bound = if kernel == SCHEDULE { &layouts[..] } else { &layouts[..2] };
                (kernel, pipeline(device, &module, kernel, bound))
            };
            Ok(kernels.iter().map(named).collect::<Vec<_>>())
        };
        // Not on Rayon's threads, which may all be waiting for these kernels.
        let built: Result<Vec<_>, String> = thread::scope(|scope| {
            let threads: Vec<_> = programs.iter().map(|it| scope.spawn(|| build(it))).collect();
            threads.into_iter().map(|it| it.join().unwrap_or_else(|it| resume_unwind(it))).collect()
        });
        Ok(Self { pipelines: built?.concat(), layouts })
    }

    /// The pipeline of a kernel that `PROGRAMS` lists.
    pub(crate) fn get(&self, kernel: &str) -> &ComputePipeline {
        let found = self.pipelines.iter().find(|(name, _)| *name == kernel);
        &found.expect("the kernel is listed").1
    }
}

/// The whole text of a program.
pub(crate) fn source(dimensions: usize, files: &[&str]) -> String {
    constants::in_wgsl(dimensions) + &PRELUDE.concat() + &files.concat()
}

/// wgpu's own error does not say what is wrong with a program, so this asks.
pub(crate) fn compile(device: &wgpu::Device, source: String) -> Result<wgpu::ShaderModule, String> {
    let scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
    let source = wgpu::ShaderSource::Wgsl(source.into());
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    let Some(error) = block_on(scope.pop()) else {
        return Ok(module);
    };
    let messages = block_on(module.get_compilation_info()).messages;
    let detail =
        messages.into_iter().next().map_or_else(|| error.to_string(), |first| first.message);
    Err(format!("a GPU kernel does not compile: {detail}"))
}

fn pipeline(
    device: &wgpu::Device,
    module: &wgpu::ShaderModule,
    kernel: &str,
    layouts: &[BindGroupLayout],
) -> ComputePipeline {
    let layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
        label: None,
        bind_group_layouts: &layouts.iter().map(Some).collect::<Vec<_>>(),
        immediate_size: 0,
    });
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(kernel),
        layout: Some(&layout),
        module,
        entry_point: Some(kernel),
        // Kernels set the workgroup memory that they rely on, which is far less than they have.
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: false,
            ..Default::default()
        },
        cache: None,
    })
}

fn layouts(device: &wgpu::Device) -> [BindGroupLayout; 3] {
    let layout = |types: &[BufferBindingType], has_dynamic_offset| {
        let entry = |(&ty, binding)| wgpu::BindGroupLayoutEntry {
            binding,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None },
            count: None,
        };
        let entries: Vec<_> = types.iter().zip(0..).map(entry).collect();
        device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor {
            label: None,
            entries: &entries,
        })
    };
    let uniform = BufferBindingType::Uniform;
    let [read, write] = [true, false].map(|read_only| BufferBindingType::Storage { read_only });
    [
        layout(&[uniform, read, write, write, write, write, write, write], false),
        layout(&[uniform], true),
        layout(&[write], false),
    ]
}
