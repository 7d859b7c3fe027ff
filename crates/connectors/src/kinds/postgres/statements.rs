//! The SQL of a table's sink. Names are always in quotes, and values are never part of it.

use std::collections::HashMap;

use tributary_model::query::{ColumnRole, DataType};
use tributary_model::wording::quoted;

use super::Postgres;
use crate::Error;
use crate::kinds::{SinkSetup, check_distinct};

/// Beside the results, it says how far each run has written. A layout that an older release
/// would misread gets a new name.
const PROGRESS_TABLE: &str = "tributary_progress_v1";
/// Under `revise`, they say which window a row is of.
pub(super) const WINDOW_COLUMNS: [(&str, &str); 2] =
    [("_run", "text"), ("_window_end", "numeric(20)")];
/// PostgreSQL would cut a longer name short without an error.
const MAX_NAME_BYTES: usize = 63;

/// Takes a table, and gives each column's name and its type as SQL.
pub(super) const COLUMN_TYPES: &str = "SELECT attname::text, format_type(atttypid, atttypmod) \
    FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped";

pub(super) struct Statements {
    /// The names of the columns that are written.
    pub(super) columns: Vec<String>,
    /// The two tables, each with the statement that makes it.
    pub(super) tables: [(String, String); 2],
    /// The same in quotes.
    names: Vec<String>,
    /// Takes a run and an origin, locks their row, and gives its position.
    pub(super) lock: String,
    /// Takes a run, an origin, a position, and what to add to its three counts.
    pub(super) advance: String,
    /// Takes a run, and gives each origin with its position and its counts.
    pub(super) stored: String,
    /// Under `revise`: it takes a lineage and two ends, and deletes those windows.
    pub(super) delete: Option<String>,
    /// For each column, the statement that adds it.
    pub(super) additions: Vec<String>,
    /// Adds the counts to a table of progress that was made without them.
    pub(super) add_counts: String,
}

fn identifier(name: &str) -> Result<String, Error> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains('\0') {
        let rule = format!("a name in PostgreSQL has 1 to {MAX_NAME_BYTES} bytes, and no NUL");
        return Err(Error(format!("{rule}; choose another for {}", quoted(name))));
    }
    Ok(format!("\"{}\"", name.replace('"', "\"\"")))
}

fn column_type(data_type: DataType, role: ColumnRole) -> &'static str {
    use DataType::*;
    match data_type {
        Int8 | Int16 | UInt8 => "smallint",
        Int32 | UInt16 => "integer",
        Int64 | UInt32 => "bigint",
        UInt64 if matches!(role, ColumnRole::Key | ColumnRole::Value) => "numeric(20)",
        UInt64 => "bigint",
        Float32 => "real",
        Float64 => "double precision",
        Boolean => "boolean",
        Char | VarSized => "text",
        Timestamp => "timestamptz",
    }
}

impl Statements {
    pub(super) fn new(settings: &Postgres, setup: &SinkSetup) -> Result<Self, Error> {
        let schema = settings.schema.as_deref().map(identifier).transpose()?;
        let schema = schema.map_or(String::new(), |it| it + ".");
        let (table, progress) =
            (schema.clone() + &identifier(&settings.table)?, schema + PROGRESS_TABLE);
        let own = setup.columns.iter().zip(setup.roles);
        let own = own.map(|(it, &role)| (it.name.clone(), column_type(it.data_type, role)));
        let missing = setup.duty.spec.missing_column.then(|| ("missing".to_owned(), "text"));
        let window = WINDOW_COLUMNS.map(|(name, it)| (name.to_owned(), it));
        let window = window.into_iter().filter(|_| setup.lineage.is_some());
        let (columns, types): (Vec<_>, Vec<_>) = own.chain(missing).chain(window).unzip();
        check_distinct(&columns, "PostgreSQL")?;
        let names = columns.iter().map(|name| identifier(name)).collect::<Result<Vec<_>, _>>()?;
        let typed: Vec<_> =
            names.iter().zip(types).map(|(name, it)| format!("{name} {it}")).collect();
        let index = format!("; CREATE INDEX ON {table} (_run, _window_end)");
        let index = if setup.lineage.is_some() { &*index } else { "" };
        let addition = |(column, name): (&String, &String)| {
            let index = if name == WINDOW_COLUMNS[1].0 { index } else { "" };
            format!("ALTER TABLE {table} ADD COLUMN {column}{index}")
        };
        let additions = typed.iter().zip(&columns).map(addition).collect();
        let typed = typed.join(", ");
        let counts = ["rows", "incomplete_rows", "refused_rows"]
            .map(|name| format!("{name} bigint NOT NULL DEFAULT 0"));
        let of_progress = format!(
            "run text, origin text, position numeric(20) NOT NULL, {}, \
             written_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (run, origin)",
            counts.join(", ")
        );
        Ok(Self {
            columns,
            names,
            lock: format!(
                "INSERT INTO {progress} (run, origin, position) VALUES ($1, $2, 0) \
                 ON CONFLICT (run, origin) DO UPDATE SET written_at = now() RETURNING position::text"
            ),
            advance: format!(
                "UPDATE {progress} SET position = $3::text::numeric, rows = rows + $4, \
                 incomplete_rows = incomplete_rows + $5, refused_rows = refused_rows + $6 WHERE run = $1 AND origin = $2"
            ),
            stored: format!(
                "SELECT origin, position::text, rows, incomplete_rows, refused_rows FROM {progress} WHERE run = $1"
            ),
            delete: setup.lineage.map(|_| {
                format!("DELETE FROM {table} WHERE _run = $1 AND _window_end BETWEEN $2::text::numeric AND $3::text::numeric")
            }),
            additions,
            add_counts: format!("ALTER TABLE {progress} ADD {}", counts.join(", ADD ")),
            tables: [(table.clone(), &*typed, index), (progress, &of_progress, "")]
                .map(|(name, columns, more)| (name.clone(), format!("CREATE TABLE {name} ({columns}){more}"))),
        })
    }

    /// Takes the rows as a JSON list. The server reads each value as the type that its column has,
    /// whoever made the table. `types` is the answer to [`COLUMN_TYPES`].
    pub(super) fn insert(&self, types: &HashMap<String, String>) -> String {
        let column =
            |(column, name): (&String, &String)| match types.get(column).map_or("text", |it| it) {
                // Else they would hold the text as one string.
                json @ ("json" | "jsonb") => (format!("{name}::{json}"), format!("{name} text")),
                other => (name.clone(), format!("{name} {other}")),
            };
        let (values, typed): (Vec<_>, Vec<_>) =
            self.columns.iter().zip(&self.names).map(column).unzip();
        let [names, values, typed] = [&self.names, &values, &typed].map(|list| list.join(", "));
        let table = &self.tables[0].0;
        format!(
            "INSERT INTO {table} ({names}) SELECT {values} FROM json_to_recordset($1::text::json) AS r({typed})"
        )
    }
}
