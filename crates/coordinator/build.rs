//! Builds `web/` and lists its files for `src/page.rs` to embed.
//!
//! The work is done on a copy beside Cargo's build folders. So the checkout stays clean, and
//! clippy and the tests, which each run this script, share one install and one bundle.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// What decides the installed packages, and what else decides the bundle.
const PACKAGES: &[&str] = &["package.json", "package-lock.json", ".npmrc"];
const SOURCES: &[&str] = &["index.html", "tsconfig.json", "vite.config.ts", "src"];

const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

fn main() -> io::Result<()> {
    let folder = |name| env::var_os(name).map(PathBuf::from).ok_or_else(|| io::Error::other(name));
    let (web, out) = (folder("CARGO_MANIFEST_DIR")?.join("../../web"), folder("OUT_DIR")?);
    for input in PACKAGES.iter().chain(SOURCES) {
        println!("cargo::rerun-if-changed={}", web.join(input).display());
    }
    let profile = out.ancestors().find(|path| path.ends_with("build")).and_then(Path::parent);
    let stage = profile.unwrap_or(&out).join("tributary-web");

    let embedded = out.join("page");
    remove(&embedded)?;
    match install(&web, &stage) {
        Ok(()) => {
            bundle(&web, &stage)?;
            copy(&stage.join("dist"), &embedded)?;
        }
        Err(why) => {
            for line in format!("built without the web interface: {why}").lines() {
                println!("cargo::warning={line}");
            }
            // A path that is missing makes the next build try again, when Node may be there.
            println!("cargo::rerun-if-changed={}", out.join("try-again").display());
            copy(&web.join("without-node.html"), &embedded.join("index.html"))?;
        }
    }
    fs::write(out.join("page.rs"), listing(&embedded)?)
}

fn install(web: &Path, stage: &Path) -> io::Result<()> {
    if !has_node() {
        return Err(io::Error::other("install Node.js 20.19 or later with npm, and build again"));
    }
    once(&stage.join("installed"), digest(web, PACKAGES)?, || {
        PACKAGES.iter().try_for_each(|name| copy(&web.join(name), &stage.join(name)))?;
        npm(stage, &["ci", "--omit=dev", "--ignore-scripts", "--prefer-offline"])
    })
}

fn bundle(web: &Path, stage: &Path) -> io::Result<()> {
    once(&stage.join("bundled"), digest(web, &[PACKAGES, SOURCES].concat())?, || {
        for name in SOURCES {
            remove(&stage.join(name))?;
            copy(&web.join(name), &stage.join(name))?;
        }
        npm(stage, &["run", "build"])
    })
}

/// Whether there is a Node that Vite runs on.
fn has_node() -> bool {
    let Ok(output) = Command::new("node").arg("--version").output() else { return false };
    let version = String::from_utf8_lossy(&output.stdout);
    let mut numbers =
        version.trim_start_matches('v').split('.').map(|part| part.parse().unwrap_or(0));
    (numbers.next(), numbers.next()) >= (Some(20), Some(19))
}

fn npm(folder: &Path, arguments: &[&str]) -> io::Result<()> {
    let failed = |why| io::Error::other(format!("`npm {}` failed: {why}", arguments.join(" ")));
    let output = Command::new(NPM).args(arguments).current_dir(folder).output();
    match output.map_err(|error| failed(error.to_string()))? {
        output if output.status.success() => Ok(()),
        output => Err(failed(String::from_utf8_lossy(&output.stderr).into_owned())),
    }
}

/// Does the work, unless the stamp says that it was finished for the same inputs.
fn once(stamp: &Path, inputs: String, work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    if fs::read_to_string(stamp).is_ok_and(|done| done == inputs) {
        return Ok(());
    }
    remove(stamp)?;
    work()?;
    fs::write(stamp, inputs)
}

fn digest(web: &Path, names: &[&str]) -> io::Result<String> {
    let mut hasher = DefaultHasher::new();
    for name in names {
        for file in files(&web.join(name))? {
            (&file, fs::read(&file)?).hash(&mut hasher);
        }
    }
    Ok(hasher.finish().to_string())
}

/// A Rust slice of each file's address and bytes.
fn listing(root: &Path) -> io::Result<String> {
    let mut entries = String::new();
    for file in files(root)? {
        let address =
            file.strip_prefix(root).map_err(io::Error::other)?.to_string_lossy().replace('\\', "/");
        entries += &format!("({address:?}, include_bytes!({file:?})),");
    }
    Ok(format!("&[{entries}]"))
}

fn files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(path)? {
        found.extend(files(&entry?.path())?);
    }
    found.sort();
    Ok(found)
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_dir() {
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))
        });
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(to, fs::read(from)?)
}

fn remove(path: &Path) -> io::Result<()> {
    match path.metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}
