//! One job's placement while it is being made.
//!
//! A *station* is an instance of a [`Part`](super::layout::Part) on a node. Each sends to one other, so
//! the branches of a site form a tree. Booking a branch adds stations, and its load along them.

use foldhash::HashMap;
use tributary_model::OperatorKind as Kind;

use super::NONE;
use super::books::{Books, Excess, Load};
use super::layout::Layout;
use super::network::{Hop, Network};

/// How many of a node's instances of one part a branch considers joining.
const JOINABLE: usize = 6;

#[derive(Clone, Copy, Debug)]
pub(super) struct Station {
    /// `NONE` once it is closed.
    pub(super) node: u32,
    /// `NONE` for a site.
    pub(super) next: u32,
    /// The link to `next`, if that is on another node.
    pub(super) link: u32,
    pub(super) feeders: u32,
    /// The next older one of its part and copy on its node. For a tap, its branch.
    pub(super) sibling: u32,
    pub(super) part: u16,
    pub(super) copy: u8,
    pub(super) inflow: f64,
}

/// A stream from one origin to a site.
#[derive(Clone, Copy, Debug)]
pub(super) struct Branch {
    pub(super) leg: u16,
    /// The first copy of the plan that it is part of.
    pub(super) copy: u8,
    pub(super) node: u32,
    /// A source's position in its stream, a site's station, or another job's operator.
    pub(super) origin: u32,
    /// The sources that it stands for.
    pub(super) sources: f32,
    pub(super) rate: f64,
    /// Its tap, and that of its redundant twin; `NONE` where there is none.
    pub(super) taps: [u32; 2],
    /// The station that the twin leaves from, if not from the origin.
    pub(super) fork: u32,
}

