//! `RMS`, the root mean square, by which vibration and alternating current are measured.

use super::Fold;

/// The state is the count, and the sum of the squares.
pub(crate) static FOLD: Fold = Fold {
    start: &[0.0, 0.0],
    update: |state, value| (state[0], state[1]) = (state[0] + 1.0, state[1] + value * value),
    merge: |state, other| state.iter_mut().zip(other).for_each(|(sum, more)| *sum += more),
    finish: |state| (state[0] > 0.0).then(|| (state[1] / state[0]).sqrt()),
};
