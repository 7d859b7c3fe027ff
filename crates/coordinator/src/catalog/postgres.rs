//! The catalog in PostgreSQL: the election of a leader, and its fenced writes.

use std::error::Error as _;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;
use tokio_postgres::config::Host;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, IsolationLevel};
use tokio_postgres_rustls::MakeRustlsConnect;
use tributary_connectors::trust::{Trust, with_remedy};

use super::lease::SESSION_TIMEOUT;
use super::rows::{Key, Parameter, Table, Write};
use super::{APPLICATION_ID, Lease, Rows, VERSION, damaged, too_new};
use crate::error::{ApiError, Code, Result, bad_input, internal};

const PREFIX: &str = "tributary_";
/// For connecting, and for a try at the lock.
const PATIENCE: Duration = Duration::from_secs(3);
/// For all rows of one table.
const READING_TIME: Duration = Duration::from_secs(120);
/// The first keys of two advisory locks: the leader's, and that of the session in which it writes.
const LOCKS: [i32; 2] = [APPLICATION_ID, APPLICATION_ID + 1];
/// Their second key, so that each schema has a leader of its own.
const SCHEMA: &str = "(SELECT oid FROM pg_namespace WHERE nspname = current_schema())::int";
/// The classes of SQLSTATE that waiting does not cure: a login, a database, a schema, and rights or syntax.
const LASTING: [&str; 4] = ["28", "3D", "3F", "42"];

/// It has a thread of its own, so that a busy server does not cost the lease.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    runtime.expect("the system has a thread to spare")
});

/// A catalog in PostgreSQL, which several coordinators may share.
pub struct SharedCatalog {
    config: Config,
    tls: MakeRustlsConnect,
    /// In which it tries for the lock.
    session: Option<Client>,
}

/// The right to write to a shared catalog.
pub(crate) struct Leader {
    session: Client,
    pub(crate) lease: Lease,
}

impl SharedCatalog {
    /// From a URL as `psql` takes it. Without a password there, `PGPASSWORD` counts.
    pub fn at(url: &str) -> Result<Self> {
        let wrong = |cause: &dyn Display| {
            bad_input(format!(
                "{cause}; a catalog's URL looks like postgresql://USER@HOST:PORT/DATABASE"
            ))
        };
        if !Self::is_url(url) {
            return Err(wrong(&"a folder goes with --data"));
        }
        // The client library knows neither verify-full nor sslrootcert.
        let (address, parameters) = url.split_once('?').unwrap_or((url, ""));
        let mut parameters: Vec<&str> = parameters.split('&').filter(|it| !it.is_empty()).collect();
        let authority = parameters.iter().find_map(|it| it.strip_prefix("sslrootcert="));
        let authority = authority
            .map(|it| percent_encoding::percent_decode_str(it).decode_utf8_lossy().into_owned());
        let verifies = authority.is_some() || parameters.contains(&"sslmode=verify-full");
        if verifies && parameters.contains(&"sslmode=disable") {
            return Err(bad_input("sslrootcert is for TLS, which sslmode=disable turns off"));
        } else if verifies {
            parameters.retain(|it| !it.starts_with("sslrootcert=") && !it.starts_with("sslmode="));
            parameters.push("sslmode=require");
        }
        let mut config: Config = format!("{address}?{}", parameters.join("&"))
            .parse()
            .map_err(|it| wrong(&causes(&it)))?;
        if config.get_hosts().is_empty() {
            return Err(wrong(&"the URL names no host"));
        }
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        config.application_name("tributary").connect_timeout(PATIENCE);
        let trust = match authority.filter(|it| it != "system") {
            Some(file) => Trust::in_file(Path::new(&file)).map_err(bad_input)?,
            None if verifies => Trust::of_system(),
            None => Trust::default(),
        };
        let tls = MakeRustlsConnect::new(trust.config(verifies).map_err(bad_input)?);
        Ok(Self { config, tls, session: None })
    }

    /// Whether a text is meant for [`at`](Self::at).
    pub fn is_url(text: &str) -> bool {
        ["postgresql://", "postgres://"].iter().any(|scheme| text.starts_with(scheme))
    }

    async fn connect(&self) -> Result<Client> {
        let (client, connection) = self.in_time(self.config.connect(self.tls.clone())).await?;
        tokio::spawn(connection);
        Ok(client)
    }

