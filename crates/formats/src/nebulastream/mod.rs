//! NebulaStream's files: topologies of every generation, which are read and written, and mobility traces.

mod connections;
mod cut;
mod fixed;
mod mobility;
mod original;
mod topology;
mod write;

pub(crate) use self::fixed::{is_fixed, read_fixed};
pub use self::mobility::{Handovers, MobilityTrace};
pub(crate) use self::topology::{is_topology, read, workload};
pub use self::write::{NebulaSink, NebulaWorkload, write_nebulastream};
