//! The limit on the work that the planner spends on one job.

use std::cell::Cell;

/// The steps that one job may spend on improving a valid plan, and that all jobs may together.
/// A step is about one hop reserved or searched. No clock is read, so plans are reproducible.
const STEPS_PER_JOB: usize = 400_000;
const STEPS_IN_ALL: usize = 20_000_000;

/// The steps that one job may spend, and those that it has spent.
pub(crate) struct Budget {
    pub(crate) total: usize,
    spent: Cell<usize>,
}

impl Budget {
    pub(crate) fn for_one_of(jobs: usize) -> Self {
        Self::of(STEPS_PER_JOB.min(STEPS_IN_ALL / jobs.max(1)))
    }

    pub(crate) fn of(total: usize) -> Self {
        Self { total, spent: Cell::new(0) }
    }

    #[inline]
    pub(crate) fn spend(&self, steps: usize) {
        self.spent.set(self.spent.get() + steps);
    }

    pub(crate) fn spent(&self) -> usize {
        self.spent.get()
    }

    pub(crate) fn affords(&self, steps: usize) -> bool {
        self.spent.get() + steps <= self.total
    }
}
