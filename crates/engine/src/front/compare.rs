//! Sets strategies, policies and files side by side: who takes part, how each fared, and who wins.

use std::time::Instant;

use tributary_formats::{PlanOutput, TreeOutput};
use tributary_governor::Policy;
use tributary_model::{Columns, Figures, Latencies, Limits, NodeId, Topology, Violation};
use tributary_render::comparison::{Comparison, Entry, Portrait, Status};
use tributary_render::{Measure, poster};

use super::{Problem, Solution, Stored, completed};
use crate::placement::JudgedTree;
use crate::policies::{Catalog, usual_policy};
use crate::{PlaceError, PlaceOptions, Placement, QueryError, Strategy, place};

/// What a user names to have something placed.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one for each name that a user gave")]
pub enum Choice {
    /// A way to build a tree.
    Strategy(Strategy),
    /// A way to place queries.
    Policy(Policy),
}

impl Choice {
    /// The strategy with this name, or else the catalog's policy.
    pub fn find(name: &str, catalog: &Catalog) -> Result<Self, QueryError> {
        name.parse().map(Self::Strategy).or_else(|_| catalog.find(name).cloned().map(Self::Policy))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        match self {
            Self::Strategy(strategy) => strategy.name(),
            Self::Policy(policy) => policy.name(),
        }
    }

    /// The policy of all queries, and the strategy beside it. A tree strategy stands for
    /// `hierarchical` with its trees.
    pub fn for_queries(&self, trees: Strategy) -> (Policy, Strategy) {
        match self {
            Self::Policy(policy) => (policy.clone(), trees),
            Self::Strategy(strategy) => (usual_policy().clone(), *strategy),
        }
    }
}

/// Who takes part when the user names nobody.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lineup {
    /// Every strategy; or every policy, and `optimal`.
    Full,
    /// Only those that answer while a page waits.
    Quick,
}

impl Problem {
    /// The strategies, or the catalog's policies, that take part.
    pub fn lineup(&self, lineup: Lineup, catalog: &Catalog) -> Vec<Choice> {
        use Strategy::{Direct, Leach, Mst, Nemo, NemoSgd, Optimal, Wedge};
        let has_links = Columns::of(self.workload.topology()).space.graph.is_some();
        let (policies, strategies): (_, &[Strategy]) = match (self.sink, lineup) {
            (None, Lineup::Full) => (catalog.policies(), &[Optimal]),
            (None, Lineup::Quick) => (catalog.policies(), &[]),
            (Some(_), Lineup::Full) => (&[], Strategy::ALL),
            (Some(_), Lineup::Quick) if has_links => (&[], &[Wedge, NemoSgd, Direct]),
            (Some(_), Lineup::Quick) => (&[], &[Wedge, NemoSgd, Nemo, Leach, Mst, Direct]),
        };
        let policies = policies.iter().cloned().map(Choice::Policy);
        policies.chain(strategies.iter().copied().map(Choice::Strategy)).collect()
    }

    /// Places it and takes the time. The solution is dropped, so that a comparison holds one at a time.
    pub fn attempt(&self, name: &str, options: &PlaceOptions, is_drawn: bool) -> Entry {
        timed(name, || self.place(options), |solution| solution.entry(name, is_drawn)).0
    }

    /// Judges a file by the comparison's limits.
    pub fn judge(&self, name: &str, stored: &Stored, limits: Limits, is_drawn: bool) -> Entry {
        let mut entry = match self.check(stored, limits) {
            Ok(solution) => Entry { device: None, ..solution.entry(name, is_drawn) },
            Err(violations) => Entry { violations, ..blank(name, Status::Broken) },
        };
        if stored
            .plan()
            .is_some_and(|it| completed(self.workload.queries(), it).1 < it.0.queries.len())
        {
            entry.notes.push("it was made for other queries, and is judged on these".to_owned());
        }
        let made_under =
            stored.options().map(|it| it.limits).or(stored.plan().map(|it| it.limits()));
        if made_under.is_some_and(|it| it != limits) {
            entry.notes.push("it was made under other limits, and is judged by these".to_owned());
        }
        entry
    }

    /// Orders the entries by status, and trees then by mean latency. `topology` is the file's name.
    pub fn comparison(
        &self,
        topology: String,
        options: &PlaceOptions,
        mut entries: Vec<Entry>,
    ) -> Comparison {
        entries.sort_by(|a, b| a.status.cmp(&b.status).then(mean_ms(a).total_cmp(&mean_ms(b))));
        mark(&mut entries);
        let under = |policy: &Policy| {
            let problem = Self { workload: self.workload.clone().under(policy), ..*self };
            Some(problem.place(options).ok()?.figures())
        };
        for (note, entry) in super::missed_aims(&entries, under).into_iter().zip(&mut entries) {
            entry.notes.extend(note);
        }
        Comparison {
            topology,
            node_count: self.workload.topology().node_count(),
            sink: self.sink.map(|sink| self.workload.topology().id(sink).to_owned()),
            query_count: self.sink.is_none().then_some(self.workload.jobs.len()),
            seed: options.seed,
            refined: options.refine,
            limits: options.limits,
            entries,
            frontier: Vec::new(),
        }
    }
}

