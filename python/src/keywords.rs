//! A call's keywords, which have the names of the command line's flags, as the library's options.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tributary_engine::{PlaceOptions, Strategy, has_use_for};
use tributary_formats::TableOptions;
use tributary_model::{Limits, Requirements};
use tributary_trees::strategies::NemoSettings;
use tributary_trees::strategies::nemo_sgd::NemoSgdSettings;

use crate::failure::Outcome;

/// The package has checked the names already.
pub(crate) struct Keywords(Map<String, Value>);

/// Applies each of a builder's setters whose keyword is given. `parsed` reads a value by its name.
macro_rules! build {
    ($keywords:expr, $start:expr; $($read:ident $key:literal => $setter:expr),+ $(,)?) => {{
        let mut built = $start;
        $(if let Some(value) = $keywords.$read($key)? {
            built = $setter(built, value);
        })+
        built
    }};
}
pub(crate) use build;

impl Keywords {
    pub(crate) fn new(json: &str) -> Outcome<Self> {
        let mut all: Map<String, Value> = serde_json::from_str(json)?;
        all.retain(|_, value| !value.is_null());
        Ok(Self(all))
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Outcome<Option<T>> {
        let value = self.0.get(key).map(T::deserialize).transpose();
        Ok(value.map_err(|error| format!("{key}: {error}"))?)
    }

    pub(crate) fn parsed<T: FromStr<Err: Display>>(&self, key: &str) -> Outcome<Option<T>> {
        let value = self.get::<String>(key)?.map(|name| name.parse::<T>()).transpose();
        Ok(value.map_err(|error| error.to_string())?)
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub(crate) fn reading(&self) -> Outcome<TableOptions> {
        let mut options = build!(self, TableOptions::new();
            get "capacity" => TableOptions::capacity,
            get "weight" => TableOptions::weight,
            get "km_per_ms" => TableOptions::km_per_ms,
            get "decimal" => TableOptions::decimal,
            get "read_as" => TableOptions::read_as,
            get "segment" => |it: TableOptions, name: String| it.segment(name),
            get "unit" => TableOptions::unit,
            get "real_zeros" => TableOptions::real_zeros,
            get "site_latency" => TableOptions::site_latency_ms,
            get "measured_only" => TableOptions::measured_only,
        );
        for (field, name) in self.get::<BTreeMap<String, String>>("column")?.unwrap_or_default() {
            options = options.column(field.parse()?, name);
        }
        Ok(options)
    }

    /// These keywords on top of what a plan was made with.
    pub(crate) fn limits(&self, stored: Limits) -> Outcome<Limits> {
        let requirements = build!(self, stored.requirements;
            parsed "objective" => Requirements::objective,
            get "within" => Requirements::within_ms,
            get "row_bytes" => Requirements::row_bytes,
            get "keep_raw_within" => |it: Requirements, column: String| it.keep_raw_within(&column),
            get "max_share" => Requirements::max_share,
            get "backup" => Requirements::backup,
            get "failure_domain" => |it: Requirements, column: String| it.failure_domain(&column),
        );
        let limits = build!(self, stored.requirements(requirements);
            get "max_depth" => Limits::max_depth,
            get "max_aggregators" => Limits::max_aggregators,
            get "hop_cost" => Limits::hop_cost_ms,
            get "headroom" => Limits::headroom,
            get "no_split" => Limits::no_split,
        );
        limits.problem().map_or(Ok(limits), |problem| Err(problem.into()))
    }

    /// All options but the strategy, on top of some limits.
    pub(crate) fn options(&self, stored: Limits) -> Outcome<PlaceOptions> {
        let nemo_sgd = build!(self, NemoSgdSettings::new();
            get "groups" => NemoSgdSettings::groups,
            get "pull" => NemoSgdSettings::pull,
            get "penalty" => NemoSgdSettings::penalty,
            get "trials" => NemoSgdSettings::trials,
            get "map_within_group" => NemoSgdSettings::map_within_group,
            get "no_sink_fill" => NemoSgdSettings::no_sink_fill,
        );
        let nemo = build!(self, NemoSettings::new();
            get "groups" => NemoSettings::groups,
            get "pull" => NemoSettings::pull,
            get "merge_factor" => NemoSettings::merge_factor,
        );
        Ok(
            build!(self, PlaceOptions::new().limits(self.limits(stored)?).nemo_sgd(nemo_sgd).nemo(nemo);
                parsed "effort" => PlaceOptions::effort,
                parsed "device" => PlaceOptions::device,
                get "seed" => PlaceOptions::seed,
                get "refine" => PlaceOptions::refine,
                seconds "time_limit" => PlaceOptions::time_limit,
                get "max_moves" => PlaceOptions::max_moves,
                get "min_gain" => PlaceOptions::min_gain_ms,
            ),
        )
    }

    fn seconds(&self, key: &str) -> Outcome<Option<Duration>> {
        match self.get::<f64>(key)? {
            Some(seconds) if !(0.0..=1e7).contains(&seconds) => {
                Err(format!("{key} is from 0 to 1e7 seconds").into())
            }
            seconds => Ok(seconds.map(Duration::from_secs_f64)),
        }
    }

    /// A warning for each keyword that means nothing to any of these strategies.
    pub(crate) fn unused_by(&self, strategies: &[Strategy]) -> Outcome<Vec<String>> {
        let refine = self.get("refine")? == Some(true);
        let is_used = |key: &str| {
            strategies.iter().any(|&it| has_use_for(it, refine, &key.replace('_', "-")))
        };
        let names: Vec<&str> = strategies.iter().map(|it| it.name()).collect();
        let unused = self.0.keys().filter(|key| !names.is_empty() && !is_used(key));
        Ok(unused.map(|key| format!("{key} has no effect on {}", names.join(", "))).collect())
    }
}
