//! How many sources would lose rows by the failure of each node.
//!
//! An operator *needs* the nodes that its rows cannot do without on their way to the sink. Those form a
//! list that ends in the list of its reader, so all lists together are a tree.

use foldhash::{HashMap, HashSet};

use super::{Case, NONE};
use crate::OperatorKind as Kind;

/// Where two copies part, their lists are compared. Beyond so many steps of that, there is no figure.
const MOST_STEPS: usize = 5_000_000;
const STEPS_PER_OPERATOR: usize = 16;

#[derive(Clone, Copy)]
struct Entry {
    node: u32,
    next: u32,
    sources: u32,
}

/// The lists of one job at a time.
struct Lists {
    entries: Vec<Entry>,
    /// By two lists, and whether both are needed: the list for both.
    joined: HashMap<(u32, u32, bool), u32>,
    steps_left: usize,
}

/// Over all queries, each of which counts its sources. Its sink's node is no failure to a query.
pub(super) fn by_node(case: &Case, of_job: &[Vec<u32>]) -> Option<Vec<u32>> {
    let mut cut_off = vec![0; case.nodes.ids.len()];
    let mut walk = Walk::new(case, MOST_STEPS + STEPS_PER_OPERATOR * case.plan.operators().len());
    for (job, operators) in of_job.iter().enumerate() {
        walk.count(job, operators, |_| true, |node, sources| cut_off[node] += sources)?;
    }
    Some(cut_off)
}

/// Counts the sources of one job after another.
pub(super) struct Walk<'a> {
    case: &'a Case<'a>,
    lists: Lists,
    /// For each operator: its list, if a reader has been seen, and whether that reader is a part.
    needs: Vec<Option<(u32, bool)>>,
    /// How often each node is on the way from the root of the lists.
    times_above: Vec<u32>,
    /// Whether a source counts for a node that any copy of its rows passes.
    pub(super) counts_any_copy: bool,
}

impl<'a> Walk<'a> {
    pub(super) fn new(case: &'a Case<'a>, steps_left: usize) -> Self {
        Self {
            case,
            lists: Lists { entries: Vec::new(), joined: HashMap::default(), steps_left },
            needs: vec![None; case.plan.operators().len()],
            times_above: vec![0; case.nodes.ids.len()],
            counts_any_copy: false,
        }
    }

    /// Reports how many of a job's sources need each node, for an operator there that `counts`.
    pub(super) fn count(
        &mut self,
        job: usize,
        operators: &[u32],
        counts: impl Fn(Kind) -> bool,
        mut report: impl FnMut(usize, u32),
    ) -> Option<()> {
        let (case, lists) = (self.case, &mut self.lists);
        let sink = case.jobs[job].sink.index() as u32;
        lists.entries.clear();
        lists.joined = HashMap::default();
        for operator in operators.iter().rev().map(|&it| it as usize) {
            let (role, node) = (case.plan.role(operator), case.node(operator) as u32);
            let mut own = self.needs[operator].take().map_or(NONE, |it| it.0);
            if node != sink
                && counts(role.kind)
                && lists.entries.get(own as usize).is_none_or(|it| it.node != node)
            {
                own = lists.push(node, own);
            }
            if let Some(entry) =
                lists.entries.get_mut(own as usize).filter(|_| role.kind == Kind::Source)
            {
                entry.sources += 1;
            }
            for &input in case.plan.inputs(operator) {
                let (needs, is_part) = (&mut self.needs[input as usize], !role.part.is_whole());
                *needs = Some(match *needs {
                    Some((other, was_part)) => (
                        lists.join(own, other, is_part || was_part || self.counts_any_copy)?,
                        is_part || was_part,
                    ),
                    None => (own, is_part),
                });
            }
        }
        self.add_up(&mut report);
        Some(())
    }

    /// A route may come back to a node, which then counts only where it is nearest to the sink.
    fn add_up(&mut self, report: &mut impl FnMut(usize, u32)) {
        let entries = &mut self.lists.entries;
        let (mut first_below, mut sibling, mut stack) =
            (vec![NONE; entries.len()], vec![NONE; entries.len()], Vec::new());
        for at in (0..entries.len()).rev() {
            let Entry { next, sources, .. } = entries[at];
            match entries.get_mut(next as usize) {
                Some(above) => {
                    above.sources += sources;
                    sibling[at] = std::mem::replace(&mut first_below[next as usize], at as u32);
                }
                None => stack.push((at as u32, true)),
            }
        }
        while let Some((at, is_entering)) = stack.pop() {
            let Entry { node, sources, .. } = entries[at as usize];
            let times = &mut self.times_above[node as usize];
            if !is_entering {
                *times -= 1;
                continue;
            } else if *times == 0 {
                report(node as usize, sources);
            }
            *times += 1;
            let next =
                [(sibling[at as usize], true), (at, false), (first_below[at as usize], true)];
            stack.extend(next.into_iter().filter(|it| it.0 != NONE));
        }
    }
}

impl Lists {
    fn push(&mut self, node: u32, next: u32) -> u32 {
        self.entries.push(Entry { node, next, sources: 0 });
        self.entries.len() as u32 - 1
    }

    /// Parts are all needed, and of two copies either will do.
    fn join(&mut self, one: u32, other: u32, needs_both: bool) -> Option<u32> {
        if let Some(&known) = self.joined.get(&(one, other, needs_both)) {
            return Some(known);
        }
        // An entry comes after the rest of its list, so the later of two is not in their common end.
        let (mut rests, mut heads) = ([one, other], [Vec::new(), Vec::new()]);
        while rests[0] != rests[1] {
            let later = usize::from(rests[1].wrapping_add(1) > rests[0].wrapping_add(1));
            let Entry { node, next, .. } = self.entries[rests[later] as usize];
            heads[later].push(node);
            rests[later] = next;
            self.steps_left = self.steps_left.checked_sub(1)?;
        }
        let [mut nodes, others] = heads;
        let mut list = other;
        if !needs_both {
            let others: HashSet<u32> = others.into_iter().collect();
            nodes.retain(|node| others.contains(node));
            list = rests[0];
        }
        list = nodes.into_iter().rev().fold(list, |next, node| self.push(node, next));
        self.joined.insert((one, other, needs_both), list);
        Some(list)
    }
}
