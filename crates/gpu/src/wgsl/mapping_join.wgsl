// Phase 3, second half: members join their group's replicas. One workgroup per group.

// A group that would need more iterations than this goes on in the next replay.
const JOIN_ALLOWANCE = 48000u;

// A member's urgency, inverted so that the most urgent sorts first, and its node.
var<workgroup> ranking: array<vec2u, MAX_MEMBERS>;
var<workgroup> joining_count: atomic<u32>;

// Puts first the members that are far from the sink and stand for many sources per unit of load.
// Members that are replicas themselves wait for the next level, so they go last and do not count.
@compute @workgroup_size(TEAM)
fn rank_members(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
    enter(id, index);
    if holds(id.x < control.trials[trial].groups) {
        let group = &groups[in_groups(id.x)];
        let first = at(STREAMS, (*group).start);
        let size = (*group).size;
        if lane == 0u {
            atomicStore(&joining_count, 0u);
        }
        let padded = agreed(2u << firstLeadingBit(max(size, 2u) - 1u));
        for (var member = lane; member < padded; member += TEAM) {
            let node = lists[first + min(member, size - 1u)];
            let joins = member < size && lists[at(OFFER, node)] < CLAIMED;
            ranking[member] = select(vec2u(NONE), vec2u(~bitcast<u32>(urgency(node)), node), joins);
            atomicAdd(&joining_count, u32(joins));
        }
        sort_ranking(padded);
        let joining = select(0u, atomicLoad(&joining_count), (*group).claimed > 0u);
        for (var member = lane; member < joining; member += TEAM) {
            lists[at(SPARE, (*group).start + member)] = ranking[member].y;
        }
        if lane == 0u {
            (*group).joining = joining;
            (*group).joined = 0u;
            atomicAdd(&control.trials[trial].pending, u32(joining > 0u));
        }
    }
    check_loops();
}

fn carried(node: u32) -> f32 {
    return bitcast<f32>(atomicLoad(&tree[at(CARRIED, node)]));
}

fn urgency(node: u32) -> f32 {
    return carried(node) * real_property(TO_SINK, node) / f32(property(SEND, node));
}

// A bitonic sort of `count` entries, a power of two.
fn sort_ranking(count: u32) {
    workgroupBarrier();
    for (var block = 2u; block <= count; block *= 2u) {
        for (var gap = block / 2u; gap > 0u; gap /= 2u) {
            for (var pair = lane; pair < count / 2u; pair += TEAM) {
                let low = 2u * pair - (pair & (gap - 1u));
                let first = ranking[low];
                let second = ranking[low + gap];
                let descends = first.x > second.x || (first.x == second.x && first.y > second.y);
                if descends == ((low & block) == 0u) {
                    ranking[low] = second;
                    ranking[low + gap] = first;
                }
            }
            workgroupBarrier();
        }
    }
}

// Replica i belongs to lane i % TEAM, and no other lane touches its entry.
struct Replica {
    node: u32,
    room: u32,
    carried: f32,
    to_sink: f32,
    // What a stream pays after it arrives: the replica's height and its latency to the sink.
    onward: f32,
}

struct Member {
    node: u32,
    send: u32,
    carried: f32,
    to_sink: f32,
    // Its latency to the sink, without its own height.
    direct: f32,
}

var<workgroup> replicas: array<Replica, MAX_REPLICAS>;
// The next TEAM members. They are fetched together, so that no turn waits for the device's memory.
var<workgroup> members: array<Member, TEAM>;
var<workgroup> member_axes: array<f32, DIMENSIONS * TEAM>;
// For each of them: the bits of the least detour, of which the lowest make way for the replica's number.
var<workgroup> best_bid: array<atomic<u32>, TEAM>;

const REPLICA_MASK = MAX_REPLICAS - 1u;
const_assert countOneBits(MAX_REPLICAS) == 1u && countOneBits(MAX_MEMBERS) == 1u;

