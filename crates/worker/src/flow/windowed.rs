//! Operators that hold rows until the watermark passes them.

use tributary_model::OperatorKind as Kind;
use tributary_model::query::{Query, Window};
use tributary_operators::{Aggregator, Joiner, Rows};
use tributary_protocol::{END, Gap, Operator, Origin, Piece};

use super::frontier::Frontier;
use super::screening::Screen;
use crate::chunk::{Chunk, Head};
use crate::error::{Error, Result};
use crate::timing::{Timing, closed_by};

enum State {
    /// A partial aggregate or a merge.
    Slices(Aggregator),
    Groups(Aggregator),
    Pairs(Joiner),
}

pub(super) struct Windowed {
    state: State,
    origin: Origin,
    piece: Option<Piece>,
    window: Window,
    /// The steps from which a join's right input comes.
    right: Vec<usize>,
    /// In a group, for what comes from the sources.
    screen: Option<Screen>,
    frontier: Frontier,
    /// The watermark up to which all has been emitted.
    done: u64,
    /// That of the last chunk.
    position: u64,
    closing_us: u64,
    gaps: Vec<Gap>,
    /// Taken early, to know that the chunk before was not the last.
    ahead: Option<Rows>,
}

impl Windowed {
    pub(super) fn new(
        query: &Query,
        timing: &Timing,
        operator: &Operator,
        kind: Kind,
    ) -> Result<Self> {
        let (step, result) = (operator.step as usize, Origin::of_step(operator.step));
        let (window, columns) = (query.steps[step].operation.window())
            .ok_or_else(|| Error::fault("an operator's step has no window"))?;
        let (state, origin) = match kind {
            Kind::Join => (State::Pairs(Joiner::new(query, step)?), result),
            Kind::Aggregate => (State::Groups(Aggregator::new(query, step)?), result),
            _ => {
                let origin = Origin { instance: u64::from(operator.id) + 1, ..result };
                (State::Slices(Aggregator::new(query, step)?), origin)
            }
        };
        let frontier = Frontier::new(operator.origins);
        let (done, position, closing_us, gaps) = (0, 0, 0, Vec::new());
        Ok(Self {
            state,
            origin,
            piece: operator.piece,
            window,
            right: query.steps[step].inputs.get(1).map(|&it| query.below(it)).unwrap_or_default(),
            screen: timing.cover.map(|cover| Screen {
                window,
                cover,
                columns,
                is_joint: timing.joint.contains(&step),
            }),
            frontier,
            done,
            position,
            closing_us,
            gaps,
            ahead: None,
        })
    }

    pub(super) fn aggregator(&mut self) -> Option<&mut Aggregator> {
        match &mut self.state {
            State::Slices(it) | State::Groups(it) => Some(it),
            State::Pairs(_) => None,
        }
    }

    pub(super) fn add(&mut self, chunk: Chunk, timing: &Timing) -> Result<()> {
        let side = usize::from(self.right.contains(&(chunk.head.origin.step as usize)));
        let Chunk { head, rows } = match &self.screen {
            Some(screen) if timing.is_source(chunk.head.origin) => {
                screen.apply(side, self.frontier.watermark_of(chunk.head.stream()), chunk)?
            }
            _ => chunk,
        };
        if !self.frontier.advance(head.stream(), head.watermark, head.sent_us) {
            return Err(Error::fault("an operator gets more streams than its plan says"));
        }
        if let Some(mut rows) = rows {
            let is_partial = head.origin.step == self.origin.step;
            let next = timing.next(head.origin.step).filter(|_| !is_partial);
            if head.is_result() && next.is_some_and(|next| next.column.is_none()) {
                rows.times = rows.times.map(|ends| ends.unary(|end| end.saturating_sub(1)));
            }
            match &mut self.state {
                State::Pairs(joiner) => joiner.add(side, &rows)?,
                State::Slices(it) | State::Groups(it) if is_partial => it.add_partials(&rows)?,
                State::Slices(it) | State::Groups(it) => it.add_rows(&rows)?,
            }
        }
        head.gaps.into_iter().for_each(|gap| note_gap(&mut self.gaps, gap));
        Ok(())
    }

    /// The next chunk that the watermark has made ready.
    pub(super) fn emit(&mut self, timing: &Timing) -> Result<Option<Chunk>> {
        let watermark = self.frontier.watermark();
        if watermark == self.done {
            return Ok(None);
        }
        self.closing_us = self.frontier.take_closing_us().unwrap_or(self.closing_us);
        let rows = match self.ahead.take() {
            None => self.take(watermark)?,
            ahead => ahead,
        };
        if rows.is_some() {
            self.ahead = self.take(watermark)?;
        }
        if self.ahead.is_none() {
            self.done = watermark;
        }
        let (position, watermark) = if let State::Slices(_) = self.state {
            (if self.done == END { END } else { self.position + 1 }, self.done)
        } else {
            let last_end = rows.as_ref().and_then(|it| it.times.as_ref()?.values().last().copied());
            let position = closed_by(self.window, self.done).max(last_end.unwrap_or(0));
            (position, timing.next(self.origin.step).map_or(0, |it| it.watermark_after(position)))
        };
        if position == std::mem::replace(&mut self.position, position) {
            return Ok(None);
        }
        let (origin, sent_us) = (self.origin, self.closing_us);
        let gaps = std::mem::take(&mut self.gaps);
        let head = Head {
            origin,
            piece: self.piece,
            position,
            watermark,
            sent_us,
            must_arrive: true,
            gaps,
        };
        Ok(Some(Chunk::new(head, rows)))
    }

    fn take(&mut self, watermark: u64) -> Result<Option<Rows>> {
        Ok(match &mut self.state {
            State::Slices(aggregator) => aggregator.take_partials(watermark)?,
            State::Groups(aggregator) => aggregator.close_windows(watermark)?,
            State::Pairs(joiner) => joiner.close_windows(watermark)?,
        })
    }
}

/// Adds a gap, or widens one of the same source that it touches.
pub(crate) fn note_gap(gaps: &mut Vec<Gap>, gap: Gap) {
    let touches = |known: &&mut Gap| {
        known.source == gap.source
            && known.first_end <= gap.last_end
            && gap.first_end <= known.last_end
    };
    match gaps.iter_mut().find(touches) {
        Some(known) => {
            known.first_end = known.first_end.min(gap.first_end);
            known.last_end = known.last_end.max(gap.last_end);
        }
        None => gaps.push(gap),
    }
}
