// The prefix sum of a trial's tally, in two steps: within each block of WIDE_LANES entries, and then
// over the blocks' totals. Stale entries behind the tally's end change no sum before them.

var<workgroup> lane_sums: array<u32, WIDE_LANES>;
var<workgroup> run_sums: array<u32, WIDE_LANES / RUN>;

const RUN = 16u;

// The sum of `value` over the lanes before this one. All lanes call it, once per kernel.
fn sum_before(value: u32) -> u32 {
    lane_sums[lane] = value;
    workgroupBarrier();
    if lane < WIDE_LANES / RUN {
        var sum = 0u;
        for (var other = lane * RUN; other < (lane + 1u) * RUN; other++) {
            let own = lane_sums[other];
            lane_sums[other] = sum;
            sum += own;
        }
        run_sums[lane] = sum;
    }
    workgroupBarrier();
    if lane == 0u {
        var sum = 0u;
        for (var run = 0u; run < WIDE_LANES / RUN; run++) {
            let own = run_sums[run];
            run_sums[run] = sum;
            sum += own;
        }
    }
    workgroupBarrier();
    return run_sums[lane / RUN] + lane_sums[lane];
}

@compute @workgroup_size(WIDE_LANES)
fn sum_blocks(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
    enter(id, index);
    let entry = in_scratch(id.x * WIDE_LANES + lane);
    let own = scratch[entry];
    let before = sum_before(own);
    scratch[entry] = before;
    if lane == WIDE_LANES - 1u {
        scratch[in_scratch(shape.totals_at + id.x)] = before + own;
    }
    check_loops();
}

@compute @workgroup_size(WIDE_LANES)
fn sum_totals(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    enter(id, local);
    let count = shape.samples_at - shape.totals_at;
    let start = in_scratch(shape.totals_at + edge(lane, WIDE_LANES, count));
    let end = in_scratch(shape.totals_at + edge(lane + 1u, WIDE_LANES, count));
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
    check_loops();
}
