//! A worker's part in one run of a query: its sources and its sink, and a task for each epoch.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tributary_connectors::{Files, Printing};
use tributary_protocol::{
    GroupDuty, Lead, Origin, Progress, RunId, RunOrders, RunReport, Start, TapDuty, Task,
    TaskState, VERSION,
};

use crate::compile;
use crate::error::{Error, Result};
use crate::journal::Journals;
use crate::net::{Net, TaskKey};
use crate::shared::{Event, Events, FleetClock, Handle, Mailbox, Shared, lock};
use crate::sink::Sink;
use crate::source::Source;
use crate::tap::reader::Reader;
use crate::tap::{Tap, Taps};
use crate::task::{Intake, Parts, Pump};

/// What all of a worker's runs use.
pub(crate) struct WorkerContext {
    pub(crate) net: Arc<Net>,
    pub(crate) files: Files,
    pub(crate) journals: Journals,
    pub(crate) clock: Arc<FleetClock>,
    pub(crate) printing: Printing,
    pub(crate) outboxes: crate::sink::Outboxes,
    pub(crate) busy_us: Arc<AtomicU64>,
    pub(crate) taps: Taps,
}

pub(crate) struct Run {
    id: RunId,
    context: Arc<WorkerContext>,
    /// From the first task on whose query compiles.
    shared: Option<Arc<Shared>>,
    sources: BTreeMap<Origin, Arc<Source>>,
    sink: Option<Sink>,
    epochs: BTreeMap<u64, Epoch>,
}

struct Epoch {
    task: Arc<Handle>,
    /// Until it starts.
    intakes: Vec<(Arc<Source>, Intake)>,
    /// The same, in place of all else, if a group computes its results.
    reader: Option<Reader>,
    /// How many operators of a group are idle.
    idle: usize,
}

impl Run {
    pub(crate) fn new(id: RunId, context: Arc<WorkerContext>) -> Self {
        let (sources, epochs) = (BTreeMap::new(), BTreeMap::new());
        Self { id, context, shared: None, sources, sink: None, epochs }
    }

    pub(crate) fn obey(&mut self, orders: &RunOrders) {
        self.stop_epochs(|epoch| !orders.epochs.contains(&epoch));
        for task in &orders.tasks {
            if !self.epochs.contains_key(&task.epoch) {
                let (mailbox, events) = Mailbox::new();
                let handle = Handle::new(task.epoch, task.revision, mailbox);
                let mut epoch = Epoch { task: handle, intakes: Vec::new(), reader: None, idle: 0 };
                self.prepare(task, &mut epoch, events)
                    .unwrap_or_else(|error| epoch.task.fail(error));
                self.epochs.insert(task.epoch, epoch);
            }
            task.group.iter().for_each(|group| self.serve_readers(task.epoch, group));
        }
        let revising = self
            .epochs
            .values()
            .find_map(|epoch| epoch.task.revision.filter(|_| epoch.task.is_started()));
        self.sources.values().for_each(|source| source.settle(orders.revised, revising));
        for task in &orders.tasks {
            let handle = self.epochs[&task.epoch].task.clone();
            let is_prepared = !handle.is_started() && !handle.is_stopped();
            if let Some(start) = task.start.as_ref().filter(|_| is_prepared) {
                self.start(task, &handle, start).unwrap_or_else(|error| handle.fail(error));
            }
        }
    }

    /// Queries have joined a group or left it, and its task goes on.
    fn serve_readers(&mut self, number: u64, group: &GroupDuty) {
        for tap in self.taps(number) {
            tap.is_one_of_many.store(group.has_many_readers, Ordering::Relaxed);
        }
        if let Some(epoch) = self.epochs.get_mut(&number).filter(|it| it.idle < group.idle.len()) {
            epoch.idle = group.idle.len();
            epoch.task.mailbox.post(Event::Idle(group.idle.clone()));
            let key = TaskKey::new(self.id, number);
            lock(&self.context.taps)
                .retain(|(task, id), _| *task != key || !group.idle.contains(id));
        }
    }

    fn taps(&self, epoch: u64) -> Vec<Arc<Tap>> {
        let (key, all) = (TaskKey::new(self.id, epoch), lock(&self.context.taps));
        all.iter().filter(|it| it.0.0 == key).map(|it| it.1.clone()).collect()
    }

    fn stop_epochs(&mut self, is_over: impl Fn(u64) -> bool) {
        for (epoch, Epoch { task, .. }) in self.epochs.extract_if(.., |&epoch, _| is_over(epoch)) {
            task.stop();
            let key = TaskKey::new(self.id, epoch);
            self.context.net.detach(key);
            lock(&self.context.taps).retain(|(task, _), _| *task != key);
            self.shared.iter().for_each(|shared| drop(lock(&shared.listeners).remove(&epoch)));
        }
    }

