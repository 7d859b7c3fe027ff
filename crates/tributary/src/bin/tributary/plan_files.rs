//! The files into which a command writes its plan.

use std::path::{Path, PathBuf};

use tributary::PlanFormat;
use tributary_engine::Solution;
use tributary_formats::Contents;
use tributary_text::document::Syntax;

use crate::console::Console;
use crate::failure::Failure;
use crate::input::is_dash;
use crate::output::Outputs;
use crate::queries::flags::needs_a_query;

/// Each path with the format that its extension asks for. None is NebulaStream's topology.
pub(crate) struct PlanFiles<'a>(Vec<(&'a Path, Option<PlanFormat>)>);

impl<'a> PlanFiles<'a> {
    pub(crate) fn new(paths: &'a [PathBuf]) -> Result<Self, Failure> {
        let file = |path: &'a PathBuf| {
            let extension = path.extension().and_then(|it| it.to_str()).unwrap_or_default();
            match PlanFormat::from_extension(extension).or(is_dash(path).then_some(PlanFormat::Csv))
            {
                None if Syntax::from_extension(extension) != Some(Syntax::Yaml) => {
                    Err(Failure(format!(
                        "cannot write {}: the name must end in .csv, .parquet, .json, .graphml, .dot, .svg or .html, or with a query in .yaml",
                        path.display()
                    )))
                }
                format => Ok((path.as_path(), format)),
            }
        };
        paths.iter().map(file).collect::<Result<_, _>>().map(Self)
    }

    /// Refuses the formats that a tree cannot be written in.
    pub(crate) fn refuse_for_a_tree(&self) -> Result<(), Failure> {
        let topology = self.0.iter().find(|(_, format)| format.is_none());
        topology.map_or(Ok(()), |(path, _)| {
            Err(needs_a_query(&format!("a NebulaStream topology such as {}", path.display())))
        })
    }

    /// Gives the solution's warnings, and writes its files, with its node rows if they are wanted.
    pub(crate) fn stage(
        &self,
        solution: &Solution,
        nodes: Option<&Path>,
        outputs: &mut Outputs,
        console: &Console,
    ) -> Result<(), Failure> {
        solution.warnings().iter().for_each(|warning| console.say("warning", warning));
        let is_for_nebulastream = Contents::of(solution.workload().file()).nebulastream.is_some()
            || self.0.iter().any(|(_, format)| format.is_none());
        if is_for_nebulastream
            && let Some(warning) = solution.plan().and_then(|it| it.nebulastream_warning())
        {
            console.say("warning", &warning);
        }
        for &(path, format) in &self.0 {
            console.step(&format!("writing {}", path.display()));
            match (format, solution) {
                (Some(format), _) => outputs.stage(path, |out| solution.write(format, out))?,
                (None, Solution::Plan(plan)) => {
                    outputs.stage(path, |out| plan.write_nebulastream(out))?
                }
                (None, Solution::Tree(_)) => self.refuse_for_a_tree()?,
            }
        }
        nodes.map_or(Ok(()), |path| outputs.stage_table(path, |out| solution.write_nodes(out)))
    }
}

/// The summary's last line.
pub(crate) fn written(paths: &[&Path], has_queries: bool) -> String {
    let name = |path: &&Path| {
        if is_dash(path) { "standard output".to_owned() } else { path.display().to_string() }
    };
    match paths {
        [] if has_queries => {
            "Nothing was written. Add --out plan.json to keep the plan, or --out plan.svg to see it.".to_owned()
        }
        [] => {
            "Nothing was written. Add --out tree.csv to keep the tree, or --out tree.svg to see it."
                .to_owned()
        }
        _ => format!("Wrote {}.", paths.iter().map(name).collect::<Vec<_>>().join(", ")),
    }
}
