//! The grid index, which finds the nodes near a virtual aggregator.
//!
//! It covers the two widest axes. Its lines lie at quantiles, so that an outlier does not squeeze
//! everyone else into one cell. Nodes are renumbered cell by cell, row by row: a window of the
//! grid is then one run of the columns per row.

use std::ops::Range;

use rayon::prelude::*;

use crate::TreeProblem;
use tributary_network::simd::{squared_distances, vectorised};

/// A search looks at no more nodes than this at once; of a fuller window it takes an even sample.
pub const SEARCH_BUDGET: usize = 16_384;
/// A search that finds too little widens its radius by this factor.
pub const SEARCH_GROWTH: f32 = 1.5;

/// Where a grid's lines lie.
#[derive(Clone, Debug)]
pub struct GridLines {
    /// The axes along a row and across the rows. They are the same in one dimension.
    pub axes: [usize; 2],
    /// The inner lines on each of the two, ascending. A coordinate's cell is the count of lines at
    /// or below it.
    pub lines: [Vec<f32>; 2],
    /// The least radius that a search starts from; above zero.
    pub least_radius: f32,
}

impl GridLines {
    /// Lines from an even sample of the nodes, for about four nodes a cell.
    pub fn of(problem: &TreeProblem) -> Self {
        let count = problem.node_count();
        let side = (count / 4).isqrt().clamp(4, 512);
        let sorted_sample = |axis: &Vec<f32>| {
            let mut sample: Vec<f32> =
                axis.iter().step_by(count.div_ceil(16 * side)).copied().collect();
            sample.sort_unstable_by(f32::total_cmp);
            sample
        };
        let samples: Vec<Vec<f32>> = problem.points.axes.iter().map(sorted_sample).collect();
        let width = |axis: usize| {
            let (sample, trim) = (&samples[axis], samples[axis].len() / 20);
            sample[sample.len() - 1 - trim] - sample[trim]
        };
        let mut widest: Vec<usize> = (0..samples.len()).collect();
        widest.sort_by(|&a, &b| width(b).total_cmp(&width(a)));
        let axes = [widest[0], widest[1.min(widest.len() - 1)]];
        let lines = |axis: usize| {
            (1..side).map(|line| samples[axis][line * samples[axis].len() / side]).collect()
        };
        Self { axes, lines: axes.map(lines), least_radius: (width(axes[0]) * 1e-4).max(1e-9) }
    }

    /// Cells in a row, and rows in the grid.
    pub fn side(&self) -> usize {
        self.lines[0].len() + 1
    }

    #[inline]
    fn cell(&self, direction: usize, at: f32) -> usize {
        self.lines[direction].partition_point(|&line| line <= at)
    }
}

/// A problem whose nodes are numbered in the order of their cells.
pub(super) struct Grid {
    pub(super) problem: TreeProblem,
    /// The number that each node had before.
    pub(super) original: Vec<u32>,
    lines: GridLines,
    cell_start: Vec<u32>,
}

/// A node and its squared distance from a point.
pub(super) type Near = (f32, u32);

impl Grid {
    pub(super) fn new(problem: &TreeProblem) -> Self {
        let lines = GridLines::of(problem);
        let [xs, ys] = lines.axes.map(|axis| &problem.points.axes[axis]);
        let cell = |(&x, &y)| (lines.cell(1, y) * lines.side() + lines.cell(0, x)) as u32;
        let cells: Vec<u32> = xs.par_iter().zip(ys).map(cell).collect();
        let (original, cell_start) =
            tributary_network::buckets::sort(&cells, lines.side() * lines.side());
        Self { problem: problem.renumbered(&original), original, lines, cell_start }
    }

    /// The nodes that pass `keep` within a radius of `point`, in no order. The radius grows from
    /// `radius` until they are `enough` or it takes in everyone. `salt` varies a sample. `usable` is
    /// asked only for a window that is too full, and must list all that pass `keep`, in order.
    pub(super) fn search<'a>(
        &self,
        (point, radius): (&[f32], f32),
        salt: u32,
        usable: impl Fn() -> &'a [u32],
        keep: impl Fn(usize) -> bool,
        enough: impl Fn(&[Near]) -> bool,
    ) -> Vec<Near> {
        let mut radius = radius.max(self.lines.least_radius);
        let (mut found, mut squares) = (Vec::new(), Vec::new());
        loop {
            let runs = self.window(point, radius);
            let held: usize = runs.clone().map(|run| run.len()).sum();
            let everyone = held == self.problem.node_count();
            let limit = if everyone { f32::INFINITY } else { radius * radius };
            found.clear();
            if held <= SEARCH_BUDGET {
                for run in runs {
                    squares.resize(run.len(), 0.0);
                    let axes = &self.problem.points.axes;
                    vectorised(
                        #[inline(always)]
                        || squared_distances(axes, run.start, point, &mut squares),
                    );
                    let near = squares.iter().zip(run);
                    let inside = near.filter(|&(&square, node)| square <= limit && keep(node));
                    found.extend(inside.map(|(&square, node)| (square, node as u32)));
                }
            } else {
                let usable = usable();
                let before = |node: usize| usable.partition_point(|&it| (it as usize) < node);
                let runs = runs.filter(|run| !run.is_empty());
                let runs: Vec<_> =
                    runs.map(|run| &usable[before(run.start)..before(run.end)]).collect();
                let stride =
                    runs.iter().map(|run| run.len()).sum::<usize>().div_ceil(SEARCH_BUDGET).max(1);
                let sample = runs
                    .iter()
                    .flat_map(|run| run.iter().skip(salt as usize % stride).step_by(stride));
                let near = sample
                    .filter(|&&node| keep(node as usize))
                    .map(|&node| self.near(point, node as usize));
                found.extend(near.filter(|&(square, _)| square <= limit));
            }
            if everyone || enough(&found) {
                return found;
            }
            radius *= SEARCH_GROWTH;
        }
    }

    pub(super) fn near(&self, point: &[f32], node: usize) -> Near {
        let square = |(axis, at): (&Vec<f32>, &f32)| (axis[node] - at) * (axis[node] - at);
        (self.problem.points.axes.iter().zip(point).map(square).sum(), node as u32)
    }

    /// The nodes of all cells that touch the square of this radius around `point`.
    fn window(&self, point: &[f32], radius: f32) -> impl Iterator<Item = Range<usize>> + Clone {
        let [columns, rows] = [0, 1].map(|direction| {
            let at = point[self.lines.axes[direction]];
            self.lines.cell(direction, at - radius)..self.lines.cell(direction, at + radius) + 1
        });
        rows.map(move |row| {
            let start = |column: usize| self.cell_start[row * self.lines.side() + column] as usize;
            start(columns.start)..start(columns.end)
        })
    }
}

/// Keeps the `count` nearest, nearest first; of equally near nodes the lower number.
pub(super) fn keep_nearest(found: &mut Vec<Near>, count: usize) {
    let key = |&(square, node): &Near| u64::from(square.to_bits()) << 32 | u64::from(node);
    if found.len() > count {
        found.select_nth_unstable_by_key(count, key);
        found.truncate(count);
    }
    found.sort_unstable_by_key(key);
}
