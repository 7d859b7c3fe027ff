//! Lays boxes out in columns, from the sources on the left to the sinks on the right.
//!
//! It is Sugiyama's method: an arrow that spans several columns gets a waypoint in each, so that it
//! passes between the boxes and not behind them.

use tributary_model::{Edge, Graph};

use crate::tree::layered;

const COLUMN_GAP: f64 = 64.0;
const BOX_GAP: f64 = 10.0;
const SWEEPS: usize = 24;

/// An arrow between two boxes.
#[derive(Clone, Copy)]
pub(super) struct Arrow {
    pub(super) ends: [usize; 2],
    /// The room that it needs to pass.
    pub(super) breadth: f64,
    /// Whether it should point to the right. One that does not matter so much goes where it can.
    pub(super) leads: bool,
}

/// A box or a waypoint.
#[derive(Clone, Copy, Default)]
pub(super) struct Spot {
    /// Counted from the sinks.
    pub(super) column: usize,
    /// The left edge and the middle.
    pub(super) at: [f64; 2],
    pub(super) size: [f64; 2],
}

pub(super) struct Layout {
    /// The boxes, and then the waypoints. All of a column are equally wide.
    pub(super) spots: Vec<Spot>,
    /// The spots that each arrow passes, its ends included.
    pub(super) paths: Vec<Vec<usize>>,
    pub(super) size: [f64; 2],
}

impl Layout {
    pub(super) fn of(sizes: &[[f64; 2]], sinks: &[u32], arrows: &[Arrow]) -> Self {
        let spot = |(column, &size)| Spot { column, size, ..Spot::default() };
        let spots = columns(sizes.len(), sinks, arrows).into_iter().zip(sizes).map(spot).collect();
        let mut layout = Self { spots, paths: Vec::new(), size: [0.0; 2] };
        arrows.iter().for_each(|arrow| layout.add_path(arrow));
        let count = layout.spots.iter().map(|spot| spot.column + 1).max().unwrap_or(0);
        let mut columns = vec![Vec::new(); count];
        layout.spots.iter().enumerate().for_each(|(at, spot)| columns[spot.column].push(at));
        layout.spread_across(&columns);
        layout.spread_down(columns, arrows);
        layout
    }

    fn add_path(&mut self, arrow: &Arrow) {
        let [first, last] = arrow.ends.map(|end| self.spots[end].column);
        let mut path = vec![arrow.ends[0]];
        for step in 1..first.abs_diff(last) {
            let column = if first > last { first - step } else { first + step };
            path.push(self.spots.len());
            let size = [0.0, arrow.breadth - BOX_GAP / 2.0];
            self.spots.push(Spot { column, size, ..Spot::default() });
        }
        path.push(arrow.ends[1]);
        self.paths.push(path);
    }

    fn spread_across(&mut self, columns: &[Vec<usize>]) {
        let mut left = 0.0;
        for column in columns.iter().rev() {
            let width = column.iter().map(|&at| self.spots[at].size[0]).fold(0.0, f64::max);
            for &at in column {
                (self.spots[at].at[0], self.spots[at].size[0]) = (left, width);
            }
            self.size[0] = left + width;
            // Arrows that fan in from a tall column need room to be told apart.
            left += width + COLUMN_GAP + (4.0 * column.len() as f64).min(COLUMN_GAP * 2.0);
        }
    }