    async fn in_time<T>(
        &self,
        work: impl Future<Output = std::result::Result<T, tokio_postgres::Error>>,
    ) -> Result<T> {
        let silent = |_| Code::Standby.because(format!("{self} does not answer"));
        tokio::time::timeout(PATIENCE, work).await.map_err(silent)?.map_err(|it| self.problem(&it))
    }

    /// Its code is `standby` if the trouble may pass.
    fn problem(&self, error: &tokio_postgres::Error) -> ApiError {
        let cause = causes(error);
        let is_lasting = match error.code() {
            Some(code) => LASTING.contains(&&code.code()[..2]),
            None => ["invalid configuration", "certificate", "does not support TLS"]
                .iter()
                .any(|it| cause.contains(it)),
        };
        let cause = with_remedy(cause).replace("ca: FILE", "sslrootcert=FILE");
        (if is_lasting { Code::BadInput } else { Code::Standby })
            .because(format!("cannot use {self}: {cause}"))
    }

    /// Takes the lead, unless another has it. No earlier leader can write once it returns.
    pub(crate) fn try_to_lead(&mut self) -> Result<Option<Leader>> {
        let _context = RUNTIME.enter();
        let session = match self.session.take().filter(|it| !it.is_closed()) {
            Some(session) => session,
            None => RUNTIME.block_on(self.lease_session())?,
        };
        let (since, lock) =
            (Instant::now(), format!("SELECT pg_try_advisory_lock({}, {SCHEMA})", LOCKS[0]));
        match RUNTIME.block_on(self.in_time(session.query_one(&lock, &[])))?.get(0) {
            Some(true) => {
                RUNTIME.block_on(self.take_over(Lease::keeping(session, since))).map(Some)
            }
            Some(false) => {
                self.session = Some(session);
                Ok(None)
            }
            None => Err(bad_input(format!(
                "cannot use {self}: its search path has no schema that this user may use"
            ))),
        }
    }

    async fn lease_session(&self) -> Result<Client> {
        let session = self.connect().await?;
        let setting = format!("SET idle_session_timeout = {}", SESSION_TIMEOUT.as_millis());
        match tokio::time::timeout(PATIENCE, session.batch_execute(&setting)).await {
            Ok(Err(it)) if it.code() == Some(&SqlState::UNDEFINED_OBJECT) => {
                Err(bad_input(format!("cannot use {self}: a catalog needs PostgreSQL 14 or later")))
            }
            // Any other trouble shows in the next statement.
            _ => Ok(session),
        }
    }

    async fn take_over(&self, mut lease: Lease) -> Result<Leader> {
        let (session, writing) = (self.connect().await?, LOCKS[1]);
        // A frozen leader may be in the middle of a transaction, and hold its locks for ever.
        let opening = format!(
            "SET idle_session_timeout = 0;
            SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
            SELECT pg_terminate_backend(pid) FROM pg_locks
                WHERE locktype = 'advisory' AND (classid::int, objid::int) = ({writing}, {SCHEMA})
                AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
            SELECT pg_advisory_lock({writing}, {SCHEMA})"
        );
        self.in_time(session.batch_execute(&opening)).await?;
        match self.in_time(version(&session)).await? {
            None => self.in_time(session.batch_execute(&schema())).await?,
            Some(newer) if newer > VERSION => return Err(too_new(self, newer)),
            Some(_) => {}
        }
        // By the clock too, so that it also grows when a catalog moves to another database.
        let raise = format!(
            "UPDATE {PREFIX}leader SET version = {VERSION},
            fence = GREATEST(fence + 1, (extract(epoch FROM now()) * 1000)::bigint) RETURNING fence"
        );
        lease.fence = self.in_time(session.query_one(&raise, &[])).await?.get::<_, i64>(0) as u64;
        Ok(Leader { session, lease })
    }

