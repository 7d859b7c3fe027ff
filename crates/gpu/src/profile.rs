//! Each kernel's time on the device, from timestamp queries, and how many lanes it ran on.

use std::cell::RefCell;

use serde::Serialize;
use wgpu::{Buffer, BufferUsages, CommandEncoder, ComputePassTimestampWrites};

use crate::buffers::allocate;
use crate::commands::Size;
use crate::device::Device;
use crate::readback::Readback;

/// More than one submission has.
const MAX_DISPATCHES: u32 = 256;

/// One kernel in one placement.
#[derive(Clone, Debug, Default, Serialize)]
pub struct KernelProfile {
    /// Its name in the WGSL.
    pub kernel: &'static str,
    /// The lanes of its first dispatch that had any, which is on the first level.
    pub first_lanes: u64,
    /// Its dispatches that had lanes.
    pub dispatches: u32,
    /// The time of all its dispatches, empty ones too.
    pub seconds: f64,
}

pub(crate) struct Profiler {
    queries: wgpu::QuerySet,
    timestamps: Buffer,
    /// Two words for each dispatch whose size the device chose.
    sizes: Buffer,
    /// The kernel, the size and the lanes of a workgroup, for each dispatch of this submission.
    watched: RefCell<Vec<(&'static str, Size, usize)>>,
    /// In the order of their first dispatches.
    pub(crate) kernels: RefCell<Vec<KernelProfile>>,
}

impl Profiler {
    /// Nothing if the device has no timestamps.
    pub(crate) fn new(device: &Device) -> Option<Self> {
        let (ty, count) = (wgpu::QueryType::Timestamp, 2 * MAX_DISPATCHES);
        device.handle.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Self {
            queries: device.handle.create_query_set(&wgpu::QuerySetDescriptor {
                label: None,
                ty,
                count,
            }),
            timestamps: allocate(
                device,
                "timestamps",
                2 * u64::from(count),
                BufferUsages::QUERY_RESOLVE,
            ),
            sizes: allocate(device, "sizes", count.into(), BufferUsages::empty()),
            watched: RefCell::default(),
            kernels: RefCell::default(),
        })
    }

    /// Notes the next dispatch, and returns the queries for its pass.
    pub(crate) fn watch(
        &self,
        encoder: &mut CommandEncoder,
        dispatches: &Buffer,
        kernel: &'static str,
        size: Size,
        lanes: usize,
    ) -> ComputePassTimestampWrites<'_> {
        let number = self.watched.borrow().len() as u32;
        self.watched.borrow_mut().push((kernel, size, lanes));
        if let Size::Scheduled(span) = size {
            encoder.copy_buffer_to_buffer(
                dispatches,
                span.offset(),
                &self.sizes,
                8 * u64::from(number),
                8,
            );
        }
        ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(2 * number),
            end_of_pass_write_index: Some(2 * number + 1),
        }
    }

    /// Waits for the last submission, and adds its dispatches to their kernels.
    pub(crate) fn collect(&self, device: &Device) -> Result<(), String> {
        let (watched, mut kernels) = (self.watched.take(), self.kernels.borrow_mut());
        let count = watched.len() as u64;
        let mut encoder = device.handle.create_command_encoder(&Default::default());
        encoder.resolve_query_set(&self.queries, 0..2 * count as u32, &self.timestamps, 0);
        let parts = [(&self.timestamps, 0..4 * count), (&self.sizes, 0..2 * count)];
        let words = Readback::submit(device, encoder, &parts).wait(device)?;
        let (times, sizes) = words.split_at(4 * watched.len());
        let tick_seconds = f64::from(device.queue.get_timestamp_period()) / 1e9;
        for (at, (kernel, size, lanes)) in watched.into_iter().enumerate() {
            let [start, end]: [u64; 2] =
                bytemuck::pod_read_unaligned(bytemuck::cast_slice(&times[4 * at..][..4]));
            let [count, trials] = match size {
                Size::Fixed(size) => size,
                Size::Scheduled(_) => [sizes[2 * at], sizes[2 * at + 1]],
            };
            let row = kernels.iter().position(|it| it.kernel == kernel).unwrap_or_else(|| {
                kernels.push(KernelProfile { kernel, ..KernelProfile::default() });
                kernels.len() - 1
            });
            let (row, lanes) = (&mut kernels[row], u64::from(count * trials) * lanes as u64);
            row.seconds += end.saturating_sub(start) as f64 * tick_seconds;
            row.dispatches += u32::from(lanes > 0);
            if row.first_lanes == 0 {
                row.first_lanes = lanes;
            }
        }
        Ok(())
    }
}
