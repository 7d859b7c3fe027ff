//! Reads the tree CSV, as tolerantly as a node table.

use std::borrow::Cow;
use std::collections::BTreeMap;

use tributary_model::wording::{counted, listed, quoted};
use tributary_model::{Findings, Ids, TreeLink};
use tributary_text::{DecimalMark, Fault, ReadError, Rows, Table, Title, parse_number, unguarded};

use super::forwarding;
use super::stored::{NamedBackups, Names};

/// Each column's own name, then its synonyms. Where a table has several, the earliest counts.
const NODE: &[&str] = &["node", "child", "nodeid", "childid", "id", "name", "from", "source"];
const PARENT: &[&str] = &["parent", "parentid", "parentnode", "to", "target"];
const LOAD: &[&str] = &["load", "rate"];

/// Links between nodes that are still names.
#[derive(Clone, Debug)]
pub(super) struct NamedLinks {
    columns: TreeColumns,
    mark: DecimalMark,
    nodes: Ids,
    parents: Ids,
    loads: Vec<Option<f64>>,
    /// Whether each row's role is `forwarder`.
    forwards: Vec<bool>,
    pub(super) backups: NamedBackups,
}

#[derive(Clone, Copy, Debug)]
struct TreeColumns {
    node: usize,
    parent: usize,
    load: Option<usize>,
    role: Option<usize>,
    backup: Option<usize>,
}

pub(super) fn parse(name: &str, text: String) -> Result<NamedLinks, ReadError> {
    let is_known = |cell: &str| [NODE, PARENT, LOAD].concat().contains(&&*Title::new(cell).key);
    let table = Table::new(name, text, &is_known)?;
    let columns = find_columns(&table).map_err(|problem| table.in_header(problem))?;
    let remedy = "write it without grouping, or add a zero to its decimals";
    let mark =
        columns.load.map_or(Ok(DecimalMark::Point), |it| table.decimal_mark(&[it], remedy))?;
    let empty = || NamedLinks {
        columns,
        mark,
        nodes: Ids::default(),
        parents: Ids::default(),
        loads: Vec::new(),
        forwards: Vec::new(),
        backups: NamedBackups::default(),
    };
    Ok(table.read(columns.node.max(columns.parent) + 1, empty)?.0)
}

fn find_columns(table: &Table) -> Result<TreeColumns, String> {
    const SHAPE: &str = "a tree has the columns node, parent and optionally load";
    if table.header.is_empty() && matches!(table.width, 2 | 3) {
        let load = (table.width == 3).then_some(2);
        return Ok(TreeColumns { node: 0, parent: 1, load, role: None, backup: None });
    } else if table.header.is_empty() {
        let columns = counted(table.width, "column");
        return Err(format!("{SHAPE}, but this has no header and {columns}"));
    }
    let titles: Vec<Title> = table.titles().map(Title::new).collect();
    let find = |names: &[&str]| {
        for name in names {
            let mut matches = (0..titles.len()).filter(|&column| titles[column].key == *name);
            match (matches.next(), matches.next()) {
                (Some(_), Some(_)) => return Err(format!("two columns are named {name}")),
                (Some(column), None) => return Ok(Some(column)),
                _ => {}
            }
        }
        let Some(near) = titles.iter().position(|it| it.resembles(names[0])) else {
            return Ok(None);
        };
        Err(format!("column {} looks like {}; rename it", quoted(&table.header[near]), names[0]))
    };
    let found = listed(table.titles());
    let missing = |name: &str| format!("there is no {name} column, only {found}; {SHAPE}");
    let parent = find(PARENT)?.ok_or_else(|| missing("parent"))?;
    let node =
        find(NODE)?.or(titles[0].is_unnamed().then_some(0)).ok_or_else(|| missing("node"))?;
    // In the file with one row per node, the load is what a node receives.
    let is_per_node =
        ["id", "role", "depth"].iter().all(|key| titles.iter().any(|it| it.key == *key));
    let role = titles.iter().position(|title| title.key == "role");
    Ok(TreeColumns {
        node,
        parent,
        load: if is_per_node { None } else { find(LOAD)? },
        role,
        backup: titles.iter().position(|it| it.key == "backup"),
    })
}

impl Rows for NamedLinks {
    fn push(&mut self, offset: usize, cells: &[Cow<str>]) -> Result<(), Fault> {
        let [node, parent] =
            [self.columns.node, self.columns.parent].map(|it| unguarded(&cells[it]));
        if node.is_empty() {
            return Err(Fault::in_cell(offset, self.columns.node, "the node is missing"));
        }
        // Many tools list the root too. Any other node without a parent is the judge's to find.
        if parent.is_empty() {
            return Ok(());
        }
        let mut load = None;
        if let Some(column) = self.columns.load
            && let Some(cell) = cells.get(column).filter(|cell| !cell.is_empty())
        {
            let refuse = || {
                Fault::in_cell(offset, column, format!("{} is not a finite number", quoted(cell)))
            };
            load =
                Some(parse_number(cell, self.mark).filter(|it| it.is_finite()).ok_or_else(refuse)?);
        }
        self.nodes.push(node);
        self.parents.push(parent);
        self.loads.push(load);
        let backup =
            self.columns.backup.and_then(|column| cells.get(column)).filter(|it| !it.is_empty());
        backup.iter().for_each(|backup| self.backups.push(node, unguarded(backup)));
        let role = self.columns.role.and_then(|column| cells.get(column));
        self.forwards.push(role.is_some_and(|role| role.eq_ignore_ascii_case("forwarder")));
        Ok(())
    }

    fn append(&mut self, later: Self) {
        self.nodes.append(&later.nodes);
        self.parents.append(&later.parents);
        self.loads.extend(later.loads);
        self.forwards.extend(later.forwards);
        self.backups.0.append(&later.backups.0);
    }
}

impl NamedLinks {
    /// Every id with a weight that will do, and the root with the most children.
    pub(super) fn weights(&self) -> (BTreeMap<&str, f64>, Option<&str>) {
        let mut weights: BTreeMap<&str, f64> = self.nodes.iter().map(|id| (id, 1.0)).collect();
        let mut roots: BTreeMap<&str, usize> = BTreeMap::new();
        for parent in self.parents.iter().filter(|parent| !weights.contains_key(parent)) {
            *roots.entry(parent).or_default() += 1;
        }
        weights.extend(roots.keys().map(|&id| (id, 0.0)));
        (weights, roots.into_iter().max_by_key(|root| root.1).map(|root| root.0))
    }

    /// The links between known nodes. One without a load carries all that its node sends, which
    /// merges unless its role says otherwise, or it is on links and has no slot.
    pub(super) fn links(&self, names: &Names, findings: &mut Findings) -> Vec<TreeLink> {
        let (nodes, mut links) = (names.nodes, Vec::with_capacity(self.loads.len()));
        for (row, (node, parent)) in self.nodes.iter().zip(self.parents.iter()).enumerate() {
            if let (Some(node), Some(parent)) =
                (names.find(node, findings), names.find(parent, findings))
            {
                let must_forward = nodes.space.graph.is_some() && !nodes.has_slot(node.index());
                let load = self.loads[row].unwrap_or(match self.forwards[row] || must_forward {
                    true => forwarding::UNKNOWN,
                    false => nodes.sends(node.index()),
                });
                links.push(TreeLink::new(node, parent, load));
            }
        }
        forwarding::fill_in(nodes, &mut links);
        links
    }
}
