//! Reading device memory without stalling the work that was submitted after it.

use std::ops::Range;
use std::sync::mpsc;

use wgpu::{Buffer, BufferUsages};

use crate::device::Device;

/// Words on their way to the host.
pub(crate) struct Readback {
    staging: Buffer,
    /// Nothing if wgpu refused the commands.
    submission: Option<wgpu::SubmissionIndex>,
    mapped: mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Readback {
    /// Submits the encoder's work, followed by copies of these ranges of words, end to end.
    pub(crate) fn submit(
        device: &Device,
        mut encoder: wgpu::CommandEncoder,
        parts: &[(&Buffer, Range<u64>)],
    ) -> Self {
        let bytes = |words: &Range<u64>| 4 * (words.end - words.start);
        let staging = device.handle.create_buffer(&wgpu::BufferDescriptor {
            label: Some("readback"),
            size: parts.iter().map(|(_, words)| bytes(words)).sum(),
            usage: BufferUsages::MAP_READ | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        let mut filled = 0;
        for (buffer, words) in parts {
            encoder.copy_buffer_to_buffer(buffer, 4 * words.start, &staging, filled, bytes(words));
            filled += bytes(words);
        }
        let submission = device.queue.submit([encoder.finish()]);
        let (sender, mapped) = mpsc::channel();
        // Nobody listens if the readback was dropped unread.
        staging.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
        Self { staging, submission, mapped }
    }

    /// Waits for this submission alone.
    pub(crate) fn wait(self, device: &Device) -> Result<Vec<u32>, String> {
        let failed = |error: &dyn std::fmt::Display| format!("cannot read from the GPU: {error}");
        let submission = self.submission.ok_or("the GPU refused its commands")?;
        let (submission_index, timeout) = (Some(submission), Some(device.patience));
        match device.handle.poll(wgpu::PollType::Wait { submission_index, timeout }) {
            Err(wgpu::PollError::Timeout) => return Err(device.give_up()),
            other => other.map_err(|error| failed(&error))?,
        };
        // The work is done, but the poll of another thread may be the one to call back.
        let mapped = self.mapped.recv_timeout(device.patience).map_err(|error| failed(&error))?;
        mapped.map_err(|error| failed(&error))?;
        let view = self.staging.get_mapped_range(..).map_err(|error| failed(&error))?;
        let mut words = vec![0; view.len() / 4];
        bytemuck::cast_slice_mut(&mut words).copy_from_slice(&view);
        Ok(words)
    }
}
