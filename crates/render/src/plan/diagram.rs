//! What a picture of a plan shows: cards that hold operators, and the wires between them.

use std::collections::BTreeMap;

use tributary_formats::{Binding, PlanOutput, flow_order};
use tributary_model::{OperatorKind, Role};

use super::QUERY_COLOURS;
use super::grouping::{Detail, Grouping, HIDDEN};

/// With more links than this among the cards, the unused ones would hide the others.
const MOST_UNUSED: usize = 600;
/// How many steps a chip's tooltip spells out.
const MOST_TEXTS: usize = 8;

/// A set of the queries' colours, one bit each.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Colours(u8);

impl Colours {
    fn of(role: &Role) -> Self {
        let bit = |job: u32| 1 << (job as usize % QUERY_COLOURS.len());
        Self(role.duties.iter().fold(0, |bits, duty| bits | bit(duty.job)))
    }

    pub(super) fn iter(self) -> impl Iterator<Item = &'static str> {
        (0..QUERY_COLOURS.len()).filter(move |at| self.0 >> at & 1 == 1).map(|at| QUERY_COLOURS[at])
    }
}

/// The operators of one kind on a card.
#[derive(Default)]
pub(super) struct Chip<'a> {
    pub(super) count: usize,
    pub(super) colours: Colours,
    pub(super) texts: Vec<&'a str>,
    /// The shares of their steps that they own, if any of them is a part.
    pub(super) share: Option<f64>,
}

impl Chip<'_> {
    pub(super) fn label(&self, kind: OperatorKind) -> String {
        match self.share {
            Some(share) if self.count == 1 => {
                format!("{} {:.0}%", kind.name(), (100.0 * share).max(1.0))
            }
            _ => tributary_formats::times(kind.name(), self.count),
        }
    }
}

/// A node, or a group of them.
#[derive(Default)]
pub(super) struct Card<'a> {
    pub(super) title: String,
    /// In the order in which rows pass them.
    pub(super) chips: BTreeMap<((u8, OperatorKind), Binding), Chip<'a>>,
    pub(super) is_sink: bool,
    pub(super) slots_used: usize,
    /// Infinite if unlimited.
    pub(super) slots: f64,
    /// Rows per second.
    pub(super) received: f64,
}

/// The links from one card to another.
#[derive(Clone, Copy, Default)]
pub(super) struct Wire {
    /// The queries that cross it, for each copy. An unused link has none.
    pub(super) lanes: [Colours; 2],
    pub(super) links: usize,
    /// Rows per second.
    pub(super) rate: f64,
}

impl Wire {
    pub(super) fn lane_count(&self) -> usize {
        self.lanes.iter().map(|colours| colours.iter().count()).sum()
    }
}

pub(super) struct Diagram<'a> {
    pub(super) detail: Detail,
    pub(super) cards: Vec<Card<'a>>,
    /// By the sender's card and the receiver's.
    pub(super) wires: BTreeMap<[usize; 2], Wire>,
    /// Whether there are queries to tell apart.
    pub(super) has_several_queries: bool,
}

impl<'a> Diagram<'a> {
    pub(super) fn of(view: &'a PlanOutput) -> Self {
        let Grouping { detail, card_of, titles } = Grouping::of(view);
        let cards = titles.into_iter().map(|title| Card { title, ..Card::default() }).collect();
        let has_several_queries = view.jobs.len() > 1;
        let mut diagram = Self { detail, cards, wires: BTreeMap::new(), has_several_queries };
        diagram.add_operators(view, &card_of);
        diagram.add_loads(view, &card_of);
        if detail != Detail::Groups {
            diagram.add_unused_links(view, &card_of);
        }
        diagram
    }

    fn add_operators(&mut self, view: &'a PlanOutput, card_of: &[u32]) {
        let (plan, operators) = (view.plan, view.plan.operators());
        let looks: Vec<_> =
            plan.roles.iter().map(|it| (view.binding(it), Colours::of(it))).collect();
        let card = |operator: usize| card_of[operators[operator].node.index()] as usize;
        for (number, operator) in operators.iter().enumerate() {
            let (role, (binding, colours)) = (plan.role(number), looks[operator.role as usize]);
            let own = &mut self.cards[card(number)];
            own.is_sink |= role.kind == OperatorKind::Sink;
            let chip = own.chips.entry((flow_order(role.kind), binding)).or_default();
            chip.count += 1;
            if !role.part.is_whole() && role.kind != OperatorKind::Forward {
                *chip.share.get_or_insert(0.0) += role.part.share();
            }
            chip.colours.0 |= colours.0;
            let text = view.text_of(role);
            if !text.is_empty() && chip.texts.len() < MOST_TEXTS && !chip.texts.contains(&text) {
                chip.texts.push(text);
            }
            let inputs = plan.inputs(number).iter().map(|&input| input as usize);
            for input in inputs.filter(|&input| card(input) != card(number)) {
                let wire = self.wires.entry([card(input), card(number)]).or_default();
                wire.lanes[usize::from(role.copy > 0 || plan.role(input).copy > 0)].0 |= colours.0;
            }
        }
    }

    fn add_loads(&mut self, view: &PlanOutput, card_of: &[u32]) {
        for (node, &card) in card_of.iter().enumerate().filter(|(_, card)| **card != HIDDEN) {
            let (card, slots) = (&mut self.cards[card as usize], view.nodes().slots.get(node));
            card.slots +=
                slots.filter(|&&it| it != u32::MAX).map_or(f64::INFINITY, |&it| it.into());
            card.slots_used += view.flows.slots[node] as usize;
            card.received += view.flows.received[node];
        }
        for link in &view.flows.links {
            let ends = [link.from, link.to].map(|end| card_of[end as usize] as usize);
            if let Some(wire) = self.wires.get_mut(&ends) {
                (wire.links, wire.rate) = (wire.links + 1, wire.rate + link.rate);
            }
        }
    }

    fn add_unused_links(&mut self, view: &PlanOutput, card_of: &[u32]) {
        let edges = view.nodes().space.graph.iter().flat_map(|graph| graph.edges());
        let shown = edges.map(|edge| [edge.from, edge.to].map(|end| card_of[end as usize]));
        let shown: Vec<[u32; 2]> = shown.filter(|ends| !ends.contains(&HIDDEN)).collect();
        if shown.len() <= self.wires.len() + MOST_UNUSED {
            for ends in shown {
                self.wires.entry(ends.map(|end| end as usize)).or_default();
            }
        }
    }
}
