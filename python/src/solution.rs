//! A judged tree or plan: its figures, its tables and its files.

use std::sync::Arc;

use pyo3::{Python, pyclass, pymethods};
use pyo3_arrow::PyTable;
use serde_json::{Value, json};
use tributary_engine::{Moved, PlaceOptions, Strategy};
use tributary_formats::{ChangeFile, Frame, PlanFormat, TableOptions};
use tributary_text::Syntax;

use crate::arrow::to_table;
use crate::failure::Outcome;
use crate::keywords::Keywords;
use crate::network::Network;
use crate::source::Source;
use crate::work::interruptibly;

type Judged = tributary_engine::Solution;

#[pyclass(frozen, module = "tributary_place._native")]
#[derive(Clone)]
pub(crate) struct Solution {
    pub(crate) judged: Arc<Judged>,
    /// What places the trees of its policies.
    trees: Strategy,
    /// The keys of the command's `--json`.
    #[pyo3(get)]
    summary: String,
}

impl Solution {
    /// `more` are further keys of the summary.
    pub(crate) fn new(
        judged: Judged,
        strategy: Strategy,
        warnings: Vec<String>,
        more: Value,
    ) -> Self {
        let options = judged.options();
        let mut own = json!({
            "is_tree": judged.plan().is_none(), "metrics": judged.figures(), "violations": judged.violations(),
            "strategy": judged.strategy(), "sink": options.sink, "limits": options.limits, "seed": options.seed,
            "device": options.device, "proven_optimal": judged.is_proven_optimal(),
            "warnings": ([&warnings, judged.warnings()].concat()),
        });
        more.as_object().into_iter().flatten().for_each(|(key, value)| own[key] = value.clone());
        let trees = if strategy == Strategy::NemoSgd { strategy } else { Strategy::Wedge };
        Self { judged: Arc::new(judged), trees, summary: own.to_string() }
    }

    /// The options that it was made with, under those for moves.
    pub(crate) fn repair_options(&self, keywords: &str) -> Outcome<PlaceOptions> {
        if let Some(violation) = self.judged.violations().first() {
            return Err(format!("only a valid plan is repaired: {violation}").into());
        }
        let made_with = self.judged.options();
        let options = Keywords::new(keywords)?.options(made_with.limits)?.seed(made_with.seed);
        Ok(if self.judged.plan().is_some() { options.strategy(self.trees) } else { options })
    }

    pub(crate) fn changes(&self, source: Source) -> Outcome<ChangeFile> {
        let (name, bytes) = source.load(&TableOptions::new())?;
        Ok(ChangeFile::parse(&name, bytes, self.judged.workload().file().table())?)
    }

    fn run<T: Send + 'static>(
        &self,
        py: Python,
        work: impl FnOnce(&Judged) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let judged = self.judged.clone();
        interruptibly(py, move || work(&judged))
    }
}

#[pymethods]
impl Solution {
    fn network(&self) -> Outcome<Network> {
        Ok(Network(
            self.judged
                .workload()
                .with_queries(&[], tributary_engine::policies::built_in())?
                .into(),
        ))
    }

    fn links(&self, py: Python) -> Outcome<PyTable> {
        self.run(py, |judged| match judged {
            Judged::Tree(tree) => to_table(tree.output().links()?),
            _ => to_table(Frame::written_by(|out| judged.write(PlanFormat::Csv, out))?),
        })
    }

    fn nodes(&self, py: Python) -> Outcome<PyTable> {
        self.run(py, |judged| to_table(Frame::written_by(|out| judged.write_nodes(out))?))
    }

    /// The file with this extension.
    fn file(&self, py: Python, extension: String) -> Outcome<Vec<u8>> {
        self.run(py, move |judged| {
            let (mut out, is_yaml) = (Vec::new(), Syntax::from_extension(&extension) == Some(Syntax::Yaml));
            match (PlanFormat::from_extension(&extension), judged) {
                (Some(format), _) => judged.write(format, &mut out)?,
                (None, Judged::Plan(plan)) if is_yaml => plan.write_nebulastream(&mut out)?,
                _ => return Err("the name must end in .csv, .parquet, .json, .graphml, .dot, .svg or .html, or with a query in .yaml".into()),
            }
            Ok(out)
        })
    }

    /// Why each of so many operators is where it is, as JSON.
    fn explain(&self, py: Python, most: usize) -> Outcome<String> {
        self.run(py, move |judged| match judged {
            Judged::Plan(plan) => Ok(json!(plan.explain(most)).to_string()),
            Judged::Tree(_) => Err(crate::problem::needs_a_query("an explanation").into()),
        })
    }

    fn repair(&self, py: Python, changes: Source, keywords: &str) -> Outcome<Self> {
        let (before, options) = (self.clone(), self.repair_options(keywords)?);
        interruptibly(py, move || {
            let batch = before.changes(changes)?;
            let repaired = before.judged.repair(&batch, &options)?;
            let moves = match repaired.moved {
                Moved::Nodes(it) => {
                    json!({"moved": it.moved, "joined": it.joined, "left": it.left})
                }
                Moved::Operators(moves) => json!(moves),
            };
            let warnings = batch.warnings.into_iter().collect();
            Ok(Self::new(repaired.solution, before.trees, warnings, json!({"moves": moves})))
        })
    }
}
