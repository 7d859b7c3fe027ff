//! The kinds of source and sink, one file or folder each, and the two lists of them.
//!
//! A kind implements [`Settings`]. With the feature `run` it also implements `OpenSource` or
//! `OpenSink`. A build without workers still reads and checks every scenario.

pub(crate) mod duty;
pub(crate) mod file;
pub(crate) mod generate;
pub(crate) mod http;
pub(crate) mod mqtt;
pub(crate) mod postgres;
#[cfg(feature = "run")]
mod print;
pub(crate) mod prometheus;
#[cfg(feature = "run")]
mod server;
#[cfg(feature = "run")]
mod sink;
#[cfg(feature = "run")]
mod source;
pub(crate) mod tcp;
mod udp;

use serde::{Deserialize, Serialize};
use tributary_text::Fault;
use tributary_text::document::Value;

use self::generate::Generate;
#[cfg(feature = "run")]
use self::server::{Groups, PATIENCE, Server, shortened};
#[cfg(feature = "run")]
use self::sink::{OpenSink, Sink, check_distinct};
#[cfg(feature = "run")]
pub use self::sink::{Positions, Printing, Results, SinkSetup, Stored, Writer};
#[cfg(feature = "run")]
use self::source::OpenSource;
#[cfg(feature = "run")]
pub use self::source::{Bookmark, Session, SourceEvent, check_source};
#[cfg(feature = "run")]
pub(crate) use self::source::{Setup, Source};
use crate::settings::{Owner, Settings};

/// A kind's keys in a scenario, of which the first is its own, and the reader of their value.
pub type Kind<T> = (&'static [&'static str], fn(Value, Owner) -> Result<T, Fault>);

/// Declares an enum of kinds from their settings' types and their keys. A kind in brackets has no
/// settings.
macro_rules! kinds {
    ($(#[$about:meta])* $name:ident: $open:path $([$bare:ident: $opener:expr])? {
        $($kind:ident($settings:ty) = $keys:expr,)+
    }) => {
        $(#[$about])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[allow(missing_docs)]
        pub enum $name { $(#[default] $bare,)? $($kind($settings)),+ }

        impl $name {
            /// Every kind's keys and reader. Add new kinds at the end.
            pub const KINDS: &[Kind<Self>] =
                &[$((&$keys, |value, owner| Settings::read(value, owner).map(Self::$kind))),+];

            /// Its key, and its settings.
            pub fn settings(&self) -> Option<(&'static str, &dyn Settings)> {
                match self { $(Self::$bare => None,)? $(Self::$kind(it) => Some(($keys[0], it))),+ }
            }

            #[cfg(feature = "run")]
            fn opener(&self) -> &dyn $open {
                match self { $(Self::$bare => &$opener,)? $(Self::$kind(it) => it),+ }
            }
        }
    };
}

kinds! {
    /// What a source reads.
    Input: source::OpenSource {
        File(file::FileInput) = ["file"],
        Generate(generate::Generate) = ["generate"],
        Tcp(tcp::Tcp) = ["tcp"],
        Mqtt(mqtt::Mqtt) = ["mqtt"],
        Http(http::HttpInput) = ["http"],
        Udp(udp::Udp) = ["udp"],
    }
}

kinds! {
    /// What a sink writes to. Without a kind, it prints.
    #[derive(Default)]
    Output: sink::OpenSink [Print: print::Print] {
        File(file::FileOutput) = ["file"],
        Mqtt(mqtt::Mqtt) = ["mqtt"],
        Postgres(postgres::Postgres) = ["postgres", "postgresql"],
        Http(http::HttpOutput) = ["http"],
        Prometheus(prometheus::Prometheus) = ["prometheus"],
    }
}

impl Default for Input {
    fn default() -> Self {
        Self::Generate(Generate::default())
    }
}

impl Input {
    /// Whether it is sure to end.
    pub fn is_finite(&self) -> bool {
        matches!(self, Self::File(_) | Self::Generate(Generate { rows: Some(_), .. }))
    }

    /// Whether it emits as fast as its readers take it, and not at a rate.
    pub fn is_unpaced(&self) -> bool {
        match self {
            Self::File(file) => !file.is_paced,
            Self::Generate(generate) => !generate.is_paced,
            _ => false,
        }
    }

    /// Nothing if its rows are the same stream under any settings, so that a journal outlasts a change of those.
    pub fn identity(&self) -> Option<&Self> {
        Some(self).filter(|_| !self.is_live() || matches!(self, Self::Tcp(_)))
    }

    /// Whether its rows come once, and cannot be read again.
    pub fn is_live(&self) -> bool {
        !matches!(self, Self::File(_) | Self::Generate(_))
    }
}
