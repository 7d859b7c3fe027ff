// Phase 3, first half: each group claims the nearest candidates that can take its load.
//
// The groups are cut into stretches, and one claimer works through each in order. In a round, every
// claimer proposes replicas for its current group. A node that several want goes to the lowest
// group, and the others try again in the next round. The lowest always finishes, so rounds end.

const MOST_FOUND = MAX_REPLICAS;
const LIST_DEPTH = 16u;

// The group that a claimer is at, or NONE.
fn current_group(claimer: u32) -> u32 {
    let state = &control.trials[trial];
    let claimers = claimer_count((*state).groups);
    let cursor = (*state).cursor[claimer];
    let end = edge(claimer + 1u, claimers, (*state).groups);
    return select(NONE, cursor, claimer < claimers && cursor < end);
}

@compute @workgroup_size(TEAM)
fn propose(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    enter(id, local);
    let index = current_group(id.x);
    if index != NONE {
        let group = &groups[in_groups(index)];
        for (var axis = lane; axis < DIMENSIONS; axis += TEAM) {
            position[axis] = (*group).position[axis];
        }
        workgroupBarrier();
        let claimed = (*group).claimed;
        let room = MAX_REPLICAS - claimed;
        let query = Query(in_groups(index), (*group).load, group_seed(index), room, (*group).missing);
        let found = search(query, (*group).search_radius);
        for (var rank = lane; rank < found; rank += TEAM) {
            let node = found_node(rank);
            (*group).replicas[claimed + rank] = node;
            atomicMin(&tree[at(OWNER, node)], index);
        }
        if lane == 0u {
            (*group).proposed = found;
        }
    }
    check_loops();
}

// A dispatch of its own, so that it sees all of the round's proposals. One lane per claimer.
@compute @workgroup_size(MAX_CLAIMERS)
fn settle(@builtin(global_invocation_id) id: vec3u) {
    enter(id, id.x);
    let index = current_group(lane);
    if index != NONE {
        let group = &groups[in_groups(index)];
        let end = (*group).claimed + (*group).proposed;
        var claimed = (*group).claimed;
        var missing = (*group).missing;
        for (var proposal = claimed; proposal < end; proposal++) {
            let node = (*group).replicas[proposal];
            if atomicLoad(&tree[at(OWNER, node)]) == index {
                let offer = lists[at(OFFER, node)];
                lists[at(OFFER, node)] = offer | CLAIMED;
                missing -= min(missing, offer);
                (*group).replicas[claimed] = node;
                claimed += 1u;
            }
        }
        (*group).claimed = claimed;
        (*group).missing = missing;
        if claimed == end || missing == 0u {
            control.trials[trial].cursor[lane] = index + 1u;
            if current_group(lane) == NONE {
                atomicSub(&control.trials[trial].pending, 1u);
            }
        }
    }
    check_loops();
}
