//! Builds a piece's trees greedily: first the members that will aggregate, then the others.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tributary_network::buckets::keyed;
use tributary_network::simd::vectorised;

use super::open_parents::OpenParents;
use crate::NO_PARENT;
use crate::anneal::{Member, Piece};

/// The most pairs of member and open parent to look at; a second or two of work.
const MAX_PAIRS: usize = 1 << 32;

/// Which members aggregate, and in what order they join.
#[derive(Clone, Copy)]
pub(super) struct Recipe {
    /// Members are opened as parents until they could carry this many times the load.
    pub(super) cover: f32,
    /// Whether the roomiest and the heaviest go first, which fits best. Otherwise all join from
    /// the inside out, which gives the least latency.
    pub(super) fit_first: bool,
}

/// A piece's trees, as far as its members found room.
pub(super) struct Inserted {
    pub(super) parents: Vec<u32>,
    /// The members that have a parent, each after that parent.
    pub(super) order: Vec<u32>,
}

impl Inserted {
    pub(super) fn is_complete(&self, piece: &Piece) -> bool {
        let mut members = piece.members.iter().zip(&self.parents).skip(piece.anchors());
        members.all(|(member, &parent)| member.mass == 0 || parent != NO_PARENT)
    }
}

pub(super) fn insert(piece: &Piece, recipe: Recipe) -> Inserted {
    let openers = openers(piece, recipe);
    let size = piece.members.len();
    let mut inserted = Inserted { parents: vec![NO_PARENT; size], order: Vec::with_capacity(size) };
    if (piece.anchors() + openers.len()) * piece.members.len() > MAX_PAIRS {
        return inserted;
    }
    let (mut waiting, mut open) = (queue(piece, recipe, openers), OpenParents::new(piece));
    vectorised(
        #[inline(always)]
        || {
            // One that was too heavy for its turn may fit once others have brought room.
            for _ in 0..2 {
                let mut left = Vec::new();
                for &(member, opens) in &waiting {
                    match open.attach(member as usize, opens, opens && recipe.fit_first) {
                        Some(parent) => {
                            inserted.parents[member as usize] = parent;
                            inserted.order.push(member);
                        }
                        None => left.push((member, opens)),
                    }
                }
                waiting = left;
            }
        },
    );
    inserted
}

/// The members in their order of joining, and whether each is opened as a parent.
fn queue(piece: &Piece, recipe: Recipe, mut openers: Vec<u32>) -> Vec<(u32, bool)> {
    let member = |at: u32| &piece.members[at as usize];
    let mut is_opener = vec![false; piece.members.len()];
    openers.iter().for_each(|&at| is_opener[at as usize] = true);
    let first = piece.anchors() as u32;
    let others = first..piece.members.len() as u32;
    let leaves = others.filter(|&at| member(at).mass > 0 && !is_opener[at as usize]);
    let mut queue = Vec::with_capacity(piece.members.len());
    if recipe.fit_first {
        queue.extend(openers.iter().map(|&at| (at, true)));
        queue.extend(leaves.map(|at| (at, false)));
        queue[openers.len()..].sort_by_key(|&(at, _)| (!member(at).tail, !member(at).send));
        return queue;
    }
    // Openers run ahead, so that leaves never use up the room. They run no farther, or outer
    // openers would take the room that inner leaves need.
    openers.sort_unstable_by_key(|&at| Reverse(at));
    for leaf in leaves {
        while let Some(at) = openers.pop_if(|at| (*at - first) / 3 <= leaf - first) {
            queue.push((at, true));
        }
        queue.push((leaf, false));
    }
    queue.extend(openers.iter().rev().map(|&at| (at, true)));
    queue
}

/// Sweeps outward, and whenever the room behind it falls short, opens the best member behind it.
fn openers(piece: &Piece, recipe: Recipe) -> Vec<u32> {
    let mut anchors: Vec<&Member> = piece.members[..piece.anchors()].iter().collect();
    anchors.sort_by_key(|anchor| !anchor.floor_ms.to_bits());
    let (mut openers, mut passed) = (Vec::new(), BinaryHeap::with_capacity(piece.members.len()));
    let (mut lacking, mut allowed) = (0.0, piece.max_aggregators);
    for (at, member) in piece.members.iter().enumerate().skip(piece.anchors()) {
        let reached = |anchor: &mut &Member| recipe.fit_first || anchor.floor_ms <= member.floor_ms;
        while let Some(anchor) = anchors.pop_if(reached) {
            lacking -= anchor.room as f32;
        }
        lacking += recipe.cover * member.load() as f32;
        if member.gain() > 1.0 && member.tail + 1 < piece.max_depth {
            // A parent's height is paid twice by all that it carries.
            let toll_ms = 2.0 * piece.points.height(at) + 64.0 * piece.link_charge_ms;
            let merit = member.gain() / if recipe.fit_first { 1.0 } else { toll_ms };
            passed.push(keyed(merit.to_bits(), !(at as u32)));
        }
        let decides = !recipe.fit_first || at + 1 == piece.members.len();
        while decides
            && lacking > 0.0
            && let Some(best) = passed.pop().map(|entry| !(entry as u32))
        {
            if let Some(left) = allowed.checked_sub(piece.would_count(best as usize).into()) {
                (lacking, allowed) = (lacking - piece.members[best as usize].room as f32, left);
                openers.push(best);
            }
        }
    }
    openers
}
