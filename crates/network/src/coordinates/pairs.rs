//! Measurements without direction, since coordinates predict one figure for both ways.

use tributary_model::Rows;

use super::quantile;
use super::springs::{Spring, Springs};
use crate::disjoint_sets::Groups;

/// How many pairs are sampled where a quantile of their latencies sets a scale.
const SAMPLE: usize = 20_000;
/// From so many pairs on, their memory matters more than the time to make them twice.
const MANY: usize = 1 << 20;

/// Two labels with a finite measurement in at least one direction.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    /// The lower label, then the higher.
    pub(super) ends: [u32; 2],
    /// The mean of the trusted directions.
    pub(super) trusted_ms: Option<f32>,
}

/// All pairs, ordered by their ends.
pub(super) struct Pairs<'a> {
    pub(super) rows: &'a Rows,
    /// Each pair as its lower end sees it. Its latency is NaN if no direction is trusted.
    all: Vec<Spring>,
    /// Where the pairs with each lower end start, and where the last ones end.
    starts: Vec<usize>,
    /// How many peers each label has a measurement with.
    pub(super) degrees: Vec<u32>,
    /// Cells as `(from, to)`, in order.
    distrusted: Vec<(u32, u32)>,
    /// The median of the latencies above 0, or 1 if there is none.
    pub(super) typical_ms: f64,
}

impl<'a> Pairs<'a> {
    pub(super) fn of(rows: &'a Rows) -> Self {
        let (all, starts) = by_lower_end(rows, Vec::new());
        let mut degrees: Vec<u32> = starts.windows(2).map(|it| (it[1] - it[0]) as u32).collect();
        all.iter().for_each(|pair| degrees[pair.peer as usize] += 1);
        let mut pairs =
            Self { rows, all, starts, degrees, distrusted: Vec::new(), typical_ms: 1.0 };
        let latencies = pairs.sample().filter_map(|pair| pair.trusted_ms).filter(|&ms| ms > 0.0);
        pairs.typical_ms =
            quantile(&mut latencies.map(f64::from).collect::<Vec<_>>(), 0.5).unwrap_or(1.0);
        pairs
    }

    /// The pairs that pass a test, and how many each lower end has. If they are most of many, they
    /// are moved out and not copied, so that a million labels need not hold them twice.
    pub(super) fn take_where(
        &mut self,
        test: impl Fn(usize, &Spring) -> bool,
    ) -> (Vec<Spring>, Vec<u32>) {
        let passes = |&at: &usize| test(at, &self.all[at]);
        let counts = self.starts.windows(2).map(|it| (it[0]..it[1]).filter(passes).count() as u32);
        let counts: Vec<u32> = counts.collect();
        let count: usize = counts.iter().map(|&it| it as usize).sum();
        if count < MANY.max(self.count() / 2) {
            return ((0..self.count()).filter(passes).map(|at| self.all[at]).collect(), counts);
        }
        let (mut all, mut places) = (std::mem::take(&mut self.all), 0..);
        all.retain(|pair| places.next().is_some_and(|at| test(at, pair)));
        (all, counts)
    }

    /// Makes the pairs anew in the springs' memory, if they were moved there.
    pub(super) fn restore(&mut self, springs: Springs) {
        if self.all.is_empty() {
            (self.all, self.starts) = by_lower_end(self.rows, springs.all);
            self.distrust(&self.distrusted.clone());
        }
    }

    pub(super) fn label_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub(super) fn count(&self) -> usize {
        self.all.len()
    }

    /// Visits each pair with its position.
    #[inline]
    pub(super) fn each(&self, mut visit: impl FnMut(usize, Pair)) {
        for (label, range) in self.starts.windows(2).enumerate() {
            (range[0]..range[1]).for_each(|at| visit(at, self.pair(label, at)));
        }
    }

    #[inline]
    fn pair(&self, label: usize, at: usize) -> Pair {
        let Spring { peer, rest_ms } = self.all[at];
        Pair { ends: [label as u32, peer], trusted_ms: Some(rest_ms).filter(|it| !it.is_nan()) }
    }

    /// The pair at a position.
    pub(super) fn get(&self, at: usize) -> Pair {
        self.pair(self.starts.partition_point(|&start| start <= at) - 1, at)
    }

    /// Some thousands of pairs, evenly spread.
    pub(super) fn sample(&self) -> impl Iterator<Item = Pair> {
        (0..self.count()).step_by(self.count() / SAMPLE + 1).map(|at| self.get(at))
    }

