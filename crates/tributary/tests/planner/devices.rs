//! The choice of device. These tests need a GPU adapter; one in software will do.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::{Value, json};

use crate::folder::{Folder, stderr, stdout};

#[test]
fn the_summary_names_the_gpu_and_its_tree_checks() {
    let folder = Folder::new();
    folder.run("generate --nodes 500 --regime heavy --out n.csv", 0);
    let placed = folder
        .json("place n.csv --strategy nemo-sgd --device gpu --trials 8 --out t.csv --json", 0);
    assert!(placed["device"].as_str().unwrap().starts_with("gpu: "), "{placed}");
    let warnings = placed["warnings"].as_array().unwrap();
    let is_software = placed["device"].as_str().unwrap().contains("llvmpipe");
    assert_eq!(
        warnings.len(),
        usize::from(is_software),
        "the GPU built this tree, not the fallback"
    );
    assert!(warnings.iter().all(|it| it.as_str().unwrap().contains("is a GPU in software")));
    folder.run("check n.csv t.csv", 0);
}

#[test]
fn a_gpu_run_without_a_desktop_prints_no_error_and_still_reads_its_input() {
    let folder = Folder::new();
    let mut command = folder.command("place - --strategy nemo-sgd --device gpu --trials 1");
    let table = "id,x,y,capacity,weight\nsink,0,0,2,0\na,1,1,2,1\nb,2,1,2,1\n";
    let output = command
        .env_remove("XDG_RUNTIME_DIR")
        .env_remove("WAYLAND_DISPLAY")
        .write_stdin(table)
        .output()
        .unwrap();
    assert!(output.status.success() && stdout(&output).contains("on gpu"), "{}", stderr(&output));
    assert!(!stderr(&output).contains("error"), "{}", stderr(&output));
}

/// These settings change the order in which lavapipe runs lanes and workgroups, so a race between
/// them would change the tree.
#[test]
fn the_tree_depends_neither_on_the_subgroup_width_nor_on_the_threads() {
    let folder = Folder::new();
    folder.run("generate --nodes 5000 --regime heavy --out n.csv", 0);
    let tree = |vector_bits: &str, threads: &str| {
        let mut command =
            folder.command("place n.csv --strategy nemo-sgd --device gpu --trials 3 --out -");
        command.env("MESA_SHADER_CACHE_DISABLE", "true");
        command.env("LP_NATIVE_VECTOR_WIDTH", vector_bits).env("LP_NUM_THREADS", threads);
        command.assert().success().get_output().stdout.clone()
    };
    assert!(tree("128", "1") == tree("256", "4"));
}

#[test]
fn the_devices_agree_up_to_a_hundred_thousand_nodes() {
    let folder = Folder::new();
    let mut command = folder.command("bench devices --sizes 1000,100000 --repeat 1 --json");
    let output = command.env("XDG_CACHE_HOME", folder.path().join("cache")).output().unwrap();
    let result: Value = serde_json::from_slice(&output.stdout).unwrap();
    let large = &result["sizes"][1];
    assert_eq!([&result["agree"], &large["gpu"]["valid"]], [true; 2]);
    assert!(large["gpu_cold_seconds"].as_f64() > large["gpu"]["seconds"].as_f64());
    assert!(large["kernels"].as_array().unwrap().iter().any(|it| it["kernel"] == "join"));
    let stored: Value = serde_json::from_str(&folder.read("cache/tributary/devices.json")).unwrap();
    assert_eq!((&stored["format"], &stored["gpu"]), (&json!(1), &result["gpu"]));
}

