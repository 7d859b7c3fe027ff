//! Some of the nodes of a topology of any size.

use serde::{Deserialize, Serialize};
use tributary_model::Columns;
use utoipa::{IntoParams, ToSchema};

use super::topology::Node;
use crate::error::{Code, Result};
use crate::state::State;

const MAX_PAGE: usize = 1000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct Paging {
    offset: Option<usize>,
    /// 100 by default.
    #[param(maximum = 1000)]
    limit: Option<usize>,
    /// Only the nodes whose id contains this, in any letter case and without the blanks around it.
    search: Option<String>,
    /// By default they are in the topology's order, after the one whose id is the search.
    sort: Option<NodeOrder>,
    descending: Option<bool>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NodeOrder {
    Id,
    Tier,
    SlotsUsed,
    Load,
    Capacity,
}

/// Some of the nodes that match a search.
#[derive(Serialize, ToSchema)]
pub(crate) struct NodePage {
    node_count: usize,
    nodes: Vec<Node>,
}

impl NodePage {
    pub(crate) fn of(state: &State, page: &Paging) -> Result<Self> {
        let (offset, limit) = (page.offset.unwrap_or(0), page.limit.unwrap_or(100));
        if limit > MAX_PAGE {
            return Err(Code::BadRequest.because(format!("a page has at most {MAX_PAGE} nodes")));
        }
        let (network, reserved) = (state.network()?, &state.reserved);
        let (nodes, search) = (
            Columns::of(&network.whole.topology),
            page.search.as_deref().unwrap_or("").trim().to_lowercase(),
        );
        let matches =
            |&at: &usize| search.is_empty() || nodes.ids.get(at).to_lowercase().contains(&search);
        let mut found = Vec::from_iter((0..nodes.ids.len()).filter(matches));
        let mut by =
            |figure: &dyn Fn(usize) -> f64| found.sort_by(|&a, &b| figure(a).total_cmp(&figure(b)));
        match page.sort {
            Some(NodeOrder::SlotsUsed) => by(&|at| reserved.slots.get(network.key_at(at))),
            Some(NodeOrder::Load) => by(&|at| reserved.load.get(network.key_at(at))),
            Some(NodeOrder::Capacity) => by(&|at| nodes.capacity[at]),
            Some(NodeOrder::Id) => found.sort_by_key(|&at| nodes.ids.get(at)),
            Some(NodeOrder::Tier) => {
                found.sort_by_key(|&at| network.whole.tiers.of(at).map(|it| &it.name))
            }
            None => found.sort_by_key(|&at| nodes.ids.get(at).len() != search.len()),
        }
        if page.descending == Some(true) {
            found.reverse();
        }
        let nodes =
            found.iter().skip(offset).take(limit).map(|&at| Node::of(network, reserved, at));
        Ok(Self { node_count: found.len(), nodes: nodes.collect() })
    }
}
