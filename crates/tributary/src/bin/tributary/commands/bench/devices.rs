//! `tributary bench devices`: does the GPU agree with the CPU, and which is faster? The answer
//! is stored for `--device auto`.

use std::time::Instant;

use clap::Args;
use serde::Serialize;
use tributary::{Generator, Limits, NemoSgdSettings, NodeId, Regime, check};
use tributary_gpu::{Gpu, KernelProfile, Measurement, Timing};
use tributary_model::Request;
use tributary_model::wording::count;
use tributary_trees::TreeProblem;
use tributary_trees::strategies::nemo_sgd::{self, Backend, Cpu, Trial};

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
    /// Compiling the kernels, and running each once on a tiny topology.
    compile_seconds: f64,
    cpu_threads: usize,
    regime: &'static str,
    sizes: Vec<Row>,
    agree: bool,
    /// The size from which `auto` takes the GPU from now on.
    auto_from_nodes: Option<usize>,
    stored_in: Option<String>,
}

#[derive(Serialize)]
struct Row {
    nodes: usize,
    cpu: Run,
    gpu: Run,
    /// Opening, compiling and the first placement: what one command takes.
    gpu_cold_seconds: f64,
    /// The first trial alone on the open device, from its upload to its read-back.
    gpu_trial_seconds: f64,
    /// Of that trial. Empty if the device has no timestamp queries.
    kernels: Vec<KernelProfile>,
    /// The share of the first level's virtual aggregators that both devices put in the same place.
    same_positions: f64,
    agree: bool,
}

#[derive(Serialize)]
struct Run {
    seconds: f64,
    #[serde(skip)]
    first_seconds: f64,
    /// Whether the device built a valid tree itself, without the fallback to packing.
    valid: bool,
    mean_delta_ms: f64,
    p90_delta_ms: f64,
}

impl Run {
    /// Two trials with nearly one score can have very different means, and each device may keep another.
    fn is_as_good_as(&self, other: &Self) -> bool {
        let score = |run: &Self| nemo_sgd::score_of(run.p90_delta_ms, run.mean_delta_ms);
        self.mean_delta_ms <= WORSE * other.mean_delta_ms + f64::from(SAME_PLACE_MS)
            || score(self) <= WORSE * score(other)
    }
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    crate::mesa::restart_quietly();
    let started = Instant::now();
    let gpu = Gpu::open().map_err(Failure)?;
    let open_seconds = started.elapsed().as_secs_f64();
    let compile_seconds = warm_up(&gpu)?;
    let rows = flags
        .sizes
        .iter()
        .map(|&nodes| compare(nodes, (&gpu, open_seconds + compile_seconds), flags, console));
    let rows = rows.collect::<Result<Vec<Row>, Failure>>()?;
    let (agree, cpu_threads) = (rows.iter().all(|row| row.agree), rayon::current_num_threads());
    let timing = |row: &Row| Timing {
        nodes: row.nodes,
        cpu_seconds: row.cpu.seconds,
        gpu_cold_seconds: row.gpu_cold_seconds,
    };
    let (hardware, sizes) = (gpu.is_hardware(), rows.iter().map(timing).collect());
    let measurement = Measurement { gpu: gpu.name().into(), hardware, agree, cpu_threads, sizes };
    let stored_in = store(&measurement).inspect_err(|it| console.say("warning", it)).ok();
    let comparison = Comparison {
        gpu: gpu.name(),
        hardware,
        open_seconds,
        compile_seconds,
        cpu_threads,
        regime: flags.regime.name(),
        sizes: rows,
        agree,
        auto_from_nodes: measurement.gpu_from_nodes(cpu_threads).filter(|_| stored_in.is_some()),
        stored_in,
    };
    let text = if flags.json { serde_json::to_string(&comparison)? } else { as_text(&comparison) };
    console.result(&text, false)?;
    Ok(Verdict::of(comparison.agree))
}

/// Some drivers compile a kernel only when it first runs.
fn warm_up(gpu: &Gpu) -> Result<f64, Failure> {
    let topology = Generator::new(100).regime(Regime::Heavy).build()?;
    let problem = TreeProblem::new(&topology, topology.find("sink").unwrap_or(NodeId::new(0)));
    let started = Instant::now();
    gpu.run(&problem, &first_trial(&problem, 0), &|_| {}).map_err(Failure)?;
    Ok(started.elapsed().as_secs_f64())
}

fn first_trial(problem: &TreeProblem, seed: u64) -> Vec<Trial> {
    nemo_sgd::portfolio(&NemoSgdSettings::new().trials(1), problem, seed)
}

fn store(measurement: &Measurement) -> Result<String, String> {
    let unstored = "the measurement is not stored for --device auto";
    let path = Measurement::path().ok_or(format!("{unstored}: there is no cache folder"))?;
    measurement.store(&path).map_err(|cause| format!("{unstored}: {}: {cause}", path.display()))?;
    Ok(path.display().to_string())
}

