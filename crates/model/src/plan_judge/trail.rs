//! The way from an origin to its junction. The next origin's way mostly ends alike, so only its
//! start is walked.

use super::NONE;
use super::failures::Element;

/// One operator's output, on its way to the next.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) sender: u32,
    /// The link and the node that it crosses to, if it leaves its node.
    pub(super) crossed: Option<[Element; 2]>,
    pub(super) latency_ms: f64,
    /// The reader's node if the reader aggregates, and else `NONE`.
    pub(super) aggregator: u32,
    /// Whether the sender has a second reader.
    pub(super) forks: bool,
}

/// The sums from a step to the junction.
#[derive(Clone, Copy)]
struct Onward {
    /// Without the first aggregator's hop cost, which an origin on the same node does not pay.
    latency_ms: f64,
    links: u32,
    first_aggregator: u32,
    forks: bool,
}

const AT_JUNCTION: Onward =
    Onward { latency_ms: 0.0, links: 0, first_aggregator: NONE, forks: false };

pub(super) struct Trail {
    pub(super) junction: u32,
    /// From the junction backwards.
    steps: Vec<(Step, Onward)>,
    /// For each operator, where it last was in `steps`.
    position: Vec<u32>,
    /// For each element, how many of the steps cross it.
    crossings: Vec<u32>,
    /// So many steps were given by `newly_crossed`, and so many compared by `newly_common`.
    counted: [usize; 2],
}

impl Trail {
    pub(super) fn new(operators: usize, elements: usize) -> Self {
        let (position, crossings) = (vec![0; operators], vec![0; elements]);
        Self { junction: NONE, steps: Vec::new(), position, crossings, counted: [0; 2] }
    }

    /// How many steps lead from an operator to the junction, if it is on the trail and nothing forks
    /// there or later.
    pub(super) fn joins_at(&self, operator: u32) -> Option<usize> {
        let at = self.position[operator as usize] as usize;
        self.steps
            .get(at)
            .filter(|(step, onward)| step.sender == operator && !onward.forks)
            .map(|_| at + 1)
    }

    /// Keeps only so many steps before the junction.
    pub(super) fn cut(&mut self, kept: usize) {
        for (step, _) in self.steps.drain(kept..) {
            step.crossed.into_iter().flatten().for_each(|it| self.crossings[it as usize] -= 1);
        }
        self.counted = self.counted.map(|count| count.min(kept));
    }

    /// Puts the steps from the node `start` before the others. Returns the trip's latency and links,
    /// and marks each aggregator that it pays the hop cost for.
    pub(super) fn lead_from(
        &mut self,
        start: u32,
        steps: &[Step],
        hop_cost_ms: f64,
        is_aggregator: &mut [bool],
    ) -> (f64, u32) {
        let mut onward = self.steps.last().map_or(AT_JUNCTION, |it| it.1);
        let mut come_from = |node: u32, onward: &mut Onward| {
            if ![NONE, node].contains(&onward.first_aggregator) {
                onward.latency_ms += hop_cost_ms;
                is_aggregator[onward.first_aggregator as usize] = true;
            }
            onward.first_aggregator = node;
        };
        for &step in steps.iter().rev() {
            if step.aggregator != NONE {
                come_from(step.aggregator, &mut onward);
            }
            onward.latency_ms += step.latency_ms;
            onward.links += u32::from(step.crossed.is_some());
            onward.forks |= step.forks;
            step.crossed.into_iter().flatten().for_each(|it| self.crossings[it as usize] += 1);
            self.position[step.sender as usize] = self.steps.len() as u32;
            self.steps.push((step, onward));
        }
        come_from(start, &mut onward);
        (onward.latency_ms, onward.links)
    }

    /// What the steps cross, but for so many before the junction.
    pub(super) fn crossed(&self, skipped: usize) -> impl Iterator<Item = Element> {
        self.steps[skipped..].iter().filter_map(|it| it.0.crossed).flatten()
    }

    /// What it crosses, but for the steps that an earlier call has given.
    pub(super) fn newly_crossed(&mut self) -> impl Iterator<Item = Element> {
        let counted = std::mem::replace(&mut self.counted[0], self.steps.len());
        self.crossed(counted)
    }

    /// What both trails cross, but for what an earlier call has given.
    pub(super) fn newly_common(both: &mut [Self; 2]) -> impl Iterator<Item = Element> {
        let counted =
            both.each_mut().map(|it| std::mem::replace(&mut it.counted[1], it.steps.len()));
        let both = &*both;
        (0..2).flat_map(move |own| {
            both[own]
                .crossed(counted[own])
                .filter(move |&it| both[1 - own].crossings[it as usize] > 0)
        })
    }
}
