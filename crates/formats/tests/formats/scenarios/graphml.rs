use super::*;

pub(super) const RING: &str = r#"<?xml version="1.0"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="a" for="node" attr.name="Latitude"/><key id="o" for="node" attr.name="Longitude"/>
  <key id="l" for="node" attr.name="label"/><key id="s" for="edge" attr.name="LinkSpeedRaw"/>
  <graph edgedefault="undirected">
    <node id="0"><data key="l"> A&amp;B </data><data key="a">0</data><data key="o">0</data></node>
    <node id="1"><data key="l">Twin</data><data key="a">0</data><data key="o">9</data></node>
    <node id="2"><data key="l">Twin</data></node>
    <edge source="0" target="1"><data key="s">1e6</data></edge>
    <edge source="1" target="0"><data key="s">2e6</data></edge>
    <edge source="1" target="2"/><edge source="2" target="2"/>
  </graph>
</graphml>"#;

#[test]
fn labels_name_nodes_and_distances_give_latencies() {
    let file = read(RING);
    assert_eq!(links(&file), ["A&B>1 10.0 3", "1>A&B 10.0 3", "1>2 10.0 inf", "2>1 10.0 inf"]);
    assert_said(file.table().notes(), "the median of the others, 10.01 ms");
    assert_eq!([sink(&file, Some("0")), sink(&file, Some("A&B"))], ["A&B"; 2]);
    assert!(sink(&file, Some("Twin")).contains("several nodes are called"));
    let slow = read_with(RING, SideFiles::new(), &TableOptions::new().km_per_ms(50.0)).unwrap();
    assert_eq!(links(&slow)[0], "A&B>1 20.0 3");
}

#[test]
fn a_link_tables_figures_hold_both_ways() {
    let file = with_links(RING, "from,to,latency_ms,bandwidth_mbps\n0,1,4,8").unwrap();
    assert_eq!(links(&file)[..2], ["A&B>1 4.0 8", "1>A&B 4.0 8"]);
}

#[test]
fn bad_graphs_name_the_place() {
    assert_refused(
        &RING.replace(">9<", ">east<"),
        "line 7, column 65: \"Longitude\" cannot be \"east\"",
    );
    assert_refused(&RING.replace("target=\"0\"", "target=\"9\""), "no node has the id \"9\"");
    assert_refused(&RING.replace("</graphml>", ""), "cut short");
    assert_refused("<graphml><graph>\na,b,1", "cut short");
    assert_refused("<svg></svg>", "XML of the kind \"svg\", which is not read");
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn the_zoo_reads() {
    for name in ["Abilene", "Eunetworks", "Heanet", "Nordu2005", "Renam"] {
        let text = sample(&format!("zoo/{name}.graphml"));
        let file = read(&text);
        assert_eq!(ids(&file).len(), text.matches("<node ").count(), "{name}");
        assert!((2..=2 * text.matches("<edge ").count()).contains(&links(&file).len()), "{name}");
        assert_eq!(file.sink(Some("0")).unwrap().index(), 0, "{name}");
    }
    assert_eq!(links(&read(&sample("zoo/Abilene.graphml")))[0], "New York>Chicago 11.5 inf");
}