fn as_text(comparison: &Comparison) -> String {
    let Comparison { gpu, open_seconds, compile_seconds, cpu_threads, .. } = comparison;
    let mut lines = vec![format!(
        "GPU: {gpu}, opened in {open_seconds:.2} s, with kernels compiled in {compile_seconds:.2} s. CPU: {cpu_threads} threads.\n"
    )];
    lines.extend(as_table(&comparison.sizes));
    lines.push("\nTimes run from a topology in memory to a tree in memory. Cold ones include opening and compiling.".into());
    if let Some(row) = comparison.sizes.iter().max_by_key(|row| row.nodes) {
        let (nodes, ms) = (count(row.nodes), 1e3 * row.gpu_trial_seconds);
        lines.push(format!(
            "One trial on {nodes} nodes takes the GPU {ms:.1} ms, upload and read-back included.\n"
        ));
        lines.extend(kernel_table(&row.kernels));
        lines.push(String::new());
    }
    if !comparison.hardware {
        lines
            .push("This adapter is software on the CPU: its times say nothing about a GPU.".into());
    }
    lines.extend(comparison.stored_in.iter().map(|path| match comparison.auto_from_nodes {
        Some(nodes) => {
            format!("Stored in {path}: auto takes the GPU from {} nodes on.", count(nodes))
        }
        None => format!("Stored in {path}: auto takes the CPU."),
    }));
    lines.push(format!("The devices {}.", if comparison.agree { "agree" } else { "DISAGREE" }));
    lines.join("\n")
}

fn kernel_table(kernels: &[KernelProfile]) -> Vec<String> {
    if kernels.is_empty() {
        return vec!["The device has no timestamp queries, so its kernels are not timed.".into()];
    }
    let mut rows =
        vec![["kernel", "lanes on level 1", "dispatches", "ms"].map(String::from).to_vec()];
    rows.extend(kernels.iter().map(|it| {
        let ms = format!("{:.2}", 1e3 * it.seconds);
        vec![it.kernel.into(), count(it.first_lanes as usize), it.dispatches.to_string(), ms]
    }));
    table(&rows)
}

fn as_table(rows: &[Row]) -> Vec<String> {
    let header = [
        "nodes",
        "CPU s",
        "GPU s",
        "cold s",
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
            format!("{:.3}", row.gpu_cold_seconds),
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

fn compare(
    nodes: usize,
    (device, start_seconds): (&Gpu, f64),
    flags: &Flags,
    console: &Console,
) -> Result<Row, Failure> {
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
    let (cpu, gpu) = (time(&request, &Cpu, flags.repeat)?, time(&request, device, flags.repeat)?);
    let problem = TreeProblem::new(&topology, sink);
    let (trial, started) = (first_trial(&problem, flags.seed), Instant::now());
    let on_gpu = device.run(&problem, &trial, &progress).map_err(Failure)?;
    let gpu_trial_seconds = started.elapsed().as_secs_f64();
    let on_cpu = Cpu.run(&problem, &trial, &progress).map_err(Failure)?;
    let same_positions = same_positions(&on_cpu[0].first_positions, &on_gpu[0].first_positions);
    let kernels = device.profile(&problem, &trial).map_err(Failure)?;
    let gpu_cold_seconds = start_seconds + gpu.first_seconds;
    let agree = cpu.valid && gpu.valid && same_positions >= AGREEING && gpu.is_as_good_as(&cpu);
    Ok(Row { nodes, cpu, gpu, gpu_cold_seconds, gpu_trial_seconds, kernels, same_positions, agree })
}

fn same_positions(on_cpu: &[f32], on_gpu: &[f32]) -> f64 {
    let matched = |a: &&[f32]| {
        on_gpu.chunks_exact(2).any(|b| (a[0] - b[0]).hypot(a[1] - b[1]) <= SAME_PLACE_MS)
    };
    match on_cpu.len().max(on_gpu.len()) / 2 {
        0 => 1.0,
        groups => on_cpu.chunks_exact(2).filter(matched).count() as f64 / groups as f64,
    }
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
        Ok(Run { seconds, first_seconds: seconds, valid, mean_delta_ms, p90_delta_ms })
    };
    let mut runs = (0..repeat).map(once).collect::<Result<Vec<Run>, tributary_model::Failure>>()?;
    let first_seconds = runs[0].seconds;
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let valid = runs.iter().all(|run| run.valid);
    Ok(Run { valid, first_seconds, ..runs.swap_remove(runs.len() / 2) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_higher_mean_agrees_only_if_a_lower_p90_pays_for_it() {
        let run = |mean_delta_ms, p90_delta_ms| Run {
            seconds: 0.0,
            first_seconds: 0.0,
            valid: true,
            mean_delta_ms,
            p90_delta_ms,
        };
        // The first two are the devices' trees for 20,000 `light` nodes.
        let on_cpu = run(0.28, 0.039);
        assert!(run(0.53, 0.024).is_as_good_as(&on_cpu));
        assert!(!run(0.53, 0.06).is_as_good_as(&on_cpu));
    }
}
