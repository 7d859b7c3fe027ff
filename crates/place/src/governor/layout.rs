//! A query, cut for placing.
//!
//! A *site* is a step that runs once: the sink, a join, an aggregation, a union, or one that is
//! pinned to a node. A *leg* leads into a site from a stream or from another site, through a *chain* of
//! filters and projections, which may run once per source. A leg has a *branch* for each of its origins.

use tributary_model::query::{Operation, Partials};
use tributary_model::{Job, OperatorKind as Kind, Pin, Scenario};

use super::books::Load;

/// What the stations of a draft can be.
#[derive(Clone, Debug)]
pub(super) struct Part {
    /// Nothing for a *tap*, which stands for a branch's origin. A *combiner* is a `Merge` that also
    /// takes rows.
    pub(super) kind: Option<Kind>,
    pub(super) step: usize,
    pub(super) is_partial: bool,
    pub(super) scale: f64,
    pub(super) most_rate: f64,
    pub(super) row_bytes: f64,
    pub(super) pin: Option<Pin>,
}

impl Part {
    #[inline]
    pub(super) fn takes_slot(&self) -> bool {
        self.kind.is_some_and(Kind::takes_slot)
    }

    /// How much more it emits if it reads `more` on top of `inflow`.
    #[inline]
    pub(super) fn passes(&self, inflow: f64, more: f64) -> f64 {
        match self.most_rate {
            f64::INFINITY => more * self.scale,
            most => (inflow + more).min(most) - inflow.min(most),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Site {
    pub(super) step: usize,
    pub(super) part: u16,
    /// The site that reads it. It comes earlier in the list.
    pub(super) reader: Option<usize>,
    /// The sources below it.
    pub(super) sources: usize,
    pub(super) combiner: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Origin {
    Stream(usize),
    Site(usize),
    /// The instances that another job has for an equal step.
    Shared,
}

#[derive(Clone, Debug)]
pub(super) struct Leg {
    pub(super) origin: Origin,
    /// The step at the origin.
    pub(super) step: usize,
    pub(super) site: usize,
    pub(super) tap: u16,
    pub(super) chain: Vec<u16>,
    /// The tap of a twin that leaves after each operator of the chain.
    pub(super) forks: Vec<u16>,
    /// The forwarder of each *stage*: before each operator of the chain, after the last, and after a
    /// combiner if there is one.
    pub(super) carriers: Vec<u16>,
    pub(super) combiner: Option<u16>,
}

/// The choices that shape a layout.
pub(super) struct Cut<'a> {
    /// Whether every step is a site.
    pub(super) all_once: bool,
    pub(super) builds_trees: bool,
    /// For each step, the bytes of its rows.
    pub(super) row_bytes: &'a [f64],
    /// The steps that another job's instances serve.
    pub(super) shared: &'a [usize],
}

#[derive(Clone, Debug, Default)]
pub(super) struct Layout {
    pub(super) parts: Vec<Part>,
    /// The sink first.
    pub(super) sites: Vec<Site>,
    /// In the order of their sites.
    pub(super) legs: Vec<Leg>,
}

impl Layout {
    pub(super) fn new(scenario: &Scenario, job: &Job, cut: &Cut) -> Self {
        let (steps, mut layout) = (&job.query.steps, Self::default());
        let sources = sources_below(scenario, job);
        let mut due = std::collections::VecDeque::from([(steps.len() - 1, None)]);
        while let Some((step, reader)) = due.pop_front() {
            let (site, mut inputs) = (layout.sites.len(), steps[step].inputs.clone());
            let partials = tree_for(job, step, sources[step]).filter(|_| cut.builds_trees);
            let is_free = |input: usize| job.pins[input].is_none() && !cut.shared.contains(&input);
            if partials.is_some()
                && steps[inputs[0]].operation == Operation::Union
                && is_free(inputs[0])
            {
                inputs = steps[inputs[0]].inputs.clone();
            }
            let part = layout.add(job, cut, step, Some(steps[step].operation.kind()));
            let pool = partials.map(|partials| layout.add_pool(step, partials));
            let combiner = pool.map(|[combiner, _]| combiner);
            layout.sites.push(Site { step, part, reader, sources: sources[step], combiner });
            for input in inputs {
                let mut leg = layout.add_leg(job, cut, input, site);
                if let Origin::Site(origin) = &mut leg.origin {
                    *origin = layout.sites.len() + due.len();
                    due.push_back((leg.step, Some(site)));
                }
                leg.carriers.extend(pool.map(|[_, carrier]| carrier));
                layout.legs.push(Leg { combiner, ..leg });
            }
        }
        layout
    }

    /// Follows the chain down from the last step before a site.
    fn add_leg(&mut self, job: &Job, cut: &Cut, mut step: usize, site: usize) -> Leg {
        let (mut chain, mut forks, mut carriers) = (Vec::new(), Vec::new(), Vec::new());
        let origin = loop {
            carriers.insert(0, self.add(job, cut, step, Some(Kind::Forward)));
            let runs_once = cut.all_once || matches!(job.pins[step], Some(Pin::Node(_)));
            match &job.query.steps[step].operation {
                _ if cut.shared.contains(&step) => break Origin::Shared,
                Operation::Source(stream) => break Origin::Stream(*stream),
                operation if operation.selectivity().is_some() && !runs_once => {
                    chain.insert(0, self.add(job, cut, step, Some(operation.kind())));
                    forks.insert(0, self.add(job, cut, step, None));
                    step = job.query.steps[step].inputs[0];
                }
                _ => break Origin::Site(0),
            }
        };
        let tap = self.add(job, cut, step, None);
        Leg { origin, step, site, tap, chain, forks, carriers, combiner: None }
    }

    fn add(&mut self, job: &Job, cut: &Cut, step: usize, kind: Option<Kind>) -> u16 {
        let scale = match (&job.query.steps[step].operation, kind) {
            (operation, Some(Kind::Filter)) => operation.selectivity().unwrap_or(1.0),
            _ => 1.0,
        };
        let (row_bytes, pin) = (cut.row_bytes[step], job.pins[step]);
        let most_rate = f64::INFINITY;
        self.parts.push(Part { kind, step, is_partial: false, scale, most_rate, row_bytes, pin });
        self.parts.len() as u16 - 1
    }

    /// A site's combiner, and the forwarder of partial aggregates.
    fn add_pool(&mut self, step: usize, partials: Partials) -> [u16; 2] {
        let Partials { most_rate, row_bytes } = partials;
        [(Kind::Merge, most_rate), (Kind::Forward, f64::INFINITY)].map(|(kind, most_rate)| {
            let (kind, is_partial, scale) = (Some(kind), true, 1.0);
            self.parts.push(Part {
                kind,
                step,
                is_partial,
                scale,
                most_rate,
                row_bytes,
                pin: None,
            });
            self.parts.len() as u16 - 1
        })
    }

    #[inline]
    pub(super) fn part(&self, part: u16) -> &Part {
        &self.parts[usize::from(part)]
    }

    /// The rows per second of a branch alone at a stage of its leg.
    #[inline]
    pub(super) fn rate_at(&self, leg: &Leg, rate: f64, stage: usize) -> f64 {
        let applied = leg.chain.iter().chain(&leg.combiner).take(stage);
        applied.fold(rate, |rate, &part| self.part(part).passes(0.0, rate))
    }

    /// As [`Self::rate_at`], with its bytes.
    #[inline]
    pub(super) fn load_at(&self, leg: &Leg, rate: f64, stage: usize) -> Load {
        let row_bytes = self.part(leg.carriers[stage]).row_bytes;
        Load::of(self.rate_at(leg, rate, stage), row_bytes)
    }

    pub(super) fn has_tree(&self) -> bool {
        self.sites.iter().any(|site| site.combiner.is_some())
    }
}

/// For each step, how many sources it draws on.
pub(super) fn sources_below(scenario: &Scenario, job: &Job) -> Vec<usize> {
    let mut sources: Vec<usize> = Vec::new();
    for step in &job.query.steps {
        sources.push(match step.operation {
            Operation::Source(stream) => scenario.streams[stream].sources.len(),
            _ => step.inputs.iter().map(|&input| sources[input]).sum(),
        });
    }
    sources
}

/// What a step's merges would send, if merging reduces anything.
pub(super) fn tree_for(job: &Job, step: usize, sources: usize) -> Option<Partials> {
    let steps = &job.query.steps;
    let Operation::Aggregate(aggregate) = &steps[step].operation else { return None };
    // What comes out of a window or a join is in one place already.
    let mut below = steps[step].inputs[0];
    while steps[below].operation.selectivity().is_some() {
        below = steps[below].inputs[0];
    }
    let has_branches = sources > 1 && !steps[below].is_blocking();
    let input = &steps[steps[step].inputs[0]];
    let saves_rows = |partials: &Partials| partials.most_rate < input.rate;
    // A sketch of few rows is larger than they are. The first sketches hold one source's rows.
    let saves_bytes = |partials: &Partials| {
        let rows = (input.rate / sources as f64 / partials.most_rate).max(1.0);
        let raw = rows * input.bytes_of(|column| input.needed[column]);
        !aggregate.has_growing_state() || aggregate.partial_bytes(rows).is_some_and(|it| it < raw)
    };
    aggregate.partials.filter(|it| has_branches && saves_rows(it) && saves_bytes(it))
}
