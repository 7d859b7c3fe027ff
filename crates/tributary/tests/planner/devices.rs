//! The choice of device. These tests need a GPU adapter; one in software will do.

use crate::folder::{Folder, stderr, stdout};

#[test]
fn the_summary_names_the_gpu_and_its_tree_checks() {
    let folder = Folder::new();
    folder.run("generate --nodes 500 --regime heavy --out n.csv", 0);
    let placed = folder
        .json("place n.csv --strategy nemo-sgd --device gpu --trials 8 --out t.csv --json", 0);
    assert!(placed["device"].as_str().unwrap().starts_with("gpu: "), "{placed}");
    assert_eq!(
        placed["warnings"],
        serde_json::json!([]),
        "the GPU built this tree, not the fallback"
    );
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
    let result = Folder::new().json("bench devices --sizes 1000,100000 --repeat 1 --json", 0);
    assert_eq!(result["agree"], true);
    assert_eq!(result["sizes"][1]["gpu"]["valid"], true);
}

#[test]
#[cfg(target_os = "linux")]
fn without_an_adapter_gpu_is_an_error_and_auto_takes_the_cpu() {
    let folder = Folder::new();
    folder.run("generate --nodes 1000000 --out n.csv", 0);
    let run = |device: &str| {
        let mut command =
            folder.command(&format!("place n.csv --strategy nemo-sgd --device {device}"));
        command
            .env("VK_ICD_FILENAMES", "none.json")
            .env("VK_DRIVER_FILES", "none.json")
            .output()
            .unwrap()
    };
    let (gpu, auto) = (run("gpu"), run("auto"));
    assert_eq!(gpu.status.code(), Some(2));
    assert!(stderr(&gpu).contains("adapter"), "{}", stderr(&gpu));
    assert!(auto.status.success() && stdout(&auto).contains("on cpu"), "{}", stderr(&auto));
}
