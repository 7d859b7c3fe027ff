//! `tributary compare`, where there are queries.

use std::time::Instant;

use tributary::{Catalog, Limits, PlaceError, PlanFile, Policy, ScenarioFile, Strategy, Workload};
use tributary_engine::internal;
use tributary_formats::comparison::Status;
use tributary_formats::{PlanComparison, PlanEntry};

use super::own_plan::{OwnPlan, check_names};
use super::{Flags, present, text};
use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::input::{self, name_of};
use crate::output::Outputs;
use crate::queries::choice::{Named, policy_file, usual_on};
use crate::queries::flags::Wishes;
use crate::summary::table;

/// The entry in which each query has the policy that its scenario gives it.
const AS_GIVEN: &str = "as-given";

struct Entrant {
    name: String,
    file: Option<String>,
    /// None leaves each query its own.
    policy: Option<Policy>,
    strategy: Strategy,
}

pub(super) fn run(
    flags: &Flags,
    file: ScenarioFile,
    (limits, outputs): (Limits, Outputs),
    console: &Console,
) -> Result<Verdict, Failure> {
    let trees = flags.tree_strategy.unwrap_or(usual_on(flags.lineup.search.device));
    let (mut entrants, catalog) = entrants(flags, trees, console)?;
    let wishes =
        Wishes { sink: flags.table.sink.as_deref(), policy: None, catalog: Some(&catalog) };
    let queries = flags.queries.queries(&file, console)?;
    let workload = flags.queries.workload(queries, file, wishes, console)?;
    if internal::policy_name(&workload) == "mixed" && flags.lineup.strategies.is_empty() {
        entrants.push(Entrant {
            name: AS_GIVEN.to_owned(),
            file: None,
            policy: None,
            strategy: trees,
        });
    }
    check_names(&flags.plan, entrants.iter().map(|entrant| &*entrant.name))?;

    // The files come first, so that one that cannot be read stops the command before any long work.
    let contest = Contest { workload: &workload, limits, flags, console };
    let own = flags.plan.iter().map(|plan| contest.judge(plan)).collect::<Result<Vec<_>, _>>()?;
    let comparison = PlanComparison {
        topology: name_of(&flags.topology),
        node_count: workload.topology().node_count(),
        query_count: workload.queries().len(),
        seed: flags.lineup.search.seed,
        limits,
        entries: entrants.into_iter().map(|entrant| contest.run(entrant)).chain(own).collect(),
    }
    .marked();

    let text = || summary(&comparison) + &text::closing(flags.report.as_deref(), "the plans drawn");
    present(&comparison, PlanComparison::write_report, text, (flags, outputs), console)?;
    Ok(Verdict::of(comparison.entries.iter().any(|entry| entry.status == Status::Valid)))
}

/// Those that were named, or else every policy and `optimal`; and then the policies from files.
fn entrants(
    flags: &Flags,
    trees: Strategy,
    console: &Console,
) -> Result<(Vec<Entrant>, Catalog), Failure> {
    let (mut catalog, mut named) = (Catalog::new(), flags.lineup.strategies.clone());
    if named.is_empty() {
        named.extend(catalog.policies().iter().cloned().map(Named::Policy));
        named.push(Named::Strategy(Strategy::Optimal));
    }
    let mut entrants: Vec<Entrant> = Vec::new();
    for named in named {
        let (policy, strategy) = named.for_queries(trees);
        let (name, policy) = (named.name().to_owned(), Some(policy));
        entrants.retain(|earlier| earlier.name != name);
        entrants.push(Entrant { name, file: None, policy, strategy });
    }
    for path in &flags.policy {
        let policy = policy_file(path, &mut catalog, console)?;
        let (name, file) = (policy.name().to_owned(), Some(name_of(path)));
        entrants.retain(|earlier| earlier.name != name);
        entrants.push(Entrant { name, file, policy: Some(policy), strategy: trees });
    }
    Ok((entrants, catalog))
}

/// What all entries share. Each plan is dropped once it has its entry, so one is in memory at a time.
struct Contest<'a> {
    workload: &'a Workload,
    limits: Limits,
    flags: &'a Flags,
    console: &'a Console,
}

impl Contest<'_> {
    fn run(&self, Entrant { name, file, policy, strategy }: Entrant) -> PlanEntry {
        self.console.step(&format!("running {name}"));
        let workload = policy.iter().fold(self.workload.clone(), Workload::under);
        let options = self.flags.lineup.options(strategy, self.console).limits(self.limits);
        let started = Instant::now();
        let mut entry = match workload.place(&options) {
            Ok(plan) => {
                let seconds = Some(started.elapsed().as_secs_f64());
                let drawn = self.flags.report.as_ref().map(|_| internal::view(&plan));
                let mut entry = PlanEntry::judged(&name, plan.report(), drawn);
                (entry.seconds, entry.notes) = (seconds, plan.warnings().to_vec());
                entry
            }
            Err(PlaceError::Refused(why)) => {
                PlanEntry::absent(&name, Status::Refused, Some(why.to_string()))
            }
            Err(error) => PlanEntry::absent(&name, Status::Skipped, Some(error.to_string())),
        };
        entry.file = file;
        entry
    }

    fn judge(&self, OwnPlan { name, file }: &OwnPlan) -> Result<PlanEntry, Failure> {
        let (origin, bytes) = input::read(file, self.console)?;
        let stored = PlanFile::parse(&origin, bytes)?;
        let mut entry = match self.workload.check(&stored, self.limits) {
            Ok(plan) => PlanEntry::judged(
                name,
                plan.report(),
                self.flags.report.as_ref().map(|_| internal::view(&plan)),
            ),
            Err(report) => PlanEntry::judged(name, &report, None),
        };
        if internal::completed(self.workload.queries(), &stored).1 < stored.queries().len() {
            entry.notes.push("it was made for other queries, and is judged on these".to_owned());
        }
        if stored.limits() != self.limits {
            entry.notes.push("it was made under other limits, and is judged by these".to_owned());
        }
        entry.file = Some(origin);
        Ok(entry)
    }
}

fn summary(comparison: &PlanComparison) -> String {
    let mut lines = vec![format!("{}: {}.", comparison.topology, comparison.setting())];
    let row = |entry: &PlanEntry| {
        let cell = |(text, is_best)| format!("{text}{}", if is_best { '*' } else { ' ' });
        let name =
            format!("{}{}", entry.name, if entry.status == Status::Valid { "" } else { " (!)" });
        Some([name].into_iter().chain(entry.cells()?.into_iter().map(cell)).collect())
    };
    let titles = PlanComparison::titles().map(|title| format!("{title} "));
    let header = ["plan".to_owned()].into_iter().chain(titles).collect();
    let rows: Vec<_> =
        [header].into_iter().chain(comparison.entries.iter().filter_map(row)).collect();
    if rows.len() > 1 {
        lines.push(
            "* marks the best. Headroom is how far rates can grow before a link fills, and"
                .to_owned(),
        );
        lines.push("\"survives\" the share of single failures that lose no result.\n".to_owned());
        lines.extend(table(&rows));
    }
    if comparison.entries.iter().all(|entry| entry.status != Status::Valid) {
        lines.push("\nNo plan is valid.".to_owned());
    }
    let remarks = comparison.entries.iter().flat_map(|entry| {
        let line = |remark| format!("\n  {} ({}): {remark}", entry.name, entry.status.words());
        entry.remarks().into_iter().map(line)
    });
    lines.extend(Some(remarks.collect::<String>()).filter(|remarks| !remarks.is_empty()));
    lines.join("\n") + "\n"
}
