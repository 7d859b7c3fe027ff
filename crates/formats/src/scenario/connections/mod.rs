//! Where each source's rows come from and each sink's rows go.

mod kinds;

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use tributary_connectors::{
    Endpoint, Extraction, FileInput, FileOutput, Input, Mqtt, Output, SinkSpec, SourceSpec,
};
use tributary_model::Ids;
use tributary_model::wording::quoted;

pub(crate) use self::kinds::{
    delimiter_named, push_sink, push_source, sink_entry, sink_spec, source_entry, source_spec,
};
use super::schema::Extractions;

/// In a path or a topic, it stands for the node's id.
const NODE: &str = "{node}";

/// The settings of sources and sinks. They go by names, which outlast a change of the topology.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Connections {
    /// By the stream's name in lower case.
    streams: Arc<HashMap<String, Feeds>>,
    /// By the sink's name in lower case.
    sinks: Arc<HashMap<String, Outlet>>,
}

/// A sink's settings, and what running it does differently from what the file says.
pub(crate) type Outlet = (SinkSpec, Vec<String>);

/// The sources of one stream.
#[derive(Debug, Default)]
pub(crate) struct Feeds {
    /// Each source's node.
    nodes: Ids,
    /// Settings, each with the position of the first source that has them.
    specs: Vec<(usize, SourceSpec)>,
    /// The entries that name a tier, which also hold for the workers that join it.
    tiers: Vec<TierSource>,
    /// They hold for all of its sources.
    extractions: Extractions,
    /// The sources' positions, ordered by node. Placing never needs it.
    by_node: OnceLock<Vec<u32>>,
    /// What running these does differently from what the file says.
    pub(crate) warnings: Vec<String>,
}

/// A source on each node of a tier.
#[derive(Debug, PartialEq)]
struct TierSource {
    tier: String,
    rate: f64,
    spec: SourceSpec,
}

impl PartialEq for Feeds {
    fn eq(&self, other: &Self) -> bool {
        (&self.nodes, &self.specs, &self.tiers, &self.extractions)
            == (&other.nodes, &other.specs, &other.tiers, &other.extractions)
    }
}

impl Feeds {
    pub(crate) fn add_tier(&mut self, tier: &str, rate: f64, spec: SourceSpec) {
        self.tiers.push(TierSource { tier: tier.to_owned(), rate, spec });
    }

    fn of_tier(&self, tier: &str) -> Option<&TierSource> {
        self.tiers.iter().find(|it| it.tier.eq_ignore_ascii_case(tier.trim()))
    }
    pub(crate) fn new(extractions: Extractions) -> Self {
        Self { extractions, ..Self::default() }
    }

    /// Adds a source on each of these nodes.
    pub(crate) fn add<'a>(&mut self, spec: SourceSpec, nodes: impl IntoIterator<Item = &'a str>) {
        if self.specs.last().is_none_or(|(_, last)| *last != spec) {
            self.specs.push((self.nodes.len(), spec));
        }
        nodes.into_iter().for_each(|node| self.nodes.push(node));
    }

    fn find(&self, node: &str, ordinal: u32) -> Option<(u32, &SourceSpec)> {
        let node_at = |position: &u32| self.nodes.get(*position as usize);
        let by_node = self.by_node.get_or_init(|| {
            let mut positions: Vec<u32> = (0..self.nodes.len() as u32).collect();
            positions.sort_by_key(node_at);
            positions
        });
        let first = by_node.partition_point(|it| node_at(it) < node);
        let &position = by_node.get(first + ordinal as usize).filter(|it| node_at(it) == node)?;
        let after = self.specs.partition_point(|(first, _)| *first <= position as usize);
        Some((position, &self.specs[after - 1].1))
    }

    /// Each run of sources with the same settings.
    fn runs(&self) -> impl Iterator<Item = (Range<usize>, &SourceSpec)> {
        let ends = self.specs.iter().skip(1).map(|it| it.0).chain([self.nodes.len()]);
        self.specs.iter().zip(ends).map(|((first, spec), end)| (*first..end, spec))
    }

    /// Warns of a node on which two sources would both get every message.
    fn checked(mut self, stream: &str) -> Self {
        let live =
            self.runs().filter(|it| it.1.input.is_live() && !matches!(it.1.input, Input::Tcp(_)));
        let mut sources =
            live.flat_map(|(run, spec)| run.map(|at| (self.nodes.get(at), &spec.input)));
        let mut seen = HashSet::new();
        let twin = sources.find(|(node, input)| !seen.insert((*node, format!("{input:?}"))));
        let twin = twin.map(|(node, _)| [stream, node].map(quoted));
        drop(sources);
        self.warnings.extend(twin.map(|[stream, node]| {
            format!("{stream} has the same source twice on {node}, so each row counts twice")
        }));
        self
    }

    fn endpoints(&self) -> impl Iterator<Item = Endpoint> {
        self.runs().flat_map(move |(run, spec)| {
            let differs = matches!(&spec.input, Input::File(file) if file.path.contains(NODE));
            let positions = run.take(if differs { usize::MAX } else { 1 });
            let inputs = positions.map(move |at| on_node(spec, self.nodes.get(at)).input);
            inputs.flat_map(|input| input.settings().map_or(Vec::new(), |it| it.1.endpoints()))
        })
    }
}

