//! What holds on any input.

use tributary_governor::explain;
use tributary_model::{Columns, OperatorKind as Kind, Plan};

use super::case::{Case, POLICIES, policy};
use super::random::Dice;
use crate::size::sized;

/// More cases: `CASES=20000 cargo test -p tributary-governor`.
pub(crate) fn cases(usual: u64) -> u64 {
    std::env::var("CASES").map_or(usual, |cases| cases.parse().unwrap())
}

pub(crate) const MIXED: [&str; 3] = [
    "all-paths non-blocking-near-source replicate aggregation-tree",
    "widest share-operators aggregation-tree",
    "common-path non-blocking-near-source share-operators aggregation-tree",
];

#[test]
fn every_policy_gives_a_valid_plan_that_can_be_explained_or_an_honest_refusal() {
    let (count, mut placed) = (cases(sized(50, 150)), 0);
    for seed in 0..count {
        let case = Dice::new(seed).case(14, 3);
        for name in POLICIES.map(|it| it.0).into_iter().chain(MIXED) {
            match case.attempt(name, None) {
                Ok(judged) => {
                    let policy = policy(name);
                    let policies = vec![&policy; case.jobs.len()];
                    let policies: Vec<_> = policies.iter().map(|&it| it.clone()).collect();
                    let explainer =
                        explain(&case.scenario, &case.jobs, &policies, &judged.plan, &judged.flows);
                    for operator in 0..judged.plan.operators().len() {
                        assert!(explainer.operator(operator).reason.ends_with('.'));
                        assert!(!explainer.route(operator).is_empty());
                    }
                    placed += 1;
                }
                Err(refusal) => {
                    assert!(refusal.short_by > 0.0 && !refusal.remedy.is_empty(), "{refusal}")
                }
            }
        }
    }
    assert!(placed > 3 * count, "only {placed} plans: the cases are too hard to show much");
}

#[test]
fn no_policy_refuses_what_optimal_places_and_low_latency_is_close_to_it() {
    let (mut gaps, mut rescued, mut worst) = (Vec::new(), 0, (0.0, 0));
    for seed in 0..cases(300) {
        let case = Dice::new(seed).case(9, 2);
        let optimal = case.attempt("optimal", None);
        for (name, _) in POLICIES {
            match (case.attempt(name, None), &optimal) {
                (Ok(judged), Ok(optimal)) if name == "low-latency" => {
                    let [ours, least] = [&judged, optimal].map(|it| it.metrics.latency_ms.mean);
                    assert!(
                        optimal.proven_optimal && least <= ours + 1e-3,
                        "{least} > {ours}\n{}",
                        case.sketch()
                    );
                    gaps.push((ours + 1e-9) / (least + 1e-9) - 1.0);
                    worst = if gaps[gaps.len() - 1] > worst.0 {
                        (gaps[gaps.len() - 1], seed)
                    } else {
                        worst
                    };
                    rescued +=
                        usize::from(judged.warnings.iter().any(|it| it.contains("exact solver")));
                }
                // The solver splits no step, builds no tree, and leaves no union out.
                (Ok(judged), Err(refusal)) if name == "low-latency" => {
                    let has_union = case.jobs.iter().any(|it| it.query.sql.contains("UNION"));
                    let has_tree =
                        judged.plan.roles.iter().any(|it| it.kind.name() == "partial-aggregate");
                    let is_beyond_it =
                        !refusal.proven && (judged.plan.has_parts() || has_tree || has_union);
                    assert!(is_beyond_it, "{refusal}\n{}", case.sketch())
                }
                (Err(refusal), Ok(_)) => panic!("{name}: {refusal}\n{}", case.sketch()),
                _ => {}
            }
        }
    }
    let mean = gaps.iter().sum::<f64>() / gaps.len() as f64;
    println!(
        "{} cases placed, {rescued} by the exact solver; mean gap {mean:.5}, worst {worst:?}",
        gaps.len()
    );
    assert!(mean < 0.02 && gaps.len() as u64 > cases(300) / 4);
}

/// Whether each operator still emits all its rows, without a node or a link. It shares nothing with
/// the judge: an operator has the set of sources that reach it, and a window or a join emits nothing
/// unless it has all that it has without the failure.
fn survives(plan: &Plan, node: Option<usize>, link: Option<(usize, usize)>) -> bool {
    let host = |operator: usize| plan.operators()[operator].node.index();
    let (mut whole, mut left): (Vec<u128>, Vec<u128>) = (Vec::new(), Vec::new());
    let mut sources = 0;
    for operator in 0..plan.operators().len() {
        let kind = plan.role(operator).kind;
        let own = u128::from(kind == Kind::Source) << sources;
        sources += u32::from(kind == Kind::Source);
        let inputs = plan.inputs(operator).iter().map(|&input| input as usize);
        whole.push(inputs.clone().fold(own, |all, input| all | whole[input]));
        let arriving = inputs.filter(|&input| link != Some((host(input), host(operator))));
        let has = arriving.fold(own, |all, input| all | left[input]);
        let is_short = has != whole[operator];
        let is_dead = node == Some(host(operator))
            || (is_short && matches!(kind, Kind::Join | Kind::Aggregate));
        left.push(if is_dead { 0 } else { has });
    }
    whole.last() == left.last()
}

/// The inner nodes and links whose removal loses the result.
pub(crate) fn fatal_by_removal(case: &Case, plan: &Plan) -> usize {
    let is_end = |node: usize| {
        let is_end =
            |operator: usize| matches!(plan.role(operator).kind, Kind::Source | Kind::Sink);
        plan.operators().iter().enumerate().any(|it| it.1.node.index() == node && is_end(it.0))
    };
    let nodes = (0..case.scenario.topology.node_count()).filter(|&node| !is_end(node));
    let edges = Columns::of(&case.scenario.topology).space.graph.iter().flat_map(|it| it.edges());
    nodes.filter(|&node| !survives(plan, Some(node), None)).count()
        + edges.filter(|it| !survives(plan, None, Some((it.from as usize, it.to as usize)))).count()
}

#[test]
fn the_judge_counts_the_failures_that_removing_each_node_and_link_shows() {
    let mut tally = Tally::default();
    for seed in 0..cases(300) {
        let case = Dice::new(seed).case(14, 1);
        for name in ["fault-tolerance", "hierarchical", MIXED[0]] {
            let Some(judged) = tally.count(case.attempt(name, None)) else { continue };
            let failures = &judged.metrics.failures;
            let is_warned = judged.warnings.iter().any(|it| it.contains("would not survive"));
            assert!(!is_warned || failures.survived_share < 1.0, "{}", case.sketch());
            let counted = failures.fatal_node_count + failures.fatal_link_count;
            assert_eq!(counted, fatal_by_removal(&case, &judged.plan), "{name}\n{}", case.sketch());
        }
    }
    tally.assert_placed_share(0.65);
}

/// Counts the random cases that are refused, so that a test cannot pass by checking hardly any.
#[derive(Default)]
pub(crate) struct Tally {
    placed: usize,
    refused: usize,
}

impl Tally {
    pub(crate) fn count<T, E>(&mut self, attempt: Result<T, E>) -> Option<T> {
        *(if attempt.is_ok() { &mut self.placed } else { &mut self.refused }) += 1;
        attempt.ok()
    }

    #[track_caller]
    pub(crate) fn assert_placed_share(self, floor: f64) {
        let Self { placed, refused } = self;
        println!("{placed} placed, {refused} refused");
        assert!(
            placed as f64 > floor * (placed + refused) as f64,
            "{placed} placed, {refused} refused"
        );
    }
}
