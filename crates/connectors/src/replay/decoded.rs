//! The decoded start of each file, which a worker's queries share.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::{Reader, Recipe, Step};
use crate::common::lock;
use crate::{Bookmark, Error, Input, Meta};

/// What is kept of a file that only one query reads, and of all files together.
const OF_ONE_QUERY: usize = 16 << 20;
const IN_ALL: usize = 256 << 20;
/// For so long a file is kept after its last reader, for a query that comes next.
const LINGER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct DecodedFiles {
    /// By all that decides their pieces, each with when it last had a reader.
    files: Mutex<HashMap<String, (Arc<Decoded>, Instant)>>,
    bytes: Arc<AtomicUsize>,
}

pub(super) struct Decoded {
    state: Mutex<State>,
    /// Of all files.
    bytes: Arc<AtomicUsize>,
}

#[derive(Default)]
struct State {
    steps: Vec<Step>,
    bytes: usize,
    /// It stands behind the last step.
    reader: Option<Reader>,
    first_query: u64,
    is_shared: bool,
}

pub(super) enum Kept {
    Step(Step),
    /// No more is kept, so the query reads on alone.
    Reader(Reader),
}

impl DecodedFiles {
    /// Nothing for a generator.
    pub(super) fn join(&self, recipe: &Recipe, query: u64) -> Option<Arc<Decoded>> {
        let Recipe { duty, schema, files, .. } = recipe;
        let Input::File(input) = &duty.spec.input else { return None };
        let path = files.resolve(&input.path, duty.folder.as_deref()).ok()?;
        let (found, spec) = (path.metadata().ok()?, &duty.spec);
        let version = (found.len(), found.modified().ok()?);
        let start = spec
            .columns
            .iter()
            .any(|it| it.1.meta == Some(Meta::Received))
            .then_some(recipe.started_ms);
        let key = format!("{:?}", (path, version, spec, schema, &duty.node, duty.rate, start));
        let new = || {
            let state = Mutex::new(State { first_query: query, ..State::default() });
            (Arc::new(Decoded { state, bytes: self.bytes.clone() }), Instant::now())
        };
        let decoded = lock(&self.files).entry(key).or_insert_with(new).0.clone();
        let mut state = lock(&decoded.state);
        state.is_shared |= state.first_query != query;
        drop(state);
        Some(decoded)
    }

    /// Forgets the files that nobody has read for a while.
    pub(crate) fn tidy(&self) {
        lock(&self.files).retain(|_, (decoded, used)| {
            if Arc::strong_count(decoded) > 1 {
                *used = Instant::now();
            }
            used.elapsed() < LINGER
        });
    }
}

impl Decoded {
    pub(super) fn after(&self, bookmark: Bookmark, recipe: &Recipe) -> Result<Kept, Error> {
        let (mut state, at) = (lock(&self.state), bookmark.pieces as usize);
        if let Some(step) = state.steps.get(at) {
            return Ok(Kept::Step(step.clone()));
        }
        let is_next = at == state.steps.len();
        let mut reader =
            state.reader.take_if(|_| is_next).map_or_else(|| recipe.open(bookmark), Ok)?;
        let has_room =
            self.bytes.load(Relaxed) < IN_ALL && (state.is_shared || state.bytes < OF_ONE_QUERY);
        if !is_next || !has_room {
            return Ok(Kept::Reader(reader));
        }
        let step = reader.next()?;
        let bytes = step.piece.as_ref().map_or(0, |it| it.0.batch.get_array_memory_size())
            + size_of::<Step>();
        self.bytes.fetch_add(bytes, Relaxed);
        (state.bytes, state.reader) = (state.bytes + bytes, step.piece.is_some().then_some(reader));
        state.steps.push(step.clone());
        Ok(Kept::Step(step))
    }
}

impl Drop for Decoded {
    fn drop(&mut self) {
        self.bytes.fetch_sub(lock(&self.state).bytes, Relaxed);
    }
}
