//! A query, cut into the pieces that are placed.
//!
//! A *singleton step* runs once: the sink, a join, an aggregation, a union, or a step that is pinned
//! to a node. A *pipeline* leads into it from a stream or from another singleton step, through a
//! *chain* of filters and projections, which may run once per source. A pipeline has a *branch* for
//! each of its origins. A branch's *stage* is the number of operators that its rows have passed.

use tributary_model::query::{Operation, Partials};
use tributary_model::{Job, Label, OperatorKind as Kind, Pin, Scenario};

use super::Branch;
use crate::graph::{Load, Network};

/// An operator of the query that is not on a node yet. A draft may have many instances of it.
#[derive(Clone, Debug)]
pub(crate) struct OperatorTemplate {
    /// Nothing for a *tap*, which stands for a branch's origin. A *combiner* is a `Merge` that also
    /// takes rows.
    pub(crate) kind: Option<Kind>,
    pub(crate) step: usize,
    pub(crate) is_partial: bool,
    /// Whether what it emits is raw wherever it runs. A combiner's output is raw only while it has one origin.
    pub(crate) is_raw: bool,
    pub(crate) scale: f64,
    pub(crate) most_rate: f64,
    pub(crate) row_bytes: f64,
    pub(crate) pin: Option<Pin>,
}

impl OperatorTemplate {
    #[inline]
    pub(crate) fn takes_slot(&self) -> bool {
        self.kind.is_some_and(Kind::takes_slot)
    }

    #[inline]
    pub(crate) fn may_run_on(&self, network: &Network, node: u32) -> bool {
        self.pin.is_none_or(|pin| pin.allows(&network.scenario.tiers, node as usize))
    }

    /// How much more it emits if it reads `more` on top of `inflow`.
    #[inline]
    pub(crate) fn passes(&self, inflow: f64, more: f64) -> f64 {
        match self.most_rate {
            f64::INFINITY => more * self.scale,
            most => (inflow + more).min(most) - inflow.min(most),
        }
    }
}

/// A step of the query that runs on one node, where all its branches meet.
#[derive(Clone, Debug)]
pub(crate) struct SingletonStep {
    pub(crate) step: usize,
    pub(crate) template: u16,
    /// The singleton step that reads it. It comes earlier in the list.
    pub(crate) reader: Option<usize>,
    /// How many sources it draws on.
    pub(crate) sources: usize,
    pub(crate) combiner: Option<u16>,
}

/// Where a pipeline's rows come from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Origin {
    Stream(usize),
    SingletonStep(usize),
    /// The instances that another job has for an equal step.
    Shared,
}

/// The filters and projections between an origin and a singleton step, as numbers of templates.
#[derive(Clone, Debug)]
pub(crate) struct Pipeline {
    pub(crate) origin: Origin,
    /// The step at the origin.
    pub(crate) step: usize,
    pub(crate) singleton: usize,
    pub(crate) tap: u16,
    pub(crate) chain: Vec<u16>,
    /// The tap of a twin that leaves after each operator of the chain.
    pub(crate) forks: Vec<u16>,
    /// The forwarder of each *stage*: before each operator of the chain, after the last, and after a
    /// combiner if there is one.
    pub(crate) carriers: Vec<u16>,
    pub(crate) combiner: Option<u16>,
}

/// The choices that shape a layout.
pub(crate) struct Cut<'a> {
    /// Whether every step is a singleton step.
    pub(crate) all_once: bool,
    pub(crate) builds_trees: bool,
    /// For each step, the bytes of its rows.
    pub(crate) row_bytes: &'a [f64],
    /// The steps that another job's instances serve.
    pub(crate) shared: &'a [usize],
    /// The domains that raw rows must stay in. Merging is then worth it even where it saves no rows.
    pub(crate) domains: Option<&'a Label>,
}

/// One job's query, cut into singleton steps and pipelines.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layout {
    pub(crate) templates: Vec<OperatorTemplate>,
    /// The sink first.
    pub(crate) singletons: Vec<SingletonStep>,
    /// In the order of their singleton steps.
    pub(crate) pipelines: Vec<Pipeline>,
    /// The domains that raw rows must stay in.
    pub(crate) domains: Option<Label>,
    /// For each step, whether its rows are raw.
    is_raw: Vec<bool>,
}

impl Layout {
    pub(crate) fn new(scenario: &Scenario, job: &Job, cut: &Cut) -> Self {
        let (steps, mut layout) = (&job.query.steps, Self::default());
        let sources = sources_below(scenario, job);
        (layout.domains, layout.is_raw) = (cut.domains.cloned(), raw_steps(job, &sources));
        let mut due = std::collections::VecDeque::from([(steps.len() - 1, None)]);
        while let Some((step, reader)) = due.pop_front() {
            let (singleton, mut inputs) = (layout.singletons.len(), steps[step].inputs.clone());
            let partials = tree_for(job, step, sources[step], cut.domains.is_some())
                .filter(|_| cut.builds_trees);
            let is_free = |input: usize| job.pins[input].is_none() && !cut.shared.contains(&input);
            if partials.is_some()
                && steps[inputs[0]].operation == Operation::Union
                && is_free(inputs[0])
            {
                inputs = steps[inputs[0]].inputs.clone();
            }
            let template = layout.add(job, cut, step, Some(steps[step].operation.kind()));
            let pool = partials.map(|partials| layout.add_pool(step, partials));
            let combiner = pool.map(|[combiner, _]| combiner);
            let sources = sources[step];
            layout.singletons.push(SingletonStep { step, template, reader, sources, combiner });
            for input in inputs {
                let mut pipeline = layout.add_pipeline(job, cut, input, singleton);
                if let Origin::SingletonStep(origin) = &mut pipeline.origin {
                    *origin = layout.singletons.len() + due.len();
                    due.push_back((pipeline.step, Some(singleton)));
                }
                pipeline.carriers.extend(pool.map(|[_, carrier]| carrier));
                layout.pipelines.push(Pipeline { combiner, ..pipeline });
            }
        }
        layout
    }

