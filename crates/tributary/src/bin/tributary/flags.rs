//! Flags that several commands share.

use std::fmt::{Debug, Display};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tributary::{DecimalMark, Field, Limits, ReadAs, TableOptions, Unit};

use crate::failure::Failure;
use crate::requirement_flags::RequirementFlags;

/// Parses one of an enum's values by name, and lists them in the help.
pub(crate) fn one_of<T>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T>
where
    T: Copy
        + Display
        + FromStr<Err: std::error::Error + Send + Sync>
        + Debug
        + Send
        + Sync
        + 'static,
{
    PossibleValuesParser::new(all.iter().map(|&value| name(value)))
        .try_map(|text| text.parse::<T>())
}

/// What a topology is read with, beside its own file.
#[derive(Args)]
#[command(next_help_heading = "Reading the topology")]
pub(crate) struct TableFlags {
    /// The node that receives the result [default: the scenario's sink, or the node named "sink"]
    #[arg(long, value_name = "ID")]
    pub(crate) sink: Option<String>,

    /// The capacity of nodes that have none [default: unlimited]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    capacity: Option<f64>,

    /// The weight of nodes that have none [default: 1]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    weight: Option<f64>,

    /// Use measured latencies between nodes or sites: a matrix, or a list from,to,rtt; may be repeated, oldest first
    #[arg(long, value_name = "MATRIX")]
    pub(crate) rtt: Vec<PathBuf>,

    /// The only links there are, as from,to,latency_ms,bandwidth_mbps; or figures for the topology's own
    #[arg(long, value_name = "FILE", conflicts_with = "rtt")]
    pub(crate) links: Option<PathBuf>,

    /// Streams, sinks and queries in YAML or JSON, for a topology that has none
    #[arg(long, value_name = "FILE")]
    pub(crate) streams: Option<PathBuf>,

    /// The latency between two nodes at one site of the matrix [default: 0]
    #[arg(long, value_name = "MS", allow_negative_numbers = true)]
    site_latency: Option<f64>,

    /// Forbid links that were not measured, rather than estimate them
    #[arg(long)]
    measured_only: bool,

    #[command(flatten)]
    files: FileFlags,
}

/// What a node table or a matrix may leave open.
#[derive(Args)]
#[command(next_help_heading = "Reading the files")]
pub(crate) struct FileFlags {
    /// Take a field from this column, as in capacity=cores or rtt=avg; by number if there is no header
    #[arg(long, value_name = "FIELD=NAME", value_parser = column)]
    column: Vec<(Field, String)>,

    /// The unit of measured latencies, unless their header names one [default: ms]
    #[arg(long, value_parser = choice(&[("ms", Unit::Milliseconds), ("s", Unit::Seconds), ("us", Unit::Microseconds)]))]
    unit: Option<Unit>,

    /// Take a 0 between two places as a latency, not as a missing measurement
    #[arg(long)]
    real_zeros: bool,

    /// What the file holds, where its content leaves a doubt; with --rtt, what the matrix holds
    #[arg(long, value_name = "FORM", value_parser = choice(&[("nodes", ReadAs::Nodes), ("matrix", ReadAs::Matrix), ("pairs", ReadAs::Pairs), ("links", ReadAs::Links)]))]
    read_as: Option<ReadAs>,

    /// The network segment to take from Consul's coordinates; "" is the default segment
    #[arg(long, value_name = "NAME")]
    segment: Option<String>,

    /// Turns distances between latitudes and longitudes into latency [default: 100]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    km_per_ms: Option<f64>,

    /// The decimal mark, where the file leaves it open
    #[arg(long, value_name = "MARK", value_parser = choice(&[("point", DecimalMark::Point), ("comma", DecimalMark::Comma)]))]
    decimal: Option<DecimalMark>,
}

/// Parses one of a few names, and lists them in the help.
fn choice<T: Copy + Send + Sync>(
    all: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    let value = |text: String| all.iter().find(|it| it.0 == text).map(|it| it.1).ok_or("unknown");
    PossibleValuesParser::new(all.iter().map(|it| it.0)).try_map(value)
}

/// Parses a time in seconds, with or without an `s`.
pub(crate) fn seconds(range: RangeInclusive<f64>) -> impl TypedValueParser<Value = Duration> {
    move |text: &str| {
        let number = text.strip_suffix('s').unwrap_or(text).parse().ok();
        number.filter(|number| range.contains(number)).map(Duration::from_secs_f64).ok_or_else(
            || format!("write a number of seconds, from {} to {}", range.start(), range.end()),
        )
    }
}

