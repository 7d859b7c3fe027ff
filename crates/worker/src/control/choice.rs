//! Which of several coordinators a worker asks next.

use std::time::{Duration, Instant};

/// One that has not answered in time is passed over for so long, unless all are.
const SHUNNED: Duration = Duration::from_secs(15);

pub(super) struct Choice {
    /// Each URL, and when it last let the worker wait in vain.
    all: Vec<(String, Option<Instant>)>,
    current: usize,
    /// The highest fence that an answer has had.
    fence: u64,
}

impl Choice {
    pub(super) fn among(urls: Vec<String>) -> Self {
        Self { all: urls.into_iter().map(|url| (url, None)).collect(), current: 0, fence: 0 }
    }

    pub(super) fn url(&self) -> &str {
        &self.all[self.current].0
    }

    fn is_shunned(&self, at: usize) -> bool {
        self.all[at].1.is_some_and(|since| since.elapsed() < SHUNNED)
    }

    /// Whether another is worth asking, if this one is slow.
    pub(super) fn has_another(&self) -> bool {
        (0..self.all.len()).any(|at| at != self.current && !self.is_shunned(at))
    }

    pub(super) fn move_on(&mut self, has_waited: bool) {
        self.all[self.current].1 = has_waited.then(Instant::now);
        let mut next = (1..=self.all.len()).map(|step| (self.current + step) % self.all.len());
        self.current = next.clone().find(|&at| !self.is_shunned(at)).or(next.next()).unwrap_or(0);
    }

    /// Whether an answer may be obeyed. A coordinator with a catalog of its own has the fence 0.
    pub(super) fn admits(&mut self, fence: u64) -> bool {
        self.fence = self.fence.max(fence);
        fence == 0 || fence == self.fence
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frozen_leader_is_passed_over_and_its_late_orders_are_refused() {
        let mut choice = Choice::among(["a", "b", "c"].map(String::from).into());
        assert!(choice.admits(7));
        let asked = [true, false, false, false].map(|has_waited| {
            choice.move_on(has_waited);
            choice.url().to_owned()
        });
        assert_eq!(asked, ["b", "c", "b", "c"]);
        assert_eq!([8, 7, 8, 0].map(|fence| choice.admits(fence)), [true, false, true, true]);
    }
}
