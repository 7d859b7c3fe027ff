//! Pictures of trees, charts, and the pages around them.

pub mod chart;
pub mod comparison;
mod density;
mod frame;
mod layered;
mod map;
mod markup;
mod page;
pub(crate) mod plan;
mod poster;
mod scene;

pub(crate) use page::page;
pub(crate) use poster::poster;

const INK: &str = "#1b2733";
const MUTED: &str = "#5d6b79";
const RULE: &str = "#e3e8ed";
const LINK: &str = "#1f4e8c";
const SOURCE: &str = "#3d9a94";
const IDLE: &str = "#b9c2cb";
const AGGREGATOR: &str = "#f5a21f";
const FORWARDER: &str = "#8467c9";
const UNUSED: &str = "#cdd5dd";
const OVERLOADED: &str = "#c81e3c";
const FONT: &str = "Helvetica, Arial, sans-serif";
