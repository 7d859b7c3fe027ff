// The grid index: nodes are renumbered cell by cell, row by row. It borrows the first trial's lists.

// The sort's odd number of passes ends in SPARE.
const_assert GRID_PASSES % 2u == 1u;

@compute @workgroup_size(WIDE_LANES)
fn find_cells(@builtin(global_invocation_id) id: vec3u) {
    let node = id.x;
    if node < shape.nodes {
        let x = bitcast<f32>(upload[(FIRST_AXIS + shape.column_axis) * shape.nodes + node]);
        let y = bitcast<f32>(upload[(FIRST_AXIS + shape.row_axis) * shape.nodes + node]);
        lists[at(KEY, node)] = cell_along(1u, y) * shape.grid_side + cell_along(0u, x);
        lists[at(STREAMS, node)] = node;
    }
    check_loops();
}

@compute @workgroup_size(WIDE_LANES)
fn renumber(@builtin(global_invocation_id) id: vec3u) {
    if id.x < shape.nodes {
        let original = lists[at(SPARE, id.x)];
        for (var column = 0u; column < ORIGINAL; column++) {
            nodes[column * shape.nodes + id.x] = upload[column * shape.nodes + original];
        }
        nodes[ORIGINAL * shape.nodes + id.x] = original;
    }
    if id.x <= shape.grid_side * shape.grid_side {
        nodes[CELL_START * shape.nodes + id.x] = cell_start(id.x);
    }
    check_loops();
}

// Where a cell's nodes start in SPARE.
fn cell_start(cell: u32) -> u32 {
    var low = 0u;
    var high = shape.nodes;
    while low < high {
        let middle = (low + high) / 2u;
        let below = lists[at(KEY, lists[at(SPARE, middle)])] < cell;
        low = select(low, middle + 1u, below);
        high = select(middle, high, below);
    }
    return low;
}
