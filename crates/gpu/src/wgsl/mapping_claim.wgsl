// Phase 3, first half: each group claims the nearest candidates that can take its load.
//
// In a round, all groups propose replicas at once. A node that several want goes to the lowest
// group, and the others try again. The lowest always finishes, so rounds end. A group that keeps
// losing backs off, or a crowd around the same nodes would search once for each of its groups.

const MOST_FOUND = MAX_REPLICAS;
const LIST_DEPTH = 16u;

fn is_proposing(index: u32) -> bool {
    return index < control.trials[trial].groups && groups[in_groups(index)].backoff == 0u;
}

@compute @workgroup_size(TEAM)
fn propose(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    enter(id, local);
    if !holds(is_proposing(id.x)) {
        return;
    }
    let group = &groups[in_groups(id.x)];
    for (var axis = lane; axis < DIMENSIONS; axis += TEAM) {
        position[axis] = (*group).position[axis];
    }
    workgroupBarrier();
    let claimed = (*group).claimed;
    let room = MAX_REPLICAS - claimed;
    let query = Query(in_groups(id.x), (*group).load, group_seed(id.x), room, (*group).missing);
    let found = search(query, (*group).search_radius);
    for (var rank = lane; rank < found; rank += TEAM) {
        let node = found_node(rank);
        (*group).replicas[claimed + rank] = node;
        atomicMin(&tree[at(OWNER, node)], id.x);
    }
    if lane == 0u {
        (*group).proposed = found;
    }
    check_loops();
}

struct Proposal {
    node: u32,
    owner: u32,
    offer: u32,
}

var<workgroup> proposals: array<Proposal, MAX_REPLICAS>;

// A dispatch of its own, so that it sees all of the round's proposals.
@compute @workgroup_size(TEAM)
fn settle(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) local: u32) {
    enter(id, local);
    if id.x >= shape.max_groups {
        return;
    }
    let group = &groups[in_groups(id.x)];
    let has_proposed = is_proposing(id.x);
    for (var rank = lane; has_proposed && rank < (*group).proposed; rank += TEAM) {
        let node = (*group).replicas[(*group).claimed + rank];
        proposals[rank] = Proposal(node, atomicLoad(&tree[at(OWNER, node)]), 0u);
        if proposals[rank].owner == id.x {
            proposals[rank].offer = lists[at(OFFER, node)];
            lists[at(OFFER, node)] |= CLAIMED;
        }
    }
    workgroupBarrier();
    storageBarrier();
    if lane == 0u && has_proposed {
        keep_winnings(id.x);
    } else if lane == 0u && id.x < control.trials[trial].groups && (*group).backoff != NONE {
        (*group).backoff -= 1u;
    }
    check_loops();
}

fn keep_winnings(index: u32) {
    let group = &groups[in_groups(index)];
    let claimed = (*group).claimed;
    let proposed = (*group).proposed;
    var missing = (*group).missing;
    var won = 0u;
    var rival = 0u;
    for (var rank = 0u; rank < proposed; rank++) {
        let proposal = proposals[rank];
        if proposal.owner == index {
            (*group).replicas[claimed + won] = proposal.node;
            missing -= min(missing, proposal.offer);
            won += 1u;
        } else {
            rival = max(rival, proposal.owner);
        }
    }
    (*group).claimed = claimed + won;
    (*group).missing = missing;
    if won == proposed || missing == 0u {
        (*group).backoff = NONE;
        atomicSub(&control.trials[trial].pending, 1u);
    } else if 2u * won < proposed {
        // At worst, each group between the rival and this one takes a round.
        (*group).backoff = min(index - rival, 1u << (*group).lost_rounds) - 1u;
        (*group).lost_rounds = min((*group).lost_rounds + 1u, BACKOFF_BITS);
    }
}
