//! Applies a change to a live tree's network, and records the nodes that it affects.

use tributary_model::Event;
use tributary_network::changes::{ChangeApplier, Done};

use super::state::State;

/// The nodes that a batch of changes concerns, and that the repair has to look at.
#[derive(Default)]
pub(super) struct Touched {
    /// Those that may now break a limit, or lack a parent.
    pub(super) nodes: Vec<u32>,
    /// Those that may have become a better parent, or may now have a better one.
    pub(super) hopeful: Vec<u32>,
    pub(super) sink_moved: bool,
    /// Whether anything may have changed, so that every node should look for a better parent.
    pub(super) sweeps: bool,
}

impl Touched {
    /// An error says what is wrong with the change. The caller then rolls back.
    pub(super) fn apply(
        &mut self,
        applier: &mut ChangeApplier,
        state: &mut State,
        event: &Event,
    ) -> Result<(), String> {
        let room_before = state.network.find(&event.id).map_or(0.0, |node| state.room(node));
        match applier.apply(state, event)? {
            Done::Described { node, has_moved } => {
                self.nodes.push(node);
                self.sink_moved |= has_moved && node == state.sink;
                if has_moved {
                    self.nodes.extend(&state.slot(node).children);
                    self.hopeful.extend(&state.slot(node).children);
                }
                if has_moved || state.room(node) > room_before {
                    self.hopeful.push(node);
                }
            }
            Done::Removed(node) => self.nodes.push(node),
            Done::Chosen(new) => {
                let old = state.sink;
                self.nodes.extend(state.parts(new).map(|(parent, _)| parent).chain([old, new]));
                self.sink_moved |= old != new;
                state.rewire(new, &[]);
                if old != new {
                    state.move_sink(new);
                }
            }
            Done::Linked(from, to) => {
                let place = |node| state.network.read(node).place;
                let senders = state.senders_between((place(from), place(to)));
                self.nodes.extend(&senders);
                self.hopeful.extend(senders.into_iter().chain([from, to]));
            }
        }
        Ok(())
    }
}
