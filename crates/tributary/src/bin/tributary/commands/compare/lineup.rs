//! Which strategies take part, and how one is run without failing the command.

use std::time::Instant;

use clap::Args;
use tributary::{
    Device, Node, NodeId, PlaceError, PlaceOptions, Placement, Strategy, Topology, place,
};
use tributary_formats::comparison::{Entry, Status};
use tributary_model::text::count;

use crate::console::Console;
use crate::failure::Failure;
use crate::queries::choice::Named;
use crate::search_flags::SearchFlags;

/// Above this many nodes `chain` runs only if it is named: it anneals for ten seconds or more.
const CHAIN_MOST_NODES: usize = 20_000;

#[derive(Args)]
pub(crate) struct Lineup {
    /// Run only these strategies or policies, even if they are slow at this size
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = Named::parser())]
    pub(super) strategies: Vec<Named>,

    /// Improve every strategy's tree by annealing, and make it keep the limits if it does not
    #[arg(long)]
    pub(crate) refine: bool,

    #[command(flatten)]
    pub(crate) search: SearchFlags,
}

impl Lineup {
    /// Checks the flags before any input is read. Returns the strategies that were named, or else
    /// all but those `left_out`.
    pub(crate) fn prepare(
        &self,
        left_out: &[Strategy],
        console: &Console,
    ) -> Result<Vec<Strategy>, Failure> {
        self.search.prepare();
        let named = self.strategies.iter().map(Named::for_a_tree).collect::<Result<Vec<_>, _>>()?;
        let takes_part = |strategy: &Strategy| match named.is_empty() {
            true => !left_out.contains(strategy),
            false => named.contains(strategy),
        };
        let chosen: Vec<Strategy> = Strategy::ALL.iter().copied().filter(takes_part).collect();
        let unused = chosen.iter().map(|&strategy| self.search.unused_by(strategy, self.refine));
        let by_all = unused.reduce(|a, b| a.into_iter().filter(|flag| b.contains(flag)).collect());
        for flag in by_all.unwrap_or_default() {
            console.say("warning", &format!("{flag} has no effect on these strategies"));
        }
        // Every strategy suits a lone sink, so what it objects to there is a flag's value.
        let lone_sink = Topology::new([Node::new("sink").at([0.0, 0.0])])?;
        for &strategy in &chosen {
            let options = self.options(strategy, console).device(Device::Cpu);
            place(&lone_sink, NodeId::new(0), &options)?;
        }
        Ok(chosen)
    }

    /// The options for one strategy. `--device` is meant for the one that has a choice.
    pub(crate) fn options(&self, strategy: Strategy, console: &Console) -> PlaceOptions {
        let options = self.search.options(strategy, console).refine(self.refine);
        if strategy == Strategy::NemoSgd { options } else { options.device(Device::Cpu) }
    }

    /// Runs and times a strategy with its [`options`](Self::options).
    pub(crate) fn attempt<'a>(
        &self,
        strategy: Strategy,
        topology: &'a Topology,
        sink: NodeId,
        options: &PlaceOptions,
    ) -> (Entry, Option<Placement<'a>>) {
        let (name, colour) = (strategy.name(), colour_of(strategy));
        let without_tree = |status, reason: String| {
            (Entry { reason: Some(reason), ..Entry::new(name, colour, status) }, None)
        };
        if let Some(reason) = self.too_slow(strategy, topology) {
            return without_tree(Status::Skipped, reason);
        }
        let started = Instant::now();
        let placement = match place(topology, sink, options) {
            Ok(placement) => placement,
            Err(PlaceError::Refused(why)) => return without_tree(Status::Refused, why.to_string()),
            Err(error) => return without_tree(Status::Skipped, error.to_string()),
        };
        let seconds = Some(started.elapsed().as_secs_f64());
        let mut notes = placement.warnings().to_vec();
        if placement.is_proven_optimal() {
            notes.push("no tree of whole streams has a lower mean latency".to_owned());
        }
        let device = Some(placement.device().to_owned());
        let entry =
            Entry { seconds, notes, device, ..Entry::judged(name, colour, placement.report()) };
        (entry, Some(placement))
    }

    fn too_slow(&self, strategy: Strategy, topology: &Topology) -> Option<String> {
        let is_slow = strategy == Strategy::Chain && topology.node_count() > CHAIN_MOST_NODES;
        (is_slow && self.strategies.is_empty()).then(|| {
            let most = count(CHAIN_MOST_NODES);
            format!("{strategy} is slow above {most} nodes; name it in --strategies to run it")
        })
    }
}

/// A strategy has the same colour in every chart. The colours after theirs are free for others.
fn colour_of(strategy: Strategy) -> usize {
    Strategy::ALL.iter().position(|&other| other == strategy).unwrap_or(0)
}
