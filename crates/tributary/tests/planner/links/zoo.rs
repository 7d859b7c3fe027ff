//! The networks of the Internet Topology Zoo.

use tributary::{Effort, PlaceError, PlaceOptions, SideFiles, TableOptions, place, read_scenario};

use super::SINK;

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn each_network_gets_a_tree_or_a_proof_that_names_nodes() {
    let data = std::env::var("TRIBUTARY_DATA").expect("TRIBUTARY_DATA names the data folder");
    let mut placed = 0;
    for path in std::fs::read_dir(format!("{data}/zoo")).unwrap().map(|it| it.unwrap().path()) {
        if path.extension().is_none_or(|extension| extension != "graphml") {
            continue;
        }
        for (is_limited, options) in
            [(false, TableOptions::new()), (true, TableOptions::new().capacity(3.0))]
        {
            let bytes = std::fs::read(&path).unwrap();
            let file = read_scenario("zoo", bytes, SideFiles::new(), &options).unwrap();
            match place(file.table().topology(), SINK, &PlaceOptions::new().effort(Effort::Low)) {
                Ok(placement) if is_limited => assert!(placement.report().is_valid()),
                Ok(placement) => {
                    assert!(placement.metrics().delta_ms.max.abs() < 1e-9, "{path:?}");
                    placed += 1;
                }
                Err(PlaceError::Refused(refusal)) => {
                    let is_apart = refusal.reason.starts_with("no route");
                    assert!(refusal.proven && refusal.reason.contains('"'), "{path:?}: {refusal}");
                    assert!(is_apart || is_limited, "{path:?}: {refusal}");
                }
                Err(error) => panic!("{path:?}: {error}"),
            }
        }
    }
    assert!(placed > 0);
}
