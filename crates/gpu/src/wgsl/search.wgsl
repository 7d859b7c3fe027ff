// The search for the candidates nearest to a virtual aggregator, by one workgroup of TEAM lanes.
//
// A window of the grid is one run of CANDIDATES per row. The lanes take turns through the runs and
// each keeps its own nearest in a short sorted list; merging those gives the nearest of all. The
// kernel's file sets MOST_FOUND and the lists' depth, LIST_DEPTH.

// The limits that keep one search below 40,000 iterations, whatever the input. The last scan takes
// in the whole grid. A window with more candidates than SCAN_BUDGET is sampled evenly.
const MAX_SCANS = 7u;
const MAX_WIDENINGS = 48u;
const SCAN_BUDGET = min(SEARCH_BUDGET, TEAM * (4096u / (DIMENSIONS + 22u)));
const_assert SCAN_BUDGET >= MAX_MEMBERS && LIST_DEPTH <= 16u;

// When lists are merged, the lowest bits of a squared distance make way for the entry's slot.
const SLOT_MASK = LIST_DEPTH * TEAM - 1u;

// The virtual aggregator.
var<workgroup> position: array<f32, DIMENSIONS>;
// The window's first and last column, then its first and last row.
var<workgroup> window: array<u32, 4>;
// Each row's start in `lists`, and its length.
var<workgroup> runs: array<vec2u, MAX_GRID_SIDE>;
var<workgroup> held_sum: atomic<u32>;
// Slot depth · TEAM + lane holds the bits of a squared distance, and the node.
var<workgroup> list_square: array<u32, LIST_DEPTH * TEAM>;
var<workgroup> list_node: array<u32, LIST_DEPTH * TEAM>;
var<workgroup> merged: array<atomic<u32>, MOST_FOUND + 1u>;

// At least as many loop iterations as this invocation has spent; the same in all lanes.
var<private> spent: u32;

struct Query {
    // An index into `groups`.
    group: u32,
    load: u32,
    salt: u32,
    // The search ends at this many nodes, or when they offer this much unless it is NONE.
    count: u32,
    capacity: u32,
}

struct Found {
    count: u32,
    enough: bool,
}

struct Window {
    rows: u32,
    held: u32,
    everyone: bool,
}

// The result of a search, nearest first.
fn found_node(rank: u32) -> u32 {
    return list_node[atomicLoad(&merged[rank]) & SLOT_MASK];
}

fn found_square(rank: u32) -> f32 {
    return bitcast<f32>(list_square[atomicLoad(&merged[rank]) & SLOT_MASK]);
}

// All lanes call it with the same query, and get the same answer: how many nodes were found.
fn search(query: Query, start_radius: f32) -> u32 {
    var radius = max(start_radius, shape.least_radius);
    var wanted = min(query.count, TEAM);
    var widenings = 0u;
    var found = Found();
    for (var scans = 1u; scans <= MAX_SCANS; scans++) {
        // Counting a window's candidates is far cheaper than looking at them.
        var view: Window;
        loop {
            let last_try = scans == MAX_SCANS || widenings == MAX_WIDENINGS;
            view = open_window(query.group, select(radius, HUGE, last_try));
            if holds(view.held >= wanted || view.everyone) {
                break;
            }
            radius *= SEARCH_GROWTH;
            widenings += 1u;
        }
        found = merge_lists(query, scan_window(query, view));
        // A nearer node can only lie outside the window if the farthest found lies beyond it.
        let reach = sqrt(found_square(max(found.count, 1u) - 1u));
        if holds(view.everyone || (found.enough && (reach <= radius || scans == MAX_SCANS - 1u))) {
            break;
        }
        wanted = select(3u * view.held, wanted, found.enough);
        radius = select(SEARCH_GROWTH * radius, 1.001 * reach, found.enough);
    }
    return found.count;
}

