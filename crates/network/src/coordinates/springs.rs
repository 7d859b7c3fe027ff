//! Which pairs the coordinates are fitted to.

use rand::RngExt;

use super::pairs::Pairs;
use super::{Random, Suspect, quantile};
use crate::disjoint_sets::Groups;

/// The share of the pairs that is held out when too few are unseen, and the most that is needed.
const HELD_OUT_SHARE: f64 = 0.1;
const MOST_HELD_OUT: f64 = 50_000.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Unseen,
    Used,
    /// Unseen until the accuracy is known, and used from then on.
    HeldOut,
}

/// The role of each of the pairs.
pub(super) struct Selection(pub(super) Vec<Role>);

impl Selection {
    /// Lets each label draw this many of its pairs.
    pub(super) fn draw(pairs: &Pairs, neighbours: usize, random: &mut Random) -> Self {
        if pairs.degrees.iter().all(|&degree| degree as usize <= neighbours) {
            return Self(vec![Role::Used; pairs.count()]);
        }
        let mut selection = Self(vec![Role::Unseen; pairs.count()]);
        selection.add(pairs, vec![neighbours; pairs.label_count()], random);
        selection.bridge(pairs);
        selection
    }

    /// Lets each suspect draw again from what is trusted, since it may have drawn little else than
    /// false cells.
    pub(super) fn top_up(
        &mut self,
        pairs: &Pairs,
        suspects: &[Suspect],
        neighbours: usize,
        random: &mut Random,
    ) {
        if !suspects.is_empty() {
            let mut wanted = vec![0; pairs.label_count()];
            suspects.iter().for_each(|suspect| wanted[suspect.label as usize] = neighbours);
            self.add(pairs, wanted, random);
        }
    }

    /// Selection sampling: a label takes a pair with the probability `wanted / left`.
    fn add(&mut self, pairs: &Pairs, mut wanted: Vec<usize>, random: &mut Random) {
        let mut left = pairs.trusted_degrees();
        pairs.each(|at, pair| {
            for end in pair.ends.into_iter().filter(|_| pair.trusted_ms.is_some()) {
                let (wanted, left) = (&mut wanted[end as usize], &mut left[end as usize]);
                if (random.random_range(0..*left) as usize) < *wanted {
                    *wanted -= 1;
                    if self.0[at] == Role::Unseen {
                        self.0[at] = Role::Used;
                    }
                }
                *left -= 1;
            }
        });
    }

    /// Also uses each pair without which an island would fall apart.
    fn bridge(&mut self, pairs: &Pairs) {
        let mut groups = Groups::new(pairs.label_count());
        for turn in [Role::Used, Role::HeldOut, Role::Unseen] {
            pairs.each(|at, pair| {
                if self.0[at] == turn && groups.join(pair.ends) {
                    self.0[at] = Role::Used;
                }
            });
        }
    }

    /// Sets pairs aside if too few are unseen to tell the error. No label is left with fewer than
    /// fix its position: one per coordinate, one for the height, and one against the mirror image.
    pub(super) fn hold_out(&mut self, pairs: &Pairs, dimensions: usize, random: &mut Random) {
        let wanted = (self.0.len() as f64 * HELD_OUT_SHARE).min(MOST_HELD_OUT);
        let unseen = self.0.iter().filter(|&&role| role == Role::Unseen).count();
        if unseen as f64 >= wanted / 10.0 {
            return;
        }
        let chance = wanted / self.0.len() as f64;
        let mut degrees = pairs.degrees_without(|at, _| self.0[at] != Role::Used);
        pairs.each(|at, pair| {
            let spare = |&end: &u32| degrees[end as usize] as usize > dimensions + 2;
            if self.0[at] == Role::Used && random.random_bool(chance) && pair.ends.iter().all(spare)
            {
                self.0[at] = Role::HeldOut;
                pair.ends.iter().for_each(|&end| degrees[end as usize] -= 1);
            }
        });
        self.bridge(pairs);
    }

    /// Uses the pairs that were held out. Returns whether there were any.
    pub(super) fn release(&mut self) -> bool {
        let held_out = self.0.iter_mut().filter(|role| **role == Role::HeldOut);
        held_out.map(|role| *role = Role::Used).count() > 0
    }
}

/// A pair, as one of its ends sees it.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Spring {
    pub(super) peer: u32,
    pub(super) rest_ms: f32,
}

/// Every label's used and trusted pairs.
pub struct Springs {
    /// Where each label's start, and where the last one's end.
    pub starts: Vec<usize>,
    /// Label by label, in the order of their peers.
    pub all: Vec<Spring>,
}

impl Springs {
    /// Leaves out the pairs that measure `stock_ms`. In the fit, a false one would pull its ends
    /// together until it looked true.
    ///
    /// If most pairs are used, the springs take over their memory until [`Pairs::restore`].
    pub(super) fn of(pairs: &mut Pairs, selection: &Selection, stock_ms: Option<f64>) -> Self {
        let is_used = |at: usize, pair: &Spring| {
            let ms = f64::from(pair.rest_ms);
            selection.0[at] == Role::Used && !ms.is_nan() && Some(ms) != stock_ms
        };
        let (mut all, uppers) = pairs.take_where(is_used);
        let mut lowers = vec![0_u32; uppers.len()];
        all.iter().for_each(|spring| lowers[spring.peer as usize] += 1);
        // From the back, each label's pairs with higher ones move to the end of its springs.
        let (mut from, mut starts) = (all.len(), vec![0; uppers.len() + 1]);
        all.resize(2 * from, Spring::default());
        starts[uppers.len()] = all.len();
        for (label, &count) in uppers.iter().enumerate().rev() {
            let to = starts[label + 1] - count as usize;
            all.copy_within(from - count as usize..from, to);
            from -= count as usize;
            starts[label] = to - lowers[label] as usize;
        }
        let mut next = starts.clone();
        for (label, &count) in uppers.iter().enumerate() {
            for at in starts[label + 1] - count as usize..starts[label + 1] {
                let Spring { peer, rest_ms } = all[at];
                all[next[peer as usize]] = Spring { peer: label as u32, rest_ms };
                next[peer as usize] += 1;
            }
        }
        Self { starts, all }
    }

    /// How many labels there are.
    pub fn label_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The latency up to which a label has so many springs, on average.
    pub(super) fn shortest_ms(&self, each: f64) -> f32 {
        let sample = self.all.iter().step_by(self.count() / 20_000 + 1).map(|it| it.rest_ms.into());
        let share = (each * self.label_count() as f64 / self.count().max(1) as f64).min(1.0);
        quantile(&mut sample.collect::<Vec<f64>>(), share).unwrap_or(0.0) as f32
    }

    /// Twice the number of pairs.
    pub(super) fn count(&self) -> usize {
        self.all.len()
    }

    #[inline]
    pub(super) fn at(&self, label: usize) -> &[Spring] {
        &self.all[self.starts[label]..self.starts[label + 1]]
    }
}
