//! Phase 2: virtual placement, by mini-batch SGD on the paper's equation 3.
//!
//! Divided by α·|U| + β, and with the sink at the origin, the objective is
//!
//! ```text
//! (1 − pull) · mean ‖v − u‖²  +  pull · ‖v‖²  +  γ · max(0, λ − C(v)) / C(v)
//! ```
//!
//! Taking the mean over a mini-batch scales its sum by |U|/|B|, so the batch size does not move
//! the optimum. The paper's C(v), the capacity of the k nearest nodes, is a step function without
//! a gradient. Here each nearby node counts with the weight 1 / (1 + d²/h²)², where the bandwidth
//! h is the distance from the start to the k-th nearest node.

use tributary_network::points::Points;

use super::draw;

/// How many nodes around the start make up C(v).
pub const NEIGHBOURS: usize = 32;
/// The k of "k nearest": this neighbour's distance is the bandwidth.
pub const BANDWIDTH_RANK: usize = 8;
/// Members sampled for one step. A group of no more than this is taken whole.
pub const SGD_BATCH: usize = 64;
/// Steps between two looks at the convergence.
pub const STEPS_PER_EPOCH: u32 = 4;
/// The most epochs.
pub const MAX_EPOCHS: u32 = 6;
/// An epoch that moves less than this share of the bandwidth is the last.
pub const CONVERGED: f32 = 0.02;

/// Equation 3 for one group.
pub(super) struct Objective<'a> {
    /// U, the upstream nodes.
    pub(super) members: &'a Points,
    pub(super) pull: f32,
    /// λ.
    pub(super) load: f32,
    /// γ in square milliseconds.
    pub(super) penalty: f32,
    /// The nodes around the start that could take load, and how much.
    pub(super) neighbours: Points,
    pub(super) capacities: Vec<f32>,
    /// h², above zero.
    pub(super) bandwidth_squared: f32,
}

impl Objective<'_> {
    /// Descends from `position`. A step is at most half the bandwidth long, because the penalty
    /// is steep where capacity is scarce.
    pub(super) fn minimise(&self, position: &mut [f32], seed: u32) {
        let bandwidth = self.bandwidth_squared.sqrt();
        let mut gradient = vec![0.0; position.len()];
        let mut batch = Vec::with_capacity(SGD_BATCH);
        for epoch in 0..MAX_EPOCHS {
            let before = position.to_vec();
            for step in epoch * STEPS_PER_EPOCH..(epoch + 1) * STEPS_PER_EPOCH {
                self.sample(draw(seed, step), &mut batch);
                self.gradient(position, &batch, &mut gradient);
                let rate =
                    (0.5 / (step + 2) as f32).min(0.5 * bandwidth / norm(gradient.iter().copied()));
                position.iter_mut().zip(&gradient).for_each(|(at, slope)| *at -= rate * slope);
            }
            let moved = norm(position.iter().zip(&before).map(|(now, then)| now - then));
            if moved < CONVERGED * bandwidth {
                break;
            }
        }
    }

    fn sample(&self, seed: u32, batch: &mut Vec<u32>) {
        let size = self.members.axes[0].len() as u32;
        batch.clear();
        if size as usize <= SGD_BATCH {
            batch.extend(0..size);
        } else {
            batch.extend((0..SGD_BATCH as u32).map(|sample| draw(seed, sample) % size));
        }
    }

    fn gradient(&self, position: &[f32], batch: &[u32], gradient: &mut [f32]) {
        let (capacity, slopes) = self.capacity_at(position);
        // d/dv of γ·(λ/C − 1) is −γ·λ/C² · dC/dv. The floor keeps the quotient finite.
        let floored = capacity.max(1e-6 * self.load);
        let pressure = if capacity < self.load { self.load / floored / floored } else { 0.0 };
        for (axis, (&at, gradient)) in position.iter().zip(gradient).enumerate() {
            let upstream =
                batch.iter().map(|&member| at - self.members.axes[axis][member as usize]);
            let latency =
                (1.0 - self.pull) * upstream.sum::<f32>() / batch.len() as f32 + self.pull * at;
            let neighbours = self.neighbours.axes[axis].iter().zip(slopes);
            let toward = neighbours.map(|(node, slope)| slope * (node - at));
            let rise = pressure * toward.sum::<f32>();
            *gradient = 2.0 * latency - self.penalty / self.bandwidth_squared * rise;
        }
    }

    /// C(v), and each neighbour's factor in h² · dC/dv = Σ factor · (neighbour − v).
    fn capacity_at(&self, position: &[f32]) -> (f32, [f32; NEIGHBOURS]) {
        let mut slopes = [0.0; NEIGHBOURS];
        let squares = &mut slopes[..self.capacities.len()];
        tributary_network::simd::squared_distances(&self.neighbours.axes, 0, position, squares);
        let mut total = 0.0;
        for (value, capacity) in squares.iter_mut().zip(&self.capacities) {
            let closeness = 1.0 / (1.0 + *value / self.bandwidth_squared);
            total += capacity * closeness * closeness;
            *value = 4.0 * capacity * closeness * closeness * closeness;
        }
        (total, slopes)
    }
}

