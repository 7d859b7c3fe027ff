//! Finding an adapter, and turning whatever goes wrong on it into an error.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use pollster::block_on;
use wgpu::{AdapterInfo, DeviceType, ErrorFilter};

const NO_ADAPTER: &str = "no GPU adapter was found: install your graphics card's Vulkan driver, \
    or a software one (on Debian and Ubuntu: apt-get install mesa-vulkan-drivers libvulkan1)";

/// Kernels index with 32 bits, and some drivers take byte offsets as signed.
const MAX_BINDING_BYTES: u64 = (1 << 31) - 4;

/// A logical device and its only queue.
#[derive(Debug)]
pub(crate) struct Device {
    pub(crate) handle: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(crate) name: String,
    pub(crate) is_hardware: bool,
    /// The size of the largest buffer that a kernel can bind.
    pub(crate) binding_bytes: u64,
    /// Why the device is of no more use.
    lost: Arc<OnceLock<String>>,
}

pub(crate) fn is_hardware(adapter: &AdapterInfo) -> bool {
    use DeviceType::{DiscreteGpu, IntegratedGpu, VirtualGpu};
    matches!(adapter.device_type, DiscreteGpu | IntegratedGpu | VirtualGpu)
}

/// False if the machine surely has no GPU. Asking Vulkan instead would load every driver.
pub(crate) fn may_have_hardware() -> bool {
    !cfg!(target_os = "linux") || has_device_node(Path::new("/dev"))
}

/// Whether Linux offers a render node, or the node of NVIDIA's, WSL's, AMD's or Arm's own driver.
fn has_device_node(dev: &Path) -> bool {
    let holds = |folder: &Path, prefixes: &[&str]| {
        fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| {
            prefixes.iter().any(|prefix| entry.file_name().to_string_lossy().starts_with(prefix))
        })
    };
    holds(&dev.join("dri"), &["renderD"]) || holds(dev, &["nvidia", "dxg", "kfd", "mali"])
}

impl Device {
    /// The best of the `acceptable` adapters that opens.
    pub(crate) fn open(acceptable: fn(&AdapterInfo) -> bool) -> Result<Self, String> {
        without_panic(|| {
            let mut failure = None;
            for adapter in adapters().iter().filter(|adapter| acceptable(&adapter.get_info())) {
                match Self::on(adapter) {
                    Ok(device) => return Ok(device),
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
            Err(failure.unwrap_or_else(|| NO_ADAPTER.to_owned()))
        })
    }

    fn on(adapter: &wgpu::Adapter) -> Result<Self, String> {
        let (info, offered) = (adapter.get_info(), adapter.limits());
        let name = format!("{} on {:?}", info.name, info.backend);
        let binding_bytes = offered
            .max_storage_buffer_binding_size
            .min(offered.max_buffer_size)
            .min(MAX_BINDING_BYTES);
        // All other limits stay at their defaults, so a kernel that passes here fits any card.
        let required_limits = wgpu::Limits {
            max_storage_buffer_binding_size: binding_bytes,
            max_buffer_size: offered.max_buffer_size,
            ..wgpu::Limits::defaults()
        };
        let request = wgpu::DeviceDescriptor { required_limits, ..Default::default() };
        let (handle, queue) = block_on(adapter.request_device(&request))
            .map_err(|error| format!("{name} cannot be opened: {error}"))?;
        let lost = Arc::new(OnceLock::new());
        let (on_loss, on_error) = (Arc::clone(&lost), Arc::clone(&lost));
        handle.set_device_lost_callback(move |reason, detail| {
            on_loss.get_or_init(|| format!("the device was lost ({reason:?}) {detail}"));
        });
        handle.on_uncaptured_error(Arc::new(move |error: wgpu::Error| {
            on_error.get_or_init(|| error.to_string());
        }));
        Ok(Self { handle, queue, name, is_hardware: is_hardware(&info), binding_bytes, lost })
    }

    /// Runs `work`. An error that wgpu raised meanwhile wins over its result, being the cause.
    pub(crate) fn guarded<T>(&self, work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
        let filters = [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory];
        let scopes = filters.map(|filter| self.handle.push_error_scope(filter));
        let result = without_panic(work);
        let raised: Vec<_> =
            scopes.into_iter().rev().filter_map(|scope| block_on(scope.pop())).collect();
        match self.lost.get().cloned().or(raised.first().map(ToString::to_string)) {
            Some(cause) => Err(format!("{} failed: {}", self.name, cause.trim_end())),
            None => result,
        }
    }
}

/// All adapters, the most promising first.
fn adapters() -> Vec<wgpu::Adapter> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    // Checking an indirect dispatch costs a dispatch of its own. `Shape` rules out oversized ones.
    descriptor.flags = wgpu::InstanceFlags::empty();
    let instance = wgpu::Instance::new(descriptor.with_env());
    let mut adapters = block_on(instance.enumerate_adapters(wgpu::Backends::all()));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu => 2,
        DeviceType::Other => 3,
        DeviceType::Cpu => 4,
    });
    adapters
}

/// wgpu panics where it has no error to return, as when it waits for a lost device.
fn without_panic<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let detail = formatted.or(panic.downcast_ref::<&str>().copied());
        Err(format!("the GPU driver failed: {}", detail.unwrap_or("no reason given")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gpus_device_node_counts() {
        let with = |file: &str| {
            let dev = tempfile::tempdir().unwrap();
            fs::create_dir(dev.path().join("dri")).unwrap();
            fs::write(dev.path().join(file), "").unwrap();
            has_device_node(dev.path())
        };
        assert_eq!(["dri/renderD128", "nvidia0", "dxg", "kfd", "mali0"].map(with), [true; 5]);
        assert_eq!(["null", "dri/card0", "nvme0"].map(with), [false; 3]);
        assert!(!has_device_node(Path::new("no such folder")));
    }
}
