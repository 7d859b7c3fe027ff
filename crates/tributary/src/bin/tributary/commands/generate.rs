//! `tributary generate`.

use std::path::PathBuf;

use clap::Args;
use tributary::{Generator, Regime, Shape};
use tributary_formats::write_node_table;
use tributary_model::text::counted;

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{one_of, set};
use crate::input::is_dash;
use crate::output::{Outputs, refuse_other_than_csv};

#[derive(Args)]
pub(crate) struct Flags {
    /// How many nodes, the sink included
    #[arg(long, value_name = "N")]
    nodes: usize,

    /// even: all capacities 50. light: skewed, mean 50. heavy: skewed weights too. tight: mean 3
    #[arg(long, default_value_t, value_parser = one_of(Regime::ALL, Regime::name))]
    regime: Regime,

    /// blobs: clusters of equal peers. fog: sensors, gateways, regional servers and a cloud
    #[arg(long, default_value_t, value_parser = one_of(Shape::ALL, Shape::name))]
    shape: Shape,

    /// Skew capacities at a constant total; 0 makes them equal [default: 1.4, or 0 when even]
    #[arg(long, value_name = "SIGMA", allow_negative_numbers = true)]
    capacity_sigma: Option<f64>,

    /// Seed of every random choice
    #[arg(long, default_value_t)]
    seed: u64,

    /// The CSV file to write, or - for standard output
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    refuse_other_than_csv(&flags.out)?;
    let mut outputs = Outputs::check(&[&flags.out], &[])?;
    console.step("generating");
    let generator =
        Generator::new(flags.nodes).regime(flags.regime).shape(flags.shape).seed(flags.seed);
    let topology = set(generator, flags.capacity_sigma, Generator::capacity_sigma).build()?;
    console.step(&format!("writing {}", flags.out.display()));
    outputs.stage(&flags.out, |out| write_node_table(out, &topology))?;
    outputs.commit()?;
    let Flags { nodes, regime, shape, seed, .. } = *flags;
    let summary = if flags.json {
        serde_json::json!({"nodes": nodes, "regime": regime.name(), "shape": shape.name(), "seed": seed, "sink": "sink"}).to_string()
    } else {
        let place = if is_dash(&flags.out) {
            "standard output".to_owned()
        } else {
            flags.out.display().to_string()
        };
        format!("Wrote {} ({shape}, {regime}, seed {seed}) to {place}.", counted(nodes, "node"))
    };
    console.result(&summary, outputs.take_stdout)?;
    Ok(Verdict::Valid)
}
