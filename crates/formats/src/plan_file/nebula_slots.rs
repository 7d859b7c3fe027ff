//! Slots as NebulaStream counts them.
//!
//! It charges for two things that are free here: the watermark assigner in front of each input of a
//! window, and the union of a stream's sources. They may run anywhere before their reader, so this
//! puts them where there is room.

use tributary_model::query::Operation;
use tributary_model::wording::{counted, listed};
use tributary_model::{Duty, OperatorKind as Kind};

use super::PlanOutput;

impl PlanOutput<'_> {
    /// Says so if the plan would not fit NebulaStream's count of slots.
    pub fn nebulastream_warning(&self) -> Option<String> {
        let (plan, nodes) = (self.plan, self.nodes());
        let room = |(&slots, &taken): (&u32, &u32)| slots.saturating_sub(taken);
        let mut free: Vec<u32> = nodes.slots.iter().zip(&self.flows.slots).map(room).collect();
        if free.is_empty() {
            return None;
        }
        let mut full = Vec::new();
        for reader in 0..plan.operators().len() {
            for upstream in self.surcharges(reader) {
                let mut hosts = self.chain(upstream).chain([self.host(reader)]);
                match hosts.find(|&node| free[node] > 0) {
                    Some(node) => free[node] -= 1,
                    None => full.push(self.host(reader)),
                }
            }
        }
        let lacking = counted(full.len(), "slot");
        full.sort_unstable();
        full.dedup();
        let rule = "NebulaStream also takes a slot for each watermark assigner and for the union of \
                    a stream's sources";
        let ids = listed(full.iter().map(|&node| nodes.ids.get(node)));
        (!full.is_empty())
            .then(|| format!("{rule}; by that count this plan lacks {lacking}, on {ids}"))
    }

    fn host(&self, operator: usize) -> usize {
        self.plan.operators()[operator].node.index()
    }

    /// For each further slot that an operator causes, the input that could take it over.
    fn surcharges(&self, reader: usize) -> Vec<Option<usize>> {
        let role = self.plan.role(reader);
        let Duty { job, step } = role.duties[0];
        let steps = &self.jobs[job as usize].query.steps;
        if matches!(role.kind, Kind::Source | Kind::Forward | Kind::Merge) {
            return Vec::new();
        }
        let mut charges = Vec::new();
        for &side in &steps[step as usize].inputs {
            let inputs = self.plan.inputs(reader).iter().map(|&input| input as usize);
            let mut inputs = inputs.filter(|&it| self.plan.role(it).step_in(job) == Some(side));
            let (Some(first), meet_here) = (inputs.next(), inputs.next().is_some()) else {
                continue;
            };
            let upstream = (!meet_here).then_some(first);
            // A union of the query's own takes in the sources too.
            if (meet_here || self.is_merged_on_the_way(first))
                && steps[step as usize].operation != Operation::Union
            {
                charges.push(upstream);
            }
            if steps[step as usize].is_blocking() {
                charges.push(upstream);
            }
        }
        charges
    }

    /// Whether forwarders have made one stream of several.
    fn is_merged_on_the_way(&self, mut operator: usize) -> bool {
        while self.plan.role(operator).kind == Kind::Forward {
            match self.plan.inputs(operator) {
                [only] => operator = *only as usize,
                _ => return true,
            }
        }
        false
    }

    /// The nodes from an operator back to where its stream arises or branches.
    fn chain(&self, start: Option<usize>) -> impl Iterator<Item = usize> {
        let before = |&operator: &usize| match self.plan.inputs(operator) {
            [only] if self.plan.role(operator).kind != Kind::Aggregate => Some(*only as usize),
            _ => None,
        };
        std::iter::successors(start, before).map(|operator| self.host(operator))
    }
}
