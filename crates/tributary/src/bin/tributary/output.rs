//! Writes files whole or not at all, and never over an input.
//!
//! A file has no name until it is complete, so nothing of it stays however the program is ended.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::{TempPath, tempfile_in};
use tributary_formats::Frame;

use crate::console::unless_reader_left;
use crate::failure::Failure;
use crate::input::{is_dash, was_read};

const IS_INPUT: &str = "it is an input of this command";

/// A command's output files. They appear together on [`commit`](Self::commit).
pub(crate) struct Outputs {
    staged: Vec<(File, PathBuf)>,
    /// Whether one of them is standard output.
    pub(crate) take_stdout: bool,
}

fn cannot_write(path: &Path, reason: impl std::fmt::Display) -> Failure {
    match is_dash(path) {
        true => Failure(format!("cannot write to standard output: {reason}")),
        false => Failure(format!("cannot write {}: {reason}", path.display())),
    }
}

fn is_parquet(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("parquet"))
}

/// Refuses a name for a node table that promises another format.
pub(crate) fn refuse_other_than_table(path: &Path) -> Result<(), Failure> {
    match path.extension().is_some_and(|it| !it.eq_ignore_ascii_case("csv") && !is_parquet(path)) {
        true => Err(cannot_write(path, "a node table is a .csv or .parquet file")),
        false => Ok(()),
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Where a path leads: through any symbolic link, which then stays a link.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).or_else(|error| {
        Ok(fs::canonicalize(folder_of(path))?.join(path.file_name().ok_or(error)?))
    })
}

/// Pipes and devices cannot be replaced, only written to.
fn is_special(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| !found.is_file() && !found.is_dir())
}

impl Outputs {
    /// Checks the paths before any long work starts.
    pub(crate) fn check(outputs: &[&Path], inputs: &[&Path]) -> Result<Self, Failure> {
        let handle = |path: &&Path| match is_dash(path) {
            true => Handle::stdin().ok(),
            false => path.is_file().then(|| Handle::from_path(path).ok())?,
        };
        let inputs: Vec<Handle> = inputs.iter().filter_map(handle).collect();
        let mut seen = Vec::new();
        for path in outputs.iter().filter(|path| !is_special(path)) {
            let target =
                if is_dash(path) { path.to_path_buf() } else { Self::check_file(path, &inputs)? };
            if seen.contains(&target) {
                return Err(cannot_write(path, "it is named as an output twice"));
            }
            seen.push(target);
        }
        Ok(Self { staged: Vec::new(), take_stdout: outputs.iter().any(|path| is_dash(path)) })
    }

    fn check_file(path: &Path, inputs: &[Handle]) -> Result<PathBuf, Failure> {
        let target = resolve(path)
            .map_err(|error| cannot_write(path, format!("its folder is not there ({error})")))?;
        if target.is_dir() {
            return Err(cannot_write(path, "it is a folder"));
        }
        if Handle::from_path(&target).is_ok_and(|output| inputs.contains(&output)) {
            return Err(cannot_write(path, IS_INPUT));
        }
        if fs::metadata(&target).is_ok_and(|found| found.permissions().readonly()) {
            return Err(cannot_write(path, "it is read-only"));
        }
        tempfile_in(folder_of(&target)).map_err(|error| cannot_write(path, error.kind()))?;
        Ok(target)
    }

    /// Writes one file beside its final place.
    pub(crate) fn stage(
        &mut self,
        path: &Path,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Failure> {
        let write = |out: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(1 << 16, out);
            content(&mut out)?;
            out.flush()
        };
        let written = if is_dash(path) {
            unless_reader_left(write(&mut io::stdout().lock()))
        } else if is_special(path) {
            let opened = File::options().write(true).open(path);
            unless_reader_left(opened.and_then(|mut file| write(&mut file)))
        } else if was_read(path) {
            Err(io::Error::other(IS_INPUT))
        } else {
            resolve(path).and_then(|target| {
                let mut file = tempfile_in(folder_of(&target))?;
                write(&mut file)?;
                self.staged.push((file, target));
                Ok(())
            })
        };
        written.map_err(|error| cannot_write(path, error))
    }

    /// As [`stage`](Self::stage) for CSV, which becomes Parquet if the name asks for that.
    pub(crate) fn stage_table(
        &mut self,
        path: &Path,
        csv: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Failure> {
        match is_parquet(path) {
            true => self.stage(path, |out| Frame::written_by(csv)?.write_parquet(out)),
            false => self.stage(path, csv),
        }
    }

    /// Moves every staged file into place.
    pub(crate) fn commit(&mut self) -> Result<(), Failure> {
        for (file, target) in self.staged.drain(..) {
            let moved = name_beside(file, &target).and_then(|name| Ok(name.persist(&target)?));
            moved.map_err(|error| cannot_write(&target, error))?;
        }
        Ok(())
    }
}

/// Gives a file a hidden name, and the permissions of the target or else those of any new file.
fn name_beside(mut file: File, target: &Path) -> io::Result<TempPath> {
    let mut names = tempfile::Builder::new();
    let (names, folder) = (names.prefix(".tributary-"), folder_of(target));
    let keep_permissions = |file: &File| {
        fs::metadata(target).map_or(Ok(()), |existing| file.set_permissions(existing.permissions()))
    };
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, CWD, linkat};
        keep_permissions(&file)?;
        let open = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
        let link = |name: &Path| Ok(linkat(CWD, &open, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        if let Ok(linked) = names.make_in(folder, link) {
            return Ok(linked.into_temp_path());
        }
    }
    // Other systems, and some file systems, cannot name a file that has no name.
    let mut copy = names.make_in(folder, |name| File::create_new(name))?;
    keep_permissions(copy.as_file())?;
    file.rewind()?;
    io::copy(&mut file, copy.as_file_mut())?;
    Ok(copy.into_temp_path())
}
