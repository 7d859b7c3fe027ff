//! DOT, SVG and HTML.

use super::{DIAMOND, diamond, example};
use crate::folder::Folder;

/// Each card's left, top, right and bottom.
fn cards(svg: &str) -> Vec<[f64; 4]> {
    let numbers = |text: &str| -> Vec<f64> {
        text.split(['"', ' ', '(', ')']).filter_map(|word| word.parse().ok()).collect()
    };
    let lines: Vec<&str> = svg.lines().collect();
    let cards = lines.windows(3).filter(|lines| lines[2].contains(r#"rx="6""#)).map(|lines| {
        let corner = numbers(&lines[0][lines[0].rfind("translate").unwrap()..]);
        let size = numbers(lines[2]);
        [corner[0], corner[1], corner[0] + size[0], corner[1] + size[1]]
    });
    cards.collect()
}

#[test]
fn every_node_has_a_card_of_its_own_that_covers_no_other() {
    let folder = example("ride-sharing");
    folder.run("generate --shape fog --nodes 60 --out fog.yaml", 0);
    for (flags, nodes) in [("net.yaml", 22), ("fog.yaml --strategy fault-tolerance", 60)] {
        folder.run(&format!("place {flags} --out plan.svg"), 0);
        let svg = folder.read("plan.svg");
        let cards = cards(&svg);
        assert_eq!(cards.len(), nodes);
        for (at, a) in cards.iter().enumerate() {
            let is_apart = |b: &[f64; 4]| a[2] < b[0] || b[2] < a[0] || a[3] < b[1] || b[3] < a[1];
            assert!(cards[..at].iter().all(is_apart), "{flags}: {a:?}");
        }
        assert!(svg.contains("second copy"));
    }
}

#[test]
fn a_large_plan_is_summed_up() {
    let folder = Folder::new();
    folder.run("generate --shape fog --nodes 5000 --out fog.yaml", 0);
    folder.run("place fog.yaml --out plan.svg", 0);
    let svg = folder.read("plan.svg");
    assert!(
        (3..=48).contains(&cards(&svg).len()) && svg.contains("× sensor") && svg.len() < 600_000
    );
}

#[test]
fn dot_has_a_cluster_per_used_node_and_dashes_the_second_copy() {
    let folder = diamond();
    folder.run("place net.yaml --out one.dot", 0);
    folder.run("place net.yaml --strategy fault-tolerance --out two.dot", 0);
    let (one, two) = (folder.read("one.dot"), folder.read("two.dot"));
    assert_eq!([&one, &two].map(|dot| dot.matches("subgraph cluster_").count()), [4, 5]);
    assert_eq!([&one, &two].map(|dot| dot.contains("dashed")), [false, true]);
    assert!(one.contains(r#"label="filter\ndegrees > 90""#), "{one}");
}

#[test]
fn ids_and_queries_stay_text() {
    let folder = Folder::with(&[("net.yaml", &DIAMOND.replace("near", r#"'=<b>"&'"#))]);
    let outputs = "--out p.svg --out p.html --out p.dot --out p.json --out p.csv";
    folder.query(
        &format!("place net.yaml {outputs}"),
        "SELECT * FROM heat /* <b> */ WHERE ts < 5",
        0,
    );
    for name in ["p.svg", "p.html"] {
        let text = folder.read(name);
        assert!(text.contains("=&lt;b&gt;&quot;&amp;") && !text.contains("<b>"), "{name}");
    }
    assert!(folder.read("p.dot").contains(r#"label="=<b>\"&amp;";"#));
    assert!(folder.read("p.csv").contains(r#"a,"'=<b>""&","#));
    folder.run("check net.yaml p.json", 0);
}
