//! Finds the nearest nodes that still have room, while their room changes.

use crate::points::Points;

/// Once a search has its nodes, it looks at no more than this many others. That keeps it exact in
/// a few dimensions, and quick in many.
const VISITS: usize = 512;

/// A balanced k-d tree in one array: the middle of each range splits it.
pub struct KdTree<'a> {
    points: &'a Points,
    entries: Vec<Entry>,
    /// Where each node is in `entries`.
    place: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Entry {
    node: u32,
    axis: u32,
    room: f64,
    /// The most room in the range that this entry splits.
    most_room: f64,
}

struct Search {
    from: usize,
    need: f64,
    count: usize,
    visits: usize,
    /// Squared distances and nodes, nearest first.
    found: Vec<(f32, u32)>,
}

impl<'a> KdTree<'a> {
    /// A tree of these nodes, none with any room yet.
    pub fn new(points: &'a Points, nodes: impl Iterator<Item = u32>) -> Self {
        let entry = |node| Entry { node, axis: 0, room: 0.0, most_room: 0.0 };
        let mut entries: Vec<Entry> = nodes.map(entry).collect();
        arrange(points, &mut entries);
        let mut place = vec![u32::MAX; points.axes[0].len()];
        entries.iter().enumerate().for_each(|(at, entry)| place[entry.node as usize] = at as u32);
        Self { points, entries, place }
    }

    /// Sets the room of one of the tree's nodes.
    pub fn set_room(&mut self, node: u32, room: f64) {
        update(&mut self.entries, self.place[node as usize] as usize, room);
    }

    /// Up to `count` nodes with at least `need` room, which is above 0, nearest to `from` first.
    pub fn nearest(&self, from: u32, need: f64, count: usize) -> impl Iterator<Item = u32> + use<> {
        let found = Vec::with_capacity(count + 1);
        let mut search = Search { from: from as usize, need, count, visits: 0, found };
        self.visit(&self.entries, &mut search);
        search.found.into_iter().map(|(_, node)| node)
    }

    fn visit(&self, range: &[Entry], search: &mut Search) {
        if most_room(range) < search.need || search.visits > VISITS {
            return;
        }
        search.visits += usize::from(search.found.len() == search.count);
        let (entry, from) = (range[range.len() / 2], search.from);
        let offset = |axis: &Vec<f32>| axis[from] - axis[entry.node as usize];
        if entry.room >= search.need {
            let square: f32 = self.points.axes.iter().map(|axis| offset(axis) * offset(axis)).sum();
            let rank = search.found.partition_point(|&(other, _)| other <= square);
            search.found.insert(rank, (square, entry.node));
            search.found.truncate(search.count);
        }
        let across = offset(&self.points.axes[entry.axis as usize]);
        let (below, above) = (&range[..range.len() / 2], &range[range.len() / 2 + 1..]);
        let (near, far) = if across < 0.0 { (below, above) } else { (above, below) };
        self.visit(near, search);
        if search.found.get(search.count - 1).is_none_or(|&(worst, _)| across * across < worst) {
            self.visit(far, search);
        }
    }
}

fn most_room(range: &[Entry]) -> f64 {
    range.get(range.len() / 2).map_or(0.0, |entry| entry.most_room)
}

fn update(range: &mut [Entry], at: usize, room: f64) {
    let middle = range.len() / 2;
    match at.cmp(&middle) {
        std::cmp::Ordering::Less => update(&mut range[..middle], at, room),
        std::cmp::Ordering::Equal => range[middle].room = room,
        std::cmp::Ordering::Greater => update(&mut range[middle + 1..], at - middle - 1, room),
    }
    range[middle].most_room =
        range[middle].room.max(most_room(&range[..middle])).max(most_room(&range[middle + 1..]));
}

fn arrange(points: &Points, range: &mut [Entry]) {
    if range.len() < 2 {
        return;
    }
    let width = |axis: usize| {
        let sample = range.iter().step_by(range.len().div_ceil(32));
        let sample = sample.map(|entry| points.axes[axis][entry.node as usize]);
        sample.clone().fold(f32::MIN, f32::max) - sample.fold(f32::MAX, f32::min)
    };
    let axis = (0..points.axes.len()).max_by_key(|&axis| width(axis).to_bits()).unwrap_or(0);
    let at = |entry: &Entry| points.axes[axis][entry.node as usize];
    let (below, middle, above) =
        range.select_nth_unstable_by(range.len() / 2, |a, b| at(a).total_cmp(&at(b)));
    middle.axis = axis as u32;
    if below.len() > 4096 {
        rayon::join(|| arrange(points, below), || arrange(points, above));
    } else {
        arrange(points, below);
        arrange(points, above);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::draw;

    #[test]
    fn it_finds_what_a_full_scan_finds() {
        let axis = |salt| (0..500).map(|node| draw(salt, node) as f32 / 1e7).collect();
        let points = Points { axes: vec![axis(1), axis(2)], ..Points::default() };
        let mut tree = KdTree::new(&points, 0..500);
        (0..500).for_each(|node| tree.set_room(node, 9.0));
        (0..500).for_each(|node| tree.set_room(node, f64::from(node % 5)));
        for from in 0..50 {
            let mut roomy: Vec<u32> = (0..500).filter(|node| node % 5 >= 3).collect();
            roomy.sort_by_key(|&node| points.latency(from as usize, node as usize).to_bits());
            assert_eq!(tree.nearest(from, 3.0, 4).collect::<Vec<_>>(), roomy[..4]);
        }
    }
}
