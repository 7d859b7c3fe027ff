//! The sink, which outlasts plans. Writing may block, so it borrows a thread while it has work.

mod lane;
mod outbox;
mod tally;
mod writer;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::mpsc;
use tributary_connectors::{Files, Printing, SinkSetup, Writer};
use tributary_model::query::{Column, ColumnRole, DataType};
use tributary_protocol::{OnMissing, SinkDuty, SinkReport, Start};

use self::lane::Lane;
pub(crate) use self::outbox::Outboxes;
use self::tally::Tally;
use self::writer::{Order, SinkWriter};
use crate::chunk::Chunk;
use crate::error::{Error, Result};
use crate::shared::{Handle, Shared, TASKS, lock};

/// Under `revise`, the last column of the results.
const REVISION: &str = "_revision";
/// So many orders are written with one commit, at most.
const MOST_AT_ONCE: usize = 1024;

pub(crate) struct Sink {
    orders: mpsc::UnboundedSender<Order>,
    state: Arc<State>,
    /// None once it is closed.
    writer: Arc<Mutex<Option<SinkWriter>>>,
}

#[derive(Default)]
struct State {
    tally: Mutex<Tally>,
    /// They fail if the sink does.
    tasks: Mutex<Vec<Weak<Handle>>>,
    /// Those of which it has written something, or is writing, and not committed.
    uncommitted: Mutex<Vec<Arc<Handle>>>,
    is_stopped: AtomicBool,
    is_retired: AtomicBool,
}

/// A task's way into the sink.
pub(crate) struct SinkInput {
    orders: mpsc::UnboundedSender<Order>,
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
        lineage: u64,
        shared: Arc<Shared>,
        (files, outboxes): (&Files, &Outboxes),
        printing: Printing,
    ) -> Result<Self> {
        let mut columns =
            shared.query.steps.last().map(|sink| sink.schema.clone()).unwrap_or_default();
        let (mut roles, run) = (shared.query.column_roles(), shared.id);
        let lineage = (shared.on_missing == OnMissing::Revise).then_some(lineage);
        if lineage.is_some() {
            columns.push(Column {
                name: REVISION.into(),
                data_type: DataType::UInt64,
                nullable: false,
                distinct: None,
            });
            roles.push(ColumnRole::Count);
        }
        let (columns, roles) = (&columns, &roles);
        let writer =
            Writer::prepare(&SinkSetup { duty, columns, roles, run, lineage, files, printing })?;
        for name in shared.query.local_times() {
            shared.notice(format!(
                "the column {} is a local time, and is written as if it were UTC; use DATE_TRUNC(…, ZONE) for an instant, or STRFTIME for text",
                tributary_model::wording::quoted(name)
            ));
        }
        let ((orders, inbox), state) = (mpsc::unbounded_channel(), Arc::new(State::default()));
        lock(&state.tally).report.columns = columns.iter().map(|it| it.name.clone()).collect();
        let writer =
            SinkWriter::new(writer, shared, state.clone(), outboxes.open(run, columns, roles));
        let writer = Arc::new(Mutex::new(Some(writer)));
        TASKS.spawn(serve(inbox, writer.clone(), state.clone()));
        Ok(Self { orders, state, writer })
    }

    /// Once it is dropped, nothing of the run need be kept.
    pub(crate) fn retire(&self) {
        self.state.is_retired.store(true, Ordering::Release);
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
    pub(crate) fn open(&self, task: Arc<Handle>, duty: SinkDuty, origins: u32, start: &Start) {
        let order = Order::Open(Lane::new(task, duty.absent, origins), start.clone().into());
        // If it has failed, the task has been told why.
        drop(self.orders.send(order));
    }

    pub(crate) fn report(&self) -> SinkReport {
        let is_draining = lock(&self.state.uncommitted).iter().any(|task| task.is_stopped());
        SinkReport { is_draining, ..lock(&self.state.tally).report() }
    }
}

async fn serve(
    mut inbox: mpsc::UnboundedReceiver<Order>,
    writer: Arc<Mutex<Option<SinkWriter>>>,
    state: Arc<State>,
) {
    let mut orders = Vec::new();
    while inbox.recv_many(&mut orders, MOST_AT_ONCE).await > 0 {
        let (orders, writer) = (std::mem::take(&mut orders), writer.clone());
        let work = TASKS
            .spawn_blocking(move || lock(&writer).as_mut().map_or(Ok(()), |it| it.work(orders)));
        if let Err(error) = work.await.unwrap_or_else(|_| Err(Error::fault("the sink panicked"))) {
            state.fail(&error);
            break;
        }
    }
    // Closing may block too.
    TASKS.spawn_blocking(move || drop(lock(&writer).take()));
}

impl State {
    fn fail(&self, error: &Error) {
        self.is_stopped.store(true, Ordering::Release);
        lock(&self.uncommitted).clear();
        lock(&self.tasks).iter().filter_map(Weak::upgrade).for_each(|it| it.fail(error.clone()));
    }
}

/// The next run may want its file at once, so it closes here unless it is stuck in a write.
impl Drop for Sink {
    fn drop(&mut self) {
        self.state.is_stopped.store(true, Ordering::Release);
        for _ in 0..20 {
            match self.writer.try_lock() {
                Ok(mut writer) => return drop(writer.take()),
                Err(_) => std::thread::sleep(Duration::from_millis(5)),
            }
        }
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
