//! `tributary check`.

use std::path::PathBuf;

use clap::Args;
use tributary::{Limits, check};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags};
use crate::{input, summary};

#[derive(Args)]
pub(crate) struct Flags {
    /// A node table, Consul's coordinates or a latency matrix, or - for standard input
    topology: PathBuf,

    /// The tree as CSV (node,parent,load), or a JSON plan, which brings its own flags along
    plan: PathBuf,

    /// Print the verdict as one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    table: TableFlags,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    input::at_most_one_dash(&[flags.table.inputs(&flags.topology), vec![&flags.plan]].concat())?;
    let plan = input::plan(&flags.plan, console)?;
    let stored = plan.options();
    let limits = flags.limits.over(stored.map_or(Limits::new(), |stored| stored.limits))?;
    let (table, sink) = input::node_table(&flags.topology, &flags.table, stored, console)?;
    let topology = table.topology();
    console.step("judging the tree");
    let (tree, report) = match plan.resolve(topology, sink) {
        Ok(tree) => {
            let report = check(topology, &tree, &limits);
            (Some(tree), report)
        }
        Err(report) => (None, report),
    };
    let text = match flags.json {
        true => {
            let more = serde_json::json!({"sink": topology.id(sink), "strategy": plan.strategy(), "limits": limits});
            summary::json(topology, tree.as_ref(), &report, more)
        }
        false => summary::text(topology, tree.as_ref(), &report),
    };
    console.result(&text, false)?;
    Ok(Verdict::of(report.is_valid()))
}
