//! `tributary generate`.

use std::path::{Path, PathBuf};

use clap::Args;
use tributary::{Generator, Regime, Shape};
use tributary_formats::{
    QuerySpec, ScenarioText, network_frames, write_graphml, write_link_table, write_node_table,
};
use tributary_model::Scenario;
use tributary_model::wording::counted;
use tributary_network::fog_scenario;
use tributary_text::document::Syntax;

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{one_of, set};
use crate::input::is_dash;
use crate::output::Outputs;

#[derive(Args)]
pub(crate) struct Flags {
    /// How many nodes, the sink included
    #[arg(long, value_name = "N")]
    nodes: usize,

    /// even: all capacities 50. light: skewed, mean 50. heavy: skewed weights too. tight: mean 3. In a fog, each leaves less room than the one before
    #[arg(long, default_value_t, value_parser = one_of(Regime::ALL, Regime::name))]
    regime: Regime,

    /// blobs: clusters of equal peers. fog: sensors, gateways, fog and cloud, with links and a query
    #[arg(long, default_value_t, value_parser = one_of(Shape::ALL, Shape::name))]
    shape: Shape,

    /// Skew capacities at a constant total; 0 makes them equal [default: 1.4, or 0 when even]
    #[arg(long, value_name = "SIGMA", allow_negative_numbers = true)]
    capacity_sigma: Option<f64>,

    /// Seed of every random choice
    #[arg(long, default_value_t)]
    seed: u64,

    /// The file to write: a scenario as .yaml or .json, a node table as .csv or .parquet, a graph as .graphml, or - for standard output
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
}

/// Above this, a scenario's nodes and links go into tables, which are read ten times as fast.
const MOST_LISTED: usize = 20_000;

/// The files that the nodes, the links and the rest go into.
#[derive(Default)]
struct Files {
    nodes: Option<PathBuf>,
    links: Option<PathBuf>,
    scenario: Option<(PathBuf, Syntax)>,
    graph: Option<PathBuf>,
}

impl Files {
    fn of(flags: &Flags) -> Result<Self, Failure> {
        let (out, is_fog) = (&flags.out, flags.shape == Shape::Fog);
        let extension = out.extension().map(|it| it.to_string_lossy().to_lowercase());
        let beside = |extension| Some(out.with_extension(extension));
        let is_parquet = extension.as_deref() == Some("parquet");
        let links =
            beside(if is_parquet { "links.parquet" } else { "links.csv" }).filter(|_| is_fog);
        Ok(match extension.as_deref().map(|it| (it, Syntax::from_extension(it))) {
            None if is_fog => {
                Self { scenario: Some((out.clone(), Syntax::Yaml)), ..Self::default() }
            }
            None | Some(("csv" | "parquet", _)) => Self {
                nodes: Some(out.clone()),
                links,
                scenario: beside("scenario.yaml").zip(is_fog.then_some(Syntax::Yaml)),
                graph: None,
            },
            Some(("graphml", _)) => Self { graph: Some(out.clone()), ..Self::default() },
            Some((_, Some(syntax))) => match Some((out.clone(), syntax)) {
                scenario if flags.nodes <= MOST_LISTED => Self { scenario, ..Self::default() },
                scenario => Self { nodes: beside("nodes.csv"), links, scenario, graph: None },
            },
            _ => {
                let remedy = "a scenario is .yaml or .json, a graph is .graphml, and a node table is a .csv or .parquet file";
                return Err(Failure(format!("cannot write {}: {remedy}", out.display())));
            }
        })
    }

    fn paths(&self) -> Vec<&Path> {
        let scenario = self.scenario.iter().map(|it| &it.0);
        scenario
            .chain(&self.nodes)
            .chain(&self.links)
            .chain(&self.graph)
            .map(PathBuf::as_path)
            .collect()
    }

    fn stage(
        &self,
        scenario: &Scenario,
        queries: &[QuerySpec],
        outputs: &mut Outputs,
    ) -> Result<(), Failure> {
        if let Some(path) = &self.nodes {
            outputs.stage_table(path, |out| {
                write_node_table(out, &scenario.topology, &scenario.tiers)
            })?;
        }
        if let Some(path) = &self.links {
            outputs.stage_table(path, |out| write_link_table(out, &scenario.topology))?;
        }
        if let Some(path) = &self.graph {
            outputs.stage(path, |out| {
                let [nodes, links] = network_frames(scenario)?;
                write_graphml(out, &nodes, &links)
            })?;
        }
        let Some((path, syntax)) = &self.scenario else { return Ok(()) };
        let [nodes, links] =
            [&self.nodes, &self.links].map(|it| Some(it.as_ref()?.file_name()?.to_string_lossy()));
        let text = ScenarioText {
            node_table: nodes.as_deref(),
            link_table: links.as_deref(),
            ..ScenarioText::new(scenario, queries)
        };
        outputs.stage(path, |out| text.write(*syntax, out))
    }
}

fn build(flags: &Flags) -> Result<(Scenario, Vec<QuerySpec>), Failure> {
    let generator =
        Generator::new(flags.nodes).regime(flags.regime).shape(flags.shape).seed(flags.seed);
    let generator = set(generator, flags.capacity_sigma, Generator::capacity_sigma);
    if flags.shape == Shape::Fog {
        let (scenario, sql) = fog_scenario(&generator)?;
        return Ok((scenario, vec![QuerySpec { sql: sql.to_owned(), ..QuerySpec::default() }]));
    }
    let (tiers, streams, sinks) = Default::default();
    Ok((
        Scenario { topology: generator.build()?, tiers, streams, sinks, tables: Vec::new() },
        Vec::new(),
    ))
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let files = Files::of(flags)?;
    let paths = files.paths();
    let mut outputs = Outputs::check(&paths, &[])?;
    console.step("generating");
    let (scenario, queries) = build(flags)?;
    console.step(&format!("writing {}", flags.out.display()));
    files.stage(&scenario, &queries, &mut outputs)?;
    outputs.commit()?;
    let names: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
    let Flags { nodes, regime, shape, seed, .. } = *flags;
    let summary = if flags.json {
        serde_json::json!({"node_count": nodes, "regime": regime.name(), "shape": shape.name(), "seed": seed, "sink": "sink", "files": names}).to_string()
    } else {
        let place =
            if is_dash(&flags.out) { "standard output".to_owned() } else { names.join(", ") };
        format!("Wrote {} ({shape}, {regime}, seed {seed}) to {place}.", counted(nodes, "node"))
    };
    console.result(&summary, outputs.take_stdout)?;
    Ok(Verdict::Valid)
}
