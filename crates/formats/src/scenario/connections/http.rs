//! The settings of `http`: a source listens, and a sink posts.

use tributary_protocol::{HttpInput, HttpOutput};

use super::access;
use super::address::{NO_PASSWORD, listener, server_url};
use super::file::{push_format, row_format};
use crate::document::{FlowMap, Keys, Value};
use crate::error::Fault;

const INPUT: Keys<4> = [&["listen"], &["path"], &["format"], &["token"]];
const OUTPUT: Keys<9> = [
    &["url"],
    &["format"],
    &["measurement"],
    &["user", "username"],
    &["password"],
    &["token"],
    &["ca"],
    &["cert"],
    &["key"],
];

pub(super) fn read_input(http: Value) -> Result<HttpInput, Fault> {
    let [listen, path, format, token] = http.record_or_first("http", &INPUT)?;
    let path = path.map(|path| match path.text("a path")? {
        text if text.starts_with('/') && !text.contains(['?', '#']) => Ok(text.to_owned()),
        _ => Err(path.mismatch("a path", "like /uplinks")),
    });
    Ok(HttpInput {
        listen: listener(http, "a source's http", listen)?,
        path: path.transpose()?,
        format: row_format(format)?,
        token: access::secret(token, "token")?,
    })
}

pub(super) fn write_input(map: &mut FlowMap, http: &HttpInput) {
    map.text("listen", &http.listen);
    http.path.iter().for_each(|path| map.text("path", path));
    push_format(map, http.format);
    access::push_secret(map, "token", http.token.as_deref());
}

pub(super) fn read_output(http: Value, sink: &str) -> Result<HttpOutput, Fault> {
    let [url, format, measurement, login @ ..] = http.record_or_first("http", &OUTPUT)?;
    let given = http.needs(url, "a sink's http", "url")?;
    let (url, address) = server_url(given, &[("https", 443), ("http", 80)])?;
    let is_influx = format.map_or(Ok(false), |format| match &*format.key().to_lowercase() {
        "json" => Ok(false),
        "influx" => Ok(true),
        _ => Err(format.mismatch("format", "json or influx")),
    })?;
    // InfluxDB 1 also takes a password as `p`.
    if !url.username().is_empty() || is_influx && url.query_pairs().any(|(name, _)| name == "p") {
        return Err(given.fault(NO_PASSWORD));
    }
    if format.is_none() && url.path().ends_with("/write") {
        given.warn("rows are posted as JSON; for InfluxDB, give format: influx".into());
    }
    let [user, password, token, ca, cert, _] = login;
    let slips = [
        (measurement.filter(|_| !is_influx), "a measurement is for format: influx"),
        (password.filter(|_| user.is_none()), "a password needs a user"),
        (token.filter(|_| user.is_some()), "http logs in with a user or with a token, not both"),
        (
            ca.or(cert).filter(|_| url.scheme() == "http"),
            "a certificate is for TLS; start the url with https://",
        ),
    ];
    if let Some((Some(place), problem)) = slips.into_iter().find(|slip| slip.0.is_some()) {
        return Err(place.fault(problem));
    }
    let measurement = measurement.map_or(Ok(sink), |it| it.text("a measurement"))?;
    let measurement = is_influx.then(|| measurement.to_owned());
    Ok(HttpOutput { url: url.into(), address, measurement, access: access::read(login)? })
}

pub(super) fn write_output(map: &mut FlowMap, http: &HttpOutput) {
    map.text("url", &http.url);
    if let Some(measurement) = &http.measurement {
        map.text("format", "influx");
        map.text("measurement", measurement);
    }
    access::write(map, &http.access);
}
