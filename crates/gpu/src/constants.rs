//! The numbers that host and kernels share, and their WGSL declarations.

use tributary_trees::NO_PARENT;
use tributary_trees::strategies::nemo_sgd::{
    BANDWIDTH_RANK, CONVERGED, MAX_EPOCHS, MAX_GROUPS, MAX_LEVELS, MAX_MEMBERS, MAX_REPLICAS,
    MAX_STALLS, NEIGHBOURS, SEARCH_BUDGET, SEARCH_GROWTH, SGD_BATCH, STALLED, STEPS_PER_EPOCH,
    TUNED_LEVELS, kmeans_batch_size,
};

/// The lanes of a workgroup that works on one centre, or whose lanes work alone.
pub(crate) const LANES: usize = 64;
/// The lanes of a workgroup that shares a prefix sum or a shortlist, or has one node per lane.
pub(crate) const WIDE_LANES: usize = 256;
/// The lanes of a workgroup that works on one group.
const TEAM: usize = 32;

/// The most trials that run side by side.
pub(crate) const MAX_TRIALS: usize = 256;
/// The most cells along a side of the grid that a search has room for.
pub(crate) const MAX_GRID_SIDE: usize = 512;

/// The nodes that one lane walks when it collects a level's lists.
pub(crate) const NODE_TILE: usize = 32;
/// The nodes that one workgroup takes in a pass of the counting sort.
pub(crate) const SORT_TILE: usize = 1024;
const DIGIT_BITS: u32 = 6;
/// The buckets of one pass.
pub(crate) const DIGITS: usize = 1 << DIGIT_BITS;
/// The passes that sort by cell.
pub(crate) const GRID_PASSES: u32 = (MAX_GRID_SIDE * MAX_GRID_SIDE).ilog2().div_ceil(DIGIT_BITS);
/// The passes that sort by centre.
pub(crate) const GROUP_PASSES: u32 = MAX_GROUPS.ilog2().div_ceil(DIGIT_BITS);

/// The work queue gets one workgroup for this many groups.
const GROUPS_PER_WORKER: usize = 2;
/// Up to this many groups claim strictly in turn, as on the CPU. So few would mostly collide anyway.
const GROUPS_IN_TURN: usize = 32;
/// A group that loses its claims sits out fewer than 2 to this power rounds.
pub(crate) const BACKOFF_BITS: u32 = 7;

/// The problem's columns apart from its axes.
pub(crate) const PROPERTY_COLUMNS: usize = 5;
/// A trial's columns that last from level to level.
pub(crate) const TREE_COLUMNS: usize = 4;
/// A trial's columns that each level writes anew.
pub(crate) const LIST_COLUMNS: usize = 6;

/// Declares an enum whose variants are also WGSL constants, named `PREFIX_VARIANT`.
macro_rules! shared_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name { $($(#[$note])* $variant,)* }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];
        }
    };
}

shared_enum! {
    /// What a trial waits for. The first six make up a level.
    Stage {
        Weigh,
        Group,
        Descend,
        Claim,
        Rank,
        Join,
        Done,
        GaveUp,
        /// No trial is ever here, so scheduling it only closes the running stage.
        Pause,
    }
}

shared_enum! {
    /// What the x of a dispatch ranges over. The device works out the sizes.
    Span {
        Trial,
        NodeTiles,
        NodeTally,
        SortTiles,
        SortTally,
        Streams,
        Samples,
        Centres,
        Queue,
        Groups,
    }
}

impl Span {
    /// Where its three words lie among the sizes of the dispatches, in bytes.
    pub(crate) fn offset(self) -> u64 {
        12 * self as u64
    }

    /// The lanes in each of its workgroups.
    pub(crate) fn lanes(self) -> usize {
        match self {
            Self::NodeTiles | Self::Centres => LANES,
            Self::Queue | Self::Groups => TEAM,
            _ => WIDE_LANES,
        }
    }
}

/// The declarations that every kernel starts with.
pub(crate) fn in_wgsl(dimensions: usize) -> String {
    macro_rules! named {
        ($($name:ident),* $(,)?) => { [$((stringify!($name), $name.to_string())),*] };
    }
    let of_the_algorithm = named![
        BANDWIDTH_RANK,
        MAX_EPOCHS,
        MAX_GROUPS,
        MAX_LEVELS,
        MAX_MEMBERS,
        MAX_REPLICAS,
        MAX_STALLS,
        NEIGHBOURS,
        NO_PARENT,
        SEARCH_BUDGET,
        SGD_BATCH,
        STEPS_PER_EPOCH,
        TUNED_LEVELS,
    ];
    let of_the_kernels = named![
        BACKOFF_BITS,
        DIGIT_BITS,
        DIGITS,
        GRID_PASSES,
        GROUP_PASSES,
        GROUPS_IN_TURN,
        GROUPS_PER_WORKER,
        LANES,
        LIST_COLUMNS,
        MAX_GRID_SIDE,
        MAX_TRIALS,
        NODE_TILE,
        PROPERTY_COLUMNS,
        SORT_TILE,
        TEAM,
        TREE_COLUMNS,
        WIDE_LANES,
    ];
    let derived = [
        ("DIMENSIONS", dimensions),
        ("MIN_SAMPLES", kmeans_batch_size(1)),
        ("SAMPLES_PER_CENTRE", kmeans_batch_size(256) / 256),
        ("MAX_SAMPLES", kmeans_batch_size(MAX_GROUPS)),
    ];
    let whole = (of_the_algorithm.into_iter().chain(of_the_kernels))
        .chain(derived.map(|(name, value)| (name, value.to_string())))
        .map(|(name, value)| format!("const {name}: u32 = {value};\n"));
    let real = named![CONVERGED, SEARCH_GROWTH, STALLED]
        .map(|(name, value)| format!("const {name}: f32 = {value};\n"));
    whole
        .chain(real)
        .chain(variants("STAGE", Stage::ALL))
        .chain(variants("SPAN", Span::ALL))
        .collect()
}

fn variants(prefix: &str, all: &[impl std::fmt::Debug]) -> impl Iterator<Item = String> {
    all.iter().enumerate().map(move |(value, variant)| {
        let mut name = prefix.to_owned();
        for letter in format!("{variant:?}").chars() {
            name.extend(letter.is_uppercase().then_some('_'));
            name.push(letter.to_ascii_uppercase());
        }
        format!("const {name}: u32 = {value};\n")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_formula_for_the_batch_size_is_the_cpus() {
        let (least, most) = (kmeans_batch_size(1), kmeans_batch_size(MAX_GROUPS));
        for centres in 1..=MAX_GROUPS {
            let size = (kmeans_batch_size(256) / 256 * centres).clamp(least, most);
            assert_eq!(size, kmeans_batch_size(centres));
        }
    }
}
