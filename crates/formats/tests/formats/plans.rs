//! What the plan writers write, and what the plan readers accept.

use serde_json::{Value, json};
use tributary_formats::{NodeTable, PlanFormat, PlanOptions, StoredTree, TableOptions, TreeOutput};
use tributary_model::{Limits, Node, NodeId, Topology, Tree, TreeLink, ViolationKind, check};

/// `b` is split over the aggregating source `a` and the relay `r`.
const NODES: &str = "id,x,y,weight,address,role\nsink,0,0,0,h0,\na,3,4,1,h1,=cmd()\nb,3,8,3,\"h,2\",\n\
                     r,0,4,0,h3,\nidle,9,9,0,h4,\n";
const TREE: &str = "node,parent,load\na,sink,1\nb,a,2.5\nb,r,0.5\nr,sink,1\n";
const SINK: u32 = 0;

fn table() -> NodeTable {
    NodeTable::parse("nodes", NODES.into(), &TableOptions::new()).unwrap()
}

fn stored(text: &str) -> Result<StoredTree, String> {
    StoredTree::parse("plan", text.into()).map_err(|error| error.to_string())
}

/// The tree in a file if it is valid, or else the rules that it breaks.
#[track_caller]
fn judged(text: &str) -> Result<Tree, Vec<ViolationKind>> {
    let topology = table().into_topology();
    let report = match stored(text).unwrap().resolve(&topology, NodeId::new(SINK)) {
        Ok(tree) if check(&topology, &tree, &Limits::new()).is_valid() => return Ok(tree),
        Ok(tree) => check(&topology, &tree, &Limits::new()),
        Err(report) => report,
    };
    Err(report.violations().iter().map(|violation| violation.kind).collect())
}

fn options() -> PlanOptions {
    let (table, settings) = (TableOptions::new().capacity(0.1), json!({"steps": 3}));
    PlanOptions { sink: "sink".into(), table, seed: u64::MAX, settings, ..PlanOptions::default() }
}

fn output(
    topology: &Topology,
    tree: &Tree,
    write: impl Fn(TreeOutput, &mut Vec<u8>) -> std::io::Result<()>,
) -> String {
    let (report, mut out) = (check(topology, tree, &Limits::new()), Vec::new());
    write(
        TreeOutput { topology, tree, report: &report, strategy: "<wedge>", options: &options() },
        &mut out,
    )
    .unwrap();
    String::from_utf8(out).unwrap()
}

fn sample(format: PlanFormat) -> String {
    output(table().topology(), &judged(TREE).unwrap(), |plan, out| {
        tributary_render::write_tree(&plan, format, out)
    })
}

fn star(nodes: impl IntoIterator<Item = Node>, format: PlanFormat) -> String {
    let (topology, sink) = (Topology::new(nodes).unwrap(), NodeId::new(SINK));
    let links = topology.nodes().skip(1).map(|node| TreeLink::new(node, sink, 1.0)).collect();
    output(&topology, &Tree::new(sink, links), |plan, out| {
        tributary_render::write_tree(&plan, format, out)
    })
}

fn node_rows() -> String {
    output(table().topology(), &judged(TREE).unwrap(), |plan, out| plan.write_nodes(&table(), out))
}

#[test]
fn the_tree_csv_has_one_row_per_link() {
    assert_eq!(sample(PlanFormat::Csv), TREE);
    assert_eq!(PlanFormat::from_extension("CSV"), Some(PlanFormat::Csv));
    assert_eq!(PlanFormat::from_extension("png"), None);
}

#[test]
fn node_rows_carry_the_input_columns_of_node_and_parent() {
    assert_eq!(
        node_rows().lines().collect::<Vec<_>>(),
        [
            "id,role,parent,depth,latency_ms,load,x,y,weight,address,input_role,\
             parent_x,parent_y,parent_weight,parent_address,parent_input_role",
            "sink,sink,,0,0,2,0,0,0,h0,,,,,,",
            "a,aggregator,sink,1,5,2.5,3,4,1,h1,'=cmd(),0,0,0,h0,",
            "b,source,\"a;r\",2,9,0,3,8,3,\"h,2\",,\"3;0\",\"4;4\",\"1;0\",\"h1;h3\",\"'=cmd();\"",
            "r,aggregator,sink,1,4,0.5,0,4,0,h3,,0,0,0,h0,",
            "idle,idle,,,,0,9,9,0,h4,,,,,,",
        ]
    );
}

#[test]
fn tree_tables_are_read_tolerantly() {
    for text in [
        "My tree\r\n\r\nLoad;Parent;Child\r\n0,5;r;b\r\n;sink;a\r\n2,5;a;b\r\n1;sink;r\r\n;;sink\r\n",
        "a sink 1\nb a 2.5\nb r 0.5\nr sink 1",
    ] {
        assert_eq!(judged(text), judged(TREE), "{text}");
    }
    for text in [
        "node,parent\nb,a\na,sink",
        "b,a\na,sink",
        &node_rows().replace("\"a;r\"", "a").replace("r,aggregator,sink", "r,idle,"),
    ] {
        assert_eq!(judged(text).unwrap().links()[1].load, 3.0, "{text}");
    }
    assert_eq!(judged(&TREE.replace("b,r", "b,q")), Err(vec![ViolationKind::UnknownNode]));
}

