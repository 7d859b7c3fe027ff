//! What applying a file has done, or would do.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How the coordinator was made to match a file.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Applied {
    /// Null if the file has only queries.
    pub topology: Option<Action>,
    /// Those that the file lacks, those that it has, and then the new ones.
    pub queries: Vec<AppliedQuery>,
    /// What to know about the file and the plans.
    pub warnings: Vec<String>,
}

/// What has become of one query.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct AppliedQuery {
    /// In a dry run, that of a new query is not reserved.
    pub id: u64,
    /// By which it is matched.
    pub name: String,
    /// What was done.
    pub action: Action,
    /// The keys of its request that have changed.
    pub keys: Vec<String>,
}

/// Later releases may add more.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// It is new.
    Created,
    /// It is as the file says now.
    Changed,
    /// It was so already.
    Unchanged,
    /// The file lacks it, and it was pruned.
    Stopped,
    /// The file lacks it, and it goes on.
    NotInFile,
}
