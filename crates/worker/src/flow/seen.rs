//! Keeps each row once, however many copies and epochs bring it.

use foldhash::HashMap;
use tributary_protocol::{Gap, Origin};

use super::note_gap;
use crate::chunk::Chunk;

/// Each origin's highest position. That is enough, since every route brings its chunks in order,
/// and starts no later than where the sink is.
#[derive(Default)]
pub(crate) struct Seen {
    positions: HashMap<Origin, u64>,
    /// Those of dropped results. A copy tells of a gap once, and may still win that gap's windows.
    gaps: HashMap<Origin, Vec<Gap>>,
}

impl Seen {
    pub(crate) fn position(&self, origin: Origin) -> u64 {
        self.positions.get(&origin).copied().unwrap_or(0)
    }

    pub(crate) fn skip_to(&mut self, origin: Origin, position: u64) {
        self.positions.insert(origin, position.max(self.position(origin)));
    }

    /// What is new in a chunk. A source's are the same on every route, but two copies of a window
    /// may put different windows together.
    pub(crate) fn admit(&mut self, mut chunk: Chunk) -> Option<Chunk> {
        let seen = self.positions.entry(chunk.head.stream()).or_default();
        if chunk.head.position <= *seen {
            if chunk.head.is_result() && !chunk.head.gaps.is_empty() {
                let gaps = self.gaps.entry(chunk.head.stream()).or_default();
                chunk.head.gaps.into_iter().for_each(|gap| note_gap(gaps, gap));
            }
            return None;
        }
        let before = std::mem::replace(seen, chunk.head.position);
        if !chunk.head.is_result() {
            return Some(chunk);
        }
        chunk.head.gaps.extend(self.gaps.remove(&chunk.head.stream()).into_iter().flatten());
        Some(Chunk::new(chunk.head, chunk.rows.map(|rows| rows.after(before))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chunk::window;

    #[test]
    fn a_gap_outlasts_the_duplicate_that_brought_it() {
        let (mut seen, gap) =
            (Seen::default(), Gap { source: "a".into(), first_end: 20, last_end: 20 });
        assert!(seen.admit(window(10, vec![])).is_some());
        assert!(seen.admit(window(10, vec![gap.clone()])).is_none());
        assert_eq!(seen.admit(window(20, vec![])).unwrap().head.gaps, [gap]);
    }
}
