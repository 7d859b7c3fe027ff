//! A worker's folder: its identity, its last orders, and its journals.

use std::fmt::Display;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use atomic_write_file::AtomicWriteFile;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tributary_model::wording::quoted;
use tributary_protocol::Boot;

use crate::error::{Error, Result};

/// Of the folder's JSON files.
const FORMAT: u64 = 1;
const IDENTITY: &str = "identity.json";
/// It is there once a coordinator has served the worker.
pub(crate) const ORDERS: &str = "orders.json";

/// The system frees its lock however the process ends.
pub(crate) struct Disk {
    pub(crate) path: PathBuf,
    pub(crate) boot: Boot,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct Identity {
    node: String,
    boot: Boot,
}

impl Disk {
    pub(crate) fn open(path: &Path, node: &str) -> Result<Self> {
        let unusable = |cause: &dyn Display| {
            Error(format!("cannot keep a worker's data in {}: {cause}", path.display()))
        };
        let open = || {
            fs::create_dir_all(path)?;
            // SQLite would take a relative path that starts with `file:` for a URI.
            Ok((
                std::path::absolute(path)?,
                File::options().create(true).append(true).open(path.join("lock"))?,
            ))
        };
        let (path, lock) = open().map_err(|cause: io::Error| unusable(&cause))?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => {
                unusable(&"another process is using it; stop that, or choose another --data")
            }
            TryLockError::Error(cause) => unusable(&cause),
        })?;
        let mut disk = Self { path, boot: Boot::default(), _lock: lock };
        disk.boot = match disk.read::<Identity>(IDENTITY)? {
            Some(known) if known.node != node && disk.path.join(ORDERS).exists() => {
                return Err(unusable(&format!(
                    "it is that of the node {}; choose another --data",
                    quoted(&known.node)
                )));
            }
            Some(Identity { boot, .. }) => Boot { number: boot.number.saturating_add(1), ..boot },
            None => Boot { disk: getrandom::u64().map_err(Error::new)?, number: 1 },
        };
        // A full disk must not keep a worker from starting.
        match disk.write(IDENTITY, &Identity { node: node.to_owned(), boot: disk.boot }) {
            Err(cause) if cause.kind() == io::ErrorKind::StorageFull => {
                tracing::warn!("{}", unusable(&cause))
            }
            written => written.map_err(|cause| unusable(&cause))?,
        }
        Ok(disk)
    }

    /// Nothing if the file is not there or damaged: the coordinator can say it all again.
    pub(crate) fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.path.join(name);
        let Ok(bytes) = fs::read(&path) else { return Ok(None) };
        let mut file: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        if let Some(newer) = file["format"].as_u64().filter(|&it| it > FORMAT) {
            return Err(newer_than(&path, newer, FORMAT));
        }
        let content = file.get_mut("content").and_then(|it| serde_json::from_value(it.take()).ok());
        if content.is_none() {
            tracing::warn!("{} is damaged, and is made anew", path.display());
        }
        Ok(content)
    }

    pub(crate) fn write(&self, name: &str, content: &impl Serialize) -> io::Result<()> {
        let mut draft = AtomicWriteFile::open(self.path.join(name))?;
        draft.write_all(json!({"format": FORMAT, "content": content}).to_string().as_bytes())?;
        draft.commit()
    }
}

pub(crate) fn newer_than(path: &Path, version: u64, known: u64) -> Error {
    Error(format!(
        "{} has version {version}, and this release reads {known}; run a newer Tributary",
        path.display()
    ))
}
