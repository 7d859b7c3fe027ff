//! Turns bytes into text, and text into tables and documents. The readers of topologies and the
//! connectors both use it.
//!
//! This crate knows cells and keys, and not what they mean.

pub mod batches;
pub mod decode;
pub mod document;
mod error;
mod json_path;
pub mod markup;
pub mod table;

pub use self::error::{
    Fault, ReadError, in_file, in_json, line_at, message_of, read_error, unwritable,
};
pub use self::json_path::{JsonPath, PathStep};
