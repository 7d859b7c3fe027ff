//! Whether a draft keeps the rules on raw rows and on shares. Only a whole draft shows which streams merge.

use foldhash::{HashMap, HashSet};
use tributary_model::{
    OperatorKind as Kind, Required, Requirements, Setting, raw_crossing, too_many_behind,
};

use super::Draft;
use crate::NONE;

/// A rule that is broken, and where.
pub(crate) struct Breach {
    pub(crate) rule: Setting,
    pub(crate) place: String,
}

/// The first that the draft has, if any.
pub(crate) fn breach(draft: &Draft, requirements: &Requirements) -> Option<Breach> {
    let raw = || Some(Breach { rule: Setting::KeepRawWithin, place: lone_crossing(draft)? });
    raw().or_else(|| {
        Some(Breach { rule: Setting::MaxShare, place: large_share(draft, requirements)? })
    })
}

/// Rows that are raw at their origin stay so until they meet another origin's in a combiner.
fn lone_crossing(draft: &Draft) -> Option<String> {
    let (domains, layout) = (draft.layout.domains.as_ref()?.cells(), draft.layout);
    let mut origin = vec![NONE; draft.instances.len()];
    let mut is_shared = vec![false; origin.len()];
    let way = |tap: u32| {
        std::iter::successors(Some(tap), |&it| {
            Some(draft.instance(it).next).filter(|&it| it != NONE)
        })
    };
    let taps = || {
        draft.branches.iter().flat_map(|branch| branch.reserved().map(move |&tap| (branch, tap)))
    };
    for (branch, tap) in taps() {
        for at in way(tap).map(|it| it as usize) {
            is_shared[at] |=
                ![NONE, branch.node].contains(&std::mem::replace(&mut origin[at], branch.node));
        }
    }
    let merges = |&it: &u32| {
        is_shared[it as usize]
            && layout.template(draft.instance(it).template).kind == Some(Kind::Merge)
    };
    let raw = taps().filter(|&(_, tap)| layout.template(draft.instance(tap).template).is_raw);
    let senders =
        raw.flat_map(|(_, tap)| way(tap).take_while(|it| !merges(it))).map(|it| draft.instance(it));
    let mut hops =
        senders.filter_map(|it| Some([it.node, draft.hop_of(it)?.to].map(|node| node as usize)));
    hops.find(|ends| domains.differ(ends[0], ends[1]))
        .map(|ends| raw_crossing(draft.network.nodes, domains, ends))
}

fn large_share(draft: &Draft, requirements: &Requirements) -> Option<String> {
    let all = draft.layout.singletons[0].sources;
    let most = Some(requirements.most_behind(all)).filter(|it| it.is_finite())?;
    let sink = draft.instance(draft.singletons[0][0]).node;
    // The sources behind each node, and whether any is on another.
    let mut behind: HashMap<u32, (usize, bool)> = HashMap::default();
    for branch in &draft.branches {
        let instances = branch.reserved().flat_map(|&tap| draft.onward(tap));
        let merging = instances.filter(|it| {
            matches!(draft.layout.template(it.template).kind, Some(Kind::Merge | Kind::Aggregate))
        });
        for node in merging.map(|it| it.node).filter(|&node| node != sink).collect::<HashSet<_>>() {
            let (sources, serves_others) = behind.entry(node).or_default();
            (*sources, *serves_others) =
                (*sources + branch.sources as usize, *serves_others || node != branch.node);
        }
    }
    let (sources, node) = behind.into_iter().filter(|it| it.1.1).map(|it| (it.1.0, it.0)).max()?;
    (sources as f64 > most)
        .then(|| too_many_behind(draft.network.nodes, node as usize, [sources, all, most as usize]))
}
