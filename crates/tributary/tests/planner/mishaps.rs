//! Full disks, closed pipes, signals, and input that is too large.
#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};

use crate::folder::{Folder, stderr};

/// Runs a line of shell, in which `$T` is the program.
fn shell(folder: &Folder, line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", line]).env("T", env!("CARGO_BIN_EXE_tributary")).current_dir(folder.path());
    command
}

#[track_caller]
fn assert_refused(output: &Output, words: &str) {
    assert_eq!(output.status.code(), Some(2), "{}", stderr(output));
    assert!(stderr(output).contains(words), "{}", stderr(output));
}

fn with_nodes(count: usize) -> Folder {
    let folder = Folder::with(&[("old.csv", "old"), ("old.html", "old")]);
    folder.run(&format!("generate --nodes {count} --out n.csv"), 0);
    folder
}

#[track_caller]
fn assert_untouched(folder: &Folder) {
    assert_eq!(folder.names(), ["n.csv", "old.csv", "old.html"]);
    assert_eq!([folder.read("old.csv"), folder.read("old.html")], ["old"; 2]);
}

#[test]
fn a_file_that_does_not_fit_leaves_all_files_as_they_were() {
    let folder = with_nodes(20);
    for arguments in [
        "generate --nodes 500 --out old.csv",
        "place n.csv --effort none --out old.csv --out old.html",
    ] {
        let line = format!("ulimit -f 2; exec $T {arguments}");
        let output = shell(&folder, &format!("trap '' XFSZ; {line}")).output().unwrap();
        assert_refused(&output, "cannot write old.");
        assert_untouched(&folder);
        // Unless it is ignored, the signal ends the program in the middle of the file.
        let killed = shell(&folder, &format!("ulimit -c 0; {line}")).output().unwrap();
        assert!(!killed.status.success());
        assert_untouched(&folder);
    }
}

#[test]
fn a_signal_between_two_files_leaves_neither() {
    let folder = with_nodes(10_000);
    let line = "exec $T place n.csv --strategy direct --out old.csv --out-nodes -";
    for (name, number) in [("TERM", 15), ("KILL", 9)] {
        let mut command = shell(&folder, line);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        // The tree is written by now, and the nodes do not fit into the pipe.
        let mut pipe = child.stdout.take().unwrap();
        pipe.read_exact(&mut [0]).unwrap();
        shell(&folder, &format!("kill -{name} {}", child.id())).status().unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        assert_untouched(&folder);
    }
}

#[test]
fn a_reader_that_leaves_is_no_error() {
    let folder = Folder::new();
    for out in ["-", "/dev/stdout"] {
        let mut command = shell(&folder, &format!("exec $T generate --nodes 10000 --out {out}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        assert!(child.wait().unwrap().success(), "{out}");
    }
}

#[test]
fn a_file_keeps_its_permissions_and_a_new_one_gets_the_usual_ones() {
    let folder = with_nodes(5);
    let path = |name| folder.path().join(name);
    fs::set_permissions(path("old.csv"), Permissions::from_mode(0o600)).unwrap();
    let line = "umask 027; $T place n.csv --out old.csv --out new.csv";
    assert!(shell(&folder, line).output().unwrap().status.success());
    let mode = |name| path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("old.csv"), mode("new.csv")], [0o600, 0o640]);
    assert_eq!(folder.read("old.csv"), folder.read("new.csv"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_standard_output_is_named() {
    let folder = with_nodes(5);
    for (line, words) in [
        ("$T place n.csv --out old.csv --out - >/dev/full", "cannot write to standard output"),
        ("$T place n.csv >/dev/full", "cannot print the result"),
    ] {
        assert_refused(&shell(&folder, line).output().unwrap(), words);
        assert_untouched(&folder);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn input_that_is_too_large_is_refused_under_a_memory_cap() {
    let folder = with_nodes(5);
    for gibibytes in [3, 5] {
        let sparse = File::create(folder.path().join(format!("{gibibytes}.csv"))).unwrap();
        sparse.set_len(gibibytes << 30).unwrap();
    }
    for (arguments, words) in [
        ("5.csv", "cannot read 5.csv: it is larger than 4 GiB"),
        ("3.csv", "cannot read 3.csv: out of memory"),
        ("n.csv --query @/dev/zero", "it is larger than 16 MiB"),
        ("n.csv --query 'SELECT 1' --policy 3.csv", "it is larger than 16 MiB"),
    ] {
        let line = format!("ulimit -v 2500000; exec $T --threads 1 place {arguments}");
        assert_refused(&shell(&folder, &line).output().unwrap(), words);
    }
}
