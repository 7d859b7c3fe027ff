//! NebulaStream's files: topologies of every generation, and mobility traces.

mod topology;

pub(crate) use self::topology::{is_topology, read, workload};
