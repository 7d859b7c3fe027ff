use tributary_formats::ReadAs;

use super::*;

const NODES: &str = "id,slots\na,1\nb,2\nsink,\n";

#[test]
fn a_link_table_reads_the_same_however_it_is_saved() {
    for table in [
        "from,to,latency_ms,bandwidth_mbps\na,b,1.5,2000\nb,sink,,\n",
        "Links of 2026\r\nTarget;Source;Delay (s);Bandwidth (Gbit/s);owner\r\nb;a;0,0015;2;x\r\nsink;b;;;y\r\n",
        "a\tb\t1.5\t2000\nb\tsink\t1\tunlimited\n",
        "from;to;latency;bandwidth\na;b;1,5 ms;2 Gbit/s\nb;sink;1000us;\n",
        "src,dst,rtt,kbps\na,b,1.5,2e6\nb,sink\n",
    ] {
        assert_eq!(
            links(&with_links(NODES, table).unwrap()),
            ["a>b 1.5 2000", "b>sink 1.0 inf"],
            "{table}"
        );
    }
}

#[test]
fn positions_give_missing_latencies_and_may_lack() {
    let file =
        with_links("id,x,y\na,0,0\nb,3,4\nsink,,", "from,to,both_ways\na,b,true\nb,sink,").unwrap();
    assert_eq!(links(&file), ["a>b 5.0 inf", "b>a 5.0 inf", "b>sink 1.0 inf"]);
    assert_eq!(nodes(&file).space.on_map(2), [3.0, 4.0]);
    assert_said(file.table().notes(), "for 1 one-way link: took 1 ms");
}

#[test]
fn a_link_table_alone_makes_its_nodes() {
    let file = read("from,to,latency_ms,bandwidth_mbps\n007,7,2,5\n7,sink,3,5\n7,sink,4,1\n");
    assert_eq!(links(&file), ["007>7 2.0 5", "7>sink 4.0 6"]);
    assert_said(file.table().notes(), "merged 1 one-way link");
    let told = TableOptions::new().read_as(ReadAs::Links);
    assert_eq!(
        links(&read_with("from,to\nx,y", SideFiles::new(), &told).unwrap()),
        ["x>y 1.0 inf"]
    );
}

#[test]
fn a_node_or_a_tier_in_two_spellings_is_noted() {
    let file = read("from,to,bandwidth\na,Hub,1\nhub,sink,1");
    assert_said(file.table().notes(), "took \"Hub\" and \"hub\" for different nodes");
    let file = with_links("id,tier\na,sensor\nb,sensor.", "from,to\na,b").unwrap();
    assert_said(file.table().notes(), "took \"sensor\" and \"sensor.\" for different tiers");
}

#[test]
fn a_plan_made_on_a_link_table_needs_it_again() {
    let placed = "id,x,y\na,0,0\nb,1,1";
    let file = with_links(placed, "from,to\na,b").unwrap();
    let error = read_with(placed, SideFiles::new(), file.table().options()).unwrap_err();
    assert!(error.to_string().contains("give them again with --links"), "{error}");
}

#[test]
fn bad_link_tables_name_the_cell() {
    for (table, words) in [
        ("from,to\na,snk", "links, line 2, column 2 (\"to\"): there is no node \"snk\""),
        ("from,to,latency\na,b,-1", "line 2, column 3"),
        ("from,to,latency\na,b,NaN", "a latency is a number"),
        ("from,to,bandwith\na,b,1", "looks like bandwidth"),
        ("from,to,bandwidth (MB/s)\na,b,1", "the unit of"),
        ("from,to,bandwidth_MBps\na,b,1", "the unit of"),
        ("from,to,bandwidth\na,b,1 MBps", "in bps, kbps, Mbps or Gbps"),
        ("from,to,both_ways\na,b,maybe", "true or false"),
        ("from,to\na,", "end of the link is missing"),
        ("links: []", "not a link table"),
    ] {
        let error = with_links(NODES, table).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
