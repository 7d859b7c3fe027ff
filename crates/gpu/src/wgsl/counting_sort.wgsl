// One pass of a stable counting sort of nodes by KEY, over the digit in the argument.
//
// Even passes go from STREAMS to SPARE and odd ones back. A lane walks its own tile in order and has
// its own counters, so no atomic decides who comes first.

fn sort_tiles() -> u32 {
    return div_ceil(control.trials[trial].streams, SORT_TILE);
}

fn unsorted(index: u32) -> u32 {
    return lists[at(select(STREAMS, SPARE, this_step.argument % 2u == 1u), index)];
}

fn counter_of(node: u32, tile: u32, tiles: u32) -> u32 {
    let digit = (lists[at(KEY, node)] >> (DIGIT_BITS * this_step.argument)) % DIGITS;
    return in_scratch(digit * tiles + tile);
}

@compute @workgroup_size(LANES)
fn count_digits(@builtin(global_invocation_id) id: vec3u) {
    enter(id, 0u);
    let tiles = sort_tiles();
    if id.x < tiles {
        for (var digit = 0u; digit < DIGITS; digit++) {
            scratch[in_scratch(digit * tiles + id.x)] = 0u;
        }
        let end = min((id.x + 1u) * SORT_TILE, control.trials[trial].streams);
        for (var index = id.x * SORT_TILE; index < end; index++) {
            scratch[counter_of(unsorted(index), id.x, tiles)] += 1u;
        }
    }
    check_loops();
}

@compute @workgroup_size(WIDE_LANES)
fn sum_digits(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
    enter(id, index);
    sum_tally(DIGITS * sort_tiles());
    check_loops();
}

@compute @workgroup_size(LANES)
fn scatter_digits(@builtin(global_invocation_id) id: vec3u) {
    enter(id, 0u);
    let tiles = sort_tiles();
    let sorted = at(select(SPARE, STREAMS, this_step.argument % 2u == 1u), 0u);
    let end = min((id.x + 1u) * SORT_TILE, control.trials[trial].streams);
    for (var index = id.x * SORT_TILE; index < end; index++) {
        let node = unsorted(index);
        let counter = counter_of(node, id.x, tiles);
        let place = scratch[counter];
        lists[sorted + place] = node;
        scratch[counter] = place + 1u;
    }
    check_loops();
}

// Where the nodes with this key start, in a sorted column of `count` nodes.
fn bucket_start(column: u32, count: u32, key: u32) -> u32 {
    var low = 0u;
    var high = count;
    while low < high {
        let middle = (low + high) / 2u;
        let below = lists[at(KEY, lists[at(column, middle)])] < key;
        low = select(low, middle + 1u, below);
        high = select(middle, high, below);
    }
    return low;
}
