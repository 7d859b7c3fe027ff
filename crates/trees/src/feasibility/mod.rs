//! The fallback of every strategy that respects capacity. When the strategy's own search finds no
//! tree, this finds one that fits, or says why there is none.

mod exhaustive;
mod greedy;
mod loads;
mod proofs;

use tributary_model::wording::counted;
use tributary_model::{
    Failure, Limits, Message, Placed, Refusal, Request, Setting, message, refusal,
};

use self::exhaustive::Verdict;
use self::greedy::{Fit, Packer};
use self::loads::Loads;
use crate::TreeProblem;
use crate::problem::{split_streams, top_down, tree_of};

/// A strategy's own search, as packing needs it.
pub(crate) trait Search {
    /// A tree of whole streams within the problem's limits, if it finds one.
    fn build(&self, problem: &TreeProblem) -> Result<Option<Vec<u32>>, Failure>;

    /// Whether it plans on measured latencies, where there are any, and not on coordinates alone.
    fn uses_measurements(&self) -> bool {
        false
    }

    /// Improves a tree that packing found.
    fn improve(&self, _problem: &TreeProblem, _parents: &mut Vec<u32>) {}
}

/// Runs a search, and falls back step by step: to packing whole streams, and then to splitting.
pub(crate) fn place(request: &Request, search: &dyn Search) -> Result<Placed, Failure> {
    let loads = Loads::of(request);
    let refuse =
        |refusal: Option<Refusal>| refusal.map_or(Ok(()), |refusal| Err(Failure::Refused(refusal)));
    if proofs::too_little_in_total(&loads) {
        refuse(proofs::capacity(&loads))?;
    }
    let oversize = proofs::oversize(&loads);
    if !oversize.is_empty() {
        refuse(proofs::capacity(&loads))?;
        refuse(proofs::unsplittable(&loads, &oversize).filter(|_| request.limits.no_split))?;
    }
    refuse(proofs::shape(&loads))?;
    let mut problem = TreeProblem::within(request.topology, request.sink, &request.limits);
    if search.uses_measurements() {
        problem.price_by_measurements(request).map_err(Failure::Refused)?;
    }
    for &node in &oversize {
        (problem.is_source[node as usize], problem.capacity[node as usize]) = (false, 0);
    }
    let built = search.build(&problem)?.filter(|parents| problem.allows(parents));
    let whole = |parents: Vec<u32>, problem: TreeProblem, warnings| {
        drop(problem);
        Ok(Placed { tree: tree_of(request.topology, request.sink, &parents), warnings })
    };
    match built {
        Some(parents) if oversize.is_empty() => return whole(parents, problem, Vec::new()),
        Some(parents) => {
            let mut packer = Packer::new(loads, &problem, Fit::Near);
            packer.adopt(&parents);
            if packer.add_split(&oversize) == 0.0 {
                return Ok(split(packer, Vec::new()));
            }
        }
        None => refuse(proofs::capacity(&loads))?,
    }
    (request.progress)(&"packing the streams");
    let warnings = vec!["the limits are too tight for the strategy's own search, so the tree was packed to fit, and its latency may be high".into()];
    if oversize.is_empty() {
        match pack_whole(loads, &problem) {
            Ok(mut parents) => {
                search.improve(&problem, &mut parents);
                return whole(parents, problem, warnings);
            }
            Err(refusal) if request.limits.no_split => return Err(Failure::Refused(refusal)),
            Err(_) => {}
        }
    }
    pack_split(loads, &problem).map(|packer| split(packer, warnings)).map_err(Failure::Refused)
}

/// A valid tree of whole streams that keeps as many of the wanted links as fit, if it finds one.
pub(crate) fn mend(request: &Request, problem: &TreeProblem, wanted: &[u32]) -> Option<Vec<u32>> {
    let mut packer = Packer::new(Loads::of(request), problem, Fit::Near);
    let mut order = top_down(problem.sink, wanted);
    order.retain(|&node| problem.is_source[node as usize] || problem.capacity[node as usize] > 0);
    packer.add_preferring(order, wanted).is_empty().then(|| packer.into_parents())
}

fn split(packer: Packer, warnings: Vec<Message>) -> Placed {
    warn_of_splits(Placed { tree: packer.into_tree(), warnings })
}

