//! The sink, which outlasts plans. It has its own thread, since writing may block.

mod lane;
mod tally;
mod writer;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak, mpsc};

use tributary_connectors::{Files, Printing, SinkSetup, Writer};
use tributary_protocol::{RunId, SinkDuty, SinkReport};

use self::lane::Lane;
use self::tally::Tally;
use self::writer::{Order, SinkWriter};
use crate::chunk::Chunk;
use crate::error::{Error, Result};
use crate::shared::{Handle, Shared, lock, spawn};

pub(crate) struct Sink {
    orders: mpsc::Sender<Order>,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    tally: Mutex<Tally>,
    /// They fail if the sink does.
    tasks: Mutex<Vec<Weak<Handle>>>,
    is_stopped: AtomicBool,
}

/// A task's way into the sink.
pub(crate) struct SinkInput {
    orders: mpsc::Sender<Order>,
    gauge: Arc<SinkBacklog>,
}

/// How much of a task's output the sink has yet to write.
struct SinkBacklog {
    task: Arc<Handle>,
    bytes: AtomicUsize,
}

impl Sink {
    /// Changes nothing outside until an epoch is opened.
    pub(crate) fn new(
        duty: &SinkDuty,
        run: RunId,
        shared: Arc<Shared>,
        files: &Files,
        printing: Printing,
    ) -> Result<Self> {
        let columns = shared.query.steps.last().map_or(&[][..], |sink| &sink.schema);
        let roles = &shared.query.column_roles();
        let writer = Writer::prepare(&SinkSetup { duty, columns, roles, run, files, printing })?;
        for name in shared.query.local_times() {
            shared.notice(format!(
                "the column {} is a local time, and is written as if it were UTC; use DATE_TRUNC(…, ZONE) for an instant, or STRFTIME for text",
                tributary_model::wording::quoted(name)
            ));
        }
        let ((orders, inbox), state) = (mpsc::channel(), Arc::new(State::default()));
        lock(&state.tally).report.columns = columns.iter().map(|it| it.name.clone()).collect();
        let (writer, failed) = (SinkWriter::new(writer, shared, state.clone()), state.clone());
        spawn("sink", move || writer.run(&inbox), move |error| failed.fail(&error))?;
        Ok(Self { orders, state })
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.state.is_stopped.load(Ordering::Acquire)
    }

    pub(crate) fn sink_input(&self, task: &Arc<Handle>) -> SinkInput {
        let mut tasks = lock(&self.state.tasks);
        tasks.retain(|task| task.strong_count() > 0);
        tasks.push(Arc::downgrade(task));
        let gauge = Arc::new(SinkBacklog { task: task.clone(), bytes: AtomicUsize::new(0) });
        SinkInput { orders: self.orders.clone(), gauge }
    }

    /// Before an epoch's first chunk. It reads `origins` streams.
    pub(crate) fn open(&self, task: Arc<Handle>, duty: SinkDuty, origins: u32, is_afresh: bool) {
        // If the thread has ended, the task has been told why.
        drop(self.orders.send(Order::Open(Lane::new(task, duty.absent, origins), is_afresh)));
    }

    pub(crate) fn report(&self) -> SinkReport {
        lock(&self.state.tally).report()
    }
}

impl State {
    fn fail(&self, error: &Error) {
        self.is_stopped.store(true, Ordering::Release);
        lock(&self.tasks).iter().filter_map(Weak::upgrade).for_each(|it| it.fail(error.clone()));
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        self.state.is_stopped.store(true, Ordering::Release);
    }
}

impl SinkInput {
    pub(crate) fn bytes(&self) -> usize {
        self.gauge.bytes.load(Ordering::Acquire)
    }

    pub(crate) fn push(&self, chunk: Chunk) {
        self.gauge.bytes.fetch_add(chunk.bytes(), Ordering::AcqRel);
        drop(self.orders.send(Order::Write(self.gauge.clone(), chunk)));
    }
}
