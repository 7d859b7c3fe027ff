//! One wedge: which of its nodes go up a level, and who sends to whom among the rest.

use tributary_network::buckets::{keyed, sort_keyed};

use super::insertion::{Inserted, Recipe, insert};
use crate::anneal::{Member, Piece};
use crate::{NO_PARENT, TreeProblem};

/// A wedge opens parents until they could carry this many times its load.
const COVER: f32 = 2.0;
/// The room that a wedge keeps for the levels above, in streams of its mean weight.
const RESERVED_STREAMS: f32 = 20.0;
/// A wedge has enough roots when they could carry this share of its load, or are this many.
const ROOTS_SHARE: f32 = 0.25;
const MOST_ROOTS: usize = 8;
/// How many of a wedge's links may be left to the next level; more if their detours are gross.
const MOST_CUT: usize = 8;
const MOST_CUT_IF_GROSS: usize = 32;

/// What a wedge's trees are built for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    /// The least latency.
    Free,
    /// One link per level, to aggregators near the sink.
    Flat,
    /// One link per level, to as few aggregators as can carry the load.
    Frugal,
}

/// The result of settling one wedge.
pub(super) struct Settled {
    /// Each node with its parent, if it has one yet.
    pub(super) links: Vec<(u32, u32)>,
    /// The nodes for the next level, with all that they now carry.
    pub(super) promoted: Vec<Member>,
    /// How many nodes became aggregators.
    pub(super) aggregators: u32,
}

/// Settles the members of one wedge of the `number`th level.
pub(super) fn settle(
    problem: &TreeProblem,
    mut members: Vec<Member>,
    style: Style,
    number: u32,
    charge_ms: f32,
) -> Settled {
    sort_outward(problem, &mut members);
    let (mut anchors, mut kept) = take_anchors(&mut members, style);
    let cover = if style == Style::Free { COVER } else { 0.0 };
    let mut most_gross = if style == Style::Frugal { 0 } else { usize::MAX };
    loop {
        let depths = vec![0; anchors.len()];
        let mut piece = Piece::new(problem, [&anchors[..], &members].concat(), depths, charge_ms);
        piece.max_depth = if style == Style::Free { u32::MAX } else { number };
        let mut inserted = insert(&piece, Recipe { cover, fit_first: false });
        let mut losses = losses(&piece, &inserted);
        let gross = losses.iter().filter(|loss| loss.is_gross).map(|loss| loss.member);
        let gross_count = gross.clone().count();
        if (MOST_CUT_IF_GROSS + 1..most_gross).contains(&gross_count) {
            // The wedge spans several sites, and its anchors are all at the nearest. More anchors
            // are added for as long as that helps.
            most_gross = gross_count * 3 / 4;
            let mut strays: Vec<Member> = gross.map(|at| piece.members[at]).collect();
            sort_outward(problem, &mut strays);
            let (more, more_kept) = take_anchors(&mut strays, style);
            members.retain(|member| more.iter().all(|anchor| anchor.node != member.node));
            anchors.extend(more);
            kept.extend(more_kept);
            continue;
        }
        if style == Style::Free {
            // The innermost may have found no parent but one farther out. The next level has better.
            let cut = gross_count.clamp(MOST_CUT, MOST_CUT_IF_GROSS).min(losses.len());
            losses.sort_unstable_by_key(|loss| (!loss.summed_ms.to_bits(), loss.member));
            losses[..cut].iter().for_each(|loss| inserted.parents[loss.member] = NO_PARENT);
        }
        piece.members.iter_mut().zip(&kept).for_each(|(anchor, kept)| anchor.room += kept);
        return sum_up(piece, &inserted);
    }
}

/// From the best aggregator for the whole wedge to the worst, room aside. In a thin wedge that is
/// from the inside out, except that all pay an aggregator's height twice, and only those inside
/// it pay for its distance.
fn sort_outward(problem: &TreeProblem, members: &mut Vec<Member>) {
    let key = |(member, at): (&Member, u32)| {
        let height = problem.points.height(member.node as usize);
        keyed((member.floor_ms + 3.0 * height).to_bits(), at)
    };
    let mut entries: Vec<u64> = members.iter().zip(0..).map(key).collect();
    sort_keyed(&mut entries);
    *members = entries.into_iter().map(|entry| members[entry as u32 as usize]).collect();
}

