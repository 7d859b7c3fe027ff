//! The command line.

mod client;
mod commands;
mod console;
mod examples;
mod failure;
mod flags;
mod input;
mod mesa;
mod output;
mod plan_files;
mod queries;
mod requirement_flags;
mod search_flags;
mod summary;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::console::Console;
use crate::failure::{Failure, Verdict};

/// It asks for huge pages, which spares a million-node run most of its page faults and TLB misses.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Places stream queries and aggregation trees across sensors, fog nodes and cloud servers.
#[derive(Parser)]
#[command(
    version,
    max_term_width = 100,
    after_help = "\
Try:
  tributary demo
  tributary generate --nodes 1000 --out nodes.csv
  tributary place nodes.csv --out tree.csv --out tree.svg
  tributary generate --shape fog --nodes 40 --out fog.yaml
  tributary place fog.yaml --strategy low-latency --explain --out plan.svg

Exit status: 0 done; 1 no valid placement, or a violation found; 2 bad usage or bad input."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Use this many threads [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "General")]
    threads: Option<u16>,
}

#[derive(Subcommand)]
enum Command {
    /// Make a synthetic node table or scenario
    Generate(commands::generate::Flags),
    /// Place queries on a topology, or without any build an aggregation tree
    Place(Box<commands::place::Flags>),
    /// Judge a plan or a tree: is it valid, and how good is it?
    Check(commands::check::Flags),
    /// Run every policy or strategy on a topology, and set the results side by side
    Compare(commands::compare::Flags),
    /// List the rules and the built-in policies, or print a policy's file
    Policies(commands::policies::Flags),
    /// Turn measured latencies into coordinates
    Embed(commands::embed::Flags),
    /// Mend a plan or a tree after changes to the network, moving little
    Repair(commands::repair::Flags),
    /// Write a plan as files for Prometheus, Flink, Kubernetes, systemd, or a template of your own
    Export(commands::export::Flags),
    /// Run the coordinator: a catalog of queries, a REST API and a web page
    Serve(commands::serve::Flags),
    /// Run a scenario's queries on this machine, with a worker process for each node
    Run(commands::run::Flags),
    /// Be one node of a coordinator's topology, and run the operators placed on it
    Worker(commands::worker::Flags),
    /// Make a coordinator's topology and queries match a file
    Apply(commands::apply::Flags),
    /// Say how a coordinator's queries stand, and why one is stuck
    Status(commands::status::Flags),
    /// Print a running query's results as they come
    Tail(commands::tail::Flags),
    /// Stop one of a coordinator's queries
    Stop(commands::stop::Flags),
    /// Copy a catalog to a file, also while its coordinator runs
    Backup(commands::backup::BackupFlags),
    /// Put a backup in a catalog's place, or move a catalog between a folder and PostgreSQL
    Restore(commands::backup::RestoreFlags),
    /// Sample a file or an MQTT topic, and print a schema for its rows
    Infer(commands::infer::Flags),
    /// Serve the ride-sharing example with its workers, to try it all in a browser
    Demo(commands::serve::DemoFlags),
    /// Measure Tributary on this machine
    #[command(subcommand)]
    Bench(commands::bench::Bench),
    /// Print a script that completes commands and flags in a shell
    Completions(commands::completions::Flags),
}

fn program() -> clap::Command {
    examples::add_to(Cli::command())
}

fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&program().get_matches()).unwrap_or_else(|error| error.exit());
    let console = Console::new();
    let outcome = run(cli, &console);
    console.finish();
    match outcome {
        Ok(Verdict::Valid) => ExitCode::SUCCESS,
        Ok(Verdict::Invalid) => ExitCode::from(1),
        Err(Failure(message)) => {
            console.say("error", &message);
            ExitCode::from(2)
        }
    }
}

fn run(cli: Cli, console: &Console) -> Result<Verdict, Failure> {
    if let Some(threads) = cli.threads {
        rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build_global()?;
    }
    match cli.command {
        Command::Generate(flags) => commands::generate::run(&flags, console),
        Command::Place(flags) => commands::place::run(&flags, console),
        Command::Check(flags) => commands::check::run(&flags, console),
        Command::Compare(flags) => commands::compare::run(&flags, console),
        Command::Policies(flags) => commands::policies::run(&flags, console),
        Command::Embed(flags) => commands::embed::run(&flags, console),
        Command::Repair(flags) => commands::repair::run(&flags, console),
        Command::Export(flags) => commands::export::run(&flags, console),
        Command::Serve(flags) => commands::serve::run(&flags, console),
        Command::Run(flags) => commands::run::run(&flags, console),
        Command::Worker(flags) => commands::worker::run(&flags, console),
        Command::Apply(flags) => commands::apply::run(&flags, console),
        Command::Status(flags) => commands::status::run(&flags, console),
        Command::Tail(flags) => commands::tail::run(&flags, console),
        Command::Stop(flags) => commands::stop::run(&flags, console),
        Command::Backup(flags) => commands::backup::backup(&flags, console),
        Command::Restore(flags) => commands::backup::restore(&flags, console),
        Command::Infer(flags) => commands::infer::run(&flags, console),
        Command::Demo(flags) => commands::serve::demo(&flags, console),
        Command::Bench(bench) => commands::bench::run(&bench, console),
        Command::Completions(flags) => commands::completions::run(&flags),
    }
}
