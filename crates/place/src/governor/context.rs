//! What every step of placing one job can see.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use tributary_model::Job;

use super::Task;
use super::books::{Books, Load};
use super::cost::{Goal, Pricing, Tolls};
use super::field::Field;
use super::layout::Layout;
use super::network::Network;
use super::prior::OldJob;
use super::rules::Tactics;
use super::sharing::Offer;
use super::tree::Guides;

/// The steps that one job may spend on improving a valid plan, and that all jobs may together.
/// A step is about one hop booked or searched. No clock is read, so plans are reproducible.
const STEPS_PER_JOB: usize = 400_000;
const STEPS_IN_ALL: usize = 20_000_000;
/// The nodes that the remembered fields may cover together.
const REMEMBERED_NODES: usize = 4_000_000;

pub(super) struct Budget {
    pub(super) total: usize,
    spent: Cell<usize>,
}

impl Budget {
    pub(super) fn for_one_of(jobs: usize) -> Self {
        Self { total: STEPS_PER_JOB.min(STEPS_IN_ALL / jobs.max(1)), spent: Cell::new(0) }
    }

    #[inline]
    pub(super) fn spend(&self, steps: usize) {
        self.spent.set(self.spent.get() + steps);
    }

    pub(super) fn spent(&self) -> usize {
        self.spent.get()
    }

    pub(super) fn affords(&self, steps: usize) -> bool {
        self.spent.get() + steps <= self.total
    }
}

/// The fields of the empty network, which all jobs share.
pub(super) struct Atlas<'a> {
    network: &'a Network<'a>,
    pub(super) empty: Books,
    fields: RefCell<HashMap<(u32, Goal, bool), Rc<Field>>>,
}

impl<'a> Atlas<'a> {
    /// What fields are priced for. Only energy grows with it, and in proportion.
    pub(super) const UNIT: Load = Load { rows: 1.0, bytes: 1.0 };

    pub(super) fn new(network: &'a Network<'a>) -> Self {
        Self { network, empty: Books::empty(network), fields: RefCell::default() }
    }

    /// The ways to a node, or from it. Under a dynamic goal they are the fastest.
    pub(super) fn field(
        &self,
        root: u32,
        goal: Goal,
        is_toward: bool,
        budget: &Budget,
    ) -> Rc<Field> {
        let goal = goal.when_empty();
        let mut fields = self.fields.borrow_mut();
        if fields.len() * self.network.core.len() > REMEMBERED_NODES {
            fields.clear();
        }
        let field = fields.entry((root, goal, is_toward)).or_insert_with(|| {
            let pricing = Pricing::new(self.network, goal);
            Rc::new(self.priced(root, &pricing, is_toward, budget))
        });
        Rc::clone(field)
    }

    /// As [`Self::field`], at any prices.
    fn priced(&self, root: u32, pricing: &Pricing, is_toward: bool, budget: &Budget) -> Field {
        let price = |from, hop| pricing.hop(&self.empty, from, hop, Self::UNIT);
        let field = match is_toward {
            true => Field::toward(self.network, root, |from, hop| Some(price(from, hop))),
            false => Field::from(self.network, root, price),
        };
        budget.spend(self.network.core.len() / 16 + 8 * field.settled.len());
        field
    }
}

pub(super) struct Context<'a> {
    pub(super) task: &'a Task<'a>,
    pub(super) network: &'a Network<'a>,
    pub(super) atlas: &'a Atlas<'a>,
    pub(super) budget: &'a Budget,
    pub(super) job: &'a Job,
    pub(super) layout: &'a Layout,
    pub(super) tactics: Tactics,
    /// What other jobs have for this one's shared steps.
    pub(super) offers: &'a [Offer],
    /// The job in the plan that is being repaired.
    pub(super) old: Option<&'a OldJob<'a>>,
    /// Whether to give up at the first branch that cannot stay as it was.
    pub(super) only_intact: bool,
    /// Whether the tree strategy routes the legs that have combiners.
    pub(super) is_guided: bool,
    pub(super) guides: RefCell<Guides>,
    /// How many more aggregators the limits allow.
    pub(super) aggregators_left: usize,
}

impl Context<'_> {
    /// The ways to a node, or from it, by the job's goal. Those with tolls are its own.
    pub(super) fn field(&self, root: u32, tolls: Option<&Tolls>, is_toward: bool) -> Rc<Field> {
        match tolls {
            Some(_) => {
                Rc::new(self.atlas.priced(root, &self.pricing(tolls), is_toward, self.budget))
            }
            None => self.atlas.field(root, self.tactics.goal, is_toward, self.budget),
        }
    }

    /// The prices of [`Self::field`].
    pub(super) fn pricing<'t>(&'t self, tolls: Option<&'t Tolls>) -> Pricing<'t> {
        Pricing { tolls, ..Pricing::new(self.network, self.tactics.goal.when_empty()) }
    }

    /// Whether a part may run on a node, as far as pins go.
    #[inline]
    pub(super) fn allows(&self, part: u16, node: u32) -> bool {
        let tiers = &self.network.scenario.tiers;
        self.layout.part(part).pin.is_none_or(|pin| pin.allows(tiers, node as usize))
    }
}
