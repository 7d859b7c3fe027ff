//! A sink's file, which may be a pipe, and which several queries may share.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::thread;
use std::time::Duration;

use super::sink_progress::SinkProgress;
use super::{ATOMIC_BYTES, Notices, STOPPED};
use crate::common::lock;
use crate::rows::Records;
use crate::{Error, Stored};

/// Between two tries at a pipe that is full or has no reader.
const PAUSE: Duration = Duration::from_millis(1);

/// What becomes of a file's content when a sink starts.
#[derive(Clone, Copy)]
pub(crate) enum Content {
    Dropped,
    /// It is the user's.
    Kept,
    /// Runs have written it. Its last line may be torn, and after an edit its columns may be others.
    Continued,
}

#[derive(Debug)]
pub(crate) struct SinkFile {
    pub(crate) path: PathBuf,
    /// Empty for JSON Lines.
    header: String,
    /// Whether it is a pipe or a device, which cannot be emptied or mended.
    is_stream: bool,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    /// None before the start, and while a pipe has no reader.
    file: Option<File>,
    /// What a pipe is owed before any other row: the header, or the rest of a long row.
    owed: Vec<u8>,
    /// None for a pipe, and where it cannot be stored.
    progress: Option<SinkProgress>,
    has_uncommitted: bool,
}

impl SinkFile {
    /// Checks what it can without changing anything.
    pub(crate) fn new(path: PathBuf, header: String) -> Result<Self, Error> {
        let found = path.metadata();
        let is_stream = found.as_ref().is_ok_and(|it| !it.is_file());
        let owed = if is_stream { header.clone().into() } else { Vec::new() };
        let file =
            Self { path, header, is_stream, state: State { owed, ..State::default() }.into() };
        let has_folder = file.path.parent().is_some_and(|it| it.is_dir());
        match found {
            Ok(it) if it.is_dir() => Err(io::Error::other("it is a folder")),
            Ok(it) if it.is_file() => OpenOptions::new().append(true).open(&file.path).map(drop),
            Ok(_) => Ok(()),
            Err(it) if it.kind() != ErrorKind::NotFound => Err(it),
            Err(_) if has_folder => Ok(()),
            Err(_) => Err(io::Error::other("its folder does not exist")),
        }
        .map_err(|cause| file.fault(&cause))?;
        Ok(file)
    }

    /// Says whether another sink's rows may go here too.
    pub(crate) fn admit(&self, other: &Self) -> Result<(), Error> {
        let why = "another query writes other columns there; \
                   give each a sink of its own, or let both write JSON Lines";
        if self.header == other.header { Ok(()) } else { Err(self.fault(&why)) }
    }

    /// A file that another sink has started stays as it is.
    pub(crate) fn start(
        &self,
        run: &str,
        content: Content,
        notices: &Notices,
    ) -> Result<(), Error> {
        if self.is_stream {
            // If another sink holds the lock, it is already writing.
            if let Ok(mut state) = self.state.try_lock() {
                self.open_stream(&mut state).map_err(|cause| self.fault(&cause))?;
                if state.file.is_none() {
                    notices.add(format!("{} waits for a reader", self.path.display()));
                } else {
                    // A reader should get the header even if no row follows. Else a write retries.
                    _ = self.pour(&mut state, &|| false);
                }
            }
            return Ok(());
        }
        let start = || {
            let mut state = self.lock(&|| true)?;
            let unprotected = |cause: io::Error| {
                let path = self.path.display();
                notices.add(format!(
                    "the progress of {path} cannot be kept: {cause}; a crash may repeat rows"
                ));
            };
            if state.file.is_none() {
                let mut progress =
                    SinkProgress::read(&self.path).map_err(unprotected).unwrap_or_default();
                let content =
                    if progress.runs.contains_key(run) { Content::Continued } else { content };
                progress.runs.retain(|_, _| matches!(content, Content::Continued));
                let committed = (!progress.runs.is_empty()).then_some(progress.length);
                (state.file, state.progress) =
                    (Some(self.open_file(content, committed, notices)?), Some(progress));
            }
            if let State { file: Some(file), progress: Some(progress), .. } = &mut *state {
                progress.runs.entry(run.to_owned()).or_default();
                if progress.store(&self.path, file).map_err(unprotected).is_err() {
                    state.progress = None;
                }
            }
            Ok(())
        };
        start().map_err(|cause: io::Error| self.fault(&cause))
    }

    /// Stores the rows of all runs with their progress, and returns that of one.
    pub(crate) fn commit(&self, run: &str) -> Result<Option<Stored>, Error> {
        if self.is_stream {
            return Ok(None);
        }
        let State { file: Some(file), progress: Some(progress), has_uncommitted, .. } =
            &mut *lock(&self.state)
        else {
            return Ok(None);
        };
        if *has_uncommitted {
            progress.store(&self.path, file).map_err(|cause| self.fault(&cause))?;
            *has_uncommitted = false;
        }
        Ok(progress.runs.get(run).cloned())
    }

    pub(crate) fn retire(&self, run: &str) {
        if !self.is_stream
            && let State { file: Some(file), progress: Some(progress), .. } =
                &mut *lock(&self.state)
            && progress.runs.remove(run).is_some()
        {
            // An entry that stays does no harm.
            _ = progress.store(&self.path, file);
        }
    }

