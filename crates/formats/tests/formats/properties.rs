//! Whatever is written reads back the same, and no input panics.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tributary_formats::{
    NodeTable, PlanFormat, PlanOptions, StoredTree, TableOptions, TreeOutput, write_node_table,
};
use tributary_model::{Columns, Limits, Node, NodeId, Topology, Tree, TreeLink, check};

use crate::matching;

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn ids() -> impl Strategy<Value = String> {
    prop_oneof![
        matching("[-=+@'\",;|# \t\r\n\u{A0}\\\\.01aé]{1,5}"),
        matching("(?s).{1,4}"),
        matching("id|x|node|parent|ms|NaN"),
    ]
}

fn topologies() -> impl Strategy<Value = Topology> {
    let number =
        prop_oneof![-1e12..1e12, (-9999..9999).prop_map(|it| f64::from(it) / 1e3), Just(1e-300)];
    let capacity = prop_oneof![Just(f64::INFINITY), Just(0.0), 0.0..1e300];
    let weight = prop_oneof![Just(0.0), Just(1.0), 1e-9..1e15];
    let values =
        ([number.clone(), number.clone(), number.clone(), number], capacity, weight, 0..8u32);
    (prop::collection::btree_map(ids(), values, 1..8), 1..=4usize).prop_map(
        |(nodes, dimensions)| {
            let nodes = nodes.into_iter().map(|(id, (position, capacity, weight, extra))| {
                let node =
                    Node::new(id).at(&position[..dimensions]).capacity(capacity).weight(weight);
                if extra < 2 { node.slots(extra).height_ms(f64::from(extra) / 3.0) } else { node }
            });
            Topology::new(nodes).unwrap()
        },
    )
}

/// Each node sends to earlier ones, chosen by `picks`; two different picks split its stream.
fn tree_of(topology: &Topology, picks: &[[usize; 2]]) -> Tree {
    let (nodes, id) = (Columns::of(topology), |node: usize| NodeId::new(node as u32));
    let mut links: Vec<TreeLink> = Vec::new();
    for node in (1..topology.node_count()).rev() {
        if nodes.weight[node] > 0.0 || links.iter().any(|link| link.parent == id(node)) {
            let [first, second] = picks[node].map(|pick| pick % node);
            let parts = if first == second {
                vec![(first, 1.0)]
            } else {
                vec![(first, 0.3), (second, 0.7)]
            };
            links.extend(
                parts
                    .iter()
                    .map(|&(to, share)| TreeLink::new(id(node), id(to), share * nodes.sends(node))),
            );
        }
    }
    Tree::new(id(0), links)
}

fn junk() -> impl Strategy<Value = Vec<u8>> {
    let word = "id|x|y|x0|x1|lat|lon|capacity|slots|height|node|parent|load|sink|0|1|-2\\.5|1,234|1e999|é|\\(s\\)|\"|#|'=|```|sep=|";
    let words = prop::collection::vec((matching(word), matching("[,,,;\t \n\n\r]")), 0..24);
    let text = words.prop_map(|words| {
        words.into_iter().flat_map(|(word, gap)| (word + &gap).into_bytes()).collect()
    });
    prop_oneof![4 => text, 1 => prop::collection::vec(any::<u8>(), 0..40)]
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn node_tables_read_back_equal(topology in topologies()) {
        let mut bytes = Vec::new();
        write_node_table(&mut bytes, &topology, &Default::default()).unwrap();
        let table = NodeTable::parse("nodes", bytes, &TableOptions::new());
        prop_assert_eq!(table.map(NodeTable::into_topology), Ok(topology));
    }

    #[test]
    fn degrees_keep_their_digits(lat in -90_000_000..=90_000_000, lon in -179_999_999..=180_000_000) {
        let [lat, lon] = [lat, lon].map(|millionths| f64::from(millionths) / 1e6);
        let (text, mut out) = (format!("id,lat,lon,capacity,weight\na,{lat},{lon},,1\n"), Vec::new());
        let table = NodeTable::parse("nodes", text.clone().into(), &TableOptions::new()).unwrap();
        write_node_table(&mut out, table.topology(), &Default::default()).unwrap();
        prop_assert_eq!(String::from_utf8(out).unwrap(), text);
    }

    #[test]
    fn plans_read_back_equal(topology in topologies(), picks in any::<[[usize; 2]; 8]>()) {
        let tree = tree_of(&topology, &picks);
        let (report, options) = (check(&topology, &tree, &Limits::new()), PlanOptions::default());
        let plan = TreeOutput { topology: &topology, tree: &tree, report: &report, strategy: "", options: &options };
        for format in [PlanFormat::Csv, PlanFormat::Json] {
            let mut bytes = Vec::new();
            tributary_render::write_tree(&plan, format, &mut bytes).unwrap();
            let stored = StoredTree::parse("plan", bytes).unwrap();
            prop_assert_eq!(&stored.resolve(&topology, tree.sink()).unwrap(), &tree);
        }
        for format in [PlanFormat::Dot, PlanFormat::Html] {
            tributary_render::write_tree(&plan, format, &mut Vec::new()).unwrap();
        }
    }
}

proptest! {
    #![proptest_config(config(5000))]

    #[test]
    fn no_input_panics(header in matching("|id,x,y\n|x;y;a\n|node,parent,load\n"), junk in junk()) {
        let bytes = [header.as_bytes(), &junk].concat();
        let _ = NodeTable::parse("nodes", bytes.clone(), &TableOptions::new());
        if let Ok(plan) = StoredTree::parse("plan", bytes) {
            let topology = Topology::new(["sink", "x", "1"].map(|id| Node::new(id).at([0.0]))).unwrap();
            let _ = plan.resolve(&topology, NodeId::new(0));
        }
    }
}
