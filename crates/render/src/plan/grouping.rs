//! Which nodes a picture shows, and which it sums up.

use std::collections::BTreeMap;

use tributary_formats::PlanOutput;
use tributary_model::wording::{count, counted};

/// The most nodes that get a card each.
const MOST_CARDS: usize = 120;
/// A summary has at most this many columns beside the sinks', and tells this many tiers apart.
const MOST_STAGES: u32 = 7;
const MOST_TIERS: u16 = 5;

/// In `card_of`: the node is not shown.
pub(super) const HIDDEN: u32 = u32::MAX;

/// How much of the topology a picture shows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Detail {
    EveryNode,
    UsedNodes,
    /// Used nodes of one tier, about equally many links from the sink, share a card.
    Groups,
}

pub(super) struct Grouping {
    pub(super) detail: Detail,
    pub(super) card_of: Vec<u32>,
    pub(super) titles: Vec<String>,
}

impl Grouping {
    pub(super) fn of(view: &PlanOutput) -> Self {
        let (ids, links_to_sink) = (&view.nodes().ids, links_to_sink(view));
        let detail = match view.metrics {
            metrics if metrics.nodes <= MOST_CARDS => Detail::EveryNode,
            metrics if metrics.nodes_used <= MOST_CARDS => Detail::UsedNodes,
            _ => return Self::summary(view, &links_to_sink),
        };
        let (mut card_of, mut titles) = (vec![HIDDEN; ids.len()], Vec::new());
        let is_shown = |&node: &usize| detail == Detail::EveryNode || links_to_sink[node].is_some();
        for node in (0..ids.len()).filter(is_shown) {
            card_of[node] = titles.len() as u32;
            titles.push(ids.get(node).to_owned());
        }
        Self { detail, card_of, titles }
    }

    fn summary(view: &PlanOutput, links_to_sink: &[Option<u32>]) -> Self {
        let (ids, tiers) = (&view.nodes().ids, &view.scenario.tiers);
        let deepest = links_to_sink.iter().flatten().copied().max().unwrap_or(0);
        let links_per_stage = deepest.div_ceil(MOST_STAGES).max(1);
        let key = |node: usize| {
            let tier = tiers.of_node.get(node).copied().filter(|&tier| tier < MOST_TIERS);
            Some((links_to_sink[node]?.div_ceil(links_per_stage), tier))
        };
        // Each group's card, its first node and its size.
        let mut groups: BTreeMap<_, (u32, usize, usize)> = BTreeMap::new();
        let mut card_of = vec![HIDDEN; ids.len()];
        for (node, key) in (0..ids.len()).filter_map(|node| Some((node, key(node)?))) {
            let next = groups.len() as u32;
            let (card, _, size) = groups.entry(key).or_insert((next, node, 0));
            (card_of[node], *size) = (*card, *size + 1);
        }
        let mut titles = vec![String::new(); groups.len()];
        for ((_, tier), (card, first, size)) in groups {
            titles[card as usize] = match tier.and(tiers.of(first)) {
                _ if size == 1 => ids.get(first).to_owned(),
                Some(tier) => format!("{} × {}", count(size), tier.name),
                None => counted(size, "node"),
            };
        }
        Self { detail: Detail::Groups, card_of, titles }
    }
}

/// For each used node, the most links that one of its streams still has to cross.
fn links_to_sink(view: &PlanOutput) -> Vec<Option<u32>> {
    let operators = view.plan.operators();
    let (mut ahead, mut of_node) = (vec![0; operators.len()], vec![None; view.metrics.nodes]);
    for (number, operator) in operators.iter().enumerate().rev() {
        let own = &mut of_node[operator.node.index()];
        *own = Some(ahead[number]).max(*own);
        for input in view.plan.inputs(number).iter().map(|&input| input as usize) {
            let crosses = operators[input].node != operator.node;
            ahead[input] = ahead[input].max(ahead[number] + u32::from(crosses));
        }
    }
    of_node
}
