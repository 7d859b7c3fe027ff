//! NEMO-SGD on a GPU, through wgpu.
//!
//! The CPU back end in `tributary-trees` is the specification, and `docs/nemo-sgd.md` is the map. This
//! crate is internal: programs use the `tributary` crate.

mod buffers;
mod commands;
mod constants;
mod device;
mod kernels;
mod readback;
mod run;
mod shape;
mod state;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use tributary_model::Progress;
use tributary_trees::TreeProblem;
use tributary_trees::strategies::nemo_sgd::{Backend, Outcome, Trial};

use crate::device::Device;
use crate::kernels::Kernels;
use crate::run::Run;

/// An open device that runs trials.
#[derive(Debug)]
pub struct Gpu {
    device: Device,
    /// By the number of dimensions; each is built when a problem first needs it.
    kernels: Mutex<HashMap<usize, Arc<Kernels>>>,
}

impl Gpu {
    /// Opens the best adapter, which may be a software one.
    pub fn open() -> Result<Self, String> {
        Device::open(|_| true).map(Self::on)
    }

    /// Opens the best adapter that is real hardware, if there is one.
    pub fn open_hardware() -> Option<Self> {
        if !device::may_have_hardware() {
            return None;
        }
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
        Self { device, kernels: Mutex::default() }
    }

    fn kernels(&self, dimensions: usize) -> Result<Arc<Kernels>, String> {
        let mut built = self.kernels.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kernels) = built.get(&dimensions) {
            return Ok(Arc::clone(kernels));
        }
        let kernels = self.device.guarded(|| Kernels::build(&self.device.handle, dimensions))?;
        Ok(Arc::clone(built.entry(dimensions).or_insert(Arc::new(kernels))))
    }
}

impl Backend for Gpu {
    fn run(
        &self,
        problem: &TreeProblem,
        trials: &[Trial],
        progress: Progress,
    ) -> Result<Vec<Outcome>, String> {
        let kernels = self.kernels(problem.dimensions())?;
        let run = || Run::upload(&self.device, &kernels, problem, trials)?.all(trials, progress);
        self.device.guarded(run)
    }
}
