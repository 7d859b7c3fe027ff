//! Turns bytes into text, and text into tables and documents. The readers of topologies and the
//! connectors both use it.
//!
//! This crate knows cells and keys, and not what they mean.

mod batches;
pub mod decode;
pub mod document;
mod error;
mod json_path;
pub mod table;

pub use self::batches::{write_batches, write_rows};
pub use self::decode::{decode, decode_text};
pub use self::document::markup::{is_document, is_json_list, is_markup, is_xml};
pub use self::document::{Document, FlowMap, Keys, Syntax, Value, plain_key, write_list};
pub use self::error::{
    Fault, ReadError, in_file, in_json, line_at, message_of, read_error, unwritable,
};
pub use self::json_path::{JsonPath, PathStep};
pub use self::table::cell::{
    UNLIMITED, is_plain, parse_flag, push_known, push_number, push_text, unguarded,
};
pub use self::table::{
    Cells, DecimalMark, Records, Rows, Table, Title, is_number, parse_number, split_unit, top_lines,
};
