//! The choice between processor and graphics card.

use tributary_gpu::Gpu;
use tributary_model::{Failure, Placed, Request, named};
use tributary_trees::OnLinks;
use tributary_trees::strategies::nemo_sgd::{self, Cpu, NemoSgdSettings};

/// Opening a GPU takes up to 0.3 s, in which the CPU places about this many nodes.
const GPU_FROM_NODES: usize = 1_000_000;

/// Where NEMO-SGD runs. The other strategies run on the CPU.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// A hardware GPU for a million nodes or more, if there is one and it works; else the CPU.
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
        let gpu = match self {
            Self::Gpu => Some(Gpu::open().map_err(Failure::Device)?),
            Self::Auto if request.topology.node_count() >= GPU_FROM_NODES => Gpu::open_hardware(),
            _ => None,
        };
        let mut fell_back = None;
        if let Some(gpu) = gpu {
            match fitted(request, &|it| nemo_sgd::place(it, settings, &gpu)) {
                Err(Failure::Device(fault)) if self == Self::Auto => {
                    fell_back = Some(format!("the GPU failed, so the CPU took over: {fault}"));
                }
                result => return Ok((result?, format!("gpu: {}", gpu.name()))),
            }
        }
        let mut placed = fitted(request, &|it| nemo_sgd::place(it, settings, &Cpu))?;
        placed.warnings.extend(fell_back.map(Into::into));
        Ok((placed, CPU.to_owned()))
    }
}

/// Builds a tree on coordinates or measurements.
pub(crate) type Builder<'a> = &'a dyn Fn(&Request) -> Result<Placed, Failure>;

/// Runs a strategy that keeps limits. On a network of links, its tree is laid onto them and mended.
pub(crate) fn fitted(request: &Request, build: Builder) -> Result<Placed, Failure> {
    OnLinks::of(request).map_or_else(|| build(request), |links| links.laid_to_fit(build))
}
