//! Sweeps over many labels: on all cores, in single precision, with a label in each vector lane.
//!
//! The labels of a batch see each other where they were before it, so the result depends neither on the
//! threads nor on the vectors' width. The moves are those of `vivaldi.rs` and `loss.rs`.

// Plain loops throughout: a closure that is not inlined would lose the vector instructions.
#![allow(clippy::needless_range_loop)]

use std::hint::black_box;
use std::ops::Range;

use rayon::prelude::*;

use super::layout::Layout;
use super::loss::{DAMPING, Model};
use super::springs::{Spring, Springs};
use super::sweeps::{OVER_RELAXATION, Sweep};
use super::vivaldi::{self, ERROR_GAIN, ERROR_RANGE};
use crate::simd::vectorised;

/// The labels move in this many batches.
pub const BATCHES: usize = 32;
/// A step looks at an even sample of a label with more springs, such as a landmark that all ping.
pub const MOST_SPRINGS: usize = 512;

const LANES: usize = 16;
type Lanes = [f32; LANES];
const ZEROS: Lanes = [0.0; LANES];
/// The latency in a lane whose label has no further spring.
const ABSENT: f32 = -1.0;

#[inline(always)]
fn lanes(mut value: impl FnMut(usize) -> f32) -> Lanes {
    let mut lanes = ZEROS;
    for (lane, out) in lanes.iter_mut().enumerate() {
        *out = value(lane);
    }
    lanes
}

