//! What a company asks of a tree or a plan: what is to be least, and the rules that must hold.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::wording::{count, quoted};
use crate::{Columns, Footprint, MAX_LATENCY_MS, Message, Setting, Tariff, message, named};

/// The bytes of a tree's row, unless the user knows better.
const USUAL_ROW_BYTES: f64 = 100.0;
/// Unless the user says otherwise, an objective may cost this share of the mean direct latency.
const USUAL_WITHIN: f64 = 0.01;

/// What a tree or a plan has least of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
#[cfg_attr(feature = "schema", derive(utoipa::ToSchema))]
pub enum Objective {
    /// The sources' mean latency.
    #[default]
    Latency,
    /// Load times latency, summed over the links.
    Network,
    /// The nodes that merge streams.
    Aggregators,
    /// Money, by the nodes' columns `price` and `price_per_gb`.
    Cost,
}

named!(Objective, "objective": Latency = "latency", Network = "network", Aggregators = "aggregators", Cost = "cost");

/// The title of a column of the node table. It is held inline, so that limits stay `Copy`.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct ColumnName {
    bytes: [u8; Self::MAX_BYTES],
    /// 0 for a title that is empty or too long.
    length: u8,
}

impl ColumnName {
    const MAX_BYTES: usize = 63;

    /// The title.
    pub fn as_str(&self) -> &str {
        std::str::from_utf8(&self.bytes[..self.length.into()]).unwrap_or_default()
    }
}

impl From<&str> for ColumnName {
    fn from(title: &str) -> Self {
        let title = Some(title.trim()).filter(|it| it.len() <= Self::MAX_BYTES).unwrap_or_default();
        let mut bytes = [0; Self::MAX_BYTES];
        bytes[..title.len()].copy_from_slice(title.as_bytes());
        Self { bytes, length: title.len() as u8 }
    }
}

impl From<String> for ColumnName {
    fn from(title: String) -> Self {
        title.as_str().into()
    }
}

impl From<ColumnName> for String {
    fn from(name: ColumnName) -> Self {
        name.as_str().to_owned()
    }
}

impl fmt::Debug for ColumnName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&quoted(self.as_str()))
    }
}

/// An objective, and rules. Rules are hard: the judge checks them, and a repair keeps them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Requirements {
    /// What is to be least; latency by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub objective: Option<Objective>,
    /// How much mean latency another objective may add to the fastest placement found.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub within_ms: Option<f64>,
    /// The bytes behind one unit of a tree's load, for the price of its traffic.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_bytes: Option<f64>,
    /// Between nodes that differ in this column, only what is merged from two or more sources may travel.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keep_raw_within: Option<ColumnName>,
    /// The largest share of the sources that one aggregator may have behind it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_share: Option<f64>,
    /// Whether each child of an aggregator has a second parent, with room for it when the first fails.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub backup: bool,
    /// A node's two parents differ in this column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure_domain: Option<ColumnName>,
}

impl Requirements {
    /// The least latency, and no rule.
    pub fn new() -> Self {
        Self::default()
    }

    crate::setters! {
        /// Picks what is to be least.
        objective: Some(Objective),
        /// Lets that objective add this much mean latency. The default is 1% of the mean direct latency.
        within_ms: Some(f64),
        /// Prices a tree's traffic at so many bytes a second for each unit of load. The default is 100.
        row_bytes: Some(f64),
        /// Lets no aggregator have more than this share of the sources behind it: above 0, and up to 1.
        max_share: Some(f64),
        /// Gives each child of an aggregator a second parent. Only a tree has those.
        backup: bool,
    }

    /// Keeps raw rows among the nodes that agree in this column.
    #[must_use]
    pub fn keep_raw_within(self, column: &str) -> Self {
        Self { keep_raw_within: Some(column.into()), ..self }
    }

    /// Makes a node's backup differ from its parent in this column.
    #[must_use]
    pub fn failure_domain(self, column: &str) -> Self {
        Self { failure_domain: Some(column.into()), ..self }
    }

    /// Says which value is out of range, if one is.
    pub fn problem(&self) -> Option<String> {
        let mut columns = [self.keep_raw_within, self.failure_domain].into_iter().flatten();
        if columns.any(|it| it.length == 0) {
            Some(format!("a column's name has 1 to {} bytes", ColumnName::MAX_BYTES))
        } else if let Some(ms) = self.within_ms.filter(|ms| !(0.0..=MAX_LATENCY_MS).contains(ms)) {
            Some(format!(
                "the latency that an objective may add lies between 0 and {MAX_LATENCY_MS:e} ms, not at {ms}"
            ))
        } else if let Some(share) = self.max_share.filter(|&it| !(it > 0.0 && it <= 1.0)) {
            Some(format!(
                "the largest share lies above 0 and up to 1 (0.15 is 15%), not at {share}"
            ))
        } else {
            let bytes = self.row_bytes.filter(|it| !(1e-3..=1e12).contains(it))?;
            Some(format!("a row has 0.001 to 1e12 bytes, not {bytes}"))
        }
    }
}

