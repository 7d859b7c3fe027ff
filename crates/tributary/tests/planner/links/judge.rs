//! The judge, on the chain `far` → `mid` → `near` → `sink`.

use tributary::{Limits, Node, NodeId, Report, Tree, TreeLink, ViolationKind, check};

use super::{SINK, linked};

fn judge(near: Node, links: &[(u32, u32, f64)]) -> Report {
    let nodes = [Node::new("sink"), near, Node::new("mid"), Node::new("far")];
    let topology = linked(nodes, &[(1, 0, 1.0), (2, 1, 2.0), (3, 2, 4.0), (3, 1, 5.0)]);
    let link = |&(node, parent, load)| TreeLink::new(NodeId::new(node), NodeId::new(parent), load);
    let tree = Tree::new(SINK, links.iter().map(link).collect());
    check(&topology, &tree, &Limits::new().hop_cost_ms(100.0))
}

fn kinds(report: &Report) -> Vec<ViolationKind> {
    report.violations().iter().map(|violation| violation.kind).collect()
}

#[test]
fn a_forwarder_is_no_aggregator_and_costs_no_time() {
    let report = judge(Node::new("near").slots(0), &[(1, 0, 2.0), (2, 1, 1.0), (3, 2, 1.0)]);
    let metrics = report.metrics().unwrap();
    assert!(report.is_valid());
    assert_eq!((metrics.aggregators, metrics.forwarders), (1, Some(1)));
    assert_eq!((metrics.latency_ms.max, metrics.direct_ms.max), (107.0, 6.0));
}

#[test]
fn each_fault_is_told_apart() {
    use ViolationKind::{NoSlot, Overload, UnusableLink, WrongLoad};
    let near = || Node::new("near");
    let forwarded = |load| [(1, 0, load), (2, 1, 2.0), (3, 2, 1.0)];
    assert_eq!(kinds(&judge(near().capacity(1.0), &forwarded(3.0))), [Overload]);
    assert_eq!(kinds(&judge(near().slots(0), &forwarded(1.0))), [NoSlot]);
    assert_eq!(kinds(&judge(near(), &forwarded(2.0))), [WrongLoad]);
    let shortcut = judge(near(), &[(1, 0, 1.0), (2, 1, 1.0), (3, 0, 1.0)]);
    assert_eq!((kinds(&shortcut), shortcut.metrics()), (vec![UnusableLink], None));
}
