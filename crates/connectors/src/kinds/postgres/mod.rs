//! `postgres`: a sink that inserts into a table.

#[cfg(feature = "run")]
mod sink;
#[cfg(feature = "run")]
mod statements;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use tributary_model::wording::quoted;
use tributary_text::Fault;
use tributary_text::document::{FlowMap, Keys, Value};

use crate::settings::access::{self, Access};
use crate::settings::address::server_url;
use crate::settings::{Endpoint, Owner, Settings};

/// A table in PostgreSQL.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Postgres {
    /// `HOST:PORT`.
    pub address: String,
    /// If absent, it has the user's name.
    pub database: Option<String>,
    /// If absent, the server's search path tells.
    pub schema: Option<String>,
    /// Its name, exactly.
    pub table: String,
    /// Whether to use TLS.
    pub ssl_mode: SslMode,
    /// It has a user.
    pub access: Access,
}

/// PostgreSQL's `sslmode`. With a `ca`, any certificate that is shown is verified.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SslMode {
    /// No TLS.
    Disable,
    /// TLS if the server has it.
    #[default]
    Prefer,
    /// TLS, with any certificate.
    Require,
    /// TLS, with a trusted certificate for the host.
    VerifyFull,
}

const KEYS: Keys<8> = [
    &["url"],
    &["table"],
    &["schema"],
    &["user", "username"],
    &["password"],
    &["ca"],
    &["cert"],
    &["key"],
];
const MODES: [(&str, SslMode); 4] = [
    ("disable", SslMode::Disable),
    ("prefer", SslMode::Prefer),
    ("require", SslMode::Require),
    ("verify-full", SslMode::VerifyFull),
];
const PORT: u16 = 5432;

impl Settings for Postgres {
    /// Without a `table`, it has the sink's name.
    fn read(postgres: Value, owner: Owner) -> Result<Self, Fault> {
        let [url, table, schema, user, password, ca, cert, key] =
            postgres.record_or_first("postgres", &KEYS)?;
        let given = postgres.needs(url, "postgres", "url")?;
        let (url, address) = server_url(given, &[("postgresql", PORT), ("postgres", PORT)])?;
        let mut access = access::read([user, password, None, ca, cert, key])?;
        let in_url = decoded(url.username());
        if access.user.is_some() == in_url.is_some() {
            let cause = "postgres needs one user, as in postgresql://USER@HOST/DATABASE";
            return Err(given.fault(cause));
        }
        access.user = access.user.or(in_url);
        let mut ssl_mode = if ca.is_some() { SslMode::VerifyFull } else { SslMode::Prefer };
        for (name, value) in url.query_pairs() {
            let mode = MODES.iter().find(|mode| name == "sslmode" && mode.0 == value);
            ssl_mode = mode.map(|mode| mode.1).ok_or_else(|| {
                let only = "sslmode, which is disable, prefer, require or verify-full";
                let name = quoted(&name);
                given.fault(format!("this url's {name} is not supported; it takes only {only}"))
            })?;
        }
        if let Some(file) = ca.or(cert).filter(|_| ssl_mode == SslMode::Disable) {
            return Err(file.fault("a certificate is for TLS, which sslmode=disable turns off"));
        }
        if ca.is_some() && ssl_mode == SslMode::Prefer {
            ssl_mode = SslMode::Require;
        }
        let table = table.map_or(Ok(owner.name), |it| it.text("a table"))?;
        let (schema, table) = match (schema, qualified(table)) {
            (None, Some((schema, table))) => (Some(schema), table),
            _ => (schema.map(|it| it.text("a schema")).transpose()?, table),
        };
        let (database, schema) =
            (decoded(url.path().trim_start_matches('/')), schema.map(str::to_owned));
        Ok(Postgres { address, database, schema, table: table.to_owned(), ssl_mode, access })
    }

    fn write(&self, map: &mut FlowMap) {
        let Postgres { address, database, schema, table, ssl_mode, access } = self;
        let database =
            utf8_percent_encode(database.as_deref().unwrap_or_default(), NON_ALPHANUMERIC);
        let mode = MODES.iter().find(|mode| mode.1 == *ssl_mode).map_or("", |mode| mode.0);
        map.text("url", &format!("postgresql://{address}/{database}?sslmode={mode}"));
        schema.iter().for_each(|schema| map.text("schema", schema));
        map.text("table", table);
        access::write(map, access);
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        self.access.endpoints(&self.address)
    }
}

/// The two plain names in `schema.table`. Any other text is one name.
fn qualified(name: &str) -> Option<(&str, &str)> {
    let is_plain =
        |it: &str| !it.is_empty() && it.chars().all(|it| it.is_alphanumeric() || it == '_');
    name.split_once('.').filter(|(schema, table)| is_plain(schema) && is_plain(table))
}

/// A part of a URL without its escapes, unless it is empty.
fn decoded(part: &str) -> Option<String> {
    Some(percent_decode_str(part).decode_utf8_lossy().into_owned()).filter(|it| !it.is_empty())
}
