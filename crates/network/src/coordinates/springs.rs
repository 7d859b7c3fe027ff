//! Which pairs the coordinates are fitted to.

use rand::RngExt;

use super::pairs::Pairs;
use super::{Random, Suspect};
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
        let mut selection = Self(vec![Role::Unseen; pairs.all.len()]);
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
        let trusted =
            pairs.all.iter().zip(&mut self.0).filter(|(pair, _)| pair.trusted_ms().is_some());
        for (pair, role) in trusted {
            for end in pair.ends.map(|end| end as usize) {
                if (random.random_range(0..left[end]) as usize) < wanted[end] {
                    wanted[end] -= 1;
                    if *role == Role::Unseen {
                        *role = Role::Used;
                    }
                }
                left[end] -= 1;
            }
        }
    }

    /// Also uses each pair without which an island would fall apart.
    fn bridge(&mut self, pairs: &Pairs) {
        let mut groups = Groups::new(pairs.label_count());
        for turn in [Role::Used, Role::HeldOut, Role::Unseen] {
            for (pair, role) in pairs.all.iter().zip(&mut self.0) {
                if *role == turn && groups.join(pair.ends) {
                    *role = Role::Used;
                }
            }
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
        let mut degrees = pairs.degrees(|at, _| self.0[at] == Role::Used);
        for (pair, role) in pairs.all.iter().zip(&mut self.0) {
            let spare = |&end: &u32| degrees[end as usize] as usize > dimensions + 2;
            if *role == Role::Used && random.random_bool(chance) && pair.ends.iter().all(spare) {
                *role = Role::HeldOut;
                pair.ends.iter().for_each(|&end| degrees[end as usize] -= 1);
            }
        }
        self.bridge(pairs);
    }

    /// Uses the pairs that were held out. Returns whether there were any.
    pub(super) fn release(&mut self) -> bool {
        let held_out = self.0.iter_mut().filter(|role| **role == Role::HeldOut);
        held_out.map(|role| *role = Role::Used).count() > 0
    }
}

/// A used and trusted pair, as one of its ends sees it.
#[derive(Clone, Copy, Default)]
pub(super) struct Spring {
    pub(super) peer: u32,
    pub(super) rest_ms: f32,
}

/// Every label's springs.
pub(super) struct Springs {
    starts: Vec<usize>,
    all: Vec<Spring>,
}

impl Springs {
    /// Leaves out the pairs that measure `stock_ms`. In the fit, a false one would pull its ends
    /// together until it looked true.
    pub(super) fn of(pairs: &Pairs, selection: &Selection, stock_ms: Option<f64>) -> Self {
        let rest_ms = |at: usize| {
            let trusted_ms = pairs.all[at].trusted_ms();
            trusted_ms.filter(|&ms| selection.0[at] == Role::Used && Some(ms) != stock_ms)
        };
        let mut starts = vec![0];
        for degree in pairs.degrees(|at, _| rest_ms(at).is_some()) {
            starts.push(starts[starts.len() - 1] + degree as usize);
        }
        let (mut all, mut next) =
            (vec![Spring::default(); starts[starts.len() - 1]], starts.clone());
        for (at, pair) in pairs.all.iter().enumerate() {
            let (Some(ms), [a, b]) = (rest_ms(at), pair.ends) else { continue };
            for (label, peer) in [(a as usize, b), (b as usize, a)] {
                all[next[label]] = Spring { peer, rest_ms: ms as f32 };
                next[label] += 1;
            }
        }
        Self { starts, all }
    }

    pub(super) fn label_count(&self) -> usize {
        self.starts.len() - 1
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