/// Removes the members that go up a level whatever happens. Returns them with the room that they
/// lend to the wedge, and the room that each keeps for the levels above.
///
/// The best are those that no other beats in both room and nearness to the sink. Such fronts are
/// peeled off first as a reserve, and then as the roots of the wedge's trees.
fn take_anchors(members: &mut Vec<Member>, style: Style) -> (Vec<Member>, Vec<u32>) {
    let load: f32 = members.iter().map(|member| member.load() as f32).sum();
    let stream = load / members.iter().filter(|member| member.mass > 0).count().max(1) as f32;
    let mut to_keep = RESERVED_STREAMS * stream;
    let mut to_lend = load * if style == Style::Free { ROOTS_SHARE } else { 1.05 };
    let (mut anchors, mut kept, mut roots) = (Vec::new(), Vec::new(), 0);
    while roots == 0 || (to_lend > 0.0 && (style != Style::Free || roots < MOST_ROOTS)) {
        let (before, is_reserve) = (anchors.len(), to_keep > 0.0);
        let mut record = 1.0;
        if style == Style::Frugal {
            record = members.iter().map(Member::gain).fold(0.0, f32::max).next_down().max(1.0);
        }
        members.retain(|member| {
            let leads = member.gain() > record;
            if leads {
                record = member.gain();
                let keeps = match style {
                    _ if !is_reserve => 0,
                    Style::Free => {
                        (member.room / 2).max(member.send.saturating_mul(4)).min(member.room)
                    }
                    _ => member.room,
                };
                to_keep -= keeps.saturating_sub(member.send) as f32;
                to_lend -= (member.room - keeps) as f32;
                roots += usize::from(!is_reserve);
                anchors.push(Member { room: member.room - keeps, ..*member });
                kept.push(keeps);
            }
            !leads
        });
        if anchors.len() == before {
            break;
        }
    }
    (anchors, kept)
}

/// What a member's link to its parent costs all the sources that use it.
struct Loss {
    member: usize,
    summed_ms: f32,
    is_gross: bool,
}

fn losses(piece: &Piece, inserted: &Inserted) -> Vec<Loss> {
    let mut mass: Vec<u32> = piece.members.iter().map(|member| member.mass).collect();
    let mut losses = Vec::new();
    for member in inserted.order.iter().rev().map(|&at| at as usize) {
        let parent = inserted.parents[member] as usize;
        mass[parent] += mass[member];
        // Heights are left out: no level avoids them.
        let detour_ms = piece.points.latency(member, parent) + piece.members[parent].floor_ms
            - piece.members[member].floor_ms
            - 2.0 * piece.points.height(parent);
        let summed_ms = detour_ms * mass[member] as f32;
        if detour_ms > 10.0 * piece.link_charge_ms {
            // The charge is 1e-5 of the mean direct latency, so this is 2% of it.
            let is_gross = summed_ms > 2000.0 * piece.link_charge_ms;
            losses.push(Loss { member, summed_ms, is_gross });
        }
    }
    losses
}

fn sum_up(piece: Piece, inserted: &Inserted) -> Settled {
    let (anchors, mut members) = (piece.anchors(), piece.members);
    let links = Vec::with_capacity(members.len());
    let mut settled = Settled { links, promoted: Vec::new(), aggregators: 0 };
    for &at in inserted.order.iter().rev() {
        let child = members[at as usize];
        if let Some(parent) = members.get_mut(inserted.parents[at as usize] as usize)
            && child.mass > 0
        {
            settled.aggregators += u32::from(parent.tail == 0);
            parent.mass += child.mass;
            parent.room -= child.send;
            parent.tail = parent.tail.max(child.tail + 1);
        }
    }
    for (at, (member, &parent)) in members.iter().zip(&inserted.parents).enumerate() {
        let parent = members.get(parent as usize).filter(|_| member.mass > 0);
        settled.links.push((member.node, parent.map_or(NO_PARENT, |parent| parent.node)));
        if parent.is_none() && (member.mass > 0 || at < anchors) {
            settled.promoted.push(*member);
        }
    }
    settled
}
