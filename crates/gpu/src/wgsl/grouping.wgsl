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
fn start_centres(@builtin(global_invocation_id) id: vec3u) {
    enter(id, 0u);
    let state = &control.trials[trial];
    let centre = id.x / DIMENSIONS;
    if centre < (*state).centres {
        let start = edge(centre, (*state).centres, (*state).streams);
        let end = edge(centre + 1u, (*state).centres, (*state).streams);
        let node = lists[at(STREAMS, start + draw((*state).now.seed, centre) % (end - start))];
        scratch[in_scratch(shape.centres_at + id.x)] = bitcast<u32>(coordinate(node, id.x % DIMENSIONS));
        scratch[in_scratch(shape.weights_at + id.x)] = 1u;
    }
    check_loops();
}

// A node of the mini-batch that the argument numbers.
fn sampled_node(sample: u32) -> u32 {
    let seed = draw(~control.trials[trial].now.seed, this_step.argument);
    return lists[at(STREAMS, draw(seed, sample) % control.trials[trial].streams)];
}

@compute @workgroup_size(LANES)
fn assign_samples(@builtin(global_invocation_id) id: vec3u) {
    enter(id, 0u);
    let centres = control.trials[trial].centres;
    if id.x < kmeans_batch_size(centres) {
        var point = point_of(sampled_node(id.x));
        var best = HUGE;
        var nearest = 0u;
        for (var centre = 0u; centre < centres; centre++) {
            let square = square_to_centre(&point, centre);
            nearest = select(nearest, centre, square < best);
            best = min(best, square);
        }
        scratch[in_scratch(shape.samples_at + id.x)] = nearest;
    }
    check_loops();
}

// Each lane gathers the samples of one coordinate of one centre, as float atomics have no fixed order.
@compute @workgroup_size(LANES)
fn move_centres(@builtin(global_invocation_id) id: vec3u) {
    enter(id, 0u);
    let centre = id.x / DIMENSIONS;
    if centre < control.trials[trial].centres {
        let samples = in_scratch(shape.samples_at);
        let count = kmeans_batch_size(control.trials[trial].centres);
        var value = centre_value(centre, id.x % DIMENSIONS);
        var weight = scratch[in_scratch(shape.weights_at + id.x)];
        for (var block = 0u; block < count; block += 32u) {
            // Matches are rare. Marking them first keeps their work out of the innermost loop.
            var matches = 0u;
            for (var bit = 0u; bit < min(32u, count - block); bit++) {
                matches |= u32(scratch[samples + block + bit] == centre) << bit;
            }
            for (; matches != 0u; matches &= matches - 1u) {
                let node = sampled_node(block + firstTrailingBit(matches));
                weight += 1u;
                value += (coordinate(node, id.x % DIMENSIONS) - value) / f32(weight);
            }
        }
        scratch[in_scratch(shape.centres_at + id.x)] = bitcast<u32>(value);
        scratch[in_scratch(shape.weights_at + id.x)] = weight;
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

const_assert MAX_GROUPS / 32u <= WIDE_LANES && DIMENSIONS <= WIDE_LANES;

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

// Where a centre's streams start after sorting, how many they are, and the size of a full part.
fn cluster_of(centre: u32) -> vec3u {
    let start = bucket_start(STREAMS, control.trials[trial].streams, centre);
    let size = bucket_start(STREAMS, control.trials[trial].streams, centre + 1u) - start;
    return vec3u(start, size, max(div_ceil(size, max(div_ceil(size, MAX_MEMBERS), 1u)), 1u));
}

// Numbers the groups in the CPU's order: by centre, without the empty ones, the large ones in parts.
@compute @workgroup_size(WIDE_LANES)
fn cut_groups(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
    enter(id, index);
    let state = &control.trials[trial];
    let share = div_ceil((*state).centres, WIDE_LANES);
    let end = min((lane + 1u) * share, (*state).centres);
    var parts = 0u;
    for (var centre = lane * share; centre < end; centre++) {
        let cluster = cluster_of(centre);
        parts += div_ceil(cluster.y, cluster.z);
    }
    var next = sum_before(parts);
    for (var centre = lane * share; centre < end; centre++) {
        let cluster = cluster_of(centre);
        for (var done = 0u; done < cluster.y; done += cluster.z) {
            groups[in_groups(next)].start = cluster.x + done;
            groups[in_groups(next)].size = min(cluster.z, cluster.y - done);
            next += 1u;
        }
    }
    if lane == WIDE_LANES - 1u {
        (*state).groups = next;
        (*state).first_groups = select((*state).first_groups, next, (*state).level == 0u);
    }
    check_loops();
}
