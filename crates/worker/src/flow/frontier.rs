//! The watermark of an operator that reads many origins.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tributary_protocol::Origin;

pub(crate) struct Frontier {
    expected: usize,
    watermarks: HashMap<Origin, u64>,
    /// How many origins stand at each watermark.
    standing: BTreeMap<u64, usize>,
    /// For each watermark, when the last source that has left it did so.
    left_us: BTreeMap<u64, u64>,
}

impl Frontier {
    pub(crate) fn new(origins: u32) -> Self {
        let expected = origins as usize;
        let (watermarks, left_us) = Default::default();
        Self { expected, watermarks, standing: BTreeMap::from([(0, expected)]), left_us }
    }

    /// False if that is one origin more than the plan has.
    pub(crate) fn advance(&mut self, origin: Origin, watermark: u64, sent_us: u64) -> bool {
        let known = self.watermarks.entry(origin).or_default();
        let before = std::mem::replace(known, watermark.max(*known));
        if self.watermarks.len() > self.expected {
            return false;
        }
        if watermark > before {
            *self.standing.entry(watermark).or_default() += 1;
            match self.standing.get_mut(&before) {
                Some(count) if *count > 1 => *count -= 1,
                _ => drop(self.standing.remove(&before)),
            }
            let left_us = self.left_us.entry(before).or_default();
            *left_us = sent_us.max(*left_us);
        }
        true
    }

    pub(crate) fn watermark_of(&self, origin: Origin) -> u64 {
        self.watermarks.get(&origin).copied().unwrap_or(0)
    }

    /// The lowest of all.
    pub(crate) fn watermark(&self) -> u64 {
        self.standing.keys().next().copied().unwrap_or(0)
    }

    /// When the last source passed what the watermark has passed since this was last asked.
    pub(crate) fn take_closing_us(&mut self) -> Option<u64> {
        let later = self.left_us.split_off(&self.watermark());
        std::mem::replace(&mut self.left_us, later).into_values().max()
    }
}
