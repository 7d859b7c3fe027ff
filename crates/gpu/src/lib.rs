//! NEMO-SGD, and the descent that fits coordinates, on a GPU through wgpu.
//!
//! The CPU back end in `tributary-trees` is the specification, and `docs/nemo-sgd.md` is the map. This
//! crate is internal: programs use the `tributary` crate.

mod buffers;
mod commands;
mod constants;
mod device;
mod embedding;
mod kernels;
mod measurement;
mod profile;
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
pub use crate::measurement::{Measurement, Timing};
pub use crate::profile::KernelProfile;
use crate::profile::Profiler;
use crate::run::Run;

/// An open device that runs trials.
#[derive(Debug)]
pub struct Gpu {
    device: Device,
    /// By the number of dimensions; each is built when a problem first needs it.
    kernels: Mutex<HashMap<usize, Arc<Kernels>>>,
    embedding: Mutex<HashMap<usize, wgpu::ComputePipeline>>,
}

impl Gpu {
    /// Opens the best adapter, which may be a software one.
    pub fn open() -> Result<Self, String> {
        Ok(Self { device: Device::open()?, kernels: Mutex::default(), embedding: Mutex::default() })
    }

    /// The device that this process keeps open, with its kernels. A lost one is opened again.
    pub fn shared() -> Result<Arc<Self>, String> {
        static KEPT: Mutex<Option<Arc<Gpu>>> = Mutex::new(None);
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        match kept.as_ref().filter(|gpu| gpu.device.lost.get().is_none()) {
            Some(gpu) => Ok(Arc::clone(gpu)),
            None => Ok(Arc::clone(kept.insert(Arc::new(Self::open()?)))),
        }
    }

    /// The adapter and the graphics API that drives it.
    pub fn name(&self) -> &str {
        &self.device.name
    }

    /// Whether the adapter is a real GPU, not one that the CPU emulates.
    pub fn is_hardware(&self) -> bool {
        self.device.is_hardware
    }

    /// Compiles NEMO-SGD's kernels for this many dimensions now, instead of at their first use.
    pub fn compile(&self, dimensions: usize) -> Result<(), String> {
        self.kernels(dimensions).map(drop)
    }

    /// Runs the trials with each kernel timed. The list is empty if the device has no timestamps.
    pub fn profile(
        &self,
        problem: &TreeProblem,
        trials: &[Trial],
    ) -> Result<Vec<KernelProfile>, String> {
        let kernels = self.kernels(problem.dimensions())?;
        self.device.guarded(|| {
            let mut run = Run::upload(&self.device, &kernels, problem, trials)?;
            run.profiler = Profiler::new(&self.device);
            run.all(trials, &|_| {})?;
            Ok(run.profiler.map(|it| it.kernels.take()).unwrap_or_default())
        })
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
