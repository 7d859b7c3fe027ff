// Phase 2: virtual placement, by mini-batch SGD on the paper's equation 3, in one fused kernel.
//
// The CPU's sgd.rs states the objective. A workgroup takes one group at a time. Lane i looks after
// neighbour i, and after the axes i and i + TEAM.

const MOST_FOUND = NEIGHBOURS;
const LIST_DEPTH = 8u;
const_assert NEIGHBOURS == TEAM;

// A workgroup takes no further group after this many iterations. One group takes below 52,000.
const QUEUE_ALLOWANCE = 12000u;
const AXES_PER_LANE = (DIMENSIONS + TEAM - 1u) / TEAM;
// So many lanes share the gradient's sums along each axis.
const SLICES = max(TEAM / DIMENSIONS, 1u);

var<workgroup> load_sum: atomic<u32>;
var<workgroup> neighbours: array<f32, NEIGHBOURS * DIMENSIONS>;
// Each neighbour's term of C(v), and its factor in h² · dC/dv = Σ factor · (neighbour − v).
var<workgroup> terms: array<vec2f, NEIGHBOURS>;
var<workgroup> gradient: array<f32, DIMENSIONS>;
// For `team_sum`, and for `sum_slices`. In 64 dimensions, there is no room for an array of each.
var<workgroup> partial_sums: array<vec4f, max(TEAM, DIMENSIONS)>;

// The group's centroid along this lane's axes.
var<private> centroid: vec2f;
const_assert AXES_PER_LANE <= 2u;

// Equation 3 for one group.
struct Objective {
    // Where U starts in `lists`, and its size.
    members: u32,
    size: u32,
    pull: f32,
    // λ.
    load: f32,
    // γ / h².
    penalty: f32,
    // The capacity of this lane's neighbour; 0 if it has none.
    capacity: f32,
    // h², above zero.
    bandwidth_squared: f32,
}

// Any workgroup takes any group of its trial, so one with small groups relieves the others.
@compute @workgroup_size(TEAM)
fn place_virtually(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
    enter(id, index);
    var next = take_group();
    while next != NONE {
        descend(next);
        next = take_group();
    }
    check_loops();
}

fn take_group() -> u32 {
    var taken = NONE;
    if lane == 0u && spent < QUEUE_ALLOWANCE {
        taken = atomicAdd(&control.trials[trial].queue, 1u);
        atomicStore(&load_sum, 0u);
    }
    return agreed(select(NONE, taken, taken < control.trials[trial].groups));
}

// The sums over all lanes, added up in a fixed order.
fn team_sum(values: vec4f) -> vec4f {
    partial_sums[lane] = values;
    for (var width = TEAM / 2u; width > 0u; width /= 2u) {
        workgroupBarrier();
        if lane < width {
            partial_sums[lane] += partial_sums[lane + width];
        }
    }
    return workgroupUniformLoad(&partial_sums[0]);
}

// Starts at the closed form that equation 3 has without its penalty.
fn descend(index: u32) {
    let group = in_groups(index);
    let tuning = control.trials[trial].now;
    var objective = Objective();
    objective.members = at(STREAMS, groups[group].start);
    objective.size = groups[group].size;
    let extent = survey(objective);
    let load = atomicLoad(&load_sum);
    let radius = sqrt(extent.x / f32(objective.size));
    let distance_to_sink = sqrt(extent.y);
    let reach = tuning.reach * radius;
    objective.pull = tuning.pull;
    if reach < tuning.pull * distance_to_sink {
        objective.pull = reach / distance_to_sink;
    }
    for (var axis = lane; axis < DIMENSIONS; axis += TEAM) {
        position[axis] = (1.0 - objective.pull) * centroid[axis / TEAM];
    }
    workgroupBarrier();

    let found = search(Query(group, load, group_seed(index), NEIGHBOURS, NONE), 0.5 * radius);
    let bandwidth_squared = found_square(clamp(found, 1u, BANDWIDTH_RANK) - 1u);
    objective.load = f32(load);
    objective.penalty = tuning.penalty;
    objective.capacity = load_neighbour(found);
    objective.bandwidth_squared = max(bandwidth_squared, 1e-18);
    minimise(objective, group_seed(index), agreed(select(0u, MAX_EPOCHS, found > 0u)));
    publish(index, load, select(0.5 * radius, sqrt(bandwidth_squared), found > 0u));
}

