//! Loops over columns, written so that the compiler vectorises them.
//!
//! Call them inside [`vectorised`], which picks the widest instructions of this processor at run
//! time. No operation is fused or reordered, so every width gives the same bits.

/// Runs `work`, and all that is inlined into it, with the best vector instructions available.
#[inline(always)]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Sets `out[i]` to the squared distance from `point` to entry `start + i` of the columns.
#[inline(always)]
pub fn squared_distances(axes: &[Vec<f32>], start: usize, point: &[f32], out: &mut [f32]) {
    if let ([xs, ys], &[x, y]) = (axes, point) {
        for ((sum, a), b) in out.iter_mut().zip(&xs[start..]).zip(&ys[start..]) {
            *sum = (a - x) * (a - x) + (b - y) * (b - y);
        }
        return;
    }
    out.fill(0.0);
    for (axis, &at) in axes.iter().zip(point) {
        for (sum, value) in out.iter_mut().zip(&axis[start..]) {
            *sum += (value - at) * (value - at);
        }
    }
}

/// The position of the first least value, unless all are infinite. No value may be negative.
#[inline(always)]
pub fn least(values: &[f32]) -> Option<usize> {
    // Such floats order as their bits do, and a minimum of integers may be vectorised.
    let best = values.iter().fold(u32::MAX, |best, value| best.min(value.to_bits()));
    let at = |(index, value): (usize, &f32)| {
        if value.to_bits() == best { index as u32 } else { u32::MAX }
    };
    let first = values.iter().enumerate().map(at).fold(u32::MAX, u32::min);
    (best < f32::INFINITY.to_bits()).then_some(first as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_of_equal_minima_wins() {
        let mut values = vec![3.0; 100];
        (values[41], values[77]) = (0.5, 0.5);
        assert_eq!(vectorised(|| least(&values)), Some(41));
        assert_eq!(least(&[f32::INFINITY]), None);
        assert_eq!(least(&[]), None);
    }
}
