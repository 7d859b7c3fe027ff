//! A worker guards only its own files, and here all workers share one disk.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tributary_coordinator::{Coordinator, QueryFiles};
use tributary_model::wording::quoted;

use super::watch::Watched;
use crate::failure::Failure;
use crate::input;

/// Tells each query the file that it writes. Refuses one that is an input, or that two nodes would
/// write. Paths start `beside` a file.
pub(super) fn settle(
    queries: &mut [Watched],
    coordinator: &Coordinator,
    beside: &Path,
) -> Result<(), Failure> {
    let folder = beside.parent().unwrap_or(Path::new(""));
    let files: Vec<_> = queries.iter().map(|query| coordinator.files_of(query.id)).collect();
    let sources = files.iter().flatten().flat_map(|files| &files.read);
    let sources: Vec<PathBuf> = sources.map(|path| folder.join(path)).collect();
    let mut writers = HashMap::new();
    for (query, files) in queries.iter_mut().zip(&files) {
        let Some(QueryFiles { written: Some(written), writer, .. }) = files else { continue };
        let path = folder.join(written);
        let is_it = |source: &PathBuf| input::is_same_file(source, &path);
        let fault = if input::was_read(&path) || sources.iter().any(is_it) {
            "which is an input"
        } else if *writers.entry(std::path::absolute(&path)?).or_insert(writer) != writer {
            "as a sink on another node does"
        } else {
            query.file = Some(path.display().to_string());
            continue;
        };
        let [name, path] = [&query.name, written].map(|it| quoted(it));
        return Err(Failure(format!(
            "the query {name} would write {path}, {fault}; give its sink another file"
        )));
    }
    Ok(())
}
