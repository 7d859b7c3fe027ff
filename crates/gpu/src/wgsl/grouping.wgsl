// Phase 1: grouping by mini-batch k-means (Sculley 2010).

// The sort's even number of passes ends in STREAMS.
const_assert GROUP_PASSES % 2u == 0u && MAX_GROUPS <= (1u << (GROUP_PASSES * DIGIT_BITS));

fn centre_value(centre: u32, axis: u32) -> f32 {
    return bitcast<f32>(scratch[in_scratch(shape.centres_at + centre * DIMENSIONS + axis)]);
}

fn square_to_centre(point: ptr<function, array<f32, DIMENSIONS>>, centre: u32) -> f32 {
    var square = 0.0;
    for (var axis = 0u; axis < DIMENSIONS; axis++) {
        let gap = (*point)[axis] - centre_value(centre, axis);
        square += gap * gap;
    }
    return square;
}

fn point_of(node: u32) -> array<f32, DIMENSIONS> {
    var point: array<f32, DIMENSIONS>;
    for (var axis = 0u; axis < DIMENSIONS; axis++) {
        point[axis] = coordinate(node, axis);
    }
    return point;
}

// One start from each stretch of the grid order spreads the centres as the nodes are spread.
@compute @workgroup_size(LANES)
fn start_centres(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) axis: u32) {
    enter(id, axis);
    let state = &control.trials[trial];
    if id.x < (*state).centres && axis < DIMENSIONS {
        let start = edge(id.x, (*state).centres, (*state).streams);
        let end = edge(id.x + 1u, (*state).centres, (*state).streams);
        let node = lists[at(STREAMS, start + draw((*state).now.seed, id.x) % (end - start))];
        set_centre(id.x, axis, coordinate(node, axis), 1u);
    }
    check_loops();
}

fn set_centre(centre: u32, axis: u32, value: f32, weight: u32) {
    scratch[in_scratch(shape.centres_at + centre * DIMENSIONS + axis)] = bitcast<u32>(value);
    scratch[in_scratch(shape.weights_at + centre * DIMENSIONS + axis)] = weight;
}

// A node of the mini-batch that the argument numbers.
fn sampled_node(sample: u32) -> u32 {
    let seed = draw(~control.trials[trial].now.seed, this_step.argument);
    return lists[at(STREAMS, draw(seed, sample) % control.trials[trial].streams)];
}

// Each lane's least squared distance, as bits, and that centre.
var<workgroup> nearest_of_share: array<vec2u, WIDE_LANES>;

// A workgroup takes TEAM samples, and several lanes share out the centres for each.
@compute @workgroup_size(WIDE_LANES)
fn assign_samples(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    enter(id, local);
    let centres = control.trials[trial].centres;
    let sample = id.x * TEAM + lane % TEAM;
    var point = point_of(sampled_node(sample));
    var best = vec2u(NONE, 0u);
    let end = edge(lane / TEAM + 1u, WIDE_LANES / TEAM, centres);
    for (var centre = edge(lane / TEAM, WIDE_LANES / TEAM, centres); centre < end; centre++) {
        let square = bitcast<u32>(square_to_centre(&point, centre));
        best = select(best, vec2u(square, centre), square < best.x);
    }
    nearest_of_share[lane] = best;
    workgroupBarrier();
    if lane < TEAM && sample < kmeans_batch_size(centres) {
        for (var other = lane + TEAM; other < WIDE_LANES; other += TEAM) {
            best = select(best, nearest_of_share[other], nearest_of_share[other].x < best.x);
        }
        scratch[in_scratch(shape.samples_at + sample)] = best.y;
    }
    check_loops();
}

// A bit for each sample that is nearest to this workgroup's centre.
var<workgroup> matches: array<atomic<u32>, MAX_SAMPLES / 32u>;

// The lanes find one centre's samples together. They are then added in their order, as float atomics
// have no fixed one.
@compute @workgroup_size(LANES)
fn move_centres(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    enter(id, local);
    let centres = control.trials[trial].centres;
    let count = select(0u, kmeans_batch_size(centres), id.x < centres);
    for (var word = lane; 32u * word < count; word += LANES) {
        atomicStore(&matches[word], 0u);
    }
    workgroupBarrier();
    for (var sample = lane; sample < count; sample += LANES) {
        if scratch[in_scratch(shape.samples_at + sample)] == id.x {
            atomicOr(&matches[sample / 32u], 1u << (sample % 32u));
        }
    }
    workgroupBarrier();
    if lane < DIMENSIONS && count > 0u {
        var value = centre_value(id.x, lane);
        var weight = scratch[in_scratch(shape.weights_at + id.x * DIMENSIONS + lane)];
        for (var word = 0u; 32u * word < count; word++) {
            for (var bits = atomicLoad(&matches[word]); bits != 0u; bits &= bits - 1u) {
                let node = sampled_node(32u * word + firstTrailingBit(bits));
                weight += 1u;
                value += (coordinate(node, lane) - value) / f32(weight);
            }
        }
        set_centre(id.x, lane, value, weight);
    }
    check_loops();
}

// The box around a workgroup's streams, as `ordered` integers.
var<workgroup> box_low: array<atomic<i32>, DIMENSIONS>;
var<workgroup> box_high: array<atomic<i32>, DIMENSIONS>;
// The bits of the least squared distance from a centre to the box's far corner.
var<workgroup> far_bound: atomic<u32>;
// One bit for each centre that can be nearest to a stream in the box.
var<workgroup> shortlist: array<atomic<u32>, MAX_GROUPS / 32u>;

const_assert MAX_GROUPS / 32u <= WIDE_LANES && DIMENSIONS <= LANES;

