//! The colours and the font of all pictures.

pub(crate) const INK: &str = "#1b2733";
pub(crate) const MUTED: &str = "#5d6b79";
pub(crate) const RULE: &str = "#e3e8ed";
pub(crate) const LINK: &str = "#1f4e8c";
pub(crate) const SOURCE: &str = "#3d9a94";
pub(crate) const IDLE: &str = "#b9c2cb";
pub(crate) const AGGREGATOR: &str = "#f5a21f";
pub(crate) const FORWARDER: &str = "#8467c9";
pub(crate) const UNUSED: &str = "#cdd5dd";
pub(crate) const OVERLOADED: &str = "#c81e3c";
pub(crate) const FONT: &str = "Helvetica, Arial, sans-serif";