// Finds the centroid and the load. Returns the members' summed squared distances from the
// centroid, and the centroid's squared distance from the sink.
fn survey(objective: Objective) -> vec2f {
    var load = 0u;
    for (var member = lane; member < objective.size; member += TEAM) {
        load += property(SEND, lists[objective.members + member]);
    }
    atomicAdd(&load_sum, load);
    var extent = vec2f();
    for (var axis = 0u; axis < DIMENSIONS; axis++) {
        // Offsets from one member are small, so one pass gives both the mean and the spread.
        let base = coordinate(lists[objective.members], axis);
        var sums = vec2f();
        for (var member = lane; member < objective.size; member += TEAM) {
            let offset = coordinate(lists[objective.members + member], axis) - base;
            sums += vec2f(offset, offset * offset);
        }
        sums = team_sum(vec4f(sums, 0.0, 0.0)).xy;
        let shift = sums.x / f32(objective.size);
        let mean = base + shift;
        extent += vec2f(max(sums.y - shift * sums.x, 0.0), mean * mean);
        if lane == axis % TEAM {
            centroid[axis / TEAM] = mean;
        }
    }
    spent += (DIMENSIONS + 1u) * (objective.size / TEAM + 10u);
    return extent;
}

// Copies this lane's neighbour into workgroup memory, and returns its capacity.
fn load_neighbour(found: u32) -> f32 {
    let node = select(0u, found_node(lane), lane < found);
    for (var axis = 0u; axis < DIMENSIONS; axis++) {
        neighbours[axis * NEIGHBOURS + lane] = coordinate(node, axis);
    }
    return select(0.0, f32(lists[at(OFFER, node)]), lane < found);
}

fn minimise(objective: Objective, seed: u32, epochs: u32) {
    let bandwidth = sqrt(objective.bandwidth_squared);
    for (var epoch = 0u; epoch < epochs; epoch++) {
        let before = own_axes();
        var shares = vec3f();
        for (var turn = epoch * STEPS_PER_EPOCH; turn < (epoch + 1u) * STEPS_PER_EPOCH; turn++) {
            weigh_neighbour(objective);
            workgroupBarrier();
            sum_slices(objective, draw(seed, turn));
            workgroupBarrier();
            shares = differentiate(objective);
            workgroupBarrier();
            step_down(0.5 / f32(turn + 2u), 0.5 * bandwidth);
            workgroupBarrier();
        }
        spent += STEPS_PER_EPOCH * (3u * DIMENSIONS + AXES_PER_LANE * ((NEIGHBOURS + SGD_BATCH) / SLICES + SLICES + 8u) + 12u);
        // The epoch's one collective operation: loss, squared gradient norm, overload, squared move.
        let moved = own_axes() - before;
        let totals = team_sum(vec4f(shares, dot(moved, moved)));
        let loss = totals.x + objective.penalty * objective.bandwidth_squared * totals.z;
        let at_rest = loss == 0.0 || totals.y == 0.0;
        if holds(at_rest || sqrt(totals.w) < CONVERGED * bandwidth) {
            break;
        }
    }
}

// The virtual aggregator along this lane's axes.
fn own_axes() -> vec2f {
    let axes = vec2u(lane, lane + TEAM);
    let inside = min(axes, vec2u(DIMENSIONS - 1u));
    return select(vec2f(), vec2f(position[inside.x], position[inside.y]), axes == inside);
}

fn weigh_neighbour(objective: Objective) {
    var square = 0.0;
    for (var axis = 0u; axis < DIMENSIONS; axis++) {
        let gap = neighbours[axis * NEIGHBOURS + lane] - position[axis];
        square += gap * gap;
    }
    let closeness = objective.bandwidth_squared / (objective.bandwidth_squared + square);
    let term = objective.capacity * closeness * closeness;
    terms[lane] = vec2f(term, 4.0 * term * closeness);
}

