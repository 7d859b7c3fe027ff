//! The flags that give queries, and how they meet those of a scenario and of a stored plan.

use std::path::Path;

use clap::Args;
use tributary::{Catalog, PlanFile, Policy, Query, ScenarioFile, Workload};
use tributary_engine::{Problem, Stored};
use tributary_formats::Contents;

use crate::console::Console;
use crate::failure::Failure;
use crate::flags::set;
use crate::input;

#[derive(Args)]
#[command(next_help_heading = "Queries")]
pub(crate) struct QueryFlags {
    /// A query in place of the scenario's, or @FILE for those of a file; may be repeated
    #[arg(long, value_name = "SQL|@FILE", allow_hyphen_values = true)]
    pub(crate) query: Vec<String>,

    /// Run every step of a kind, or one step, on a node or a tier: join=n3, 2=tier:fog; may be repeated
    #[arg(long, value_name = "STEP=PLACE", value_parser = pin)]
    pin: Vec<(String, String)>,

    /// The share of rows that each filter passes, from 0 to 1 [default: 0.5]
    #[arg(long, value_name = "SHARE", value_parser = selectivity, allow_negative_numbers = true)]
    selectivity: Option<f64>,

    /// Leave the scenario's queries out, and work on the plain aggregation tree
    #[arg(long, conflicts_with_all = ["query", "pin", "selectivity"])]
    no_query: bool,
}

/// What other flags say about all queries.
#[derive(Clone, Copy, Default)]
pub(crate) struct Overrides<'a> {
    /// `--sink`.
    pub(crate) sink: Option<&'a str>,
    /// The policy of all queries.
    pub(crate) policy: Option<&'a Policy>,
    /// The policies that queries may name, if more than the built-in ones.
    pub(crate) catalog: Option<&'a Catalog>,
}

fn pin(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').map(|(steps, place)| (steps.trim(), place.trim())) {
        None | Some(("", _) | (_, "")) => Err("write STEP=PLACE, as in join=n3 or filter=tier:fog"),
        Some((steps, place)) => Ok((steps.to_owned(), place.to_owned())),
    }
}

fn selectivity(text: &str) -> Result<f64, &'static str> {
    let share = crate::flags::share(text).ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or("write a share from 0 to 1, as 0.1 or 10%")
}

/// The error for something that only queries have a use for.
pub(crate) fn needs_a_query(what: &str) -> Failure {
    Failure(format!(
        "{what} needs a query; give one with --query \"SELECT ...\" or in the scenario, on the scenario's streams or those of --streams FILE"
    ))
}

/// Refuses the first of some flags that is given, where there is no query.
pub(crate) fn refuse_for_a_tree<const N: usize>(flags: [(&str, bool); N]) -> Result<(), Failure> {
    flags
        .into_iter()
        .find(|&(_, is_given)| is_given)
        .map_or(Ok(()), |(flag, _)| Err(needs_a_query(flag)))
}

/// The queries of each `--query`.
pub(crate) fn given(flags: &[String], console: &Console) -> Result<Vec<Query>, Failure> {
    let mut queries = Vec::new();
    for (query, number) in flags.iter().zip(1..) {
        let (name, bytes) = match query.strip_prefix('@') {
            Some(path) => input::read_short(Path::new(path), console)?,
            None if !query.contains(' ') && Path::new(query).is_file() => {
                return Err(Failure(format!(
                    "to read queries from a file, write --query @{query}"
                )));
            }
            None if flags.len() == 1 => ("--query".to_owned(), query.clone().into()),
            None => (format!("--query number {number}"), query.clone().into()),
        };
        queries.extend(Query::script(&name, bytes)?);
    }
    Ok(queries)
}

impl QueryFlags {
    /// The files that queries are read from.
    pub(crate) fn inputs(&self) -> Vec<&Path> {
        self.query.iter().filter_map(|query| query.strip_prefix('@')).map(Path::new).collect()
    }

