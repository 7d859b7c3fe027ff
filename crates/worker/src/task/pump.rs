//! A task's loop. An inlet is read only while what it leads to has room, so back-pressure follows
//! the plan's edges, which form no cycle even where its nodes do.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use arrow::array::RecordBatch;
use foldhash::HashMap;
use tributary_protocol::Operator;

use super::Parts;
use super::front::Front;
use super::inlet::{Inlet, Intake};
use super::outlet::Outlet;
use crate::channel::Edge;
use crate::error::{Error, Result};
use crate::flow::{Exit, Flow};
use crate::shared::{Event, Shared, add, lock};
use crate::sink::SinkInput;
use crate::tap::Tap;

/// The longest sleep of a task with two copies or with taps, one of which may have to be given up.
const TICK: Duration = Duration::from_millis(250);

pub(crate) struct Pump {
    parts: Parts,
    flow: Flow,
    windowed: Vec<usize>,
    /// Each with the stage that reads it.
    inlets: Vec<(Inlet, usize)>,
    /// By inlet.
    fronts: Vec<Front>,
    /// By the flow's exits.
    outlets: Vec<Outlet>,
    /// An edge's position among the inlets or the outlets.
    edges: HashMap<Edge, usize>,
    /// The run's count of advances when progress was last noted for receipts.
    advances: u64,
}

impl Pump {
    /// Also returns an intake for each source, in the operators' order.
    pub(crate) fn new(
        parts: Parts,
        operators: &[Operator],
        tables: &[RecordBatch],
        mut sink_input: Option<SinkInput>,
    ) -> Result<(Self, Vec<Intake>)> {
        let Shared { query, timing, group, .. } = &*parts.shared;
        let flow = Flow::new(query, timing, operators, tables, group.is_some())?;
        let (mut inlets, mut outlets, mut intakes) = (Vec::new(), Vec::new(), Vec::new());
        let mut edges = HashMap::default();
        for (stage, operator) in operators.iter().enumerate() {
            if operator.source.is_some() {
                let (inlet, intake) = Inlet::for_source(parts.handle.clone());
                inlets.push((inlet, stage));
                intakes.push(intake);
            }
            for port in &operator.inputs {
                let Some(node) = port.node.clone() else { continue };
                let edge = Edge { from: port.operator, to: operator.id };
                edges.insert(edge, inlets.len());
                inlets.push((Inlet::for_link(edge, node), stage));
            }
        }
        for exit in flow.exits.iter().cloned() {
            outlets.push(match exit {
                Exit::Link(edge, node) => {
                    edges.insert(edge, outlets.len());
                    Outlet::for_link(edge, node)
                }
                Exit::Sink => {
                    Outlet::Sink(sink_input.take().ok_or(Error::fault("a task has two sinks"))?)
                }
                Exit::Tap(_, step) => {
                    let mut queries = group.iter().flat_map(|group| &group.queries);
                    let own = queries.find(|it| it.1.last() == Some(&step));
                    let own = own.ok_or(Error::fault("a tap has no query"))?;
                    let producer = parts.handle.mailbox.clone();
                    Outlet::Tap(Tap::new(own, timing, producer))
                }
            });
        }
        *lock(&parts.handle.counts) = flow.counts();
        let windowed = flow.windowed_stages();
        let fronts = inlets.iter().map(|_| Front::default()).collect();
        Ok((Self { parts, flow, windowed, inlets, fronts, outlets, edges, advances: 0 }, intakes))
    }

    /// Each with its operator's number.
    pub(crate) fn taps(&self) -> Vec<(u32, Arc<Tap>)> {
        let tap = |pair: (&Exit, &Outlet)| match pair {
            (&Exit::Tap(operator, _), Outlet::Tap(tap)) => Some((operator, tap.clone())),
            _ => None,
        };
        self.flow.exits.iter().zip(&self.outlets).filter_map(tap).collect()
    }

