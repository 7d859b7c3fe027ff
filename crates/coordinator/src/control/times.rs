//! How long the coordinator waits for what. `docs/monitoring.md` lists the same.

use std::time::Duration;

use tributary_protocol::HEARTBEAT;

/// Milliseconds since the coordinator's start, not counting its own pauses, or a span of them.
pub(crate) type Ms = u64;

/// How long a worker may be silent, unless the operator says otherwise.
pub const USUAL_WORKER_TIMEOUT: Duration = Duration::from_millis(2500);

/// The times that follow `--worker-timeout`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Times {
    /// A worker that has not reported for so long is silent,
    pub(super) silent: Ms,
    /// and after so long gone.
    pub(super) gone: Ms,
    /// For a worker to come back, once its connection has closed.
    pub(super) dropped: Ms,
    /// For the workers to report after the coordinator's start.
    pub(super) grace: Ms,
    /// The first hold-down of a node or a link.
    pub(super) hold_down: Ms,
    /// For all workers of a plan to prepare, at the first try.
    pub(super) prepare: Ms,
    /// A link that is silent for so long is cut,
    pub(super) cut: Ms,
    /// or for so long if it has never answered.
    pub(super) connect: Ms,
}

impl Times {
    /// For a worker that reports so seldom, and whose exchanges take so long.
    pub(super) fn stretched(self, heartbeat: Ms, round_trip: Ms) -> Self {
        let (beat, usual) = (HEARTBEAT.as_millis() as Ms, Self::of(USUAL_WORKER_TIMEOUT));
        let by = |pace: Ms, of: fn(&Self) -> Ms| {
            if pace > beat {
                of(&self).max(of(&usual).saturating_mul(pace) / beat)
            } else {
                of(&self)
            }
        };
        let pace = heartbeat.max(round_trip);
        Self {
            silent: by(pace, |it| it.silent),
            gone: by(pace, |it| it.gone),
            dropped: by(round_trip, |it| it.dropped),
            grace: self.grace.max(by(pace, |it| it.gone)),
            hold_down: self.hold_down,
            prepare: by(round_trip, |it| it.prepare),
            cut: by(pace, |it| it.cut),
            connect: by(pace, |it| it.connect),
        }
    }

    pub(crate) fn of(worker_timeout: Duration) -> Self {
        let scaled = |usual: f64| {
            (usual * worker_timeout.div_duration_f64(USUAL_WORKER_TIMEOUT)).round() as Ms
        };
        Self {
            silent: HEARTBEAT.as_millis() as Ms + scaled(700.0),
            gone: worker_timeout.as_millis() as Ms,
            dropped: scaled(700.0),
            grace: scaled(10_000.0),
            hold_down: scaled(1000.0),
            prepare: scaled(5000.0),
            cut: scaled(2000.0),
            connect: scaled(6000.0),
        }
    }
}

/// A time that doubles with each repeat, up to 64 times the first.
pub(super) fn doubled(first: Ms, repeats: u32) -> Ms {
    first << repeats.min(6)
}

/// A clock that stands still while the coordinator does, since it gets no reports then.
#[derive(Default)]
pub(crate) struct Clock(Duration);

impl Clock {
    /// How often it is advanced, unless a round takes long.
    pub(crate) const TICK: Duration = Duration::from_millis(25);

    /// `tick` is how often it is advanced now.
    pub(crate) fn advance(&mut self, elapsed: Duration, tick: Duration) -> Ms {
        self.0 += elapsed.min(tick + 2 * Self::TICK);
        self.0.as_millis() as Ms
    }
}
