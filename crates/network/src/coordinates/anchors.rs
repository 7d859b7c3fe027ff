//! The fixed points that one point is fitted to, laid out for vector instructions.

/// How many anchors are worked on at once. Sums run per lane, so every processor gives the same bits.
pub(super) const LANES: usize = 8;
pub(super) type Lanes = [f64; LANES];

/// Fills the last block up. At this latency an anchor weighs nothing, and its square is finite.
const PADDING_MS: f64 = 1e120;

/// Blocks of anchors. Each has a row per axis, one of heights, and one of measured latencies.
#[derive(Default)]
pub(super) struct Anchors {
    pub(super) rows: Vec<Lanes>,
    width: usize,
    count: usize,
}

impl Anchors {
    /// Replaces the anchors. Each comes as its latency, and its coordinates followed by its height.
    #[inline(always)]
    pub(super) fn fill<P: IntoIterator<Item = f64>>(
        &mut self,
        dimensions: usize,
        anchors: impl ExactSizeIterator<Item = (f64, P)>,
    ) {
        let width = dimensions + 2;
        (self.width, self.count) = (width, anchors.len());
        self.rows.resize(self.count.div_ceil(LANES) * width, [0.0; LANES]);
        if let Some(last) = self.rows.rchunks_exact_mut(width).next() {
            last.fill([0.0; LANES]);
            last[width - 1] = [PADDING_MS; LANES];
        }
        for (at, (ms, point)) in anchors.enumerate() {
            let block = &mut self.rows[at / LANES * width..][..width];
            for (row, value) in block[..width - 1].iter_mut().zip(point) {
                row[at % LANES] = value;
            }
            block[width - 1][at % LANES] = ms;
        }
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// An anchor's coordinate on an axis. One past the last axis lies its height.
    pub(super) fn coordinate(&self, anchor: usize, axis: usize) -> f64 {
        self.rows[anchor / LANES * self.width + axis][anchor % LANES]
    }

    /// What an anchor's height leaves of its latency.
    pub(super) fn reach_ms(&self, anchor: usize) -> f64 {
        (self.coordinate(anchor, self.width - 1) - self.coordinate(anchor, self.width - 2)).max(0.0)
    }
}

/// One value per lane. Unlike `array::from_fn`, this is sure to be inlined into vectorised code.
#[inline(always)]
pub(super) fn lanes(mut value: impl FnMut(usize) -> f64) -> Lanes {
    let mut lanes = [0.0; LANES];
    for (lane, out) in lanes.iter_mut().enumerate() {
        *out = value(lane);
    }
    lanes
}
