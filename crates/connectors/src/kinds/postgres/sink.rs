//! Inserts rows into a table, each once.
//!
//! A transaction holds the rows and the position that they reach. Rows that come again, after a
//! restart of the sink or a commit whose answer was lost, lie at or before it and are skipped.

use std::error::Error as _;
use std::time::{Duration, Instant};

use serde_json::{Map, Value};
use tokio::runtime::Runtime;
use tokio_postgres::config::SslMode as Negotiation;
use tokio_postgres::{Client, Config, Statement, Transaction};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::statements::{COLUMN_TYPES, Statements};
use super::{Postgres, SslMode};
use crate::Error;
use crate::common::host_and_port;
use crate::kinds::{Groups, OpenSink, PATIENCE, Results, Server, Sink, SinkSetup};
use crate::rows::Speller;
use crate::system::{KeepGoing, Notices, STOPPED, Secret, Tls};

const CONNECT_TIME: Duration = Duration::from_secs(5);
/// After this long, the user is told that the server is frozen or waits for a lock. The sink waits on.
const SILENCE: Duration = Duration::from_secs(10);
/// After so long without an acknowledgement, the system gives a connection up.
const DEAD_AFTER: Duration = Duration::from_secs(30);
/// A frozen sink must not keep its successor locked out, and no row may be refused only at the commit.
const OPENING: &str =
    "SET LOCAL idle_in_transaction_session_timeout = '30s'; SET CONSTRAINTS ALL IMMEDIATE";
/// Sinks that start together would both create a table. The number is "tributar" in ASCII.
const CREATION_LOCK: &str = "SELECT pg_advisory_xact_lock(8390883584056189298)";

/// Classes of SQLSTATE. Data, constraints, a view's check, a trigger's exception, and sizes:
const OF_A_ROW: [&str; 5] = ["22", "23", "44", "P0", "54"];
/// The connection, a standby, a rollback, resources, locks, a shutdown, and the system:
const PASSING: [&str; 7] = ["08", "25", "40", "53", "55", "57", "58"];

type Outcome<T> = Result<T, tokio_postgres::Error>;

struct TableWriter {
    database: Database,
    /// None before the start and after an error.
    client: Option<Client>,
    runtime: Runtime,
    server: Server,
}

struct Database {
    config: Config,
    tls: MakeRustlsConnect,
    statements: Statements,
    run: String,
}

impl OpenSink for Postgres {
    fn open(&self, setup: &SinkSetup, notices: Notices) -> Result<Box<dyn Sink>, Error> {
        let ((host, port), access) = (host_and_port(&self.address)?, &self.access);
        let mut config = Config::new();
        let user = access.user.as_deref().unwrap_or_default();
        config.host(host).port(port).user(user).application_name("tributary");
        config.connect_timeout(CONNECT_TIME).keepalives_idle(SILENCE).tcp_user_timeout(DEAD_AFTER);
        config.ssl_mode(match self.ssl_mode {
            SslMode::Disable => Negotiation::Disable,
            SslMode::Prefer => Negotiation::Prefer,
            SslMode::Require | SslMode::VerifyFull => Negotiation::Require,
        });
        self.database.iter().for_each(|name| _ = config.dbname(name));
        Secret::named(access.password.as_deref(), setup.files)?
            .inspect(|it| _ = config.password(it.reveal()));
        let verifies = self.ssl_mode == SslMode::VerifyFull || access.ca.is_some();
        let tls = Tls::new(access, setup.files, setup.folder())?.config(verifies)?;
        let tls = MakeRustlsConnect::new(tls);
        let server = Server::new(format!("postgres {}", self.address), notices);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let run = format!("{}-{:016x}", setup.run.query, setup.run.nonce);
        Ok(Box::new(TableWriter {
            database: Database { config, tls, statements: Statements::new(self, setup)?, run },
            client: None,
            runtime: runtime.map_err(|cause| server.error(&cause.to_string()))?,
            server,
        }))
    }
}

impl TableWriter {
    /// Does some work on a connection, again and again until the server has answered.
    fn persist(
        &mut self,
        keep_going: KeepGoing,
        mut work: impl AsyncFnMut(&Database, &mut Client) -> Outcome<()>,
    ) -> Result<(), Error> {
        loop {
            self.server.wait(keep_going)?;
            let (database, client, server) = (&self.database, self.client.take(), &mut self.server);
            let attempt = async {
                let mut client = match client {
                    Some(client) => client,
                    None => database.connect().await?,
                };
                work(database, &mut client).await.map(|()| client)
            };
            let outcome = self.runtime.block_on(async {
                let (mut attempt, started) = (std::pin::pin!(attempt), Instant::now());
                while keep_going() {
                    match tokio::time::timeout(PATIENCE, &mut attempt).await {
                        Ok(outcome) => return Some(outcome),
                        Err(_) if started.elapsed() > SILENCE => {
                            server.is_down("it does not answer", "")
                        }
                        Err(_) => {}
                    }
                }
                None
            });
            match outcome.ok_or_else(|| self.server.error(STOPPED))? {
                Ok(client) => {
                    self.client = Some(client);
                    self.server.has_answered();
                    return Ok(());
                }
                Err(error) if is_passing(&error) => self.server.is_down(&explained(&error), ""),
                Err(error) => return Err(self.server.error(&explained(&error))),
            }
        }
    }

