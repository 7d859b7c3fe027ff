// One batch of a sweep that fits network coordinates, with a lane for each label. It follows batches.rs
// of the crate `network`, and shares no memory with NEMO-SGD's kernels.

// Mirrors `Turn` in embedding.rs.
struct Turn {
    first: u32,
    count: u32,
    // Vivaldi's round, or NONE for a step of the descent.
    round: u32,
    // Vivaldi's gain, or the descent's tolerance.
    pace: f32,
    floor_ms: f32,
    // 0 if the labels have no heights.
    least_height_ms: f32,
}

struct Spring {
    peer: u32,
    rest_ms: f32,
}

const NONE = 0xffffffffu;
const HEIGHT = DIMENSIONS;
const ERROR = DIMENSIONS + 1u;
const SIZE = DIMENSIONS + 1u;
alias Row = array<f32, DIMENSIONS + 2u>;

@group(0) @binding(0) var<uniform> turn: Turn;
@group(0) @binding(1) var<storage, read> rows: array<Row>;
// Of this batch: where each label's springs start, the springs, and the rows after the move.
@group(0) @binding(2) var<storage, read> starts: array<u32>;
@group(0) @binding(3) var<storage, read> springs: array<Spring>;
@group(0) @binding(4) var<storage, read_write> moved: array<Row>;

var<private> own: Row;

@compute @workgroup_size(LANES)
fn move_labels(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= turn.count {
        return;
    }
    own = rows[turn.first + id.x];
    let start = starts[id.x];
    let count = starts[id.x + 1u] - start;
    if count > 0u && turn.round == NONE {
        descend(start, count);
    } else if count > 0u {
        let parts = (count + SAMPLES_PER_ROUND - 1u) / SAMPLES_PER_ROUND;
        let part = (turn.first + id.x + turn.round) % parts;
        let first = start + part * (count / parts) + min(part, count % parts);
        for (var at = 0u; at < count / parts + u32(part < count % parts); at++) {
            sample(springs[first + at]);
        }
    }
    moved[id.x] = own;
}

fn distance_to(peer: ptr<function, Row>) -> f32 {
    var square = 0.0;
    for (var axis = 0u; axis < DIMENSIONS; axis++) {
        square += (own[axis] - (*peer)[axis]) * (own[axis] - (*peer)[axis]);
    }
    return sqrt(square);
}

// Vivaldi's update.
fn sample(spring: Spring) {
    var peer = rows[spring.peer];
    let predicted = distance_to(&peer) + own[HEIGHT] + peer[HEIGHT];
    let trust = own[ERROR] / (own[ERROR] + peer[ERROR]);
    let sample_error = abs(predicted - spring.rest_ms) / (spring.rest_ms + turn.floor_ms);
    own[ERROR] = clamp(own[ERROR] + ERROR_GAIN * trust * (sample_error - own[ERROR]), LEAST_ERROR, MOST_ERROR);
    let stretch = min(turn.pace * trust, 1.0) * (spring.rest_ms - predicted) / max(predicted, 1e-6 * turn.floor_ms);
    for (var axis = 0u; axis < DIMENSIONS; axis++) {
        own[axis] += stretch * (own[axis] - peer[axis]);
    }
    own[HEIGHT] = max(own[HEIGHT] + stretch * (own[HEIGHT] + peer[HEIGHT]), turn.least_height_ms);
}

// The normal equations, with their right-hand side as the last column.
var<private> system: array<array<f32, SIZE + 1u>, SIZE>;

// A Gauss-Newton step on the reweighted squares.
fn descend(start: u32, count: u32) {
    let every = (count + MOST_SPRINGS - 1u) / MOST_SPRINGS;
    var moving = 0u;
    var bend = 0.0;
    var misfit = vec2f();
    for (var at = 0u; at < count; at += every) {
        let spring = springs[start + at];
        moving += u32(spring.peer - turn.first < turn.count);
        var peer = rows[spring.peer];
        let length = distance_to(&peer);
        let curvature = 1.0 / max(length, 1e-3 * turn.floor_ms);
        let error = spring.rest_ms - length - own[HEIGHT] - peer[HEIGHT];
        var slope: Row;
        for (var axis = 0u; axis < DIMENSIONS; axis++) {
            slope[axis] = (own[axis] - peer[axis]) * curvature;
        }
        slope[HEIGHT] = 1.0;
        slope[SIZE] = error;
        let scale = turn.pace * (spring.rest_ms - 0.5 * error + turn.floor_ms);
        let weight = 1.0 / (scale * scale + error * error);
        misfit += vec2f(weight * error * error, 1.0);
        bend += weight * max(-error, 0.0) * curvature;
        for (var row = 0u; row < SIZE; row++) {
            for (var column = row; column <= SIZE; column++) {
                system[row][column] += weight * slope[row] * slope[column];
            }
        }
    }
    own[ERROR] = clamp(misfit.x / misfit.y, LEAST_ERROR, MOST_ERROR);
    let damping = DAMPING * system[HEIGHT][HEIGHT];
    for (var row = 0u; row < SIZE; row++) {
        system[row][row] += damping + select(0.0, bend, row < DIMENSIONS);
    }
    solve_and_move(OVER_RELAXATION / (1.0 + 2.0 * f32(moving * every) / f32(count)));
}

fn solve_and_move(stride: f32) {
    for (var pivot = 0u; pivot < SIZE; pivot++) {
        for (var row = pivot + 1u; row < SIZE; row++) {
            let factor = system[pivot][row] / system[pivot][pivot];
            for (var column = row; column <= SIZE; column++) {
                system[row][column] -= factor * system[pivot][column];
            }
        }
    }
    for (var done = 0u; done < SIZE; done++) {
        let row = HEIGHT - done;
        var change = system[row][SIZE];
        for (var known = row + 1u; known < SIZE; known++) {
            change -= system[row][known] * system[known][SIZE];
        }
        change /= system[row][row];
        if row == HEIGHT {
            change = select(0.0, max(change, -own[HEIGHT] / stride), turn.least_height_ms > 0.0);
        }
        system[row][SIZE] = change;
        own[row] += stride * change;
    }
    own[HEIGHT] = max(own[HEIGHT], 0.0);
}
