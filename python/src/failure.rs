//! What goes wrong, on its way to a Python exception.

use std::io;

use pyo3::exceptions::PyException;
use pyo3::{PyErr, create_exception};
use serde_json::{Value, json};
use tributary_engine::{EmbedError, PlaceError, QueryError};
use tributary_model::{Message, Refusal};
use tributary_network::{GenerateError, RepairError};
use tributary_text::ReadError;

create_exception!(_native, NativeError, PyException, "A kind, a message, and data as JSON.");

pub(crate) type Outcome<T> = Result<T, Failure>;

pub(crate) enum Failure {
    Input(String),
    Refused(Refusal),
    Device(String),
    Python(PyErr),
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        let (kind, message, data) = match failure {
            Failure::Input(problem) => ("input", problem, Value::Null),
            Failure::Refused(refusal) => ("refused", refusal.to_string(), json!(refusal)),
            Failure::Device(fault) => ("device", fault, Value::Null),
            Failure::Python(error) => return error,
        };
        NativeError::new_err((kind, message, data.to_string()))
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidInput => Self::Input(error.to_string()),
            _ => Self::Python(error.into()),
        }
    }
}

impl From<PlaceError> for Failure {
    fn from(error: PlaceError) -> Self {
        match error {
            PlaceError::Refused(refusal) => Self::Refused(refusal),
            PlaceError::Device(fault) => Self::Device(fault),
            other => Self::Input(other.to_string()),
        }
    }
}

impl From<RepairError> for Failure {
    fn from(error: RepairError) -> Self {
        match error {
            RepairError::Refused(refusal) => Self::Refused(refusal),
            other => Self::Input(other.to_string()),
        }
    }
}

macro_rules! about_the_input {
    ($($kind:ty),*) => {$(
        impl From<$kind> for Failure {
            fn from(error: $kind) -> Self {
                Self::Input(error.to_string())
            }
        }
    )*};
}

about_the_input!(String, &str, Message, ReadError, QueryError, EmbedError, GenerateError);
about_the_input!(arrow_schema::ArrowError, serde_json::Error, rayon::ThreadPoolBuildError);
