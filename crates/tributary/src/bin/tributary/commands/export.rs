//! `tributary export`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use clap::Args;
use clap::builder::PossibleValuesParser;
use serde::{Deserialize, Serialize};

use tributary_export::{ExportError, Surroundings, TARGETS, Templates};
use tributary_formats::as_text;
use tributary_model::wording::{counted, quoted};
use tributary_text::decode::decode_text;

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::{LimitFlags, TableFlags};
use crate::output::Outputs;
use crate::queries::flags::QueryFlags;
use crate::{input, summary};

/// It lists what an export wrote, so that the next one replaces and removes only that.
/// Its name has no `.json`, which `kubectl apply -f` would read.
const MANIFEST: &str = ".tributary-export";
const MANIFEST_FORMAT: u32 = 1;

#[derive(Args)]
pub(crate) struct Flags {
    /// The topology that the plan was made for
    topology: PathBuf,

    /// A JSON plan, or a tree as CSV
    plan: PathBuf,

    /// A built-in target; view writes what templates see
    #[arg(long, value_name = "TARGET", required_unless_present = "template", value_parser = PossibleValuesParser::new(TARGETS.iter().map(|it| it.0)))]
    to: Option<String>,

    /// A Jinja template of your own
    #[arg(long, value_name = "FILE", conflicts_with = "to")]
    template: Option<PathBuf>,

    /// The folder to write to; an earlier export there is replaced
    #[arg(long, value_name = "DIR")]
    out: PathBuf,

    /// One of the target's settings, which its README.md lists; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,

    #[command(flatten)]
    queries: QueryFlags,

    #[command(flatten)]
    limits: LimitFlags,

    #[command(flatten)]
    table: TableFlags,
}

#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    format: u32,
    files: BTreeSet<String>,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE, as in interval=30")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let settings = BTreeMap::from_iter(flags.set.iter().cloned());
    if settings.len() < flags.set.len() {
        return Err(Failure(
            "--set names a setting twice; a list has commas, as in metrics=a,b".into(),
        ));
    }
    if flags
        .table
        .inputs(&flags.topology)
        .iter()
        .any(|it| it.exists() && !it.is_file() || input::is_dash(it))
    {
        return Err(Failure(
            "an export may copy the topology's files, so they cannot be pipes or folders".into(),
        ));
    }
    let (plan, problem, limits) = super::check::read(
        &flags.topology,
        &flags.plan,
        (&flags.queries, &flags.limits, &flags.table),
        console,
    )?;
    let judged = problem.check(&plan, limits);
    let violations = judged.as_ref().map_or_else(|it| &it[..], |it| it.violations());
    let (Ok(solution), []) = (&judged, violations) else {
        let verdict = summary::verdict(problem.sink.is_none(), violations);
        console.say("error", &format!("only a valid plan is exported\n{verdict}"));
        return Ok(Verdict::Invalid);
    };

    console.step("filling in the templates");
    let with_streams =
        std::path::absolute(flags.table.streams.as_ref().unwrap_or(&flags.topology))?;
    let out = std::path::absolute(&flags.out)?;
    let around = Surroundings {
        folder: &with_streams.parent().unwrap_or(Path::new("")).to_string_lossy(),
        out: &out.to_string_lossy(),
        files: topology_files(flags, console)?,
    };
    let templates = templates(flags, console)?;
    let files = tributary_export::view(solution, around)
        .and_then(|view| tributary_export::render(templates, view, settings));
    let files = match files {
        Ok(files) => files,
        Err(ExportError::Fault(fault)) => return Err(Failure(fault)),
        Err(ExportError::Refused(reason)) => {
            console.say("error", &format!("cannot export this plan: {reason}"));
            return Ok(Verdict::Invalid);
        }
    };
    write(&flags.out, &files)?;
    let hint = if flags.to.is_some() { " README.md there says how to use them." } else { "" };
    let text = format!("Wrote {} to {}.{hint}", counted(files.len(), "file"), flags.out.display());
    console.result(&text, false).map(|()| Verdict::Valid)
}

