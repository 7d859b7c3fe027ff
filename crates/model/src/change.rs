//! What can happen to a network.

use std::collections::BTreeMap;

/// One change to a network, for a tree or a plan to follow.
///
/// The setters describe the node or link that is added or updated. What is not set keeps its value,
/// or has its default.
#[derive(Clone, Debug, PartialEq)]
pub struct Change(Event);

/// What a [`Change`] says.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    /// What happens.
    pub kind: EventKind,
    /// The node, or the sender of the link.
    pub id: String,
    /// The node's new values.
    pub fields: NodeFields,
    /// The link's new values.
    pub link: LinkFields,
}

/// What happens in an [`Event`].
#[derive(Clone, Debug, PartialEq)]
pub enum EventKind {
    /// The node joins.
    Add,
    /// Some of its values change.
    Update,
    /// It leaves.
    Remove,
    /// It becomes the sink.
    MoveSink,
    /// It gets a link to this node, or new values for the one that it has.
    AddLink(String),
    /// Its link to this node changes.
    UpdateLink(String),
}

/// The values of a link that a change sets.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkFields {
    /// Infinite if there is no way through any more.
    pub latency_ms: Option<f64>,
    /// Infinite if unlimited.
    pub bandwidth_mbps: Option<f64>,
}

/// The values of a node that a change sets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeFields {
    /// Where it is.
    pub whereabouts: Option<Whereabouts>,
    /// What it adds to each of its links.
    pub height_ms: Option<f64>,
    /// Infinite if unlimited.
    pub capacity: Option<f64>,
    /// The rate of its own stream.
    pub weight: Option<f64>,
    /// `u32::MAX` if unlimited.
    pub slots: Option<u32>,
    /// Empty for none.
    pub tier: Option<String>,
    /// By stream: the node's rows per second, or none if it is no source of it any more.
    pub streams: BTreeMap<String, Option<f64>>,
    /// By title, its text in the columns that the topology has.
    pub labels: BTreeMap<String, String>,
}

/// The ways to say where a node is.
#[derive(Clone, Debug, PartialEq)]
pub enum Whereabouts {
    /// Coordinates in milliseconds.
    At(Vec<f64>),
    /// Coordinates by their axis, from 1. A node that is not new keeps the others.
    Along(BTreeMap<usize, f64>),
    /// Latitude and longitude.
    Degrees(f64, f64),
    /// A label of the measurements.
    Site(String),
    /// Latencies to other nodes.
    Measured(Vec<(String, f64)>),
}

impl Event {
    /// What a change says.
    pub fn of(change: &Change) -> &Self {
        &change.0
    }

    /// The change that says this.
    pub fn into_change(self) -> Change {
        Change(self)
    }
}

impl Change {
    fn new(kind: EventKind, id: impl Into<String>) -> Self {
        Self(Event {
            kind,
            id: id.into(),
            fields: NodeFields::default(),
            link: LinkFields::default(),
        })
    }

    fn with(mut self, set: impl FnOnce(&mut NodeFields)) -> Self {
        set(&mut self.0.fields);
        self
    }

    /// A node joins: by default a source of weight 1 without limits. It must say where it is,
    /// unless the network is one of links, or the measurements have a label of its name.
    pub fn add_node(id: impl Into<String>) -> Self {
        Self::new(EventKind::Add, id)
    }

    /// Some of a node's values change.
    pub fn update_node(id: impl Into<String>) -> Self {
        Self::new(EventKind::Update, id)
    }

    /// A node leaves, and takes its links along.
    pub fn remove_node(id: impl Into<String>) -> Self {
        Self::new(EventKind::Remove, id)
    }

    /// A node stops aggregating, and still sends its own stream: its slots become 0.
    pub fn drain_node(id: impl Into<String>) -> Self {
        Self::update_node(id).slots(0)
    }

    /// Another node becomes the sink. The old one stays, with its own weight.
    pub fn move_sink(id: impl Into<String>) -> Self {
        Self::new(EventKind::MoveSink, id)
    }

