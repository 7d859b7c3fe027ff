// The prefix sum over the lanes of a wide workgroup.

var<workgroup> lane_sums: array<u32, WIDE_LANES>;
var<workgroup> block_sums: array<u32, WIDE_LANES / SUM_BLOCK>;

const SUM_BLOCK = 16u;

// The sum of `value` over the lanes before this one. All lanes call it, once per kernel.
fn sum_before(value: u32) -> u32 {
    lane_sums[lane] = value;
    workgroupBarrier();
    if lane < WIDE_LANES / SUM_BLOCK {
        var sum = 0u;
        for (var other = lane * SUM_BLOCK; other < (lane + 1u) * SUM_BLOCK; other++) {
            let own = lane_sums[other];
            lane_sums[other] = sum;
            sum += own;
        }
        block_sums[lane] = sum;
    }
    workgroupBarrier();
    if lane == 0u {
        var sum = 0u;
        for (var block = 0u; block < WIDE_LANES / SUM_BLOCK; block++) {
            let own = block_sums[block];
            block_sums[block] = sum;
            sum += own;
        }
    }
    workgroupBarrier();
    return block_sums[lane / SUM_BLOCK] + lane_sums[lane];
}

// Replaces the first `count` words of the trial's scratch, its tally, with their prefix sums.
fn sum_tally(count: u32) {
    let start = in_scratch(edge(lane, WIDE_LANES, count));
    let end = in_scratch(edge(lane + 1u, WIDE_LANES, count));
    var total = 0u;
    for (var index = start; index < end; index++) {
        total += scratch[index];
    }
    var sum = sum_before(total);
    for (var index = start; index < end; index++) {
        let own = scratch[index];
        scratch[index] = sum;
        sum += own;
    }
}
