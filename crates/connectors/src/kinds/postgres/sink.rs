//! Inserts rows into a table, each once.
//!
//! A transaction holds the rows and the position that they reach. Rows that come again, after a
//! restart of the sink or a commit whose answer was lost, lie at or before it and are skipped.
//! A revision deletes the rows of its windows in the transaction that inserts the new ones.

use std::collections::HashMap;
use std::error::Error as _;
use std::time::{Duration, Instant};

use serde_json::{Map, Value};
use tokio::runtime::Runtime;
use tokio_postgres::config::SslMode as Negotiation;
use tokio_postgres::{Client, Config, Statement, Transaction};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::statements::{COLUMN_TYPES, Statements};
use super::{Postgres, SslMode};
use crate::common::host_and_port;
use crate::kinds::{Groups, OpenSink, PATIENCE, Results, Server, Sink, SinkSetup};
use crate::rows::Speller;
use crate::system::{KeepGoing, Notices, STOPPED, Secret, trust_of};
use crate::{Error, Origin, Stored};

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
    /// As of the last transaction.
    stored: Stored,
}

struct Database {
    config: Config,
    tls: MakeRustlsConnect,
    statements: Statements,
    run: String,
    /// The start of the column `_run`.
    lineage: String,
    /// Whether it adds the columns that the table lacks. Else only those that revisions need.
    is_edited: bool,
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
        let tls = trust_of(access, setup.files, setup.folder())?.config(verifies).map_err(Error)?;
        let tls = MakeRustlsConnect::new(tls);
        let server = Server::new(format!("postgres {}", self.address), notices);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let (run, statements) = (setup.run_name(), Statements::new(self, setup)?);
        let lineage = format!("{}-{:016x}", setup.run.query, setup.lineage.unwrap_or(0));
        Ok(Box::new(TableWriter {
            database: Database { config, tls, statements, run, lineage, is_edited: false },
            stored: Stored::default(),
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
            let own = names.take(spellers.len()).zip(cells).collect::<Map<_, _>>();
            let more = &self.database.statements.columns[spellers.len()..];
            let more = more.iter().map(|name| match name.as_str() {
                "missing" => (name.clone(), missing.clone().into()),
                "_run" => (name.clone(), self.database.lineage_of(results).into()),
                _ => (name.clone(), results.positions.of(row).to_string().into()),
            });
            Value::Object(own.into_iter().chain(more).collect()).to_string()
        };
        (0..results.batch.num_rows()).map(row).collect()
    }
}

impl Sink for TableWriter {
    fn start(&mut self, _: bool, keep_going: KeepGoing) -> Result<(), Error> {
        let run = self.database.run.clone();
        self.stored_of(&run, keep_going).map(|stored| self.stored = stored.unwrap_or_default())
    }

    fn stored_of(&mut self, run: &str, keep_going: KeepGoing) -> Result<Option<Stored>, Error> {
        let mut stored = Stored::default();
        self.persist(keep_going, async |database, client| {
            database.stored(client, run).await.map(|it| stored = it)
        })?;
        Ok(Some(stored).filter(|it| !it.progress.is_empty()))
    }

    fn inherit(&mut self) {
        self.database.is_edited = true;
    }

    fn commit(&mut self) -> Result<Option<Stored>, Error> {
        Ok(Some(self.stored.clone()))
    }

    fn write(&mut self, results: &Results, keep_going: KeepGoing) -> Result<u64, Error> {
        let (rows, mut refused, mut stored) = (self.rows(results), Vec::new(), Stored::default());
        self.persist(keep_going, async |database, client| {
            database.insert(client, results, &rows, &mut refused).await?;
            database.stored(client, &database.run).await.map(|it| stored = it)
        })?;
        self.stored = stored;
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
        let Statements { columns, additions, add_counts, delete, tables, .. } = &self.statements;
        if !column_types(&transaction, &tables[1].0).await?.contains_key("rows") {
            transaction.batch_execute(add_counts).await?;
        }
        let types = column_types(&transaction, &tables[0].0).await?;
        for (name, addition) in columns.iter().zip(additions) {
            let is_for_revisions =
                delete.is_some() && ["_revision", "_run", "_window_end"].contains(&&**name);
            if !types.contains_key(name) && (self.is_edited || is_for_revisions) {
                transaction.batch_execute(addition).await?;
            }
        }
        self.prepare_insert(&transaction).await?;
        transaction.commit().await?;
        Ok(client)
    }

