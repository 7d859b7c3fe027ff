//! Aggregations on one node that read the same operators by the same keys, and so share their slices.

use tributary_model::OperatorKind as Kind;
use tributary_model::query::Query;
use tributary_operators::Slicer;
use tributary_protocol::Operator;

use super::frontier::Frontier;
use super::screening::split;
use super::windowed::Windowed;
use crate::chunk::Chunk;
use crate::error::{Error, Result};
use crate::timing::Timing;

pub(super) struct Slicing {
    slicer: Slicer,
    frontier: Frontier,
    column: Option<usize>,
    /// The positions of the operators that it serves, in ascending order.
    pub(super) members: Vec<usize>,
}

/// The sets of two or more operators that can share slices, by their positions.
pub(super) fn classes(query: &Query, timing: &Timing, operators: &[Operator]) -> Vec<Vec<usize>> {
    let mut classes: Vec<Vec<usize>> = Vec::new();
    for (at, own) in operators.iter().enumerate() {
        let kind = Kind::from_name(&own.kind);
        if !matches!(kind, Some(Kind::Aggregate | Kind::PartialAggregate))
            || timing.joint.contains(&(own.step as usize))
            || own.inputs.iter().any(|port| port.node.is_some())
        {
            continue;
        }
        let is_alike = |other: &Operator| {
            other.step != own.step
                && other.inputs.len() == own.inputs.len()
                && own.inputs.iter().all(|port| other.inputs.contains(port))
                && Slicer::can_serve(query, own.step as usize, other.step as usize)
        };
        match classes.iter_mut().find(|class| is_alike(&operators[class[0]])) {
            Some(class) => class.push(at),
            None => classes.push(vec![at]),
        }
    }
    classes.retain(|class| class.len() > 1);
    classes
}

impl Slicing {
    pub(super) fn new(
        query: &Query,
        first: &Operator,
        members: Vec<usize>,
        mut windows: Vec<Option<&mut Windowed>>,
    ) -> Result<Self> {
        let readers = windows.iter_mut().map(|it| Some(&*it.as_mut()?.aggregator()?));
        let readers = readers.collect::<Option<Vec<_>>>();
        let slicer = Slicer::new(&readers.ok_or(Error::fault("slices have a reader of rows"))?)?;
        let column = query.steps[first.step as usize].operation.window().and_then(|it| it.1[0]);
        Ok(Self { slicer, frontier: Frontier::new(first.origins), column, members })
    }

    /// `windows` are its members, as far as a query still needs them. They get the slices that are whole,
    /// and of the chunk only the news and the rows that may be late. Returns the stages that have failed.
    pub(super) fn add(
        &mut self,
        Chunk { head, rows }: Chunk,
        mut windows: Vec<Option<&mut Windowed>>,
        timing: &Timing,
    ) -> Result<Vec<(usize, Error)>> {
        let (on_time, doubtful) = rows.map(|rows| split(&rows, self.column)).unzip();
        on_time.iter().try_for_each(|rows| self.slicer.add_rows(rows))?;
        let rest = Chunk::new(head, doubtful.flatten());
        if rest.rows.is_none() && !rest.head.must_arrive {
            return Ok(Vec::new());
        }
        self.frontier.advance(rest.head.stream(), rest.head.watermark, 0);
        self.frontier.take_closing_us();
        let mut readers: Vec<_> = windows.iter_mut().map(|it| it.as_mut()?.aggregator()).collect();
        let mut failures = Vec::new();
        for (at, error) in self.slicer.hand_over(self.frontier.watermark(), &mut readers)? {
            windows[at] = None;
            failures.push((self.members[at], error.into()));
        }
        for (window, &stage) in windows.into_iter().zip(&self.members) {
            failures
                .extend(window.and_then(|it| Some((stage, it.add(rest.clone(), timing).err()?))));
        }
        Ok(failures)
    }
}
