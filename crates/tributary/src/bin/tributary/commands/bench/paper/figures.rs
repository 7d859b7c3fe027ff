//! One figure per experiment.

use std::io;

use tributary_model::wording::{count, counted};
use tributary_render::chart::{Axis, Cell, HeatMap, LineChart, Panel, Series};
use tributary_render::comparison::Entry;

use super::results::{
    Experiment, Grid, Measure, OVERLOADED, P90_DELTA, Results, SECONDS, Sample, Setting,
};

pub(crate) fn draw(experiment: Experiment, results: &Results) -> io::Result<String> {
    let grid = results.grid(experiment);
    let seeds = format!("Median and range of {}.", counted(results.seeds.len(), "seed"));
    let key =
        format!("{seeds} A dashed strategy overloads nodes. Of equal lines, the first shows.");
    match experiment {
        Experiment::Quality | Experiment::Ablation => Ok(quality(&grid, seeds).svg()),
        Experiment::Scaling => scaling(&grid, results.threads, key).svg(),
        Experiment::Capacities => capacities(&grid, key).svg(),
    }
}

fn quality(grid: &Grid, seeds: String) -> HeatMap {
    let cell = |sample: Sample| {
        Some(Cell { value: sample.spread(P90_DELTA)?, flagged: sample.breaks_limits() })
    };
    let row = |row: &&Setting| (row.label(), grid.samples(row).map(cell).collect());
    HeatMap {
        title: "90th-percentile latency over direct transmission".to_owned(),
        caption: vec![format!("In milliseconds; lighter is better. {seeds}")],
        unit: "ms".to_owned(),
        flag: "overloads nodes".to_owned(),
        columns: grid.columns.iter().map(|column| column.name.clone()).collect(),
        rows: grid.rows.iter().map(row).collect(),
    }
}

fn scaling(grid: &Grid, threads: usize, key: String) -> LineChart {
    let panel = |title: &str, y, measure| Panel {
        title: title.to_owned(),
        x: Axis::logarithmic("nodes", 1.0),
        y,
        series: series(grid, measure, |row| Some(row.nodes as f64)),
    };
    let threads = counted(threads, "thread");
    LineChart {
        title: "Scaling with the size of the topology".to_owned(),
        caption: vec![format!("Capacities of 50 and weights of 1, on {threads}."), key],
        panels: vec![
            panel(
                "Time to place and judge, or to repair",
                Axis::logarithmic("seconds", 1e-5),
                SECONDS,
            ),
            panel("p90 latency over direct", delta_axis(), P90_DELTA),
        ],
    }
}

fn capacities(grid: &Grid, key: String) -> LineChart {
    let mut workloads: Vec<&str> = grid.rows.iter().map(|row| row.topology.as_str()).collect();
    workloads.dedup();
    let measures = [
        ("p90 latency over direct", delta_axis(), P90_DELTA),
        ("Overloaded nodes", Axis::logarithmic("nodes", 1.0), OVERLOADED),
    ];
    let mut panels = Vec::new();
    for (title, y, measure) in measures {
        panels.extend(workloads.iter().map(|&workload| Panel {
            title: format!("{title}, {workload}"),
            x: Axis::linear("σ of the log-normal capacities"),
            y: y.clone(),
            series: series(grid, measure, |row| row.sigma.filter(|_| row.topology == workload)),
        }));
    }
    let nodes = count(grid.rows.first().map_or(0, |row| row.nodes));
    LineChart {
        title: "From even to skewed capacities".to_owned(),
        caption: vec![format!("{nodes} nodes with a mean capacity of 50."), key],
        panels,
    }
}

fn delta_axis() -> Axis {
    Axis::logarithmic("ms", 0.001)
}

/// A line per column of the grid, through the rows that have an `x`.
fn series(grid: &Grid, measure: Measure, x: impl Fn(&Setting) -> Option<f64>) -> Vec<Series> {
    let line = |column: &&Entry| {
        let point = |row: &&Setting| Some((x(row)?, grid.sample(row, column).spread(measure)?));
        Series {
            name: column.name.clone(),
            colour: column.colour,
            dashed: grid.rows.iter().any(|row| grid.sample(row, column).breaks_limits()),
            points: grid.rows.iter().filter_map(point).collect(),
        }
    };
    grid.columns.iter().map(line).filter(|line| !line.points.is_empty()).collect()
}
