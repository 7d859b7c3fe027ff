//! Decides which column holds which field.

use std::collections::BTreeMap;

use tributary_model::wording::{listed, quoted};
use tributary_model::{MAX_DIMENSIONS, Message, Setting, message};
use tributary_text::{ReadError, Table, Title, is_number};

use super::headerless;
use crate::options::near_miss;
use crate::{Context, Field, TableOptions};

/// The column, counted from 0, of each field that a table has.
pub(super) type Schema = BTreeMap<Field, usize>;

pub(super) fn is_used(schema: &Schema, column: usize) -> bool {
    schema.values().any(|&used| used == column)
}

/// Whether a cell could head a column that this reader uses.
pub(super) fn is_known(cell: &str, options: &TableOptions) -> bool {
    let is_chosen = |name: &String| !name.is_empty() && name.eq_ignore_ascii_case(cell);
    let key = Title::new(cell).key;
    Field::named(&key).is_some()
        || !options.needs_positions() && ["site", "tier"].contains(&&*key)
        || options.columns.values().any(is_chosen)
}

pub(super) fn find(table: &Table, context: &mut Context) -> Result<Schema, Message> {
    let (options, mut schema) = (context.options, Schema::new());
    for (&field, name) in &options.columns {
        if !name.is_empty() && field.is_in_topology() {
            schema.insert(field, table.chosen_column(field, name)?);
        }
    }
    if table.header.is_empty() {
        headerless::guess(table, &mut schema, context)?;
    } else {
        let header = Header { table, titles: table.titles().map(Title::new).collect(), options };
        header.match_names(&mut schema, &mut context.notes)?;
        header.refuse_near_misses(&schema)?;
        header.guess_id(&mut schema, &mut context.notes);
    }
    if options.measured {
        // The matrix replaces the position, whose columns are then kept as any others are.
        schema.retain(|field, _| !field.is_position());
    } else if !options.linked || schema.keys().any(|field| field.is_axis() || field.is_degrees()) {
        check_position(table, &schema)?;
    }
    Ok(schema)
}

/// The column of a field that is text: the site or the tier.
pub(super) fn text_column(
    table: &Table,
    field: Field,
    options: &TableOptions,
) -> Result<Option<usize>, ReadError> {
    match options.columns.get(&field).map(String::as_str) {
        None => Ok(table.titles().position(|title| Title::new(title).key == field.to_string())),
        Some("") => Ok(None),
        Some(name) => table.chosen_column(field, name).map(Some).map_err(|it| table.in_header(it)),
    }
}

/// Each column that has a field's name, as field, rank among its synonyms, and column.
fn candidates(titles: &[Title]) -> Vec<(Field, usize, usize)> {
    let counts_from_0 = titles.iter().any(|title| title.key == "x0");
    let from_pandas = titles[0].is_unnamed()
        && titles[1..].iter().enumerate().all(|(number, title)| title.key.parse() == Ok(number));
    let candidate = |(column, title): (usize, &Title)| match Field::named(&title.key) {
        None if from_pandas && column > 0 => Some((Field::Axis(column), 0, column)),
        Some((Field::Axis(axis), 0)) if counts_from_0 && title.key.len() > 1 => {
            Some((Field::Axis(axis.saturating_add(1)), 0, column))
        }
        // One more than the limit is kept, to be refused. `x86` is something else.
        Some((Field::Axis(axis), _)) if axis > MAX_DIMENSIONS + 1 => None,
        named => named.map(|(field, rank)| (field, rank, column)),
    };
    titles.iter().enumerate().filter_map(candidate).collect()
}

/// A table that has a header, with its titles taken apart.
struct Header<'a> {
    table: &'a Table,
    titles: Vec<Title>,
    options: &'a TableOptions,
}

