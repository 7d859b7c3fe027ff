//! `tributary bench devices`: does the GPU agree with the CPU, and which is faster?

use std::time::Instant;

use clap::Args;
use serde::Serialize;
use tributary::{Generator, Limits, NemoSgdSettings, NodeId, Regime, check};
use tributary_gpu::Gpu;
use tributary_model::Request;
use tributary_model::wording::count;
use tributary_trees::TreeProblem;
use tributary_trees::strategies::nemo_sgd::{self, Backend, Cpu};

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::one_of;
use crate::summary::{milliseconds, table};

/// A virtual aggregator agrees when the other device has one within this distance. The topologies
/// span 100 ms.
const SAME_PLACE_MS: f32 = 0.05;
/// The share of virtual aggregators that must agree. Rounding at a tie changes a few groups.
const AGREEING: f64 = 0.9;
/// The GPU's mean delta may be this many times the CPU's, plus [`SAME_PLACE_MS`]. Seeds differ by
/// as much.
const WORSE: f64 = 1.5;

#[derive(Args)]
pub(crate) struct Flags {
    /// The sizes to run
    #[arg(
        long,
        value_name = "N,...",
        value_delimiter = ',',
        default_value = "1000,10000,100000,1000000"
    )]
    sizes: Vec<usize>,

    /// The regime of the generated topologies
    #[arg(long, default_value_t, value_parser = one_of(Regime::ALL, Regime::name))]
    regime: Regime,

    /// Time each device this often and report the median
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=100))]
    repeat: u16,

    /// Seed of the topologies and of the placements
    #[arg(long, default_value_t)]
    seed: u64,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Comparison<'a> {
    gpu: &'a str,
    hardware: bool,
    open_seconds: f64,
    cpu_threads: usize,
    regime: &'static str,
    sizes: Vec<Row>,
    agree: bool,
}

#[derive(Serialize)]
struct Row {
    nodes: usize,
    cpu: Run,
    gpu: Run,
    /// The share of the first level's virtual aggregators that both devices put in the same place.
    same_positions: f64,
    agree: bool,
}

#[derive(Serialize)]
struct Run {
    seconds: f64,
    /// Whether the device built a valid tree itself, without the fallback to packing.
    valid: bool,
    mean_delta_ms: f64,
    p90_delta_ms: f64,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    crate::mesa::restart_quietly();
    let started = Instant::now();
    let gpu = Gpu::open().map_err(Failure)?;
    let open_seconds = started.elapsed().as_secs_f64();
    let rows = flags.sizes.iter().map(|&nodes| compare(nodes, &gpu, flags, console));
    let rows = rows.collect::<Result<Vec<Row>, Failure>>()?;
    let comparison = Comparison {
        gpu: gpu.name(),
        hardware: gpu.is_hardware(),
        open_seconds,
        cpu_threads: rayon::current_num_threads(),
        regime: flags.regime.name(),
        agree: rows.iter().all(|row| row.agree),
        sizes: rows,
    };
    let text = if flags.json { serde_json::to_string(&comparison)? } else { as_text(&comparison) };
    console.result(&text, false)?;
    Ok(Verdict::of(comparison.agree))
}

fn as_text(comparison: &Comparison) -> String {
    let Comparison { gpu, open_seconds, cpu_threads, .. } = comparison;
    let table = as_table(&comparison.sizes).join("\n");
    let caveat = match comparison.hardware {
        true => "",
        false => "This adapter is software on the CPU: its times say nothing about a GPU.\n",
    };
    let verdict = if comparison.agree { "agree" } else { "DISAGREE" };
    format!(
        "GPU: {gpu}, opened in {open_seconds:.2} s. CPU: {cpu_threads} threads.\n\n{table}\n\n\
         Times run from a topology in memory to a tree in memory, upload and read-back included.\n\
         {caveat}The devices {verdict}."
    )
}

