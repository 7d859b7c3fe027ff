//! Which strategies take part, and with which options.

use clap::Args;
use tributary::{Device, Node, NodeId, PlaceOptions, Strategy, Topology, place};
use tributary_engine::{Choice, too_slow};
use tributary_render::comparison::Entry;

use crate::console::Console;
use crate::failure::Failure;
use crate::queries::choice::{choices, for_a_tree};
use crate::search_flags::SearchFlags;

#[derive(Args)]
pub(crate) struct LineupFlags {
    /// Run only these strategies or policies, even if they are slow at this size
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = choices(Strategy::ALL))]
    pub(super) strategies: Vec<Choice>,

    /// Improve every strategy's tree by annealing, and make it keep the limits if it does not
    #[arg(long)]
    pub(crate) refine: bool,

    #[command(flatten)]
    pub(crate) search: SearchFlags,
}

impl LineupFlags {
    /// Checks the flags before any input is read. Returns the strategies that were named, or else
    /// all but those `left_out`.
    pub(crate) fn prepare(
        &self,
        left_out: &[Strategy],
        console: &Console,
    ) -> Result<Vec<Strategy>, Failure> {
        self.search.prepare();
        let named = self.strategies.iter().map(for_a_tree).collect::<Result<Vec<_>, _>>()?;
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

    /// Whether `--strategies` leaves a strategy in.
    pub(crate) fn includes(&self, strategy: Strategy) -> bool {
        self.strategies.is_empty()
            || self.strategies.iter().any(|it| for_a_tree(it).ok() == Some(strategy))
    }

    /// The options for one strategy. `--device` is meant for the one that has a choice.
    pub(crate) fn options(&self, strategy: Strategy, console: &Console) -> PlaceOptions {
        let options = self.search.options(strategy, console).refine(self.refine);
        if strategy == Strategy::NemoSgd { options } else { options.device(Device::Cpu) }
    }

    /// The entry of a strategy that is left out at this size.
    pub(crate) fn too_slow(&self, strategy: Strategy, topology: &Topology) -> Option<Entry> {
        too_slow(strategy, topology).filter(|_| self.strategies.is_empty())
    }
}
