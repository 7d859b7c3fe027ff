//! The files into which a command writes its plan.

use std::path::{Path, PathBuf};

use tributary::{Placement, PlanFormat};

use crate::console::Console;
use crate::failure::Failure;
use crate::input::is_dash;
use crate::output::Outputs;

/// Each path with the format that its extension asks for.
pub(crate) struct PlanFiles<'a>(Vec<(&'a Path, PlanFormat)>);

impl<'a> PlanFiles<'a> {
    pub(crate) fn new(paths: &'a [PathBuf]) -> Result<Self, Failure> {
        let file = |path: &'a PathBuf| {
            let named = path.extension().and_then(|it| PlanFormat::from_extension(it.to_str()?));
            match named.or(is_dash(path).then_some(PlanFormat::Csv)) {
                Some(format) => Ok((path.as_path(), format)),
                None => Err(Failure(format!(
                    "cannot write {}: the name must end in .csv, .json, .dot, .svg or .html",
                    path.display()
                ))),
            }
        };
        paths.iter().map(file).collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn stage(
        &self,
        placement: &Placement,
        outputs: &mut Outputs,
        console: &Console,
    ) -> Result<(), Failure> {
        for &(path, format) in &self.0 {
            console.step(&format!("writing {}", path.display()));
            outputs.stage(path, |out| placement.write(format, out))?;
        }
        Ok(())
    }
}

/// The summary's last line.
pub(crate) fn written(paths: &[&Path]) -> String {
    let name = |path: &&Path| {
        if is_dash(path) { "standard output".to_owned() } else { path.display().to_string() }
    };
    match paths {
        [] => {
            "Nothing was written. Add --out tree.csv to keep the tree, or --out tree.svg to see it."
                .to_owned()
        }
        _ => format!("Wrote {}.", paths.iter().map(name).collect::<Vec<_>>().join(", ")),
    }
}