// Makes a float's bits compare as the float does. It is its own inverse.
fn ordered(bits: i32) -> i32 {
    return bits ^ ((bits >> 31u) & 0x7fffffff);
}

// The squared distances from a centre to the nearest and the farthest point of the box.
fn squares_to_box(centre: u32) -> vec2f {
    var squares = vec2f();
    for (var axis = 0u; axis < DIMENSIONS; axis++) {
        let value = centre_value(centre, axis);
        let low = bitcast<f32>(ordered(atomicLoad(&box_low[axis])));
        let high = bitcast<f32>(ordered(atomicLoad(&box_high[axis])));
        let gaps = vec2f(max(max(low - value, value - high), 0.0), max(value - low, high - value));
        squares += gaps * gaps;
    }
    return squares;
}

fn draw_up_shortlist(node: u32, centres: u32) {
    if lane < DIMENSIONS {
        atomicStore(&box_low[lane], 0x7fffffff);
        atomicStore(&box_high[lane], -0x7fffffff);
    }
    if lane < MAX_GROUPS / 32u {
        atomicStore(&shortlist[lane], 0u);
    }
    if lane == 0u {
        atomicStore(&far_bound, NONE);
    }
    workgroupBarrier();
    for (var axis = 0u; axis < DIMENSIONS; axis++) {
        let value = ordered(bitcast<i32>(coordinate(node, axis)));
        atomicMin(&box_low[axis], value);
        atomicMax(&box_high[axis], value);
    }
    workgroupBarrier();
    for (var centre = lane; centre < centres; centre += WIDE_LANES) {
        atomicMin(&far_bound, bitcast<u32>(squares_to_box(centre).y));
    }
    workgroupBarrier();
    // The margin covers a compiler that rounds the two sums differently.
    let bound = 1.0001 * bitcast<f32>(atomicLoad(&far_bound));
    for (var centre = lane; centre < centres; centre += WIDE_LANES) {
        if squares_to_box(centre).x <= bound {
            atomicOr(&shortlist[centre / 32u], 1u << (centre % 32u));
        }
    }
    workgroupBarrier();
}

// Sets each stream's KEY to its nearest centre. Streams in grid order lie close together, so a
// workgroup's streams share a short list of centres.
@compute @workgroup_size(WIDE_LANES)
fn assign_streams(@builtin(global_invocation_id) id: vec3u) {
    enter(id, id.x % WIDE_LANES);
    let streams = control.trials[trial].streams;
    let centres = select(0u, control.trials[trial].centres, id.x - lane < streams);
    let node = lists[at(STREAMS, min(id.x, streams - 1u))];
    draw_up_shortlist(node, centres);
    if id.x < streams {
        var point = point_of(node);
        var best = HUGE;
        var nearest = 0u;
        for (var word = 0u; 32u * word < centres; word++) {
            for (var bits = atomicLoad(&shortlist[word]); bits != 0u; bits &= bits - 1u) {
                let centre = 32u * word + firstTrailingBit(bits);
                let square = square_to_centre(&point, centre);
                nearest = select(nearest, centre, square < best);
                best = min(best, square);
            }
        }
        lists[at(KEY, node)] = nearest;
    }
    check_loops();
}

// Notes where each centre's streams start after sorting, and where the last one's end.
@compute @workgroup_size(WIDE_LANES)
fn find_clusters(@builtin(global_invocation_id) id: vec3u) {
    enter(id, 0u);
    let streams = control.trials[trial].streams;
    if id.x < streams {
        let own = lists[at(KEY, lists[at(STREAMS, id.x)])];
        let previous = lists[at(KEY, lists[at(STREAMS, max(id.x, 1u) - 1u)])];
        let last = select(own, control.trials[trial].centres, id.x == streams - 1u);
        for (var centre = select(previous + 1u, 0u, id.x == 0u); centre <= last; centre++) {
            scratch[in_scratch(shape.clusters_at + centre)] = id.x + u32(centre > own);
        }
    }
    check_loops();
}

// A centre's streams, in parts of at most MAX_MEMBERS.
struct Cluster {
    start: u32,
    size: u32,
    part_size: u32,
    parts: u32,
}

fn cluster_of(centre: u32) -> Cluster {
    let start = scratch[in_scratch(shape.clusters_at + centre)];
    let size = scratch[in_scratch(shape.clusters_at + centre + 1u)] - start;
    let part_size = max(div_ceil(size, max(div_ceil(size, MAX_MEMBERS), 1u)), 1u);
    return Cluster(start, size, part_size, div_ceil(size, part_size));
}

var<workgroup> groups_before: atomic<u32>;

// Numbers the groups in the CPU's order: by centre, without the empty ones, the large ones in parts.
@compute @workgroup_size(LANES)
fn cut_groups(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    enter(id, local);
    let state = &control.trials[trial];
    let is_centre = id.x < (*state).centres;
    if lane == 0u {
        atomicStore(&groups_before, 0u);
    }
    workgroupBarrier();
    var parts = 0u;
    for (var centre = lane; is_centre && centre < id.x; centre += LANES) {
        parts += cluster_of(centre).parts;
    }
    atomicAdd(&groups_before, parts);
    let first = workgroupUniformLoad(&groups_before);
    if is_centre {
        let cluster = cluster_of(id.x);
        for (var part = lane; part < cluster.parts; part += LANES) {
            let done = part * cluster.part_size;
            groups[in_groups(first + part)].start = cluster.start + done;
            groups[in_groups(first + part)].size = min(cluster.part_size, cluster.size - done);
        }
        if lane == 0u && id.x + 1u == (*state).centres {
            (*state).groups = first + cluster.parts;
            (*state).first_groups = select((*state).first_groups, (*state).groups, (*state).level == 0u);
        }
    }
    check_loops();
}
