//! Builds a piece's trees greedily: first the members that will aggregate, then the others.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::NO_PARENT;
use crate::piece::{Member, Piece};
use crate::points::Points;
use crate::simd::{least, vectorised};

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
    let mut inserted =
        Inserted { parents: vec![NO_PARENT; piece.members.len()], order: Vec::new() };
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
    let others = piece.anchors() as u32..piece.members.len() as u32;
    let leaves = others.filter(|&at| member(at).mass > 0 && !is_opener[at as usize]);
    if !recipe.fit_first {
        openers.sort_unstable();
    }
    let mut queue: Vec<_> = openers.into_iter().map(|at| (at, true)).collect();
    queue.extend(leaves.map(|at| (at, false)));
    // Openers run ahead, so that leaves never use up the room. They run no farther, or outer
    // openers would take the room that inner leaves need.
    let turn = |&(at, opens): &(u32, bool)| match (recipe.fit_first, opens) {
        (false, true) => (0, (at - piece.anchors() as u32) / 3),
        (false, false) => (0, at - piece.anchors() as u32),
        (true, true) => (0, 0),
        (true, false) => (!member(at).tail, !member(at).send),
    };
    queue.sort_by_key(turn);
    queue
}

/// Sweeps outward, and whenever the room behind it falls short, opens the best member behind it.
fn openers(piece: &Piece, recipe: Recipe) -> Vec<u32> {
    let mut anchors: Vec<&Member> = piece.members[..piece.anchors()].iter().collect();
    anchors.sort_by_key(|anchor| !anchor.floor_ms.to_bits());
    let (mut openers, mut passed) = (Vec::new(), BinaryHeap::new());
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
            passed.push((merit.to_bits(), Reverse(at as u32)));
        }
        let decides = !recipe.fit_first || at + 1 == piece.members.len();
        while decides
            && lacking > 0.0
            && let Some((_, Reverse(best))) = passed.pop()
        {
            if let Some(left) = allowed.checked_sub(piece.would_count(best as usize).into()) {
                (lacking, allowed) = (lacking - piece.members[best as usize].room as f32, left);
                openers.push(best);
            }
        }
    }
    openers
}

/// The parents that still have room, as columns.
struct OpenParents<'a> {
    piece: &'a Piece,
    members: Vec<u32>,
    points: Points,
    /// From receiving a stream to its arrival at the sink.
    onward_ms: Vec<f32>,
    room: Vec<u32>,
    depth: Vec<u32>,
    point: Vec<f32>,
    via_ms: Vec<f32>,
}

impl<'a> OpenParents<'a> {
    fn new(piece: &'a Piece) -> Self {
        let mut open = Self {
            piece,
            members: Vec::new(),
            points: piece.points.gather(&[]),
            onward_ms: Vec::new(),
            room: Vec::new(),
            depth: Vec::new(),
            point: vec![0.0; piece.points.axes.len()],
            via_ms: Vec::new(),
        };
        for (anchor, &depth) in piece.anchor_depths.iter().enumerate() {
            open.push(anchor, piece.members[anchor].floor_ms, depth);
        }
        open
    }

    /// Gives a member the parent through which it reaches the sink soonest; if `is_urgent`, among
    /// those on the highest level with room.
    #[inline(always)]
    fn attach(&mut self, member: usize, opens: bool, is_urgent: bool) -> Option<u32> {
        let (piece, joining) = (self.piece, &self.piece.members[member]);
        let mut deepest = piece.max_depth.saturating_sub(joining.tail);
        if is_urgent {
            let roomy =
                self.room.iter().zip(&self.depth).filter(|(room, _)| **room >= joining.send);
            deepest = roomy.fold(deepest, |deepest, (_, depth)| deepest.min(depth + 1));
        }
        self.measure_from(member);
        let parents = self.onward_ms.iter().zip(&self.room).zip(&self.depth);
        for (via_ms, ((onward_ms, &room), &depth)) in self.via_ms.iter_mut().zip(parents) {
            let fits = (room >= joining.send) & (depth < deepest);
            *via_ms = if fits { *via_ms + onward_ms } else { f32::INFINITY };
        }
        let best = least(&self.via_ms)?;
        let (parent, depth) = (self.members[best], self.depth[best] + 1);
        let latency_ms = self.via_ms[best] + self.height(member);
        self.room[best] -= joining.send;
        if self.room[best] == 0 {
            self.remove(best);
        }
        if opens {
            self.push(member, latency_ms, depth);
        }
        Some(parent)
    }

    /// Sets `via_ms` to the latency from a member to each open parent, less [`Self::height`].
    #[inline(always)]
    fn measure_from(&mut self, member: usize) {
        let points = &self.piece.points;
        if points.priced.is_none() {
            points.read(member, &mut self.point);
            return self.points.latencies_from(&self.point, &mut self.via_ms);
        }
        for (via_ms, &parent) in self.via_ms.iter_mut().zip(&self.members) {
            *via_ms = points.latency(member, parent as usize);
        }
    }

    /// The part of a node's height that `measure_from` leaves out.
    fn height(&self, member: usize) -> f32 {
        if self.piece.points.priced.is_none() { self.piece.points.height(member) } else { 0.0 }
    }

    fn push(&mut self, member: usize, latency_ms: f32, depth: u32) {
        let piece = self.piece;
        for (column, axis) in self.points.axes.iter_mut().zip(&piece.points.axes) {
            column.push(axis[member]);
        }
        self.members.push(member as u32);
        self.onward_ms.push(latency_ms + self.height(member) + piece.link_charge_ms);
        self.room.push(piece.members[member].room);
        self.depth.push(depth);
        self.via_ms.push(0.0);
    }

    fn remove(&mut self, at: usize) {
        for column in self.points.axes.iter_mut().chain([&mut self.onward_ms, &mut self.via_ms]) {
            column.swap_remove(at);
        }
        for column in [&mut self.members, &mut self.room, &mut self.depth] {
            column.swap_remove(at);
        }
    }
}
