//! Delimited text as people save it. This module knows cells, not what they mean.

pub(crate) mod cell;
mod chunks;
pub(crate) mod decimal;
mod digits;
mod grid;
mod layout;
mod records;
mod title;

pub(crate) use chunks::Rows;
pub use decimal::DecimalMark;
pub(crate) use decimal::{is_number, parse_number, split_unit};
pub(crate) use grid::top_lines;
pub(crate) use layout::Table;
pub(crate) use records::Cells;
pub(crate) use title::Title;