/// One instruction, where `f32::max` takes three to allow for NaN.
#[inline(always)]
fn max(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
fn min(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

pub(super) fn sweep(layout: &mut Layout, springs: &Springs, sweep: Sweep) {
    let (width, labels) = (layout.model.dimensions + 2, springs.label_count());
    let (size, mut moved) = (labels.div_ceil(BATCHES), Vec::new());
    for batch in (0..labels).step_by(size).map(|first| first..labels.min(first + size)) {
        let cells = batch.start * width..batch.end * width;
        layout.rows[cells.clone()].clone_into(&mut moved);
        let turn = Turn { layout, springs, sweep, batch };
        let blocks = moved.par_chunks_mut(LANES * width).enumerate().with_min_len(16);
        blocks.for_each_init(Room::default, |room, (block, rows)| {
            let first = turn.batch.start + block * LANES;
            // With a constant size the loops unroll, and the sums stay in registers.
            vectorised(
                #[inline(always)]
                || match turn.layout.model.dimensions {
                    2 => turn.take(2, first, rows, &mut room.peers, &mut [ZEROS; scratch(2)]),
                    3 => turn.take(3, first, rows, &mut room.peers, &mut [ZEROS; scratch(3)]),
                    axes => {
                        room.scratch.clear();
                        room.scratch.resize(scratch(axes), ZEROS);
                        turn.take(axes, first, rows, &mut room.peers, &mut room.scratch);
                    }
                },
            );
        });
        layout.rows[cells].copy_from_slice(&moved);
    }
}

#[derive(Default)]
struct Room {
    peers: Vec<Lanes>,
    scratch: Vec<Lanes>,
}

/// Room for the labels' rows, their slopes, and their normal equations.
const fn scratch(axes: usize) -> usize {
    (axes + 2) + (axes + 1) + (axes + 1) * (axes + 2)
}

/// One batch's turn in a sweep.
struct Turn<'a> {
    layout: &'a Layout,
    springs: &'a Springs,
    sweep: Sweep,
    batch: Range<usize>,
}

impl Turn<'_> {
    /// Moves the labels from `first` on, which have these rows.
    #[inline(always)]
    fn take(
        &self,
        axes: usize,
        first: usize,
        rows: &mut [f32],
        peers: &mut Vec<Lanes>,
        scratch: &mut [Lanes],
    ) {
        let (width, model) = (axes + 2, &self.layout.model);
        let (own, scratch) = scratch.split_at_mut(width);
        let (mut springs, mut stride) = ([&[][..]; LANES], ZEROS);
        for (lane, row) in rows.chunks_exact(width).enumerate().take(LANES) {
            for at in 0..width {
                own[at][lane] = row[at];
            }
            springs[lane] = match self.sweep {
                // Labels with one turn read one part of the layout, which stays in the cache.
                Sweep::Vivaldi { round, .. } => {
                    let turn = 4 * self.batch.start / self.springs.label_count() + round;
                    vivaldi::samples(self.springs, first + lane, turn)
                }
                Sweep::Descent { .. } => self.springs.at(first + lane),
            };
        }
        self.prefetch(width, &springs);
        let peers = self.gather(width, &springs, peers, &mut stride);
        match self.sweep {
            Sweep::Vivaldi { gain, .. } => {
                for peer in peers.chunks_exact(width + 1) {
                    sample(axes, model, gain as f32, own, peer);
                }
            }
            Sweep::Descent { tolerance } => {
                step(axes, model, (tolerance as f32, stride), own, peers, scratch)
            }
        }
        for (lane, row) in rows.chunks_exact_mut(width).enumerate().take(LANES) {
            if !springs[lane].is_empty() {
                for at in 0..width {
                    row[at] = own[at][lane];
                }
            }
        }
    }

    /// Touches the peers' rows. In so tight a loop the cache misses overlap.
    #[inline(never)]
    fn prefetch(&self, width: usize, springs: &[&[Spring]; LANES]) {
        let (mut cells, mut count) = ([0; 64 * LANES], 0);
        for own in springs {
            for (cell, spring) in cells[count..][..64].iter_mut().zip(*own) {
                *cell = spring.peer;
            }
            count += own.len().min(64);
        }
        let rows = &self.layout.rows[..];
        black_box(
            cells[..count]
                .iter()
                .fold(0, |bits, &peer| bits ^ rows[peer as usize * width].to_bits()),
        );
    }

    /// For each turn of the lanes: the peers' rows, and then the latencies.
    #[inline(always)]
    fn gather<'a>(
        &self,
        width: usize,
        springs: &[&[Spring]; LANES],
        peers: &'a mut Vec<Lanes>,
        stride: &mut Lanes,
    ) -> &'a [Lanes] {
        let turns = springs.iter().fold(0, |most, own| own.len().max(most)).min(MOST_SPRINGS);
        peers.resize(peers.len().max(turns * (width + 1)), ZEROS);
        let peers = &mut peers[..turns * (width + 1)];
        for peer in peers.chunks_exact_mut(width + 1) {
            peer[width] = [ABSENT; LANES];
        }
        let (rows, Range { start, end }) = (&self.layout.rows[..], self.batch.clone());
        for (lane, own) in springs.iter().enumerate() {
            let (every, mut moving) = (own.len().div_ceil(MOST_SPRINGS).max(1), 0);
            for (peer, spring) in peers.chunks_exact_mut(width + 1).zip(own.iter().step_by(every)) {
                let row = &rows[spring.peer as usize * width..][..width];
                for at in 0..width {
                    peer[at][lane] = row[at];
                }
                peer[width][lane] = spring.rest_ms;
                moving += usize::from((spring.peer as usize).wrapping_sub(start) < end - start);
            }
            // A peer that moves at the same time corrects the same error, so both must step shorter.
            let share = (moving * every) as f32 / own.len().max(1) as f32;
            stride[lane] = OVER_RELAXATION as f32 / (1.0 + 2.0 * share);
        }
        peers
    }
}

#[inline(always)]
fn distances(axes: usize, own: &[Lanes], peer: &[Lanes]) -> Lanes {
    let mut squares = ZEROS;
    for axis in 0..axes {
        squares =
            lanes(|i| squares[i] + (own[axis][i] - peer[axis][i]) * (own[axis][i] - peer[axis][i]));
    }
    lanes(|i| squares[i].sqrt())
}

/// [`vivaldi::update`].
#[inline(always)]
fn sample(axes: usize, model: &Model, gain: f32, own: &mut [Lanes], peer: &[Lanes]) {
    let (floor, least) = (model.floor_ms as f32, model.least_vivaldi_height_ms() as f32);
    let (height, error, ms) = (own[axes], own[axes + 1], peer[axes + 2]);
    let distance = distances(axes, own, peer);
    let predicted = lanes(|i| distance[i] + height[i] + peer[axes][i]);
    let trust =
        lanes(|i| if ms[i] < 0.0 { 0.0 } else { error[i] / (error[i] + peer[axes + 1][i]) });
    own[axes + 1] = lanes(|i| {
        let sample_error = (predicted[i] - ms[i]).abs() / (max(ms[i], 0.0) + floor);
        let next = error[i] + ERROR_GAIN as f32 * trust[i] * (sample_error - error[i]);
        min(max(next, ERROR_RANGE.0 as f32), ERROR_RANGE.1 as f32)
    });
    let stretch = lanes(|i| {
        min(gain * trust[i], 1.0) * (ms[i] - predicted[i]) / max(predicted[i], 1e-6 * floor)
    });
    for axis in 0..axes {
        own[axis] = lanes(|i| own[axis][i] + stretch[i] * (own[axis][i] - peer[axis][i]));
    }
    own[axes] = lanes(|i| max(height[i] + stretch[i] * (height[i] + peer[axes][i]), least));
}