    /// A one-way link comes up: by default of 1 ms and unlimited. One that is there already is
    /// updated. Where latencies are measured, it needs a [latency](Self::latency_ms).
    pub fn add_link(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self::new(EventKind::AddLink(to.into()), from)
    }

    /// The latency in one direction changes; between the two sites, if the measurements are of
    /// sites. The topology must have this link, or be one of measurements.
    pub fn update_link(from: impl Into<String>, to: impl Into<String>, latency_ms: f64) -> Self {
        Self::new(EventKind::UpdateLink(to.into()), from).latency_ms(latency_ms)
    }

    /// As [`update_link`](Self::update_link), but there is no way through any more.
    pub fn remove_link(from: impl Into<String>, to: impl Into<String>) -> Self {
        Self::update_link(from, to, f64::INFINITY)
    }

    /// The node's coordinates in milliseconds.
    #[must_use]
    pub fn at(self, position: impl Into<Vec<f64>>) -> Self {
        self.with(|node| node.whereabouts = Some(Whereabouts::At(position.into())))
    }

    /// The node's place, in a topology of latitudes and longitudes.
    #[must_use]
    pub fn lat_lon(self, latitude: f64, longitude: f64) -> Self {
        self.with(|node| node.whereabouts = Some(Whereabouts::Degrees(latitude, longitude)))
    }

    /// The node's site, which is a label of the measurements.
    #[must_use]
    pub fn site(self, label: impl Into<String>) -> Self {
        self.with(|node| node.whereabouts = Some(Whereabouts::Site(label.into())))
    }

    /// The node's latencies to some others, in milliseconds, from which it gets coordinates.
    /// A negative or NaN one was not measured.
    #[must_use]
    pub fn rtt<S: Into<String>>(self, samples: impl IntoIterator<Item = (S, f64)>) -> Self {
        let samples = samples.into_iter().map(|(id, ms)| (id.into(), ms)).collect();
        self.with(|node| node.whereabouts = Some(Whereabouts::Measured(samples)))
    }

    /// The latency that the node adds to every link that it is an end of.
    #[must_use]
    pub fn height_ms(self, height_ms: f64) -> Self {
        self.with(|node| node.height_ms = Some(height_ms))
    }

    /// The most summed weight that the node can receive; infinity lifts the limit.
    #[must_use]
    pub fn capacity(self, capacity: f64) -> Self {
        self.with(|node| node.capacity = Some(capacity))
    }

    /// The rate of the node's own stream.
    #[must_use]
    pub fn weight(self, weight: f64) -> Self {
        self.with(|node| node.weight = Some(weight))
    }

    /// The most operators that the node can run; `u32::MAX` lifts the limit.
    #[must_use]
    pub fn slots(self, slots: u32) -> Self {
        self.with(|node| node.slots = Some(slots))
    }

    /// The node's tier in a scenario, which may be a new one; an empty name leaves it without.
    #[must_use]
    pub fn tier(self, name: impl Into<String>) -> Self {
        self.with(|node| node.tier = Some(name.into()))
    }

    /// The rows per second that the node emits of a scenario's stream; `None` ends that.
    #[must_use]
    pub fn stream(self, name: impl Into<String>, rate: Option<f64>) -> Self {
        self.with(|node| _ = node.streams.insert(name.into(), rate))
    }

    /// The node's text in a column that the topology has, such as `law`. A new node has empty ones.
    #[must_use]
    pub fn label(self, column: impl Into<String>, text: impl Into<String>) -> Self {
        self.with(|node| _ = node.labels.insert(column.into(), text.into()))
    }

    /// The link's latency.
    #[must_use]
    pub fn latency_ms(mut self, latency_ms: f64) -> Self {
        self.0.link.latency_ms = Some(latency_ms);
        self
    }

    /// The link's bandwidth; infinity lifts the limit.
    #[must_use]
    pub fn bandwidth_mbps(mut self, bandwidth_mbps: f64) -> Self {
        self.0.link.bandwidth_mbps = Some(bandwidth_mbps);
        self
    }
}
