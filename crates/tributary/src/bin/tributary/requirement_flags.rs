//! The flags for an objective, and for rules about raw rows and failures.

use clap::Args;
use tributary::{Objective, Requirements};

use crate::flags::{one_of, set, share};

#[derive(Args)]
#[command(next_help_heading = "Objective and rules")]
pub(crate) struct RequirementFlags {
    /// What is to be least; network is load times latency over all links [default: latency]
    #[arg(long, value_parser = one_of(Objective::ALL, Objective::name))]
    objective: Option<Objective>,

    /// The mean latency that another objective may add [default: 1% of the mean direct latency]
    #[arg(long, value_name = "MS", allow_negative_numbers = true)]
    within: Option<f64>,

    /// The bytes a second in one unit of a tree's load, to price its traffic [default: 100]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    row_bytes: Option<f64>,

    /// Let only what is merged from two or more sources go between nodes that differ in this column
    #[arg(long, value_name = "COLUMN")]
    keep_raw_within: Option<String>,

    /// Let no aggregator have more than this share of the sources behind it, as 0.15 or 15%
    #[arg(long, value_name = "SHARE", value_parser = share, allow_negative_numbers = true)]
    max_share: Option<f64>,

    /// Give each child of a tree's aggregator a second parent, with room for it when the first fails
    #[arg(long)]
    backup: bool,

    /// With --backup: a node's two parents differ in this column
    #[arg(long, value_name = "COLUMN")]
    failure_domain: Option<String>,
}

impl RequirementFlags {
    /// These flags on top of what a stored plan asks.
    pub(crate) fn over(&self, mut asked: Requirements) -> Requirements {
        asked.within_ms.take_if(|_| self.objective == Some(Objective::Latency));
        asked = set(asked, self.objective, Requirements::objective);
        asked = set(asked, self.within, Requirements::within_ms);
        asked = set(asked, self.row_bytes, Requirements::row_bytes);
        asked = set(asked, self.keep_raw_within.as_deref(), Requirements::keep_raw_within);
        asked = set(asked, self.max_share, Requirements::max_share);
        asked = set(asked, self.failure_domain.as_deref(), Requirements::failure_domain);
        asked.backup(asked.backup || self.backup)
    }
}
