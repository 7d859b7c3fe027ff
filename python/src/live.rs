//! A tree that follows its network from change to change.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use pyo3::{Python, pyclass, pymethods};
use serde_json::json;
use tributary_engine::{LiveTree, PlaceOptions, Strategy};

use crate::failure::Outcome;
use crate::solution::Solution;
use crate::source::Source;
use crate::work::{interruptibly, to_its_end};

const NO_TREE: &str = "a live tree starts from a tree; a plan for queries has repair()";

#[pyclass(frozen, module = "tributary_place._native")]
pub(crate) struct Live {
    start: Solution,
    options: PlaceOptions,
    /// It is locked only without the GIL.
    state: Mutex<State>,
}

struct State {
    tree: LiveTree,
    /// The table's cells that the changes have set, by id and title.
    cells: BTreeMap<String, BTreeMap<String, String>>,
}

impl Live {
    fn state(&self) -> Outcome<MutexGuard<'_, State>> {
        Ok(self.state.lock().map_err(|_| "this live tree failed in an earlier repair")?)
    }
}

#[pymethods]
impl Live {
    #[new]
    fn new(py: Python, start: &Solution, keywords: &str) -> Outcome<Self> {
        let (start, options) = (start.clone(), start.repair_options(keywords)?);
        interruptibly(py, move || {
            let tributary_engine::Solution::Tree(placed) = &*start.judged else {
                return Err(NO_TREE.into());
            };
            let tree =
                LiveTree::new(placed.output().topology.clone(), placed.output().tree, &options)?;
            Ok(Self { start, options, state: Mutex::new(State { tree, cells: BTreeMap::new() }) })
        })
    }

    /// The moves and the warnings, as JSON.
    fn apply(&self, py: Python, changes: Source) -> Outcome<String> {
        to_its_end(py, || {
            let (batch, mut state) = (self.start.changes(changes)?, self.state()?);
            let mut repair = state.tree.apply(&batch.changes)?;
            repair.warnings.extend(batch.warnings);
            batch
                .cells
                .into_iter()
                .for_each(|(id, row)| state.cells.entry(id).or_default().extend(row));
            Ok(json!(repair).to_string())
        })
    }

    fn parents(&self, py: Python, id: &str) -> Outcome<Vec<String>> {
        py.detach(|| Ok(self.state()?.tree.parents(id).into_iter().map(String::from).collect()))
    }

    fn snapshot(&self, py: Python) -> Outcome<Solution> {
        to_its_end(py, || {
            let tributary_engine::Solution::Tree(placed) = &*self.start.judged else {
                return Err(NO_TREE.into());
            };
            let state = self.state()?;
            let judged =
                placed.changed_to(state.tree.export(), &state.cells, Vec::new(), &self.options)?;
            Ok(Solution::new(judged, Strategy::Wedge, Vec::new(), json!({})))
        })
    }
}
