//! Pictures of trees and plans, charts, and the reports around them.
//!
//! It reads what `formats` holds, and knows no strategies and no file system.

pub mod chart;
pub mod comparison;
mod footprint;
mod markup;
mod nodes;
mod plan;
mod style;
mod tree;

pub use self::footprint::footprint_facts;
pub use self::nodes::node_map;
pub use self::plan::{MEASURES, Measure, plan_facts, poster, shortened, write_plan};
pub use self::tree::write_tree;
