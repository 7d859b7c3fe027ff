//! Finds the nearest nodes that have room.
//!
//! The two trees break ties and cut a search short in different ways, and plans depend on both.

mod fixed;
mod live;

pub use self::fixed::KdTree;
pub use self::live::{LiveKdTree, NearestQuery};
