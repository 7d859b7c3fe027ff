//! Applies a batch of changes, whole or not at all, to a network of any kind.
//!
//! The nodes that stay keep their order, and new ones follow them.

mod applier;
mod attachments;
mod error;
mod ledger;
mod links;
mod network;

use std::collections::BTreeSet;

use tributary_model::{Change, Event, EventKind, NodeId, Scenario, Topology};

pub use self::applier::{ChangeApplier, Done};
use self::attachments::Attachments;
pub use self::error::{RepairError, bad_change};
pub use self::ledger::Ledger;
pub use self::links::Links;
pub use self::network::{Network, Record};

/// The error says what is wrong with a change.
type Checked = Result<(), String>;

/// What is wrong with a batch that removes a sink's node.
pub const SINK_STAYS: &str =
    "the sink cannot leave, unless move-sink names another in the same batch";

/// The scenario after the changes. Tiers, sources and sinks stay with their nodes.
///
/// The only error is [`RepairError::BadChange`].
pub fn apply(scenario: &Scenario, changes: &[Change]) -> Result<Scenario, RepairError> {
    let mut attachments = Attachments::of(scenario);
    let mut sinks: Vec<u32> = scenario.sinks.iter().map(|sink| sink.node.index() as u32).collect();
    let network = replay(&scenario.topology, &mut sinks, changes, |event, done| match done {
        Done::Described { node, .. } => attachments.describe(node, &event.fields),
        Done::Removed(node) => {
            attachments.remove(node);
            Ok(())
        }
        Done::Chosen(_) | Done::Linked(..) => Ok(()),
    })?;
    Ok(attachments.into_scenario(&network, &sinks))
}

/// As [`apply`], for a topology and its sink. Tiers and streams mean nothing to those.
pub fn apply_to_topology(
    topology: &Topology,
    sink: NodeId,
    changes: &[Change],
) -> Result<(Topology, NodeId), RepairError> {
    let mut sinks = [sink.index() as u32];
    let network = replay(topology, &mut sinks, changes, |_, _| Ok(()))?;
    Ok((network.topology(), NodeId::new(network.final_numbers()[sinks[0] as usize])))
}

/// Applies each change, and tells `follow` what it did.
fn replay(
    topology: &Topology,
    sinks: &mut [u32],
    changes: &[Change],
    mut follow: impl FnMut(&Event, Done) -> Checked,
) -> Result<Network, RepairError> {
    let (mut network, mut applier) = (Network::new(topology.clone()), ChangeApplier::default());
    let (mut removals, mut links, mut unplaced) = (Vec::new(), Vec::new(), BTreeSet::new());
    for (index, event) in changes.iter().map(Event::of).enumerate() {
        let bad = |problem| RepairError::BadChange { index, problem };
        let done = applier.apply(&mut network, event).map_err(bad)?;
        match (done, &mut *sinks) {
            (Done::Chosen(node), [sink]) => *sink = node,
            (Done::Chosen(_), sinks) => {
                let count = sinks.len();
                return Err(bad(format!("move-sink needs a scenario with one sink, not {count}")));
            }
            (Done::Removed(node), _) => removals.push((index, node)),
            (Done::Linked(from, to), _) => links.extend([(from, to), (to, from)]),
            (Done::Described { node, .. }, _) if event.fields.whereabouts.is_some() => {
                unplaced.remove(&node);
            }
            (Done::Described { node, .. }, _) => {
                unplaced.extend((event.kind == EventKind::Add).then_some(node));
            }
        }
        follow(event, done).map_err(bad)?;
    }
    let is_lost_sink =
        |&(_, node): &(usize, u32)| !network.is_present(node) && sinks.contains(&node);
    if let Some((index, _)) = removals.into_iter().rfind(is_lost_sink) {
        let problem = if sinks.len() == 1 { SINK_STAYS } else { "a sink's node cannot leave" };
        return Err(RepairError::BadChange { index, problem: problem.to_owned() });
    }
    if network.links.is_some() {
        put_on_map(&mut network, unplaced, &links);
    }
    Ok(network)
}

/// A new node that gave no position is drawn at a neighbour's, or else at the first node's.
fn put_on_map(network: &mut Network, mut unplaced: BTreeSet<u32>, links: &[(u32, u32)]) {
    let mut put = |node, beside| {
        let record = Record { position: network.position(beside), ..network.read(node) };
        network.write(node, &record);
    };
    for &(node, neighbour) in links {
        if !unplaced.contains(&neighbour) && unplaced.remove(&node) {
            put(node, neighbour);
        }
    }
    unplaced.into_iter().for_each(|node| put(node, 0));
}
