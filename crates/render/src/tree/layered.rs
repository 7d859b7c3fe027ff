//! Lays out linked nodes that have no positions, in rows by their distance from the sinks.

use tributary_model::Graph;

/// How often each row is sorted by where its nodes' neighbours are, which untangles the links.
const SWEEPS: usize = 4;
/// Beyond this many links, nobody can tell whether they cross.
const MOST_SWEPT_LINKS: usize = 200_000;

/// Where each node is drawn.
pub(crate) struct Layout {
    /// Shares of the width and of the height, from the top left.
    pub(crate) points: Vec<[f64; 2]>,
    /// How many rows there are.
    pub(crate) layers: usize,
}

/// The sinks are the top row, and each further row is one more link from them. Nodes without a
/// route to any sink lie below those that they are linked with, or else in the last row.
pub(crate) fn lay_out(graph: &Graph, sinks: &[u32]) -> Layout {
    let (mut rows, row_of) = rows(graph, sinks);
    let mut across = vec![0.0; graph.node_count()];
    rows.iter().for_each(|row| spread(row, &mut across));
    for sweep in (0..SWEEPS).take_while(|_| graph.edges().len() <= MOST_SWEPT_LINKS) {
        let is_downward = sweep % 2 == 1;
        for step in 0..rows.len() {
            let number = if is_downward { step } else { rows.len() - 1 - step };
            let pulls = |other: &u32| {
                let row = row_of[*other as usize];
                row != number && (row < number) == is_downward
            };
            rows[number].sort_by_cached_key(|&node| {
                let places = neighbours(graph, node).filter(pulls).map(|it| across[it as usize]);
                let (sum, count) =
                    places.fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
                f64::to_bits(if count > 0.0 { sum / count } else { across[node as usize] })
            });
            spread(&rows[number], &mut across);
        }
    }
    let down = |row: usize| if rows.len() > 1 { row as f64 / (rows.len() - 1) as f64 } else { 0.5 };
    let points = across.into_iter().zip(row_of).map(|(x, row)| [x, down(row)]).collect();
    Layout { points, layers: rows.len() }
}

/// The rows in the order of a breadth-first search, and each node's row.
pub(crate) fn rows(graph: &Graph, sinks: &[u32]) -> (Vec<Vec<u32>>, Vec<usize>) {
    let mut row_of = vec![usize::MAX; graph.node_count()];
    let mut rows = vec![sinks.to_vec()];
    rows[0].retain(|&sink| std::mem::replace(&mut row_of[sink as usize], 0) != 0);
    for follows_arrows in [true, false] {
        let mut number = 0;
        while let Some(row) = rows.get(number) {
            let wanted =
                |node| if follows_arrows { graph.arriving(node).len() } else { usize::MAX };
            let mut next: Vec<u32> =
                row.iter().flat_map(|&node| neighbours(graph, node).take(wanted(node))).collect();
            number += 1;
            next.retain(|&node| {
                let is_new = row_of[node as usize] == usize::MAX;
                row_of[node as usize] = if is_new { number } else { row_of[node as usize] };
                is_new
            });
            match rows.get_mut(number) {
                Some(row) => row.extend(next),
                None => rows.extend((!next.is_empty()).then_some(next)),
            }
        }
    }
    let apart: Vec<u32> =
        (0..row_of.len() as u32).filter(|&node| row_of[node as usize] == usize::MAX).collect();
    apart.iter().for_each(|&node| row_of[node as usize] = rows.len());
    rows.extend((!apart.is_empty()).then_some(apart));
    (rows, row_of)
}

/// Those that send to a node, and then those that it sends to.
fn neighbours(graph: &Graph, node: u32) -> impl Iterator<Item = u32> {
    let senders = graph.arriving(node).iter().map(|&link| graph.edges()[link as usize].from);
    senders.chain(graph.leaving(node).map(|link| graph.edges()[link as usize].to))
}

fn spread(row: &[u32], across: &mut [f64]) {
    for (rank, &node) in row.iter().enumerate() {
        across[node as usize] = (rank as f64 + 0.5) / row.len() as f64;
    }
}

#[cfg(test)]
mod tests {
    use tributary_model::Edge;

    use super::*;

    #[test]
    fn rows_follow_the_routes_and_children_lie_under_their_parents() {
        let edge = |(from, to)| Edge { from, to, latency_ms: 1.0, bandwidth_mbps: 1.0 };
        let graph = Graph::new(7, [(1, 0), (2, 0), (3, 2), (4, 1), (0, 5)].map(edge).to_vec());
        let Layout { points, layers } = lay_out(&graph, &[0]);
        let rows: Vec<f64> = points.iter().map(|point| (3.0 * point[1]).round()).collect();
        assert_eq!((layers, rows), (4, vec![0.0, 1.0, 1.0, 2.0, 2.0, 1.0, 3.0]));
        assert_eq!(points[1][0] < points[2][0], points[4][0] < points[3][0]);
    }
}
