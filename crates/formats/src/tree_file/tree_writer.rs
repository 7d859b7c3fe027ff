//! A tree's links as a table: its CSV, or a frame.

use std::io::{self, Write};

use tributary_model::{Ids, NodeId, TreeLink};
use tributary_text::{is_plain, push_known, push_number, write_batches};

use super::MeasuredTree;
use crate::{Frame, Series};

pub(super) fn write(plan: &MeasuredTree, out: &mut dyn Write) -> io::Result<()> {
    let links = plan.tree.links();
    let all_are_plain = is_plain(plan.nodes.ids.joined());
    let has_backups = plan.options.limits.requirements.backup;
    out.write_all(if has_backups { b"node,parent,load,backup\n" } else { b"node,parent,load\n" })?;
    write_batches(out, links.len(), |text, rows| {
        let links = &links[rows];
        // In a loop of their own, the look-ups miss the cache together and not one after the other.
        let parents: Vec<&str> = links.iter().map(|link| plan.id(link.parent)).collect();
        for (link, parent) in links.iter().zip(parents) {
            for end in [plan.id(link.node), parent] {
                push_known(text, end, all_are_plain || is_plain(end));
                text.push(',');
            }
            push_number(text, link.load);
            if has_backups {
                let backup = plan.tree.backup_of(link.node).map_or("", |it| plan.id(it));
                text.push(',');
                push_known(text, backup, all_are_plain || is_plain(backup));
            }
            text.push('\n');
        }
    })
}

pub(super) fn frame(plan: &MeasuredTree) -> Frame {
    let links = plan.tree.links();
    let ids = |end: &(dyn Fn(&TreeLink) -> Option<NodeId> + Sync)| {
        let mut ids = Ids::default();
        links.iter().for_each(|link| ids.push(end(link).map_or("", |node| plan.id(node))));
        Series::Texts(ids)
    };
    let (nodes, parents) = rayon::join(|| ids(&|it| Some(it.node)), || ids(&|it| Some(it.parent)));
    let loads = Series::Numbers(links.iter().map(|link| link.load).collect());
    let mut columns =
        vec![("node".into(), nodes), ("parent".into(), parents), ("load".into(), loads)];
    if plan.options.limits.requirements.backup {
        columns.push(("backup".into(), ids(&|link| plan.tree.backup_of(link.node))));
    }
    Frame { columns }
}
