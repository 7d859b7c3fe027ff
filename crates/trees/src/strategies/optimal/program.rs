//! The integer program: one unit of flow from each source to the sink, over the links chosen.
//!
//! `x[i,j]` is 1 if node i sends to j, and `f[s,i,j]` is the flow of source s on that link. A flow
//! per source makes the program large, but its relaxation far tighter than one flow for all would.

use std::collections::BTreeMap;
use std::time::Duration;

use microlp::ComparisonOp::{Eq, Le};
use microlp::{OptimizationDirection, Solution, SolveOptions, SolveOutcome, Variable};

use super::network::{Hop, Network};
use crate::NO_PARENT;

type Terms = Vec<(Variable, f64)>;

pub(super) struct Program<'a> {
    network: &'a Network,
    model: microlp::Problem,
    links: BTreeMap<(usize, usize), Variable>,
    /// A source's flow out of itself is the link's own variable.
    flows: BTreeMap<Hop, Variable>,
    /// Whether each node aggregates, if their number is limited.
    aggregates: BTreeMap<usize, Variable>,
}

impl<'a> Program<'a> {
    /// Minimises the summed detours, in units of `unit_ms`. Unless `whole`, it is the relaxation.
    pub(super) fn new(network: &'a Network, hops: &[Hop], unit_ms: f64, whole: bool) -> Self {
        let mut model = microlp::Problem::new(OptimizationDirection::Minimize);
        let choice = |model: &mut microlp::Problem, cost| match whole {
            true => model.add_binary_var(cost),
            false => model.add_var(cost, (0.0, 1.0)),
        };
        let cost = |hop: Hop| network.detour_ms(hop) / unit_ms;
        let (mut links, mut flows, mut aggregates) =
            (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        for &hop in hops.iter().filter(|hop| hop.from == hop.source) {
            let link = choice(&mut model, cost(hop));
            links.insert((hop.from, hop.to), link);
            flows.insert(hop, link);
        }
        for &hop in hops.iter().filter(|hop| hop.from != hop.source) {
            // A source passes data on only over a link that its own may take.
            if !network.sources.contains(&hop.from) {
                links.entry((hop.from, hop.to)).or_insert_with(|| choice(&mut model, 0.0));
            }
            if links.contains_key(&(hop.from, hop.to)) {
                flows.insert(hop, model.add_var(cost(hop), (0.0, 1.0)));
            }
        }
        for &(_, to) in links.keys().filter(|_| network.max_aggregators.is_some()) {
            if to != network.sink {
                aggregates.entry(to).or_insert_with(|| choice(&mut model, 0.0));
            }
        }
        let mut program = Self { network, model, links, flows, aggregates };
        network.sources.iter().for_each(|&source| program.route(source));
        (0..network.send.len()).for_each(|node| program.limit_load(node));
        if let Some(most) = network.max_aggregators {
            let all = program.aggregates.values().map(|&node| (node, 1.0));
            program.model.add_constraint(all, Le, f64::from(most));
        }
        program
    }

    /// One unit leaves the source and is conserved, on chosen links and aggregators, within the depth.
    fn route(&mut self, source: usize) {
        let count = self.network.send.len();
        let (mut balance, mut inflow) = (vec![Terms::new(); count], vec![Terms::new(); count]);
        let first = |source| Hop { source, from: 0, to: 0 };
        for (hop, &flow) in self.flows.range(first(source)..first(source + 1)) {
            balance[hop.from].push((flow, 1.0));
            balance[hop.to].push((flow, -1.0));
            inflow[hop.to].push((flow, 1.0));
            if hop.from != source {
                let link = self.links[&(hop.from, hop.to)];
                self.model.add_constraint([(flow, 1.0), (link, -1.0)], Le, 0.0);
            }
        }
        for (node, terms) in balance.into_iter().enumerate() {
            if node == source || (node != self.network.sink && !terms.is_empty()) {
                self.model.add_constraint(terms, Eq, f64::from(node == source));
            }
        }
        if let Some(most) = self.network.max_depth {
            self.model.add_constraint(inflow.concat(), Le, f64::from(most));
        }
        for (&node, &aggregates) in &self.aggregates {
            let terms = inflow[node].iter().copied().chain([(aggregates, -1.0)]);
            self.model.add_constraint(terms, Le, 0.0);
        }
    }

    /// A node has one parent at most, and receives no more than its room.
    fn limit_load(&mut self, node: usize) {
        let Network { sink, send, room, sources, .. } = self.network;
        let outward = self.links.range((node, 0)..(node + 1, 0));
        let outward: Terms = outward.map(|(_, &link)| (link, 1.0)).collect();
        // What is 1 if the node may receive, where that is not certain.
        let mut open = self.aggregates.get(&node).map(|&aggregates| vec![(aggregates, 1.0)]);
        if node != *sink && !sources.contains(&node) {
            self.model.add_constraint(outward.iter().copied(), Le, 1.0);
            open = open.or(Some(outward));
        }
        let inward = self.links.iter().filter(|((_, to), _)| *to == node);
        let shares = inward.map(|(&(from, _), &link)| (link, send[from] / room[node])).collect();
        for (mut terms, most) in knapsack_rows(shares) {
            terms.extend(open.iter().flatten().map(|&(open, _)| (open, -most)));
            self.model.add_constraint(terms, Le, if open.is_some() { 0.0 } else { most });
        }
    }

    pub(super) fn flow_count(&self) -> usize {
        self.flows.len()
    }

    /// Solves it, starting from a valid tree if there is one.
    pub(super) fn solve(
        &self,
        time_limit: Duration,
        start: Option<&[u32]>,
    ) -> Result<SolveOutcome, microlp::Error> {
        let mut options = SolveOptions::default();
        options.time_limit = Some(time_limit);
        options.warm_start = start.map(|parents| {
            let used: Vec<_> =
                self.network.hops_of(parents).map(|hop| (hop.from, hop.to)).collect();
            let links = self.links.iter().map(|(ends, &link)| (link, used.contains(ends)));
            let receives = |node| used.iter().any(|&(_, to)| to == node);
            let aggregates = self.aggregates.iter().map(|(&node, &is)| (is, receives(node)));
            links.chain(aggregates).map(|(variable, value)| (variable, f64::from(value))).collect()
        });
        self.model.solve_with(options)
    }

    /// The least that a tree with this hop costs above the relaxation's optimum: the reduced costs
    /// of its flow and its link. They add up along a route.
    pub(super) fn surcharge(&self, relaxed: &Solution, hop: Hop) -> f64 {
        let Some(&flow) = self.flows.get(&hop) else { return f64::INFINITY };
        let reduced = |variable| relaxed.reduced_cost(variable).unwrap_or(0.0).max(0.0);
        let link = self.links[&(hop.from, hop.to)];
        reduced(link) + if flow == link { 0.0 } else { reduced(flow) }
    }

    /// Each node's parent in a solution. A relaxed one need not round to a tree.
    pub(super) fn parents(&self, solution: &Solution) -> Vec<u32> {
        let mut parents = vec![NO_PARENT; self.network.send.len()];
        for (&(from, to), &link) in &self.links {
            if solution.var_value(link) > 0.5 {
                parents[from] = to as u32;
            }
        }
        parents
    }
}

/// Rows, each with its bound, that keep the chosen shares of a capacity within 1.
///
/// Beside their sum, they bound how many of the heaviest streams fit. Every tree keeps those
/// bounds anyway, but the relaxation would not.
fn knapsack_rows(mut shares: Terms) -> Vec<(Terms, f64)> {
    shares.sort_by(|a, b| a.1.total_cmp(&b.1));
    let mut rows = Vec::new();
    let mut fewest = usize::MAX;
    for heaviest in (0..shares.len()).map(|lightest| &shares[lightest..]) {
        let sums = heaviest.iter().scan(0.0, |sum, (_, share)| {
            *sum += share;
            Some(*sum)
        });
        let fit = sums.take_while(|&sum| sum <= 1.0).count();
        if fit < heaviest.len().min(fewest) {
            fewest = fit;
            rows.push((heaviest.iter().map(|&(link, _)| (link, 1.0)).collect(), fit as f64));
        }
    }
    // Of equal streams, the count says it all.
    if !rows.is_empty() && shares[0].1 < shares[shares.len() - 1].1 {
        rows.push((shares, 1.0));
    }
    rows
}
