//! A worker guards only its own files, and here all workers share one disk.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tributary::ScenarioFile;
use tributary_coordinator::ordinals;
use tributary_formats::Contents;
use tributary_model::text::quoted;
use tributary_protocol::{Input, Output};

use crate::failure::Failure;
use crate::input;

/// Refuses a sink's file that is an input, or that two nodes would write. Paths start `beside` a file.
pub(super) fn check(file: &ScenarioFile, beside: &Path) -> Result<(), Failure> {
    let (contents, folder) = (Contents::of(file), beside.parent().unwrap_or(Path::new("")));
    let (sources, mut writers) = (source_files(contents, folder), HashMap::new());
    for sink in &contents.scenario().sinks {
        let Output::File(output) = contents.connections.sink(&sink.name).output else { continue };
        let path = std::path::absolute(folder.join(&output.path))?;
        let is_it = |source: &PathBuf| same_file::is_same_file(source, &path).unwrap_or(false);
        let fault = if input::was_read(&path) || sources.iter().any(is_it) {
            "which is an input"
        } else if *writers.entry(path).or_insert(sink.node) != sink.node {
            "as a sink on another node does"
        } else {
            continue;
        };
        let [name, path] = [&sink.name, &output.path].map(|it| quoted(it));
        return Err(Failure(format!(
            "the sink {name} would write {path}, {fault}; choose another file"
        )));
    }
    Ok(())
}

fn source_files(contents: &Contents, folder: &Path) -> Vec<PathBuf> {
    let (scenario, mut files) = (contents.scenario(), Vec::new());
    for stream in &scenario.streams {
        for (source, ordinal) in stream.sources.iter().zip(ordinals(stream)) {
            let (_, spec) = contents.connections.source(
                &stream.name,
                scenario.topology.id(source.node),
                ordinal,
            );
            if let Input::File(input) = spec.input {
                files.push(folder.join(input.path));
            }
        }
    }
    files
}
