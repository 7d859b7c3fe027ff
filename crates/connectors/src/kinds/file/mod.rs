//! `file`: a source that reads a file, and a sink that writes one.

#[cfg(feature = "run")]
mod sink;
#[cfg(feature = "run")]
pub(crate) mod source;

use serde::{Deserialize, Serialize};
use tributary_text::Fault;
use tributary_text::document::{FlowMap, Keys, Value};

use crate::settings::{
    Endpoint, Owner, RowFormat, Settings, format_of_path, is_default, push_flag, push_format,
    row_format,
};

/// A file of rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileInput {
    /// As written.
    pub path: String,
    /// If absent, its content tells.
    pub format: Option<RowFormat>,
    /// Whether it is read at the source's rate.
    pub is_paced: bool,
}

/// A file of results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileOutput {
    /// As written.
    pub path: String,
    /// How its rows are spelt.
    pub format: RowFormat,
    /// Whether a run keeps what the file holds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub append: bool,
}

const INPUT: Keys<3> = [&["path"], &["format"], &["paced"]];
const OUTPUT: Keys<3> = [&["path"], &["format"], &["append"]];

impl Settings for FileOutput {
    fn read(file: Value, _: Owner) -> Result<Self, Fault> {
        let [path, format, append] = file.record_or_first("a sink's file", &OUTPUT)?;
        let path = path_of(file, path)?;
        if path.ends_with(".gz") {
            file.warn("a sink's file is not compressed; leave .gz off its name".into());
        }
        let format = row_format(format)?.unwrap_or_else(|| format_of_path(&path));
        Ok(FileOutput { path, format, append: append.map_or(Ok(false), |it| it.flag("append"))? })
    }

    fn write(&self, map: &mut FlowMap) {
        map.text("path", &self.path);
        push_format(map, Some(self.format));
        push_flag(map, "append", self.append);
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::File(self.path.clone())]
    }

    fn is_in_format_1(&self) -> bool {
        !self.append
    }
}

impl Settings for FileInput {
    fn read(file: Value, _: Owner) -> Result<Self, Fault> {
        let [path, format, paced] = file.record_or_first("a source's file", &INPUT)?;
        Ok(FileInput {
            path: path_of(file, path)?,
            format: row_format(format)?,
            is_paced: paced.map_or(Ok(false), |it| it.flag("paced"))?,
        })
    }

    fn write(&self, map: &mut FlowMap) {
        map.text("path", &self.path);
        push_format(map, self.format);
        push_flag(map, "paced", self.is_paced);
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::File(self.path.clone())]
    }

    fn is_in_format_1(&self) -> bool {
        !self.path.ends_with(".gz")
    }
}

fn path_of(file: Value, path: Option<Value>) -> Result<String, Fault> {
    Ok(file.needs(path, "a file", "path")?.text("a path")?.to_owned())
}
