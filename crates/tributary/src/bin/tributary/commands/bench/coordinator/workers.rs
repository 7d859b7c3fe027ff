//! Many simulated workers, each with a connection of its own, and a coordinator on one core.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant, UNIX_EPOCH};

use clap::Args;
use serde_json::{Value, json};
use tributary_coordinator::ExecutionState;
use tributary_model::wording::count;
use tributary_protocol::simulated::SimulatedWorker;
use tributary_protocol::{Orders, REPORT_PATH, Report, Update};
use ureq::Agent;

use super::fleet::Fleet;
use super::{WORKER_TOKEN, post, serve};
use crate::client::Client;
use crate::commands::bench::rig::cpu_seconds;
use crate::console::Console;
use crate::failure::Failure;
use crate::flags::seconds;

const QUERIES_PER_SENSOR: usize = 10;
const STACK_BYTES: usize = 256 << 10;
/// For the workers to register, and for the queries to start.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Args)]
pub(super) struct Flags {
    /// How many sensors have a worker. So have their gateways
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(100..=50_000))]
    workers: u32,

    /// How many sensors each query reads. Each sensor is in ten queries
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u32).range(100..))]
    sources: u32,

    /// The workers' --heartbeat
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds(0.5..=600.0))]
    heartbeat: Duration,

    /// How long to measure, once all queries run
    #[arg(long = "for", value_name = "SECONDS", default_value = "60", value_parser = seconds(1.0..=3600.0))]
    duration: Duration,
}

/// What all workers have in common.
#[derive(Default)]
struct Crowd {
    must_stop: AtomicBool,
    reports: AtomicU64,
    bytes: AtomicU64,
    failures: AtomicU64,
}

pub(super) fn measure(flags: &Flags, console: &Console) -> Result<(Vec<String>, Value), Failure> {
    let (sensors, sensors_per_stream) =
        (flags.workers as usize, flags.sources.min(flags.workers) as usize);
    let fleet = Fleet {
        sensors,
        streams: sensors.div_ceil(sensors_per_stream),
        sensors_per_stream,
        has_links: true,
    };
    let (rig, crowd) = (fleet.rig()?, Crowd::default());
    let (process, client) = on_one_core(|| serve(&rig))??;
    let (workers, url) = (fleet.ids().count(), format!("{}{REPORT_PATH}", client.url()));
    thread::scope(|scope| {
        let run = || {
            console.step("registering the workers");
            for (node, number) in fleet.ids().zip(1..) {
                let (crowd, url) = (&crowd, &url);
                let worker = move || {
                    converse(SimulatedWorker::new(&node, number), flags.heartbeat, url, crowd)
                };
                thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker)?;
                // Machines do not all boot in one millisecond.
                thread::sleep(flags.heartbeat / workers as u32);
            }
            wait_until(|| Ok(alive(&client)? == workers))?;
            console.step("deploying the queries");
            let started = Instant::now();
            for (stream, number) in (0..fleet.streams)
                .flat_map(|it| (1..=QUERIES_PER_SENSOR).map(move |number| (it, number)))
            {
                post(&client, "queries", &json!({"query": Fleet::query(stream, 10 * number)}))?;
            }
            wait_until(|| {
                Ok(client.queries()?.iter().all(|it| it.execution.state == ExecutionState::Running))
            })?;
            let deploy_seconds = started.elapsed().as_secs_f64();
            console.step("measuring");
            thread::sleep(flags.heartbeat);
            let totals = || {
                [
                    cpu_seconds(process.0.id()).unwrap_or(f64::NAN),
                    crowd.reports.load(Relaxed) as f64,
                    crowd.bytes.load(Relaxed) as f64,
                ]
            };
            let before = totals();
            thread::sleep(flags.duration);
            let after = totals();
            let [core_share, reports_per_s, bytes_per_s] =
                [0, 1, 2].map(|at| (after[at] - before[at]) / flags.duration.as_secs_f64());
            let (queries, alive) = (client.queries()?, alive(&client)?);
            let steady = queries
                .iter()
                .filter(|it| {
                    (it.execution.state, it.execution.epoch) == (ExecutionState::Running, Some(1))
                })
                .count();
            let (peak_mb, failures, each_ms) = (
                process.peak_bytes() / 1e6,
                crowd.failures.load(Relaxed),
                1e3 * core_share / reports_per_s,
            );
            let lines = vec![
                format!(
                    "{} workers, with a heartbeat of {} s. {} queries were submitted and running after {deploy_seconds:.1} s.",
                    count(workers),
                    flags.heartbeat.as_secs_f64(),
                    queries.len()
                ),
                format!(
                    "The coordinator then took {:.0}% of its core for {reports_per_s:.0} reports a second: {each_ms:.2} ms and {:.0} bytes for each.",
                    100.0 * core_share,
                    bytes_per_s / reports_per_s
                ),
                format!(
                    "It peaked at {peak_mb:.0} MB. {} workers are alive, {steady} queries run in their first epoch, and {failures} reports have failed.",
                    count(alive)
                ),
            ];
            let json = json!({
                "worker_count": workers, "alive_count": alive, "query_count": queries.len(), "steady_query_count": steady,
                "deploy_seconds": deploy_seconds, "core_share": core_share, "reports_per_s": reports_per_s,
                "bytes_per_s": bytes_per_s, "peak_mb": peak_mb, "failed_report_count": failures,
            });
            Ok((lines, json))
        };
        let outcome = run();
        crowd.must_stop.store(true, Relaxed);
        drop(process);
        outcome
    })
}

