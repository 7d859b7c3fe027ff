//! The search for a member's best parent: a minimum over columns, on vector instructions.

use tributary_network::points::Points;
use tributary_network::simd::least;

use crate::anneal::Piece;
use crate::strategies::soonest::{Choice, LANES};

/// The parents that still have room, as columns.
pub(super) struct OpenParents<'a> {
    piece: &'a Piece,
    count: usize,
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
    pub(super) fn new(piece: &'a Piece) -> Self {
        let mut open = Self {
            piece,
            count: 0,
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
    pub(super) fn attach(&mut self, member: usize, opens: bool, is_urgent: bool) -> Option<u32> {
        let (piece, joining) = (self.piece, &self.piece.members[member]);
        let mut deepest = piece.max_depth.saturating_sub(joining.tail);
        if is_urgent {
            let roomy =
                self.room.iter().zip(&self.depth).filter(|(room, _)| **room >= joining.send);
            deepest = roomy.fold(deepest, |deepest, (_, depth)| deepest.min(depth + 1));
        }
        let best = match &self.points.axes[..] {
            [xs, ys] if piece.points.is_flat() => {
                let is_free = piece.max_depth == u32::MAX && !is_urgent;
                let choice = Choice {
                    point: [piece.points.axes[0][member], piece.points.axes[1][member]],
                    send: joining.send,
                    count: self.count,
                    axes: [xs, ys],
                    onward_ms: &self.onward_ms,
                    room: &self.room,
                    depths: (!is_free).then_some((&self.depth, deepest)),
                };
                let (best, via_ms) = choice.soonest()?;
                self.via_ms[best] = via_ms;
                best
            }
            _ => self.soonest(member, deepest)?,
        };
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

    #[inline(always)]
    fn soonest(&mut self, member: usize, deepest: u32) -> Option<usize> {
        self.measure_from(member);
        let send = self.piece.members[member].send;
        let parents = self.onward_ms.iter().zip(&self.room).zip(&self.depth);
        for (via_ms, ((onward_ms, &room), &depth)) in self.via_ms.iter_mut().zip(parents) {
            let fits = (room >= send) & (depth < deepest);
            *via_ms = if fits { *via_ms + onward_ms } else { f32::INFINITY };
        }
        least(&self.via_ms)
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
        let (piece, at) = (self.piece, self.count);
        self.resize(at + 1);
        for (column, axis) in self.points.axes.iter_mut().zip(&piece.points.axes) {
            column[at] = axis[member];
        }
        self.onward_ms[at] = latency_ms + self.height(member) + piece.link_charge_ms;
        (self.members[at], self.room[at], self.depth[at]) =
            (member as u32, piece.members[member].room, depth);
    }

    fn remove(&mut self, at: usize) {
        let last = self.count - 1;
        self.points.axes.iter_mut().chain([&mut self.onward_ms]).for_each(|it| it.swap(at, last));
        let counts = [&mut self.members, &mut self.room, &mut self.depth];
        counts.into_iter().for_each(|it| it.swap(at, last));
        self.resize(last);
    }

    /// Columns are padded with parents without room, so that no loop has a scalar remainder.
    fn resize(&mut self, count: usize) {
        self.count = count;
        let padded = count.next_multiple_of(LANES);
        if padded != self.room.len() {
            let floats = self.points.axes.iter_mut().chain([&mut self.onward_ms, &mut self.via_ms]);
            floats.for_each(|column| column.resize(padded, 0.0));
            let counts = [&mut self.members, &mut self.room, &mut self.depth];
            counts.into_iter().for_each(|it| it.resize(padded, 0));
        }
    }
}
