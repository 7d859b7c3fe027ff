//! `tributary bench paper`: the evaluation in section 4 of the NEMO-SGD paper.
//!
//! [`experiments`] measures, and [`results`] holds one record per run. [`figures`], [`markdown`]
//! and [`raw`] are made from those records alone, with a series for each strategy name in them.

mod ablation;
mod experiments;
pub(crate) mod figures;
mod instances;
mod markdown;
mod raw;
pub(crate) mod results;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::{Args, ValueEnum, value_parser};
use tributary::Strategy;
use tributary_model::MAX_NODES;
use tributary_model::wording::counted;

use self::results::{Experiment, Results};
use crate::commands::compare::lineup::LineupFlags;
use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::TableFlags;
use crate::output::Outputs;

#[derive(Args)]
pub(crate) struct Flags {
    /// Add every node table (.csv) in this folder to the quality experiment
    #[arg(long, value_name = "DIR")]
    instances: Option<PathBuf>,

    /// Repeat everything with this many seeds, counting up from --seed
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u16).range(1..=1000))]
    seeds: u16,

    /// The folder for the figures, the raw results and the summary
    #[arg(long, value_name = "DIR", default_value = "paper")]
    out: PathBuf,

    /// Run only these experiments
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    only: Vec<Experiment>,

    /// The size of the synthetic topologies in the quality and capacities experiments
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = node_count())]
    nodes: u32,

    /// The sizes in the scaling experiment
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_value = "1000,10000,100000,1000000", value_parser = node_count())]
    sizes: Vec<u32>,

    /// The skews in the capacities experiment: 0 is even, and the paper uses 1.4
    #[arg(
        long,
        value_name = "SIGMA,...",
        value_delimiter = ',',
        default_value = "0,0.5,1,1.4,2",
        allow_negative_numbers = true
    )]
    sigmas: Vec<f64>,

    /// Print every run as one JSON object, in place of the summary
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    lineup: LineupFlags,

    #[command(flatten)]
    table: TableFlags,
}

fn node_count() -> impl clap::builder::TypedValueParser<Value = u32> {
    value_parser!(u32).range(2..=MAX_NODES as i64)
}

impl Flags {
    fn runs(&self, experiment: Experiment) -> bool {
        let is_usual =
            experiment != Experiment::Ablation || self.lineup.includes(Strategy::NemoSgd);
        (self.only.is_empty() && is_usual) || self.only.contains(&experiment)
    }
}

type Writer = Box<dyn Fn(&Results, &mut dyn Write) -> io::Result<()>>;

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    // The paper leaves `optimal` out too: it cannot solve topologies of these sizes.
    let strategies = flags.lineup.prepare(&[Strategy::Optimal], console)?;
    let tables = flags.instances.as_deref().map(instances::list).transpose()?.unwrap_or_default();
    let instances = instances::read(&tables, &flags.table, console)?;
    let cases = experiments::cases(flags, instances)?;
    fs::create_dir_all(&flags.out)
        .map_err(|error| Failure(format!("cannot make {}: {error}", flags.out.display())))?;
    let files = files(flags);
    let paths: Vec<&Path> = files.iter().map(|(path, _)| path.as_path()).collect();
    let mut outputs = Outputs::check(
        &paths,
        &tables.iter().chain(&flags.table.rtt).map(PathBuf::as_path).collect::<Vec<_>>(),
    )?;

    let started = Instant::now();
    let first = flags.lineup.search.seed;
    let seeds: Vec<u64> = (0..flags.seeds).map(|nth| first.wrapping_add(nth.into())).collect();
    let runs = experiments::measure(&cases, &seeds, &strategies, &flags.lineup, console)?;
    let results = Results {
        arguments: std::env::args_os().skip(1).map(|it| it.to_string_lossy().into()).collect(),
        threads: rayon::current_num_threads(),
        seeds,
        seconds: started.elapsed().as_secs_f64(),
        runs,
    };
    for (path, write) in &files {
        outputs.stage(path, |out| write(&results, out))?;
    }
    outputs.commit()?;

    let text =
        if flags.json { serde_json::to_string(&results)? } else { summary(&results, &paths) };
    console.result(&text, false)?;
    Ok(Verdict::Valid)
}

/// Every file to write, and how.
fn files(flags: &Flags) -> Vec<(PathBuf, Writer)> {
    let mut files: Vec<(String, Writer)> = vec![
        ("summary.md".into(), Box::new(|it, out| out.write_all(markdown::summary(it).as_bytes()))),
        ("runs.csv".into(), Box::new(raw::write_csv)),
        ("runs.json".into(), Box::new(|it, out| Ok(serde_json::to_writer(out, it)?))),
    ];
    for &experiment in Experiment::value_variants().iter().filter(|&&it| flags.runs(it)) {
        let draw: Writer =
            Box::new(move |it, out| out.write_all(figures::draw(experiment, it)?.as_bytes()));
        files.push((format!("{}.svg", experiment.name()), draw));
    }
    files.into_iter().map(|(name, write)| (flags.out.join(name), write)).collect()
}

fn summary(results: &Results, paths: &[&Path]) -> String {
    let trees = results.runs.iter().filter(|run| run.entry.metrics.is_some()).count();
    let files: String = paths.iter().map(|path| format!("\n  {}", path.display())).collect();
    format!(
        "Placed and judged {} in {:.0} s, with {}. Wrote:{files}",
        counted(trees, "tree"),
        results.seconds,
        counted(results.seeds.len(), "seed")
    )
}
