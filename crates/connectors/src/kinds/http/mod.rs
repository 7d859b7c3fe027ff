//! `http`: a source that listens for requests, and a sink that posts.

#[cfg(feature = "run")]
mod influx;
#[cfg(feature = "run")]
mod sink;
#[cfg(feature = "run")]
mod source;

use serde::{Deserialize, Serialize};
use tributary_text::Fault;
use tributary_text::document::{FlowMap, Keys, Value};

use crate::settings::access::{self, Access};
use crate::settings::address::{NO_PASSWORD, listener, server_url};
use crate::settings::{Endpoint, Owner, RowFormat, Settings, push_format, row_format};

/// A port that takes POSTed rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HttpInput {
    /// `HOST:PORT`.
    pub listen: String,
    /// If given, it takes only requests for this path and those below it.
    pub path: Option<String>,
    /// If absent, the content tells.
    pub format: Option<RowFormat>,
    /// The secret that senders must show.
    pub token: Option<String>,
}

/// A server that results are POSTed to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HttpOutput {
    /// Without a user or a password.
    pub url: String,
    /// Its `HOST:PORT`.
    pub address: String,
    /// If given, rows are points of this measurement in InfluxDB's line protocol, and else JSON.
    pub measurement: Option<String>,
    /// How it logs in.
    pub access: Access,
}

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

impl Settings for HttpOutput {
    fn read(http: Value, owner: Owner) -> Result<Self, Fault> {
        let [url, format, measurement, login @ ..] = http.record_or_first("http", &OUTPUT)?;
        let given = http.needs(url, "a sink's http", "url")?;
        let (url, address) = server_url(given, &[("https", 443), ("http", 80)])?;
        let is_influx = format.map_or(Ok(false), |format| match &*format.key().to_lowercase() {
            "json" => Ok(false),
            "influx" => Ok(true),
            _ => Err(format.mismatch("format", "json or influx")),
        })?;
        // InfluxDB 1 also takes a password as `p`.
        if !url.username().is_empty() || is_influx && url.query_pairs().any(|(name, _)| name == "p")
        {
            return Err(given.fault(NO_PASSWORD));
        }
        if format.is_none() && url.path().ends_with("/write") {
            given.warn("rows are posted as JSON; for InfluxDB, give format: influx".into());
        }
        let [user, password, token, ca, cert, _] = login;
        let needs_tls = ca.or(cert).filter(|_| url.scheme() == "http");
        let slips = [
            (measurement.filter(|_| !is_influx), "a measurement is for format: influx"),
            (password.filter(|_| user.is_none()), "a password needs a user"),
            (user.and(token), "http logs in with a user or with a token, not both"),
            (needs_tls, "a certificate is for TLS; start the url with https://"),
        ];
        if let Some((Some(place), problem)) = slips.into_iter().find(|slip| slip.0.is_some()) {
            return Err(place.fault(problem));
        }
        let measurement = measurement.map_or(Ok(owner.name), |it| it.text("a measurement"))?;
        let measurement = is_influx.then(|| measurement.to_owned());
        Ok(HttpOutput { url: url.into(), address, measurement, access: access::read(login)? })
    }

    fn write(&self, map: &mut FlowMap) {
        map.text("url", &self.url);
        if let Some(measurement) = &self.measurement {
            map.text("format", "influx");
            map.text("measurement", measurement);
        }
        access::write(map, &self.access);
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        self.access.endpoints(&self.address)
    }
}

impl Settings for HttpInput {
    fn read(http: Value, _: Owner) -> Result<Self, Fault> {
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

    fn write(&self, map: &mut FlowMap) {
        map.text("listen", &self.listen);
        self.path.iter().for_each(|path| map.text("path", path));
        push_format(map, self.format);
        access::push_secret(map, "token", self.token.as_deref());
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::Address(self.listen.clone())]
    }
}
