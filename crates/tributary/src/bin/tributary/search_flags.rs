//! The flags that steer the strategies.

use std::time::Duration;

use clap::Args;
use tributary::{Device, Effort, NemoSettings, NemoSgdSettings, PlaceOptions, Strategy};
use tributary_engine::has_use_for;

use crate::console::Console;
use crate::flags::{one_of, seconds, set};

const OVERRIDES: &str = "Overrides for the NEMO strategies, which otherwise tune themselves";

#[derive(Args)]
pub(crate) struct SearchFlags {
    /// How long wedge and --refine search [default: medium]
    #[arg(long, value_parser = one_of(Effort::ALL, Effort::name))]
    effort: Option<Effort>,

    /// Where nemo-sgd runs; auto takes a GPU where `bench devices` has seen it win
    #[arg(long, default_value_t, value_parser = one_of(Device::ALL, Device::name))]
    pub(crate) device: Device,

    /// Seed of every random choice
    #[arg(long, default_value_t)]
    pub(crate) seed: u64,

    /// How long optimal searches for a proof [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds(0.0..=1e7), allow_negative_numbers = true)]
    time_limit: Option<Duration>,

    /// How many groups k-means forms on the first level
    #[arg(long, value_name = "N", help_heading = OVERRIDES)]
    groups: Option<u32>,

    /// How far an aggregator rests from its group toward the sink, from 0 to 1
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true, help_heading = OVERRIDES)]
    pull: Option<f32>,

    /// nemo-sgd: the weight of the capacity penalty; 0 turns it off
    #[arg(long, value_name = "GAMMA", allow_negative_numbers = true, help_heading = OVERRIDES)]
    penalty: Option<f32>,

    /// nemo-sgd: how many settings to try [default: 256, and fewer above 1,500 nodes]
    #[arg(long, value_name = "N", help_heading = OVERRIDES)]
    trials: Option<u32>,

    /// nemo-sgd: map an aggregator only to members of its own group, as the paper does
    #[arg(long, help_heading = OVERRIDES)]
    map_within_group: bool,

    /// nemo-sgd: leave the sink's spare capacity unused, as the paper does
    #[arg(long, help_heading = OVERRIDES)]
    no_sink_fill: bool,

    /// nemo, nemo-plus: the groups of each further level, as a share of those below
    #[arg(long, value_name = "SHARE", allow_negative_numbers = true, help_heading = OVERRIDES)]
    merge_factor: Option<f32>,
}

impl SearchFlags {
    /// Call this before any input is read.
    pub(crate) fn prepare(&self) {
        if self.device == Device::Gpu {
            crate::mesa::restart_quietly();
        }
    }

    pub(crate) fn nemo_sgd(&self) -> NemoSgdSettings {
        let mut nemo_sgd = NemoSgdSettings::new()
            .map_within_group(self.map_within_group)
            .no_sink_fill(self.no_sink_fill);
        nemo_sgd = set(nemo_sgd, self.groups, NemoSgdSettings::groups);
        nemo_sgd = set(nemo_sgd, self.pull, NemoSgdSettings::pull);
        nemo_sgd = set(nemo_sgd, self.penalty, NemoSgdSettings::penalty);
        set(nemo_sgd, self.trials, NemoSgdSettings::trials)
    }

    pub(crate) fn options(&self, strategy: Strategy, console: &Console) -> PlaceOptions {
        let mut nemo = set(NemoSettings::new(), self.groups, NemoSettings::groups);
        nemo = set(nemo, self.pull, NemoSettings::pull);
        nemo = set(nemo, self.merge_factor, NemoSettings::merge_factor);
        let console = console.clone();
        set(PlaceOptions::new(), self.time_limit, PlaceOptions::time_limit)
            .strategy(strategy)
            .effort(self.effort.unwrap_or_default())
            .device(self.device)
            .seed(self.seed)
            .nemo_sgd(self.nemo_sgd())
            .nemo(nemo)
            .on_progress(move |step| console.step(step))
    }

    /// The flags that were given, but mean nothing to this strategy.
    pub(crate) fn unused_by(&self, strategy: Strategy, refine: bool) -> Vec<&'static str> {
        let flags = [
            ("--effort", self.effort.is_some()),
            ("--time-limit", self.time_limit.is_some()),
            ("--groups", self.groups.is_some()),
            ("--pull", self.pull.is_some()),
            ("--penalty", self.penalty.is_some()),
            ("--trials", self.trials.is_some()),
            ("--map-within-group", self.map_within_group),
            ("--no-sink-fill", self.no_sink_fill),
            ("--merge-factor", self.merge_factor.is_some()),
        ];
        let given = flags.into_iter().filter(|flag| flag.1).map(|flag| flag.0);
        given.filter(|flag| !has_use_for(strategy, refine, &flag[2..])).collect()
    }
}
