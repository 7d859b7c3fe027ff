//! Finds the nearest nodes with room, while nodes come, go and fill up.

/// A cell with more nodes than this is divided.
const LEAF: usize = 16;
/// Once a search has its nodes, it looks into no more than this many further cells. That keeps it
/// exact in a few dimensions, and quick in many.
const CELLS: usize = 24;

/// One column per axis.
type Axes<'a> = &'a [Vec<f64>];

/// A k-d tree that rebuilds any part of itself that has grown lopsided.
#[derive(Clone, Debug)]
pub struct LiveKdTree {
    count: usize,
    most_room: f64,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    /// Nodes and their room.
    Leaf(Vec<(u32, f64)>),
    /// The second half starts at this coordinate and node, so that nodes on one point divide too.
    Halves { axis: usize, from: (f64, u32), halves: Box<[LiveKdTree; 2]> },
}

/// A search for the nearest nodes that have enough room.
pub struct NearestQuery<'a> {
    /// Where the search starts.
    pub point: &'a [f64],
    /// The room that a node must have.
    pub least_room: f64,
    /// How many nodes to find.
    pub count: usize,
    /// Whether a node may be one of them.
    pub accepts: &'a dyn Fn(u32) -> bool,
}

struct Found {
    /// Squared distances and nodes, nearest first.
    nodes: Vec<(f64, u32)>,
    cells: usize,
}

impl LiveKdTree {
    /// Indexes nodes, each with its room.
    pub fn new(axes: Axes, entries: &mut [(u32, f64)]) -> Self {
        let content = if entries.len() <= LEAF {
            Content::Leaf(entries.to_vec())
        } else {
            let width = |axis: &usize| {
                let sample = entries.iter().step_by(entries.len().div_ceil(32));
                let at = sample.map(|&(node, _)| axes[*axis][node as usize]);
                (at.clone().fold(f64::MIN, f64::max) - at.fold(f64::MAX, f64::min)).abs().to_bits()
            };
            let (axis, middle) =
                ((0..axes.len()).max_by_key(width).unwrap_or(0), entries.len() / 2);
            let key = |&(node, _): &(u32, f64)| (axes[axis][node as usize], node);
            let order =
                |a: &_, b: &_| key(a).partial_cmp(&key(b)).unwrap_or(std::cmp::Ordering::Equal);
            let from = key(entries.select_nth_unstable_by(middle, order).1);
            let (low, high) = entries.split_at_mut(middle);
            let halves = match middle > 4096 {
                true => rayon::join(|| Self::new(axes, low), || Self::new(axes, high)).into(),
                false => [Self::new(axes, low), Self::new(axes, high)],
            };
            Content::Halves { axis, from, halves: Box::new(halves) }
        };
        let mut index = Self { count: 0, most_room: 0.0, content };
        index.sum_up();
        index
    }

    /// The most room that any node has.
    pub fn most_room(&self) -> f64 {
        self.most_room
    }

    /// Adds a node, sets its room, or without a room removes it. A node must be removed before its
    /// coordinates change.
    pub fn set(&mut self, axes: Axes, node: u32, room: Option<f64>) {
        let is_lopsided = match &mut self.content {
            Content::Leaf(entries) => {
                entries.retain(|&(other, _)| other != node);
                entries.extend(room.map(|room| (node, room)));
                entries.len() > 2 * LEAF
            }
            Content::Halves { axis, from, halves } => {
                halves[usize::from((axes[*axis][node as usize], node) >= *from)]
                    .set(axes, node, room);
                let (low, high) = (halves[0].count, halves[1].count);
                low.max(high) > 4 * low.min(high) + LEAF
            }
        };
        self.sum_up();
        if is_lopsided {
            let mut entries = Vec::with_capacity(self.count);
            self.collect(&mut entries);
            *self = Self::new(axes, &mut entries);
        }
    }

    /// The nearest nodes that the query accepts, nearest first.
    pub fn nearest(&self, axes: Axes, query: &NearestQuery) -> impl Iterator<Item = u32> + use<> {
        let mut found = Found { nodes: Vec::with_capacity(query.count + 1), cells: 0 };
        self.visit(axes, query, &mut found);
        found.nodes.into_iter().map(|(_, node)| node)
    }

    fn visit(&self, axes: Axes, query: &NearestQuery, found: &mut Found) {
        if self.most_room < query.least_room || found.cells > CELLS {
            return;
        }
        let worst =
            |found: &Found| found.nodes.get(query.count - 1).map_or(f64::INFINITY, |it| it.0);
        match &self.content {
            Content::Leaf(entries) => {
                found.cells += usize::from(found.nodes.len() == query.count);
                for &(node, _) in entries.iter().filter(|(_, room)| *room >= query.least_room) {
                    let offsets =
                        axes.iter().zip(query.point).map(|(axis, at)| axis[node as usize] - at);
                    let square: f64 = offsets.map(|offset| offset * offset).sum();
                    if square < worst(found) && (query.accepts)(node) {
                        let rank = found.nodes.partition_point(|&(other, _)| other <= square);
                        found.nodes.insert(rank, (square, node));
                        found.nodes.truncate(query.count);
                    }
                }
            }
            Content::Halves { axis, from, halves } => {
                let across = query.point[*axis] - from.0;
                // On the border, the roomier half comes first, which spreads load over equal nodes.
                let near =
                    across > 0.0 || (across == 0.0 && halves[1].most_room > halves[0].most_room);
                halves[usize::from(near)].visit(axes, query, found);
                if across * across < worst(found) {
                    halves[usize::from(!near)].visit(axes, query, found);
                }
            }
        }
    }

    fn sum_up(&mut self) {
        (self.count, self.most_room) = match &self.content {
            Content::Leaf(entries) => {
                (entries.len(), entries.iter().fold(0.0, |most, it| it.1.max(most)))
            }
            Content::Halves { halves, .. } => {
                (halves[0].count + halves[1].count, halves[0].most_room.max(halves[1].most_room))
            }
        };
    }

    fn collect(&self, into: &mut Vec<(u32, f64)>) {
        match &self.content {
            Content::Leaf(entries) => into.extend(entries),
            Content::Halves { halves, .. } => halves.iter().for_each(|half| half.collect(into)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::draw;

    #[test]
    fn after_sorted_insertions_and_removals_it_finds_what_a_full_scan_finds() {
        let axes = [
            (0..3000).map(f64::from).collect(),
            (0..3000).map(|node| f64::from(draw(1, node)) / 1e7).collect(),
        ];
        let mut index = LiveKdTree::new(&axes, &mut []);
        (0..3000).for_each(|node| index.set(&axes, node, Some(f64::from(node % 5))));
        (0..3000).step_by(3).for_each(|node| index.set(&axes, node, None));
        for from in (0..3000).step_by(97) {
            let point = [axes[0][from], axes[1][from]];
            let distance = |&node: &u32| {
                (axes[0][node as usize] - point[0])
                    .hypot(axes[1][node as usize] - point[1])
                    .to_bits()
            };
            let mut roomy: Vec<u32> =
                (0..3000).filter(|node| node % 5 >= 3 && node % 3 != 0).collect();
            roomy.sort_by_key(distance);
            let query =
                NearestQuery { point: &point, least_room: 3.0, count: 4, accepts: &|_| true };
            assert_eq!(index.nearest(&axes, &query).collect::<Vec<_>>(), roomy[..4]);
        }
    }
}
