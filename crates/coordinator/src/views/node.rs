//! One node: its load, and what runs on it and why.

use serde::Serialize;
use tributary_engine::Solution;
use tributary_formats::PlanOutput;
use tributary_model::{Columns, NodeId, Routes};
use utoipa::ToSchema;

use super::placement::{Operator, Reasons, explained};
use super::topology::{Link, Node};
use crate::error::Result;
use crate::state::{Placed, PlacementSnapshot, Role, State};

const MAX_OPERATORS: usize = 500;
const MAX_HOPS: usize = 200;
const MAX_LINKS: usize = 100;

/// A node with what it does.
#[derive(Serialize, ToSchema)]
pub(crate) struct NodeDetail {
    node: Node,
    /// The first 500.
    operators: Vec<HostedOperator>,
    more_operators: usize,
    /// Its place in the placement that was asked about, if that is a tree.
    tree: Option<TreeNode>,
    /// In that placement, itself and its way to the sink, for up to 200 hops. Of several ways, one.
    route: Vec<Waypoint>,
    /// The first 100 that leave it, and as many that reach it.
    links: Vec<Link>,
}

/// A node where the placement's map has it.
#[derive(Serialize, ToSchema)]
struct Waypoint {
    id: String,
    x: f64,
    y: f64,
}

#[derive(Serialize, ToSchema)]
struct HostedOperator {
    /// The id of the running query; null in a dry run.
    query_id: Option<u64>,
    query_name: String,
    operator: Operator,
}

#[derive(Serialize, ToSchema)]
struct TreeNode {
    role: Role,
    /// Several if its stream is split.
    parents: Vec<String>,
    child_count: usize,
    load: f64,
    depth: u32,
    latency_ms: f64,
}

impl NodeDetail {
    /// With the operators of one placement, or else of all running queries.
    pub(crate) fn of(state: &State, id: &str, only: Option<PlacementSnapshot>) -> Result<Self> {
        let (network, reserved) = match &only {
            Some(snapshot) => (&snapshot.placed.network, &snapshot.reserved),
            None => (state.network()?, &state.reserved),
        };
        let at = network.find(id)?;
        let node = Node::of(network, reserved, at);
        let edges =
            Columns::of(&network.whole.topology).space.graph.iter().flat_map(|it| it.edges());
        let leaving = edges.clone().filter(|it| it.from as usize == at).take(MAX_LINKS);
        let links = leaving.chain(edges.filter(|it| it.to as usize == at).take(MAX_LINKS));
        let (links, route) =
            (links.map(|it| Link::of(network, reserved, it)).collect(), Vec::new());
        let mut detail =
            Self { node, operators: Vec::new(), more_operators: 0, tree: None, route, links };
        let Some(node) = network.live_number(at).map(NodeId::new) else { return Ok(detail) };
        if let Some(snapshot) = &only {
            let query =
                state.queries.values().find(|it| it.placement_id().as_ref() == Some(&snapshot.id));
            detail.add(query.map(|it| it.id), snapshot, node);
            return Ok(Self {
                tree: TreeNode::of(&snapshot.placed, node),
                route: self::route(&snapshot.placed, node),
                ..detail
            });
        }
        for (entry, own) in
            state.queries.values().filter_map(|it| Some((it, it.standing.as_ref().ok()?)))
        {
            let here = own.network.number_of(network.key_at(at)).map(NodeId::new);
            let count = own
                .plan()
                .map_or(0, |plan| plan.operators().filter(|it| Some(it.node) == here).count());
            if count == 0 || detail.operators.len() == MAX_OPERATORS {
                detail.more_operators += count;
            } else if let Some(snapshot) =
                state.widened(own).and_then(|it| state.snapshot(entry, it))
            {
                detail.add(Some(entry.id), &snapshot, node);
            }
        }
        Ok(detail)
    }

    fn add(&mut self, query_id: Option<u64>, snapshot: &PlacementSnapshot, node: NodeId) {
        let Some(plan) = snapshot.placed.plan() else { return };
        let here = plan.operators().enumerate().filter(|(_, operator)| operator.node == node);
        let mut ids: Vec<usize> = here.map(|(id, _)| id).collect();
        let room = MAX_OPERATORS - self.operators.len();
        self.more_operators += ids.len().saturating_sub(room);
        ids.truncate(room);
        if ids.is_empty() {
            return;
        }
        let name = PlanOutput::from(plan).records[0].name.as_deref().unwrap_or_default();
        explained(snapshot, |reasons: Reasons| {
            for operator in ids.into_iter().map(|id| reasons.operator(id)) {
                self.operators.push(HostedOperator { query_id, query_name: name.into(), operator });
            }
        });
    }
}

fn route(placed: &Placed, node: NodeId) -> Vec<Waypoint> {
    let (index, mut nodes) = (placed.map_index(), vec![node.index() as u32]);
    while let Some(&last) = nodes
        .last()
        .filter(|&&it| nodes.len() <= MAX_HOPS && index.spots[it as usize].role != Role::Sink)
    {
        let Some(link) = index.links.iter().find(|it| it.0 == last && !nodes.contains(&it.1))
        else {
            break;
        };
        nodes.push(link.1);
    }
    let waypoint = |node: u32| {
        let [x, y] = index.spots[node as usize].at;
        Waypoint { id: placed.network.live.topology.id(NodeId::new(node)).to_owned(), x, y }
    };
    nodes.into_iter().map(waypoint).collect()
}

impl TreeNode {
    fn of(placed: &Placed, node: NodeId) -> Option<Self> {
        let Solution::Tree(tree) = &placed.solution else { return None };
        let judged = tree.output();
        let (routes, at) = (Routes::of(judged.report)?, node.index());
        let parents = judged.tree.links_from(node).iter();
        Some(Self {
            role: placed.map_index().spots[at].role,
            parents: parents.map(|it| placed.network.live.topology.id(it.parent).into()).collect(),
            child_count: judged.tree.links().iter().filter(|link| link.parent == node).count(),
            load: routes.received[at],
            depth: routes.depth[at],
            latency_ms: routes.latency_ms[at],
        })
    }
}
