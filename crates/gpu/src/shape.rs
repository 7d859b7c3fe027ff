//! How much memory a problem takes, and how many of its trials fit side by side.

use bytemuck::{Pod, Zeroable};
use tributary_trees::TreeProblem;
use tributary_trees::strategies::nemo_sgd::{
    GridLines, MAX_MEMBERS, MAX_REPLICAS, Trial, group_count, kmeans_batch_size,
};

use crate::constants::{
    DIGITS, LIST_COLUMNS, MAX_GRID_SIDE, MAX_TRIALS, NODE_TILE, PROPERTY_COLUMNS, SORT_TILE,
    TREE_COLUMNS, WIDE_LANES,
};

/// The widest dispatch has a lane per node, and none may exceed 65,535 workgroups.
const MAX_NODES: usize = 65_535 * WIDE_LANES;
/// Trials share a buffer only up to this size. A card binds gigabytes whether or not they are free.
const SHARED_BYTES: u64 = 128 << 20;

/// The sizes and scalars of one run. `memory.wgsl` mirrors and explains the fields.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Shape {
    pub(crate) nodes: u32,
    pub(crate) trials: u32,
    sink: u32,
    sink_capacity: u32,
    globe_radius_ms: f32,
    least_radius: f32,
    pub(crate) grid_side: u32,
    column_axis: u32,
    row_axis: u32,
    max_centres: u32,
    pub(crate) max_groups: u32,
    totals_at: u32,
    samples_at: u32,
    clusters_at: u32,
    centres_at: u32,
    weights_at: u32,
    pub(crate) first_positions_at: u32,
    pub(crate) scratch_words: u32,
}

/// The sizes of the buffers that grow with the problem, in words of 4 bytes.
pub(crate) struct Words {
    pub(crate) nodes: u64,
    pub(crate) tree: u64,
    pub(crate) lists: u64,
    pub(crate) groups: u64,
    pub(crate) scratch: u64,
}

impl Shape {
    /// The shape with as many of the trials as fit into bindings of this size.
    pub(crate) fn fit(
        problem: &TreeProblem,
        lines: &GridLines,
        trials: &[Trial],
        binding_bytes: u64,
    ) -> Result<Self, String> {
        let (nodes, dimensions) = (problem.node_count(), problem.dimensions());
        let too_many = |reason: String| {
            Err(format!("{nodes} nodes are too many for {reason}. Use --device cpu."))
        };
        if nodes > MAX_NODES || lines.side() > MAX_GRID_SIDE {
            return too_many(format!("a GPU, which takes {MAX_NODES}"));
        }
        let single = Self::of_one_trial(problem, lines, trials);
        let words = single.words(dimensions);
        let per_trial = 4 * words.tree.max(words.lists).max(words.groups).max(words.scratch);
        let needed = per_trial.max(4 * words.nodes);
        if needed > binding_bytes {
            return too_many(format!(
                "this GPU: in {dimensions} dimensions they need a buffer of {} MiB, and it binds \
                 at most {} MiB",
                needed.div_ceil(1 << 20),
                binding_bytes >> 20
            ));
        }
        let room = binding_bytes.min(SHARED_BYTES);
        let side_by_side = (room / per_trial).min(trials.len().min(MAX_TRIALS) as u64);
        Ok(Self { trials: side_by_side.max(1) as u32, ..single })
    }

    fn of_one_trial(problem: &TreeProblem, lines: &GridLines, trials: &[Trial]) -> Self {
        let (nodes, dimensions) = (problem.node_count(), problem.dimensions());
        let tunings = trials.iter().flat_map(|trial| &trial.levels);
        let centres = tunings.map(|tuning| group_count(tuning, 0, nodes, dimensions));
        let max_centres = centres.max().unwrap_or(1);
        let max_groups = max_centres + nodes / MAX_MEMBERS;
        let tally = (DIGITS * nodes.div_ceil(SORT_TILE)).max(2 * nodes.div_ceil(NODE_TILE));
        let totals_at = tally.next_multiple_of(WIDE_LANES);
        let samples_at = totals_at + totals_at / WIDE_LANES;
        let clusters_at = samples_at + kmeans_batch_size(max_centres);
        let centres_at = clusters_at + max_centres + 1;
        let weights_at = centres_at + max_centres * dimensions;
        let first_positions_at = weights_at + max_centres * dimensions;
        Self {
            nodes: nodes as u32,
            trials: 1,
            sink: problem.sink,
            sink_capacity: problem.capacity[problem.sink as usize],
            globe_radius_ms: problem.points.globe_radius_ms.unwrap_or(0.0),
            least_radius: lines.least_radius,
            grid_side: lines.side() as u32,
            column_axis: lines.axes[0] as u32,
            row_axis: lines.axes[1] as u32,
            max_centres: max_centres as u32,
            max_groups: max_groups as u32,
            totals_at: totals_at as u32,
            samples_at: samples_at as u32,
            clusters_at: clusters_at as u32,
            centres_at: centres_at as u32,
            weights_at: weights_at as u32,
            first_positions_at: first_positions_at as u32,
            scratch_words: (first_positions_at + max_groups * dimensions) as u32,
        }
    }

    pub(crate) fn words(&self, dimensions: usize) -> Words {
        let (nodes, trials) = (u64::from(self.nodes), u64::from(self.trials));
        let cells = u64::from(self.grid_side).pow(2);
        Words {
            nodes: (PROPERTY_COLUMNS + dimensions + 1) as u64 * nodes + cells + 1,
            tree: TREE_COLUMNS as u64 * trials * self.column_words(),
            lists: LIST_COLUMNS as u64 * trials * self.column_words(),
            groups: trials * u64::from(self.max_groups) * group_words(dimensions),
            scratch: trials * u64::from(self.scratch_words),
        }
    }

    /// The length of one trial's column.
    pub(crate) fn column_words(&self) -> u64 {
        u64::from(self.nodes) + 1
    }
}

/// The size of WGSL's `Group`: eleven scalars, the position and the replicas.
fn group_words(dimensions: usize) -> u64 {
    (11 + dimensions + MAX_REPLICAS) as u64
}