    /// Sweeps to and fro, and moves each spot toward the mean height of its neighbours.
    fn spread_down(&mut self, mut columns: Vec<Vec<usize>>, arrows: &[Arrow]) {
        let mut neighbours = vec![Vec::new(); self.spots.len()];
        for (path, arrow) in self.paths.iter().zip(arrows) {
            for pair in path.windows(2) {
                neighbours[pair[0]].push((pair[1], arrow.breadth));
                neighbours[pair[1]].push((pair[0], arrow.breadth));
            }
        }
        for sweep in 0..SWEEPS {
            let is_outward = sweep % 2 == 0;
            for step in 0..columns.len() {
                let column = if is_outward { step } else { columns.len() - 1 - step };
                let wish = |&at: &usize| {
                    let is_settled = |&&(other, _): &&(usize, f64)| {
                        let other = self.spots[other].column;
                        other != column && (other < column) == is_outward
                    };
                    let pulls = neighbours[at].iter().filter(is_settled);
                    let (sum, weight) = pulls.fold((0.0, 0.0), |(sum, all), &(other, weight)| {
                        (sum + weight * self.spots[other].at[1], all + weight)
                    });
                    (if weight > 0.0 { sum / weight } else { self.spots[at].at[1] }, at)
                };
                let mut wishes: Vec<(f64, usize)> = columns[column].iter().map(wish).collect();
                wishes.sort_by(|a, b| a.0.total_cmp(&b.0));
                columns[column] = wishes.iter().map(|wish| wish.1).collect();
                self.stack(&wishes);
            }
        }
        let edges = |side: f64| self.spots.iter().map(move |it| it.at[1] + side * it.size[1] / 2.0);
        let (top, bottom) =
            (edges(-1.0).fold(f64::MAX, f64::min), edges(1.0).fold(f64::MIN, f64::max));
        self.spots.iter_mut().for_each(|spot| spot.at[1] = (spot.at[1] - top).round());
        self.size[1] = (bottom - top).ceil();
    }

    /// Puts spots in this order without overlap, as near their wishes as can be, by pooling adjacent
    /// violators.
    fn stack(&mut self, wishes: &[(f64, usize)]) {
        let (mut offsets, mut filled) = (Vec::new(), 0.0);
        // Runs of spots that touch: the sum of the shifts that they wish for, and their number.
        let mut runs: Vec<(f64, usize)> = Vec::new();
        for &(wish, at) in wishes {
            let height = self.spots[at].size[1] + BOX_GAP;
            offsets.push(filled + height / 2.0);
            let mut run = (wish - filled - height / 2.0, 1);
            while let Some(above) = runs.pop_if(|it| it.0 / it.1 as f64 > run.0 / run.1 as f64) {
                run = (run.0 + above.0, run.1 + above.1);
            }
            runs.push(run);
            filled += height;
        }
        let shifts =
            runs.iter().flat_map(|&(sum, size)| std::iter::repeat_n(sum / size as f64, size));
        for ((&(_, at), offset), shift) in wishes.iter().zip(offsets).zip(shifts) {
            self.spots[at].at[1] = offset + shift;
        }
    }
}

/// Each box's column: as many as it is arrows from a sink, and further left where a leading arrow
/// would else not point to the right.
fn columns(count: usize, sinks: &[u32], arrows: &[Arrow]) -> Vec<usize> {
    let edge = |arrow: &Arrow| {
        let [from, to] = arrow.ends.map(|end| end as u32);
        Edge { from, to, latency_ms: 0.0, bandwidth_mbps: 0.0 }
    };
    let (_, mut column) =
        layered::rows(&Graph::new(count, arrows.iter().map(edge).collect()), sinks);
    // An arrow that would close a circle cannot lead. The broadest choose first.
    let mut leading: Vec<&Arrow> = arrows.iter().filter(|arrow| arrow.leads).collect();
    leading.sort_by(|a, b| b.breadth.total_cmp(&a.breadth));
    let mut senders = vec![Vec::new(); count];
    for &Arrow { ends: [from, to], .. } in leading {
        if !is_upstream(&senders, to, from) {
            senders[to].push(from);
        }
    }
    let mut due: Vec<usize> = (0..count).collect();
    while let Some(at) = due.pop() {
        for &sender in &senders[at] {
            if column[sender] <= column[at] {
                column[sender] = column[at] + 1;
                due.push(sender);
            }
        }
    }
    column
}

fn is_upstream(senders: &[Vec<usize>], wanted: usize, of: usize) -> bool {
    let (mut is_seen, mut due) = (vec![false; senders.len()], vec![of]);
    while let Some(at) = due.pop() {
        if !std::mem::replace(&mut is_seen[at], true) {
            due.extend(&senders[at]);
        }
    }
    is_seen[wanted]
}
