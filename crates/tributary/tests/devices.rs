//! The choice of device. These tests need a GPU adapter; one in software will do.

mod folder;

use folder::{Folder, stderr, stdout};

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
fn the_devices_agree_up_to_a_hundred_thousand_nodes() {
    let result = Folder::new().json("bench devices --nodes 1000,100000 --repeat 1 --json", 0);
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
