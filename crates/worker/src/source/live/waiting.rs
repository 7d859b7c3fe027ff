//! How time goes on for a live source that has no rows, or only old ones.

use std::time::{Duration, Instant};

use tributary_model::wording::counted;
use tributary_operators::slices::{slice_end, slice_start};
use tributary_protocol::{END, OnMissing, SourceState};

use super::reader::Reader;
use crate::journal::{Cadence, Status};

const USUAL_IDLE_MS: u64 = 10_000;
/// Unless `idle_ms` is given, a source whose timestamps follow the clock is not missing before this.
const LEAST_OVERDUE_MS: u64 = 30_000;
/// Where a lagging source's rows are lost, windows wait for it until it is this far behind.
const USUAL_MAX_LAG_MS: u64 = 60_000;

/// What a live source knows of its time. It outlasts epochs.
#[derive(Default)]
pub(super) struct Waiting {
    /// Behind the other sources of its window, and in a group behind those of other clocks that some window reads with it.
    lags: [Lag; 2],
    pub(super) state: SourceState,
    pub(super) wants_lead: bool,
    /// The end of the last window for which it has all rows, as far as it knows.
    pub(super) reached: u64,
    /// What is wrong with its timestamps.
    pub(super) problem: Option<String>,
}

/// How a source stands to a lead.
#[derive(Default)]
struct Lag {
    /// Since when it is too far behind.
    since: Option<Instant>,
    is_on: bool,
}

impl Lag {
    /// It lags once it has been too far behind for a while, and until it has all but caught up.
    fn lasts(&mut self, lag_ms: u64, max_lag_ms: u64, idle_ms: u64) -> bool {
        let limit_ms = if self.is_on { max_lag_ms / 10 } else { max_lag_ms };
        self.since = (lag_ms > limit_ms).then(|| self.since.unwrap_or_else(Instant::now));
        self.since.is_some_and(|since| since.elapsed() >= Duration::from_millis(idle_ms))
    }
}

/// In words that change seldom, since a report carries each change.
fn roughly(ms: u64) -> String {
    let units = [(86_400_000, "day"), (3_600_000, "hour"), (60_000, "minute")];
    let unit = units.into_iter().find(|it| ms >= 2 * it.0);
    unit.map_or_else(
        || counted(((ms + 5000) / 10_000 * 10) as usize, "second"),
        |(length, name)| counted(((ms + length / 2) / length) as usize, name),
    )
}

