//! Streams as a flow that may split, by augmenting paths. A node that merges absorbs what it
//! receives, and its own stream is a supply like any other.

use super::net::Net;

/// The work that a flow may take: a fixed amount, and more for each link of the network.
const BUDGET: (u64, u64) = (20_000_000, 50);

/// Each node is two vertices: where streams arrive, and where they leave.
fn arrival(node: u32) -> u32 {
    2 * node
}

fn departure(node: u32) -> u32 {
    2 * node + 1
}

/// What keeps a supply from being sent.
#[derive(Default)]
pub(super) struct Jam {
    /// The full nodes that all its routes end at.
    pub(super) full: Vec<u32>,
    /// The nodes that send to those.
    pub(super) senders: Vec<u32>,
    pub(super) unsent: i64,
}

/// The loads on the links, as the sources' supplies are sent one after another.
pub(super) struct Flow<'a> {
    net: &'a Net<'a>,
    /// By link: whether it may be used, and its load.
    is_open: Vec<bool>,
    pub(super) load: Vec<i64>,
    pub(super) received: Vec<i64>,
    /// By node: the link to try first.
    first: &'a [u32],
    /// By vertex: the search that last reached it, and from which vertex, over which link.
    reached: Vec<(u64, u32, Option<u32>)>,
    work: u64,
}

/// A vertex from which no search found room will never have any.
const DEAD: u64 = u64::MAX;

impl<'a> Flow<'a> {
    pub(super) fn new(net: &'a Net<'a>, first: &'a [u32], is_open: impl Fn(u32) -> bool) -> Self {
        let (nodes, links) = (net.graph.node_count(), net.graph.edges().len());
        Self {
            net,
            is_open: (0..links as u32).map(|link| net.is_usable(link) && is_open(link)).collect(),
            load: vec![0; links],
            received: vec![0; nodes],
            first,
            reached: vec![(0, 0, None); 2 * nodes],
            work: 0,
        }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.work > BUDGET.0 + BUDGET.1 * self.load.len() as u64
    }

    /// Sends a supply from a node. The jam is complete for the first that fails within the budget.
    pub(super) fn send(&mut self, node: u32, mut supply: i64) -> Result<(), Jam> {
        while supply > 0 {
            match self.find_room(node) {
                Ok(end) => supply -= self.augment(departure(node), end, supply),
                Err(vertices) => {
                    let (senders, arrivals): (Vec<u32>, Vec<u32>) =
                        vertices.iter().partition(|&&it| it % 2 == 1);
                    let is_full = |&node: &u32| self.spare(node) == 0;
                    let full = arrivals.into_iter().map(|it| it / 2).filter(is_full).collect();
                    let senders = senders.into_iter().map(|it| it / 2).collect();
                    return Err(Jam { full, senders, unsent: supply });
                }
            }
        }
        Ok(())
    }

    fn spare(&self, node: u32) -> i64 {
        self.net.room[node as usize] - self.received[node as usize]
    }

    fn swallows(&self, node: u32) -> bool {
        node == self.net.sink || self.net.may_merge(node)
    }

    /// The nearest node that can absorb more, or else the vertices that were reached.
    fn find_room(&mut self, start: u32) -> Result<u32, Vec<u32>> {
        if self.is_spent() || self.reached[departure(start) as usize].0 == DEAD {
            return Err(Vec::new());
        }
        self.work += 1;
        let (search, mut queue, mut next) = (self.work, vec![departure(start)], 0);
        self.reached[departure(start) as usize].0 = search;
        let mut steps = Vec::new();
        while let Some(&vertex) = queue.get(next) {
            next += 1;
            self.steps(vertex, &mut steps);
            self.work += 1 + steps.len() as u64;
            for (to, link) in steps.drain(..) {
                if self.reached[to as usize].0 < search {
                    self.reached[to as usize] = (search, vertex, link);
                    if to == arrival(to / 2) && self.swallows(to / 2) && self.spare(to / 2) > 0 {
                        return Ok(to / 2);
                    }
                    queue.push(to);
                }
            }
        }
        queue.iter().for_each(|&vertex| self.reached[vertex as usize].0 = DEAD);
        Err(queue)
    }

    /// Where load can be shifted to from a vertex: over a link, or through the node.
    fn steps(&self, vertex: u32, steps: &mut Vec<(u32, Option<u32>)>) {
        let (net, node) = (self.net, vertex / 2);
        if vertex == departure(node) {
            let links = [self.first[node as usize]].into_iter().chain(net.graph.leaving(node));
            let open = links.filter(|&link| self.is_open.get(link as usize) == Some(&true));
            steps.extend(open.map(|link| (arrival(net.parent(link)), Some(link))));
            let passes_on = !self.swallows(node) && self.received[node as usize] > 0;
            steps.extend(passes_on.then_some((arrival(node), None)));
        } else {
            steps.extend((self.spare(node) > 0).then_some((departure(node), None)));
            let loaded =
                net.graph.arriving(node).iter().filter(|&&link| self.load[link as usize] > 0);
            steps.extend(loaded.map(|&link| (departure(net.edge(link).from), Some(link))));
        }
    }

    /// Shifts as much as fits along the path that was found, and returns how much that is.
    fn augment(&mut self, start: u32, end: u32, supply: i64) -> i64 {
        let back = |&vertex: &u32| Some(self.reached[vertex as usize].1).filter(|&it| it != start);
        let way: Vec<u32> = std::iter::successors(Some(arrival(end)), back).collect();
        let over = |vertex: u32| self.reached[vertex as usize].2;
        let limit = |&vertex: &u32| match (over(vertex), vertex == arrival(vertex / 2)) {
            (Some(_), true) => i64::MAX,
            (Some(link), false) => self.load[link as usize],
            (None, true) => self.received[vertex as usize / 2],
            (None, false) => self.spare(vertex / 2),
        };
        let amount = way.iter().map(limit).fold(supply.min(self.spare(end)), i64::min);
        self.received[end as usize] += amount;
        for vertex in way {
            let forward = if vertex == arrival(vertex / 2) { amount } else { -amount };
            match self.reached[vertex as usize].2 {
                Some(link) => self.load[link as usize] += forward,
                None => self.received[vertex as usize / 2] -= forward,
            }
        }
        amount
    }
}