// A small group is taken whole, and for that its centroid stands in.
fn batch_size(objective: Objective) -> u32 {
    return select(0u, SGD_BATCH, objective.size > SGD_BATCH);
}

// For each axis and slice: the mean offset from the mini-batch, C(v), and h² · dC/dv.
fn sum_slices(objective: Objective, seed: u32) {
    for (var item = lane; item < DIMENSIONS * SLICES; item += TEAM) {
        let axis = item / SLICES;
        let here = position[axis];
        var sums = vec3f();
        for (var sample = item % SLICES; sample < batch_size(objective); sample += SLICES) {
            let member = lists[objective.members + draw(seed, sample) % objective.size];
            sums.x += (here - coordinate(member, axis)) / f32(SGD_BATCH);
        }
        for (var neighbour = item % SLICES; neighbour < NEIGHBOURS; neighbour += SLICES) {
            let term = terms[neighbour];
            sums += vec3f(0.0, term.x, term.y * (neighbours[axis * NEIGHBOURS + neighbour] - here));
        }
        partial_sums[item] = vec4f(sums, 0.0);
    }
}

// Writes the gradient along this lane's axes. Returns the lane's shares of the latency loss, of
// the squared gradient norm and of the overload.
fn differentiate(objective: Objective) -> vec3f {
    var shares = vec3f();
    for (var axis = lane; axis < DIMENSIONS; axis += TEAM) {
        let here = position[axis];
        var sums = vec3f();
        for (var slice = 0u; slice < SLICES; slice++) {
            sums += partial_sums[axis * SLICES + slice].xyz;
        }
        let upstream = select(sums.x, here - centroid[axis / TEAM], batch_size(objective) == 0u);
        let capacity = sums.y;
        let toward = sums.z;
        // d/dv of γ·(λ/C − 1) is −γ·λ/C² · dC/dv. The floor keeps the quotient finite.
        let floored = max(capacity, 1e-6 * objective.load);
        let pressure = select(0.0, objective.load / floored / floored, capacity < objective.load);
        let latency = mix(upstream, here, objective.pull);
        let slope = 2.0 * latency - objective.penalty * (pressure * toward);
        gradient[axis] = slope;
        let overload = max(objective.load - capacity, 0.0) / floored / f32(DIMENSIONS);
        let loss = mix(upstream * upstream, here * here, objective.pull);
        shares += vec3f(loss, min(abs(slope), 1e17) * min(abs(slope), 1e17), overload);
    }
    return shares;
}

// The step is cut to `longest`, because the penalty is steep where capacity is scarce.
fn step_down(rate: f32, longest: f32) {
    if lane < DIMENSIONS {
        // Scaling by the steepest axis keeps the squares from overflowing.
        var steepest = 1e-30;
        for (var axis = 0u; axis < DIMENSIONS; axis++) {
            steepest = max(steepest, abs(gradient[axis]));
        }
        var squares = 0.0;
        for (var axis = 0u; axis < DIMENSIONS; axis++) {
            let scaled = gradient[axis] / steepest;
            squares += scaled * scaled;
        }
        let norm = steepest * sqrt(squares);
        let cut_rate = select(rate, longest / norm, rate * norm > longest);
        for (var axis = lane; axis < DIMENSIONS; axis += TEAM) {
            position[axis] -= cut_rate * gradient[axis];
        }
    }
}

// Hands the group over to phase 3.
fn publish(index: u32, load: u32, search_radius: f32) {
    let state = &control.trials[trial];
    let group = &groups[in_groups(index)];
    for (var axis = lane; axis < DIMENSIONS; axis += TEAM) {
        (*group).position[axis] = position[axis];
        if (*state).level == 0u {
            let first = shape.first_positions_at + index * DIMENSIONS + axis;
            scratch[in_scratch(first)] = bitcast<u32>(position[axis]);
        }
    }
    if lane == 0u {
        (*group).load = load;
        (*group).search_radius = search_radius;
        (*group).missing = u32(clamp(f32(load) * (*state).now.slack, 0.0, 4e9));
        (*group).claimed = 0u;
        (*group).backoff = select(0u, index, (*state).groups <= GROUPS_IN_TURN);
        (*group).lost_rounds = 0u;
    }
}
