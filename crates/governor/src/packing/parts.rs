//! Splits a step that fits no node into as few parts as it can, each as large as its node allows.

use tributary_model::query::Operation;
use tributary_model::{HashRange, Part};

use super::sketch::Stream;
use super::steps::{Host, Packer, rate_of};

/// Each part is another stream from each source.
const MOST_PARTS: usize = 1024;
/// A join without an equality has its left input cut into one of these numbers of even strips.
const STRIPS: [u64; 10] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32];
/// Where links bind, a part's size is found by so many halvings.
const HALVINGS: usize = 8;

impl Packer<'_, '_> {
    /// The instances of a join or an aggregation.
    pub(super) fn parts(&mut self, step: usize, streams: &[Stream]) -> Option<Vec<Host>> {
        let whole = Part::default();
        let by_keys = |it: &mut Self| it.cover(Some(step), streams, &|keys| Part { keys, ..whole });
        match &self.job.query.steps[step].operation {
            Operation::Aggregate(aggregate) if !aggregate.keys.is_empty() => by_keys(self),
            Operation::Join(join) if !join.keys.is_empty() => by_keys(self),
            Operation::Join(join) => {
                // An outer join's rows must meet all rows of the other input.
                let may_cut = |side| {
                    !join.kind.keeps(1 - side)
                        && !streams.iter().any(|it| it.side == side && it.is_part)
                };
                let left =
                    |it: &mut Self| it.cover(Some(step), streams, &|rows| Part { rows, ..whole });
                let left = may_cut(0).then(|| self.attempt(left)).flatten();
                let counts = &STRIPS[..if may_cut(0) { STRIPS.len() } else { 1 }];
                let mut counts = counts.iter().filter(|_| may_cut(1));
                left.or_else(|| {
                    counts.find_map(|&count| self.attempt(|it| it.in_strips(step, streams, count)))
                })
            }
            _ => None,
        }
    }

    fn in_strips(&mut self, step: usize, streams: &[Stream], count: u64) -> Option<Vec<Host>> {
        let mut hosts = Vec::new();
        for strip in 0..count {
            let [first, end] = [strip, strip + 1].map(|it| it * HashRange::VALUES / count);
            let rows = HashRange(first as u32, (end - 1) as u32);
            hosts.extend(self.cover(Some(step), streams, &|right_rows| Part {
                rows,
                right_rows,
                ..Part::default()
            })?);
        }
        Some(hosts)
    }

    /// The instances that take a stream which is too heavy for any one node.
    pub(super) fn split_rows(&mut self, step: Option<usize>, stream: Stream) -> Option<Vec<Host>> {
        let by_rows =
            |it: &mut Self| it.cover(step, &[stream], &|rows| Part { rows, ..Part::default() });
        (!stream.is_part).then(|| self.attempt(by_rows))?
    }

    /// Opens instances whose ranges cover a hash. `part` says what the owner of a range takes.
    fn cover(
        &mut self,
        step: Option<usize>,
        streams: &[Stream],
        part: &dyn Fn(HashRange) -> Part,
    ) -> Option<Vec<Host>> {
        self.may_split.then_some(())?;
        let nodes = self.room.hosts_together(&self.anchors(streams), rate_of(streams));
        let mut nodes = self.ranked(step, streams, nodes);
        nodes.retain(|&node| self.room.has_slot(node));
        // What a node receives grows evenly with its range, from that of an empty one.
        let mut local = foldhash::HashMap::<u32, [f64; 2]>::default();
        let mut all = [0.0; 2];
        for stream in streams {
            let loads = [HashRange(1, 0), HashRange::default()]
                .map(|it| stream.rate * part(it).of_input(stream.side).share());
            for sums in [&mut all, local.entry(stream.node).or_default()] {
                *sums = [sums[0] + loads[0], sums[1] + loads[1]];
            }
        }
        // One key goes to one part.
        let is_by_key = !part(HashRange(0, 0)).keys.is_whole();
        let least_share =
            step.filter(|_| is_by_key).map_or(0.0, |step| self.job.query.key_values(step).recip());
        let most = |&node: &u32| {
            let own = local.get(&node).copied().unwrap_or_default();
            let [least, full] = [all[0] - own[0], all[1] - own[1]];
            let room = self.room.at(node) * (1.0 - 1e-7);
            let share = if room >= full { 1.0 } else { (room - least) / (full - least) };
            (node, if share >= least_share { share } else { 0.0 })
        };
        let (shares, stretch) =
            fewest(nodes.iter().map(most).collect(), |node| self.was_on(step, node))?;
        let (mut hosts, mut first) = (Vec::new(), 0);
        for (node, share) in shares.into_iter().take(MOST_PARTS) {
            let width = ((share * stretch * HashRange::VALUES as f64).ceil() as u64)
                .min(HashRange::VALUES - first);
            let of_width = |width: u64| part(HashRange(first as u32, (first + width - 1) as u32));
            if let Some((host, width)) = self.widest(streams, node, width, &of_width) {
                hosts.push(host);
                first += width;
            }
            if first == HashRange::VALUES {
                return Some(hosts);
            }
        }
        None
    }

    /// Opens an instance with a range of this width, or as much of it as the routes to its node carry.
    fn widest(
        &mut self,
        streams: &[Stream],
        node: u32,
        width: u64,
        part: &dyn Fn(u64) -> Part,
    ) -> Option<(Host, u64)> {
        if let Some(host) = (width > 0).then(|| self.open(streams, node, part(width)))? {
            return Some((host, width));
        }
        let (mut fits, mut fails, mark) = (0_u64, width, self.sketch.mark());
        for _ in 0..HALVINGS {
            let middle = fits.midpoint(fails).max(1);
            *if self.open(streams, node, part(middle)).is_some() {
                &mut fits
            } else {
                &mut fails
            } = middle;
            self.sketch.undo(self.room, mark);
        }
        Some(((fits > 0).then(|| self.open(streams, node, part(fits)))??, fits))
    }
}

/// Of nodes with the shares that they can take, the best first: the fewest that take all, and then the
/// others. Also returns the factor that leaves each of those the same share of its room free.
fn fewest(ranked: Vec<(u32, f64)>, is_old: impl Fn(u32) -> bool) -> Option<(Vec<(u32, f64)>, f64)> {
    let (mut chosen, mut others): (Vec<_>, Vec<_>) =
        ranked.into_iter().filter(|it| it.1 > 0.0).partition(|it| is_old(it.0));
    let mut sum: f64 = chosen.iter().map(|it| it.1).sum();
    let mut largest: Vec<f64> = others.iter().map(|it| it.1).collect();
    largest.sort_by(|a, b| b.total_cmp(a));
    let before = largest
        .iter()
        .scan(sum, |reached, share| Some(std::mem::replace(reached, *reached + share)));
    let needed = before.take_while(|&it| it < 1.0).count();
    largest.truncate(needed);
    // A better node takes the place of the least of the largest, as long as they still take all.
    let mut slack = sum + largest.iter().sum::<f64>() - 1.0;
    (slack >= 0.0).then_some(())?;
    others.retain(|&(node, share)| {
        let own = largest.iter().position(|&it| it == share);
        let Some(at) =
            own.or(largest.len().checked_sub(1).filter(|&last| largest[last] - share <= slack))
        else {
            return true;
        };
        slack -= largest.remove(at) - share;
        sum += share;
        chosen.push((node, share));
        false
    });
    others.sort_by(|a, b| b.1.total_cmp(&a.1));
    chosen.extend(others);
    Some((chosen, 1.0 / sum))
}
