//! The worker's files, secrets, certificates and ports, as the connectors use them.

pub(crate) mod files;
pub(crate) mod listener;
pub(crate) mod secrets;
pub(crate) mod sink_file;
pub(crate) mod tls;
pub(crate) mod waiting;
