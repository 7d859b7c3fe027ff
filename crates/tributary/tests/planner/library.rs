//! The public library, as a caller sees it. What this file names may never change or go.

use std::error::Error;
use std::fmt::{Debug, Display};
use std::io::{self, Write};
use std::str::FromStr;
use std::time::Duration;

use serde::Serialize;
use tributary::*;

type Outcome = Result<(), Box<dyn Error>>;

/// Compiles only if each type has the bounds.
macro_rules! all_are {
    ([$($bounds:tt)+]: $($type:ty),+ $(,)?) => {
        const _: fn() = || {
            fn has<T: $($bounds)+>() {}
            $(has::<$type>();)+
        };
    };
}

all_are!([Error + Clone + Send + Sync + 'static]:
    EmbedError, GenerateError, MeasurementError, PlaceError, PlanReport, PolicyError, QueryError,
    ReadError, Refusal, RepairError, TopologyError, UnknownName,
);
all_are!([Clone + Debug + Send + Sync]:
    Catalog, Change, Embedding, ExecutionPlan, Generator, LiveTree, Matrix, Measurements,
    NetworkLink, Node, NodeId, NodeTable, PlacedOperator<'static>, Placement<'static>, PlanFile,
    PlanFormat, Policy, Query, Report, ScenarioFile, Topology, Tree, TreeLink, Workload,
);
all_are!([Debug + Default]:
    EmbedOptions, Limits, NemoSettings, NemoSgdSettings, PlaceOptions, SideFiles<'static>,
    TableOptions,
);
all_are!([Debug + Serialize]:
    Accuracy, DecimalMark, Decision<Explanation>, Explained, Failures, Field, Latencies, Limits,
    Metrics, Move, Moves, OperatorKind, OperatorMove, Phase, PlanMetrics, ReadAs, Refusal,
    RefusedNode, Repair, RouteExplanation, Rule, Unit, Violation, ViolationKind,
);
all_are!([Copy + Debug + Default + Display + Eq + FromStr<Err = UnknownName>]:
    Device, Effort, Regime, Shape, Strategy,
);

fn written(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    assert!(!bytes.is_empty());
    bytes
}

#[test]
fn a_tree_is_placed_written_read_and_repaired() -> Outcome {
    let nodes = "id;x;y;height;room;slots\nsink;0;0;0;1;\nhub;3;4;0,5;8;2\ncamera;6;8;0;0;0";
    let reading = TableOptions::new().column(Field::Capacity, "room").decimal(DecimalMark::Comma);
    let table = NodeTable::parse("nodes.csv", nodes.into(), &reading.read_as(ReadAs::Nodes))?;
    let (topology, sink, hub) = (table.topology(), table.find("sink")?, table.find("hub")?);
    assert_eq!((topology.position(hub), topology.height_ms(hub)), (vec![3.0, 4.0], 0.5));
    assert_eq!((topology.slots(hub), topology.slots(sink)), (Some(2), None));
    assert_eq!((topology.capacity(hub), topology.weight(hub)), (8.0, 1.0));
    assert!(topology.links().is_none());

    let limits = Limits::new().max_depth(2).max_aggregators(1).hop_cost_ms(1.0).no_split(true);
    let options = (PlaceOptions::new().limits(limits.headroom(0.0)).seed(1).refine(false))
        .strategy(Strategy::Wedge)
        .device(Device::Cpu)
        .effort(Effort::Low)
        .nemo(NemoSettings::new().groups(1).pull(0.5).merge_factor(0.5))
        .nemo_sgd(NemoSgdSettings::new().groups(1).pull(0.5).penalty(1.0).trials(1))
        .time_limit(Duration::from_secs(1))
        .max_moves(5)
        .min_gain_ms(1.0)
        .on_progress(|_| ());
    let placement = place(topology, sink, &options)?.read_with(table.options().clone());
    assert_eq!(placement.metrics().latency_ms.max, 12.0);
    written(|out| placement.write_nodes(&table, out));
    for format in [PlanFormat::Csv, PlanFormat::Json] {
        let tree = read_tree("tree", written(|out| placement.write(format, out)), topology, sink)?;
        assert_eq!(&tree, placement.tree());
    }
    let stranger = read_tree("tree.csv", "hub,sink\nhbu,hub".into(), topology, sink).unwrap_err();
    assert!(stranger.to_string().starts_with("tree.csv: the topology has no node \"hbu\""));
    let partial = Tree::new(sink, vec![TreeLink::new(hub, sink, 1.0)]);
    assert_eq!(
        check(topology, &partial, &limits).violations()[0].kind,
        ViolationKind::MissingSource
    );
    assert!(matches!(Placement::new(topology, partial, &options), Err(PlaceError::Rejected(_))));

    let change = r#"{"op": "remove-node", "id": "camera"}"#;
    let (changes, _warnings) = read_changes("changes.jsonl", change.into(), &table)?;
    assert_eq!(changes, [Change::remove_node("camera")]);
    let mut live = LiveTree::new(topology.clone(), placement.tree(), &options)?;
    assert_eq!(live.apply(&changes)?.left[0].from, ["hub"]);
    let (later, tree) = live.export();
    let (carried, _) = place_from(&later, tree.sink(), (topology, placement.tree()), &options)?;
    assert_eq!((carried.tree(), live.parents("hub")), (&tree, vec!["sink"]));
    Ok(())
}

#[test]
fn topologies_are_generated_measured_and_embedded() -> Outcome {
    let generator = Generator::new(9).regime(Regime::Even).shape(Shape::Blobs).capacity_sigma(0.0);
    assert_eq!(generator.seed(1).build()?.nodes().len(), 9);

    let reading = TableOptions::new().unit(Unit::Seconds).real_zeros(false).measured_only(false);
    let matrix = Matrix::parse("pings.csv", "from,to,rtt\na,b,3\nb,c,4\na,c,5".into(), &reading)?;
    let options = EmbedOptions::new().neighbours(2).dimensions(2).height(false).seed(1);
    let embedding = embed(matrix.measurements(), &options)?;
    assert!(embedding.accuracy().is_some() && embedding.bad_nodes().is_empty());
    let more = embed_into(embedding.topology(), &Measurements::new([("d", "a", 9.0)])?)?;
    assert!(written(|out| more.write(out)).starts_with(b"id,x,y"));

    let (topology, _warnings) = measured_topology(["a", "c"].map(Node::new), matrix, &reading)?;
    assert_eq!(topology.latency_ms(NodeId::new(0), NodeId::new(1)), 5000.0);
    Ok(())
}

#[test]
fn queries_are_placed_explained_written_read_and_repaired() -> Outcome {
    let scenario = "
nodes: [{id: meter, slots: 0}, near, far, sink]
links: links.csv
streams: [{name: power, schema: [watts], sources: [{node: meter, rate: 8}]}]
query: SELECT * FROM power WHERE watts > 900";
    let links = "from,to,latency_ms\nmeter,near,1\nmeter,far,4\nnear,sink,10\nfar,sink,10";
    let side = SideFiles::new().loader(|path| Ok((path.to_owned(), links.into())));
    let file = read_scenario("home.yaml", scenario.into(), side, &TableOptions::new())?;
    let first = file.table().topology().links().and_then(|mut all| all.next()).unwrap();
    assert_eq!((first.from.index(), first.to.index(), first.latency_ms), (0, 1, 1.0));

    let mut catalog = Catalog::new();
    let text = "{name: mine, paths: [lowest-latency], assignment: [non-blocking-near-source]}";
    let (policy, _warnings) = read_policy("mine.yaml", text.into())?;
    let composed = Policy::new("twin", "", &["lowest-latency"], &["non-blocking-near-source"])?;
    assert!(policy.has_rules_of(&composed) && RULES.iter().any(|it| it.phase == Phase::Paths));
    catalog.add(policy)?;
    let query = Query::all_in(&file).remove(0).name("peaks").selectivity(0.25).sink("sink");
    assert_eq!(Query::script("all.sql", query.sql().into())?.len(), 1);
    let workload =
        Workload::new(file).with_queries(&[query], &catalog)?.under(catalog.find("mine")?);

    let options = PlaceOptions::new();
    let plan = workload.place(&options)?;
    let filter = plan.operators().find(|it| it.kind == OperatorKind::Filter).unwrap();
    assert_eq!((workload.topology().id(filter.node), filter.rate), ("near", 2.0));
    let decision = &plan.explain(10).operators[0];
    assert_eq!((&*decision.query_name, &*decision.why.refused[0].node), ("peaks", "meter"));
    written(|out| plan.write_nodes(out));
    written(|out| plan.write_nebulastream(out));

    let stored = PlanFile::parse("plan.json", written(|out| plan.write(PlanFormat::Json, out)))?;
    assert_eq!(workload.check(&stored, stored.limits())?.metrics(), plan.metrics());
    assert_eq!(workload.place_from(&stored, &options)?.1.kept_count, 1);
    let (_, moves) = plan.repair(&[Change::remove_node("near")], &options)?;
    assert_eq!(moves.moved[0].to.as_deref(), Some("far"));
    Ok(())
}
