//! The values of `{secret: NAME}`. They are looked up on the worker, and stay there.

use std::io::ErrorKind;
use std::{env, fs};

use tributary_model::wording::quoted;

use crate::{Error, Files};

/// Neither `Debug` nor `Display`, so that it gets into no message.
#[derive(Clone)]
pub(crate) struct Secret(String);

impl Secret {
    pub(crate) fn new(value: String) -> Self {
        Self(value)
    }

    /// From the environment, or else from the worker's folder of secrets.
    pub(crate) fn named(name: Option<&str>, files: &Files) -> Result<Option<Self>, Error> {
        let Some(name) = name else { return Ok(None) };
        let variable = format!("TRIBUTARY_SECRET_{}", name.to_uppercase().replace('-', "_"));
        let fault = |problem: &str| Error(format!("the secret {} {problem}", quoted(name)));
        // A name from the coordinator must not lead out of the folder.
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)) {
            return Err(fault("has no plain name"));
        }
        let in_file = || files.secrets.as_ref().map(|it| fs::read_to_string(it.join(name)));
        let value = match env::var(&variable).ok().map(Ok).or_else(in_file) {
            Some(Ok(value)) => value,
            Some(Err(cause)) if cause.kind() != ErrorKind::NotFound => {
                return Err(fault(&format!("cannot be read: {cause}")));
            }
            _ => {
                let remedy =
                    format!("set {variable}, or put it in the file {name} under --secrets DIR");
                return Err(fault(&format!("is not on this worker; {remedy}")));
            }
        };
        // Editors add these to a file.
        match value.trim_start_matches('\u{FEFF}').trim_end_matches(['\r', '\n']) {
            "" => Err(fault("is empty")),
            value => Ok(Some(Self(value.to_owned()))),
        }
    }

    pub(crate) fn reveal(&self) -> &str {
        &self.0
    }

    /// A server's words, which may repeat what it was sent.
    pub(crate) fn hidden_in(&self, text: &str) -> String {
        text.replace(&self.0, "…")
    }
}