// Loads the runs of the cells that touch the square of this radius around `position`.
fn open_window(group: u32, radius: f32) -> Window {
    let side = shape.grid_side;
    if lane < 4u {
        let middle = position[select(shape.column_axis, shape.row_axis, lane >= 2u)];
        let cell = cell_along(lane / 2u, middle + select(-radius, radius, lane % 2u == 1u));
        window[lane] = select(cell, (lane % 2u) * (side - 1u), radius == HUGE);
        atomicStore(&held_sum, 0u);
    }
    let edges = workgroupUniformLoad(&window);
    let within_group = control.trials[trial].within_group != 0u;
    let rows = select(edges[3] + 1u - edges[2], 1u, within_group);
    for (var row = lane; row < rows; row += TEAM) {
        let cells = (edges[2] + row) * side;
        let start = lists[at(CANDIDATES_BEFORE, property(CELL_START, cells + edges[0]))];
        let end = lists[at(CANDIDATES_BEFORE, property(CELL_START, cells + edges[1] + 1u))];
        let members = vec2u(at(STREAMS, groups[group].start), groups[group].size);
        let run = select(vec2u(at(CANDIDATES, start), end - start), members, within_group);
        runs[row] = run;
        atomicAdd(&held_sum, run.y);
    }
    let held = workgroupUniformLoad(&held_sum);
    spent += 16u + rows / TEAM;
    let everyone = held == lists[at(CANDIDATES_BEFORE, shape.nodes)];
    return Window(rows, held, everyone || within_group || radius == HUGE);
}

// Fills this lane's list, and returns its length.
fn scan_window(query: Query, view: Window) -> u32 {
    let stride = max(div_ceil(view.held, SCAN_BUDGET), 1u);
    var kept = 0u;
    var row = 0u;
    var run = runs[0];
    var before_row = 0u;
    for (var index = query.salt % stride + lane * stride; index < view.held; index += TEAM * stride) {
        while index - before_row >= run.y && row + 1u < view.rows {
            before_row += run.y;
            row += 1u;
            run = runs[row];
        }
        let node = lists[run.x + index - before_row];
        let offer = lists[at(OFFER, node)];
        if offer != 0u && offer < CLAIMED && query.load > property(SEND, node) {
            var square = 0.0;
            for (var axis = 0u; axis < DIMENSIONS; axis++) {
                let gap = coordinate(node, axis) - position[axis];
                square += gap * gap;
            }
            insert(bitcast<u32>(square), node, kept);
            kept = min(kept + 1u, LIST_DEPTH);
        }
    }
    spent += 2u * view.rows + div_ceil(view.held / stride + 1u, TEAM) * (DIMENSIONS + LIST_DEPTH + 6u);
    return kept;
}

fn insert(square: u32, node: u32, kept: u32) {
    var slot = kept * TEAM + lane;
    while slot >= TEAM {
        let ahead = list_square[slot - TEAM];
        if ahead <= square {
            break;
        }
        if slot <= SLOT_MASK {
            list_square[slot] = ahead;
            list_node[slot] = list_node[slot - TEAM];
        }
        slot -= TEAM;
    }
    if slot <= SLOT_MASK {
        list_square[slot] = square;
        list_node[slot] = node;
    }
}

fn list_head(slot: u32, kept: u32) -> u32 {
    return select(NONE, (list_square[slot & SLOT_MASK] & ~SLOT_MASK) | slot, slot < kept * TEAM);
}

// Takes the nearest head of all lists, again and again, until the query has enough.
fn merge_lists(query: Query, kept: u32) -> Found {
    for (var rank = lane; rank <= query.count; rank += TEAM) {
        atomicStore(&merged[rank], NONE);
    }
    workgroupBarrier();
    var slot = lane;
    var missing = query.capacity;
    var count = 0u;
    loop {
        let head = select(NONE, list_head(slot, kept), count < query.count && missing > 0u);
        atomicMin(&merged[count], head);
        let nearest = workgroupUniformLoad(&merged[count]);
        if nearest == NONE {
            break;
        }
        slot += select(0u, TEAM, nearest == head);
        if missing != NONE {
            missing -= min(missing, lists[at(OFFER, list_node[nearest & SLOT_MASK])]);
        }
        count += 1u;
    }
    spent += count + 12u;
    return Found(count, count == query.count || missing == 0u);
}