fn column(text: &str) -> Result<(Field, String), String> {
    let (field, name) = text.split_once('=').ok_or("write FIELD=NAME, as in capacity=cores")?;
    Ok((field.parse::<Field>().map_err(|error| error.to_string())?, name.to_owned()))
}

/// Applies a builder's setter if its flag was given.
pub(crate) fn set<B, T>(builder: B, flag: Option<T>, setter: impl FnOnce(B, T) -> B) -> B {
    match flag {
        Some(value) => setter(builder, value),
        None => builder,
    }
}

impl TableFlags {
    pub(crate) fn options(&self) -> TableOptions {
        let mut options = set(self.files.for_matrix(), self.capacity, TableOptions::capacity);
        options = set(options, self.weight, TableOptions::weight);
        options = set(options, self.site_latency, TableOptions::site_latency_ms);
        set(options, self.measured_only.then_some(true), TableOptions::measured_only)
    }

    /// Whether any of them is set.
    pub(crate) fn are_given(&self) -> bool {
        let has_file = !self.rtt.is_empty() || self.links.is_some() || self.streams.is_some();
        has_file || self.sink.is_some() || self.options() != TableOptions::new()
    }

    /// The files that a topology is read from, which no output may replace.
    pub(crate) fn inputs<'a>(&'a self, topology: &'a Path) -> Vec<&'a Path> {
        let beside = self.rtt.iter().chain(&self.links).chain(&self.streams);
        [topology].into_iter().chain(beside.map(PathBuf::as_path)).collect()
    }
}

impl FileFlags {
    /// Only what applies to a table with positions.
    pub(crate) fn for_positions(&self) -> TableOptions {
        let named =
            |options: TableOptions, (field, name): &(Field, String)| options.column(*field, name);
        let mut options = self.column.iter().fold(TableOptions::new(), named);
        options = set(options, self.segment.as_deref(), TableOptions::segment);
        options = set(options, self.km_per_ms, TableOptions::km_per_ms);
        set(options, self.decimal, TableOptions::decimal)
    }

    pub(crate) fn for_matrix(&self) -> TableOptions {
        let mut options = set(self.for_positions(), self.unit, TableOptions::unit);
        options = set(options, self.real_zeros.then_some(true), TableOptions::real_zeros);
        set(options, self.read_as, TableOptions::read_as)
    }
}

/// Rules for the whole tree.
#[derive(Args)]
#[command(next_help_heading = "Limits")]
pub(crate) struct LimitFlags {
    /// Allow at most this many links between a source and the sink
    #[arg(long, value_name = "N")]
    max_depth: Option<u32>,

    /// Allow at most this many aggregators
    #[arg(long, value_name = "N")]
    max_aggregators: Option<u32>,

    /// Add this latency for each aggregator that a stream passes [default: 0]
    #[arg(long, value_name = "MS", allow_negative_numbers = true)]
    hop_cost: Option<f64>,

    /// Keep this share of every capacity free, as 0.2 or 20%
    #[arg(long, value_name = "SHARE", value_parser = share, allow_negative_numbers = true)]
    headroom: Option<f64>,

    /// Refuse rather than split a stream over several parents, or a step into parts
    #[arg(long)]
    no_split: bool,

    #[command(flatten)]
    requirements: RequirementFlags,
}

pub(crate) fn share(text: &str) -> Result<f64, std::num::ParseFloatError> {
    match text.strip_suffix('%') {
        Some(percent) => Ok(percent.parse::<f64>()? / 100.0),
        None => text.parse(),
    }
}

impl LimitFlags {
    /// These flags on top of `limits`.
    pub(crate) fn over(&self, mut limits: Limits) -> Result<Limits, Failure> {
        limits = set(limits, self.max_depth, Limits::max_depth);
        limits = set(limits, self.max_aggregators, Limits::max_aggregators);
        limits = set(limits, self.hop_cost, Limits::hop_cost_ms);
        limits = set(limits, self.headroom, Limits::headroom);
        limits = set(limits, self.no_split.then_some(true), Limits::no_split);
        limits = limits.requirements(self.requirements.over(limits.requirements));
        limits.problem().map_or(Ok(limits), |problem| Err(Failure(problem)))
    }
}
