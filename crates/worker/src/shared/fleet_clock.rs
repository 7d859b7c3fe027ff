//! The time on which the fleet agrees: the median of the coordinator's and the workers' clocks.

use std::sync::Mutex;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::lock;
use crate::chunk::now_us;

/// A smaller difference may be the network's, so the worker's own clock counts as right.
const TOLERANCE_MS: u64 = 1000;

/// It goes on by the monotonic clock, so a step of the worker's own shows at once.
#[derive(Default)]
pub(crate) struct FleetClock(Mutex<Option<Reading>>);

struct Reading {
    at: Instant,
    fleet_ms: u64,
    doubt_ms: u64,
}

/// A time by the worker's own clock, and how far ahead that was.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Moment {
    pub(crate) own_ms: u64,
    /// None until the coordinator has answered.
    pub(crate) skew_ms: Option<i64>,
}

impl FleetClock {
    pub(crate) fn set(&self, fleet_ms: u64, doubt_ms: u64) {
        *lock(&self.0) = Some(Reading { at: Instant::now(), fleet_ms, doubt_ms });
    }

    pub(crate) fn now(&self) -> Moment {
        let own_ms = now_us() / 1000;
        let skew_ms = lock(&self.0).as_ref().map(|it| {
            let skew_ms =
                own_ms.wrapping_sub(it.fleet_ms + it.at.elapsed().as_millis() as u64) as i64;
            if skew_ms.unsigned_abs() > TOLERANCE_MS + it.doubt_ms { skew_ms } else { 0 }
        });
        Moment { own_ms, skew_ms }
    }
}

impl Moment {
    pub(crate) fn fleet_ms(self) -> u64 {
        self.own_ms.saturating_sub_signed(self.skew_ms.unwrap_or(0))
    }

    /// By whichever of the two clocks is ahead.
    pub(crate) fn latest_ms(self) -> u64 {
        self.own_ms.max(self.fleet_ms())
    }
}
