//! Placed queries as they were read, before their ids are looked up in a scenario.

use foldhash::{HashMap, HashSet};
use tributary_model::ViolationKind::{Cycle, ImpossibleLink};
use tributary_model::query::Operation;
use tributary_model::wording::quoted;
use tributary_model::{
    Columns, Findings, Ids, Job, NodeId, Operator, OperatorKind, Plan, PlanReport, Role, Scenario,
};

use super::QueryRecord;
use super::json_reader::Entries;
use super::steps::{Gaps, Site};
use crate::PlanOptions;
use crate::tree_file::stored::Names;

/// A well-formed plan JSON of queries. Whether it is a good plan is the judge's to say.
#[derive(Clone, Debug)]
pub struct StoredPlan {
    /// What stands for the file in messages.
    pub name: String,
    /// The policy or strategy that made the plan, if the file says.
    pub strategy: Option<String>,
    /// What it was made with, if the file says.
    pub options: Option<PlanOptions>,
    /// Its queries. A hand-written plan may leave them to the scenario.
    pub queries: Vec<QueryRecord>,
    /// From a query's id to its position.
    pub(super) job_of: HashMap<u64, u32>,
    pub(super) entries: Entries,
}

/// A file's operators, with positions in place of ids.
pub(super) struct Wired<'a> {
    pub(super) entries: &'a Entries,
    inputs: Vec<u32>,
    /// Every position, each after those of its inputs.
    pub(super) order: Vec<u32>,
}

impl StoredPlan {
    /// The plan on this scenario, or the reasons why the file describes none there.
    ///
    /// It still has to be judged. `jobs` are the file's queries, in order.
    pub fn resolve(&self, scenario: &Scenario, jobs: &[Job]) -> Result<Plan, PlanReport> {
        let (names, mut findings) =
            (Names::of(Columns::of(&scenario.topology)), Findings::default());
        let hosts = &self.entries.hosts;
        let nodes: Vec<_> = hosts.iter().filter_map(|id| names.find(id, &mut findings)).collect();
        let site = Site { scenario, nodes: &nodes };
        let plan =
            (nodes.len() == hosts.len()).then(|| self.build(jobs, Some(site), &mut findings));
        plan.flatten().ok_or_else(|| findings.into_plan_report())
    }

    /// The ids of the nodes that have its operators.
    pub fn hosts(&self) -> &Ids {
        &self.entries.hosts
    }

    /// The plan over its own table of ids, for a network that has changed since.
    ///
    /// `jobs` are the file's queries, and are needed only where operators do not say their steps.
    pub fn outline(&self, jobs: &[Job]) -> Result<(&Ids, Plan), PlanReport> {
        let mut findings = Findings::default();
        let plan = self.build(jobs, None, &mut findings);
        Ok((&self.entries.hosts, plan.ok_or_else(|| findings.into_plan_report())?))
    }

    /// Returns nothing only after a finding.
    fn build(&self, jobs: &[Job], site: Option<Site>, findings: &mut Findings) -> Option<Plan> {
        let wired = Wired::of(&self.entries, findings)?;
        let (roles, role_of) = Gaps::fill(self, &wired, jobs, site, findings)?;
        let mut operators: Vec<Operator> = (self.entries.list.iter().zip(role_of))
            .map(|(entry, role)| {
                let node = site.map_or(NodeId::new(entry.host), |it| it.nodes[entry.host as usize]);
                Operator { role, node, replica: entry.replica }
            })
            .collect();
        if let Some(site) = site {
            number_sources(site.scenario, jobs, &roles, &mut operators);
        }
        let (mut plan, mut number_of) = (Plan::default(), vec![0; operators.len()]);
        plan.roles = roles;
        plan.ids = wired.order.iter().map(|&at| self.entries.list[at as usize].id).collect();
        for position in wired.order.iter().map(|&position| position as usize) {
            let inputs = wired.inputs(position).iter().map(|&input| number_of[input as usize]);
            number_of[position] = plan.push(operators[position], inputs);
        }
        Some(plan)
    }
}

