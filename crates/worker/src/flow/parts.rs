//! Cuts a stream into the parts that its readers own, and puts parts together again for the sink.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tributary_model::Part;
use tributary_model::query::Query;
use tributary_operators::{KeyHasher, Rows};
use tributary_protocol::{Gap, Operator, Origin, Piece};

use super::note_gap;
use crate::chunk::{Chunk, Head};
use crate::error::{Error, Result};
use crate::timing::Timing;

pub(super) struct Cutter {
    /// For each reader.
    parts: Vec<Part>,
    hasher: Option<KeyHasher>,
}

impl Cutter {
    /// Nothing if each reader takes all.
    pub(super) fn of(query: &Query, timing: &Timing, operator: &Operator) -> Result<Option<Self>> {
        let parts: Vec<Part> = operator.readers.iter().map(|it| it.part).collect();
        let keyed = parts.iter().any(|it| !it.keys.is_whole()).then(|| {
            let next = timing.next(operator.step).ok_or(Error::fault("a part has no key"))?;
            Result::Ok(KeyHasher::new(query, next.step, next.side)?)
        });
        let hasher = keyed.transpose()?;
        Ok(parts.iter().any(|it| !it.is_whole()).then_some(Self { parts, hasher }))
    }

    /// A chunk for each reader. Rows that are cut by chance may meet again, so those become pieces.
    pub(super) fn cut(&self, Chunk { head, rows }: &Chunk) -> Result<Vec<Chunk>> {
        let keys = self
            .hasher
            .as_ref()
            .zip(rows.as_ref())
            .map(|(it, rows)| it.hashes(rows))
            .transpose()?;
        let by_chance = rows.as_ref().filter(|_| self.parts.iter().any(|it| !it.rows.is_whole()));
        let lots = by_chance.map(|rows| rows.lots(head.position));
        let count = self.parts.len() as u32;
        let cut = |(part, number): (&Part, u32)| {
            let is_owned = |row: usize| {
                lots.as_ref().is_none_or(|it| part.rows.contains(it[row]))
                    && keys.as_ref().is_none_or(|it| part.keys.contains(it[row]))
            };
            let piece = head.piece.or((!part.rows.is_whole()).then_some(Piece { number, count }));
            let must_arrive = head.must_arrive || piece != head.piece;
            Chunk::new(
                Head { piece, must_arrive, ..head.clone() },
                rows.as_ref().map(|it| it.chosen(is_owned)),
            )
        };
        Ok(self.parts.iter().zip(0..).map(cut).collect())
    }
}

/// Holds an origin's rows until all its pieces have come as far, so that the sink sees it as one stream.
#[derive(Default)]
pub(super) struct Gatherer(HashMap<Origin, Gathering>);

#[derive(Default)]
struct Gathering {
    /// By piece.
    positions: HashMap<u32, u64>,
    passed: u64,
    /// By the end of their window, or by the position of their chunk.
    rows: BTreeMap<u64, Vec<Rows>>,
    gaps: Vec<Gap>,
}

impl Gatherer {
    /// The chunks that are whole with this one.
    pub(super) fn add(&mut self, Chunk { mut head, rows }: Chunk) -> Result<Vec<Chunk>> {
        let Some(Piece { number, count }) = head.piece.take() else {
            return Ok(vec![Chunk { head, rows }]);
        };
        let own = self.0.entry(head.origin).or_default();
        own.positions.insert(number, head.position);
        head.gaps.drain(..).for_each(|gap| note_gap(&mut own.gaps, gap));
        let by_position = match rows {
            Some(rows) if head.is_result() => rows.by_time(),
            rows => Vec::from_iter(rows.map(|rows| (head.position, rows))),
        };
        by_position.into_iter().for_each(|(at, rows)| own.rows.entry(at).or_default().push(rows));
        let position = own.positions.values().copied().min().unwrap_or(0);
        if own.positions.len() < count as usize || position <= own.passed {
            return Ok(Vec::new());
        }
        own.passed = position;
        let mut whole = own.rows.extract_if(..=position, |_, _| true).collect::<Vec<_>>();
        if head.is_result() {
            whole = vec![(position, whole.into_iter().flat_map(|it| it.1).collect())];
        } else if whole.last().is_none_or(|it| it.0 < position) {
            whole.push((position, Vec::new()));
        }
        let chunk = |(position, rows): (u64, Vec<Rows>)| {
            let head = Head {
                position,
                gaps: std::mem::take(&mut own.gaps),
                must_arrive: true,
                ..head.clone()
            };
            Ok(Chunk::new(head, Rows::concat(&rows)?))
        };
        whole.into_iter().map(chunk).collect()
    }
}