impl Solution {
    /// Its row in a comparison, with a picture for the report if it `is_drawn`.
    pub fn entry(&self, name: &str, is_drawn: bool) -> Entry {
        match self {
            Self::Tree(tree) => {
                let portrait =
                    is_drawn.then(|| Portrait::of(&TreeOutput { strategy: name, ..tree.output() }));
                Entry { portrait: portrait.flatten(), ..tree_entry(name, &tree.judged) }
            }
            Self::Plan(plan) => Entry {
                poster: is_drawn.then(|| poster(&PlanOutput { strategy: name, ..plan.view() })),
                ..judged(name, self.figures(), self.violations(), self.warnings())
            },
        }
    }
}

/// The entry of a strategy that is left out at this size, unless the user names it.
pub fn too_slow(strategy: Strategy, topology: &Topology) -> Option<Entry> {
    /// Above this, `chain` anneals for ten seconds or more.
    const CHAIN_MOST_NODES: usize = 20_000;
    (strategy == Strategy::Chain && topology.node_count() > CHAIN_MOST_NODES).then(|| {
        let most = tributary_model::wording::count(CHAIN_MOST_NODES);
        let reason =
            format!("{strategy} is slow above {most} nodes; name it in --strategies to run it");
        Entry { reason: Some(reason), ..blank(strategy.name(), Status::Skipped) }
    })
}

/// As [`Problem::attempt`], on a bare topology. It also returns the tree.
pub fn attempt_tree<'a>(
    topology: &'a Topology,
    sink: NodeId,
    options: &PlaceOptions,
) -> (Entry, Option<Placement<'a>>) {
    let name = options.strategy.name();
    timed(name, || place(topology, sink, options), |it| tree_entry(name, &it.judged))
}

fn timed<T>(
    name: &str,
    place: impl FnOnce() -> Result<T, PlaceError>,
    entry: impl Fn(&T) -> Entry,
) -> (Entry, Option<T>) {
    let started = Instant::now();
    match place() {
        Ok(placed) => (
            Entry { seconds: Some(started.elapsed().as_secs_f64()), ..entry(&placed) },
            Some(placed),
        ),
        Err(error) => {
            let status = if matches!(error, PlaceError::Refused(_)) {
                Status::Refused
            } else {
                Status::Skipped
            };
            (Entry { reason: Some(error.to_string()), ..blank(name, status) }, None)
        }
    }
}

/// A strategy has the same colour in every chart.
fn blank(name: &str, status: Status) -> Entry {
    Entry::new(name, Strategy::ALL.iter().position(|it| it.name() == name).unwrap_or(0), status)
}

fn judged(name: &str, figures: Figures, violations: &[Violation], notes: &[String]) -> Entry {
    let status = if violations.is_empty() { Status::Valid } else { Status::BreaksLimits };
    Entry {
        metrics: Some(figures),
        violations: violations.to_vec(),
        notes: notes.to_vec(),
        ..blank(name, status)
    }
}

fn tree_entry(name: &str, tree: &JudgedTree) -> Entry {
    let mut entry =
        judged(name, Figures::Tree(tree.metrics.clone()), tree.report.violations(), &tree.warnings);
    entry.notes.extend(
        tree.proven_optimal.then(|| "no tree of whole streams has a lower mean latency".to_owned()),
    );
    Entry { device: Some(tree.options.device.clone()), ..entry }
}

/// What trees are ranked by. It is 0 for any other entry.
fn mean_ms(entry: &Entry) -> f64 {
    entry.tree_metrics().map_or(0.0, |metrics| metrics.latency_ms.mean)
}

/// Marks what each valid entry is best on, and ranks the valid trees.
pub fn mark(entries: &mut [Entry]) {
    let mut valid: Vec<_> =
        entries.iter_mut().filter(|entry| entry.status == Status::Valid).collect();
    let all: Vec<Figures> = valid.iter().filter_map(|entry| entry.metrics.clone()).collect();
    let plans: Vec<_> = all
        .iter()
        .filter_map(|it| if let Figures::Plan(it) = it { Some(it) } else { None })
        .collect();
    for (entry, own) in valid.iter_mut().zip(&all) {
        match own {
            Figures::Plan(own) => entry.best = Measure::won_by(own, &plans),
            Figures::Tree(own) => {
                entry.best = fastest_on(own.latency_ms, &all);
                entry.rank = Some(
                    1 + all.iter().filter(|it| it.latency_ms().mean < own.latency_ms.mean).count(),
                );
            }
        }
    }
}

/// The latencies on which no tree is faster and some are slower, by more than the noise of summing.
fn fastest_on(own: Latencies, all: &[Figures]) -> Vec<&'static str> {
    let keys = ["latency_ms.mean", "latency_ms.p90", "latency_ms.max"];
    let figures = |it: Latencies| [it.mean, it.p90, it.max];
    let wins = |&at: &usize| {
        let values = || all.iter().map(|it| figures(it.latency_ms())[at]);
        let bar = values().fold(f64::INFINITY, f64::min) * (1.0 + 1e-9);
        figures(own)[at] <= bar && values().any(|value| value > bar)
    };
    (0..keys.len()).filter(wins).map(|at| keys[at]).collect()
}