// Members choose one after the other, while the lanes share out the replicas.
@compute @workgroup_size(TEAM)
fn join(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) index: u32) {
    enter(id, index);
    let group = &groups[in_groups(min(id.x, shape.max_groups - 1u))];
    let joined = (*group).joined;
    let left = select(0u, (*group).joining - joined, id.x < control.trials[trial].groups);
    let count = (*group).claimed;
    let per_member = div_ceil(count, TEAM) * (DIMENSIONS + 2u) + 8u;
    storageBarrier();
    let turns = agreed(min(left, JOIN_ALLOWANCE / per_member));
    if turns > 0u {
        for (var replica = lane; replica < count; replica += TEAM) {
            let node = (*group).replicas[replica];
            let room = lists[at(OFFER, node)] & ~CLAIMED;
            let to_sink = real_property(TO_SINK, node);
            let onward = real_property(HEIGHT, node) + to_sink;
            replicas[replica] = Replica(node, room, carried(node), to_sink, onward);
        }
        for (var first = 0u; first < turns; first += TEAM) {
            workgroupBarrier();
            fetch_member(lists[at(SPARE, (*group).start + joined + min(first + lane, turns - 1u))]);
            workgroupBarrier();
            take_turns(min(TEAM, turns - first), count);
        }
        for (var replica = lane; replica < count; replica += TEAM) {
            promote(replicas[replica]);
        }
        if lane == 0u {
            (*group).joined = joined + turns;
            atomicSub(&control.trials[trial].pending, u32(turns == left));
        }
    }
    check_loops();
}

fn fetch_member(node: u32) {
    let to_sink = real_property(TO_SINK, node);
    let direct = to_sink - real_property(HEIGHT, node);
    members[lane] = Member(node, property(SEND, node), carried(node), to_sink, direct);
    for (var axis = 0u; axis < DIMENSIONS; axis++) {
        member_axes[axis * TEAM + lane] = coordinate(node, axis);
    }
    atomicStore(&best_bid[lane], NONE);
}

fn take_turns(turns: u32, count: u32) {
    let outward_allowed = control.trials[trial].stalls > 0u;
    for (var turn = 0u; turn < turns; turn++) {
        let member = members[turn];
        let bid = best_own_bid(turn, count);
        atomicMin(&best_bid[turn], bid);
        workgroupBarrier();
        if bid != NONE && bid == atomicLoad(&best_bid[turn]) {
            let replica = &replicas[bid & REPLICA_MASK];
            if outward_allowed || (*replica).to_sink <= member.to_sink {
                (*replica).room -= member.send;
                (*replica).carried += member.carried;
                atomicStore(&tree[at(PARENT, member.node)], (*replica).node);
            }
        }
    }
}

// Bids are detours, not latencies, so that the bits they give up are far below what matters.
fn best_own_bid(turn: u32, count: u32) -> u32 {
    let member = members[turn];
    var best = NONE;
    for (var index = lane; index < count; index += TEAM) {
        let replica = replicas[index];
        var square = 0.0;
        for (var axis = 0u; axis < DIMENSIONS; axis++) {
            let gap = coordinate(replica.node, axis) - member_axes[axis * TEAM + turn];
            square += gap * gap;
        }
        let detour = along_surface(sqrt(square)) + replica.onward - member.direct;
        let bits = select(0u, bitcast<u32>(detour), detour > 0.0);
        best = min(best, select(NONE, (bits & ~REPLICA_MASK) | index, replica.room >= member.send));
    }
    return best;
}

// The great circle over a chord, by the CPU's series: WGSL's `asin` may be off by 7e-5.
fn along_surface(chord: f32) -> f32 {
    let radius = shape.globe_radius_ms;
    if radius == 0.0 {
        return chord;
    }
    let sine = halve_angle(halve_angle(min(chord / (2.0 * radius), 1.0)));
    let square = sine * sine;
    let tail = 15.0 / 336.0 + square * (105.0 / 3456.0 + square * (945.0 / 42240.0));
    let series = 1.0 + square * (1.0 / 6.0 + square * (3.0 / 40.0 + square * tail));
    return 8.0 * radius * sine * series;
}

fn halve_angle(sine: f32) -> f32 {
    return sine / sqrt(2.0 + 2.0 * sqrt(max(1.0 - sine * sine, 0.0)));
}

// A replica that took a member leaves its old parent and waits for the next level, so no cycle can
// form. That parent may be another group's replica, hence the atomic updates of FREE.
fn promote(replica: Replica) {
    let took = (lists[at(OFFER, replica.node)] & ~CLAIMED) - replica.room;
    if took > 0u {
        lists[at(OFFER, replica.node)] = replica.room | CLAIMED;
        atomicStore(&tree[at(CARRIED, replica.node)], bitcast<u32>(replica.carried));
        atomicSub(&tree[at(FREE, replica.node)], took);
        let old_parent = atomicExchange(&tree[at(PARENT, replica.node)], NO_PARENT);
        if old_parent != NO_PARENT {
            atomicAdd(&tree[at(FREE, old_parent)], property(SEND, replica.node));
        }
    }
}
