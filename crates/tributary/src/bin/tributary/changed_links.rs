//! `repair --out-topology` for a tree on links, which only a scenario can hold.

use std::path::Path;

use tributary::{Change, NodeId, RepairError, ScenarioFile};
use tributary_formats::{Contents, ScenarioText, Syntax};
use tributary_model::Sink;
use tributary_place::changed;

use crate::failure::Failure;
use crate::output::Outputs;

/// The language that a scenario's file name asks for.
pub(crate) fn syntax_of(path: &Path) -> Result<Syntax, Failure> {
    let extension =
        path.extension().map_or("yaml".into(), |it| it.to_string_lossy().to_lowercase());
    Syntax::from_extension(&extension).ok_or_else(|| {
        let problem = "a scenario with its links and streams is a .yaml or .json file";
        Failure(format!("cannot write {}: {problem}", path.display()))
    })
}

/// Stages the scenario after the changes. One that has no sink gets the tree's.
pub(crate) fn stage(
    path: &Path,
    (file, sink): (&ScenarioFile, NodeId),
    changes: &[Change],
    outputs: &mut Outputs,
) -> Result<(), Failure> {
    let (contents, syntax) = (Contents::of(file), syntax_of(path)?);
    let mut before = contents.scenario().clone();
    if before.sinks.is_empty() {
        before.sinks.push(Sink { name: "sink".to_owned(), node: sink });
    }
    let cannot = |error: RepairError| Failure(format!("cannot write {}: {error}", path.display()));
    let after = changed::apply(&before, changes).map_err(cannot)?;
    outputs.stage(path, |out| ScenarioText::derived(&after, contents).write(syntax, out))
}
