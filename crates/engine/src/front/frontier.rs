//! Places one problem under each objective, with more and more latency to spend.

use tributary_model::Objective;
use tributary_render::comparison::FrontierPoint;

use super::Problem;
use crate::{PlaceError, PlaceOptions};

/// The allowances, as shares of the fastest placement's mean latency.
const ALLOWANCES: [f64; 5] = [0.001, 0.003, 0.01, 0.03, 0.1];

impl Problem {
    /// The fastest placement that keeps the rules, and what each allowance buys in network use and in aggregators.
    pub fn frontier(&self, options: &PlaceOptions) -> Result<Vec<FrontierPoint>, PlaceError> {
        let point = |objective, within_ms: Option<f64>| {
            options.tell(&format_args!("placing for the least {objective}"));
            let mut limits = options.limits;
            (limits.requirements.objective, limits.requirements.within_ms) =
                (Some(objective), within_ms);
            let metrics = self.place(&options.clone().limits(limits))?.figures();
            Ok(FrontierPoint { objective, within_ms: within_ms.unwrap_or(0.0), metrics })
        };
        let fastest = point(Objective::Latency, None)?;
        // To two digits, so that a user can type them.
        let allowances = ALLOWANCES
            .map(|share| format!("{:.1e}", share * fastest.metrics.latency_ms().mean).parse().ok());
        let others = [Objective::Network, Objective::Aggregators]
            .into_iter()
            .flat_map(|it| allowances.map(|ms| (it, ms)));
        [Ok(fastest)]
            .into_iter()
            .chain(others.map(|(objective, ms)| point(objective, ms)))
            .collect()
    }
}
