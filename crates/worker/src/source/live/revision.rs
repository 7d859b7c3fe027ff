//! Gives a revision all of a journal's rows for its windows, however late they came.

use tokio::task::coop::consume_budget;
use tributary_protocol::{END, Gap, Revision, SourceState};

use super::super::{Feed, Source, Stamped};
use super::Live;
use super::reader::{Read, Reader, max_future_ms};
use crate::error::Result;
use crate::journal::{Beginning, Cadence, Checkpoint};
use crate::shared::lock;

pub(super) async fn play(
    mut feed: Feed,
    source: &Source,
    live: &Live,
    revision: Revision,
) -> Result<()> {
    let Revision { number, ends: [first, last] } = revision;
    let has_ended = lock(&source.standing).state == SourceState::Ended;
    let reached = if has_ended { END } else { lock(&live.waiting).reached };
    // A row that comes after this is owed anew.
    let cursor = {
        let mut cursor = lock(&live.hold.cursor);
        cursor.revising = Some((number, cursor.owed.take([first, last])));
        cursor.clone()
    };
    // A window over windows may also hold rows from after its end.
    let reach_ms = source.shared.timing.reach_ms(source.step());
    let times = first.saturating_sub(reach_ms)..last.saturating_add(reach_ms);
    let record = live
        .journal
        .seek(times.start.saturating_sub(max_future_ms(source)))
        .max(cursor.beginning.first);
    let (end, at) = (live.journal.end().0, Checkpoint { record, ..Checkpoint::default() });
    // What the journal lacks of a time at which the query ran is missing for certain.
    let has_past = cursor.beginning.has_past
        || live.journal.read(record).is_some_and(|it| it.head.number > record);
    let beginning = Beginning { has_past, ..cursor.beginning };
    let (mut reader, mut position) =
        (Reader::new(source, &live.journal, beginning, at, Some(times))?, 0);
    let (mut holes, mut began_ms, mut is_clocked) = (Vec::new(), None, false);
    while let (expected, watermark) = (reader.at.record, reader.clock.watermark)
        && expected < end
        && let Read::Record(admitted) = reader.next()?
    {
        let head = &admitted.record.head;
        is_clocked |= reader.at.cadence.follows_the_clock();
        began_ms = began_ms.or((expected <= beginning.first).then(|| head.arrived.fleet_ms()));
        if head.number > expected {
            holes.push((watermark, head.arrived.fleet_ms(), None));
        }
        if let Some((_, _, next @ None)) = holes.last_mut() {
            *next = admitted.verdict.span.map(|[_, highest]| highest);
        }
        if let Some(rows) =
            admitted.rows.filter(|rows| !rows.is_empty() && !admitted.is_before_start)
        {
            position += 1;
            feed.send(Stamped { position, rows: Some(rows), watermark: 0, gaps: Vec::new() }).await;
        }
        consume_budget().await;
    }
    // A late row may belong to a window from before the first record.
    if let Some(began_ms) =
        began_ms.filter(|&it| is_clocked || it.abs_diff(last) < Cadence::NEAR_MS)
    {
        reader.mark([0, began_ms]);
    }
    // The windows of rows that the journal has lost may have been written with them, and stay as they are.
    for (from, until_ms, next) in holes {
        let to = next.filter(|_| !is_clocked).unwrap_or(until_ms);
        reader.gaps.push(source.shared.timing.gap(source.step(), Gap::UNWRITTEN, [from, to]));
    }
    cursor.future.0.into_iter().for_each(|times| _ = reader.mark(times));
    if let Some(missed) = reader.missed {
        let from = if reader.clock.watermark > 0 || missed.is_certain {
            reader.clock.watermark
        } else {
            beginning.query_ms
        };
        reader.mark([from, missed.until_ms]);
    }
    if reached < last {
        let (first_end, source_name) = (first.max(reached + 1), source.duty.name.clone());
        reader.gaps.push(Gap { source: source_name, first_end, last_end: last });
        live.owe(source, [first_end, last]);
    }
    feed.send(Stamped { gaps: reader.gaps, ..Stamped::end() }).await;
    Ok(())
}
