//! Places one problem under each objective, with more and more latency to spend.

use tributary_model::Objective;
use tributary_render::comparison::FrontierPoint;

use super::Problem;
use crate::{PlaceError, PlaceOptions};

/// The allowances, as shares of the fastest placement's mean latency.
const ALLOWANCES: [f64; 5] = [0.001, 0.003, 0.01, 0.03, 0.1];

impl Problem {
    /// The fastest placement that keeps the rules, and what each allowance buys in network use and in
    /// aggregators. One that buys nothing more than a smaller one is left out.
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
        let mut points = vec![fastest];
        for (objective, ms) in others {
            let next = point(objective, ms)?;
            if !points.iter().any(|it| it.objective == objective && makes_needless(it, &next)) {
                points.push(next);
            }
        }
        Ok(points)
    }
}

/// Whether a point is no slower than another, and no worse by the other's objective.
fn makes_needless(point: &FrontierPoint, other: &FrontierPoint) -> bool {
    let value = |it: &FrontierPoint| match other.objective {
        Objective::Aggregators => it.metrics.aggregators() as f64,
        _ => it.metrics.footprint().network_use,
    };
    point.metrics.latency_ms().mean <= other.metrics.latency_ms().mean
        && value(point) <= value(other)
}
