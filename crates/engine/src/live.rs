//! Trees that follow a changing network.

use tributary_model::{Change, Columns, NodeId, Required, Topology, Tree, ViolationKind, check};
use tributary_network::RepairError;
use tributary_trees::repair::{Linked, Live, Repair, RepairSettings};

use crate::placement::objection;
use crate::{PlaceOptions, Placement, place};

/// A tree that stays valid and good while its network changes, and moves few nodes to do so.
///
/// It keeps its indexes between changes, so a change costs in proportion to what it affects. It
/// trusts the latencies that changes bring, and does not screen them as reading a matrix does.
/// On a network of links, or with requirements, it has no indexes, and each batch costs in proportion
/// to the network. A node whose parent leaves then goes to its backup, if it has one.
///
/// ```
/// use tributary::{Change, Generator, LiveTree, PlaceOptions, check, place, Limits};
///
/// let topology = Generator::new(300).build()?;
/// let options = PlaceOptions::new();
/// let tree = place(&topology, topology.find("sink").unwrap(), &options)?.tree().clone();
/// let mut live = LiveTree::new(topology, &tree, &options)?;
///
/// let repair = live.apply(&[
///     Change::remove_node("n7"),
///     Change::add_node("camera").at([40.0, 2.5]).weight(3.0).capacity(0.0),
/// ])?;
/// assert_eq!((&*repair.joined[0].node, &*repair.left[0].node), ("camera", "n7"));
///
/// let (topology, tree) = live.export();
/// assert!(check(&topology, &tree, &Limits::new()).is_valid());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct LiveTree {
    kept: Kept,
    options: PlaceOptions,
}

#[derive(Clone, Debug)]
enum Kept {
    Indexed(Box<Live>),
    OnLinks(Box<Linked>),
}

impl LiveTree {
    /// Starts from a valid tree. Of the options it uses the limits, those for moves, and the effort
    /// and seed for the fresh placements that stand behind local moves.
    pub fn new(
        topology: Topology,
        tree: &Tree,
        options: &PlaceOptions,
    ) -> Result<Self, RepairError> {
        let settings = settings(&topology, options)?;
        if let Some(violation) = check(&topology, tree, &options.limits).violations().first() {
            return Err(RepairError::Unsuitable(format!("the tree is not valid: {violation}")));
        }
        let kept = match has_indexes(&topology, options) {
            true => Kept::Indexed(Box::new(Live::new(topology, tree, settings))),
            false => Kept::OnLinks(Box::new(Linked { topology, tree: tree.clone() })),
        };
        Ok(Self { kept, options: options.clone() })
    }

    /// Applies a batch of changes and repairs the tree. After an error, nothing has changed.
    pub fn apply(&mut self, changes: &[Change]) -> Result<Repair, RepairError> {
        let progress = |step: &dyn std::fmt::Display| self.options.tell(step);
        match &mut self.kept {
            Kept::Indexed(live) => live.apply(changes, &progress),
            Kept::OnLinks(linked) => {
                linked.apply(changes, &settings(&linked.topology, &self.options)?, &progress)
            }
        }
    }

    /// The ids that a node sends to: none for the sink, an idle relay or an unknown id, and several
    /// for a split stream.
    pub fn parents(&self, id: &str) -> Vec<&str> {
        match &self.kept {
            Kept::Indexed(live) => live.parents(id).into_iter().flatten().collect(),
            Kept::OnLinks(linked) => linked.parents(id).into_iter().flatten().collect(),
        }
    }

    /// The id of the node that one sends to when its parent fails, if the limits ask for backups.
    pub fn backup(&self, id: &str) -> Option<&str> {
        let Kept::OnLinks(linked) = &self.kept else { return None };
        Some(linked.topology.id(linked.tree.backup_of(linked.topology.find(id)?)?))
    }

    /// The network as it is now, and the tree on it. Takes time in proportion to their size.
    ///
    /// [`Placement::new`] judges them, and can write the plan.
    pub fn export(&self) -> (Topology, Tree) {
        match &self.kept {
            Kept::Indexed(live) => live.export(),
            Kept::OnLinks(linked) => (linked.topology.clone(), linked.tree.clone()),
        }
    }
}

/// Carries a tree over from an earlier state of the network, matching nodes by id.
///
/// It moves the nodes that a limit forces to, and those that gain the options'
/// [minimum](PlaceOptions::min_gain_ms). On an unchanged network it moves none. On links, nodes
/// move by choice only if a minimum is set.
pub fn place_from<'a>(
    topology: &'a Topology,
    sink: NodeId,
    (old_topology, old_tree): (&Topology, &Tree),
    options: &PlaceOptions,
) -> Result<(Placement<'a>, Repair), RepairError> {
    use ViolationKind::{Cycle, ImpossibleLink, UnknownNode};
    let settings = settings(topology, options)?;
    if sink.index() >= topology.node_count() {
        return Err(RepairError::Unsuitable("the sink is not a node of this topology".to_owned()));
    }
    let report = check(old_topology, old_tree, &options.limits);
    let mut violations = report.violations().iter();
    if let Some(fault) =
        violations.find(|it| matches!(it.kind, UnknownNode | ImpossibleLink | Cycle))
    {
        return Err(RepairError::Unsuitable(format!("the old plan is no tree: {fault}")));
    }
    let judged = |tree| Placement::new(topology, tree, options);
    if report.is_valid()
        && old_tree.sink() == sink
        && old_topology == topology
        && (options.min_gain_ms.is_none() || has_indexes(topology, options))
    {
        return Ok((judged(old_tree.clone())?, Repair::default()));
    }
    let progress = |step: &dyn std::fmt::Display| options.tell(step);
    if !has_indexes(topology, options) {
        let old = (old_topology, old_tree);
        let (tree, repair) = Linked::carry_over(topology, sink, old, &settings, &progress)?;
        return Ok((judged(tree)?, repair));
    }
    let mut live = Live::carried_over(topology.clone(), sink, (old_topology, old_tree), settings);
    let (_, before) = live.export();
    // A tree table does not say what it was made for, but placing again tells if nothing changed.
    if before.links().len() == old_tree.links().len()
        && check(topology, &before, &options.limits).is_valid()
        && place(topology, sink, options).is_ok_and(|fresh| *fresh.tree() == before)
    {
        return Ok((judged(before)?, Repair::default()));
    }
    let repair = live.reconcile(old_topology.id(old_tree.sink()), &progress)?;
    Ok((judged(live.export().1)?, repair))
}

/// Whether a tree is repaired by moves around each change, which keep it near a fresh one by themselves.
pub(crate) fn has_indexes(topology: &Topology, options: &PlaceOptions) -> bool {
    Columns::of(topology).space.graph.is_none() && options.limits.requirements.are_plain()
}

pub(crate) fn bad_gain(options: &PlaceOptions) -> Option<String> {
    let ms =
        options.min_gain_ms.filter(|ms| !(0.0..=tributary_model::MAX_LATENCY_MS).contains(ms))?;
    Some(format!("the minimum gain must lie between 0 and 1e12 ms, not at {ms}"))
}

fn settings(topology: &Topology, options: &PlaceOptions) -> Result<RepairSettings, RepairError> {
    let PlaceOptions { limits, max_moves, min_gain_ms, effort, seed, .. } = *options;
    match objection(topology, &limits).or_else(|| bad_gain(options)) {
        Some(problem) => Err(RepairError::Unsuitable(problem)),
        None => Ok(RepairSettings { limits, max_moves, min_gain_ms, effort, seed }),
    }
}