fn topology_files(
    flags: &Flags,
    console: &Console,
) -> Result<Vec<(&'static str, String, String)>, Failure> {
    let TableFlags { links, streams, rtt, .. } = &flags.table;
    let paths = [
        ("topology", Some(&flags.topology)),
        ("links", links.as_ref()),
        ("streams", streams.as_ref()),
        ("rtt", rtt.last()),
    ];
    let read = |(part, path): (&'static str, &PathBuf)| {
        let (name, bytes) = input::read(path, console)?;
        let extension = path
            .extension()
            .and_then(|it| it.to_str())
            .filter(|it| it.chars().all(|it| it.is_ascii_alphanumeric()));
        // What is packed or typed becomes plain text, whose content tells its kind.
        let extension =
            extension.filter(|it| !["gz", "parquet", "xlsx"].contains(&&*it.to_lowercase()));
        Ok((
            part,
            format!("{part}.{}", extension.unwrap_or("txt")),
            as_text(&name, bytes, &flags.table.options())?,
        ))
    };
    paths.into_iter().filter_map(|(part, path)| Some((part, path?))).map(read).collect()
}

fn templates(flags: &Flags, console: &Console) -> Result<Templates, Failure> {
    let Some(path) = &flags.template else {
        return flags
            .to
            .as_deref()
            .and_then(Templates::built_in)
            .ok_or(Failure("give --to or --template".into()));
    };
    let entry = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let (path, console) = (path.clone(), console.clone());
    let load = move |name: &str| {
        let (name, bytes) =
            input::read_short(&path.with_file_name(name), &console).map_err(|Failure(it)| it)?;
        decode_text(&name, bytes).map_err(|it| it.to_string())
    };
    Ok(Templates { entry, load: Box::new(load) })
}

fn write(out: &Path, files: &BTreeMap<String, String>) -> Result<(), Failure> {
    let cannot = |path: &Path, why: &dyn std::fmt::Display| {
        Failure(format!("cannot write {}: {why}", path.display()))
    };
    let listed = out.join(MANIFEST);
    let before: Manifest = match listed.is_file() {
        true => serde_json::from_slice(&fs::read(&listed)?)
            .map_err(|it| cannot(out, &format!("its {MANIFEST} is damaged ({it})")))?,
        false => Manifest::default(),
    };
    if before.format > MANIFEST_FORMAT {
        return Err(cannot(out, &"a newer Tributary exported to it"));
    }
    let is_foreign = |name: &&String| {
        *name == MANIFEST
            || !before.files.contains(*name) && out.join(name).symlink_metadata().is_ok()
    };
    if let Some(name) = files.keys().find(is_foreign) {
        return Err(cannot(
            out,
            &format!("it has a file {} that no export wrote; choose another folder", quoted(name)),
        ));
    }
    let put = |path: &Path, text: &str| {
        fs::create_dir_all(path.parent().unwrap_or(out)).map_err(|it| cannot(path, &it))?;
        let mut outputs = Outputs::check(&[path], &[])?;
        outputs.stage(path, |file| file.write_all(text.as_bytes()))?;
        outputs.commit()
    };
    let list = |files| {
        put(
            &listed,
            &(serde_json::json!(Manifest { format: MANIFEST_FORMAT, files }).to_string() + "\n"),
        )
    };
    // With both lists first, the next export can clear up after one that was cut short.
    list(before.files.iter().chain(files.keys()).cloned().collect())?;
    let is_inside =
        |name: &&String| Path::new(name).components().all(|it| matches!(it, Component::Normal(_)));
    for name in before.files.iter().filter(is_inside).filter(|it| !files.contains_key(*it)) {
        let path = out.join(name);
        if path.is_file() && !input::was_read(&path) {
            fs::remove_file(&path).map_err(|it| cannot(&path, &it))?;
            _ = path.ancestors().skip(1).take_while(|it| *it != out).try_for_each(fs::remove_dir);
        }
    }
    files.iter().try_for_each(|(name, text)| put(&out.join(name), text))?;
    list(files.keys().cloned().collect())
}
