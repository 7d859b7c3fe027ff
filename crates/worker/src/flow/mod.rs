//! The operators of one task, wired as the plan says. No thread, clock or network is in here.

mod frontier;
mod parts;
mod screening;
mod seen;
mod slicing;
mod windowed;

use arrow::array::RecordBatch;
use foldhash::HashMap;
use tributary_model::OperatorKind as Kind;
use tributary_model::query::Query;
use tributary_operators::Transform;
use tributary_protocol::{Operator, OperatorReport};

use self::parts::{Cutter, Gatherer};
pub(crate) use self::seen::Seen;
use self::slicing::Slicing;
use self::windowed::Windowed;
pub(crate) use self::windowed::note_gap;
use crate::channel::Edge;
use crate::chunk::Chunk;
use crate::error::{Error, Result};
use crate::timing::Timing;

/// Where chunks leave a flow.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Exit {
    /// An edge to an operator on the node with this id.
    Link(Edge, String),
    Sink,
    /// In a group, the sink with this number, and its step.
    Tap(u32, u32),
}

#[derive(Default)]
pub(crate) struct Flow {
    /// In the task's order.
    stages: Vec<Stage>,
    pub(crate) exits: Vec<Exit>,
    /// Whether several exits of a stage lead to parts or to several queries, which are all needed, and not to copies.
    pub(crate) needs_all_exits: bool,
    gatherer: Gatherer,
    is_group: bool,
    /// In a group, the operators that have failed since the task last asked, and why. The others go on.
    pub(crate) failures: Vec<(u32, String)>,
    /// The chunks that wait for the task to send them on, each with the position of its exit.
    pub(crate) leaving: Vec<(usize, Chunk)>,
}

struct Stage {
    work: Work,
    seen: Option<Seen>,
    readers: Vec<Reader>,
    cutter: Option<Cutter>,
    /// If it takes its chunks for several stages.
    slicing: Option<Slicing>,
    is_sink: bool,
    /// Those that its rows lead to. There are several only where a redundant copy begins, or rows are cut.
    exits: Vec<usize>,
    counts: OperatorReport,
}

enum Work {
    /// No query needs it any more.
    Idle,
    Pass,
    Transform(Transform),
    Windowed(Box<Windowed>),
}

#[derive(Clone, Copy)]
enum Reader {
    Stage(usize),
    Exit(usize),
}

impl Flow {
    pub(crate) fn new(
        query: &Query,
        timing: &Timing,
        operators: &[Operator],
        tables: &[RecordBatch],
        is_group: bool,
    ) -> Result<Self> {
        let position: HashMap<_, _> = operators.iter().map(|it| it.id).zip(0..).collect();
        let missing = || Error::fault("an operator's reader is missing");
        let mut flow = Self { needs_all_exits: is_group, is_group, ..Self::default() };
        for (at, operator) in operators.iter().enumerate() {
            let mut exit = |exit| {
                flow.exits.push(exit);
                Some(Reader::Exit(flow.exits.len() - 1))
            };
            let is_sink = operator.kind == Kind::Sink.name();
            let last = if is_group { Exit::Tap(operator.id, operator.step) } else { Exit::Sink };
            let mut readers = Vec::from_iter(is_sink.then_some(last).and_then(&mut exit));
            for port in &operator.readers {
                let later = position.get(&port.operator).copied().filter(|&it| it > at);
                let reader = match port.node.clone() {
                    Some(node) => {
                        exit(Exit::Link(Edge { from: operator.id, to: port.operator }, node))
                    }
                    None => later.map(Reader::Stage),
                };
                readers.push(reader.ok_or_else(missing)?);
            }
            let work = Work::new(query, timing, operator, tables)?;
            let drops_duplicates = operator.drops_duplicates || matches!(work, Work::Windowed(_));
            // A group has no copies, and its sources send news without a new position.
            let seen = (drops_duplicates && !is_group).then(Seen::default);
            let counts = OperatorReport { id: operator.id, ..OperatorReport::default() };
            let cutter = Cutter::of(query, timing, operator)?;
            flow.needs_all_exits |= cutter.is_some();
            flow.stages.push(Stage {
                work,
                seen,
                readers,
                cutter,
                slicing: None,
                is_sink,
                exits: Vec::new(),
                counts,
            });
        }
        for at in (0..flow.stages.len()).rev() {
            let exits = flow.stages[at].readers.iter().flat_map(|reader| match *reader {
                Reader::Stage(reader) => flow.stages[reader].exits.clone(),
                Reader::Exit(exit) => vec![exit],
            });
            let mut exits: Vec<_> = exits.collect();
            exits.sort_unstable();
            exits.dedup();
            flow.stages[at].exits = exits;
        }
        if timing.cover.is_some() {
            let mut classes = slicing::classes(query, timing, operators).into_iter();
            classes.try_for_each(|members| {
                flow.share_slices(query, &operators[members[0]], members)
            })?;
        }
        Ok(flow)
    }

    /// The first of some stages takes the chunks for all. Their inputs lead to the same exits as before.
    fn share_slices(&mut self, query: &Query, first: &Operator, members: Vec<usize>) -> Result<()> {
        let is_served =
            |reader: &Reader| matches!(reader, Reader::Stage(at) if members[1..].contains(at));
        self.stages.iter_mut().for_each(|stage| stage.readers.retain(|it| !is_served(it)));
        let (at, windows) = (members[0], self.windows(&members));
        self.stages[at].slicing = Some(Slicing::new(query, first, members, windows)?);
        Ok(())
    }