impl Connections {
    /// A source's position among its stream's sources as they were read, and its settings.
    /// `ordinal` says how many of the stream's sources on that node come before it.
    ///
    /// One that the file does not have is an endless generator, at a position after all others.
    pub fn source(&self, stream: &str, node: &str, ordinal: u32) -> (u32, SourceSpec) {
        let feeds = self.streams.get(&stream.to_lowercase());
        let after = feeds.map_or(0, |it| it.nodes.len() as u32).saturating_add(ordinal);
        match feeds.and_then(|it| it.find(node, ordinal)) {
            Some((position, spec)) => {
                let columns = feeds.map(|it| it.extractions.clone()).unwrap_or_default();
                (position, SourceSpec { columns, ..on_node(spec, node) })
            }
            None => (after, SourceSpec::default()),
        }
    }

    /// The same for a node of a tier. One that has joined since has the settings of the tier's sources.
    pub fn source_in(
        &self,
        stream: &str,
        (node, tier): (&str, Option<&str>),
        ordinal: u32,
    ) -> (u32, SourceSpec) {
        let feeds =
            self.streams.get(&stream.to_lowercase()).filter(|it| it.find(node, ordinal).is_none());
        let Some((feeds, source)) = feeds.and_then(|it| Some((it, it.of_tier(tier?)?))) else {
            return self.source(stream, node, ordinal);
        };
        // A generator's rows follow from the number, so no two should have the same.
        let number = tributary_connectors::fnv(node.bytes()) as u32 >> 2 | 1 << 30;
        (number, SourceSpec { columns: feeds.extractions.clone(), ..on_node(&source.spec, node) })
    }

    /// The streams that have a source on each node of a tier, with its rate.
    pub fn streams_of_tier(&self, tier: &str) -> impl Iterator<Item = (&str, f64)> {
        self.streams
            .iter()
            .filter_map(move |(name, feeds)| Some((name.as_str(), feeds.of_tier(tier)?.rate)))
    }

