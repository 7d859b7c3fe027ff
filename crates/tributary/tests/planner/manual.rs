//! The manual's links, and the shells' completions.

use std::fs;
use std::path::{Path, PathBuf};

use crate::folder::{Folder, stdout};

fn pages(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { pages(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

/// A page without its fenced code.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("\n```").step_by(2).collect()
}

/// As GitHub makes them from the headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.chars().filter(|&c| c.is_alphanumeric() || "-_".contains(c)).collect()
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

fn relative_links(page: &Path) -> Vec<(PathBuf, Option<String>)> {
    let link = |target: &str| {
        let (file, anchor) =
            target.split_once('#').map_or((target, None), |(file, it)| (file, Some(it)));
        let file = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
        (file, anchor.map(str::to_owned))
    };
    let text = prose(page);
    let targets = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    targets.filter(|target| !target.contains("://")).map(link).collect()
}

#[test]
fn no_link_is_dead_and_the_index_has_every_page() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let (manual, index) = (pages(&root.join("docs")), root.join("docs/README.md"));
    for page in manual.iter().chain([&root.join("README.md")]) {
        for (file, anchor) in relative_links(page) {
            let is_there =
                file.exists() && anchor.as_ref().is_none_or(|it| anchors(&file).contains(it));
            assert!(is_there, "{page:?} links to {file:?}, {anchor:?}");
        }
    }
    let listed = relative_links(&index);
    for page in manual.iter().filter(|&page| *page != index) {
        assert!(listed.iter().any(|(file, _)| file == page), "the index lacks {page:?}");
    }
}

#[test]
fn completions_know_commands_flags_and_values() {
    for shell in ["bash", "zsh", "fish"] {
        let script = stdout(&Folder::new().run(&format!("completions {shell}"), 0));
        for word in ["repair", "out-nodes", "low-latency"] {
            assert!(script.contains(word), "{shell} lacks {word}");
        }
    }
}

/// The help of a command, and then that of each command below it.
#[cfg(feature = "runtime")]
fn reference(command: &str) -> String {
    let output =
        Folder::new().command(&format!("{command} -h")).env("COLUMNS", "100").output().unwrap();
    let help =
        stdout(&output).lines().map(|line| line.trim_end().to_owned() + "\n").collect::<String>();
    let listed =
        help.split_once("Commands:\n").map_or("", |(_, rest)| rest.split("\n\n").next().unwrap());
    let names = listed
        .lines()
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    let below =
        names.filter(|name| *name != "help").map(|name| reference(&format!("{command} {name}")));
    format!("\n## `tributary{command}`\n\n```\n{help}```\n") + &below.collect::<String>()
}

#[test]
#[cfg(feature = "runtime")]
fn the_reference_of_flags_is_the_programs_help() {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/flags.md");
    let top = "# Flags\n\nTo look up a flag, find its command here, or run `tributary COMMAND --help`, from which this page is generated.\n[Command line](cli.md) says how the flags work together.\n";
    let expected = top.to_owned() + &reference("");
    if std::env::var_os("TRIBUTARY_REGENERATE").is_some() {
        fs::write(&page, &expected).unwrap();
    }
    let is_current = fs::read_to_string(&page).unwrap() == expected;
    assert!(is_current, "docs/flags.md is out of date; run this test with TRIBUTARY_REGENERATE=1");
}