    /// Does all that can fail, and nothing that shows outside.
    fn prepare(
        &mut self,
        task: &Task,
        Epoch { task: handle, intakes: fed, reader, .. }: &mut Epoch,
        events: Events,
    ) -> Result<()> {
        if task.needs > VERSION {
            return Err(Error::new(
                "the query needs a newer release than this worker runs; upgrade it",
            ));
        }
        let shared = match &self.shared {
            Some(shared) => shared.clone(),
            None => {
                let shared = Shared::new(
                    self.id,
                    compile::query(task)?,
                    task.on_missing,
                    self.context.clock.clone(),
                );
                self.shared.insert(Arc::new(shared)).clone()
            }
        };
        if !task.is_finite {
            shared.timing.check_endless()?;
        }
        let WorkerContext { net, files, printing, busy_us, .. } = &*self.context;
        let mut sources = Vec::new();
        for duty in task.operators.iter().filter_map(|operator| operator.source.as_ref()) {
            if !shared.timing.is_source(duty.origin) {
                return Err(Error::fault("a source fits no step"));
            }
            let new = || Source::new(duty.clone(), shared.clone(), self.context.clone());
            let source = self.sources.entry(duty.origin).or_insert_with(new);
            source.check()?;
            sources.push(source.clone());
        }
        let mut sink_input = None;
        if let Some(duty) = task.operators.iter().find_map(|operator| operator.sink.as_ref()) {
            let sink = match self.sink.take().filter(|sink| !sink.has_failed()) {
                Some(sink) => sink,
                None => Sink::new(
                    duty,
                    task.lineage,
                    shared.clone(),
                    (files, &self.context.outboxes),
                    *printing,
                )?,
            };
            sink_input = Some(self.sink.insert(sink).sink_input(handle));
        }
        if let Some(TapDuty { run, epoch, operator, .. }) = task.tap {
            // Without the tap, the group's epoch is over, and the coordinator replaces this one too.
            let tap = lock(&self.context.taps).get(&(TaskKey::new(run, epoch), operator)).cloned();
            *reader = tap
                .zip(sink_input)
                .map(|(tap, sink)| Reader::new(tap, handle.clone(), shared, sink, events));
            return Ok(());
        }
        let key = TaskKey::new(self.id, task.epoch);
        lock(&shared.listeners).insert(task.epoch, handle.mailbox.clone());
        let (net, busy_us) = (net.clone(), busy_us.clone());
        let parts = Parts { key, handle: handle.clone(), events, shared, net, busy_us };
        let (pump, intakes) =
            Pump::new(parts, &task.operators, &compile::tables(task)?, sink_input)?;
        lock(&self.context.taps).extend(pump.taps().into_iter().map(|(id, tap)| ((key, id), tap)));
        handle.spawn(pump.run());
        self.context.net.attach(key, handle.mailbox.clone());
        fed.extend(sources.into_iter().zip(intakes));
        Ok(())
    }

    fn start(&mut self, task: &Task, handle: &Arc<Handle>, start: &Start) -> Result<()> {
        if let Some(shared) = &self.shared {
            shared.learn(&start.progress);
            start
                .inherited
                .iter()
                .for_each(|it| shared.learn(&shared.timing.progress_after(&it.ends)));
        }
        for operator in &task.operators {
            if let Some((sink, duty)) = self.sink.as_ref().zip(operator.sink.clone()) {
                sink.open(handle.clone(), duty, operator.origins, start);
            }
        }
        self.taps(task.epoch).iter().for_each(|tap| tap.start(&start.progress));
        handle.start();
        if let Some(reader) = self.epochs.get_mut(&task.epoch).and_then(|it| it.reader.take()) {
            let is_new = start.is_first && start.inherited.is_none();
            handle.spawn(reader.run(is_new && task.tap.is_some_and(|tap| tap.is_endless)));
        }
        let intakes = self.epochs.get_mut(&task.epoch).map(|it| std::mem::take(&mut it.intakes));
        let mut intakes = intakes.into_iter().flatten();
        intakes.try_for_each(|(source, intake)| source.feed(intake, start, task.lacks_sources))?;
        self.context.journals.forget_runs_before(self.id, &start.unread_streams);
        Ok(())
    }

    /// The run is over for good.
    pub(crate) fn retire(&mut self) {
        self.sink.iter().for_each(Sink::retire);
    }

    pub(crate) fn follow(&self, lead: Lead) {
        self.shared.iter().for_each(|shared| shared.follow(lead));
    }

    /// The sinks of a group have come so far.
    pub(crate) fn learn(&self, progress: &Progress) {
        self.shared.iter().for_each(|shared| shared.learn(progress));
    }

    pub(crate) fn report(&self) -> RunReport {
        let tasks: Vec<_> = self.epochs.values().map(|epoch| epoch.task.report()).collect();
        let shared = self.shared.as_deref();
        // Once the sink is not draining, the progress that is read after it is final.
        let sink = self.sink.as_ref().map(Sink::report);
        // A sink's successor may have nobody else to ask, as about a source on the same node.
        let is_asked =
            self.sink.is_some() || tasks.iter().any(|task| task.state == TaskState::Prepared);
        RunReport {
            id: self.id,
            tasks,
            progress: shared.filter(|_| is_asked).map(Shared::progress).unwrap_or_default(),
            sent: shared.iter().flat_map(|shared| lock(&shared.sent).clone()).collect(),
            received_rows: shared.map_or(0, |it| it.received_rows.load(Ordering::Relaxed)),
            sources: self.sources.values().map(|source| source.report()).collect(),
            sink,
            notices: shared.map(|it| it.notices.after(0)).unwrap_or_default(),
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        self.stop_epochs(|_| true);
    }
}
