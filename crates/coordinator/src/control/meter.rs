//! Rates, from counts that only grow and the clock of the worker that counted.

use std::collections::BTreeMap;

#[derive(Clone)]
struct Sample<K> {
    uptime_ms: u64,
    counts: BTreeMap<K, u64>,
}

/// Each rate is a mean over the last one to two spans.
pub(super) struct Meter<K, const SPAN_MS: u64 = 2000>(Option<[Sample<K>; 3]>);

impl<K, const SPAN_MS: u64> Default for Meter<K, SPAN_MS> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: Clone + Ord, const SPAN_MS: u64> Meter<K, SPAN_MS> {
    /// Over less time, a single batch would make a wild rate.
    const SHORTEST_MS: u64 = 400;

    pub(super) fn add(&mut self, uptime_ms: u64, counts: impl IntoIterator<Item = (K, u64)>) {
        let sample = Sample { uptime_ms, counts: counts.into_iter().collect() };
        let [older, newer, latest] =
            self.0.get_or_insert_with(|| std::array::from_fn(|_| sample.clone()));
        if uptime_ms.saturating_sub(newer.uptime_ms) >= SPAN_MS {
            *older = std::mem::replace(newer, sample.clone());
        }
        *latest = sample;
    }

    pub(super) fn per_second(&self, key: &K) -> Option<f64> {
        let [older, _, latest] = self.0.as_ref()?;
        let ms = latest.uptime_ms.saturating_sub(older.uptime_ms);
        let growth = latest.counts.get(key)?.saturating_sub(*older.counts.get(key).unwrap_or(&0));
        (ms >= Self::SHORTEST_MS).then(|| growth as f64 * 1000.0 / ms as f64)
    }
}