    pub(crate) async fn run(mut self) -> Result<()> {
        loop {
            while let Ok(event) = self.parts.events.try_recv() {
                self.take(event);
            }
            let started = Instant::now();
            let has_worked = self.parts.handle.is_started() && self.turn(started)?;
            if has_worked {
                add(&self.parts.busy_us, started.elapsed().as_micros() as u64);
                *lock(&self.parts.handle.counts) = self.flow.counts();
                lock(&self.parts.handle.failed_operators).append(&mut self.flow.failures);
            }
            let event = match self.talk() {
                _ if has_worked => None,
                Some(due) => tokio::time::timeout_at(due.into(), self.parts.events.recv())
                    .await
                    .ok()
                    .flatten(),
                None => self.parts.events.recv().await,
            };
            match event {
                Some(event) => self.take(event),
                // Other queries have their turn.
                None => tokio::task::yield_now().await,
            }
        }
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Wake => self.parts.handle.mailbox.rearm(),
            Event::Downstream(edge, head, payload) => {
                let inlet = self.edges.get(&edge).and_then(|&at| self.inlets.get_mut(at));
                if let Some((Inlet::Link(inbound), _)) = inlet {
                    inbound.receiver.take(head, payload, Instant::now());
                }
            }
            Event::Idle(operators) => {
                self.flow.idle(&operators);
                for (exit, outlet) in self.flow.exits.iter().zip(&mut self.outlets) {
                    if let Exit::Link(Edge { to, .. }, _) | Exit::Tap(to, _) = exit
                        && operators.contains(to)
                    {
                        *outlet = Outlet::Idle;
                    }
                }
            }
            Event::Receipt(edge, receipt) => {
                self.parts.shared.learn(&receipt.progress);
                let outlet = self.edges.get(&edge).and_then(|&at| self.outlets.get_mut(at));
                if let Some(Outlet::Link(outbound)) = outlet {
                    outbound.sender.take_receipt(&receipt, Instant::now());
                }
            }
        }
    }

    /// Moves at most one chunk from each inlet and each window, and says whether any moved. An
    /// inlet is passed over only while one that is behind it has chunks, so none waits for ever.
    fn turn(&mut self, now: Instant) -> Result<bool> {
        let (shared, mut has_worked) = (self.parts.shared.clone(), false);
        let mut order: Vec<_> = (0..self.inlets.len()).collect();
        order.sort_by_key(|&at| self.fronts[at].watermark);
        // By step, the lowest watermark of an inlet that has had a chunk.
        let mut behind = HashMap::default();
        for at in order {
            let (stage, place) = (self.inlets[at].1, self.fronts[at].place());
            let is_ahead = |(step, watermark)| behind.get(&step).is_some_and(|&it| it < watermark);
            if !place.is_some_and(is_ahead)
                && self.may_feed(stage, now)
                && let Some(chunk) = self.inlets[at].0.pop(&shared, now)?
            {
                if let Some((step, watermark)) = place {
                    behind.entry(step).or_insert(watermark);
                }
                self.fronts[at].note(&chunk.head, &shared.timing);
                self.flow.push(stage, chunk, &shared.timing)?;
                self.dispatch(now)?;
                has_worked = true;
            }
        }
        for at in 0..self.windowed.len() {
            let stage = self.windowed[at];
            while !self.is_overfull(stage) && self.flow.emit(stage, &shared.timing)? {
                self.dispatch(now)?;
                has_worked = true;
            }
        }
        Ok(has_worked)
    }

    fn is_overfull(&self, stage: usize) -> bool {
        self.flow.exits_of(stage).iter().any(|&exit| self.outlets[exit].is_overfull())
    }

    /// Of two copies the faster sets the pace, until the slower has its whole backlog.
    fn may_feed(&mut self, stage: usize, now: Instant) -> bool {
        let exits = self.flow.exits_of(stage);
        if self.flow.needs_all_exits {
            return exits.iter().all(|&exit| self.outlets[exit].has_room());
        } else if !exits.iter().any(|&exit| self.outlets[exit].has_room()) {
            return false;
        }
        for &exit in exits {
            if self.outlets[exit].is_hopeless(now) {
                self.outlets[exit] = Outlet::Closed;
                self.parts.handle.is_limping.store(true, Ordering::Relaxed);
            }
        }
        !self.is_overfull(stage)
    }

    fn dispatch(&mut self, now: Instant) -> Result<()> {
        let mut leaving = self.flow.leaving.drain(..);
        leaving.try_for_each(|(exit, chunk)| self.outlets[exit].push(chunk, now))
    }

    /// Sends segments and receipts, and says when more are due.
    fn talk(&mut self) -> Option<Instant> {
        let (parts, now) = (&self.parts, Instant::now());
        let advances = *parts.shared.advances.borrow();
        let has_advanced = advances != std::mem::replace(&mut self.advances, advances);
        let mut due = self.outlets.iter().any(Outlet::is_overfull).then(|| now + TICK);
        for outlet in &mut self.outlets {
            if let Outlet::Link(outbound) = outlet {
                outbound.flush(parts);
            }
        }
        for (inlet, _) in &mut self.inlets {
            if let Inlet::Link(inbound) = inlet {
                if has_advanced {
                    inbound.note_progress(&parts.shared, now);
                }
                due = due.into_iter().chain(inbound.acknowledge(parts, now)).min();
            }
        }
        due
    }
}
