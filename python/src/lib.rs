//! The native half of the Python package. `tributary_place` wraps it, and gives it types and words.
//!
//! Keywords come in as one JSON object, and figures go out as JSON with the command line's keys. Tables cross as Arrow.

mod arrow;
mod compare;
mod failure;
mod keywords;
mod live;
mod network;
mod problem;
mod solution;
mod source;
mod work;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::compare::{Comparison, compare};
    #[pymodule_export]
    use crate::failure::NativeError;
    #[pymodule_export]
    use crate::live::Live;
    #[pymodule_export]
    use crate::network::{Network, embed, generate, read};
    #[pymodule_export]
    use crate::problem::{Stored, catalog, check, place};
    #[pymodule_export]
    use crate::solution::Solution;
}