fn alive(client: &Client) -> Result<usize, Failure> {
    Ok(client.workers()?.iter().filter(|it| it.state == "alive").count())
}

fn wait_until(mut is_so: impl FnMut() -> Result<bool, Failure>) -> Result<(), Failure> {
    let started = Instant::now();
    while !is_so()? {
        if started.elapsed() > PATIENCE {
            return Err(Failure(
                "the coordinator does not keep up; try fewer --workers, or a longer --heartbeat"
                    .to_owned(),
            ));
        }
        thread::sleep(Duration::from_secs(2));
    }
    Ok(())
}

/// Reports as a real worker does: whole at first, and then by what has changed.
fn converse(mut worker: SimulatedWorker, heartbeat: Duration, url: &str, crowd: &Crowd) {
    let config =
        Agent::config_builder().proxy(None).input_buffer_size(8192).output_buffer_size(8192);
    let (agent, born, mut told) = (Agent::from(config.build()), Instant::now(), None::<Report>);
    worker.report.worker.heartbeat_ms = heartbeat.as_millis() as u64;
    while !crowd.must_stop.load(Relaxed) {
        worker.work(
            born.elapsed().as_millis() as u64,
            UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64,
        );
        let body = told
            .take()
            .map_or_else(
                || json!(worker.report),
                |told| json!(Update::between(told, &worker.report)),
            )
            .to_string();
        let answer =
            agent.post(url).header("authorization", format!("Bearer {WORKER_TOKEN}")).send(&body);
        let bytes = answer
            .and_then(|mut it| it.body_mut().with_config().limit(u64::MAX).read_to_vec())
            .unwrap_or_default();
        let Ok(orders) = serde_json::from_slice::<Orders>(&bytes) else {
            crowd.failures.fetch_add(1, Relaxed);
            thread::sleep(Duration::from_millis(200));
            continue;
        };
        crowd.reports.fetch_add(1, Relaxed);
        crowd.bytes.fetch_add((body.len() + bytes.len()) as u64, Relaxed);
        told = (!orders.wants_whole).then(|| worker.report.clone());
        worker.obey(orders);
    }
}

/// What it starts has the first core, and this process the others, with all the open files that it may have.
#[cfg(target_os = "linux")]
fn on_one_core<T>(start: impl FnOnce() -> T) -> Result<T, Failure> {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?;
    let (mut others, mut first) = (sched_getaffinity(None)?, CpuSet::new());
    let core = (0..CpuSet::MAX_CPU).find(|&it| others.is_set(it)).unwrap_or(0);
    first.set(core);
    sched_setaffinity(None, &first)?;
    let started = start();
    others.unset(core);
    sched_setaffinity(None, if others.count() > 0 { &others } else { &first })?;
    Ok(started)
}

#[cfg(not(target_os = "linux"))]
fn on_one_core<T>(_: impl FnOnce() -> T) -> Result<T, Failure> {
    Err(Failure("this benchmark needs Linux, to keep the coordinator on one core".to_owned()))
}
