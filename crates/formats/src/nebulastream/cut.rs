//! Edits a NebulaStream file: cuts its `downstream` lists or replaces a block, and leaves the rest of its text alone.

use std::ops::Range;

use tributary_model::{Ids, NodeId};
use tributary_text::{Document, Syntax, Value, is_number, plain_key};

use super::topology::{self, WORKER};
use crate::nodes::Names;
use crate::{Context, TableOptions};

/// A stretch of the text, and what replaces it.
type Edit = (Range<usize>, String);

/// The file with just these receivers for each worker. Nothing unless its workers are `ids`, or where anchors or
/// unusual layouts keep the text from being edited.
pub(super) fn cut(file: &Document, ids: &Ids, receivers: &[Vec<u32>]) -> Option<String> {
    let options = TableOptions::new();
    let read = |text: &str| topology::read(parse(text)?, Context::new("", &options)).ok();
    let table = read(&file.text)?.table;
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
    edit(file, &table.names(), receivers).filter(has_them)
}

fn parse(text: &str) -> Option<Document> {
    Document::parse("", text.to_owned()).ok()
}

/// The text with `block` behind a key of the top level, which is added if it is not there. The comments above the next
/// key stay. Nothing unless each key starts a line, and the result reads.
pub(super) fn replace_block(text: String, name: &str, block: &str) -> Option<String> {
    let file = parse(&text)?;
    let keys: Vec<Value> = file.root().children().step_by(2).collect();
    let start = keys.iter().find(|key| key.key() == name).map_or(text.len(), |key| key.offset());
    let next =
        keys.iter().map(|key| key.offset()).find(|&offset| offset > start).unwrap_or(text.len());
    let lines = text[start..next].split_inclusive('\n').rev();
    let above_next: usize =
        lines.take_while(|it| it.starts_with('#') || it.trim().is_empty()).map(str::len).sum();
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let lead = if start == 0 || text[..start].ends_with('\n') { "" } else { "\n" };
    let new = format!("{lead}{name}:{block}\n").replace('\n', line_end);
    let starts_a_line = |key: &Value| key.offset() == 0 || text[..key.offset()].ends_with('\n');
    let new = [&text[..start], &new, &text[next - above_next..]].concat();
    (keys.iter().all(starts_a_line) && parse(&new)?.root().get(name).is_some()).then_some(new)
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
pub(super) fn entries(map: Value) -> Option<Vec<(Value, Value)>> {
    let (mut entries, mut keys) = (Vec::new(), std::collections::HashSet::new());
    let visited = map.for_each_entry("", |key, value, _| {
        entries.extend(keys.insert(key.key()).then_some((key, value)));
        Ok(())
    });
    visited.ok().map(|()| entries)
}

/// A value on one line, with its aliases spelt out; `None` if they nest too deeply.
pub(super) fn flow(value: Value, depth: usize) -> Option<String> {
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
