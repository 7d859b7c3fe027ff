//! Reference tables. A scenario holds their text, so that workers need not have their files.

use tributary_model::wording::quoted;
use tributary_model::{Stream, Table};
use tributary_text::{Fault, Keys, Value, message_of};

use super::workload::Distinct;
use super::{SideFiles, schema};
use crate::unpack::table_as_text;

const TABLE: Keys<3> = [&["name"], &["schema"], &["file"]];
/// Each goes with the orders of every node that joins it.
const MAX_BYTES: usize = 16 << 20;

pub(super) fn read(
    list: Option<Value>,
    streams: &[Stream],
    side: &mut SideFiles,
) -> Result<Vec<Table>, Fault> {
    let (mut names, mut bytes_left) = (Distinct::default(), MAX_BYTES);
    let read = |table: Value| {
        let [name, columns, file] = table.record("a table", &TABLE)?;
        let name = names.name(table, name, "a table")?;
        if streams.iter().any(|stream| stream.name.eq_ignore_ascii_case(&name)) {
            return Err(table.fault(format!("there already is a stream named {}", quoted(&name))));
        }
        let (schema, extractions) = schema::read(table, "a table", columns)?;
        if let Some((column, _)) = extractions.first() {
            let rule =
                "a table's columns go by their names, and its times are ISO 8601 or milliseconds";
            return Err(table.fault(format!("{rule}, so {} takes no more keys", quoted(column))));
        }
        let place = table.needs(file, "a table", "file")?;
        let file = place.text("a table's file")?.to_owned();
        let (shown, bytes) = side.load(&file).map_err(|problem| place.fault(problem))?;
        let text = table_as_text(&shown, bytes).map_err(|error| place.fault(message_of(error)))?;
        bytes_left = bytes_left.checked_sub(text.len()).ok_or_else(|| {
            place.fault(format!("a scenario's tables hold at most {} MiB in all", MAX_BYTES >> 20))
        })?;

        Ok(Table { name, schema, file, text: text.into() })
    };
    list.into_iter().flat_map(Value::items).map(read).collect()
}
