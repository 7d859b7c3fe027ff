//! Local search on the mean latency of a tree that fits: every move that pays, until none does.

use super::forest::Forest;
use super::relief::Relief;

/// The longest ejection chain of each pass.
const PASSES: [u32; 7] = [0, 0, 1, 1, 2, 3, 3];
/// A pass that gains less than this share of what is left to gain is not repeated.
const WORTHWHILE: f64 = 0.001;
/// The work that a pass with chains may take: a fixed amount, and more for each link.
const BUDGET: (u64, u64) = (3_000_000, 2);

/// Moves every node that gains, also by displacing others.
pub(super) fn descend(forest: &mut Forest) {
    let mut relief = Relief::new(forest, &[]);
    // The longest chain that is known to gain next to nothing.
    let mut settled = None;
    for chain in PASSES {
        if Some(chain) > settled {
            settled = (!pass(&mut relief, chain, &|_| 0.0)).then_some(chain);
        }
    }
}

/// Moves each node that gains more than its `least_gain_ms`, and displaces nobody.
pub(super) fn descend_gently(forest: &mut Forest, least_gain_ms: &dyn Fn(u32) -> f64) {
    let mut relief = Relief::new(forest, &[]);
    _ = PASSES.iter().all(|_| pass(&mut relief, 0, least_gain_ms));
}

/// Tries to move each node once. Returns whether that gained enough to repeat it.
fn pass(relief: &mut Relief, chain: u32, least_gain_ms: &dyn Fn(u32) -> f64) -> bool {
    let (net, before_ms) = (relief.forest.net, relief.forest.totals.cost_ms);
    if before_ms <= relief.forest.noise_ms() {
        return false;
    }
    relief.most_aggregators = net.max_aggregators.into();
    // Plain moves are cheap, and each node should have its turn.
    let share = if chain == 0 { 10 } else { 1 };
    relief.deadline =
        relief.forest.work + share * (BUDGET.0 + BUDGET.1 * net.graph.edges().len() as u64);
    let mut order = relief.survey();
    let mut better = Vec::new();
    for &node in &order {
        let via = |link| net.detour_ms(link) + relief.onward_ms[net.parent(link) as usize];
        let (least_ms, slot) = (least_gain_ms(node), *relief.forest.slot(node));
        let gains = net.exits(node).map(|link| (via(slot.link) - via(link), link));
        better.clear();
        better.extend(gains.filter(|&(gain_ms, _)| gain_ms > least_ms && slot.mass > 0));
        better.sort_by(|a, b| b.0.total_cmp(&a.0));
        let saving_ms = least_ms * f64::from(slot.mass);
        let moves =
            |&&(_, link): &&(f64, u32)| attempt(relief, chain, saving_ms, |it| it.take(link));
        if let Some((gain_ms, _)) = better.iter().find(moves) {
            relief.onward_ms[node as usize] -= gain_ms;
        }
    }
    // Where merging takes time, those that save the least load are the first to stop.
    let forest = &*relief.forest;
    order.retain(|&node| net.hop_cost_ms > least_gain_ms(node) && forest.is_aggregator(node));
    order.sort_by_key(|&node| forest.saving(node) / i64::from(forest.slot(node).mass));
    for node in order {
        attempt(relief, chain, 0.0, |forest| {
            forest.switch_role(node);
            true
        });
    }
    relief.forest.totals.cost_ms < before_ms * (1.0 - WORTHWHILE)
}

/// Keeps a move if the tree can be made to fit it, and then costs `saving_ms` less.
fn attempt(
    relief: &mut Relief,
    chain: u32,
    saving_ms: f64,
    make: impl FnOnce(&mut Forest) -> bool,
) -> bool {
    let mark = relief.forest.mark();
    let most_ms = mark.totals.cost_ms - saving_ms - relief.forest.noise_ms();
    relief.most_cost_ms = most_ms;
    !relief.is_spent()
        && make(relief.forest)
        && relief.keep_if(mark, chain, |now| now.fits() && now.totals.cost_ms < most_ms)
}