    /// Reads a plan of either kind.
    pub(crate) fn read_plan(&self, path: &Path, console: &Console) -> Result<Stored, Failure> {
        let (name, bytes) = input::read(path, console)?;
        let plan = Stored::parse(&name, bytes, !self.query.is_empty())?;
        match plan {
            Stored::Plan(_) if self.no_query => {
                Err(Failure(format!("{name} is a plan for queries; drop --no-query")))
            }
            Stored::Tree(_) if !self.query.is_empty() => Err(Failure(format!(
                "{name} is an aggregation tree, which has no query; drop --query"
            ))),
            plan => Ok(plan),
        }
    }

    /// Whether there are queries to place on this scenario.
    pub(crate) fn has_queries(&self, file: &ScenarioFile) -> bool {
        !self.no_query && (!self.query.is_empty() || !Contents::of(file).queries.is_empty())
    }

    /// The plain aggregation tree. It leads to `sink`, or else to where the stored tree did.
    pub(crate) fn tree(
        &self,
        file: ScenarioFile,
        sink: Option<&str>,
        stored: Option<&Stored>,
    ) -> Result<Problem, Failure> {
        refuse_for_a_tree([
            ("--pin", !self.pin.is_empty()),
            ("--selectivity", self.selectivity.is_some()),
        ])?;
        let sink =
            file.sink(sink.or(stored.and_then(Stored::options).map(|it| it.sink.as_str())))?;
        Ok(Problem { workload: Workload::new(file), sink: Some(sink) })
    }

    /// The queries of `--query`, or else the scenario's.
    pub(crate) fn queries(
        &self,
        file: &ScenarioFile,
        console: &Console,
    ) -> Result<Vec<Query>, Failure> {
        if self.query.is_empty() { Ok(Query::all_in(file)) } else { given(&self.query, console) }
    }

    /// The problem that a file is judged on. A plan brings its own queries, unless it has none or
    /// the flags give others.
    pub(crate) fn problem_of(
        &self,
        stored: &Stored,
        file: ScenarioFile,
        sink: Option<&str>,
        console: &Console,
    ) -> Result<Problem, Failure> {
        let Some(plan) = stored.plan() else { return self.tree(file, sink, Some(stored)) };
        let mut queries = plan.queries();
        if queries.is_empty() || !self.query.is_empty() {
            queries = tributary_engine::completed(self.queries(&file, console)?, plan).0;
        }
        if queries.is_empty() {
            return Err(needs_a_query("a plan with such operators"));
        }
        self.problem(queries, file, Overrides { sink, ..Overrides::default() }, console)
    }

    /// The queries for `place --from`: as for `place`, with what the old plan says of them. But if
    /// the plan has none of the scenario's, it was not made for those, and keeps its own.
    pub(crate) fn queries_since(
        &self,
        old: &PlanFile,
        file: &ScenarioFile,
        console: &Console,
    ) -> Result<Vec<Query>, Failure> {
        let ((queries, shared), stored) =
            (tributary_engine::completed(self.queries(file, console)?, old), old.queries());
        if shared > 0 || !self.query.is_empty() || stored.is_empty() {
            return Ok(queries);
        }
        if !queries.is_empty() {
            console.say(
                "note",
                "the old plan has none of the scenario's queries, so it keeps its own",
            );
        }
        Ok(stored)
    }

    /// Compiles queries under these flags, and says what their rates assume.
    pub(crate) fn problem(
        &self,
        queries: Vec<Query>,
        file: ScenarioFile,
        Overrides { sink, policy, catalog }: Overrides,
        console: &Console,
    ) -> Result<Problem, Failure> {
        console.step("reading the queries");
        let amend = |query: Query| {
            let query = set(query, self.selectivity, Query::selectivity);
            set(set(query, sink, Query::sink), policy, Query::policy)
        };
        let queries: Vec<Query> = queries.into_iter().map(amend).collect();
        let catalog = catalog.cloned().unwrap_or_default();
        let mut problem = Problem::from(Workload::new(file).with_queries(&queries, &catalog)?);
        for (steps, place) in &self.pin {
            problem = problem.pinned(steps, place)?;
        }
        problem.workload.notes().iter().take(10).for_each(|note| console.say("note", note));
        Ok(problem)
    }
}