impl Header<'_> {
    fn match_names(&self, schema: &mut Schema, notes: &mut Vec<Message>) -> Result<(), Message> {
        let Self { table, titles, options } = self;
        let mut found = candidates(titles);
        found.retain(|&(field, _, column)| {
            !options.columns.contains_key(&field) && !is_used(schema, column)
        });

        let chosen = |kind: fn(Field) -> bool| schema.keys().any(|&field| kind(field));
        let has = |field| schema.contains_key(&field) || found.iter().any(|it| it.0 == field);
        let has_degrees = has(Field::Lat) && has(Field::Lon);
        let on_globe = chosen(Field::is_degrees)
            || has_degrees
                && !chosen(Field::is_axis)
                && !(has(Field::Axis(1)) && has(Field::Axis(2)));
        if on_globe {
            found.retain(|it| !it.0.is_axis());
        } else if has(Field::Axis(1)) {
            if has_degrees && !chosen(Field::is_axis) {
                let remedy = message!("{} lat=NAME uses those", Setting::Column);
                notes
                    .push(message!("used the coordinates, not latitude and longitude; {}", remedy));
            }
            found.retain(|it| !it.0.is_degrees());
        }

        found.sort_unstable();
        for rivals in found.chunk_by(|a, b| a.0 == b.0) {
            let (field, rank, column) = rivals[0];
            let name = quoted(&table.header[column]);
            if let Some(&(_, _, other)) = rivals.get(1).filter(|rival| rival.1 == rank) {
                let (first, second, other) = (column + 1, other + 1, quoted(&table.header[other]));
                return Err(message!(
                    "columns {first} ({name}) and {second} ({other}) are both the {field}; \
                     choose with {0} {field}={first} or {0} {field}={second}",
                    Setting::Column
                ));
            }
            if field == Field::Height
                && matches!(titles[column].unit.as_deref(), Some("m" | "km" | "ft"))
            {
                notes.push(message!("column {name} is an elevation, so it adds no latency"));
                continue;
            }
            if rank > 0 {
                notes.push(message!("read column {name} as {field}"));
            }
            schema.insert(field, column);
        }
        Ok(())
    }

    /// A misspelt limit would otherwise pass for an extra column, and leave every node unlimited.
    fn refuse_near_misses(&self, schema: &Schema) -> Result<(), Message> {
        let Self { table, titles, options } = self;
        for field in [Field::Capacity, Field::Weight, Field::Slots, Field::Height] {
            if schema.contains_key(&field) || options.columns.contains_key(&field) {
                continue;
            }
            let is_near = |&column: &usize| {
                let title = &titles[column];
                // `antenna_height` is no latency, so only a misspelling counts for a height.
                title.resembles(&field.to_string())
                    && (field != Field::Height || !title.key.contains("height"))
                    && !is_used(schema, column)
                    && Field::named(&title.key).is_none()
            };
            if let Some(column) = (0..titles.len()).find(is_near) {
                return Err(near_miss(&table.header[column], &field.to_string()));
            }
        }
        Ok(())
    }

    fn guess_id(&self, schema: &mut Schema, notes: &mut Vec<Message>) {
        let Self { table, titles, options } = self;
        if schema.contains_key(&Field::Id) || options.columns.contains_key(&Field::Id) {
            return;
        }
        let sample = table.sample();
        let is_distinct = |column: usize| {
            let cells =
                sample.iter().filter_map(|row| row.get(column)).filter(|cell| !cell.is_empty());
            cells.collect::<std::collections::BTreeSet<_>>().len() == sample.len()
        };
        let has_text = |column: usize| sample.iter().any(|row| !is_number(&row[column]));
        let is_index =
            |column: usize| column == 0 && (titles[0].is_unnamed() || titles[0].key == "index");
        let could_be_id = |&column: &usize| {
            !is_used(schema, column)
                && is_distinct(column)
                && (is_index(column)
                    || titles[column].key.ends_with("id")
                    || column == 0 && has_text(0))
        };
        if let Some(column) = (0..titles.len()).find(could_be_id) {
            let name =
                if is_index(column) { "the index".into() } else { quoted(&table.header[column]) };
            let (number, remedy) =
                (column + 1, message!("{} id=NAME picks another", Setting::Column));
            notes.push(message!("read column {number} ({name}) as id; {}", remedy));
            schema.insert(Field::Id, column);
        }
    }
}

fn check_position(table: &Table, schema: &Schema) -> Result<(), Message> {
    let axes = schema.keys().filter(|field| field.is_axis()).count();
    let on_globe = schema.keys().any(|field| field.is_degrees());
    if on_globe && axes > 0 {
        let problem = message!("{} names both coordinates and lat or lon", Setting::Column);
        return Err(message!("{}; choose one kind", problem));
    }
    if axes > MAX_DIMENSIONS {
        return Err(message!("a node has at most {MAX_DIMENSIONS} coordinates, not {axes}"));
    }
    // One dimension is rare enough that it must be asked for, as `x1`.
    let is_x1 =
        |&column: &usize| table.header.get(column).is_some_and(|it| Title::new(it).key == "x1");
    let fewest = if schema.get(&Field::Axis(1)).is_some_and(is_x1) { 1 } else { 2 };
    let needed: Vec<Field> = match on_globe {
        true => vec![Field::Lat, Field::Lon],
        false => (1..=axes.max(fewest)).map(Field::Axis).collect(),
    };
    let Some(missing) = needed.iter().find(|field| !schema.contains_key(field)) else {
        return Ok(());
    };
    let hint = ["latitude", "longitude"].into_iter().find_map(|word| {
        let unused = table.titles().enumerate().filter(|&(column, _)| !is_used(schema, column));
        let near = tributary_model::spelling::nearest(word, unused.map(|(_, name)| name))?;
        Some(format!(" (is {} the {word}?)", quoted(near)))
    });
    let columns = match table.header.is_empty() {
        true => "the table has no header, so NAME is a position, counted from 1".to_owned(),
        false => format!("the columns are {}", listed(table.titles())),
    };
    Err(message!(
        "there is no {missing} column{}; a node table needs x and y, or lat and lon; \
         name them with {} {missing}=NAME, or give latencies with {} MATRIX or \
         {} FILE; {columns}",
        hint.unwrap_or_default(),
        Setting::Column,
        Setting::Rtt,
        Setting::Links
    ))
}
