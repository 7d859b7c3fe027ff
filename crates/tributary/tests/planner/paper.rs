//! `tributary bench paper`, shrunk to seconds.

use crate::folder::{Folder, stderr};

const QUICK: &str = "bench paper --nodes 80 --sizes 200,70 --sigmas 0,1.4 --effort low --trials 2";
const NODES: &str = "id,x,y,capacity\nsink,0,0,1\nhub,10,0,5\na,14,3,0\n";

#[test]
fn it_writes_every_figure_table_and_run() {
    let folder = Folder::with(&[("a,<b>.csv", NODES), ("reference.csv", "instance,best\na,1\n")]);
    let output = folder.run(&format!("{QUICK} --instances . --seeds 2 --out out"), 0);
    assert!(stderr(&output).contains("skipping a file: ./reference.csv"));

    let (csv, settings) = (folder.read("out/runs.csv"), (1 + 4) + 2 + 2 * 2);
    assert_eq!(
        csv.lines().count(),
        1 + settings * 2 * 8 + 2 * 2 * 3 + (1 + 4) * 2 * 6,
        "two seeds, eight strategies, three repairs, six settings of the ablation"
    );
    assert!(csv.contains("quality,\"a,<b>\",3,,1,direct,breaks-limits,cpu,"));
    for figure in ["quality", "scaling", "capacities"] {
        let svg = folder.read(&format!("out/{figure}.svg"));
        assert!(svg.starts_with("<svg") && svg.contains(">nemo-sgd<"), "{figure}");
        assert!(!svg.contains("NaN") && !svg.contains("<b>"), "{figure}");
    }
    let summary = folder.read("out/summary.md");
    assert!(summary.contains("| a,\\<b\\> | ") && summary.contains("| weights of 1, σ = 1.4 | "));
    assert!(summary.find("| 70 |").unwrap() < summary.find("| 200 |").unwrap());
    assert!(
        summary.contains("| one trial | ") && folder.read("out/ablation.svg").contains("γ = 0")
    );
    assert!(summary.contains(" † |") && folder.read("out/runs.json").contains("\"seeds\":[0,1]"));
}

#[test]
fn a_run_is_what_generate_and_place_give_for_its_seed() {
    let folder = Folder::new();
    let flags = "--only capacities --strategies wedge,optimal --seed 7 --seeds 2 --json";
    let results = folder.json(&format!("{QUICK} {flags}"), 0);
    let [.., wedge, optimal] = &results["runs"].as_array().unwrap()[..] else { panic!("no runs") };
    folder.run("generate --nodes 80 --regime heavy --capacity-sigma 1.4 --seed 8 --out n.csv", 0);
    let placed = folder.json("place n.csv --effort low --seed 8 --json", 0);
    assert_eq!(wedge["metrics"], placed["metrics"]);
    assert_eq!(optimal["status"], "skipped");
    assert!(folder.read("paper/summary.md").contains("optimal handles at most"));
    assert!(!folder.path().join("paper/scaling.svg").exists());
}

#[test]
fn bad_usage_fails_before_any_work() {
    let folder = Folder::with(&[("runs.csv", NODES)]);
    for (flags, message) in [
        ("--instances absent", "cannot read absent"),
        ("--instances . --sink nobody", "no file in the folder"),
        ("--instances . --out .", "it is an input"),
        ("--out runs.csv", "cannot make runs.csv"),
        ("--sigmas 0,11", "between 0 and 10"),
        ("--seeds 0", "invalid value"),
    ] {
        let said = stderr(&folder.run(&format!("bench paper {flags}"), 2));
        assert!(said.contains(message), "{flags}: {said}");
    }
    assert_eq!(folder.names(), ["runs.csv"]);
}