impl Branch {
    /// The taps that it has.
    pub(super) fn booked(&self) -> impl Iterator<Item = &u32> {
        self.taps.iter().filter(|&&tap| tap != NONE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Move {
    Hop(Hop),
    /// A new instance of the chain's next operator.
    Run,
    /// A new combiner.
    Combine,
}

/// Where a way starts: at a branch's origin, or for a twin at a later stage on the same node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Start {
    pub(super) branch: usize,
    /// 1 for the twin.
    pub(super) twin: usize,
    pub(super) stage: usize,
}

#[derive(Clone)]
pub(super) struct Draft<'a> {
    pub(super) network: &'a Network<'a>,
    pub(super) layout: &'a Layout,
    pub(super) books: Books,
    pub(super) stations: Vec<Station>,
    pub(super) branches: Vec<Branch>,
    /// For each site, its station in each copy, or `NONE`.
    pub(super) sites: Vec<[u32; 2]>,
    /// Legs whose stream another job brings to the site's node already, each with that station.
    pub(super) delivered: Vec<(usize, u32)>,
    /// Whether an operator with the same node and reader as an earlier one becomes that one.
    pub(super) merges_equals: bool,
    newest: HashMap<(u32, u16, u8), u32>,
    closed: Vec<u32>,
    pending: Vec<(u32, u16, u32)>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(network: &'a Network<'a>, layout: &'a Layout, books: Books) -> Self {
        Self {
            network,
            layout,
            books,
            stations: Vec::new(),
            branches: Vec::new(),
            sites: vec![[NONE; 2]; layout.sites.len()],
            delivered: Vec::new(),
            merges_equals: false,
            newest: HashMap::default(),
            closed: Vec::new(),
            pending: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn station(&self, station: u32) -> &Station {
        &self.stations[station as usize]
    }

    /// The open stations.
    pub(super) fn open(&self) -> impl Iterator<Item = &Station> {
        self.stations.iter().filter(|station| station.node != NONE)
    }

    /// A station and all after it, up to its site.
    #[inline]
    pub(super) fn onward(&self, station: u32) -> impl Iterator<Item = &Station> {
        let next = |station: &&Station| self.stations.get(station.next as usize);
        std::iter::successors(self.stations.get(station as usize), next)
    }

    /// The hop by which a station's output leaves its node, if it does.
    #[inline]
    pub(super) fn hop_of(&self, station: &Station) -> Option<Hop> {
        let to = self.stations.get(station.next as usize)?.node;
        (to != station.node).then_some(Hop { to, link: station.link })
    }

    /// The hops from a station to its site.
    #[inline]
    pub(super) fn hops(&self, station: u32) -> impl Iterator<Item = Hop> {
        self.onward(station).filter_map(|station| self.hop_of(station))
    }

    /// The stage at which a branch's twin starts. What runs for the branch alone on its origin's node
    /// is not copied, since that node's failure loses the stream anyway.
    pub(super) fn fork(&mut self, branch: usize, latest: usize) -> usize {
        let Branch { node, taps: [mut last, _], .. } = self.branches[branch];
        let is_own = |it: &Station| it.node == node && it.feeders == 1 && it.next != NONE;
        let mut stage = 0;
        while let Some(next) = self.stations.get(last as usize).map(|station| station.next) {
            let station = self.station(next);
            if stage == latest || !is_own(station) || self.layout.part(station.part).is_partial {
                break;
            }
            (last, stage) = (next, stage + 1);
        }
        self.branches[branch].fork = if stage > 0 { last } else { NONE };
        stage
    }

    /// What a station emits.
    pub(super) fn output(&self, station: &Station) -> Load {
        let part = self.layout.part(station.part);
        Load::of(part.passes(0.0, station.inflow.max(0.0)), part.row_bytes)
    }

    #[inline]
    pub(super) fn copy_of(&self, start: Start) -> u8 {
        self.branches[start.branch].copy + start.twin as u8
    }

    /// The station of the site that a branch leads to.
    #[inline]
    pub(super) fn target(&self, branch: usize) -> u32 {
        let branch = &self.branches[branch];
        self.sites[self.layout.legs[usize::from(branch.leg)].site][usize::from(branch.copy)]
    }

    /// The newest few instances of a part on a node.
    #[inline]
    pub(super) fn instances(&self, node: u32, part: u16, copy: u8) -> impl Iterator<Item = u32> {
        let is_empty = self.books.tenants[node as usize] == 0;
        let newest = if is_empty { None } else { self.newest.get(&(node, part, copy)).copied() };
        let older = |&station: &u32| Some(self.station(station).sibling).filter(|&it| it != NONE);
        std::iter::successors(newest, older).take(JOINABLE)
    }

    /// Frees what only further booking needs.
    pub(super) fn finish(&mut self) {
        self.newest = HashMap::default();
    }

    /// Opens a site on a node, which may overdraw its slots.
    pub(super) fn open_site(&mut self, site: usize, copy: u8, node: u32) {
        let station = self.add(node, self.layout.sites[site].part, copy, (NONE, NONE));
        self.sites[site][usize::from(copy)] = station;
    }

    fn add(&mut self, node: u32, part: u16, copy: u8, (next, link): (u32, u32)) -> u32 {
        let number = self.closed.pop().unwrap_or(self.stations.len() as u32);
        let sibling = match self.layout.part(part).kind {
            Some(_) => self.newest.insert((node, part, copy), number).unwrap_or(NONE),
            None => NONE,
        };
        let station = Station { node, next, link, feeders: 0, sibling, part, copy, inflow: 0.0 };
        match self.stations.get_mut(number as usize) {
            Some(place) => *place = station,
            None => self.stations.push(station),
        }
        if let Some(next) = self.stations.get_mut(next as usize) {
            next.feeders += 1;
        }
        self.books.tenants[node as usize] += 1;
        self.books.free_slots[node as usize] -= i32::from(self.layout.part(part).takes_slot());
        number
    }

    /// Keeps other branches from joining a station.
    fn withdraw(&mut self, number: u32) {
        let Station { node, part, copy, sibling, .. } = *self.station(number);
        let Some(&newest) = self.newest.get(&(node, part, copy)) else { return };
        if newest == number {
            match sibling {
                NONE => self.newest.remove(&(node, part, copy)),
                older => self.newest.insert((node, part, copy), older),
            };
            return;
        }
        let mut at = newest;
        while let Some(station) = self.stations.get_mut(at as usize) {
            at = station.sibling;
            if at == number {
                station.sibling = sibling;
                return;
            }
        }
    }

    /// Books the way that `moves` describe, which ends at the station `end`. If that would pass a
    /// limit, it books nothing.
    pub(super) fn book(&mut self, start: Start, moves: &[Move], end: u32) -> Result<(), Excess> {
        let (layout, branch) = (self.layout, self.branches[start.branch]);
        let (leg, copy) = (&layout.legs[usize::from(branch.leg)], self.copy_of(start));
        let tap = if start.stage == 0 { leg.tap } else { leg.forks[start.stage - 1] };
        let mut pending = std::mem::take(&mut self.pending);
        let (mut node, mut stage) = (branch.node, start.stage);
        let mut last = (node, tap, NONE);
        for &step in moves {
            let part = match step {
                Move::Hop(hop) => {
                    if last.0 != node {
                        pending
                            .push(std::mem::replace(&mut last, (node, leg.carriers[stage], NONE)));
                    }
                    (last.2, node) = (hop.link, hop.to);
                    continue;
                }
                Move::Run => leg.chain[stage],
                Move::Combine => leg.combiner.unwrap_or(tap),
            };
            stage = (stage + 1).min(leg.carriers.len() - 1);
            pending.push(std::mem::replace(&mut last, (node, part, NONE)));
        }
        pending.push(last);
        let (mut next, mut is_new, mut excess) = (end, false, None);
        for (node, part, link) in pending.drain(..).rev() {
            let may_merge = self.merges_equals || layout.part(part).kind == Some(Kind::Forward);
            let is_equal = |&other: &u32| self.station(other).next == next;
            let equal =
                (may_merge && !is_new).then(|| self.instances(node, part, copy).find(is_equal));
            (next, is_new) = match equal.flatten() {
                Some(equal) => (equal, false),
                None => (self.add(node, part, copy, (next, link)), true),
            };
            if let free @ ..0 = self.books.free_slots[node as usize] {
                excess = Some(Excess::Slots { node, by: free.unsigned_abs() });
            }
        }
        self.pending = pending;
        self.stations[next as usize].sibling = start.branch as u32;
        self.branches[start.branch].taps[start.twin] = next;
        let overload = self.flow(next, layout.rate_at(leg, branch.rate, start.stage));
        if let Some(excess) = excess.or(overload) {
            self.unbook(start.branch, start.twin);
            return Err(excess);
        }
        self.withdraw_before_fork(start);
        Ok(())
    }

    /// A branch that joined the operators that a twin leaves from would travel with that twin too.
    fn withdraw_before_fork(&mut self, start: Start) {
        let mut station = self.branches[start.branch].taps[0];
        for _ in 0..start.stage {
            station = self.station(station).next;
            self.withdraw(station);
        }
    }

    /// Takes a branch, or its twin, out again.
    pub(super) fn unbook(&mut self, branch: usize, twin: usize) {
        let mut number = std::mem::replace(&mut self.branches[branch].taps[twin], NONE);
        if number == NONE {
            return;
        }
        self.flow(number, -self.station(number).inflow);
        loop {
            let Station { node, next, part, feeders, .. } = *self.station(number);
            if feeders > 0 || next == NONE {
                return;
            }
            self.withdraw(number);
            self.stations[number as usize].node = NONE;
            self.closed.push(number);
            self.books.tenants[node as usize] -= 1;
            self.books.free_slots[node as usize] += i32::from(self.layout.part(part).takes_slot());
            self.stations[next as usize].feeders -= 1;
            number = next;
        }
    }

    /// Sends more rows, or fewer, into a station. Returns the first limit that this passes.
    fn flow(&mut self, mut number: u32, mut rows: f64) -> Option<Excess> {
        let mut excess = None;
        while number != NONE && rows != 0.0 {
            let station = *self.station(number);
            self.stations[number as usize].inflow += rows;
            let part = self.layout.part(station.part);
            rows = part.passes(station.inflow, rows);
            if let Some(hop) = self.hop_of(&station) {
                let load = Load::of(rows, part.row_bytes);
                excess = excess.or(self.books.excess(self.network, hop, load));
                self.books.carry(hop, load);
            }
            number = station.next;
        }
        excess
    }
}
