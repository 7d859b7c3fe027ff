//! Trees on networks of links, where every row of a tree is a real link, and a node either merges
//! what it receives or forwards it. `docs/trees.md` describes the method.
//!
//! The engine sends every request on links here, whatever its strategy.

mod anneal;
mod descent;
mod dominators;
mod exact;
mod flow;
mod forest;
mod gates;
mod growth;
mod keeping;
mod laying;
mod net;
mod refusals;
mod relief;
mod search;
mod split;
mod stand_in;

use std::time::{Duration, Instant};

use tributary_model::wording::{count, counted};
use tributary_model::{
    Columns, Failure, Graph, Message, Placed, Refusal, Request, Setting, Tree, check,
};

use self::descent::{descend, descend_gently};
use self::forest::Forest;
use self::keeping::Wanted;
use self::net::{NO_LINK, Net};
use self::search::Miss;
use crate::problem::{PLACED_AFRESH, Solved, largest_parents, out_of_time, split_streams};
use crate::{Effort, NO_PARENT};

/// Beyond this many nodes, `optimal` would only ever run out of time.
const MOST_NODES_SOLVED: usize = 100;

/// A request on a network of links.
#[derive(Clone, Copy)]
pub struct OnLinks<'a> {
    request: &'a Request<'a>,
    graph: &'a Graph,
}

/// A strategy that plans on coordinates.
type Planner<'a> = &'a dyn Fn(&Request) -> Result<Placed, Failure>;

impl<'a> OnLinks<'a> {
    /// Returns nothing unless the topology has links.
    pub fn of(request: &'a Request<'a>) -> Option<Self> {
        Some(Self { request, graph: Columns::of(request.topology).space.graph.as_deref()? })
    }

    /// The default strategy's counterpart on links.
    pub fn wedge(self, effort: Effort) -> Result<Placed, Failure> {
        Ok(search::place(&self.within_limits()?, effort)?)
    }

    /// Forwards every stream along its shortest route.
    pub fn direct(self) -> Result<Placed, Failure> {
        let net = self.without_limits()?;
        Ok(placed(&Forest::new(&net, &net.shortest.link, |_| false), None))
    }

    /// Lays a strategy's tree onto the links, whatever limits that breaks.
    pub fn laid(self, plan: Planner) -> Result<Placed, Failure> {
        let net = self.without_limits()?;
        let (Wanted { links, merges }, warnings) = self.planned(&net, plan)?;
        let tree = Forest::new(&net, &links, |node| merges[node as usize]).tree();
        Ok(Placed { tree, warnings })
    }

    /// Lays a strategy's tree onto the links, and mends it to keep the limits.
    pub fn laid_to_fit(self, plan: Planner) -> Result<Placed, Failure> {
        let net = self.within_limits()?;
        let (wanted, mut warnings) = match self.planned(&net, plan) {
            Err(Failure::Refused(_)) => return Ok(instead(&net)?),
            planned => planned?,
        };
        let forest = wanted.mended(&net);
        if !forest.fits() {
            return Ok(instead(&net)?);
        }
        let is_changed = |&node: &u32| {
            let (slot, at) = (forest.slot(node), node as usize);
            let has_moved = wanted.links[at] != NO_LINK && slot.link != wanted.links[at];
            slot.mass > 0
                && (has_moved || slot.merges != (wanted.merges[at] && net.may_merge(node)))
        };
        let changed = net.all().filter(is_changed).count();
        if changed > 0 {
            let nodes = counted(changed, "node");
            let warning = format!(
                "on real links the strategy's tree breaks limits, so {nodes} got another parent or role"
            );
            warnings.push(warning.into());
        }
        Ok(Placed { tree: forest.tree(), warnings })
    }