    /// Each as a JSON object of text, which the server reads as its columns' types.
    fn rows(&self, results: &Results) -> Vec<String> {
        let spellers: Vec<_> = results.batch.columns().iter().map(Speller::new).collect();
        let missing = (!results.missing.is_empty()).then(|| results.missing.join(";"));
        let mut scratch = String::new();
        let row = |row| {
            let cells = spellers.iter().map(|it| Value::from(it.get(row, &mut scratch)));
            let names = self.database.statements.columns.iter().cloned();
            Value::Object(names.zip(cells.chain([missing.clone().into()])).collect::<Map<_, _>>())
                .to_string()
        };
        (0..results.batch.num_rows()).map(row).collect()
    }
}

impl Sink for TableWriter {
    fn start(&mut self, _: bool, keep_going: KeepGoing) -> Result<(), Error> {
        self.persist(keep_going, async |_, _| Ok(()))
    }

    fn write(&mut self, results: &Results, keep_going: KeepGoing) -> Result<u64, Error> {
        let (rows, mut refused) = (self.rows(results), Vec::new());
        self.persist(keep_going, async |database, client| {
            database.insert(client, results, &rows, &mut refused).await
        })?;
        refused.iter().for_each(|(row, cause)| self.server.refuses(&rows[*row], cause));
        Ok(refused.len() as u64)
    }
}

impl Database {
    /// It makes the tables that are not there, and has the server check the statements.
    async fn connect(&self) -> Outcome<Client> {
        let (mut client, connection) = self.config.connect(self.tls.clone()).await?;
        tokio::spawn(connection);
        let transaction = client.transaction().await?;
        transaction.batch_execute(&format!("{OPENING}; {CREATION_LOCK}")).await?;
        for (name, creation) in &self.statements.tables {
            // `IF NOT EXISTS` would need the right to create a table that is there.
            if transaction.query_one("SELECT to_regclass($1) IS NULL", &[name]).await?.try_get(0)? {
                transaction.batch_execute(creation).await?;
            }
        }
        self.prepare_insert(&transaction).await?;
        transaction.commit().await?;
        Ok(client)
    }

    /// For the table as it is now, since its owner may alter it during a run.
    async fn prepare_insert(&self, transaction: &Transaction<'_>) -> Outcome<Statement> {
        let columns = transaction.query(COLUMN_TYPES, &[&self.statements.tables[0].0]).await?;
        let types = columns.iter().map(|it| Ok((it.try_get(0)?, it.try_get(1)?)));
        transaction.prepare(&self.statements.insert(&types.collect::<Outcome<_>>()?)).await
    }

    /// One transaction. `refused` outlasts an attempt, since its commit may succeed without an answer.
    async fn insert(
        &self,
        client: &mut Client,
        results: &Results<'_>,
        rows: &[String],
        refused: &mut Vec<(usize, String)>,
    ) -> Outcome<()> {
        let Statements { lock, advance, .. } = &self.statements;
        let origin = format!("{}-{:016x}", results.origin.step, results.origin.instance);
        let mut transaction = client.transaction().await?;
        transaction.batch_execute(OPENING).await?;
        let written: String =
            transaction.query_one(lock, &[&self.run, &origin]).await?.try_get(0)?;
        let written = written.parse().unwrap_or(u64::MAX);
        let Some(first) = (0..rows.len()).find(|&row| results.positions.of(row) > written) else {
            return transaction.rollback().await;
        };
        refused.retain(|(row, _)| *row < first);
        let (new, insert) = (&rows[first..], self.prepare_insert(&transaction).await?);
        let mut groups = Groups::of(new);
        while let Some(group) = groups.next() {
            let savepoint = transaction.transaction().await?;
            match savepoint.execute(&insert, &[&format!("[{}]", new[group].join(","))]).await {
                Ok(_) => {
                    savepoint.commit().await?;
                    groups.was_taken();
                }
                Err(error) if is_of_class(&error, &OF_A_ROW) => {
                    savepoint.rollback().await?;
                    refused
                        .extend(groups.was_refused().map(|row| (first + row, explained(&error))));
                }
                Err(error) => return Err(error),
            }
        }
        let reached = results.positions.of(rows.len() - 1).to_string();
        transaction.execute(advance, &[&self.run, &origin, &reached]).await?;
        transaction.commit().await
    }
}

fn is_of_class(error: &tokio_postgres::Error, classes: &[&str]) -> bool {
    error.code().is_some_and(|state| classes.iter().any(|class| state.code().starts_with(class)))
}

/// Any other error is one of the settings or the rights, which waiting does not mend.
fn is_passing(error: &tokio_postgres::Error) -> bool {
    match error.code() {
        Some(_) => is_of_class(error, &PASSING),
        None => !explained(error).contains("password missing"),
    }
}

fn explained(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(said), _) => match said.hint() {
            Some(hint) => format!("{} ({hint})", said.message()),
            None => said.message().to_owned(),
        },
        (None, Some(cause)) if cause.to_string() == "password missing" => {
            "password missing; give password: {secret: NAME}".into()
        }
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
