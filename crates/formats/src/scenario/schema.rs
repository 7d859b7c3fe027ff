//! The columns of streams and tables, and where their values come from.

use tributary_connectors::{Extraction, Meta};
use tributary_model::query::{Column, DataType};
use tributary_model::spelling::suggestion;
use tributary_model::time::{self, TimeParser, Zone};
use tributary_model::wording::quoted;
use tributary_text::{Fault, FlowMap, JsonPath, Keys, Syntax, Value};

use super::workload::Distinct;

const COLUMN: Keys<9> = [
    &["name"],
    &["type", "data_type"],
    &["nullable"],
    &["distinct"],
    &["path"],
    &["meta"],
    &["unit"],
    &["format"],
    &["timezone"],
];
const RELEASED_KEYS: usize = 4;

/// By name, the columns that are not simply read under that name.
pub(crate) type Extractions = Vec<(String, Extraction)>;

/// The columns of `owner`, which is `what`. One that is only a name is a `UINT64`.
pub(crate) fn read(
    owner: Value,
    what: &str,
    list: Option<Value>,
) -> Result<(Vec<Column>, Extractions), Fault> {
    let (list, mut names) = (owner.needs(list, what, "schema")?, Distinct::default());
    if !list.is_list() || list.children().next().is_none() {
        return Err(list.fault("a schema lists columns, as in [{name: ts, type: uint64}]"));
    }
    let (mut columns, mut extractions) = (Vec::new(), Extractions::new());
    for entry in list.children() {
        let [name, data_type, nullable, distinct, rest @ ..] = match entry.is_map() {
            true => entry.record_since("a column", &COLUMN, RELEASED_KEYS)?,
            false => entry.record_or_first("a column", &COLUMN)?,
        };
        let column = Column {
            name: names.name(entry, name, "a column")?,
            data_type: match entry.is_map() {
                true => type_of(entry.needs(data_type, "a column", "type")?)?,
                false => DataType::UInt64,
            },
            nullable: nullable.map_or(Ok(false), |it| it.flag("nullable"))?,
            distinct: distinct.map(|it| it.number("distinct", 1.0..=1e20)).transpose()?,
        };
        let extraction = Some(extraction(&column, rest)?).filter(|it| *it != Extraction::default());
        extractions.extend(extraction.map(|it| (column.name.clone(), it)));
        columns.push(column);
    }
    if extractions.iter().filter(|it| it.1.meta.is_some()).count() == columns.len() {
        return Err(list.fault("a schema needs a column that is read from the rows, without meta"));
    }
    Ok((columns, extractions))
}

fn type_of(name: Value) -> Result<DataType, Fault> {
    let text = name.text("a type")?;
    DataType::from_name(text).ok_or_else(|| {
        let all = DataType::names().collect::<Vec<_>>().join(", ");
        let near = suggestion(text, DataType::names());
        name.fault(format!("there is no type {}{near}; the types are {all}", quoted(text)))
    })
}

fn extraction(
    column: &Column,
    [path, meta, unit, format, timezone]: [Option<Value>; 5],
) -> Result<Extraction, Fault> {
    let mut found = Extraction::default();
    if let Some(path) = path {
        JsonPath::parse(path.text("a path")?).map_err(|problem| path.fault(problem))?;
        found.path = Some(path.key().to_owned());
    }
    if let Some(meta) = meta {
        found.meta = Some(meta_named(meta)?);
        if path.is_some() {
            return Err(meta.fault("a column has either a path or a meta"));
        } else if found.meta == Some(Meta::Received) {
            let is_time = [DataType::Timestamp, DataType::Int64, DataType::UInt64];
            if !is_time.contains(&column.data_type) || unit.or(format).or(timezone).is_some() {
                let problem = "the time of arrival is a timestamp or an int64 of milliseconds";
                return Err(meta.fault(format!("{problem}, without a unit, format or timezone")));
            }
        }
    }
    if column.data_type != DataType::Timestamp {
        for (key, given) in [("unit", unit), ("format", format), ("timezone", timezone)] {
            let remedy = "if the column holds times, give it type: timestamp";
            given.inspect(|it| it.warn(format!("a {key} has no effect on this type; {remedy}")));
        }
        return Ok(found);
    }
    if let Some(unit) = unit {
        let known = time::UNITS.iter().find(|it| it.0.eq_ignore_ascii_case(unit.key()));
        found.unit = Some(known.ok_or_else(|| unit.mismatch("unit", "s, ms, us or ns"))?.0.into());
    }
    if let Some(name) = timezone {
        let zone = Zone::named(name.text("a time zone")?).map_err(|it| name.fault(it))?;
        found.timezone = Some(zone.name().to_owned());
    }
    if let Some(format) = format {
        TimeParser::with_format(format.text("a format")?, Zone::UTC)
            .map_err(|it| format.fault(it))?;
        found.format = Some(format.key().to_owned());
        if unit.is_some() {
            let problem = "a timestamp has a unit if it is a number, or a format if it is text";
            return Err(format.fault(problem));
        }
    }
    Ok(found)
}

fn meta_named(name: Value) -> Result<Meta, Fault> {
    let level = |text: &str| text.strip_prefix("topic[")?.strip_suffix(']')?.parse().ok();
    let unknown = || name.mismatch("meta", "topic, \"topic[N]\", node or received");
    match &*name.key().to_lowercase() {
        "topic" => Ok(Meta::Topic),
        "node" => Ok(Meta::Node),
        "received" => Ok(Meta::Received),
        other => level(other).map(Meta::Level).ok_or_else(unknown),
    }
}

/// Appends what NebulaStream also says of a column.
pub(crate) fn push_column(map: &mut FlowMap, column: &Column) {
    map.text("name", &column.name);
    map.text("type", column.data_type.name());
    if column.nullable {
        map.key("nullable").push_str("true");
    }
}

/// Appends all that is said of a column.
pub(super) fn push_whole_column(map: &mut FlowMap, column: &Column, from: Option<&Extraction>) {
    push_column(map, column);
    column.distinct.inspect(|&it| map.number("distinct", it));
    let Some(Extraction { path, meta, unit, format, timezone }) = from else { return };
    let meta = meta.map(|meta| match meta {
        Meta::Topic => "topic".to_owned(),
        Meta::Level(level) => format!("topic[{level}]"),
        Meta::Node => "node".to_owned(),
        Meta::Received => "received".to_owned(),
    });
    for (key, text) in COLUMN[RELEASED_KEYS..].iter().zip([path, &meta, unit, format, timezone]) {
        text.iter().for_each(|text| map.text(key[0], text));
    }
}

/// A column as a scenario lists it.
pub fn column_as_yaml(column: &Column, from: &Extraction) -> String {
    let mut text = String::new();
    Syntax::Yaml.push_map(&mut text, |map| push_whole_column(map, column, Some(from)));
    text
}