/// [`Model::step`]. `scratch` is zeros.
///
/// An error is relative to the mean of measurement and prediction here. Relative to the measurement, the
/// low ones weigh more, and so many springs average their noise so well that this bias would show.
#[inline(always)]
fn step(
    axes: usize,
    model: &Model,
    (tolerance, stride): (f32, Lanes),
    own: &mut [Lanes],
    peers: &[Lanes],
    scratch: &mut [Lanes],
) {
    let (floor, size, mut bend) = (model.floor_ms as f32, axes + 1, ZEROS);
    let (mut misfit, mut count) = (ZEROS, ZEROS);
    let (slope, system) = scratch.split_at_mut(size);
    let at = |row: usize, column: usize| row * (size + 1) + column;
    for peer in peers.chunks_exact(axes + 3) {
        let (distance, ms) = (distances(axes, own, peer), peer[axes + 2]);
        let curvature = lanes(|i| 1.0 / max(distance[i], 1e-3 * floor));
        for axis in 0..axes {
            slope[axis] = lanes(|i| (own[axis][i] - peer[axis][i]) * curvature[i]);
        }
        slope[axes] = [1.0; LANES];
        let error = lanes(|i| ms[i] - distance[i] - own[axes][i] - peer[axes][i]);
        let scale = lanes(|i| tolerance * (ms[i] - 0.5 * error[i] + floor));
        let weight = lanes(|i| {
            if ms[i] < 0.0 { 0.0 } else { 1.0 / (scale[i] * scale[i] + error[i] * error[i]) }
        });
        misfit = lanes(|i| misfit[i] + weight[i] * error[i] * error[i]);
        count = lanes(|i| count[i] + if ms[i] < 0.0 { 0.0 } else { 1.0 });
        bend = lanes(|i| bend[i] + weight[i] * max(-error[i], 0.0) * curvature[i]);
        for row in 0..size {
            let weighted = lanes(|i| weight[i] * slope[row][i]);
            for column in row..=size {
                let (factor, sum) =
                    (if column < size { slope[column] } else { error }, system[at(row, column)]);
                system[at(row, column)] = lanes(|i| sum[i] + weighted[i] * factor[i]);
            }
        }
    }
    own[axes + 1] =
        lanes(|i| min(max(misfit[i] / count[i], ERROR_RANGE.0 as f32), ERROR_RANGE.1 as f32));
    let damping = lanes(|i| DAMPING as f32 * system[at(axes, axes)][i]);
    for row in 0..size {
        let (sum, bend) = (system[at(row, row)], if row < axes { bend } else { ZEROS });
        system[at(row, row)] = lanes(|i| sum[i] + damping[i] + bend[i]);
    }
    for pivot in 0..size {
        for row in pivot + 1..size {
            let factor = lanes(|i| system[at(pivot, row)][i] / system[at(pivot, pivot)][i]);
            for column in row..=size {
                system[at(row, column)] = lanes(|i| {
                    system[at(row, column)][i] - factor[i] * system[at(pivot, column)][i]
                });
            }
        }
    }
    for row in (0..size).rev() {
        let mut rest = system[at(row, size)];
        for known in row + 1..size {
            rest = lanes(|i| rest[i] - system[at(row, known)][i] * system[at(known, size)][i]);
        }
        let mut change = lanes(|i| rest[i] / system[at(row, row)][i]);
        if row == axes {
            change =
                lanes(
                    |i| if model.height { max(change[i], -own[axes][i] / stride[i]) } else { 0.0 },
                );
        }
        system[at(row, size)] = change;
        own[row] = lanes(|i| own[row][i] + stride[i] * change[i]);
    }
    own[axes] = lanes(|i| max(own[axes][i], 0.0));
}
