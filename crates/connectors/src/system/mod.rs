//! The worker's files, secrets, certificates and ports, as the connectors use them.

mod files;
mod listener;
mod secrets;
mod sink_file;
mod sink_progress;
mod tls;
mod waiting;

pub use self::files::Files;
pub(crate) use self::listener::{Listener, Member, bind};
pub(crate) use self::secrets::Secret;
pub(crate) use self::sink_file::{Content, SinkFile};
pub(crate) use self::tls::trust_of;
pub use self::waiting::Notices;
pub(crate) use self::waiting::{ATOMIC_BYTES, KeepGoing, STOPPED};
pub(crate) use crate::trust::with_remedy;
