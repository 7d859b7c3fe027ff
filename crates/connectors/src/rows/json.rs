//! A line of JSON as a row.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use tributary_model::query::DataType;

use super::names::plain;
use super::{Marks, Table, Value, Values};

/// So many keys, none longer than this, are remembered.
const MAX_KNOWN: usize = 256;

/// Whether a record starts as an object does. An id such as `{3f2a}` does not.
pub(crate) fn is_object(record: &str) -> bool {
    let inside = record.trim_start().strip_prefix('{');
    inside.is_some_and(|it| it.trim_start().starts_with(['"', '}']))
}

/// Reads objects whose keys name the columns.
#[derive(Default)]
pub(crate) struct Json {
    /// The column, if any, of keys that are not spelt as in the schema.
    known: HashMap<String, Option<usize>>,
}

impl Json {
    /// Adds a record's row. Says false of a blank line.
    pub(super) fn push(&mut self, record: &str, table: &mut Table) -> Result<bool, String> {
        if record.trim_start().is_empty() {
            return Ok(false);
        }
        let mut parser = serde_json::Deserializer::from_str(record);
        let found = (&mut parser).deserialize_map(Object { json: self, table });
        let found = found.and_then(|it| parser.end().map(|()| it)).map_err(|error| {
            let fault = match error.classify() {
                serde_json::error::Category::Eof => "ends too early".into(),
                serde_json::error::Category::Data => "holds something else".into(),
                _ => format!("has a mistake at byte {}", error.column()),
            };
            format!("a row is a JSON object on one line, and this line {fault}")
        })?;
        table.push_row(|at, values| push(found[at].as_ref(), values)).map(|()| true)
    }

    fn loosely(&mut self, key: &str, table: &Table) -> Option<usize> {
        if let Some(&column) = self.known.get(key) {
            return column;
        }
        let name = plain(key);
        let column = table.schema().position(|it| plain(&it.name) == name);
        if self.known.len() < MAX_KNOWN && key.len() <= MAX_KNOWN {
            self.known.insert(key.to_owned(), column);
        }
        column
    }
}

fn push(found: Option<&Scalar>, values: &mut Values) -> Result<(), String> {
    let data_type = values.column.data_type;
    let (bits, shown): (_, &dyn ToString) = match found {
        None => return values.null("the key is absent").map(|it| values.push(it)),
        Some(Scalar::Null) => return values.null("it is null").map(|it| values.push(it)),
        Some(Scalar::Nested) => return Err(values.mismatch("a list or an object")),
        Some(Scalar::Text(text)) => {
            let value = if data_type.is_text() {
                values.text(text)
            } else {
                values.read(text, Marks::POINT)
            };
            return value.map(|it| values.push(it));
        }
        Some(Scalar::Flag(it)) => ((data_type == DataType::Boolean).then_some(u64::from(*it)), it),
        Some(Scalar::Whole(it @ (0 | 1))) if data_type == DataType::Boolean => {
            (Some(*it as u64), it)
        }
        Some(Scalar::Whole(it)) => (values.integer(*it), it),
        Some(Scalar::Float(it)) => (values.float(*it), it),
    };
    match bits {
        Some(bits) => values.push(Value::Bits(bits)),
        None if data_type.is_text() => values.push(values.text(&shown.to_string())?),
        None => return Err(values.mismatch(&shown.to_string())),
    }
    Ok(())
}

struct Object<'a> {
    json: &'a mut Json,
    table: &'a Table,
}

impl<'de> Visitor<'de> for Object<'_> {
    /// By column.
    type Value = Vec<Option<Scalar<'de>>>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut found = vec![None; self.table.columns.len()];
        while let Some(Scalar::Text(key)) = map.next_key()? {
            let exact = self.table.schema().position(|it| it.name == key);
            let loose = || self.json.loosely(&key, self.table).filter(|&at| found[at].is_none());
            match exact.or_else(loose) {
                Some(at) => found[at] = Some(map.next_value()?),
                None => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(found)
    }
}

/// A value that borrows its text where it can.
#[derive(Clone)]
enum Scalar<'a> {
    Null,
    Flag(bool),
    Whole(i128),
    Float(f64),
    Text(Cow<'a, str>),
    Nested,
}

impl<'de> Deserialize<'de> for Scalar<'de> {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Scalar<'de>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Scalar::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Self::Value, E> {
        Ok(Scalar::Flag(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Scalar::Whole(number.into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Scalar::Whole(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Scalar::Float(number))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Scalar::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Scalar::Text(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Scalar::Nested)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_map(map).map(|_| Scalar::Nested)
    }
}
