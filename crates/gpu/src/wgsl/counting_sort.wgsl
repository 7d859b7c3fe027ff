// One pass of a stable counting sort of nodes by KEY, over the digit in the argument.
//
// Even passes go from STREAMS to SPARE and odd ones back. A workgroup takes a tile of the nodes. The
// tally has an entry for each digit and tile, so its prefix sum says where those nodes go.

const MASK_WORDS = WIDE_LANES / 32u;
const_assert SORT_TILE % WIDE_LANES == 0u && DIGITS <= WIDE_LANES;

var<workgroup> counters: array<atomic<u32>, DIGITS>;
// For each digit, a bit for each lane whose node has it. The bits below a lane's own are its rank.
var<workgroup> masks: array<atomic<u32>, DIGITS * MASK_WORDS>;

fn unsorted(index: u32) -> u32 {
    return lists[at(select(STREAMS, SPARE, this_step.argument % 2u == 1u), index)];
}

fn digit_of(node: u32) -> u32 {
    return (lists[at(KEY, node)] >> (DIGIT_BITS * this_step.argument)) % DIGITS;
}

@compute @workgroup_size(WIDE_LANES)
fn count_digits(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    enter(id, local);
    let streams = control.trials[trial].streams;
    let tiles = div_ceil(streams, SORT_TILE);
    if lane < DIGITS {
        atomicStore(&counters[lane], 0u);
    }
    workgroupBarrier();
    let end = min((id.x + 1u) * SORT_TILE, streams);
    for (var index = id.x * SORT_TILE + lane; index < end; index += WIDE_LANES) {
        atomicAdd(&counters[digit_of(unsorted(index))], 1u);
    }
    workgroupBarrier();
    if lane < DIGITS && id.x < tiles {
        scratch[in_scratch(lane * tiles + id.x)] = atomicLoad(&counters[lane]);
    }
    check_loops();
}

@compute @workgroup_size(WIDE_LANES)
fn scatter_digits(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    enter(id, local);
    let streams = agreed(control.trials[trial].streams);
    let tiles = div_ceil(streams, SORT_TILE);
    let sorted = at(select(SPARE, STREAMS, this_step.argument % 2u == 1u), 0u);
    if lane < DIGITS && id.x < tiles {
        atomicStore(&counters[lane], tally_before(lane * tiles + id.x));
    }
    for (var word = lane; word < DIGITS * MASK_WORDS; word += WIDE_LANES) {
        atomicStore(&masks[word], 0u);
    }
    let end = min((id.x + 1u) * SORT_TILE, streams);
    for (var first = id.x * SORT_TILE; first < end; first += WIDE_LANES) {
        let is_there = first + lane < end;
        let node = unsorted(min(first + lane, end - 1u));
        let digit = digit_of(node);
        let own_word = digit * MASK_WORDS + lane / 32u;
        let bit = u32(is_there) << (lane % 32u);
        workgroupBarrier();
        atomicOr(&masks[own_word], bit);
        workgroupBarrier();
        if is_there {
            var rank = countOneBits(atomicLoad(&masks[own_word]) & (bit - 1u));
            for (var word = digit * MASK_WORDS; word < own_word; word++) {
                rank += countOneBits(atomicLoad(&masks[word]));
            }
            lists[sorted + atomicLoad(&counters[digit]) + rank] = node;
        }
        workgroupBarrier();
        atomicAdd(&counters[digit], u32(is_there));
        atomicStore(&masks[own_word], 0u);
    }
    check_loops();
}
