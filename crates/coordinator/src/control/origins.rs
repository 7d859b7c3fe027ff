//! How many different streams each operator of a plan waits for.

use std::collections::BTreeSet;

use tributary_model::{OperatorKind as Kind, Part, Plan};

/// Where a stream begins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stream {
    Source(u32),
    /// Of a join or an aggregation, by its step and its part: both copies emit the same.
    Result(u32, Part),
    /// Of a partial aggregate or a merge.
    Partial(u32),
}

/// The stream that begins at an operator of a plan for one query, unless that only passes rows on.
fn begins_at(plan: &Plan, operator: u32) -> Option<Stream> {
    let role = plan.role(operator as usize);
    match role.kind {
        Kind::Source => Some(Stream::Source(operator)),
        Kind::Join | Kind::Aggregate | Kind::Sink => {
            Some(Stream::Result(role.duties[0].step, role.part))
        }
        Kind::PartialAggregate | Kind::Merge => Some(Stream::Partial(operator)),
        _ => None,
    }
}

/// Whether an edge, from an input to its reader, cuts rows by chance.
type CutsRows<'a> = &'a dyn Fn(u32, u32) -> bool;

/// Each stream with the reader that owns its piece, if it is cut. A window without a source would never
/// close, so nobody waits for it.
fn awaited_by(
    plan: &Plan,
    operator: u32,
    is_fed: &[bool],
    cuts_rows: CutsRows,
) -> BTreeSet<(Stream, Option<u32>)> {
    let (mut streams, mut seen, mut open) =
        (BTreeSet::new(), BTreeSet::new(), vec![(operator, None)]);
    // The sink puts pieces together.
    let is_sink = plan.role(operator as usize).kind == Kind::Sink;
    while let Some((reader, piece)) = open.pop() {
        for &input in plan.inputs(reader as usize).iter().filter(|&&it| is_fed[it as usize]) {
            let piece = (cuts_rows(input, reader) && !is_sink).then_some(reader).or(piece);
            match begins_at(plan, input) {
                Some(Stream::Result(step, _)) if is_sink => {
                    _ = streams.insert((Stream::Result(step, Part::default()), None))
                }
                Some(stream) => _ = streams.insert((stream, piece)),
                None if seen.insert((input, piece)) => open.push((input, piece)),
                None => {}
            }
        }
    }
    streams
}

/// The count for each operator. The error is an aggregate that would count some rows twice, since
/// their two copies reach it within different partial aggregates.
pub(super) fn count(plan: &Plan, cuts_rows: CutsRows) -> Result<Vec<u32>, u32> {
    let operators = 0..plan.operators().len() as u32;
    let mut is_fed: Vec<bool> = Vec::new();
    for operator in 0..plan.operators().len() {
        let reads_any = plan.inputs(operator).iter().any(|&input| is_fed[input as usize]);
        is_fed.push(reads_any || plan.role(operator).kind == Kind::Source);
    }
    let streams = |operator| {
        begins_at(plan, operator).map(|_| awaited_by(plan, operator, &is_fed, cuts_rows))
    };
    let awaited: Vec<_> = operators.clone().map(|it| streams(it).unwrap_or_default()).collect();
    for aggregate in operators.filter(|&it| plan.role(it as usize).kind == Kind::Aggregate) {
        let (mut open, mut seen) = (vec![aggregate], BTreeSet::new());
        while let Some(reader) = open.pop() {
            for &stream in &awaited[reader as usize] {
                match stream {
                    _ if !seen.insert(stream) => return Err(aggregate),
                    (Stream::Partial(operator), _) => open.push(operator),
                    _ => {}
                }
            }
        }
    }
    Ok(awaited.iter().map(|streams| streams.len() as u32).collect())
}

#[cfg(test)]
mod tests {
    use Kind::{Aggregate, Filter, Forward, Merge, PartialAggregate, Sink, Source};
    use tributary_model::{Duty, NodeId, Operator, Role};

    use super::*;

    fn counts(operators: &[(Kind, u32, &[u32])]) -> Result<Vec<u32>, u32> {
        let mut plan = Plan::default();
        for (&(kind, step, inputs), role) in operators.iter().zip(0..) {
            let duties = vec![Duty { job: 0, step }];
            plan.roles.push(Role {
                kind,
                duties,
                copy: 0,
                drops_duplicates: true,
                part: Part::default(),
            });
            plan.push(Operator { role, node: NodeId::new(0), replica: 0 }, inputs.iter().copied());
        }
        count(&plan, &|_, _| false)
    }

    const SOURCE: (Kind, u32, &[u32]) = (Source, 0, &[]);

    #[test]
    fn two_routes_and_two_copies_count_once() {
        let twins = [SOURCE, SOURCE, (Filter, 1, &[0, 1]), (Filter, 1, &[0]), (Sink, 2, &[2, 3])];
        assert_eq!(counts(&twins), Ok(vec![0, 0, 0, 0, 2]));
        let [first, second] = [(Aggregate, 1, &[0, 1][..]); 2];
        let copies = [SOURCE, SOURCE, first, second, (Forward, 1, &[3]), (Sink, 2, &[2, 4])];
        assert_eq!(counts(&copies), Ok(vec![0, 0, 2, 2, 0, 1]));
    }

    #[test]
    fn nobody_waits_for_a_window_without_a_source() {
        let windows = [SOURCE, (Aggregate, 1, &[0]), (Aggregate, 3, &[]), (Sink, 4, &[1, 2])];
        assert_eq!(counts(&windows), Ok(vec![0, 1, 0, 1]));
    }

    #[test]
    fn a_partial_aggregate_stands_for_its_sources_and_may_not_hide_a_duplicate() {
        let tree = |last: &'static [u32]| {
            let below = [SOURCE, SOURCE, SOURCE, (PartialAggregate, 1, &[0, 1]), (Merge, 1, &[3])];
            counts(&[&below[..], &[(Aggregate, 1, last), (Sink, 2, &[5])]].concat())
        };
        assert_eq!(tree(&[2, 4]), Ok(vec![0, 0, 0, 2, 1, 2, 1]));
        assert_eq!(tree(&[1, 2, 4]), Err(5));
    }
}