    /// The fastest tree of whole streams, by branch and bound from `wedge`'s.
    pub fn optimal(self, time_limit: Duration) -> Result<Solved, Failure> {
        let began = Instant::now();
        let request = &Request { limits: self.request.limits.no_split(true), ..*self.request };
        let net = OnLinks { request, ..self }.within_limits()?;
        if let Some(forest) = search::shortest(&net) {
            return Ok(Solved { placed: placed(&forest, None), proven: true });
        } else if self.graph.node_count() > MOST_NODES_SOLVED {
            return Err(Failure::Unsuitable(format!(
                "where limits bend the shortest routes, optimal handles at most {MOST_NODES_SOLVED} nodes, not {}; use wedge",
                count(self.graph.node_count())
            )));
        }
        let start = match search::whole(&net, Effort::Medium) {
            Ok(forest) => forest,
            Err(Miss::Proof(refusal)) => return Err(refusal.into()),
            Err(Miss::Nearest { forest, .. }) => *forest,
        };
        (request.progress)(&"searching all trees");
        let bound_ms = if start.fits() { start.totals.cost_ms } else { f64::INFINITY };
        let verdict = exact::search(&net, bound_ms, &|_| began.elapsed() > time_limit);
        let (best, proven) = (verdict.best.unwrap_or(start), verdict.is_complete);
        if !best.fits() {
            return Err(refusals::misfit(&best, proven).into());
        }
        Ok(Solved { placed: placed(&best, (!proven).then(out_of_time)), proven })
    }

    /// A valid tree made from this one, as fast as local search gets it.
    pub(crate) fn refined(self, tree: &Tree, effort: Effort) -> Result<Placed, Failure> {
        let net = self.within_limits()?;
        let mut forest = Wanted::of(&net, tree).mended(&net);
        if !forest.fits() {
            return Ok(search::place(&net, effort)?);
        }
        descend(&mut forest);
        Ok(placed(&search::improved(forest, effort), None))
    }

    /// A valid tree that keeps all it can of an earlier one, given in today's numbers. With a
    /// `min_gain_ms`, the nodes that gain more than that move too.
    pub(crate) fn carried_over(
        self,
        old: &Tree,
        effort: Effort,
        min_gain_ms: Option<f64>,
    ) -> Result<Placed, Refusal> {
        let Request { topology, limits, .. } = self.request;
        let stays_if_valid = min_gain_ms.is_none() || split_streams(old) > 0;
        if stays_if_valid && check(topology, old, limits).is_valid() {
            return Ok(Placed { tree: old.clone(), warnings: Vec::new() });
        }
        let net = self.within_limits()?;
        let wanted = Wanted::of(&net, old);
        let (mut forest, mut warning) = (wanted.mended(&net), None);
        if !forest.fits() {
            warning = Some(PLACED_AFRESH);
            let mut fresh = search::place(&net, effort)?;
            if split_streams(&fresh.tree) > 0 {
                let warning = "local moves found no room, so the tree was placed afresh";
                fresh.warnings.push(warning.into());
                return Ok(fresh);
            }
            forest = Wanted::of(&net, &fresh.tree).mended(&net);
        }
        wanted.restore(&mut forest);
        min_gain_ms.into_iter().for_each(|ms| descend_gently(&mut forest, &|_| ms));
        Ok(placed(&forest, warning.map(Message::from)))
    }

    fn within_limits(self) -> Result<Net<'a>, Refusal> {
        let net = Net::within(self.request, self.graph);
        refusals::routes(&net).map(|()| net)
    }

    fn without_limits(self) -> Result<Net<'a>, Refusal> {
        let net = Net::unlimited(self.request, self.graph);
        refusals::routes(&net).map(|()| net)
    }

    /// The strategy's tree on fitted coordinates, as real links and roles; and its warnings.
    fn planned(self, net: &Net, plan: Planner) -> Result<(Wanted, Vec<Message>), Failure> {
        (self.request.progress)(&"fitting coordinates to the routes");
        let topology = &stand_in::stand_in(net);
        let Placed { tree, mut warnings } = plan(&Request { topology, ..*self.request })?;
        (self.request.progress)(&"laying the tree onto the links");
        // Streams are laid whole.
        warnings.retain(|warning| !warning.names(Setting::NoSplit));
        let parents = largest_parents(&tree, topology.node_count());
        let mut merges = vec![false; parents.len()];
        parents.iter().filter(|&&it| it != NO_PARENT).for_each(|&it| merges[it as usize] = true);
        Ok((Wanted { links: laying::lay(net, &parents), merges }, warnings))
    }
}

fn placed(forest: &Forest, warning: Option<Message>) -> Placed {
    Placed { tree: forest.tree(), warnings: warning.into_iter().collect() }
}

/// `wedge`'s tree, for a strategy whose own does not fit.
fn instead(net: &Net) -> Result<Placed, Refusal> {
    let mut placed = search::place(net, Effort::None)?;
    let warning = "the strategy's tree cannot be made to fit the links, so this is wedge's";
    placed.warnings.push(warning.into());
    Ok(placed)
}