/// What planners and judges ask of requirements. It is a trait, because `tributary` would export methods.
pub trait Required {
    /// What is to be least.
    fn aim(&self) -> Objective;
    /// Whether any rule must hold.
    fn has_rules(&self) -> bool;
    /// Whether they ask for no more than the least latency.
    fn are_plain(&self) -> bool;
    /// The mean latency that the objective may add.
    fn allowance_ms(&self, direct_ms: f64) -> f64;
    /// The bytes a second behind one unit of a tree's load.
    fn unit_bytes(&self) -> f64;
    /// The most sources, of so many, that one aggregator may have behind it.
    fn most_behind(&self, sources: usize) -> f64;
    /// These with the rules of others too. Their own objective comes first.
    fn and(&self, others: &Requirements) -> Result<Requirements, Message>;
    /// These in place of earlier ones. No rule is lifted by silence, and nor is the objective.
    fn after(&self, earlier: &Requirements) -> Requirements;
    /// What a valid placement of so many sources with this footprint leaves to be warned of.
    fn doubts(&self, nodes: &Columns, footprint: &Footprint, sources: usize) -> Vec<Message>;
    /// Says what would have no effect, or names a column that the nodes lack.
    fn misfit(&self, nodes: &Columns) -> Option<Message>;
}

impl Required for Requirements {
    fn aim(&self) -> Objective {
        self.objective.unwrap_or_default()
    }

    fn has_rules(&self) -> bool {
        self.keep_raw_within.is_some() || self.max_share.is_some() || self.backup
    }

    fn are_plain(&self) -> bool {
        !self.has_rules() && self.aim() == Objective::Latency
    }

    fn allowance_ms(&self, direct_ms: f64) -> f64 {
        self.within_ms.unwrap_or(USUAL_WITHIN * direct_ms)
    }

    fn unit_bytes(&self) -> f64 {
        self.row_bytes.unwrap_or(USUAL_ROW_BYTES)
    }

    fn most_behind(&self, sources: usize) -> f64 {
        self.max_share.map_or(f64::INFINITY, |share| share * sources as f64 * (1.0 + 1e-9))
    }

    fn and(&self, others: &Self) -> Result<Self, Message> {
        let column =
            |setting: Setting, own: Option<ColumnName>, other: Option<ColumnName>| match own
                .zip(other)
            {
                Some((a, b)) if !a.as_str().eq_ignore_ascii_case(b.as_str()) => Err(message!(
                    "{} names both {a:?} and {b:?}; name one column that tells both apart",
                    setting
                )),
                _ => Ok(own.or(other)),
            };
        // An allowance belongs to the objective that it came with.
        let inherits = self.objective.is_none_or(|it| it != Objective::Latency);
        Ok(Self {
            objective: self.objective.or(others.objective),
            within_ms: self.within_ms.or(others.within_ms.filter(|_| inherits)),
            row_bytes: self.row_bytes.or(others.row_bytes),
            keep_raw_within: column(
                Setting::KeepRawWithin,
                self.keep_raw_within,
                others.keep_raw_within,
            )?,
            max_share: self.max_share.into_iter().chain(others.max_share).reduce(f64::min),
            backup: self.backup || others.backup,
            failure_domain: column(
                Setting::FailureDomain,
                self.failure_domain,
                others.failure_domain,
            )?,
        })
    }

    fn after(&self, earlier: &Self) -> Self {
        Self {
            keep_raw_within: self.keep_raw_within.or(earlier.keep_raw_within),
            max_share: self.max_share.or(earlier.max_share),
            objective: self.objective.or(earlier.objective),
            within_ms: self.within_ms.or(earlier.within_ms.filter(|_| self.objective.is_none())),
            ..*self
        }
    }

    fn doubts(&self, nodes: &Columns, footprint: &Footprint, sources: usize) -> Vec<Message> {
        let unpriced = footprint.cost.is_none().then(|| Tariff::fault(nodes)).flatten();
        let most = self.most_behind(sources).max(1.0);
        let bottleneck = footprint.worst_failure.as_ref().filter(|it| it.sources as f64 > most);
        let bottleneck = bottleneck.map(|it| {
            let (node, behind, all) = (quoted(&it.node), count(it.sources), count(sources));
            message!(
                "{} holds for the aggregators, but {behind} of the {all} sources still pass through {node}",
                Setting::MaxShare
            )
        });
        let unpriced = unpriced.map(|it| format!("no cost is shown: {it}").into());
        unpriced.into_iter().chain(bottleneck).collect()
    }

    fn misfit(&self, nodes: &Columns) -> Option<Message> {
        let columns = [
            (Setting::KeepRawWithin, self.keep_raw_within),
            (Setting::FailureDomain, self.failure_domain),
        ];
        let lacking = |(setting, name): (Setting, Option<ColumnName>)| {
            Some(message!("{}: {}", setting, nodes.labels.named(name?.as_str()).err()?))
        };
        if let Some(problem) =
            self.problem().map(Message::from).or_else(|| columns.into_iter().find_map(lacking))
        {
            Some(problem)
        } else if self.within_ms.is_some() && self.aim() == Objective::Latency {
            Some(message!("{} needs another {} than latency", Setting::Within, Setting::Objective))
        } else if self.failure_domain.is_some() && !self.backup {
            Some(message!("{} needs {}", Setting::FailureDomain, Setting::Backup))
        } else if self.aim() == Objective::Cost || self.row_bytes.is_some() {
            Tariff::of(nodes).err().map(Message::from)
        } else {
            None
        }
    }
}