#[test]
#[cfg(target_os = "linux")]
fn auto_takes_a_gpu_only_where_it_was_measured_to_win() {
    let folder = Folder::new();
    std::fs::create_dir_all(folder.path().join("cache/tributary")).unwrap();
    folder.run("generate --nodes 150 --out n.csv", 0);
    let place = |flags: &str, drivers: Option<&str>| {
        let mut command = folder.command(&format!("place n.csv --strategy nemo-sgd {flags}"));
        command.env("XDG_CACHE_HOME", folder.path().join("cache"));
        command.envs(
            drivers.iter().flat_map(|it| [("VK_ICD_FILENAMES", it), ("VK_DRIVER_FILES", it)]),
        );
        let output = command.output().unwrap();
        format!("{:?} {} {}", output.status.code(), stdout(&output), stderr(&output))
    };
    let expect = |stored: &Value, flags: &str, drivers, words: [&str; 2]| {
        std::fs::write(folder.path().join("cache/tributary/devices.json"), stored.to_string())
            .unwrap();
        let said = place(flags, drivers);
        assert!(words.iter().all(|it| said.contains(it)), "{stored} {flags}: {said}");
    };
    assert!(place("", None).contains("on cpu"));

    // The sample's GPU lost at 10 nodes, and won at 100 and 1,000 against 4 threads.
    let sample: Value =
        serde_json::from_str(include_str!("../fixtures/devices-format-1.json")).unwrap();
    expect(&sample, "--threads 2", None, ["on cpu", "is no longer the best GPU"]);
    let device = folder.json("place n.csv --device gpu --trials 1 --json", 0)["device"].take();
    let with = |pointer: &str, value: Value| {
        let mut stored = sample.clone();
        stored["gpu"] = json!(device.as_str().unwrap().strip_prefix("gpu: "));
        *stored.pointer_mut(pointer).unwrap() = value;
        stored
    };
    let (winner, on_cpu) = (with("/format", json!(1)), ["Some(0)", "on cpu"]);
    expect(&winner, "--threads 2", None, ["Some(0)", "on gpu"]);
    expect(&winner, "--threads 8", None, on_cpu);
    expect(&winner, "--threads 2 --trials 1", None, on_cpu);
    expect(&with("/hardware", json!(false)), "--threads 2", None, on_cpu);
    expect(&with("/agree", json!(false)), "--threads 2", None, on_cpu);
    expect(&with("/sizes/1/nodes", json!(200)), "--threads 2", None, on_cpu);
    expect(&with("/sizes/2/gpu_cold_seconds", json!(9)), "--threads 2", None, on_cpu);
    expect(&with("/format", json!(2)), "--threads 2", None, ["on cpu", "it has format 2"]);
    expect(&winner, "--threads 2", Some("none.json"), ["on cpu", "the CPU took over"]);
    expect(&winner, "--device gpu", Some("none.json"), ["Some(2)", "adapter"]);
}

#[test]
fn the_gpu_embeds_as_well_as_the_cpu_and_alike_each_time() {
    // Few labels move one by one on the CPU, and many in batches.
    for nodes in [300, 20_000] {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let points: Vec<[f64; 3]> = (0..nodes)
            .map(|_| [100.0, 100.0, 5.0].map(|it| random.random_range(0.0..it)))
            .collect();
        let ping = |at: usize| {
            let (a, b) = (at / 16, random.random_range(0..nodes));
            let ([x, y, height], [u, v, other]) = (points[a], points[b]);
            format!("n{a},n{b},{}\n", (x - u).hypot(y - v) + height + other)
        };
        let pings: String = (0..16 * nodes).map(ping).collect();
        let folder = Folder::with(&[("pings.csv", &format!("from,to,rtt\n{pings}"))]);
        let embed = |device: &str| {
            let summary =
                folder.json(&format!("embed pings.csv --device {device} --out o.csv --json"), 0);
            assert!(summary["device"].as_str().unwrap().starts_with(device));
            (summary["accuracy"]["p90_relative_error"].as_f64().unwrap(), folder.read("o.csv"))
        };
        let (cpu, gpu) = (embed("cpu"), embed("gpu"));
        assert!(gpu.0 < 1.2 * cpu.0 + 0.002 && gpu.0 < 0.01, "{nodes}: {} and {}", gpu.0, cpu.0);
        assert!(gpu == embed("gpu"));
        let said =
            stderr(&folder.run("embed pings.csv --device gpu --dimensions 9 --out o.csv", 2));
        assert!(said.contains("at most 8 dimensions"), "{said}");
    }
}
