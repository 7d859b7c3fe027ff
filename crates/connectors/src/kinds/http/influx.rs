//! Rows in InfluxDB's line protocol. Keys are tags, one column is the time, and the rest are fields.

use std::collections::HashSet;

use arrow::array::{Array, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType as ArrowType, Int64Type};
use tributary_model::query::{ColumnRole, DataType};
use tributary_model::wording::quoted;
use url::Url;

use crate::common::since_1970;
use crate::kinds::{Positions, Results, Server, SinkSetup};
use crate::rows::{Speller, cells};

/// The nanoseconds of each `precision` of InfluxDB 1 and 2.
const PRECISIONS: [(&str, i128); 6] =
    [("ns", 1), ("n", 1), ("us", 1_000), ("u", 1_000), ("ms", 1_000_000), ("s", 1_000_000_000)];

pub(super) struct LineProtocol {
    measurement: String,
    /// Each with its column's position, and its name ready for a line. Tags are sorted by name.
    tags: Vec<(usize, String)>,
    fields: Vec<(usize, String, DataType)>,
    time: Option<usize>,
    unit_ns: i128,
    /// The last time that was given to a row without one.
    clock_ns: i128,
    /// Whether the user was told that two rows make the same point.
    has_warned: bool,
}

/// A name or a tag with a backslash before each of some signs. The protocol has no way to spell a
/// line end there, or a backslash that would itself escape something.
fn escaped(text: &str, signs: &str) -> Result<String, String> {
    let mut after_backslashes = text.split('\\').skip(1);
    if text.contains(['\n', '\r'])
        || after_backslashes.any(|it| it.is_empty() || it.starts_with([',', ' ', '=']))
    {
        return Err(format!("the line protocol cannot spell {} as a name or a tag", quoted(text)));
    }
    let guarded = |sign| signs.contains(sign).then_some('\\').into_iter().chain([sign]);
    Ok(text.chars().flat_map(guarded).collect())
}

fn string_field(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

impl LineProtocol {
    pub(super) fn new(measurement: &str, url: &str, setup: &SinkSetup) -> Result<Self, String> {
        let url = Url::parse(url).map_err(|cause| cause.to_string())?;
        let precision =
            url.query_pairs().find(|pair| pair.0 == "precision").map_or("ns".into(), |it| it.1);
        let unit = PRECISIONS.iter().find(|it| it.0 == precision);
        let &(_, unit_ns) = unit.ok_or("its precision is s, ms, us or ns")?;
        let with_role = |role| setup.roles.iter().position(|&it| it == role);
        let first_timestamp =
            || setup.columns.iter().position(|it| it.data_type == DataType::Timestamp);
        let time =
            with_role(ColumnRole::Start).or(with_role(ColumnRole::End)).or_else(first_timestamp);
        let is_key = |at: usize| setup.roles[at] == ColumnRole::Key;
        let others = (0..setup.columns.len()).filter(|&at| Some(at) != time || is_key(at));
        // A point needs a field.
        let has_field = others.clone().any(|at| !is_key(at));
        let (mut tags, mut fields) = (Vec::new(), Vec::new());
        for at in others {
            let (name, data_type) =
                (escaped(&setup.columns[at].name, ",= ")?, setup.columns[at].data_type);
            match has_field && is_key(at) {
                _ if name == "time" => {
                    let cause =
                        "only a point's own time is called \"time\"; name the column with AS";
                    return Err(cause.into());
                }
                true => tags.push((at, name)),
                false => fields.push((at, name, data_type)),
            }
        }
        if measurement.starts_with('#') || fields.is_empty() {
            let cause =
                "a point needs a column besides its time, and a measurement that starts with no #";
            return Err(cause.into());
        }
        tags.sort_by(|one, other| one.1.cmp(&other.1));
        let measurement = escaped(measurement, ", ")?;
        Ok(Self { measurement, tags, fields, time, unit_ns, clock_ns: 0, has_warned: false })
    }

    /// A line for each row that can be one. `server` is told of the others.
    pub(super) fn lines(&mut self, results: &Results, server: &mut Server) -> Vec<String> {
        let spellers: Vec<_> = results.batch.columns().iter().map(Speller::new).collect();
        let times = self.time.and_then(|at| cast(results.batch.column(at), &ArrowType::Int64).ok());
        let (mut lines, mut points) = (Vec::new(), HashSet::new());
        for row in 0..results.batch.num_rows() {
            let ms = match (&times, results.positions) {
                (Some(times), _) if times.is_valid(row) => {
                    Some(times.as_primitive::<Int64Type>().value(row).into())
                }
                (_, Positions::Ends(ends)) => Some(i128::from(ends[row])),
                (_, Positions::Batch(_)) => None,
            };
            let ns = ms.map_or_else(|| self.next_instant(), |ms| ms * 1_000_000);
            let time = ns.div_euclid(self.unit_ns);
            match self.series_and_fields(&spellers, row, results) {
                Ok((series, fields)) => {
                    lines.push(format!("{series} {fields} {time}"));
                    if !self.has_warned && !points.insert((series, time)) {
                        self.has_warned = true;
                        server.tell("rows have the same time and tags, so each replaces the one before; select a key that tells them apart, as text");
                    }
                }
                Err(cause) => {
                    let cells =
                        cells(results.batch, row).into_iter().map(Option::unwrap_or_default);
                    server.refuses(&cells.collect::<Vec<_>>().join(","), &cause);
                }
            }
        }
        lines
    }

    /// Now, and never twice the same.
    fn next_instant(&mut self) -> i128 {
        self.clock_ns = (since_1970().as_nanos() as i128).max(self.clock_ns + 1);
        self.clock_ns
    }

    fn series_and_fields(
        &self,
        spellers: &[Speller],
        row: usize,
        Results { missing, replaces, .. }: &Results,
    ) -> Result<(String, String), String> {
        let (mut series, mut fields, mut scratch) =
            (self.measurement.clone(), Vec::new(), String::new());
        for (at, name) in &self.tags {
            if let Some(value) = spellers[*at].get(row, &mut scratch).filter(|it| !it.is_empty()) {
                series.extend([",", name, "=", &escaped(value, ",= ")?]);
            }
        }
        for (at, name, data_type) in &self.fields {
            fields.extend(match spellers[*at].get(row, &mut scratch) {
                Some(text) if data_type.is_text() || *data_type == DataType::Timestamp => {
                    Some(format!("{name}={}", string_field(text)))
                }
                // InfluxDB 1 has no unsigned integers.
                Some(digits) if data_type.is_integer() => Some(format!("{name}={digits}i")),
                None | Some("NaN" | "inf" | "-inf") => None,
                Some(plain) => Some(format!("{name}={plain}")),
            });
        }
        if fields.is_empty() {
            return Err("a point needs a field, and all of these are NULL".into());
        }
        // A point keeps the fields that a later one with its time and tags does not have.
        fields.extend(
            (!missing.is_empty() || replaces.is_some())
                .then(|| format!("_missing={}", string_field(&missing.join(";")))),
        );
        Ok((series, fields.join(",")))
    }
}
