//! The thread that compares running queries with fresh placements, and moves them if the operator has asked
//! for that. It also takes the snapshots.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use super::Coordinator;
use crate::error::{Result, bad_input};
use crate::state::{Entry, State};

const PAUSE: Duration = Duration::from_millis(200);
/// How long one turn of reviews may take. The rest wait, so that they use at most a fifth of a core.
const TURN: Duration = Duration::from_millis(50);
/// Beyond so many nodes and links, each change would cost a placement of every query. Only `--min-gain` asks for that.
const MOST_REVIEWED: usize = 200_000;
/// A query that has not moved by choice for this long has its first hold-down again.
const FORGIVEN: Duration = Duration::from_secs(3600);

/// When a query moves by itself.
#[derive(Clone, Copy)]
pub(super) struct Improving {
    min_gain_ms: f64,
    hold_down: Duration,
}

/// What keeps queries from flapping.
#[derive(Default)]
struct Damper {
    /// Since when each has had enough to gain, without a break.
    since: BTreeMap<u64, Instant>,
    /// When each last moved, and how often in a row.
    moved: BTreeMap<u64, (Instant, u32)>,
}

impl Damper {
    /// `gains` has each query, with its gain once that is known. Returns one that is to move now.
    fn due(
        &mut self,
        gains: &BTreeMap<u64, Option<f64>>,
        settings: Improving,
        now: Instant,
    ) -> Option<u64> {
        let is_worth = |gain: &f64| *gain > 0.0 && *gain >= settings.min_gain_ms;
        self.since.retain(|id, _| gains.get(id).is_some_and(|it| it.as_ref().is_none_or(is_worth)));
        let hold = |times: u32| settings.hold_down * (1 << times.min(12));
        self.moved.retain(|id, it| gains.contains_key(id) && now - it.0 < FORGIVEN + hold(it.1));
        let times = |id: &u64| self.moved.get(id).map_or(0, |it| it.1);
        let worthy = gains.iter().filter(|it| it.1.as_ref().is_some_and(is_worth)).map(|it| *it.0);
        let held: Vec<_> =
            worthy.map(|id| (id, now - *self.since.entry(id).or_insert(now))).collect();
        let (id, _) = held.into_iter().find(|(id, lasted)| *lasted >= hold(times(id)))?;
        self.moved.insert(id, (now, times(&id) + 1));
        self.since.remove(&id);
        Some(id)
    }
}

impl Coordinator {
    /// The same coordinator, which moves a query to a fresh placement once that has gained so much for so long.
    #[must_use]
    pub fn improving(self, min_gain_ms: f64, hold_down: Duration) -> Self {
        Self { improving: Some(Improving { min_gain_ms, hold_down }), ..self }
    }

    /// Moves a query to a fresh placement, if that lowers its mean latency by so much.
    pub(crate) fn improve(&self, id: u64, min_gain_ms: f64) -> Result<Arc<Entry>> {
        if !(0.0..=tributary_model::MAX_LATENCY_MS).contains(&min_gain_ms) {
            return Err(bad_input("min_gain_ms lies between 0 and 1e12"));
        }
        let mut turn = self.begin();
        let mut touched = turn.next.improve(id, min_gain_ms)?;
        if touched.is_empty() {
            return turn.next.entry(id).cloned();
        }
        tracing::info!(query = id, "a query moves to a faster placement");
        touched.extend(turn.next.resume_if(true));
        turn.commit(Vec::new(), &touched)?.entry(id).cloned()
    }
}

/// Reviews as many queries as one turn allows. Returns how long that took.
pub(super) fn review_some(state: &State) -> Duration {
    let started = Instant::now();
    state
        .unreviewed()
        .take_while(|_| started.elapsed() < TURN)
        .for_each(|entry| state.review(entry));
    started.elapsed()
}

/// The thread ends when the sender is dropped.
pub(super) fn start(coordinator: Arc<Coordinator>) -> mpsc::Sender<()> {
    let (stop, stopped) = mpsc::channel();
    let coordinator = Arc::downgrade(&coordinator);
    thread::spawn(move || {
        let (mut damper, mut pause) = (Damper::default(), PAUSE);
        while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            let Some(alive) = coordinator.upgrade() else { return };
            if let Err(problem) = alive.take_snapshot_if_due() {
                tracing::error!(cause = %problem.message, "a snapshot could not be stored");
                pause = FORGIVEN / 60;
                continue;
            }
            let (state, improving) = (alive.state(), alive.improving);
            drop(alive);
            let size = state.log.as_ref().map_or(0, |it| it.size.live_nodes + it.size.live_links);
            if size > MOST_REVIEWED && improving.is_none() {
                pause = PAUSE;
                continue;
            }
            pause = PAUSE.max(
                4 * catch_unwind(AssertUnwindSafe(|| review_some(&state))).unwrap_or(FORGIVEN / 60),
            );
            let gain = |entry: &Entry| match &entry.standing {
                Ok(placed) => placed
                    .review
                    .at(state.topology_revision)
                    .map(|it| it.map_or(0.0, |it| it.gain_ms)),
                Err(_) => Some(0.0),
            };
            let Some(settings) = improving else { continue };
            let gains = state.queries.iter().map(|(&id, entry)| (id, gain(entry))).collect();
            if let Some((id, coordinator)) =
                damper.due(&gains, settings, Instant::now()).zip(coordinator.upgrade())
                && let Err(problem) = coordinator.improve(id, settings.min_gain_ms)
            {
                tracing::error!(query = id, cause = %problem.message, "a query could not move");
            }
        }
    });
    stop
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_that_comes_and_goes_draws_a_query_ever_more_seldom() {
        let settings = Improving { min_gain_ms: 1.0, hold_down: Duration::from_secs(30) };
        let (mut damper, start) = (Damper::default(), Instant::now());
        // It is up for 100 s and down for 20. Once the query is on it, there is nothing to gain.
        let (mut moves, mut is_on_it) = (Vec::new(), false);
        for second in 0..3000 {
            let is_up = second % 120 < 100;
            is_on_it &= is_up;
            let gains =
                [(7, Some(if is_up && !is_on_it { 73.0 } else { 0.0 })), (8, Some(0.5))].into();
            if let Some(id) = damper.due(&gains, settings, start + Duration::from_secs(second)) {
                moves.push((id, second));
                is_on_it = true;
            }
        }
        assert_eq!(moves, [(7, 30), (7, 180)]);
    }
}
