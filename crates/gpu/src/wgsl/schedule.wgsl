// Each trial's way through the stages of a level, and the sizes of the dispatches that follow.

@group(2) @binding(0) var<storage, read_write> dispatches: array<u32>;

var<workgroup> scheduled_count: atomic<u32>;
// The most streams, centres and groups of any scheduled trial.
var<workgroup> most: array<atomic<u32>, 3>;

// Closes the running stage, and schedules the trials that wait at the stage in the argument.
@compute @workgroup_size(LANES)
fn schedule(@builtin(local_invocation_index) index: u32) {
    if index == 0u {
        atomicStore(&scheduled_count, 0u);
    }
    if index < 3u {
        atomicStore(&most[index], 0u);
    }
    workgroupBarrier();
    for (trial = index; trial < shape.trials; trial += LANES) {
        let state = &control.trials[trial];
        if (*state).stage == control.stage {
            (*state).stage = stage_after(control.stage);
        }
        if (*state).stage == this_step.argument {
            control.scheduled[atomicAdd(&scheduled_count, 1u)] = trial;
            atomicMax(&most[0], (*state).streams);
            atomicMax(&most[1], (*state).centres);
            atomicMax(&most[2], (*state).groups);
        }
    }
    workgroupBarrier();
    storageBarrier();
    if index == 0u {
        control.stage = this_step.argument;
        size_dispatches(atomicLoad(&most[0]), atomicLoad(&most[1]), atomicLoad(&most[2]));
    }
    check_loops();
}

// A stage with work left over stays, and goes on in the next replay.
fn stage_after(stage: u32) -> u32 {
    let state = &control.trials[trial];
    let finished = atomicLoad(&(*state).pending) == 0u;
    if stage == STAGE_WEIGH {
        return open_level();
    }
    if stage == STAGE_GROUP {
        atomicStore(&(*state).pending, (*state).groups);
        atomicStore(&(*state).queue, 0u);
        return STAGE_DESCEND;
    }
    if stage == STAGE_DESCEND && atomicLoad(&(*state).queue) >= (*state).groups {
        return STAGE_CLAIM;
    }
    if stage == STAGE_CLAIM && finished {
        return STAGE_RANK;
    }
    if stage == STAGE_RANK {
        return STAGE_JOIN;
    }
    if stage == STAGE_JOIN && finished {
        (*state).level += 1u;
        return STAGE_WEIGH;
    }
    return stage;
}

// Ends the trial, or sets up its next level, as the CPU's `run_trial` does.
fn open_level() -> u32 {
    let state = &control.trials[trial];
    let load = atomicExchange(&(*state).counted_load, 0u);
    (*state).streams = atomicExchange(&(*state).counted_streams, 0u);
    if load <= shape.sink_capacity {
        return STAGE_DONE;
    }
    let stalls = select(0u, (*state).stalls + 1u, f32(load) > STALLED * (*state).previous_load);
    if stalls == MAX_STALLS || (*state).level == MAX_LEVELS {
        return STAGE_GAVE_UP;
    }
    var tuning = (*state).levels[min((*state).level, TUNED_LEVELS - 1u)];
    tuning.seed = draw(tuning.seed, (*state).level);
    tuning.gain = select(1.0, tuning.gain, stalls < 2u);
    (*state).now = tuning;
    (*state).stalls = stalls;
    (*state).previous_load = f32(load);
    (*state).centres = group_count(tuning, stalls, (*state).streams);
    return STAGE_GROUP;
}

fn group_count(tuning: Tuning, stalls: u32, streams: u32) -> u32 {
    // WGSL's `sqrt` may miss a whole root by a bit, which `ceil` would turn into one group more.
    let root = sqrt(f32(streams));
    let whole = u32(round(root));
    let by_spread = u32(ceil(tuning.spread * select(root, f32(whole), whole * whole == streams)));
    let wanted = select(by_spread, tuning.groups, tuning.groups > 0u);
    // The host folded the CPU's two caps into `max_centres`.
    return max(min(min(wanted >> stalls, streams / 2u), shape.max_centres), 1u);
}

fn size_dispatches(streams: u32, centres: u32, group_count: u32) {
    let node_tiles = div_ceil(shape.nodes, NODE_TILE);
    let sort_tiles = div_ceil(streams, SORT_TILE);
    size_dispatch(SPAN_TRIAL, 1u);
    size_dispatch(SPAN_NODE_TILES, div_ceil(node_tiles, LANES));
    size_dispatch(SPAN_NODE_TALLY, div_ceil(2u * node_tiles, WIDE_LANES));
    size_dispatch(SPAN_SORT_TILES, sort_tiles);
    size_dispatch(SPAN_SORT_TALLY, div_ceil(DIGITS * sort_tiles, WIDE_LANES));
    size_dispatch(SPAN_STREAMS, div_ceil(streams, WIDE_LANES));
    size_dispatch(SPAN_SAMPLES, div_ceil(kmeans_batch_size(centres), TEAM));
    size_dispatch(SPAN_CENTRES, centres);
    size_dispatch(SPAN_QUEUE, div_ceil(group_count, GROUPS_PER_WORKER));
    size_dispatch(SPAN_GROUPS, group_count);
}

fn size_dispatch(span: u32, workgroups: u32) {
    dispatches[3u * span] = workgroups;
    dispatches[3u * span + 1u] = atomicLoad(&scheduled_count);
    dispatches[3u * span + 2u] = 1u;
}
