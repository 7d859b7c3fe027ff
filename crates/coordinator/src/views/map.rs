//! What a viewport shows of a placement, in a size that does not depend on the number of nodes.

use serde::{Deserialize, Serialize};
use tributary_model::Columns;
use utoipa::{IntoParams, ToSchema};

use crate::error::{Code, Result};
use crate::state::{MapPoint, Placed, Role, finite};

const MAX_CELLS: usize = 256;
const MAX_BUDGET: usize = 5000;
const MAX_COORDINATE: f64 = 1e15;

/// A side that is left out is that of the whole map.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct Viewport {
    x0: Option<f64>,
    y0: Option<f64>,
    x1: Option<f64>,
    y1: Option<f64>,
    /// The columns of the density grid, and its rows; 128 by default.
    #[param(minimum = 1, maximum = 256)]
    cells_per_side: Option<usize>,
    /// The most nodes, and the most links; 1,500 by default.
    #[param(maximum = 5000)]
    budget: Option<usize>,
}

/// A placement at a level of detail.
#[derive(Serialize, ToSchema)]
pub(crate) struct Map {
    /// x0, y0, x1 and y1 of all nodes.
    bounds: [f64; 4],
    /// Whether the nodes have no positions, and lie in rings by their hops from the sink.
    is_schematic: bool,
    view: [f64; 4],
    nodes_in_view: usize,
    cells_per_side: usize,
    /// Column, row, nodes and their mean latency for each cell that has any, unless `complete`.
    density: Vec<[f64; 4]>,
    /// Whether `nodes` has every node in view.
    complete: bool,
    /// The sink, those that carry the most sources, and the busiest of each part of the view.
    nodes: Vec<MapNode>,
    /// The sender's x and y, the receiver's, and the load. An end of each is in view.
    links: Vec<[f64; 5]>,
}

#[derive(Serialize, ToSchema)]
struct MapNode {
    id: String,
    x: f64,
    y: f64,
    role: Role,
    load: f64,
    capacity: Option<f64>,
    latency_ms: f64,
}

impl Viewport {
    fn view(&self, bounds: [f64; 4]) -> Result<[f64; 4]> {
        let given = [self.x0, self.y0, self.x1, self.y1];
        let view @ [x0, y0, x1, y1] = std::array::from_fn(|at| given[at].unwrap_or(bounds[at]));
        if view.iter().all(|side| side.abs() <= MAX_COORDINATE) && x0 <= x1 && y0 <= y1 {
            return Ok(view);
        }
        Err(Code::BadRequest.because("a viewport has x0 ≤ x1 and y0 ≤ y1, all within ±1e15"))
    }
}

impl Map {
    pub(crate) fn of(placed: &Placed, viewport: &Viewport) -> Result<Self> {
        let nodes = Columns::of(&placed.network.live.topology);

        let (cells, budget) =
            (viewport.cells_per_side.unwrap_or(128), viewport.budget.unwrap_or(1500));
        if !(1..=MAX_CELLS).contains(&cells) || budget > MAX_BUDGET {
            let problem =
                format!("cells_per_side is 1 to {MAX_CELLS}, and budget at most {MAX_BUDGET}");
            return Err(Code::BadRequest.because(problem));
        }
        let map_index = placed.map_index();
        let view @ [x0, y0, x1, y1] = viewport.view(map_index.bounds)?;
        let shows =
            |&&MapPoint { at: [x, y], .. }: &&MapPoint| x0 <= x && x <= x1 && y0 <= y && y <= y1;
        let spot = |node: u32| &map_index.spots[node as usize];
        let (nodes_in_view, density) = density(map_index.spots.iter().filter(shows), view, cells);
        let complete = nodes_in_view <= budget;
        let node = |&node: &u32| {
            let MapPoint { at: [x, y], role, load, latency_ms, .. } = *spot(node);
            let (id, capacity) = (nodes.ids.get(node as usize), nodes.capacity[node as usize]);
            MapNode { id: id.to_owned(), x, y, role, load, capacity: finite(capacity), latency_ms }
        };
        let links = map_index.links.iter().map(|&(from, to, load)| (spot(from), spot(to), load));
        let links = links.filter(|(from, to, _)| shows(from) || shows(to));
        let links = choose(links, |link| link.0, view, budget).into_iter();
        let shown = map_index.order.iter().filter(|node| shows(&spot(**node)));
        Ok(Self {
            bounds: map_index.bounds,
            is_schematic: !nodes.space.has_positions(),
            view,
            nodes_in_view,
            cells_per_side: cells,
            density: if complete { Vec::new() } else { density },
            complete,
            nodes: choose(shown, |node| spot(**node), view, budget).into_iter().map(node).collect(),
            links: links.map(|(a, b, load)| [a.at[0], a.at[1], b.at[0], b.at[1], load]).collect(),
        })
    }
}

/// The position of a spot's cell in a square grid over the view, or of the nearest one.
fn cell_of(spot: &MapPoint, [x0, y0, x1, y1]: [f64; 4], cells: usize) -> usize {
    let [x, y] = spot.at;
    // In a view without width the share is NaN, which lands in the first cell.
    let cell = |share: f64| ((share * cells as f64) as usize).min(cells - 1);
    cell((y - y0) / (y1 - y0)) * cells + cell((x - x0) / (x1 - x0))
}

/// Takes from items that come busiest first. Those all crowd around the sink, so half the budget
/// goes to the busiest of each other part of the view.
fn choose<'a, T>(
    mut items: impl Iterator<Item = T>,
    spot: impl Fn(&T) -> &'a MapPoint,
    view: [f64; 4],
    budget: usize,
) -> Vec<T> {
    let side = (budget / 2).isqrt().max(1);
    let mut chosen: Vec<T> = items.by_ref().take(budget.div_ceil(2)).collect();
    let (mut is_served, mut spare) = (vec![false; side * side], Vec::new());
    for item in items {
        if !std::mem::replace(&mut is_served[cell_of(spot(&item), view, side)], true) {
            chosen.push(item);
        } else if spare.len() < budget {
            spare.push(item);
        }
    }
    chosen.into_iter().chain(spare).take(budget).collect()
}

/// Also returns how many spots there are.
fn density<'a>(
    spots: impl Iterator<Item = &'a MapPoint>,
    view: [f64; 4],
    cells: usize,
) -> (usize, Vec<[f64; 4]>) {
    let mut grid = vec![(0, 0.0); cells * cells];
    for spot in spots {
        let (count, sum) = &mut grid[cell_of(spot, view, cells)];
        (*count, *sum) = (*count + 1, *sum + spot.latency_ms);
    }
    let used = grid.iter().enumerate().filter(|(_, (count, _))| *count > 0);
    let row = |(at, &(count, sum)): (usize, &(usize, f64))| {
        let mean_ms = (sum / count as f64 * 1e3).round() / 1e3;
        [(at % cells) as f64, (at / cells) as f64, count as f64, mean_ms]
    };
    (grid.iter().map(|cell| cell.0).sum(), used.map(row).collect())
}
