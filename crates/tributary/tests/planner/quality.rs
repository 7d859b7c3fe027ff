//! Tree quality on the benchmark instances, as the independent scorer beside them measures it.
//!
//! `TRIBUTARY_DATA` names the data folder. The scorer and its judge are in `tools` next to it, and
//! need Python.

use std::path::PathBuf;
use std::process::Command;

use crate::folder::{Folder, stderr, stdout};
use crate::size::sized;
use serde_json::Value;

fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TRIBUTARY_DATA").expect("TRIBUTARY_DATA names the data folder"))
        .join(path)
}

/// Runs a tool, which must succeed, and returns the JSON on its last line.
fn tool(name: &str, configure: impl FnOnce(&mut Command) -> &mut Command) -> Value {
    let output =
        configure(Command::new("python3").arg(data("../tools").join(name))).output().unwrap();
    println!("{}", stdout(&output));
    assert!(output.status.success(), "{}", stderr(&output));
    serde_json::from_str(stdout(&output).lines().last().unwrap()).unwrap()
}

/// Scores `place` with these flags, and looks figures up by name.
fn score(instances: &str, flags: &str) -> impl Fn(&str) -> f64 + use<> {
    score_some(instances, |_| true, flags)
}

/// As `score`, on the instances whose names are chosen.
fn score_some(
    instances: &str,
    is_chosen: fn(&str) -> bool,
    flags: &str,
) -> impl Fn(&str) -> f64 + use<> {
    let reference = std::fs::read_to_string(data(instances).join("reference.csv")).unwrap();
    let mut rows = reference.split_inclusive('\n');
    let header = rows.next().unwrap();
    let chosen = rows.filter(|row| is_chosen(row.split(',').next().unwrap()));
    let folder =
        Folder::with(&[("r.csv", &[header].into_iter().chain(chosen).collect::<String>())]);
    let summary = tool("score_trees.py", |command| {
        command
            .arg(env!("CARGO_BIN_EXE_tributary"))
            .arg("--dir")
            .arg(data(instances))
            .arg("--reference")
            .arg(folder.path().join("r.csv"))
            .arg("--")
            .args(flags.split_whitespace())
    });
    move |figure| summary[figure].as_f64().unwrap()
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn nemo_sgd_on_the_cpu_beats_tuned_nemo_plus() {
    assert!(score("bench", "--strategy nemo-sgd --device cpu")("p90_gain") >= 10.0);
    assert!(score("large", "--strategy nemo-sgd --device cpu")("mean_gain") >= 10.0);
}

/// A device in software takes minutes for all twenty. These four, one of each regime, are the harder
/// test: their gain is 14, and that of all is 18.
#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn nemo_sgd_on_the_gpu_beats_tuned_nemo_plus() {
    const FOUR: [&str; 4] = ["sim1k-even", "fit-light", "planetlab-heavy", "planetlab-tight"];
    let is_chosen = |name: &str| sized(FOUR.contains(&name), true);
    assert!(score_some("bench", is_chosen, "--strategy nemo-sgd --device gpu")("p90_gain") >= 10.0);
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn the_judge_agrees_with_the_independent_one() {
    // A capacity of 40 cannot take the heaviest streams whole, so the last case splits them.
    for (instance, flags) in [
        ("king-heavy", ""),
        ("fit-tight", ""),
        ("atlas-even", ""),
        ("sim1k-heavy", "--column capacity= --capacity 40"),
    ] {
        let table = std::fs::read_to_string(data(&format!("bench/{instance}.csv"))).unwrap();
        let folder = Folder::with(&[("n.csv", &table)]);
        let ours =
            folder.json(&format!("place n.csv {flags} --out t.csv --json"), 0)["metrics"].take();
        if !flags.is_empty() {
            assert!(ours["split_streams"].as_u64() > Some(0));
            std::fs::write(folder.path().join("n.csv"), table.replacen("capacity", "ignored", 1))
                .unwrap();
        }
        let theirs = tool("check_tree.py", |command| {
            command.current_dir(folder.path()).args(["n.csv", "t.csv", "--sink", "sink"])
        });
        assert_judges_agree(instance, &ours, &theirs);
    }
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn the_judge_agrees_with_the_independent_one_on_a_matrix() {
    let read = |name: &str| std::fs::read_to_string(data(name)).unwrap();
    let matrix = read("measured/atlas419.rtt");
    for instance in ["atlas419-light", "atlas419-heavy"] {
        let table = read(&format!("measured/{instance}.csv"));
        let folder = Folder::with(&[("n.csv", &table), ("m.csv", &matrix)]);
        let command = "place n.csv --rtt m.csv --measured-only --out t.csv --json";
        let ours = folder.json(command, 0)["metrics"].take();
        let theirs = tool("check_tree.py", |command| {
            let arguments = ["n.csv", "t.csv", "--sink", "sink", "--rtt", "m.csv"];
            command.current_dir(folder.path()).args(arguments)
        });
        assert_judges_agree(instance, &ours, &theirs);
    }
}

fn assert_judges_agree(instance: &str, ours: &Value, theirs: &Value) {
    for (name, path) in [
        ("overloaded", "/overloaded"),
        ("p90", "/latency_ms/p90"),
        ("p90_delta", "/delta_ms/p90"),
        ("mean_delta", "/delta_ms/mean"),
        ("max_delta", "/delta_ms/max"),
        ("depth", "/depth"),
        ("aggregators", "/aggregators"),
        ("split_streams", "/split_streams"),
    ] {
        let (ours, theirs) =
            (ours.pointer(path).unwrap().as_f64().unwrap(), theirs[name].as_f64().unwrap());
        assert!((ours - theirs).abs() < 1e-4, "{instance} {name}: {ours} against {theirs}");
    }
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn wedge_beats_the_best_known_trees() {
    let bench = score("bench", "");
    assert!(bench("mean_gain") >= 80.0 && bench("p90_gain") >= 50.0);
    assert!(bench("worst_mean_gain") >= 10.0 && bench("over_best") <= 1.0);
    assert!(bench("max_depth") <= 8.0 && bench("split_streams") == 0.0);
    assert!(score("large", "")("over_best") <= 0.3);
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn wedge_beats_nemo_with_no_more_aggregators() {
    let reference = std::fs::read_to_string(data("bench/reference.csv")).unwrap();
    let rows: Vec<Vec<&str>> = reference.lines().map(|row| row.split(',').collect()).collect();
    assert_eq!((rows.len(), rows[0][2], rows[0][4]), (21, "nemo_mean_delta", "nemo_aggregators"));
    for row in &rows[1..] {
        let table = std::fs::read_to_string(data(&format!("bench/{}.csv", row[0]))).unwrap();
        let command = format!("place n.csv --max-aggregators {} --json", row[4]);
        let metrics = Folder::with(&[("n.csv", &table)]).json(&command, 0)["metrics"].take();
        let gain = row[2].parse::<f64>().unwrap() / metrics["delta_ms"]["mean"].as_f64().unwrap();
        println!("{} {gain:.1}", row[0]);
        assert!(gain >= 5.0, "{}: {gain}", row[0]);
    }
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn planning_on_measurements_beats_direct_transmission() {
    let read = |name: &str| std::fs::read_to_string(data(name)).unwrap();
    for instance in ["atlas419-light", "atlas419-heavy"] {
        let table = read(&format!("measured/{instance}.csv"));
        let folder = Folder::with(&[("n.csv", &table), ("m.csv", &read("measured/atlas419.rtt"))]);
        folder.run("place n.csv --rtt m.csv --out t.csv", 0);
        let verdict = tool("check_tree.py", |command| {
            let arguments = ["n.csv", "t.csv", "--sink", "sink", "--rtt", "m.csv"];
            command.current_dir(folder.path()).args(arguments)
        });
        assert!(verdict["p90_delta"].as_f64().unwrap() <= -25.0, "{instance}: {verdict}");
    }
}

#[test]
#[ignore = "needs TRIBUTARY_DATA"]
fn no_link_rests_on_a_bad_probes_false_millisecond() {
    let matrix = std::fs::read_to_string(data("rtt/atlas-631-bad-probe.csv")).unwrap();
    let rows: Vec<Vec<&str>> = matrix.lines().map(|row| row.split(',').collect()).collect();
    let position = |id: &str| rows[0].iter().position(|label| *label == id).unwrap();
    let cell = |from: usize, to: usize| rows[1 + from][to].parse::<f64>().unwrap();
    let output =
        Folder::with(&[("m.csv", &matrix)]).run("place m.csv --sink 0 --capacity 10 --out -", 0);
    let bad = [607, 504, 437];
    assert!(bad.iter().all(|&probe| stderr(&output).contains(&format!("{:?}", rows[0][probe]))));
    for link in stdout(&output).lines().skip(1) {
        let [from, to] = [0, 1].map(|end| position(link.split(',').nth(end).unwrap()));
        if cell(from, to) <= 1.0 {
            // True neighbours see the rest of the world alike.
            let mut gaps: Vec<f64> =
                (0..631).map(|it| (cell(from, it) - cell(to, it)).abs()).collect();
            gaps.sort_by(f64::total_cmp);
            assert!(
                !bad.contains(&from) && !bad.contains(&to) && gaps[315] < 30.0,
                "{link}: {}",
                gaps[315]
            );
        }
    }
}
