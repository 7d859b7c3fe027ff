//! Delimited text as people save it. This module knows cells, not what they mean.

pub mod cell;
mod chunks;
pub mod decimal;
mod digits;
mod grid;
mod layout;
mod records;
mod title;

pub use chunks::Rows;
pub use decimal::{DecimalMark, is_number, parse_number, split_unit};
pub use grid::top_lines;
pub use layout::Table;
pub use records::{Cells, Records, Span, split_record};
pub use title::Title;
