//! What `bench devices` has found on this machine. `auto` takes a GPU on no other evidence.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

/// The version of the stored file.
const FORMAT: u32 = 1;

/// Both devices' times on the same generated topologies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measurement {
    /// The adapter's [name](crate::Gpu::name).
    pub gpu: String,
    /// Whether it is a real GPU.
    pub hardware: bool,
    /// Whether its trees were valid, and as good as the CPU's.
    pub agree: bool,
    /// The threads that the CPU had.
    pub cpu_threads: usize,
    /// In any order.
    pub sizes: Vec<Timing>,
}

/// The times at one size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The topology's nodes.
    pub nodes: usize,
    /// The CPU's median.
    pub cpu_seconds: f64,
    /// Opening the device, compiling the kernels, and the first placement.
    pub gpu_cold_seconds: f64,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

impl Measurement {
    /// Where it is kept, if the user has a cache folder.
    pub fn path() -> Option<PathBuf> {
        Some(dirs::cache_dir()?.join("tributary").join("devices.json"))
    }

    /// Nothing if none was stored.
    pub fn load(path: &Path) -> io::Result<Option<Self>> {
        let bytes = match fs::read(path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            other => other?,
        };
        let stored: Stored<serde_json::Value> = serde_json::from_slice(&bytes)?;
        if stored.format != FORMAT {
            return Err(io::Error::other(format!("it has format {}, not {FORMAT}", stored.format)));
        }
        Ok(Some(serde_json::from_value(stored.content)?))
    }

    /// Replaces what was stored.
    pub fn store(&self, path: &Path) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, serde_json::to_string_pretty(&Stored { format: FORMAT, content: self })?)
    }

    /// The least size from which the GPU won at every measured size, for a CPU with these threads.
    pub fn gpu_from_nodes(&self, cpu_threads: usize) -> Option<usize> {
        let has_won = |size: &&Timing| size.gpu_cold_seconds < size.cpu_seconds;
        let lost_at = self.sizes.iter().filter(|it| !has_won(it)).map(|it| it.nodes).max();
        let above = self.sizes.iter().map(|it| it.nodes).filter(|&nodes| Some(nodes) > lost_at);
        above.min().filter(|_| self.hardware && self.agree && cpu_threads <= self.cpu_threads)
    }
}
