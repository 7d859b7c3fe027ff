use super::*;

fn repeated(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

#[test]
fn tables_are_limited_in_width_and_in_the_length_of_an_id() {
    assert_refused(&format!("id,x,y{}\na,1,2", ",c".repeat(1022)), "at most 1024 cells");
    assert_refused(&"1,".repeat(100_001), "at most 100000 cells");
    assert_refused(&format!("id,x,y\n{},1,2", "a".repeat(1025)), "at most 1024 bytes");
    assert_refused(&format!("from,to,rtt\n{},b,2", "a".repeat(1025)), "at most 1024 bytes");
}

#[test]
fn keys_and_tiers_are_limited() {
    let keys = repeated(1024, |it| format!(", key{it}: 1"));
    assert_refused(&format!("nodes: [{{id: a{keys}}}]"), "at most 1024 different keys");
    let prices = repeated(1001, |it| format!("t{it}: null, "));
    assert_refused(&format!("nodes: [a]\ntiers: {{{prices}}}"), "at most 1000 tiers");
    let nodes = repeated(10_001, |it| format!("n{it},t{it}\n"));
    let error = with_links(&format!("id,tier\n{nodes}"), "from,to\nn1,n2").unwrap_err();
    assert!(error.to_string().contains("at most 10000 tiers"), "{error}");
}

#[test]
fn sources_are_counted_before_they_are_made() {
    let nodes = repeated(10_001, |it| format!("{{id: n{it}, tier: t}}, "));
    let sources = "{tier: t}, ".repeat(10_000);
    assert_refused(
        &format!(
            "nodes: [{nodes}]\nlinks: []\nstreams: {{name: s, schema: [ts], sources: [{sources}]}}"
        ),
        "at most 100,000,000 sources",
    );
}

#[test]
fn graphml_is_limited_and_expands_no_entity_of_its_own() {
    assert_refused(&format!("<graphml>{}", "<a>".repeat(64)), "nest at most 64");
    let graph = |key: &str, node: &str| {
        format!(
            r#"<!DOCTYPE graphml [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><graphml>
               <key id="label">{key}</key><graph><node id="0">{node}</node></graph></graphml>"#
        )
    };
    let default = format!("<default>{}</default>", "x".repeat(1025));
    assert_refused(&graph(&default, ""), "a key's default has at most 1024 bytes");
    assert_eq!(ids(&read(&graph("", r#"<data key="label">&b;&lt;</data>"#))), ["&b;<"]);
}

#[test]
fn figures_that_are_worked_out_have_the_limits_of_those_that_are_given() {
    assert_refused(
        "nodes: [{id: a, weight: 1e15}]\n\
         streams: {name: s, schema: [ts], sources: {node: a, rate: 9, by_weight: true}}",
        "a rate times a weight is at most 1e15",
    );
    assert_refused(
        "nodes: [{id: a, x1: -1e12}, {id: b, x1: 1e12}]\nlinks: {from: a, to: b}",
        "\"a\" and \"b\" are more than 1e12 ms apart",
    );
}