#[test]
fn malformed_plans_are_errors() {
    let json = sample(PlanFormat::Json);
    for (text, part) in [
        ("node,parent,laod\na,sink,1", "looks like load"),
        ("node,parent,load\na,sink,NaN", "line 2, column 3"),
        ("node,load\na,1", "no parent column"),
        (NODES, "a tree has the columns"),
        (r#"{"format": 4, "operators": {}}"#, "newer Tributary"),
        (r#"{"operators": []}"#, "missing field `format`"),
        ("[{}]", "one object"),
        (&json[..json.len() - 9], "cut short"),
        (&json.replace("merge", "join"), "\"join\""),
        (&json.replace("\"tree\"", "\"sql\""), "one query"),
        (&json.replace("\"copy\":0", "\"copy\":1"), "replica or copy"),
        (&format!("{{\"options\":{{\"settings\":{}", "[".repeat(100_000)), "recursion"),
        (&sample(PlanFormat::Svg), "picture"),
    ] {
        let error = stored(text).expect_err(part);
        assert!(error.contains(part), "{error}");
    }
}

#[test]
fn a_plan_reads_back_with_its_options() {
    let text = &sample(PlanFormat::Json);
    assert_eq!(judged(text), judged(TREE));
    let plan = stored(text).unwrap();
    assert_eq!((plan.strategy(), plan.options()), (Some("<wedge>"), Some(&options())));
}

#[test]
fn a_tampered_plan_is_never_valid() {
    use ViolationKind::*;
    // 0 and 1 are the sources on a and b, 2 and 3 the merges on a and r, 4 is the sink.
    let plan: Value = serde_json::from_str(&sample(PlanFormat::Json)).unwrap();
    for (pointer, value, kind) in [
        ("/0/node", json!("nowhere"), UnknownNode),
        ("/0/node", json!("idle"), MissingSource),
        ("/0/rate", json!(0.5), WrongLoad),
        ("/0/inputs", json!([1]), ImpossibleLink),
        ("/0/id", json!(1), ImpossibleLink),
        ("/0/kind", json!("merge"), MissingSource),
        ("/1/parts", json!([]), WrongLoad),
        ("/1/parts/0/rate", json!(1), WrongLoad),
        ("/1/parts/0/to", json!(4), ImpossibleLink),
        ("/2/inputs", json!([1]), MissingSource),
        ("/2/inputs", json!([0, 0, 1]), ImpossibleLink),
        ("/2/inputs", json!([0, 1, 2]), Cycle),
        ("/2/inputs", json!([0, 1, 4]), ImpossibleLink),
        ("/2/rate", json!(0.1), WrongLoad),
        ("/3/node", json!("a"), ImpossibleLink),
        ("/3/node", json!("sink"), ImpossibleLink),
        ("/4/node", json!("idle"), ImpossibleLink),
        ("/4/kind", json!("merge"), MissingSource),
        ("/4/inputs", json!([2]), MissingSource),
        ("/4/inputs", json!([0, 3]), ImpossibleLink),
        ("/4/inputs", json!([2, 2, 3]), ImpossibleLink),
        ("/4/inputs", json!([2, 3, 9]), ImpossibleLink),
    ] {
        let mut tampered = plan.clone();
        *tampered["operators"].pointer_mut(pointer).unwrap() = value;
        let kinds = judged(&tampered.to_string()).expect_err(pointer);
        assert!(kinds.contains(&kind), "{pointer}: {kinds:?}");
    }
}

#[test]
fn a_tree_that_loses_streams_is_not_written() {
    let (table, tree) = (table(), Tree::new(NodeId::new(99), Vec::new()));
    let report = check(table.topology(), &tree, &Limits::new());
    let plan = TreeOutput {
        topology: table.topology(),
        tree: &tree,
        report: &report,
        strategy: "",
        options: &options(),
    };
    assert!(tributary_render::write_tree(&plan, PlanFormat::Svg, &mut Vec::new()).is_err());
    assert!(plan.write_nodes(&table, &mut Vec::new()).is_err());
}

#[test]
fn ids_stay_text() {
    let ids = ["<script>&\"\u{1}\\", "=1+1", "-5", "'@a"];
    let written = |format| star(ids.map(|id| Node::new(id).at([0.0, 0.0])), format);
    let csv = written(PlanFormat::Csv);
    assert!(["\n'=1+1,", "\n-5,", "\n''@a,"].iter().all(|cell| csv.contains(cell)), "{csv}");
    assert!(written(PlanFormat::Dot).contains(r#""=1+1" -> "<script>&\"\u{1}\\" [label="1"];"#));
    for markup in [PlanFormat::Svg, PlanFormat::Html].map(written) {
        assert!(markup.contains(r"&lt;script&gt;&amp;&quot;\u{1}\"));
        assert!(["<script", "<wedge", "\u{1}"].iter().all(|raw| !markup.contains(raw)));
    }
}

#[test]
fn pictures_stay_small_and_finite() {
    for (count, scale) in [(1, 1.0), (2, 0.0), (3, 1e-300), (50, 1e9), (5000, 1.0), (200_000, 1.0)]
    {
        let at = |node: u32| [f64::from(node % 499) * scale, f64::from(node / 499) * scale];
        let nodes = (0..count).map(|node| Node::new(format!("n{node}")).at(at(node)).capacity(0.0));
        let svg = star(nodes, PlanFormat::Svg);
        assert!(svg.len() < 2 << 20 && !svg.contains("NaN") && !svg.contains("inf"), "{count}");
        assert_eq!(svg.matches("<g").count(), svg.matches("</g>").count());
        assert_eq!(svg.contains("nodes a cell"), count > 5000);
        assert_eq!(svg.contains("1 node overloaded"), count > 1);
    }
}