    /// `count` adds the rows to a run's progress.
    pub(crate) fn write(
        &self,
        rows: &Records,
        (run, count): (&str, &dyn Fn(&mut Stored)),
        keep_going: &dyn Fn() -> bool,
    ) -> Result<(), Error> {
        let write = || -> io::Result<()> {
            let mut state = self.lock(keep_going)?;
            if !self.is_stream {
                let file =
                    state.file.as_ref().ok_or_else(|| io::Error::other("it is not started"))?;
                append(file, &rows.text)?;
                state.progress.as_mut().and_then(|it| it.runs.get_mut(run)).map(count);
                state.has_uncommitted = true;
                return Ok(());
            }
            self.pour(&mut state, keep_going)?;
            for chunk in rows.chunks(ATOMIC_BYTES) {
                state.owed.extend(chunk.as_bytes());
                let poured = self.pour(&mut state, keep_going);
                if state.owed.len() == chunk.len() {
                    state.owed.clear();
                }
                poured?;
            }
            Ok(())
        };
        write().map_err(|cause| self.fault(&cause))
    }

    fn lock(&self, keep_going: &dyn Fn() -> bool) -> io::Result<MutexGuard<'_, State>> {
        loop {
            match self.state.try_lock() {
                Ok(state) => return Ok(state),
                Err(TryLockError::Poisoned(state)) => return Ok(state.into_inner()),
                Err(TryLockError::WouldBlock) => pause(keep_going)?,
            }
        }
    }

    fn open_file(
        &self,
        content: Content,
        committed: Option<u64>,
        notices: &Notices,
    ) -> io::Result<File> {
        let file = OpenOptions::new().read(true).append(true).create(true).open(&self.path)?;
        let length = file.metadata()?.len();
        match content {
            Content::Dropped => file.set_len(0)?,
            Content::Kept if whole_lines(&file)? < length => append(&file, "\n")?,
            Content::Kept => {}
            // A torn row was never acknowledged, so it comes again.
            Content::Continued => {
                file.set_len(committed.map_or(length, |it| it.min(length)))?;
                file.set_len(whole_lines(&file)?)?;
            }
        }
        if matches!(content, Content::Continued) && !self.has_own_header(&file)? {
            let aside = self.set_aside()?;
            notices.add(format!(
                "the columns have changed, so the earlier rows are now in {}",
                aside.display()
            ));
            return self.open_file(Content::Kept, None, notices);
        }
        append(&file, if file.metadata()?.len() == 0 { &self.header } else { "" })?;
        Ok(file)
    }

    fn has_own_header(&self, mut file: &File) -> io::Result<bool> {
        let mut start = Vec::new();
        file.rewind()?;
        file.take(self.header.len() as u64).read_to_end(&mut start)?;
        Ok(start.is_empty() || start == self.header.as_bytes())
    }

    /// `out.csv` becomes `out.1.csv`, or gets the next number that is free.
    fn set_aside(&self) -> io::Result<PathBuf> {
        let extension =
            self.path.extension().map(|it| format!(".{}", it.display())).unwrap_or_default();
        let mut names =
            (1_u32..).map(|number| self.path.with_extension(format!("{number}{extension}")));
        let free = names.find(|it| it.symlink_metadata().is_err()).unwrap_or_default();
        std::fs::rename(&self.path, &free).map(|()| free)
    }

    /// It never waits: a pipe without a reader stays closed.
    fn open_stream(&self, state: &mut State) -> io::Result<()> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        if state.file.is_none() {
            match options.write(true).open(&self.path) {
                Ok(file) => state.file = Some(file),
                Err(cause) if cause.raw_os_error() == Some(libc::ENXIO) => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }

    /// Writes what a pipe is owed.
    fn pour(&self, state: &mut State, keep_going: &dyn Fn() -> bool) -> io::Result<()> {
        while !state.owed.is_empty() {
            self.open_stream(state)?;
            match state.file.as_ref().map(|mut file| file.write(&state.owed)) {
                Some(Ok(written @ 1..)) => _ = state.owed.drain(..written),
                Some(Err(it))
                    if !matches!(it.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    return Err(it);
                }
                _ => pause(keep_going)?,
            }
        }
        Ok(())
    }

    fn fault(&self, cause: &dyn std::fmt::Display) -> Error {
        Error(format!("cannot write {}: {cause}", self.path.display()))
    }
}

fn pause(keep_going: &dyn Fn() -> bool) -> io::Result<()> {
    keep_going().then(|| thread::sleep(PAUSE)).ok_or_else(|| io::Error::other(STOPPED))
}

/// Appends all of a text or nothing.
fn append(mut file: &File, text: &str) -> io::Result<()> {
    let before = file.metadata()?.len();
    file.write_all(text.as_bytes()).inspect_err(|_| _ = file.set_len(before))
}

/// The length of a file up to its last line end.
fn whole_lines(mut file: &File) -> io::Result<u64> {
    let (mut end, mut block) = (file.metadata()?.len(), [0; 8192]);
    while end > 0 {
        let start = end.saturating_sub(block.len() as u64);
        let block = &mut block[..(end - start) as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(block)?;
        if let Some(at) = memchr::memrchr(b'\n', block) {
            return Ok(start + at as u64 + 1);
        }
        end = start;
    }
    Ok(0)
}
