//! Chooses the nodes of a job's singleton steps: the most promising first, then one change at a time.

use foldhash::{HashMap, HashSet};
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::candidates::SingletonInputs;
use super::polish::polish;
use super::routing::{Attempt, Routed, Stuck, route};
use crate::context::Context;
use crate::draft::rules::breach;
use crate::draft::{Draft, shape};
use crate::graph::{Cost, Tolls};
use crate::objectives::Variation;
use crate::policy::NEAR_SINK;

/// The orders of branches that are tried for one choice of nodes.
const ORDERS: usize = 6;
/// The attempts that a job gets beyond its budget, while it has no valid draft.
const LAST_CHANCES: usize = 4;

/// A valid draft, with the figures by which it is compared with others.
pub(crate) struct Solved<'a> {
    pub(crate) draft: Draft<'a>,
    /// Whether a limit kept a branch off its route.
    pub(crate) is_troubled: bool,
    /// The single failures that it does not survive, although the network has a route around them.
    pub(crate) exposed: usize,
    /// Worked out only when there is something to compare it with.
    cost: Option<Cost>,
}

impl<'a> Solved<'a> {
    pub(crate) fn of(draft: Draft<'a>, exposed: usize) -> Self {
        Self { draft, is_troubled: false, exposed, cost: None }
    }

    pub(crate) fn cost(&mut self, cx: &Context, tolls: Option<&Tolls>) -> Cost {
        *self.cost.get_or_insert_with(|| cx.score(&self.draft, tolls))
    }
}

/// The state of the local search over the hosts of the singleton steps.
struct HillClimb<'a, 'b> {
    cx: &'b Context<'a>,
    base: &'b Draft<'a>,
    /// Each choice fills in its `nodes`.
    attempt: Attempt<'b>,
    ranked: HashMap<(usize, u32), Vec<u32>>,
    tried: HashSet<Vec<u32>>,
    best: Option<Solved<'a>>,
    /// The first failure, which is the one to explain, and the most branches that any has placed.
    stuck: Option<Stuck<'a>>,
    furthest: usize,
    last_steps: usize,
    chances: usize,
    /// Whether origins are ranked by the room that they have.
    is_wary: bool,
}

/// Adds one copy of the job to `base`.
pub(crate) fn solve<'a>(
    cx: &Context<'a>,
    base: &Draft<'a>,
    attempt: Attempt,
) -> Result<Solved<'a>, Stuck<'a>> {
    let mut climb = HillClimb {
        cx,
        base,
        attempt,
        ranked: HashMap::default(),
        tried: HashSet::default(),
        best: None,
        stuck: None,
        furthest: 0,
        last_steps: 0,
        chances: LAST_CHANCES,
        is_wary: false,
    };
    let mut choice = vec![0; cx.layout.singletons.len()];
    climb.try_choice(&choice);
    let mut has_moved = !climb.is_settled();
    while std::mem::take(&mut has_moved) && !cx.only_intact {
        for singleton in 1..choice.len() {
            let mut other = choice.clone();
            for candidate in 0.. {
                other[singleton] = candidate;
                if !climb.may_go_on() || !climb.has_candidate(&other, singleton) {
                    break;
                }
                if climb.try_choice(&other) {
                    (choice[singleton], has_moved) = (candidate, true);
                }
            }
        }
    }
    // Many small origins can use up the budget before the first node with room has had its turn.
    if climb.best.is_none() && !cx.only_intact {
        climb.is_wary = true;
        climb.ranked.clear();
        climb.try_choice(&vec![0; choice.len()]);
    }
    climb.best.ok_or_else(|| climb.stuck.unwrap_or(Stuck::SingletonStep(0)))
}