impl Waiting {
    /// Moves the watermark of a reader that is at the journal's end. Returns the watermark that the source
    /// has by itself, and the ends of the windows that it has closed although it may get rows for them.
    pub(super) fn pass_time(
        &mut self,
        reader: &mut Reader,
        status: &Status,
    ) -> Option<(u64, Option<[u64; 2]>)> {
        let (source, cadence, before) = (reader.source, reader.at.cadence, reader.clock.watermark);
        let (next, spec, shared) = (source.next_window()?, &source.duty.spec, &*source.shared);
        let (idle_ms, lateness_ms) =
            (spec.idle_ms.unwrap_or(USUAL_IDLE_MS), spec.lateness_ms.unwrap_or(0));
        let least_lag_ms =
            if shared.on_missing == OnMissing::Revise { 0 } else { USUAL_MAX_LAG_MS };
        let max_lag_ms = spec.max_lag_ms.unwrap_or(least_lag_ms.max(idle_ms.saturating_add(5000)));
        let (lead, now_ms) = (shared.lead_of(next.step as u32), status.asked_ms);
        let silence_ms = now_ms.saturating_sub(cadence.last_ms.max(reader.beginning.here_ms));
        let (is_idle, is_connected) =
            (silence_ms >= idle_ms, matches!(status.connection, Some(Ok(_))));
        // A server that was away may still have a backlog.
        let is_sure = is_idle
            && matches!(status.connection, Some(Ok(since)) if since.saturating_add(idle_ms) <= now_ms);
        let is_clocked = reader.clock.goes_by_ingestion() || source.goes_by_arrival();

        // While all is quiet, time goes on only until the last rows are written.
        let own_end = if reader.latest == 0 {
            0
        } else {
            shared.timing.release(source.step(), reader.latest)
        };
        let last_end = own_end.max(lead.last_end).max(source.progress());
        let enough =
            last_end.saturating_add(shared.timing.reach_ms(source.step()) - next.window.size_ms);
        let mut own_ms = reader.clock.highest;
        if is_clocked {
            own_ms = if source.goes_by_arrival() { status.quiet_ms } else { now_ms };
            reader.clock.reach(if is_idle {
                own_ms.min(enough.saturating_add(lateness_ms))
            } else {
                own_ms
            });
        } else if is_sure && cadence.follows_the_clock() {
            own_ms = own_ms.max(
                now_ms
                    .saturating_sub(idle_ms)
                    .saturating_sub_signed(cadence.likely_age_ms(max_lag_ms)),
            );
            reader.clock.close_before(own_ms.saturating_sub(lateness_ms).min(enough));
        }
        let own = slice_start(next.window, own_ms.saturating_sub(lateness_ms))
            .min(reader.clock.watermark);
        if let Some(missed) = reader.missed.filter(|_| reader.clock.watermark > before) {
            let until = if is_connected {
                missed.until_ms.saturating_sub_signed(cadence.age_ms.min(0))
            } else {
                END
            };
            let from = if before > 0 { before } else { until.min(reader.beginning.query_ms) };
            reader.mark([from, until.min(reader.clock.watermark - 1)]);
            reader.missed.take_if(|_| reader.clock.watermark > until);
        } else if !is_connected && reader.clock.watermark > before {
            reader.mark([
                if before > 0 { before } else { reader.beginning.query_ms },
                reader.clock.watermark - 1,
            ]);
        }

        let waits = shared.on_missing == OnMissing::Wait;
        let partners = shared.timing.partners.get(&(next.step as u32)).into_iter().flatten();
        let joint_ms = partners.map(|&clock| shared.lead_of(clock).watermark).max().unwrap_or(0);
        let [is_lagging, lags_partners] =
            [(0, lead.watermark), (1, joint_ms)].map(|(at, lead_ms)| {
                self.lags[at].lasts(lead_ms.saturating_sub(own_ms), max_lag_ms, idle_ms)
                    && cadence.last_ms > 0
                    && slice_end(next.window, lead_ms).saturating_add(Cadence::NEAR_MS) > now_ms
                    && !waits
            });

        let usual_ms = (cadence.longest_pause_ms().saturating_mul(5) / 2).max(LEAST_OVERDUE_MS);
        let is_punctual = spec.idle_ms.is_none()
            && is_connected
            && cadence.follows_the_clock()
            && silence_ms < usual_ms;
        let may_follow = is_sure
            || !waits
                && (!is_connected
                    || self.state == SourceState::Idle
                    || !cadence.follows_the_clock());
        let is_overdue = is_idle && !is_clocked && !is_punctual && may_follow;
        let mut owed = None;
        // The last rows' windows close by each source's own clock, so none is missing from them for being a moment later.
        let by_rows = lead.last_end.saturating_sub(shared.timing.reach_ms(source.step()));
        let following = |lead_ms: u64, is_lagging: bool| {
            let is_on_time = is_sure && cadence.follows_the_clock() && !is_lagging;
            if is_on_time { lead_ms.min(by_rows) } else { lead_ms }
        };
        if is_overdue || lags_partners {
            reader.passed =
                reader.passed.max(slice_start(next.window, following(joint_ms, lags_partners)));
        }
        if is_overdue || is_lagging {
            let from = reader.clock.watermark;
            reader.clock.close_before(following(lead.watermark, is_lagging));
            let marked =
                reader.clock.watermark.checked_sub(1).and_then(|to| reader.mark([from, to]));
            owed = marked.filter(|_| !is_sure);
        }

        (self.lags[0].is_on, self.lags[1].is_on) =
            (is_lagging && !is_overdue, lags_partners && !is_overdue);
        self.state = match (is_overdue, is_lagging) {
            (true, _) => SourceState::Idle,
            (_, true) => SourceState::Lagging,
            _ => SourceState::Reading,
        };
        self.wants_lead = is_idle || own_ms.saturating_add(max_lag_ms / 2) < now_ms;
        self.reached = if is_sure { END } else { shared.timing.promise(source.step(), own) };
        let is_slow = (2 * USUAL_IDLE_MS as i64..86_400_000).contains(&cadence.age_ms);
        if cadence.last_ms > 0 && !is_idle {
            self.problem = is_slow.then(|| {
                format!("its timestamps are {} behind the clock", roughly(cadence.age_ms as u64))
            });
        }
        Some((own.min(slice_start(next.window, now_ms)), owed))
    }

    /// All of a record's rows are ahead of the clock.
    pub(super) fn note_future(&mut self) {
        self.problem = Some("its timestamps are ahead of the clock".into());
    }
}
