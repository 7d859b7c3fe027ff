//! NEMO-SGD on a GPU, through wgpu.
//!
//! The CPU back end in `tributary-place` is the specification, and `docs/gpu.md` is the map. This
//! crate is internal: programs use the `tributary` crate.

mod device;

use tributary_place::nemo_sgd::{Backend, Outcome, Trial};
use tributary_place::{Problem, Progress};

use crate::device::Device;

/// An open device that runs trials.
#[derive(Debug)]
pub struct Gpu {
    device: Device,
}

impl Gpu {
    /// Opens the best adapter, which may be a software one.
    pub fn open() -> Result<Self, String> {
        Device::open(|_| true).map(Self::on)
    }

    /// Opens the best adapter that is real hardware, if there is one.
    pub fn open_hardware() -> Option<Self> {
        Device::open(device::is_hardware).ok().map(Self::on)
    }

    /// The adapter and the graphics API that drives it.
    pub fn name(&self) -> &str {
        &self.device.name
    }

    /// Whether the adapter is a real GPU, not one that the CPU emulates.
    pub fn is_hardware(&self) -> bool {
        self.device.is_hardware
    }

    fn on(device: Device) -> Self {
        Self { device }
    }
}

impl Backend for Gpu {
    fn run(&self, _: &Problem, _: &[Trial], _: Progress) -> Result<Vec<Outcome>, String> {
        self.device.guarded(|| Err("this build has no GPU kernels".to_owned()))
    }
}