    /// All that the catalog holds at one moment. It needs no lead.
    pub(crate) fn read(&self) -> Result<Rows> {
        RUNTIME.block_on(async {
            let (mut session, mut all) = (self.connect().await?, Rows::default());
            match self.in_time(version(&session)).await? {
                None => return Ok(all),
                Some(newer) if newer > VERSION => return Err(too_new(self, newer)),
                Some(_) => {}
            }
            let transaction =
                session.build_transaction().isolation_level(IsolationLevel::RepeatableRead);
            let transaction = self.in_time(transaction.read_only(true).start()).await?;
            for table in Table::ALL {
                let select = format!("SELECT key, content, crc FROM {PREFIX}{}", table.name());
                let rows =
                    tokio::time::timeout(READING_TIME, transaction.query(&select, &[])).await;
                let rows = rows.map_err(|_| {
                    Code::Standby.because(format!("cannot use {self}: it does not answer"))
                })?;
                for row in rows.map_err(|it| self.problem(&it))? {
                    let key = if table.has_names() {
                        row.try_get(0).map(Key::Name)
                    } else {
                        row.try_get(0).map(Key::Number)
                    };
                    let cells = key.and_then(|key| Ok((key, row.try_get(1)?, row.try_get(2)?)));
                    let (key, content, checksum) =
                        cells.map_err(|it| damaged(self, causes(&it)))?;
                    all.add(table, key, content, checksum).map_err(|it| damaged(self, it))?;
                }
            }
            Ok(all)
        })
    }
}

/// Nothing if there is no catalog yet.
async fn version(session: &Client) -> std::result::Result<Option<i32>, tokio_postgres::Error> {
    match session.query_one(&format!("SELECT version FROM {PREFIX}leader"), &[]).await {
        Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => Ok(None),
        row => row?.try_get(0).map(Some),
    }
}

/// SQLite's tables, and one row for the version and the fence.
fn schema() -> String {
    let tables = include_str!("schema.sql").replace("BLOB", "bytea").replace("INTEGER", "bigint");
    let tables = ["TABLE ", "REFERENCES "]
        .iter()
        .fold(tables, |all, word| all.replace(word, &format!("{word}{PREFIX}")));
    format!(
        "{tables} CREATE TABLE {PREFIX}leader (version int NOT NULL, fence bigint NOT NULL);
        INSERT INTO {PREFIX}leader VALUES ({VERSION}, 0)"
    )
}

fn causes(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(said), _) => said.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Without the password.
impl Display for SharedCatalog {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = match &self.config.get_hosts()[0] {
            Host::Tcp(name) => name.clone(),
            #[cfg(unix)]
            Host::Unix(path) => path.display().to_string(),
        };
        let (port, database) =
            (self.config.get_ports().first().unwrap_or(&5432), self.config.get_dbname());
        write!(out, "the catalog at {host}:{port}/{}", database.unwrap_or_default())
    }
}

impl Leader {
    /// If it cannot tell whether the write is stored, it gives up the lead. The next leader reads what is true.
    pub(super) fn write(&mut self, writes: &[Write]) -> Result<()> {
        let Self { session, lease } = self;
        let mut may_be_stored = false;
        let work = async {
            let transaction = session.transaction().await?;
            let fenced =
                format!("SELECT FROM {PREFIX}leader WHERE fence = {} FOR SHARE", lease.fence);
            if transaction.query_typed(&fenced, &[]).await?.is_empty() {
                return Ok(false);
            }
            for write in writes {
                let (sql, parameters) = write.statement(PREFIX);
                transaction
                    .query_typed(&sql, &Vec::from_iter(parameters.iter().map(typed)))
                    .await?;
            }
            may_be_stored = true;
            transaction.commit().await.map(|()| true)
        };
        let outcome: std::result::Result<_, tokio_postgres::Error> = RUNTIME.block_on(async {
            tokio::select! {
                biased;
                () = lease.lost() => Ok(false),
                outcome = work => outcome,
            }
        });
        match outcome {
            Ok(true) => return Ok(()),
            Err(error)
                if error
                    .as_db_error()
                    .is_some_and(|it| it.parsed_severity() == Some(Severity::Error)) =>
            {
                return Err(internal(format!("PostgreSQL says: {}", causes(&error))));
            }
            _ => lease.give_up(),
        }
        Err(match may_be_stored {
            true => internal(
                "the catalog was lost during this write, which may or may not be stored; ask the next leader",
            ),
            false => Code::Standby
                .because("this coordinator has lost the lead, and nothing was stored; try again"),
        })
    }
}

fn typed<'a>(parameter: &'a Parameter) -> (&'a (dyn ToSql + Sync), Type) {
    match parameter {
        Parameter::Text(text) => (text, Type::TEXT),
        Parameter::Number(number) => (number, Type::INT8),
        Parameter::Bytes(bytes) => (bytes, Type::BYTEA),
    }
}