    /// The peers above a label, in order.
    pub(super) fn above(&self, label: usize) -> &[Spring] {
        &self.all[self.starts[label]..self.starts[label + 1]]
    }

    fn find(&self, a: u32, b: u32) -> Option<usize> {
        let (low, high) = (a.min(b) as usize, a.max(b));
        let at = self.above(low).binary_search_by_key(&high, |pair| pair.peer).ok()?;
        Some(self.starts[low] + at)
    }

    pub(super) fn trusted_ms(&self, a: u32, b: u32) -> Option<f64> {
        self.pair(a.min(b) as usize, self.find(a, b)?).trusted_ms.map(f64::from)
    }

    /// The latency in each trusted direction, in single precision.
    pub(super) fn trusted_cells(&self, [a, b]: [u32; 2]) -> impl Iterator<Item = f64> {
        let trusted =
            [(a, b), (b, a)].into_iter().filter(|it| self.distrusted.binary_search(it).is_err());
        let cells = trusted.filter_map(|(from, to)| self.rows.get(from, to));
        cells.filter(|ms| ms.is_finite()).map(|ms| f64::from(ms as f32))
    }

    /// Trusts every cell but these, which are in order.
    pub(super) fn distrust(&mut self, cells: &[(u32, u32)]) {
        let earlier = std::mem::replace(&mut self.distrusted, cells.to_vec());
        for &(from, to) in earlier.iter().chain(cells) {
            let at = self.find(from, to).expect("only a measured cell is distrusted");
            let mean = self.trusted_cells([from, to]).reduce(f64::midpoint);
            self.all[at].rest_ms = mean.unwrap_or(f64::NAN) as f32;
        }
    }

    /// For each label, how many of its pairs are not left out.
    pub(super) fn degrees_without(&self, is_left_out: impl Fn(usize, Pair) -> bool) -> Vec<u32> {
        let mut degrees = self.degrees.clone();
        self.each(|at, pair| {
            if is_left_out(at, pair) {
                pair.ends.iter().for_each(|&end| degrees[end as usize] -= 1);
            }
        });
        degrees
    }

    /// How many peers each label has a trusted measurement with.
    pub(super) fn trusted_degrees(&self) -> Vec<u32> {
        self.degrees_without(|_, pair| pair.trusted_ms.is_none())
    }

    /// Each label's island. They count from 0, in the order of their first labels.
    pub(super) fn islands(&self) -> Vec<u32> {
        let mut groups = Groups::new(self.label_count());
        self.each(|_, pair| _ = groups.join(pair.ends));
        let (mut island, mut count) = (Vec::with_capacity(self.label_count()), 0);
        for label in 0..self.label_count() as u32 {
            let first = groups.first(label);
            island.push(if first == label { count } else { island[first as usize] });
            count += u32::from(first == label);
        }
        island
    }
}

/// The pairs, ordered by their lower ends, and where each label's start. `all` is memory for them.
fn by_lower_end(rows: &Rows, mut all: Vec<Spring>) -> (Vec<Spring>, Vec<usize>) {
    let cells = rows.pairs().filter(|cell| cell.2.is_finite());
    // One place to the right, so that filling a label's cells leaves the next one's start behind.
    let mut starts = vec![0; rows.labels.len() + 2];
    cells.clone().for_each(|(from, to, _)| starts[from.min(to) as usize + 2] += 1);
    (1..starts.len()).for_each(|label| starts[label] += starts[label - 1]);
    let count: usize = starts.pop().unwrap_or(0);
    // With room for the springs. It takes no memory until it is written to.
    _ = all.try_reserve((2 * count).saturating_sub(all.len()));
    all.resize(count, Spring::default());
    cells.for_each(|(from, to, ms)| {
        let next = &mut starts[from.min(to) as usize + 1];
        all[*next] = Spring { peer: from.max(to), rest_ms: ms as f32 };
        *next += 1;
    });
    let (mut start, mut kept) = (0, 0);
    for end in &mut starts[1..] {
        // Two runs, each in order: the label's own cells, and those toward it.
        all[start..*end].sort_by_key(|cell| cell.peer);
        for at in start..*end {
            if at > start && all[kept - 1].peer == all[at].peer {
                all[kept - 1].rest_ms = all[kept - 1].rest_ms.midpoint(all[at].rest_ms);
            } else {
                all[kept] = all[at];
                kept += 1;
            }
        }
        start = std::mem::replace(end, kept);
    }
    all.truncate(kept);
    (all, starts)
}
