// What lies in the device's memory. Every kernel starts with this file.

// Mirrors `Shape` in shape.rs.
struct Shape {
    nodes: u32,
    trials: u32,
    sink: u32,
    sink_capacity: u32,
    // 0 in a flat space.
    globe_radius_ms: f32,
    least_radius: f32,
    grid_side: u32,
    column_axis: u32,
    row_axis: u32,
    max_centres: u32,
    max_groups: u32,
    // Where the parts of a trial's scratch start, after the tally, and where the last one ends.
    totals_at: u32,
    samples_at: u32,
    clusters_at: u32,
    centres_at: u32,
    weights_at: u32,
    first_positions_at: u32,
    scratch_words: u32,
}

// Mirrors `TrialState` in state.rs.
struct Tuning {
    seed: u32,
    groups: u32,
    spread: f32,
    pull: f32,
    reach: f32,
    penalty: f32,
    gain: f32,
    slack: f32,
}

struct Trial {
    stage: u32,
    level: u32,
    stalls: u32,
    previous_load: f32,
    within_group: u32,
    streams: u32,
    centres: u32,
    groups: u32,
    first_groups: u32,
    counted_streams: atomic<u32>,
    counted_load: atomic<u32>,
    // The next group in the work queue.
    queue: atomic<u32>,
    // The groups that have not finished this stage.
    pending: atomic<u32>,
    // This level's hyperparameters, with its own seed and gain.
    now: Tuning,
    levels: array<Tuning, TUNED_LEVELS>,
}

// Mirrors `Header` in state.rs.
struct Control {
    // Set by `check_loops`.
    truncated: atomic<u32>,
    // The stage whose kernels are running, and the trial for each y of their dispatches.
    stage: u32,
    scheduled: array<u32, MAX_TRIALS>,
    trials: array<Trial>,
}

// Counted by `group_words` in shape.rs.
struct Group {
    // Its members are this stretch of the STREAMS list.
    start: u32,
    size: u32,
    load: u32,
    search_radius: f32,
    // The capacity that it has yet to claim.
    missing: u32,
    // Of `replicas`, the first `claimed` are its own and the next `proposed` are contested.
    claimed: u32,
    proposed: u32,
    // The rounds that it sits out before it proposes again, or NONE once it has its replicas.
    backoff: u32,
    lost_rounds: u32,
    // Members that want a replica, and how many of them have had their turn.
    joining: u32,
    joined: u32,
    position: array<f32, DIMENSIONS>,
    replicas: array<u32, MAX_REPLICAS>,
}

struct Step {
    argument: u32,
}

@group(0) @binding(0) var<uniform> shape: Shape;
// The problem's columns as uploaded, then the grid's lines.
@group(0) @binding(1) var<storage, read> upload: array<u32>;
// The same columns in grid order, each node's original number, and where each cell starts.
@group(0) @binding(2) var<storage, read_write> nodes: array<u32>;
@group(0) @binding(3) var<storage, read_write> control: Control;
@group(0) @binding(4) var<storage, read_write> tree: array<atomic<u32>>;
@group(0) @binding(5) var<storage, read_write> lists: array<u32>;
@group(0) @binding(6) var<storage, read_write> groups: array<Group>;
@group(0) @binding(7) var<storage, read_write> scratch: array<u32>;
// What tells apart two dispatches of one kernel.
@group(1) @binding(0) var<uniform> this_step: Step;

// Columns of `upload` and `nodes`, in the order of `upload` in buffers.rs.
const HEIGHT = 0u;
const TO_SINK = 1u;
const SEND = 2u;
const CAPACITY = 3u;
const IS_SOURCE = 4u;
const FIRST_AXIS = 5u;
const ORIGINAL = FIRST_AXIS + DIMENSIONS;
const CELL_START = ORIGINAL + 1u;
const_assert FIRST_AXIS == PROPERTY_COLUMNS;

// Columns of `tree`.
const PARENT = 0u;
const FREE = 1u;
// About how many sources a node's stream stands for, as a float; 0 outside the tree.
const CARRIED = 2u;
// The first group that proposed the node on this level.
const OWNER = 3u;
const_assert OWNER < TREE_COLUMNS;

// Columns of `lists`. STREAMS holds the waiting nodes, and after phase 1 holds them group by group.
const STREAMS = 0u;
const SPARE = 1u;
// By node: what it is sorted by.
const KEY = 2u;
// The nodes that may become replicas on this level, and by node how many of them precede it.
const CANDIDATES = 3u;
const CANDIDATES_BEFORE = 4u;
// By node: the capacity that a candidate offers, else 0; with the bit CLAIMED once it is a replica.
const OFFER = 5u;
const_assert OFFER < LIST_COLUMNS;

const CLAIMED = 0x80000000u;
const NONE = 0xffffffffu;
// Stands in for infinity, which WGSL may assume never to occur.
const HUGE = 1e37f;

var<private> trial: u32;
var<private> lane: u32;

fn enter(workgroup: vec3u, local_index: u32) {
    trial = control.scheduled[workgroup.y];
    lane = local_index;
}

var<workgroup> broadcast: u32;

// The first lane's value, for all lanes. WGSL lets a barrier depend on nothing that was read from a
// buffer that kernels write to, unless it has passed through here.
fn agreed(value: u32) -> u32 {
    if lane == 0u {
        broadcast = value;
    }
    return workgroupUniformLoad(&broadcast);
}

fn holds(condition: bool) -> bool {
    return agreed(u32(condition)) != 0u;
}

fn property(column: u32, node: u32) -> u32 {
    return nodes[column * shape.nodes + node];
}

fn real_property(column: u32, node: u32) -> f32 {
    return bitcast<f32>(property(column, node));
}

fn coordinate(node: u32, axis: u32) -> f32 {
    return real_property(FIRST_AXIS + axis, node);
}

// An index into `tree` or `lists`. A column has one entry to spare, for the end of a prefix sum.
fn at(column: u32, index: u32) -> u32 {
    return (column * shape.trials + trial) * (shape.nodes + 1u) + index;
}

fn in_scratch(index: u32) -> u32 {
    return trial * shape.scratch_words + index;
}

// The sum of the tally's entries before this one, once prefix_sum.wgsl has run.
fn tally_before(index: u32) -> u32 {
    return scratch[in_scratch(index)] + scratch[in_scratch(shape.totals_at + index / WIDE_LANES)];
}

fn in_groups(index: u32) -> u32 {
    return trial * shape.max_groups + index;
}

fn is_waiting(node: u32) -> bool {
    return atomicLoad(&tree[at(CARRIED, node)]) != 0u
        && atomicLoad(&tree[at(PARENT, node)]) == NO_PARENT;
}

// How many of the lines across a row (0) or a column (1) lie at or below `place`.
fn cell_along(direction: u32, place: f32) -> u32 {
    let lines = ORIGINAL * shape.nodes + direction * (shape.grid_side - 1u);
    var low = 0u;
    var high = shape.grid_side - 1u;
    while low < high {
        let middle = (low + high) / 2u;
        let below = bitcast<f32>(upload[lines + middle]) <= place;
        low = select(low, middle + 1u, below);
        high = select(middle, high, below);
    }
    return low;
}