impl<'a> Wired<'a> {
    fn of(entries: &'a Entries, findings: &mut Findings) -> Option<Self> {
        let mut by_id: Vec<(u64, u32)> = entries.list.iter().map(|it| it.id).zip(0..).collect();
        by_id.sort_unstable();
        let mut is_sound = true;
        for pair in by_id.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            findings.add(ImpossibleLink, || format!("two operators have the id {}", pair[0].0));
            is_sound = false;
        }
        // In a file of our own an id is its position, which spares the search.
        let find = |id: u64| match by_id.get(id as usize) {
            Some(&(found, position)) if found == id => Some(position),
            _ => by_id.binary_search_by_key(&id, |it| it.0).ok().map(|at| by_id[at].1),
        };
        let mut wired = Self { entries, inputs: Vec::new(), order: Vec::new() };
        for (position, entry) in entries.list.iter().enumerate() {
            for &id in &entries.inputs[wired.inputs.len()..entry.inputs_end as usize] {
                let input = find(id);
                if input.is_none() {
                    findings.add(ImpossibleLink, || {
                        format!("{} has the input {id}, which does not exist", wired.name(position))
                    });
                    is_sound = false;
                }
                wired.inputs.push(input.unwrap_or(0));
            }
        }
        is_sound.then(|| wired.sorted(findings))?
    }

    /// Searches depth first, which keeps an order that is already right.
    fn sorted(mut self, findings: &mut Findings) -> Option<Self> {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            Due,
            Open,
            Done,
        }
        let mut visits = vec![Visit::Due; self.entries.list.len()];
        let mut path = Vec::new();
        for start in 0..visits.len() {
            path.extend((visits[start] == Visit::Due).then_some((start, 0)));
            while let Some((position, seen)) = path.pop() {
                let Some(&input) = self.inputs(position).get(seen) else {
                    visits[position] = Visit::Done;
                    self.order.push(position as u32);
                    continue;
                };
                visits[position] = Visit::Open;
                path.push((position, seen + 1));
                match visits[input as usize] {
                    Visit::Due => path.push((input as usize, 0)),
                    Visit::Done => {}
                    Visit::Open => {
                        let name = self.name(position);
                        findings.add(Cycle, || format!("the output of {name} comes back to it"));
                        return None;
                    }
                }
            }
        }
        Some(self)
    }

    /// The positions of the operators that one reads.
    pub(super) fn inputs(&self, position: usize) -> &[u32] {
        let list = &self.entries.list;
        let start = position.checked_sub(1).map_or(0, |before| list[before].inputs_end);
        &self.inputs[start as usize..list[position].inputs_end as usize]
    }

    /// An operator, for a message.
    pub(super) fn name(&self, position: usize) -> String {
        let entry = self.entries.list[position];
        let kind = self.entries.claims[entry.claim as usize].kind.name();
        let host = quoted(self.entries.hosts.get(entry.host as usize));
        format!("the {kind} {} on {host}", entry.id)
    }
}

/// A source's node says which of its stream's sources it is. So `replica` may be left out, and a
/// scenario may list its sources in another order than it did.
fn number_sources(scenario: &Scenario, jobs: &[Job], roles: &[Role], operators: &mut [Operator]) {
    let stream_of = |operator: &Operator| {
        let role = &roles[operator.role as usize];
        let duty = *role.duties.first().filter(|_| role.kind == OperatorKind::Source)?;
        match jobs.get(duty.job as usize)?.query.steps.get(duty.step as usize)?.operation {
            Operation::Source(stream) => Some((duty, stream)),
            _ => None,
        }
    };
    let is_right = |operator: &Operator, stream: usize| {
        let source = scenario.streams[stream].sources.get(operator.replica as usize);
        source.is_some_and(|source| source.node == operator.node)
    };
    let (mut taken, mut astray) = (HashSet::default(), Vec::new());
    for (position, operator) in operators.iter().enumerate() {
        if let Some((duty, stream)) = stream_of(operator)
            && !(is_right(operator, stream) && taken.insert((duty, operator.replica)))
        {
            astray.push((position, duty, stream));
        }
    }
    // By step and node, the sources that no operator stands for yet, the first one last.
    let mut free: HashMap<_, HashMap<NodeId, Vec<u32>>> = HashMap::default();
    for (position, duty, stream) in astray {
        let by_node = free.entry(duty).or_insert_with(|| {
            let mut by_node: HashMap<NodeId, Vec<u32>> = HashMap::default();
            for (replica, source) in scenario.streams[stream].sources.iter().enumerate().rev() {
                if !taken.contains(&(duty, replica as u32)) {
                    by_node.entry(source.node).or_default().push(replica as u32);
                }
            }
            by_node
        });
        let operator = &mut operators[position];
        if let Some(replica) = by_node.get_mut(&operator.node).and_then(Vec::pop) {
            operator.replica = replica;
        }
    }
}
