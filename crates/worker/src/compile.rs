//! A task's SQL, compiled to the steps that the coordinator has.

use arrow::array::RecordBatch;
use tributary_connectors::read_table;
use tributary_model::query::{Column, Query, Reading};
use tributary_model::{Stream, Table};
use tributary_protocol::{GroupQuery, StreamSchema, TableContent, Task, outline};
use tributary_sql::Estimates;

use crate::error::{Error, Result};

/// The queries that a run computes together.
pub(crate) struct Group {
    /// Each with the numbers that its steps have in the group.
    pub(crate) queries: Vec<(Query, Vec<u32>)>,
    /// None if they are equal, and go by their own windows as one query does.
    pub(crate) reading: Option<Reading>,
}

fn columns(schema: &StreamSchema) -> Result<Vec<Column>> {
    schema.to_columns().ok_or_else(|| Error::fault("a column has an unknown type"))
}

/// For a group, the query has the steps of all.
pub(crate) fn query(task: &Task) -> Result<(Query, Option<Group>)> {
    let stream = |it: &StreamSchema| {
        Ok(Stream { name: it.name.clone(), schema: columns(it)?, sources: Vec::new() })
    };
    // The steps do not depend on a table's rows, which may be others in each epoch.
    let table = |TableContent { schema, file, .. }: &TableContent| {
        let (name, file) = (schema.name.clone(), file.clone());
        Ok(Table { name, schema: columns(schema)?, file, text: "".into() })
    };
    let streams = task.streams.iter().map(stream).collect::<Result<Vec<_>>>()?;
    let tables = task.tables.iter().map(table).collect::<Result<Vec<_>>>()?;
    let parse = |sql: &str| {
        tributary_sql::parse_with_tables(sql, &streams, &tables, &Estimates::new())
            .map_err(Error::new)
    };
    let (query, group) = match &task.group {
        None => (Some(parse(&task.sql)?), None),
        Some(group) => {
            let own = |it: &GroupQuery| Ok((parse(&it.sql)?, it.steps.clone()));
            let queries = group.queries.iter().map(own).collect::<Result<Vec<_>>>()?;
            let reading = Reading::of_all(queries.iter().map(|it| &it.0));
            let numbered: Vec<_> = queries.iter().map(|it| (&it.0, &it.1[..])).collect();
            let all = reading.clone().unwrap_or_default().combine(&numbered);
            (all, Some(Group { queries, reading }))
        }
    };
    let query = query.filter(|query| outline(query) == task.outline).ok_or_else(|| {
        Error::new("this worker's release makes other steps of the query than the coordinator's; upgrade it")
    })?;
    Ok((query, group))
}

/// The rows of each of a task's tables.
pub(crate) fn tables(task: &Task) -> Result<Vec<RecordBatch>> {
    let rows = |it: &TableContent| Ok(read_table(&it.file, &it.text, &columns(&it.schema)?)?);
    task.tables.iter().map(rows).collect()
}
