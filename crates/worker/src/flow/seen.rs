//! Keeps each row once, however many copies and epochs bring it.

use foldhash::HashMap;
use tributary_protocol::Origin;

use crate::chunk::Chunk;

/// Each origin's highest position. That is enough, since every route brings its chunks in order,
/// and starts no later than where the sink is.
#[derive(Default)]
pub(crate) struct Seen(HashMap<Origin, u64>);

impl Seen {
    pub(crate) fn position(&self, origin: Origin) -> u64 {
        self.0.get(&origin).copied().unwrap_or(0)
    }

    pub(crate) fn skip_to(&mut self, origin: Origin, position: u64) {
        self.0.insert(origin, position.max(self.position(origin)));
    }

    /// What is new in a chunk. A source's are the same on every route, but two copies of a window
    /// may put different windows together.
    pub(crate) fn admit(&mut self, chunk: Chunk) -> Option<Chunk> {
        let seen = self.0.entry(chunk.head.origin).or_default();
        if chunk.head.position <= *seen {
            return None;
        }
        let before = std::mem::replace(seen, chunk.head.position);
        if !chunk.head.is_result() {
            return Some(chunk);
        }
        Some(Chunk::new(chunk.head, chunk.rows.map(|rows| rows.after(before))))
    }
}
