//! The settings of `file`, and the formats of rows.

use tributary_protocol::{FileInput, FileOutput, RowFormat};

use super::push_flag;
use crate::document::{FlowMap, Keys, Value, plain_key};
use crate::error::Fault;

const INPUT: Keys<3> = [&["path"], &["format"], &["paced"]];
const OUTPUT: Keys<3> = [&["path"], &["format"], &["append"]];

pub(super) fn read_input(file: Value) -> Result<FileInput, Fault> {
    let [path, format, paced] = file.record_or_first("a source's file", &INPUT)?;
    Ok(FileInput {
        path: path_of(file, path)?,
        format: row_format(format)?,
        is_paced: paced.map_or(Ok(false), |it| it.flag("paced"))?,
    })
}

pub(super) fn read_output(file: Value) -> Result<FileOutput, Fault> {
    let [path, format, append] = file.record_or_first("a sink's file", &OUTPUT)?;
    let path = path_of(file, path)?;
    if path.ends_with(".gz") {
        file.warn("a sink's file is not compressed; leave .gz off its name".into());
    }
    let format = row_format(format)?.unwrap_or_else(|| format_of_path(&path));
    Ok(FileOutput { path, format, append: append.map_or(Ok(false), |it| it.flag("append"))? })
}

pub(super) fn write_input(map: &mut FlowMap, file: &FileInput) {
    map.text("path", &file.path);
    push_format(map, file.format);
    push_flag(map, "paced", file.is_paced);
}

pub(super) fn write_output(map: &mut FlowMap, file: &FileOutput) {
    map.text("path", &file.path);
    push_format(map, Some(file.format));
    push_flag(map, "append", file.append);
}

fn path_of(file: Value, path: Option<Value>) -> Result<String, Fault> {
    Ok(file.needs(path, "a file", "path")?.text("a path")?.to_owned())
}

pub(crate) fn format_named(name: &str) -> Option<RowFormat> {
    match &*plain_key(name) {
        "csv" => Some(RowFormat::Csv),
        "jsonl" | "ndjson" | "json" | "jsonlines" => Some(RowFormat::JsonLines),
        _ => None,
    }
}

pub(crate) fn format_of_path(path: &str) -> RowFormat {
    path.rsplit_once('.').and_then(|it| format_named(it.1)).unwrap_or(RowFormat::Csv)
}

pub(super) fn row_format(name: Option<Value>) -> Result<Option<RowFormat>, Fault> {
    let read = |name: Value| {
        name.scalar().and_then(format_named).ok_or_else(|| name.mismatch("format", "csv or jsonl"))
    };
    name.map(read).transpose()
}

pub(super) fn push_format(map: &mut FlowMap, format: Option<RowFormat>) {
    if let Some(format) = format {
        map.text("format", if format == RowFormat::Csv { "csv" } else { "jsonl" });
    }
}
