// What comes before and after the three phases: the empty tree, each level's lists, the result.

@compute @workgroup_size(WIDE_LANES)
fn clear_tree(@builtin(global_invocation_id) id: vec3u) {
    trial = id.y;
    if id.x < shape.nodes {
        atomicStore(&tree[at(PARENT, id.x)], NO_PARENT);
        atomicStore(&tree[at(FREE, id.x)], property(CAPACITY, id.x));
        atomicStore(&tree[at(CARRIED, id.x)], bitcast<u32>(f32(property(IS_SOURCE, id.x))));
    }
    check_loops();
}

fn tile_end(tile: u32) -> u32 {
    return min((tile + 1u) * NODE_TILE, shape.nodes);
}

// Sums up the streams without a parent, from which `schedule` decides whether a level is needed.
@compute @workgroup_size(LANES)
fn weigh_streams(@builtin(global_invocation_id) id: vec3u) {
    enter(id, 0u);
    var streams = 0u;
    var load = 0u;
    for (var node = id.x * NODE_TILE; node < tile_end(id.x); node++) {
        if is_waiting(node) {
            streams += 1u;
            load += property(SEND, node);
        }
    }
    if streams > 0u {
        atomicAdd(&control.trials[trial].counted_streams, streams);
        atomicAdd(&control.trials[trial].counted_load, load);
    }
    if id.x * NODE_TILE < shape.nodes {
        scratch[in_scratch(id.x)] = streams;
    }
    check_loops();
}

// The tally now holds each tile's streams. This appends each tile's candidates.
@compute @workgroup_size(LANES)
fn make_offers(@builtin(global_invocation_id) id: vec3u) {
    enter(id, 0u);
    let gain = control.trials[trial].now.gain;
    var candidates = 0u;
    for (var node = id.x * NODE_TILE; node < tile_end(id.x); node++) {
        let free = atomicLoad(&tree[at(FREE, node)]);
        let send = property(SEND, node);
        // A replica sends its own weight upward, so it must take in more than that.
        let eligible = free > send && f32(free) >= gain * f32(send);
        lists[at(OFFER, node)] = select(0u, free, eligible);
        atomicStore(&tree[at(OWNER, node)], NONE);
        candidates += u32(eligible);
    }
    if id.x * NODE_TILE < shape.nodes {
        scratch[in_scratch(div_ceil(shape.nodes, NODE_TILE) + id.x)] = candidates;
    }
    check_loops();
}

// Lists the streams and the candidates, both in grid order.
@compute @workgroup_size(LANES)
fn collect(@builtin(global_invocation_id) id: vec3u) {
    enter(id, 0u);
    let tiles = div_ceil(shape.nodes, NODE_TILE);
    if id.x < tiles {
        var streams = tally_before(id.x);
        var candidates = tally_before(tiles + id.x) - control.trials[trial].streams;
        for (var node = id.x * NODE_TILE; node < tile_end(id.x); node++) {
            if is_waiting(node) {
                lists[at(STREAMS, streams)] = node;
                streams += 1u;
            }
            lists[at(CANDIDATES_BEFORE, node)] = candidates;
            if lists[at(OFFER, node)] != 0u {
                lists[at(CANDIDATES, candidates)] = node;
                candidates += 1u;
            }
        }
        if id.x == tiles - 1u {
            lists[at(CANDIDATES_BEFORE, shape.nodes)] = candidates;
        }
    }
    check_loops();
}

// Links the last streams to the sink, and leaves the parents in STREAMS under their original numbers.
@compute @workgroup_size(WIDE_LANES)
fn finish_tree(@builtin(global_invocation_id) id: vec3u) {
    trial = id.y;
    if id.x < shape.nodes {
        var parent = atomicLoad(&tree[at(PARENT, id.x)]);
        if parent != NO_PARENT {
            parent = property(ORIGINAL, parent);
        } else if is_waiting(id.x) {
            parent = shape.sink;
        }
        lists[at(STREAMS, property(ORIGINAL, id.x))] = parent;
    }
    check_loops();
}