    /// For the table as it is now, since its owner may alter it during a run.
    async fn prepare_insert(&self, transaction: &Transaction<'_>) -> Outcome<Statement> {
        let types = column_types(transaction, &self.statements.tables[0].0).await?;
        transaction.prepare(&self.statements.insert(&types)).await
    }

    async fn stored(&self, client: &Client, run: &str) -> Outcome<Stored> {
        let (mut stored, mut counts) = (Stored::default(), [0_i64; 3]);
        for row in client.query(&self.statements.stored, &[&run]).await? {
            let (origin, position): (&str, &str) = (row.try_get(0)?, row.try_get(1)?);
            stored.progress.extend(origin_named(origin).zip(position.parse().ok()));
            for (count, column) in counts.iter_mut().zip(2..) {
                *count += row.try_get::<usize, i64>(column)?;
            }
        }
        [stored.rows, stored.incomplete_rows, stored.refused_rows] =
            counts.map(|it| it.max(0) as u64);
        Ok(stored)
    }

    fn lineage_of(&self, results: &Results) -> String {
        format!("{}-{}", self.lineage, results.origin.step)
    }

    /// One transaction. `refused` outlasts an attempt, since its commit may succeed without an answer.
    async fn insert(
        &self,
        client: &mut Client,
        results: &Results<'_>,
        rows: &[String],
        refused: &mut Vec<(usize, String)>,
    ) -> Outcome<()> {
        let Statements { lock, advance, delete, .. } = &self.statements;
        let origin = format!("{}-{:016x}", results.origin.step, results.origin.instance);
        let mut transaction = client.transaction().await?;
        transaction.batch_execute(OPENING).await?;
        let written: String =
            transaction.query_one(lock, &[&self.run, &origin]).await?.try_get(0)?;
        let written = written.parse().unwrap_or(u64::MAX);
        let (mut first, mut reached, mut deleted) = (0, written, 0);
        if let Some((delete, ends)) = delete.as_ref().zip(results.replaces) {
            let [from, to] = ends.map(|end| end.to_string());
            deleted = transaction.execute(delete, &[&self.lineage_of(results), &from, &to]).await?;
        } else if let Some(new) = (0..rows.len()).find(|&row| results.positions.of(row) > written) {
            (first, reached) = (new, results.positions.of(rows.len() - 1));
        } else {
            return transaction.rollback().await;
        }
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
        let failed = refused.iter().filter(|(row, _)| *row >= first).count() as i64;
        let taken = new.len() as i64 - failed;
        let incomplete = if results.missing.is_empty() { 0 } else { taken };
        let (reached, added) = (reached.to_string(), taken - deleted as i64);
        transaction
            .execute(advance, &[&self.run, &origin, &reached, &added, &incomplete, &failed])
            .await?;
        transaction.commit().await
    }
}

async fn column_types(
    transaction: &Transaction<'_>,
    table: &str,
) -> Outcome<HashMap<String, String>> {
    let columns = transaction.query(COLUMN_TYPES, &[&table]).await?;
    columns.iter().map(|it| Ok((it.try_get(0)?, it.try_get(1)?))).collect()
}

fn origin_named(name: &str) -> Option<Origin> {
    let (step, instance) = name.split_once('-')?;
    Some(Origin { step: step.parse().ok()?, instance: u64::from_str_radix(instance, 16).ok()? })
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