/// Adds a warning if the tree splits streams because no tree of whole streams was found.
pub(crate) fn warn_of_splits(mut placed: Placed) -> Placed {
    match split_streams(&placed.tree) {
        0 => {}
        count => placed.warnings.push(message!("no tree of whole streams was found, so it splits {} over several parents ({} refuses instead)", counted(count, "stream"), Setting::NoSplit)),
    }
    placed
}

/// Orders of joining, from the one that is best for latency to those that fit best.
fn attempts(loads: &Loads, problem: &TreeProblem) -> impl Iterator<Item = (Fit, Vec<u32>)> {
    // Nodes that gain come first by a key, and then the others, heaviest first.
    let order = move |key: &dyn Fn(u32) -> f64, receivers: usize| {
        let (mut first, mut rest): (Vec<u32>, Vec<u32>) =
            loads.useful().partition(|&node| loads.gains(node));
        first.sort_by(|&a, &b| key(a).total_cmp(&key(b)));
        rest.extend(first.drain(receivers.min(first.len())..));
        rest.sort_by_key(|&node| (!loads.send(node).to_bits(), !loads.room(node).abs().to_bits()));
        [first, rest].concat()
    };
    let most = loads.limits.max_aggregators.map_or(usize::MAX, |most| most as usize);
    let by_yield = move |node| -loads.room(node) / loads.send(node);
    (0..7).map(move |attempt| match attempt {
        0 => (Fit::Near, order(&|node| f64::from(problem.to_sink[node as usize]), most)),
        1 => (Fit::Near, order(&by_yield, most)),
        2 => (Fit::Tight, order(&by_yield, most)),
        3 => (Fit::Tight, order(&|node| -loads.room(node), most)),
        4 => (Fit::Tight, order(&|node| -loads.send(node), most)),
        5 => (Fit::Tight, order(&by_yield, 0)),
        _ => (Fit::Tight, loads.safest_order()),
    })
}

fn pack_whole(loads: Loads, problem: &TreeProblem) -> Result<Vec<u32>, Refusal> {
    let mut fewest: Option<Vec<u32>> = None;
    for (fit, order) in attempts(&loads, problem) {
        let mut packer = Packer::new(loads, problem, fit);
        let left = packer.add_whole(order);
        if left.is_empty() {
            return Ok(packer.into_parents());
        }
        let demand = |nodes: &Vec<u32>| loads.demand(nodes.iter().copied()).to_bits();
        fewest = fewest.into_iter().chain([left]).min_by_key(demand);
    }
    let proven = match exhaustive::search(&loads) {
        Verdict::Found(parents) => return Ok(parents),
        Verdict::Impossible => true,
        Verdict::GaveUp => false,
    };
    let left = fewest.unwrap_or_default();
    let example = left.first().map_or("", |&node| loads.id(node));
    let streams = counted(left.len(), "stream");
    let reason = format!(
        "the best packing of whole streams leaves {streams} without room, such as that of {example:?}"
    );
    let limit = binding(&loads.limits);
    let remedy = message!("Allow split streams (drop {}), or raise {}.", Setting::NoSplit, limit);
    Err(refusal(proven, reason, loads.demand(left.iter().copied()), remedy))
}

/// Without limits on the tree's shape this cannot fail, once [`proofs::capacity`] has passed.
fn pack_split<'a>(loads: Loads<'a>, problem: &'a TreeProblem) -> Result<Packer<'a>, Refusal> {
    let mut short_by = f64::INFINITY;
    for (fit, order) in attempts(&loads, problem) {
        let mut packer = Packer::new(loads, problem, fit);
        short_by = short_by.min(packer.add_split(&order));
        if short_by == 0.0 {
            return Ok(packer);
        }
    }
    let reason = "even split, the streams do not all find room within the limits".to_owned();
    Err(refusal(false, reason, short_by, message!("Raise {}.", binding(&loads.limits))))
}

/// What the user could raise.
pub(crate) fn binding(limits: &Limits) -> Message {
    let shape = match (limits.max_depth, limits.max_aggregators) {
        (None, None) => Message::default(),
        (Some(_), None) => message!("{} or ", Setting::MaxDepth),
        (None, Some(_)) => message!("{} or ", Setting::MaxAggregators),
        (Some(_), Some(_)) => message!("{}, {} or ", Setting::MaxDepth, Setting::MaxAggregators),
    };
    message!("{}capacities", shape)
}