/// The Euclidean length, in double precision so that squares cannot overflow.
pub(super) fn norm(vector: impl Iterator<Item = f32>) -> f32 {
    vector.map(|part| f64::from(part) * f64::from(part)).sum::<f64>().sqrt() as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points(count: u32, salt: u32, centre: f32) -> Points {
        let axis = |salt| {
            (0..count).map(|node| centre + (draw(salt, node) % 1000) as f32 / 100.0).collect()
        };
        Points { axes: vec![axis(salt), axis(salt + 1)], ..Points::default() }
    }

    fn objective(members: &Points, penalty: f32) -> Objective<'_> {
        let (neighbours, capacities) =
            (points(20, 5, 24.0), (1..=20).map(|size| size as f32).collect());
        Objective {
            members,
            pull: 0.3,
            load: 500.0,
            penalty,
            neighbours,
            capacities,
            bandwidth_squared: 16.0,
        }
    }

    /// Equation 3 as printed, with α = (1 − pull)/|U| and β = pull.
    fn loss(objective: &Objective, at: [f32; 2]) -> f64 {
        let [xs, ys] = &objective.members.axes[..] else { unreachable!() };
        let square = |x: f32, y: f32| f64::from(at[0] - x).powi(2) + f64::from(at[1] - y).powi(2);
        let upstream: f64 = xs.iter().zip(ys).map(|(&x, &y)| square(x, y)).sum();
        let (pull, capacity) = (f64::from(objective.pull), f64::from(objective.capacity_at(&at).0));
        let overload = (f64::from(objective.load) - capacity).max(0.0) / capacity;
        (1.0 - pull) / xs.len() as f64 * upstream
            + pull * square(0.0, 0.0)
            + f64::from(objective.penalty) * overload
    }

    #[test]
    fn without_the_penalty_it_reaches_the_closed_form_at_any_group_size() {
        for size in [10, 1000] {
            let members = points(size, 1, 30.0);
            let mut position = [23.0, 26.0];
            objective(&members, 0.0).minimise(&mut position, 3);
            for (axis, found) in members.axes.iter().zip(position) {
                let expected = 0.7 * axis.iter().sum::<f32>() / size as f32;
                assert!(
                    (found - expected).abs() < 0.35,
                    "{found} is not {expected} for {size} members"
                );
            }
        }
    }

    #[test]
    fn the_gradient_matches_finite_differences() {
        let members = points(50, 1, 30.0);
        let objective = objective(&members, 8.0);
        for at in [[24.0, 25.0], [30.0, 21.0], [35.0, 33.0]] {
            let mut gradient = [0.0; 2];
            objective.gradient(&at, &(0..50).collect::<Vec<_>>(), &mut gradient);
            for axis in 0..2 {
                let shifted = |by: f32| {
                    let point = std::array::from_fn(|i| at[i] + if i == axis { by } else { 0.0 });
                    loss(&objective, point)
                };
                let slope = (shifted(0.03125) - shifted(-0.03125)) / 0.0625;
                assert!(
                    (f64::from(gradient[axis]) - slope).abs() < 0.01 * slope.abs().max(1.0),
                    "{gradient:?}, {slope}"
                );
            }
        }
    }

    #[test]
    fn the_penalty_moves_the_node_toward_capacity_and_lowers_the_loss() {
        let members = points(50, 1, 30.0);
        let (mut plain, mut penalised) = ([24.5; 2], [24.5; 2]);
        objective(&members, 0.0).minimise(&mut plain, 3);
        let objective = objective(&members, 16.0);
        objective.minimise(&mut penalised, 3);
        assert!(objective.capacity_at(&penalised).0 > 1.2 * objective.capacity_at(&plain).0);
        assert!(loss(&objective, penalised) < loss(&objective, plain));
    }
}