    /// The kinds of a stream's sources, each once.
    pub fn kinds_of(&self, stream: &str) -> Vec<&'static str> {
        let feeds = self.streams.get(&stream.to_lowercase()).into_iter();
        let specs = feeds.flat_map(|it| {
            it.specs.iter().map(|it| &it.1).chain(it.tiers.iter().map(|it| &it.spec))
        });
        Vec::from_iter(std::collections::BTreeSet::from_iter(
            specs.filter_map(|it| Some(it.input.settings()?.0)),
        ))
    }

    /// A sink's settings. One that the file does not have prints.
    pub fn sink(&self, name: &str) -> SinkSpec {
        self.sinks.get(&name.to_lowercase()).map(|it| it.0.clone()).unwrap_or_default()
    }

    /// Every file and server that [`source`](Self::source) and [`sink`](Self::sink) can name.
    pub fn endpoints(&self) -> impl Iterator<Item = Endpoint> {
        let outputs = self.sinks.values().filter_map(|it| it.0.output.settings());
        let of_sinks = outputs.flat_map(|it| it.1.endpoints());
        self.streams.values().flat_map(Feeds::endpoints).chain(of_sinks)
    }

    /// What a run does differently from what the file says or seems to mean. Placing is not affected.
    pub fn warnings(&self) -> Vec<&str> {
        let of_sinks = self.sinks.values().flat_map(|it| &it.1);
        let all = self.streams.values().flat_map(|it| &it.warnings).chain(of_sinks);
        let mut all: Vec<&str> = all.map(String::as_str).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// Where a stream's column comes from, unless it is simply read under its name.
    pub(crate) fn extraction(&self, stream: &str, column: &str) -> Option<&Extraction> {
        let extractions = &self.streams.get(&stream.to_lowercase())?.extractions;
        extractions.iter().find(|it| it.0 == column).map(|it| &it.1)
    }

    /// Whether a release that knows only format 1 would pass over a setting, or refuse it.
    pub(crate) fn need_format_2(&self) -> bool {
        let is_old_source = |(_, spec): &(usize, SourceSpec)| {
            (spec.delimiter, spec.max_future_ms, spec.max_lag_ms) == (None, None, None)
                && spec.input.settings().is_none_or(|it| it.1.is_in_format_1())
        };
        let is_old_sink =
            |(spec, _): &Outlet| spec.output.settings().is_none_or(|it| it.1.is_in_format_1());
        let is_old =
            |feeds: &Feeds| feeds.extractions.is_empty() && feeds.specs.iter().all(is_old_source);
        !(self.streams.values().all(is_old) && self.sinks.values().all(is_old_sink))
    }

    /// From each stream's name and sources, and each sink's name and settings.
    pub(crate) fn new<'a>(
        streams: impl IntoIterator<Item = (&'a String, Feeds)>,
        sinks: impl IntoIterator<Item = (&'a String, Outlet)>,
    ) -> Self {
        let streams = streams.into_iter().map(|(name, feeds)| (name, feeds.checked(name)));
        Self { streams: by_name(streams), sinks: by_name(sinks) }
    }

    /// The streams and the sinks of `new`, each if it has any.
    pub(crate) fn replaced_by(self, new: Self) -> Self {
        Self {
            streams: if new.streams.is_empty() { self.streams } else { new.streams },
            sinks: if new.sinks.is_empty() { self.sinks } else { new.sinks },
        }
    }

    /// For a stream's sources on these nodes, the settings as they were written. Empty if none has any.
    pub(crate) fn as_written<'a>(
        &self,
        stream: &str,
        nodes: impl Iterator<Item = &'a str>,
    ) -> Vec<Option<&SourceSpec>> {
        let has_any = |it: &&Feeds| it.specs.iter().any(|(_, it)| *it != SourceSpec::default());
        let Some(feeds) = self.streams.get(&stream.to_lowercase()).filter(has_any) else {
            return Vec::new();
        };
        let mut seen = HashMap::new();
        let spec = |node| {
            let ordinal = *seen.entry(node).and_modify(|it| *it += 1).or_insert(0);
            feeds.find(node, ordinal).map(|it| it.1)
        };
        nodes.map(spec).collect()
    }
}

fn by_name<'a, T>(all: impl IntoIterator<Item = (&'a String, T)>) -> Arc<HashMap<String, T>> {
    Arc::new(all.into_iter().map(|(name, it)| (name.to_lowercase(), it)).collect())
}

fn on_node(spec: &SourceSpec, node: &str) -> SourceSpec {
    let mut spec = spec.clone();
    if let Input::File(FileInput { path: text, .. }) | Input::Mqtt(Mqtt { topic: text, .. }) =
        &mut spec.input
    {
        fill_in(text, node);
    }
    spec
}

fn sink_on_node(mut spec: SinkSpec, node: &str) -> SinkSpec {
    if let Output::File(FileOutput { path: text, .. }) | Output::Mqtt(Mqtt { topic: text, .. }) =
        &mut spec.output
    {
        fill_in(text, node);
    }
    spec
}

/// What would mean something in a path or a topic is spelt as in a URL, so ids still differ.
fn fill_in(text: &mut String, node: &str) {
    let (mut id, is_dots) = (String::new(), node.bytes().all(|byte| byte == b'.'));
    for sign in node.chars() {
        match is_dots || sign.is_control() || "/\\+#$%{".contains(sign) {
            true => _ = write!(id, "%{:02X}", u32::from(sign)),
            false => id.push(sign),
        }
    }
    *text = text.replace(NODE, &id);
}