fn as_table(rows: &[Row]) -> Vec<String> {
    let header = [
        "nodes",
        "CPU s",
        "GPU s",
        "CPU/GPU",
        "CPU p90 delta",
        "GPU p90 delta",
        "same positions",
        "agree",
    ];
    let cells = |row: &Row| {
        vec![
            count(row.nodes),
            format!("{:.3}", row.cpu.seconds),
            format!("{:.3}", row.gpu.seconds),
            format!("{:.2}", row.cpu.seconds / row.gpu.seconds),
            milliseconds(row.cpu.p90_delta_ms),
            milliseconds(row.gpu.p90_delta_ms),
            format!("{:.1}%", 100.0 * row.same_positions),
            if row.agree { "yes" } else { "NO" }.to_owned(),
        ]
    };
    table(
        &[header.map(String::from).to_vec()]
            .into_iter()
            .chain(rows.iter().map(cells))
            .collect::<Vec<_>>(),
    )
}

fn compare(nodes: usize, gpu: &Gpu, flags: &Flags, console: &Console) -> Result<Row, Failure> {
    let topology = Generator::new(nodes).regime(flags.regime).seed(flags.seed).build()?;
    let sink = topology.find("sink").unwrap_or(NodeId::new(0));
    let progress =
        |step: &dyn std::fmt::Display| console.step(&format!("{} nodes: {step}", count(nodes)));
    let request = Request {
        topology: &topology,
        sink,
        limits: Limits::new(),
        seed: flags.seed,
        progress: &progress,
    };
    // This comes first, so that drivers that compile on first use have done so before the clock runs.
    let same_positions = same_positions(&request, gpu).map_err(Failure)?;
    let (cpu, gpu) = (time(&request, &Cpu, flags.repeat)?, time(&request, gpu, flags.repeat)?);
    let agree = cpu.valid
        && gpu.valid
        && same_positions >= AGREEING
        && gpu.mean_delta_ms <= WORSE * cpu.mean_delta_ms + f64::from(SAME_PLACE_MS);
    Ok(Row { nodes, cpu, gpu, same_positions, agree })
}

fn same_positions(request: &Request, gpu: &Gpu) -> Result<f64, String> {
    let problem = TreeProblem::new(request.topology, request.sink);
    let trial = nemo_sgd::portfolio(&NemoSgdSettings::new().trials(1), &problem, request.seed);
    let positions = |backend: &dyn Backend| -> Result<Vec<f32>, String> {
        Ok(backend
            .run(&problem, &trial, request.progress)?
            .into_iter()
            .flat_map(|outcome| outcome.first_positions)
            .collect())
    };
    let (on_cpu, on_gpu) = (positions(&Cpu)?, positions(gpu)?);
    let matched = |a: &&[f32]| {
        on_gpu.chunks_exact(2).any(|b| (a[0] - b[0]).hypot(a[1] - b[1]) <= SAME_PLACE_MS)
    };
    Ok(match on_cpu.len().max(on_gpu.len()) / 2 {
        0 => 1.0,
        groups => on_cpu.chunks_exact(2).filter(matched).count() as f64 / groups as f64,
    })
}

fn time(request: &Request, backend: &dyn Backend, repeat: u16) -> Result<Run, Failure> {
    let once = |_| {
        let started = Instant::now();
        let placed = nemo_sgd::place(request, &NemoSgdSettings::new(), backend)?;
        let seconds = started.elapsed().as_secs_f64();
        let report = check(request.topology, &placed.tree, &request.limits);
        let (mean_delta_ms, p90_delta_ms) = report
            .metrics()
            .map_or((f64::NAN, f64::NAN), |metrics| (metrics.delta_ms.mean, metrics.delta_ms.p90));
        let valid = report.is_valid() && placed.warnings.is_empty();
        Ok(Run { seconds, valid, mean_delta_ms, p90_delta_ms })
    };
    let mut runs = (0..repeat).map(once).collect::<Result<Vec<Run>, tributary_model::Failure>>()?;
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let valid = runs.iter().all(|run| run.valid);
    Ok(Run { valid, ..runs.swap_remove(runs.len() / 2) })
}
