//! Says which rule is in the way.

use tributary_model::wording::{amount, count, counted, quoted};
use tributary_model::{
    Refusal, Required, Setting, message, raw_crossing, refusal, too_many_behind,
};

use super::backups::Unprotected;
use super::forest::Forest;
use super::terrain::Terrain;
use crate::NO_PARENT;
use crate::feasibility::binding;

/// The proof that the rules leave no tree, if there is a simple one.
pub(super) fn proof(terrain: &Terrain) -> Option<Refusal> {
    lone_domain(terrain).or_else(|| too_few_streams(terrain))
}

/// Outside the sink's domain, rows must be merged from two sources before they leave.
fn lone_domain(terrain: &Terrain) -> Option<Refusal> {
    let (domains, sink) = (terrain.domains?, terrain.sink as usize);
    let mut figures = vec![(0, 0, false); domains.texts().len()];
    for node in (0..terrain.count()).filter(|&node| domains.differ(node, sink)) {
        let (sources, first, can_merge) = &mut figures[domains.of_node[node] as usize];
        if terrain.is_source(node as u32) {
            (*sources, *first) = (*sources + 1, if *sources == 0 { node } else { *first });
        }
        *can_merge |= terrain.nodes.has_slot(node) && terrain.room(node as u32) > 0;
    }
    // A lone source may also join a stream that has come from elsewhere.
    let is_alone = |sources| sources == 1 && terrain.sources == 1;
    let &(sources, node, _) = figures.iter().find(|it| it.0 > 0 && (!it.2 || is_alone(it.0)))?;
    let (id, column) =
        (quoted(terrain.nodes.ids.get(node)), terrain.limits.requirements.keep_raw_within?);
    let domain = |node| match domains.text(node) {
        "" => format!("the group with no {column:?}"),
        text => quoted(text),
    };
    let lack = if is_alone(sources) {
        "no second source to merge with"
    } else {
        "no node that can merge streams"
    };
    let reason = format!(
        "the raw rows of {id} must stay within {}, which has {lack}, and the sink is in {}",
        domain(node),
        domain(sink)
    );
    let remedy = message!(
        "Give that domain an aggregator and two sources, or drop {}.",
        Setting::KeepRawWithin
    );
    Some(refusal(true, reason, sources as f64, remedy))
}

/// Each stream that the sink takes holds at most the largest share, unless forwarders bundle several.
fn too_few_streams(terrain: &Terrain) -> Option<Refusal> {
    let most = terrain.limits.requirements.most_behind(terrain.sources).floor().max(1.0);
    let senders = (0..terrain.count() as u32).filter(|&node| node != terrain.sink);
    let lightest = senders.map(|node| terrain.units(node)).min().filter(|_| most.is_finite())?;
    let (needed, fitting) =
        ((terrain.sources as f64 / most).ceil(), (terrain.room(terrain.sink) / lightest) as f64);
    (needed > fitting).then(|| {
        let reason = format!(
            "with at most {} behind an aggregator, the sink needs {} streams, and has room for {}",
            counted(most as usize, "source"),
            amount(needed),
            amount(fitting)
        );
        refusal(
            true,
            reason,
            needed - fitting,
            message!("Raise {}, or the sink's capacity.", Setting::MaxShare),
        )
    })
}

/// For a search that has given up with these faults left.
pub(super) fn unmet(forest: &Forest) -> Refusal {
    let (terrain, faulty) = (forest.terrain, forest.faulty());
    let (nodes, requirements) = (terrain.nodes, &terrain.limits.requirements);
    let parent = |node: u32| forest.slot(node).parent;
    let crosses = |&&node: &&u32| {
        parent(node) != NO_PARENT
            && forest.stream(node).is_raw
            && terrain.is_border(node, parent(node))
    };
    let most = requirements.most_behind(terrain.sources);
    let is_large = |&&node: &&u32| forest.merges(node) && f64::from(forest.slot(node).mass) > most;
    let (what, setting) =
        if let Some((&node, domains)) = faulty.iter().find(crosses).zip(terrain.domains) {
            (
                raw_crossing(nodes, domains, [node, parent(node)].map(|it| it as usize)),
                Setting::KeepRawWithin,
            )
        } else if let Some(&node) = faulty.iter().find(is_large) {
            (
                too_many_behind(
                    nodes,
                    node as usize,
                    [forest.slot(node).mass as usize, terrain.sources, most as usize],
                ),
                Setting::MaxShare,
            )
        } else {
            let id = quoted(nodes.ids.get(faulty.first().map_or(0, |&it| it as usize)));
            let setting = match (terrain.domains, requirements.max_share) {
                (Some(_), _) => Setting::KeepRawWithin,
                (_, Some(_)) => Setting::MaxShare,
                _ => Setting::NoSplit,
            };
            (format!("the rules leave {id} no place within the limits"), setting)
        };
    let reason = format!(
        "in the best tree that was found, {what}; {} in all are at fault",
        count(faulty.len())
    );
    refusal(
        false,
        reason,
        faulty.len() as f64,
        message!("Relax {}, or raise {}.", setting, binding(&terrain.limits)),
    )
}

pub(super) fn unprotected(
    terrain: &Terrain,
    Unprotected { failed, child }: Unprotected,
) -> Refusal {
    let [failed, child] = [failed, child].map(|it| quoted(terrain.nodes.ids.get(it as usize)));
    let (elsewhere, setting) = match terrain.limits.requirements.failure_domain {
        Some(column) => (format!(" in another {}", column.as_str()), Setting::FailureDomain),
        None => (String::new(), Setting::Backup),
    };
    let reason = format!(
        "if {failed} fails, {child} finds no second parent{elsewhere} within the limits and rules"
    );
    refusal(
        false,
        reason,
        1.0,
        message!("Add aggregators, raise {}, or drop {}.", binding(&terrain.limits), setting),
    )
}
