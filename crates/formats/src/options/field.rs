//! What a column of a node table can mean, and the names that it goes by.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tributary_model::spelling::suggestion;
use tributary_model::wording::quoted;
use tributary_model::{MAX_DIMENSIONS, MAX_LATENCY_MS, MAX_WEIGHT};
use tributary_text::{ReadError, read_error};

/// What a column of a node table, or of a list of measured pairs or of links, means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
pub enum Field {
    /// The node's name.
    Id,
    /// A coordinate in milliseconds, counted from 1: `x`, `y` and `z` are 1, 2 and 3.
    Axis(usize),
    /// The latency that the node adds to each of its links.
    Height,
    /// Latitude in degrees.
    Lat,
    /// Longitude in degrees.
    Lon,
    /// The most summed weight that the node can receive.
    Capacity,
    /// The rate of the node's own stream.
    Weight,
    /// The most operators that the node can run.
    Slots,
    /// The label of the node's place in a latency matrix between sites.
    Site,
    /// In a list of measured pairs or of links, the sender.
    From,
    /// In a list of measured pairs or of links, the receiver.
    To,
    /// In a list of measured pairs or of links, the latency.
    Rtt,
    /// The node's kind of machine, such as `sensor`.
    Tier,
    /// In a list of links, the bandwidth.
    Bandwidth,
}

/// Each field's own name, then its synonyms. Where a table has several, the earliest counts.
const NAMES: [(Field, &[&str]); 10] = [
    (Field::Id, &["id", "nodeid", "node", "name", "nodename", "host", "hostname", "label"]),
    (Field::Axis(1), &["x", "xcoord", "xcoordinate", "coordx", "posx", "xpos"]),
    (Field::Axis(2), &["y", "ycoord", "ycoordinate", "coordy", "posy", "ypos"]),
    (Field::Axis(3), &["z", "zcoord", "zcoordinate", "coordz", "posz", "zpos"]),
    (Field::Height, &["height"]),
    (Field::Lat, &["lat", "latitude"]),
    (Field::Lon, &["lon", "longitude", "lng", "long"]),
    (Field::Capacity, &["capacity", "capacities", "cap"]),
    (Field::Weight, &["weight", "weights"]),
    (Field::Slots, &["slots", "maxoperators"]),
];

/// The fields that are no column of a topology.
const OTHERS: [(Field, &[&str]); 6] = [
    (Field::Site, &["site"]),
    (Field::Tier, &["tier"]),
    (Field::From, &["from"]),
    (Field::To, &["to"]),
    (Field::Rtt, &["rtt", "latency", "latency_ms"]),
    (Field::Bandwidth, &["bandwidth", "bandwidth_mbps"]),
];

/// Each field with its own name.
fn all_names() -> impl Iterator<Item = (Field, &'static str)> {
    NAMES.iter().chain(&OTHERS).map(|(field, names)| (*field, names[0]))
}

impl Field {
    /// The field that a title's key names, and how far down its synonyms. `x0` is axis 0.
    pub(crate) fn named(key: &str) -> Option<(Self, usize)> {
        let rank = |names: &[&str]| names.iter().position(|&name| name == key);
        let numbered = || Some((Self::Axis(key.strip_prefix('x')?.parse().ok()?), 0));
        NAMES.iter().find_map(|&(field, names)| Some((field, rank(names)?))).or_else(numbered)
    }

    pub(crate) fn exists(self) -> bool {
        !matches!(self, Self::Axis(axis) if !(1..=MAX_DIMENSIONS).contains(&axis))
    }

    pub(crate) fn is_in_topology(self) -> bool {
        OTHERS.iter().all(|&(field, _)| field != self)
    }

    /// Whether measured latencies replace this field.
    pub(crate) fn is_position(self) -> bool {
        self.is_axis() || self.is_degrees() || self == Self::Height
    }

    pub(crate) fn is_axis(self) -> bool {
        matches!(self, Self::Axis(_))
    }

    pub(crate) fn is_degrees(self) -> bool {
        matches!(self, Self::Lat | Self::Lon)
    }

    /// The values that a node may have.
    pub(crate) fn range(self) -> RangeInclusive<f64> {
        match self {
            Self::Height => 0.0..=MAX_LATENCY_MS,
            Self::Lat => -90.0..=90.0,
            Self::Lon => -180.0..=360.0,
            Self::Capacity | Self::Slots => 0.0..=f64::MAX,
            Self::Weight => 0.0..=MAX_WEIGHT,
            _ => -MAX_LATENCY_MS..=MAX_LATENCY_MS,
        }
    }

    /// The field's column name in a table of so many dimensions.
    pub(crate) fn title(self, dimensions: usize) -> String {
        match self {
            Self::Axis(axis) if !(2..=3).contains(&dimensions) => format!("x{axis}"),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Axis(axis) if !(1..=3).contains(axis) => write!(out, "x{axis}"),
            _ => all_names().filter(|it| it.0 == *self).try_for_each(|it| out.write_str(it.1)),
        }
    }
}

impl FromStr for Field {
    type Err = ReadError;

    fn from_str(text: &str) -> Result<Self, ReadError> {
        let key = text.trim().to_lowercase();
        let other = OTHERS.iter().find(|(_, names)| names.contains(&&*key)).map(|&(it, _)| it);
        let field = Self::named(&key).map(|(field, _)| field).or(other);
        field.filter(|field| field.exists()).ok_or_else(|| {
            read_error(format!(
                "{} is not a field{}; the fields are id, x, y, z, x1..x{MAX_DIMENSIONS}, height, \
                 lat, lon, capacity, weight, slots, tier and site, and for pairs or links from, to, \
                 rtt and bandwidth",
                quoted(text),
                suggestion(text, all_names().map(|(_, name)| name)),
            ))
        })
    }
}

impl TryFrom<String> for Field {
    type Error = ReadError;

    fn try_from(text: String) -> Result<Self, ReadError> {
        text.parse()
    }
}

impl From<Field> for String {
    fn from(field: Field) -> Self {
        field.to_string()
    }
}
