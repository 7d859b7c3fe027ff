//! The innermost loop of `wedge` and NEMO-SGD: through which parent a stream reaches the sink soonest.
//!
//! It names its vector instructions, because the compiler's own choice takes twice as long.

use pulp::{Arch, Simd, WithSimd};

/// The floats in the widest vector. Columns are padded to a multiple with parents without room.
pub(crate) const LANES: usize = 16;

const LANE_NUMBERS: [f32; LANES] = {
    let (mut numbers, mut lane) = ([0.0; LANES], 0);
    while lane < LANES {
        numbers[lane] = lane as f32;
        lane += 1;
    }
    numbers
};

/// A stream in the plane, and up to 2²⁴ parents that it might go to.
pub(crate) struct Choice<'a> {
    pub(crate) point: [f32; 2],
    /// The room that it needs; above 0.
    pub(crate) send: u32,
    /// How many parents there are before the padding.
    pub(crate) count: usize,
    pub(crate) axes: [&'a [f32]; 2],
    /// From each parent to the sink.
    pub(crate) onward_ms: &'a [f32],
    pub(crate) room: &'a [u32],
    /// Each parent's depth, and the first that is too deep, if one is.
    pub(crate) depths: Option<(&'a [u32], u32)>,
}

impl Choice<'_> {
    /// The first of the best parents that fit, and the latency through it.
    #[inline(always)]
    pub(crate) fn soonest(&self) -> Option<(usize, f32)> {
        Arch::new().dispatch(self)
    }
}

impl WithSimd for &Choice<'_> {
    type Output = Option<(usize, f32)>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let vectors = self.count.div_ceil(S::F32_LANES);
        let [xs, ys, onward_ms] = [self.axes[0], self.axes[1], self.onward_ms]
            .map(|it| &S::as_simd_f32s(it).0[..vectors]);
        let room = &S::as_simd_u32s(self.room).0[..vectors];
        let (x, y) = (simd.splat_f32s(self.point[0]), simd.splat_f32s(self.point[1]));
        let (send, never) = (simd.splat_u32s(self.send), simd.splat_f32s(f32::INFINITY));
        let (mut best, mut found, mut numbers) =
            (never, never, S::as_simd_f32s(&LANE_NUMBERS).0[0]);
        for at in 0..vectors {
            let (across, along) = (simd.sub_f32s(xs[at], x), simd.sub_f32s(ys[at], y));
            let square = simd.add_f32s(simd.mul_f32s(across, across), simd.mul_f32s(along, along));
            let via = simd.add_f32s(simd.sqrt_f32s(square), onward_ms[at]);
            let mut fits = simd.greater_than_or_equal_u32s(room[at], send);
            if let Some((depths, too_deep)) = self.depths {
                let depths = S::as_simd_u32s(depths).0[at];
                fits = simd.and_m32s(fits, simd.less_than_u32s(depths, simd.splat_u32s(too_deep)));
            }
            let via = simd.select_f32s(fits, via, never);
            found = simd.select_f32s(simd.less_than_f32s(via, best), numbers, found);
            best = simd.min_f32s(best, via);
            numbers = simd.add_f32s(numbers, simd.splat_f32s(S::F32_LANES as f32));
        }
        let soonest = simd.reduce_min_f32s(best);
        let is_soonest = simd.equal_f32s(best, simd.splat_f32s(soonest));
        let at = simd.reduce_min_f32s(simd.select_f32s(is_soonest, found, never));
        (soonest < f32::INFINITY).then_some((at as u32 as usize, soonest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_picks_the_first_of_the_best_that_fit() {
        let (mut xs, mut room, mut depths) = ([9.0; 48], [5; 48], [0; 48]);
        [2, 7, 21, 29, 37].into_iter().for_each(|at| xs[at] = 3.0);
        (room[2], depths[7]) = (4, 3);
        room[40..].fill(0);
        for (send, depths, expected) in [
            (4, None, Some((2, 6.0))),
            (5, None, Some((7, 6.0))),
            (5, Some((&depths[..], 3)), Some((21, 6.0))),
            (6, None, None),
        ] {
            let (axes, onward_ms) = ([&xs[..], &[4.0; 48]], &[1.0; 48]);
            let choice =
                Choice { point: [0.0; 2], send, count: 40, axes, onward_ms, room: &room, depths };
            assert_eq!(choice.soonest(), expected);
            assert_eq!(choice.with_simd(pulp::Scalar::new()), expected);
        }
    }
}
