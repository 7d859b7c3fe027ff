//! A topology's files in the body of a request.

use std::collections::{BTreeMap, HashMap};

use axum::Json;
use axum::extract::Request;
use axum::response::Response;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use tributary_formats::{Field, ReadAs, TableOptions, Unit};
use tributary_text::table::DecimalMark;
use utoipa::ToSchema;

use super::{App, Gate, extract};
use crate::error::{Code, Result, bad_input};
use crate::service::Coordinator;
use crate::state::{Source, SourceFile};

pub(super) const MAX_TOPOLOGY_MIB: usize = 256;
const MAX_NAME_BYTES: usize = 255;
const UNNAMED: &str = "topology";

/// The texts of the files that the command line would read, and its flags of the same names.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Upload {
    /// A topology of any kind.
    #[schema(example = "id,x,y\nsink,0,0\ncamera,3,4")]
    text: String,
    /// What messages call it.
    name: Option<String>,
    links: Option<String>,
    streams: Option<String>,
    rtt: Option<String>,
    /// The texts of the tables that a scenario names, by its own paths.
    tables: Option<BTreeMap<String, String>>,
    sink: Option<String>,
    capacity: Option<f64>,
    weight: Option<f64>,
    /// From a field, such as `capacity`, to the column that holds it.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    columns: Option<BTreeMap<Field, String>>,
    /// `ms`, `s` or `us`.
    #[schema(value_type = Option<String>)]
    unit: Option<Unit>,
    /// `point` or `comma`.
    #[schema(value_type = Option<String>)]
    decimal: Option<DecimalMark>,
    /// `nodes`, `matrix`, `pairs` or `links`.
    #[schema(value_type = Option<String>)]
    read_as: Option<ReadAs>,
    segment: Option<String>,
    km_per_ms: Option<f64>,
    site_latency_ms: Option<f64>,
    real_zeros: Option<bool>,
    measured_only: Option<bool>,
    /// Whether all these texts are the files' bytes in Base64, so that any encoding and any kind of file can be sent.
    base64: Option<bool>,
    /// Whether to take a scenario that names files or addresses which are not allowed. Its queries are then placed, and never run.
    or_plan_only: Option<bool>,
}

impl Upload {
    fn options(&self) -> TableOptions {
        let columns = self.columns.iter().flatten();
        let mut it = columns.fold(TableOptions::new(), |it, (field, name)| it.column(*field, name));
        it = self.capacity.into_iter().fold(it, TableOptions::capacity);
        it = self.weight.into_iter().fold(it, TableOptions::weight);
        it = self.unit.into_iter().fold(it, TableOptions::unit);
        it = self.decimal.into_iter().fold(it, TableOptions::decimal);
        it = self.read_as.into_iter().fold(it, TableOptions::read_as);
        it = self.segment.iter().fold(it, TableOptions::segment);
        it = self.km_per_ms.into_iter().fold(it, TableOptions::km_per_ms);
        it = self.site_latency_ms.into_iter().fold(it, TableOptions::site_latency_ms);
        it = self.real_zeros.into_iter().fold(it, TableOptions::real_zeros);
        self.measured_only.into_iter().fold(it, TableOptions::measured_only)
    }
}

pub(super) async fn work_on_large<T: Serialize>(
    app: &App,
    gate: &Gate,
    (request, most_mib): (Request, usize),
    work: impl FnOnce(&Coordinator, Vec<u8>) -> Result<T> + Send + 'static,
) -> Result<Response> {
    // Until it has a place, a body stays with its sender.
    let _place = app.uploads.acquire().await.map_err(crate::error::internal)?;
    let bytes = extract::bytes(request, most_mib).await?;
    app.behind(gate, move |coordinator| work(coordinator, bytes).map(Json)).await
}

pub(super) fn source(bytes: Vec<u8>) -> Result<Source> {
    let keys = serde_json::from_slice::<HashMap<String, IgnoredAny>>(&bytes);
    if !keys.is_ok_and(|keys| keys.contains_key("text")) {
        return Ok(Source::new(SourceFile { name: UNNAMED.to_owned(), bytes }));
    }
    let upload: Upload = extract::object(&bytes)?;
    let (
        options,
        Upload { text, name, links, streams, rtt, tables, sink, base64, or_plan_only, .. },
    ) = (upload.options(), upload);
    let name = name.as_deref().unwrap_or(UNNAMED);
    if name.len() > MAX_NAME_BYTES {
        return Err(bad_input(format!("a topology's name has at most {MAX_NAME_BYTES} bytes")));
    }
    let content = |text: String| match base64 {
        Some(true) => BASE64_STANDARD
            .decode(text)
            .map_err(|it| Code::BadRequest.because(format!("a text is not Base64: {it}"))),
        _ => Ok(text.into()),
    };
    let file =
        |name: &str, text| content(text).map(|bytes| SourceFile { name: name.to_owned(), bytes });
    let table = |(path, text)| content(text).map(|bytes| (path, bytes));
    Ok(Source {
        links: links.map(|text| file("links", text)).transpose()?,
        streams: streams.map(|text| file("streams", text)).transpose()?,
        rtt: rtt.map(|text| file("rtt", text)).transpose()?,
        tables: tables.into_iter().flatten().map(table).collect::<Result<_>>()?,
        options,
        sink,
        is_plan_only: or_plan_only == Some(true),
        ..Source::new(file(name, text)?)
    })
}
