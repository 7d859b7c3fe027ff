//! The choice between processor and graphics card.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

use tributary_gpu::{Gpu, Measurement};
use tributary_model::{Failure, Placed, Request, named};
use tributary_trees::OnLinks;
use tributary_trees::strategies::nemo_sgd::{self, Cpu, NemoSgdSettings, runs_usual_trials};

/// Where NEMO-SGD runs. The other strategies run on the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The GPU at the sizes at which `tributary bench devices` has seen it win on this machine, if it
    /// works; else the CPU.
    #[default]
    Auto,
    /// All cores of the processor.
    Cpu,
    /// The best graphics adapter, even one that is emulated in software. None is an error.
    Gpu,
}

named!(Device, "device": Auto = "auto", Cpu = "cpu", Gpu = "gpu");

/// The CPU's name in summaries and plans.
pub(crate) const CPU: &str = "cpu";

impl Device {
    /// Returns the tree and the name of the device that made it.
    pub(crate) fn run_nemo_sgd(
        self,
        request: &Request,
        settings: &NemoSgdSettings,
    ) -> Result<(Placed, String), Failure> {
        let mut warning = None;
        // With few trials a small topology is less work than it was when it was measured.
        let nodes = request.topology.node_count();
        let is_as_measured = runs_usual_trials(settings, nodes);
        match self.gpu(if is_as_measured { nodes } else { 0 }) {
            Ok(Some(gpu)) => match fitted(request, &|it| nemo_sgd::place(it, settings, &*gpu)) {
                Err(Failure::Device(fault)) if self == Self::Auto => {
                    warning = Some(took_over(&fault))
                }
                result => {
                    let mut placed = result?;
                    placed.warnings.extend(software_warning(&gpu).map(Into::into));
                    return Ok((placed, name_of(&gpu)));
                }
            },
            Ok(None) => {}
            Err(fault) if self == Self::Auto => warning = Some(fault),
            Err(fault) => return Err(Failure::Device(fault)),
        }
        let mut placed = fitted(request, &|it| nemo_sgd::place(it, settings, &Cpu))?;
        placed.warnings.extend(warning.map(Into::into));
        Ok((placed, CPU.to_owned()))
    }

    /// The GPU for a tree of so many nodes, or nothing for the CPU.
    fn gpu(self, nodes: usize) -> Result<Option<Arc<Gpu>>, String> {
        let path = match (self, Measurement::path()) {
            (Self::Gpu, _) => return Gpu::shared().map(Some),
            (Self::Auto, Some(path)) => path,
            _ => return Ok(None),
        };
        let remedy = "run `tributary bench devices` again";
        let stored = Measurement::load(&path).map_err(|cause| {
            format!(
                "the CPU was used, because {} cannot be read: {cause}; {remedy}",
                path.display()
            )
        })?;
        let threads = rayon::current_num_threads();
        let has_won =
            |it: &Measurement| it.gpu_from_nodes(threads).is_some_and(|from| nodes >= from);
        let Some(Measurement { gpu: measured, .. }) = stored.filter(has_won) else {
            return Ok(None);
        };
        match Gpu::shared().map_err(|fault| took_over(&fault))? {
            gpu if gpu.name() == measured => Ok(Some(gpu)),
            _ => Err(format!(
                "the CPU was used, because {measured} is no longer the best GPU; {remedy}"
            )),
        }
    }
}

fn took_over(fault: &str) -> String {
    format!("the GPU failed, so the CPU took over: {fault}")
}

/// A GPU's name in summaries and plans.
pub(crate) fn name_of(gpu: &Gpu) -> String {
    format!("gpu: {}", gpu.name())
}

pub(crate) fn software_warning(gpu: &Gpu) -> Option<String> {
    let text = "is a GPU in software, which is slower than the CPU that it runs on";
    (!gpu.is_hardware()).then(|| format!("{} {text}", gpu.name()))
}

/// Opens a GPU while its owner reads the input.
pub struct EarlyOpening(Option<JoinHandle<()>>);

impl EarlyOpening {
    /// If this choice takes a GPU for about so many nodes, and with NEMO-SGD's kernels. A fault is
    /// told by the placement.
    pub fn start(device: Device, nodes: usize) -> Self {
        Self::spawn(move || _ = device.gpu(nodes).map(|gpu| gpu.map(|gpu| gpu.compile(2))))
    }

    /// For an embedding on the GPU, which tells of any fault.
    pub fn for_embedding() -> Self {
        Self::spawn(|| _ = Gpu::shared())
    }

    fn spawn(open: impl FnOnce() + Send + 'static) -> Self {
        Self(thread::Builder::new().name("open-gpu".into()).spawn(open).ok())
    }
}

/// A driver may crash if the process ends while it is being loaded.
impl Drop for EarlyOpening {
    fn drop(&mut self) {
        _ = self.0.take().map(JoinHandle::join);
    }
}

/// Builds a tree on coordinates or measurements.
pub(crate) type Builder<'a> = &'a dyn Fn(&Request) -> Result<Placed, Failure>;

/// Runs a strategy that keeps limits. On a network of links, its tree is laid onto them and mended.
pub(crate) fn fitted(request: &Request, build: Builder) -> Result<Placed, Failure> {
    OnLinks::of(request).map_or_else(|| build(request), |links| links.laid_to_fit(build))
}
