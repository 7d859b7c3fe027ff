//! Where a query's rows come from and go to: the settings of each kind of source and sink, and with
//! the feature `run` the code that runs it.
//!
//! A connector is a file or a folder in `kinds`. They share `settings`, the decoders in `rows`, and
//! the ports, files and secrets in `system`. Everything here blocks, and knows nothing of pacing,
//! watermarks or plans. `docs/connectors.md` describes the formats.

#[cfg(feature = "run")]
mod common;
#[cfg(feature = "run")]
mod infer;
mod kinds;
#[cfg(feature = "run")]
mod live;
#[cfg(feature = "run")]
mod replay;
#[cfg(feature = "run")]
mod rows;
mod settings;
#[cfg(feature = "run")]
mod system;
#[cfg(feature = "tls")]
pub mod trust;

pub use self::kinds::duty::{
    Absent, OnMissing, Origin, READER_LEFT, RunId, SinkDuty, SinkSpec, SourceDuty, SourceSpec, fnv,
};
pub use self::kinds::{
    Input, Kind, Output, file::FileInput, file::FileOutput, generate::Generate, generate::Pattern,
    http::HttpInput, http::HttpOutput, mqtt::Mqtt, mqtt::MqttVersion, mqtt::broker,
    mqtt::check_topic, postgres::Postgres, postgres::SslMode, prometheus::Prometheus, tcp::Tcp,
};
pub use self::settings::{
    Endpoint, Extraction, Meta, Owner, RowFormat, access::Access, address::address, format_named,
    format_of_path, is_default, push_flag, push_whole,
};
#[cfg(feature = "run")]
pub use self::{
    common::{Error, Piece},
    infer::{Inferred, Sample},
    kinds::{
        Bookmark, Positions, Printing, Results, Session, SinkSetup, SourceEvent, Stored, Writer,
        check_source,
    },
    live::Live,
    replay::Replay,
    rows::{cells, read_table},
    system::{Files, Notices},
};