    /// Of some stages, in ascending order.
    fn windows(&mut self, stages: &[usize]) -> Vec<Option<&mut Windowed>> {
        let own =
            self.stages.iter_mut().enumerate().filter(|it| stages.binary_search(&it.0).is_ok());
        own.map(|(_, stage)| match &mut stage.work {
            Work::Windowed(windowed) => Some(&mut **windowed),
            _ => None,
        })
        .collect()
    }

    /// Frees the state of the operators with these numbers, which then drop what they get.
    pub(crate) fn idle(&mut self, operators: &[u32]) {
        for stage in self.stages.iter_mut().filter(|it| operators.contains(&it.counts.id)) {
            stage.work = Work::Idle;
        }
        for at in 0..self.stages.len() {
            let members = self.stages[at].slicing.iter().flat_map(|it| &it.members);
            if members.into_iter().all(|&it| matches!(self.stages[it].work, Work::Idle)) {
                self.stages[at].slicing = None;
            }
        }
    }

    pub(crate) fn exits_of(&self, stage: usize) -> &[usize] {
        &self.stages[stage].exits
    }

    /// The stages that emit when they are asked to, and not when they are given something.
    pub(crate) fn windowed_stages(&self) -> Vec<usize> {
        let is_windowed = |&at: &usize| matches!(self.stages[at].work, Work::Windowed(_));
        (0..self.stages.len()).filter(is_windowed).collect()
    }

    pub(crate) fn counts(&self) -> Vec<OperatorReport> {
        self.stages.iter().map(|stage| stage.counts).collect()
    }

    pub(crate) fn push(&mut self, at: usize, chunk: Chunk, timing: &Timing) -> Result<()> {
        let Some(mut slicing) = self.stages[at].slicing.take() else {
            return self.work_on(at, chunk, timing).or_else(|error| self.fail(at, error));
        };
        slicing.members.iter().for_each(|&it| self.stages[it].counts.rows_in += chunk.len());
        let windows = self.windows(&slicing.members);
        let failures = slicing.add(chunk, windows, timing).unwrap_or_else(|error| {
            slicing.members.iter().map(|&it| (it, error.clone())).collect()
        });
        self.stages[at].slicing = Some(slicing);
        failures.into_iter().try_for_each(|(stage, error)| self.fail(stage, error))
    }

    /// A query's failure ends its task. In a group it ends only the operator.
    fn fail(&mut self, at: usize, error: Error) -> Result<()> {
        if !self.is_group {
            return Err(error);
        }
        let id = self.stages[at].counts.id;
        self.failures.push((id, error.to_string()));
        self.idle(&[id]);
        Ok(())
    }

    fn work_on(&mut self, at: usize, chunk: Chunk, timing: &Timing) -> Result<()> {
        let stage = &mut self.stages[at];
        let admitted = match &mut stage.seen {
            Some(seen) => seen.admit(chunk),
            None => Some(chunk),
        };
        let Some(chunk) = admitted else { return Ok(()) };
        stage.counts.rows_in += chunk.len();
        let chunk = match &mut stage.work {
            Work::Idle => return Ok(()),
            Work::Pass => chunk,
            Work::Transform(transform) => {
                Chunk::new(chunk.head, chunk.rows.map(|rows| transform.apply(&rows)).transpose()?)
            }
            Work::Windowed(windowed) => return windowed.add(chunk, timing),
        };
        if stage.is_sink {
            return self
                .gatherer
                .add(chunk)?
                .into_iter()
                .try_for_each(|it| self.hand_on(at, it, timing));
        }
        self.hand_on(at, chunk, timing)
    }

    /// Lets a windowed stage emit one chunk, and says whether it had one.
    pub(crate) fn emit(&mut self, at: usize, timing: &Timing) -> Result<bool> {
        let Work::Windowed(windowed) = &mut self.stages[at].work else { return Ok(false) };
        match windowed.emit(timing) {
            Ok(None) => return Ok(false),
            Ok(Some(chunk)) => self.hand_on(at, chunk, timing)?,
            Err(error) => self.fail(at, error)?,
        }
        Ok(true)
    }

    fn hand_on(&mut self, at: usize, chunk: Chunk, timing: &Timing) -> Result<()> {
        if chunk.rows.is_none() && !chunk.head.must_arrive {
            return Ok(());
        }
        self.stages[at].counts.rows_out += chunk.len();
        let chunks = match &self.stages[at].cutter {
            Some(cutter) => cutter.cut(&chunk)?,
            None => vec![chunk; self.stages[at].readers.len()],
        };
        for (reader, chunk) in
            chunks.into_iter().enumerate().filter(|it| it.1.rows.is_some() || it.1.head.must_arrive)
        {
            match self.stages[at].readers[reader] {
                Reader::Stage(stage) => self.push(stage, chunk, timing)?,
                Reader::Exit(exit) => self.leaving.push((exit, chunk)),
            }
        }
        Ok(())
    }
}

impl Work {
    fn new(
        query: &Query,
        timing: &Timing,
        operator: &Operator,
        tables: &[RecordBatch],
    ) -> Result<Self> {
        let step = operator.step as usize;
        Ok(match Kind::from_name(&operator.kind).filter(|_| step < query.steps.len()) {
            Some(Kind::Source | Kind::Forward) => Work::Pass,
            Some(Kind::Filter | Kind::Project | Kind::Union | Kind::Sink) => {
                Work::Transform(Transform::with_tables(query, step, tables)?)
            }
            Some(kind) => Work::Windowed(Box::new(Windowed::new(query, timing, operator, kind)?)),
            None => return Err(Error::fault("an operator fits no step")),
        })
    }
}
