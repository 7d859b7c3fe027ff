//! Latencies between a piece's members, in the form that is quickest to look up.

use rayon::prelude::*;
use tributary_network::points::Points;

pub(super) trait Latency: Clone + Sync {
    fn between(&self, child: u32, parent: u32) -> f32;

    /// Sets `out` to the latencies from `child` to every member.
    fn row(&self, child: u32, out: &mut [f32]);
}

/// Up to three coordinates and a height, side by side in one cache line.
#[derive(Clone)]
pub(super) struct Packed(Vec<[f32; 4]>);

impl Packed {
    pub(super) fn of(points: &Points) -> Option<Self> {
        let pack = |member| {
            let mut point = [0.0, 0.0, 0.0, points.height(member)];
            points.read(member, &mut point[..3]);
            point
        };
        (points.axes.len() <= 3 && points.is_flat())
            .then(|| Self((0..points.axes[0].len()).map(pack).collect()))
    }
}

impl Latency for Packed {
    #[inline(always)]
    fn between(&self, child: u32, parent: u32) -> f32 {
        apart(self.0[child as usize], self.0[parent as usize])
    }

    #[inline(always)]
    fn row(&self, child: u32, out: &mut [f32]) {
        let from = self.0[child as usize];
        for (latency, &to) in out.iter_mut().zip(&self.0) {
            *latency = apart(from, to);
        }
    }
}

#[inline(always)]
fn apart(a: [f32; 4], b: [f32; 4]) -> f32 {
    let [x, y, z] = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
    (x * x + y * y + z * z).sqrt() + (a[3] + b[3])
}

/// Every pair, a row per child.
#[derive(Clone)]
pub(super) struct Table {
    members: usize,
    cells: Vec<f32>,
}

impl Table {
    pub(super) fn of(points: &Points) -> Self {
        let members = points.axes[0].len();
        let mut cells = vec![0.0; members * members];
        if points.priced.is_some() {
            cells.par_chunks_mut(members).enumerate().for_each(|(child, row)| {
                (0..members).for_each(|parent| row[parent] = points.latency(child, parent));
            });
            return Self { members, cells };
        }
        let mut point = vec![0.0; points.axes.len()];
        tributary_network::simd::vectorised(|| {
            for (child, row) in cells.chunks_mut(members).enumerate() {
                points.read(child, &mut point);
                points.latencies_from(&point, row);
                row.iter_mut().for_each(|cell| *cell += points.height(child));
            }
        });
        Self { members, cells }
    }
}

impl Latency for Table {
    #[inline(always)]
    fn between(&self, child: u32, parent: u32) -> f32 {
        self.cells[child as usize * self.members + parent as usize]
    }

    #[inline(always)]
    fn row(&self, child: u32, out: &mut [f32]) {
        out.copy_from_slice(&self.cells[child as usize * self.members..][..self.members]);
    }
}
