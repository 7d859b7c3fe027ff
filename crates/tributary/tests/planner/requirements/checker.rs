//! Random fleets, and a checker of trees that shares nothing with the judge. Node 0 is the sink.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use tributary::{Node, Requirements, Topology, Tree};

/// Each host sends one unit of load, merged or not.
#[derive(Clone, Debug)]
pub(super) struct Host {
    pub(super) id: String,
    pub(super) at: [f64; 2],
    pub(super) capacity: usize,
    pub(super) law: u8,
    pub(super) zone: u8,
    pub(super) price: f64,
}

pub(super) const PRICE_PER_GB: f64 = 20.0;

impl Host {
    pub(super) fn random(id: String, random: &mut Xoshiro256PlusPlus) -> Self {
        Self {
            id,
            at: [(); 2].map(|()| random.random_range(0.0..100.0)),
            capacity: random.random_range(0..8),
            law: random.random_range(0..2),
            zone: random.random_range(0..3),
            price: random.random_range(1..50).into(),
        }
    }

    fn distance(&self, other: &Self) -> f64 {
        (self.at[0] - other.at[0]).hypot(self.at[1] - other.at[1])
    }
}

pub(super) fn fleet(count: usize, seed: u64) -> Vec<Host> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut hosts: Vec<Host> =
        (0..count).map(|it| Host::random(format!("n{it}"), &mut random)).collect();
    hosts[0].capacity = 2 + count / 4;
    hosts
}

pub(super) fn topology(hosts: &[Host]) -> Topology {
    let node = |it: &Host| {
        let labels = [
            ("law", it.law.into()),
            ("zone", it.zone.into()),
            ("price", it.price),
            ("price_per_gb", PRICE_PER_GB),
        ];
        let node = Node::new(&it.id).at(it.at).capacity(it.capacity as f64);
        labels.into_iter().fold(node, |node, (title, value)| node.label(title, value.to_string()))
    };
    Topology::new(hosts.iter().map(node)).unwrap()
}

pub(super) fn parents(tree: &Tree) -> Vec<usize> {
    let mut parents = vec![0; tree.links().len() + 1];
    tree.links().iter().for_each(|link| parents[link.node.index()] = link.parent.index());
    parents
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Score {
    pub(super) mean_ms: f64,
    pub(super) network: f64,
    pub(super) aggregators: f64,
    pub(super) cost: f64,
    pub(super) raw_links: usize,
    pub(super) most_behind: usize,
}

/// The figures of a tree without the host that has `failed`, or the rule that it breaks.
pub(super) fn score(
    hosts: &[Host],
    parents: &[usize],
    rules: &Requirements,
    failed: Option<usize>,
) -> Result<Score, &'static str> {
    let sources = || (1..hosts.len()).filter(|&it| Some(it) != failed);
    let (mut behind, mut children, mut latency) = (vec![0; hosts.len()], vec![0; hosts.len()], 0.0);
    for source in sources() {
        children[parents[source]] += 1;
        let (mut at, mut hops) = (source, 0);
        while at != 0 {
            if hops > hosts.len() || Some(at) == failed {
                return Err("a source does not reach the sink");
            }
            behind[at] += 1;
            latency += hosts[at].distance(&hosts[parents[at]]);
            (at, hops) = (parents[at], hops + 1);
        }
    }
    let (count, aggregators) =
        (sources().count() as f64, || sources().filter(|&it| children[it] > 0));
    let raw = || sources().filter(|&it| behind[it] == 1);
    if hosts.iter().zip(&children).any(|(host, &children)| children > host.capacity) {
        return Err("capacity");
    } else if rules.keep_raw_within.is_some()
        && raw().any(|it| hosts[it].law != hosts[parents[it]].law)
    {
        return Err("raw rows");
    } else if rules
        .max_share
        .is_some_and(|share| aggregators().any(|it| behind[it] as f64 > share * count + 1e-9))
    {
        return Err("share");
    }
    // 100 bytes a second for 30 days.
    let traffic = count * PRICE_PER_GB * 0.2592;
    Ok(Score {
        mean_ms: latency / count,
        network: sources().map(|it| hosts[it].distance(&hosts[parents[it]])).sum(),
        aggregators: aggregators().count() as f64,
        cost: traffic + aggregators().map(|it| hosts[it].price).sum::<f64>(),
        raw_links: raw().count(),
        most_behind: behind.into_iter().max().unwrap(),
    })
}

/// Checks a tree, and with backups also what each failure leaves of it.
#[track_caller]
pub(super) fn assert_keeps(hosts: &[Host], tree: &Tree, rules: &Requirements) -> Score {
    assert_eq!(tree.links().len(), hosts.len() - 1, "a stream is split");
    let parents = parents(tree);
    for failed in (1..hosts.len()).filter(|it| rules.backup && parents.contains(it)) {
        let mut after = parents.clone();
        for child in (1..hosts.len()).filter(|&it| parents[it] == failed) {
            after[child] = tree.backup_of(tributary::NodeId::new(child as u32)).unwrap().index();
            assert!(
                rules.failure_domain.is_none() || hosts[after[child]].zone != hosts[failed].zone
            );
        }
        score(hosts, &after, rules, Some(failed)).unwrap();
    }
    score(hosts, &parents, rules, None).unwrap()
}

/// The figures of every valid tree.
pub(super) fn all_trees(hosts: &[Host], rules: &Requirements) -> Vec<Score> {
    let count = hosts.len();
    let tree = |code: usize| {
        let parents: Vec<usize> =
            (0..count as u32).map(|it| code * count / count.pow(it) % count).collect();
        let has_loop = (1..count).any(|it| parents[it] == it);
        (!has_loop).then(|| score(hosts, &parents, rules, None).ok())?
    };
    (0..count.pow(count as u32 - 1)).filter_map(tree).collect()
}
