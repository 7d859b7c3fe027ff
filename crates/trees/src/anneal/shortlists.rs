//! For each member of a piece, the others that matter most to it.

use rayon::prelude::*;
use tributary_network::simd::vectorised;

use super::latency::Latency;
use super::piece::Piece;

/// The length of each list.
pub(super) const LISTED: usize = 32;
/// Members are skipped in runs of this many, if none in the run is good enough.
const RUN: usize = 16;

/// The lists of each member.
pub(super) struct Shortlists(pub(super) Vec<Lists>);

/// Other members, best first.
pub(super) struct Lists {
    /// Those with room for it that lie most nearly on its way to the sink.
    pub(super) on_the_way: [u16; LISTED],
    /// The nearest that have any room.
    pub(super) nearby: [u16; LISTED],
}

impl Shortlists {
    pub(super) fn of(piece: &Piece, latency: &impl Latency) -> Self {
        let members = &piece.members;
        let (floors_ms, rooms): (Vec<f32>, Vec<u32>) =
            members.iter().map(|member| (member.floor_ms, member.room)).unzip();
        let lists = |(row, costs): &mut (Vec<f32>, Vec<u32>), member: usize| {
            vectorised(
                #[inline(always)]
                || latency.row(member as u32, row),
            );
            let mut list = |need: u32, onward: f32| {
                vectorised(
                    #[inline(always)]
                    || {
                        let others = row.iter().zip(&floors_ms).zip(&rooms);
                        for (cost, ((ms, floor_ms), &room)) in costs.iter_mut().zip(others) {
                            let bits = (ms + onward * floor_ms).to_bits();
                            *cost = if room >= need { bits } else { u32::MAX };
                        }
                        costs[member] = u32::MAX;
                        cheapest(costs, member as u16)
                    },
                )
            };
            Lists { on_the_way: list(members[member].send, 1.0), nearby: list(1, 0.0) }
        };
        let padded = members.len().next_multiple_of(RUN);
        let buffers = || (vec![0.0; members.len()], vec![u32::MAX; padded]);
        Self((0..members.len()).into_par_iter().map_init(buffers, lists).collect())
    }
}

/// The positions of the least costs below `u32::MAX`, over and over if they are too few.
///
/// Among equals, those from `first` on win, so that not all members list the same.
#[inline(always)]
fn cheapest(costs: &[u32], first: u16) -> [u16; LISTED] {
    let (mut keys, mut worst) = (Vec::with_capacity(3 * LISTED + RUN), u32::MAX - 1);
    let runs = costs.as_chunks::<RUN>().0;
    // Neighbours in the list are often near each other, which soon sets a high bar.
    let start = (usize::from(first) / RUN).saturating_sub(2);
    for number in (start..runs.len()).chain((0..start).rev()) {
        let passes =
            |bits: u32, (lane, &cost): (usize, &u32)| bits | u32::from(cost <= worst) << lane;
        let mut passed = runs[number].iter().enumerate().fold(0, passes);
        while passed != 0 {
            let other = number * RUN + passed.trailing_zeros() as usize;
            let place = (other as u16).wrapping_sub(first);
            keys.push(u64::from(costs[other]) << 16 | u64::from(place));
            passed &= passed - 1;
        }
        if keys.len() >= 3 * LISTED {
            worst = (*keys.select_nth_unstable(LISTED).1 >> 16) as u32;
            keys.truncate(LISTED);
        }
    }
    if keys.len() > LISTED {
        keys.select_nth_unstable(LISTED);
        keys.truncate(LISTED);
    }
    keys.sort_unstable();
    let mut listed = keys.iter().cycle().map(|&key| (key as u16).wrapping_add(first));
    std::array::from_fn(|_| listed.next().unwrap_or(0))
}
