//! How good a draft is by its policy's goal, to choose between drafts.

use foldhash::{HashMap, HashSet};
use tributary_model::OperatorKind as Kind;

use super::context::Context;
use super::cost::{CROWDING, Cost, Goal, Tolls};
use super::draft::{Branch, Draft, Station};
use super::layout::Origin;
use super::needs::Needs;

/// Lower is better. With `tolls`, the draft's last copy is judged by how it avoids them.
pub(super) fn score(cx: &Context, draft: &Draft, tolls: Option<&Tolls>) -> Cost {
    cx.budget.spend(draft.stations.len());
    let network = cx.network;
    let crossing = || draft.open().filter_map(|station| Some((station, draft.hop_of(station)?)));
    let operators = || draft.open().filter(|station| draft.layout.part(station.part).takes_slot());
    match (cx.tactics.goal, tolls) {
        (_, Some(tolls)) => {
            let copy = draft.branches.last().map_or(0, |branch| branch.copy);
            let main =
                crossing().filter(|it| it.0.copy == copy).map(|(_, hop)| tolls.on(hop)).sum();
            Cost { main, tie: latency(draft) }
        }
        (Goal::Survival, _) if cx.tactics.makes_copies => {
            Cost { main: Needs::fatal(draft).count() as f64, tie: latency(draft) }
        }
        (Goal::Latency | Goal::Survival, _) => Cost { main: latency(draft), tie: 0.0 },
        (Goal::Hops, _) => Cost { main: f64::from(shape(draft).0), tie: latency(draft) },
        (Goal::Throughput, _) => crossing().fold(Cost::default(), |cost, (station, hop)| {
            let share = |bytes: f64| (bytes / network.bandwidth(hop.link)).max(0.0);
            let (all, own) =
                (share(draft.books.carried(hop.link)), share(draft.output(station).bytes));
            Cost { main: cost.main.max(all), tie: cost.tie + own * all.powi(CROWDING - 1) }
        }),
        (Goal::Resources, _) => {
            let mut own: HashMap<u32, u32> = HashMap::default();
            draft.open().for_each(|station| *own.entry(station.node).or_default() += 1);
            let new = own.iter().filter(|&(&node, &own)| draft.books.tenants[node as usize] == own);
            Cost { main: operators().count() as f64, tie: new.count() as f64 }
        }
        (Goal::Energy, _) => {
            let prices = |station: &Station| network.scenario.tiers.prices(station.node as usize);
            let sending = crossing().map(|(it, _)| draft.output(it).bytes * prices(it).uj_per_byte);
            let reading = operators().map(|station| station.inflow * prices(station).uj_per_row);
            Cost { main: sending.chain(reading).sum::<f64>().max(0.0), tie: 0.0 }
        }
    }
}

/// Summed over the sources, along the faster of two twins.
pub(super) fn latency(draft: &Draft) -> f64 {
    let along = |&tap: &u32| -> f64 {
        let ms = |it: &Station| draft.hop_of(it).map(|hop| draft.network.latency_ms(it.node, hop));
        draft.onward(tap).filter_map(ms).sum()
    };
    let of = |branch: &Branch| branch.booked().map(along).fold(f64::MAX, f64::min);
    draft.branches.iter().map(|branch| f64::from(branch.sources) * of(branch)).sum()
}

/// The most links from an origin to the sink, and the nodes that combine other nodes' streams.
pub(super) fn shape(draft: &Draft) -> (u32, usize) {
    let (mut depth, mut aggregators) = (0, HashSet::default());
    let mut beyond: HashMap<u32, u32> = HashMap::default();
    for (number, branch) in draft.branches.iter().enumerate() {
        let most = branch.booked().map(|&tap| draft.hops(tap).count() as u32).max().unwrap_or(0);
        let links = most + beyond.get(&draft.target(number)).unwrap_or(&0);
        if let Origin::Site(_) = draft.layout.legs[usize::from(branch.leg)].origin {
            beyond.insert(branch.origin, links);
        }
        depth = depth.max(links);
        let stations = branch.booked().flat_map(|&tap| draft.onward(tap));
        let combiners = stations.filter(|it| draft.layout.part(it.part).kind == Some(Kind::Merge));
        aggregators
            .extend(combiners.map(|station| station.node).filter(|&node| node != branch.node));
    }
    (depth, aggregators.len())
}
