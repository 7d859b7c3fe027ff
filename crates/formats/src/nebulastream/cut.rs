//! Cuts the `downstream` lists of a NebulaStream file, and leaves the rest of its text alone.

use std::ops::Range;

use tributary_model::{Ids, NodeId};
use tributary_text::{Document, Syntax, Value, is_number, plain_key};

use super::topology::{self, WORKER};
use crate::nodes::Names;
use crate::{Context, TableOptions};

/// A stretch of the text, and what replaces it.
type Edit = (Range<usize>, String);

/// The file with just these receivers for each worker, or `None` unless its workers are `ids`.
///
/// Where anchors or unusual layouts keep the text from being edited, its values are written anew.
pub(super) fn cut(original: &str, ids: &Ids, receivers: &[Vec<u32>]) -> Option<String> {
    let parse = |text: &str| Document::parse("", text.to_owned()).ok();
    let options = TableOptions::new();
    let read = |text: &str| topology::read(parse(text)?, Context::new("", &options)).ok();
    let (file, table) = (parse(original)?, read(original)?.table);
    if tributary_model::Columns::of(table.topology()).ids != *ids {
        return None;
    }
    let wanted =
        || (0..).zip(receivers).flat_map(|(from, all)| all.iter().map(move |&to| (from, to)));
    let has_them = |text: &String| {
        let Some(links) = read(text).and_then(|it| it.links) else { return false };
        let found: std::collections::BTreeSet<_> =
            links.edges.iter().map(|it| (it.from, it.to)).collect();
        found.into_iter().eq(wanted())
    };
    let edited = edit(&file, &table.names(), receivers).filter(has_them);
    edited.or_else(|| rewrite(file.root(), ids, receivers))
}

fn is_downstream(key: Value) -> bool {
    WORKER[4].contains(&&*plain_key(key.key()))
}

fn edit(file: &Document, names: &Names, receivers: &[Vec<u32>]) -> Option<String> {
    let mut edits = Vec::new();
    let workers = file.root().get("workers").filter(|it| !it.is_null());
    for (worker, wanted) in workers.into_iter().flat_map(Value::items).zip(receivers) {
        let is_wanted = |node: NodeId| wanted.binary_search(&(node.index() as u32)).is_ok();
        let is_kept = |item: Value| names.find(item.key()).is_ok_and(is_wanted);
        let mut entries = worker.children();
        while let (Some(key), Some(list)) = (entries.next(), entries.next()) {
            if is_downstream(key) && !list.is_null() && !list.items().all(is_kept) {
                cut_list(&file.text, key, list, is_kept, &mut edits)?;
            }
        }
    }
    let (mut text, mut done) = (String::new(), 0);
    for (range, new) in edits {
        text.extend([file.text.get(done..range.start)?, &new]);
        done = range.end;
    }
    Some(text + &file.text[done..])
}

fn cut_list(
    text: &str,
    key: Value,
    list: Value,
    is_kept: impl Fn(Value) -> bool,
    edits: &mut Vec<Edit>,
) -> Option<()> {
    let end = |value: Value| Some(value.offset() + value.spelling()?.len());
    let after = |start: usize, sign: char| Some(start + text[start..].find(sign)? + 1);
    // An alias has its text elsewhere, and an anchor may be used elsewhere.
    let lead = text.get(end(key)?..list.offset())?;
    if lead.lines().any(|line| line.split('#').next().is_some_and(|it| it.contains('&'))) {
        return None;
    }
    let kept = list.items().filter(|&item| is_kept(item)).map(Value::spelling);
    let kept: Vec<&str> = kept.collect::<Option<_>>()?;
    if !list.is_list() {
        edits.push((list.offset()..end(list)?, "[]".into()));
    } else if text[list.offset()..].starts_with('[') {
        let close = after(end(list.items().last()?)?, ']')?;
        edits.push((list.offset()..close.max(list.offset()), format!("[{}]", kept.join(", "))));
    } else {
        let colon = after(end(key)?, ':')?;
        edits.extend(kept.is_empty().then(|| (colon..colon, " []".into())));
        for item in list.items().filter(|&item| !is_kept(item)) {
            let start = text[..item.offset()].rfind('\n')? + 1;
            edits.push((start..after(end(item)?, '\n').unwrap_or(text.len()), String::new()));
        }
    }
    Some(())
}

/// The keys and values of a map, with those that it merges in.
fn entries(map: Value) -> Option<Vec<(Value, Value)>> {
    let (mut entries, mut keys) = (Vec::new(), std::collections::HashSet::new());
    let visited = map.for_each_entry("", |key, value, _| {
        entries.extend(keys.insert(key.key()).then_some((key, value)));
        Ok(())
    });
    visited.ok().map(|()| entries)
}

fn rewrite(root: Value, ids: &Ids, receivers: &[Vec<u32>]) -> Option<String> {
    let mut text = String::new();
    for (key, value) in entries(root)? {
        text += &format!("{}:", flow(key, 0)?);
        if plain_key(key.key()) != "workers" {
            text += &format!(" {}\n", flow(value, 0)?);
            continue;
        }
        for (worker, wanted) in value.items().zip(receivers) {
            text += "\n  - {";
            for (key, value) in entries(worker)?.into_iter().filter(|it| !is_downstream(it.0)) {
                text += &format!("{}: {}, ", flow(key, 0)?, flow(value, 0)?);
            }
            text += "downstream: ";
            super::write::push_hosts(&mut text, ids, wanted);
            text.push('}');
        }
        text.push('\n');
    }
    Some(text)
}

/// A value on one line, with its aliases spelt out; `None` if they nest too deeply.
fn flow(value: Value, depth: usize) -> Option<String> {
    const MAX_DEPTH: usize = 64;
    let inner = |value| flow(value, Some(depth + 1).filter(|&it| it <= MAX_DEPTH)?);
    let join = |parts: Option<Vec<String>>| Some(parts?.join(", "));
    let is_typed =
        |it: &str| is_number(it) && !it.contains([',', ' ']) || ["true", "false"].contains(&it);
    Some(match value.scalar() {
        _ if value.is_null() => "null".to_owned(),
        Some(text) if value.spelling() == Some(text) && is_typed(text) => text.to_owned(),
        Some(text) => {
            let mut out = String::new();
            Syntax::Yaml.push_text(&mut out, text);
            out
        }
        None if value.is_list() => format!("[{}]", join(value.children().map(inner).collect())?),
        None => {
            let entry = |(key, value)| Some(format!("{}: {}", inner(key)?, inner(value)?));
            format!("{{{}}}", join(entries(value)?.into_iter().map(entry).collect())?)
        }
    })
}
