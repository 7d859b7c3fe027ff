//! The judge catches each way in which a plan can be wrong.

use tributary_model::ViolationKind::{
    Bandwidth, Cycle, Duplicate, MissingSource, NoSlot, Overload, UnknownNode, UnusableLink,
    WrongOperator,
};
use tributary_model::{NodeId, Operator, Pin, Plan, ViolationKind, check_plan};

use super::case::{Case, WINDOW};

const NODES: &str = "a:1 b:1 m:0 k:1";
const LINKS: &str = "a>m b>m m>k";

/// What is wrong with a good plan once `edit` has had each operator and its inputs, in another network.
fn faults(other: &Case, edit: impl Fn(usize, &mut Operator, &mut Vec<u32>)) -> Vec<ViolationKind> {
    // Source and filter on a, the same on b, a forwarder, the window, and the sink.
    let good = Case::new(NODES, LINKS, "a b", WINDOW).place("low-latency").plan;
    let mut plan = Plan::default();
    plan.roles = good.roles.clone();
    for (number, mut operator) in good.operators().iter().copied().enumerate() {
        let mut inputs = good.inputs(number).to_vec();
        edit(number, &mut operator, &mut inputs);
        plan.push(operator, inputs);
    }
    check_plan(&other.scenario, &other.jobs, &plan, &other.limits)
        .violations()
        .iter()
        .map(|it| it.kind)
        .collect()
}

#[test]
fn every_limit_is_hard() {
    let of = |nodes, links| faults(&Case::new(nodes, links, "a b", WINDOW), |_, _, _| ());
    assert_eq!(of(NODES, LINKS), []);
    assert_eq!(of("a:0 b:1 m:0 k:1", LINKS), [NoSlot]);
    assert_eq!(of("a:1 b:1 m:0:99 k:1", LINKS), [Overload]);
    assert_eq!(of("a:1 b:1 m:0:100 k:1", "a>m b>m m>k:1:0.016"), []);
    assert_eq!(of(NODES, "a>m b>m m>k:1:0.0159"), [Bandwidth]);
    assert_eq!(of(NODES, "a>m m>b m>k"), [UnusableLink]);
    let mut pinned = Case::new(NODES, LINKS, "a b", WINDOW);
    pinned.jobs[0].pins[2] = Some(Pin::Node(NodeId::new(2)));
    assert_eq!(faults(&pinned, |_, _, _| ()), [ViolationKind::Pin]);
}

#[test]
fn every_source_arrives_exactly_once_and_through_every_step() {
    let case = Case::new(NODES, LINKS, "a b", WINDOW);
    let forwarding = |read: &'static [u32]| {
        faults(&case, move |at, _, inputs| {
            if at == 4 {
                *inputs = read.to_vec()
            }
        })
    };
    assert_eq!(forwarding(&[1]), [MissingSource]);
    assert_eq!(forwarding(&[1, 3, 3]), [Duplicate]);
    assert_eq!(forwarding(&[1, 2]), [WrongOperator]);
    assert_eq!(forwarding(&[1, 3, 5]), [Cycle]);
    assert_eq!(
        faults(&case, |at, operator, _| if at == 6 {
            operator.node = NodeId::new(2)
        }),
        [WrongOperator]
    );
    assert_eq!(faults(&case, |_, operator, _| operator.node = NodeId::new(9)), [UnknownNode]);
    assert_eq!(faults(&Case::new(NODES, LINKS, "a b m", WINDOW), |_, _, _| ()), [MissingSource]);
}