    /// Follows the chain down from the last step before a singleton step.
    fn add_pipeline(&mut self, job: &Job, cut: &Cut, last: usize, singleton: usize) -> Pipeline {
        let mut step = last;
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
                _ => break Origin::SingletonStep(0),
            }
        };
        let tap = self.add(job, cut, step, None);
        Pipeline { origin, step, singleton, tap, chain, forks, carriers, combiner: None }
    }

    fn add(&mut self, job: &Job, cut: &Cut, step: usize, kind: Option<Kind>) -> u16 {
        let scale = match (&job.query.steps[step].operation, kind) {
            (operation, Some(Kind::Filter)) => operation.selectivity().unwrap_or(1.0),
            _ => 1.0,
        };
        let (row_bytes, pin) = (cut.row_bytes[step], job.pins[step]);
        let (most_rate, is_partial, is_raw) = (f64::INFINITY, false, self.is_raw[step]);
        self.push(OperatorTemplate {
            kind,
            step,
            is_partial,
            is_raw,
            scale,
            most_rate,
            row_bytes,
            pin,
        })
    }

    fn push(&mut self, template: OperatorTemplate) -> u16 {
        self.templates.push(template);
        self.templates.len() as u16 - 1
    }

    /// A singleton step's combiner, and the forwarder of partial aggregates.
    fn add_pool(&mut self, step: usize, partials: Partials) -> [u16; 2] {
        let Partials { most_rate, row_bytes } = partials;
        [(Kind::Merge, most_rate), (Kind::Forward, f64::INFINITY)].map(|(kind, most_rate)| {
            let (kind, is_partial, scale, pin) = (Some(kind), true, 1.0, None);
            self.push(OperatorTemplate {
                kind,
                step,
                is_partial,
                is_raw: false,
                scale,
                most_rate,
                row_bytes,
                pin,
            })
        })
    }

    #[inline]
    pub(crate) fn template(&self, template: u16) -> &OperatorTemplate {
        &self.templates[usize::from(template)]
    }

    #[inline]
    pub(crate) fn pipeline(&self, branch: &Branch) -> &Pipeline {
        &self.pipelines[branch.pipeline as usize]
    }

    /// Whether a branch starts at a singleton step of its own job.
    pub(crate) fn follows_singleton(&self, branch: &Branch) -> bool {
        matches!(self.pipeline(branch).origin, Origin::SingletonStep(_))
    }

    pub(crate) fn pipelines_into(&self, singleton: usize) -> impl Iterator<Item = &Pipeline> {
        self.pipelines.iter().filter(move |pipeline| pipeline.singleton == singleton)
    }

    /// The rows per second of a branch alone at a stage of its pipeline.
    #[inline]
    pub(crate) fn rate_at(&self, pipeline: &Pipeline, rate: f64, stage: usize) -> f64 {
        let applied = pipeline.chain.iter().chain(&pipeline.combiner).take(stage);
        applied.fold(rate, |rate, &template| self.template(template).passes(0.0, rate))
    }

    /// As [`Self::rate_at`], with its bytes.
    #[inline]
    pub(crate) fn load_at(&self, pipeline: &Pipeline, rate: f64, stage: usize) -> Load {
        let row_bytes = self.template(pipeline.carriers[stage]).row_bytes;
        Load::of(self.rate_at(pipeline, rate, stage), row_bytes)
    }

    /// Whether what a template emits may not go from one node to the other.
    #[inline]
    pub(crate) fn bars(&self, template: u16, from: u32, to: u32) -> bool {
        self.domains.as_ref().is_some_and(|it| {
            self.template(template).is_raw && it.cells().differ(from as usize, to as usize)
        })
    }

    pub(crate) fn has_tree(&self) -> bool {
        self.singletons.iter().any(|singleton| singleton.combiner.is_some())
    }
}

/// For each step, how many sources it draws on.
pub(crate) fn sources_below(scenario: &Scenario, job: &Job) -> Vec<usize> {
    let mut sources: Vec<usize> = Vec::new();
    for step in &job.query.steps {
        sources.push(match step.operation {
            Operation::Source(stream) => scenario.streams[stream].sources.len(),
            _ => step.inputs.iter().map(|&input| sources[input]).sum(),
        });
    }
    sources
}

/// Rows are raw until an aggregation has merged those of several sources.
fn raw_steps(job: &Job, sources: &[usize]) -> Vec<bool> {
    let mut is_raw: Vec<bool> = Vec::new();
    for (step, &sources) in job.query.steps.iter().zip(sources) {
        let reads_raw = step.inputs.is_empty() || step.inputs.iter().any(|&input| is_raw[input]);
        is_raw.push(reads_raw && !(step.operation.kind() == Kind::Aggregate && sources > 1));
    }
    is_raw
}

/// What a step's merges would send, if merging reduces anything or `is_needed` anyway.
pub(crate) fn tree_for(
    job: &Job,
    step: usize,
    sources: usize,
    is_needed: bool,
) -> Option<Partials> {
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
    aggregate.partials.filter(|it| has_branches && (is_needed || saves_rows(it) && saves_bytes(it)))
}
