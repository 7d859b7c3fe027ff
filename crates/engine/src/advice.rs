//! Tries which limit would turn the refusal of a tree into a tree.

use tributary_model::advice::{Lever, is_worth_trying, least_that_helps};
use tributary_model::{
    Columns, Limits, Message, Refusal, Request, Required, Setting, advice_of, message, refusal,
};

/// The refusal, with an amount that has been tried, if one is found. `fits` builds a tree.
pub(crate) fn with_amount(
    request: &Request,
    plain: Refusal,
    fits: impl Fn(&Request) -> bool,
) -> Refusal {
    let &Request { topology, sink, limits, .. } = request;
    // Each try under requirements takes an annealing.
    let effort = if limits.requirements.are_plain() { 0 } else { 50 * topology.node_count() };
    if !is_worth_trying(topology, effort) {
        return plain;
    }
    (request.progress)(&"trying what would help");
    let quiet = Request { progress: &|_| {}, ..*request };
    let of_shape = |setting: Setting, now: Option<u32>, with: fn(Limits, u32) -> Limits| {
        let helps = |most: f64| fits(&Request { limits: with(limits, most as u32), ..quiet });
        let most =
            least_that_helps([f64::from(now?) + 1.0, topology.node_count() as f64], true, helps)?;
        Some(message!("With {} at {most}, all fits.", setting))
    };
    let of_sink = || {
        let all: f64 = Columns::of(topology).weight.iter().sum();
        let range = [plain.short_by.min(all), all].map(|it| it / (1.0 - limits.headroom));
        let fits = |topology| fits(&Request { topology: &topology, ..quiet });
        Lever::Capacity(sink.index() as u32).remedy(topology, range, "", fits).map(Message::from)
    };
    let tried = of_shape(Setting::MaxAggregators, limits.max_aggregators, Limits::max_aggregators)
        .or_else(|| of_shape(Setting::MaxDepth, limits.max_depth, Limits::max_depth))
        .or_else(of_sink);
    let Some(tried) = tried else { return plain };
    let remedy = message!("{} {}", advice_of(&plain).clone(), tried);
    refusal(plain.proven, plain.reason, plain.short_by, remedy)
}
