//! Hold-downs: what was taken out of use returns once it has been healthy for a time that doubles.

use std::collections::BTreeMap;

use super::{Ms, doubled};

/// After so many first hold-downs in use, earlier failures are forgotten.
const MEMORY: Ms = 300;

#[derive(Default)]
struct Case {
    repeats: u32,
    well_since: Option<Ms>,
    back_since: Option<Ms>,
}

#[derive(Default)]
pub(super) struct Probation<K>(BTreeMap<K, Case>);

impl<K: Clone + Ord> Probation<K> {
    /// Its next hold-down is as short as the first.
    pub(super) fn pardon(&mut self, key: &K) {
        self.0.get_mut(key).into_iter().for_each(|case| case.repeats = 0);
    }

    /// Takes all that is out of use, each with whether it is healthy now, and returns what may return.
    pub(super) fn review(&mut self, out: &BTreeMap<&K, bool>, now: Ms, first: Ms) -> Vec<K> {
        self.0.retain(|key, case| {
            out.contains_key(key) || now - *case.back_since.get_or_insert(now) < MEMORY * first
        });
        let mut served = Vec::new();
        for (&key, &is_well) in out {
            let case = self.0.entry(key.clone()).or_default();
            if case.back_since.is_some() {
                *case = Case { repeats: case.repeats + 1, ..Case::default() };
            }
            case.well_since = is_well.then(|| case.well_since.unwrap_or(now));
            if case.well_since.is_some_and(|since| now - since >= doubled(first, case.repeats)) {
                served.push(key.clone());
            }
        }
        served
    }
}