impl<'a> HillClimb<'a, '_> {
    fn may_go_on(&self) -> bool {
        match self.best {
            Some(_) => self.cx.old.is_none() && self.cx.budget.affords(self.last_steps),
            None => self.chances > 0 || self.cx.budget.affords(self.last_steps),
        }
    }

    /// Whether the first choice cannot be bettered, or is what the rules ask for.
    fn is_settled(&self) -> bool {
        let Some(Solved { draft, is_troubled, .. }) = &self.best else { return false };
        let (tactics, sink) = (self.cx.tactics, self.cx.job.sink.index() as u32);
        let copy = usize::from(self.attempt.copy);
        let is_on_sink =
            draft.singletons.iter().all(|singleton| draft.instance(singleton[copy]).node == sink);
        let only_blocking = draft.layout.singletons[1..]
            .iter()
            .all(|it| self.cx.job.query.steps[it.step].is_blocking());
        let is_ruled = tactics.blocking == Some(NEAR_SINK) && only_blocking;
        let is_fastest =
            (tactics.objective.is_latency() || tactics.objective.wants_copies()) && !is_troubled;
        is_on_sink && (is_ruled || is_fastest)
    }

    /// The node of each of the first singleton steps, where `choice` says which candidate it takes.
    fn nodes(&mut self, choice: &[usize]) -> Result<Vec<u32>, usize> {
        let (cx, usage, is_wary) = (self.cx, &self.base.usage, self.is_wary);
        let mut nodes = vec![cx.job.sink.index() as u32];
        for (singleton, &wanted) in choice.iter().enumerate().skip(1) {
            let reader = nodes[cx.layout.singletons[singleton].reader.unwrap_or(0)];
            let inputs =
                SingletonInputs { cx, usage, tolls: self.attempt.tolls, singleton, reader };
            let has_slot = |node: &u32| {
                let taken = nodes[1..].iter().filter(|&other| other == node).count();
                usage.free_slots[*node as usize] as usize > taken
            };
            let step = cx.layout.singletons[singleton].step;
            let old = cx.old.and_then(|old| old.singleton(step, self.attempt.copy));
            let old = old.filter(|&node| inputs.can_host(node));
            let known = old.into_iter().chain(inputs.obvious().or_else(|| inputs.nearby()));
            let known: Vec<u32> = known.filter(has_slot).collect();
            let node = match known.get(wanted) {
                Some(&node) => Some(node),
                None => {
                    let ranked = self.ranked.entry((singleton, reader));
                    let ranked = ranked.or_insert_with(|| inputs.ranked(is_wary));
                    ranked.iter().copied().filter(has_slot).nth(wanted - known.len())
                }
            };
            nodes.push(node.ok_or(singleton)?);
        }
        Ok(nodes)
    }

    fn has_candidate(&mut self, choice: &[usize], singleton: usize) -> bool {
        self.nodes(&choice[..=singleton]).is_ok()
    }

    /// Returns whether it is the best so far, or while all fail, the one that got furthest.
    fn try_choice(&mut self, choice: &[usize]) -> bool {
        let nodes = match self.nodes(choice) {
            Ok(nodes) => nodes,
            Err(singleton) => return self.note_failure(Stuck::SingletonStep(singleton), singleton),
        };
        if !self.tried.insert(nodes.clone()) {
            return false;
        }
        let (cx, attempt) = (self.cx, Attempt { nodes: &nodes, ..self.attempt });
        let (mut first, mut is_best) = (Vec::new(), false);
        let mut random = Xoshiro256PlusPlus::seed_from_u64(cx.task.seed);
        for _ in 0..ORDERS {
            let spent = cx.budget.spent();
            let outcome = route(cx, self.base, attempt, &first);
            self.last_steps = cx.budget.spent() - spent;
            let earlier = std::mem::take(&mut first);
            match outcome {
                Ok(routed) => {
                    first.extend(routed.troubled.iter().rev());
                    let order_matters = first.is_empty() && cx.tactics.objective.is_dynamic();
                    if order_matters && cx.budget.affords(4 * self.last_steps) {
                        first.extend(self.base.branches.len()..routed.draft.branches.len());
                        first.shuffle(&mut random);
                    }
                    is_best |= self.note_success(routed, attempt);
                }
                Err(stuck) => {
                    self.chances = self.chances.saturating_sub(1);
                    let Stuck::Branch { branch, placed, .. } = stuck else { break };
                    first.extend((placed > 0).then_some(branch));
                    is_best |= self.note_failure(stuck, choice.len() + placed);
                }
            }
            let is_repeat = first.is_empty() || earlier.starts_with(&first);
            if is_repeat || !self.may_go_on() || cx.only_intact {
                break;
            }
            first.extend(earlier);
        }
        is_best
    }

    fn note_failure(&mut self, stuck: Stuck<'a>, progress: usize) -> bool {
        self.stuck.get_or_insert(stuck);
        let is_further = self.best.is_none() && progress > self.furthest;
        self.furthest = self.furthest.max(progress);
        is_further
    }

    fn note_success(&mut self, routed: Routed<'a>, attempt: Attempt) -> bool {
        let Routed { draft, troubled, exposed } = routed;
        let (cx, is_troubled) = (self.cx, !troubled.is_empty());
        let mut solved = Solved { draft, is_troubled, exposed, cost: None };
        let is_plain =
            attempt.twins.is_none() && attempt.tolls.is_none() && cx.old.is_none() && !cx.uses_tree;
        let can_gain = is_troubled || cx.tactics.objective.variation() != Variation::Fixed;
        if is_plain && can_gain && cx.budget.affords(4 * self.last_steps) {
            let cost = solved.cost(cx, None);
            let (draft, cost) = polish(cx, attempt, (solved.draft, cost));
            solved = Solved { draft, is_troubled, exposed, cost: Some(cost) };
        }
        let limits = cx.task.limits;
        if limits.max_depth.is_some() || limits.max_aggregators.is_some() {
            let (depth, aggregators) = shape(&solved.draft);
            let is_too_deep = limits.max_depth.is_some_and(|most| depth > most);
            if is_too_deep || aggregators > cx.aggregators_left {
                self.chances = self.chances.saturating_sub(1);
                return self.note_failure(Stuck::Shape { depth, aggregators }, 0);
            }
        }
        if let Some(breach) = breach(&solved.draft, &cx.requirements) {
            self.chances = self.chances.saturating_sub(1);
            return self.note_failure(Stuck::Rule(breach), 0);
        }
        let (tolls, best) = (attempt.tolls, self.best.as_mut());
        let is_best = best.is_none_or(|best| solved.cost(cx, tolls).beats(best.cost(cx, tolls)));
        if is_best {
            self.best = Some(solved);
        }
        is_best
    }
}
