// Formulas that several kernels share, and the canary.

fn div_ceil(count: u32, size: u32) -> u32 {
    return (count + size - 1u) / size;
}

// Where `part` starts when `count` things are cut into `parts`: part · count / parts, in 32 bits.
fn edge(part: u32, parts: u32, count: u32) -> u32 {
    return part * (count / parts) + part * (count % parts) / parts;
}

fn scramble(value: u32) -> u32 {
    var bits = (value ^ (value >> 16u)) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13u)) * 0xc2b2ae35u;
    return bits ^ (bits >> 16u);
}

// The CPU's `draw`, bit for bit.
fn draw(seed: u32, index: u32) -> u32 {
    return scramble(scramble(seed) + (index + 1u) * 0x9e3779b9u);
}

fn group_seed(index: u32) -> u32 {
    return draw(control.trials[trial].now.seed, ~index);
}

fn kmeans_batch_size(centres: u32) -> u32 {
    return clamp(SAMPLES_PER_CENTRE * centres, MIN_SAMPLES, MAX_SAMPLES);
}

// The canary, with which every kernel ends. Once an invocation has used up lavapipe's allowance of
// iterations, each further loop runs only once. The count is one that no compiler can know.
fn check_loops() {
    let rounds = min(shape.grid_side, 2u);
    var state = 0u;
    for (var turn = 0u; turn < rounds; turn++) {
        state = state * 5u + 1u;
    }
    if state != 6u {
        atomicStore(&control.truncated, 1u);
    }
}
