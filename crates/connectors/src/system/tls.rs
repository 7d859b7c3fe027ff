//! The certificates that a connector's settings name.

use tributary_model::wording::quoted;

use crate::settings::access::Access;
use crate::trust::{Trust, certificates};
use crate::{Error, Files};

/// Without a `ca`, it trusts the system's certificates.
pub(crate) fn trust_of(
    access: &Access,
    files: &Files,
    folder: Option<&str>,
) -> Result<Trust, Error> {
    let read = |path: &str| {
        let real = files.locate(path, folder)?;
        // A pipe could keep the worker waiting for ever.
        let bytes = match real.metadata() {
            Ok(it) if !it.is_file() => Err(std::io::Error::other("it is not a file")),
            _ => std::fs::read(&real),
        };
        bytes.map_err(|cause| Error(format!("cannot read {}: {cause}", real.display())))
    };

    let certificates = |path: &str| certificates(&read(path)?, &quoted(path)).map_err(Error);
    let identity = |[cert, key]: &[String; 2]| Ok((certificates(cert)?, read(key)?));
    Ok(Trust {
        roots: access.ca.as_deref().map_or_else(|| Ok(Trust::of_system().roots), certificates)?,
        identity: access.identity.as_ref().map(identity).transpose()?,
    })
}
