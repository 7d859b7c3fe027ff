//! Finding an adapter, and turning whatever goes wrong on it into an error.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use pollster::block_on;
use wgpu::{DeviceType, ErrorFilter};

const NO_ADAPTER: &str = "no GPU adapter was found: install your graphics card's Vulkan driver, \
    or a software one (on Debian and Ubuntu: apt-get install mesa-vulkan-drivers libvulkan1)";

/// Kernels index with 32 bits, and some drivers take byte offsets as signed.
const MAX_BINDING_BYTES: u64 = (1 << 31) - 4;

/// The longest wait for one submission. A software device compiles a kernel when it first runs it.
const PATIENCE_ON_HARDWARE: Duration = Duration::from_secs(60);
const PATIENCE_IN_SOFTWARE: Duration = Duration::from_secs(900);

/// A logical device and its only queue.
#[derive(Debug)]
pub(crate) struct Device {
    pub(crate) handle: wgpu::Device,
    pub(crate) queue: wgpu::Queue,
    pub(crate) name: String,
    pub(crate) is_hardware: bool,
    /// The size of the largest buffer that a kernel can bind.
    pub(crate) binding_bytes: u64,
    pub(crate) patience: Duration,
    /// Why the device is of no more use.
    pub(crate) lost: Arc<OnceLock<String>>,
}

impl Device {
    /// The best adapter that opens.
    pub(crate) fn open() -> Result<Self, String> {
        without_panic(|| {
            let mut failure = None;
            for adapter in &adapters() {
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
        let required_features = adapter.features() & wgpu::Features::TIMESTAMP_QUERY;
        let request =
            wgpu::DeviceDescriptor { required_limits, required_features, ..Default::default() };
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
        let is_hardware = !matches!(info.device_type, DeviceType::Cpu | DeviceType::Other);
        let patience = if is_hardware { PATIENCE_ON_HARDWARE } else { PATIENCE_IN_SOFTWARE };
        Ok(Self { handle, queue, name, is_hardware, binding_bytes, patience, lost })
    }

    /// Counts a device that hangs as lost, and says so.
    pub(crate) fn give_up(&self) -> String {
        // Closing it would wait for it again.
        std::mem::forget((self.handle.clone(), self.queue.clone()));
        self.lost.get_or_init(|| format!("it did not answer within {:?}", self.patience)).clone()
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
