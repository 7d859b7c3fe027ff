//! Workers, as processes of the real binary on loopback.

mod batch_engine;
mod cluster;
mod credentials;
mod databases;
mod deployment;
mod duckdb;
mod failures;
mod fleet;
#[path = "../folder/mod.rs"]
mod folder;
#[path = "../../src/bin/tributary/commands/bench/runtime/layers.rs"]
mod layers;
mod lorawan;
mod meters;
#[path = "../../../connectors/tests/connectors/mosquitto.rs"]
mod mosquitto;
mod nebulastream;
mod operating;
mod outages;
#[path = "../../src/bin/tributary/commands/bench/runtime/overlapping.rs"]
mod overlapping;
mod proxy;
mod queue;
mod run;
#[path = "../api/server.rs"]
#[allow(dead_code, reason = "the API's tests use the rest")]
mod server;
#[path = "../../../connectors/tests/connectors/servers.rs"]
mod servers;
mod sharing;
mod sharing_apart;
mod standby;
