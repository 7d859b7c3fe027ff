//! A tree as it was read from a file, before its ids are looked up in a topology.

use std::cell::RefCell;
use std::collections::HashSet;

use tributary_model::spelling::suggestion;
use tributary_model::wording::quoted;
use tributary_model::{
    Columns, Findings, IdLookup, Ids, Limits, Node, NodeId, Report, Topology, Tree, ViolationKind,
};
use tributary_text::{ReadError, in_file, is_json_list, read_error};

use super::operators::Operators;
use super::tree_reader::{self, NamedLinks};
use super::{PlanOptions, fingerprint, json_reader};
use crate::unpack::table_as_text;

/// A tree CSV or a plan JSON that is well-formed. Whether it is a good plan is the judge's to say.
#[derive(Clone, Debug)]
pub struct StoredTree {
    strategy: Option<String>,
    options: Option<PlanOptions>,
    fingerprint: Option<String>,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    Links(NamedLinks),
    Operators(Operators),
}

/// The id of each node that has a second parent, and after it that parent's.
#[derive(Clone, Debug, Default)]
pub(super) struct NamedBackups(pub(super) Ids);

impl NamedBackups {
    pub(super) fn push(&mut self, node: &str, backup: &str) {
        [node, backup].into_iter().for_each(|id| self.0.push(id));
    }
}

impl StoredTree {
    /// Reads either format, told by its content. `name` stands for the file in messages.
    pub fn parse(name: &str, bytes: Vec<u8>) -> Result<Self, ReadError> {
        let text = table_as_text(name, bytes)?;
        let start = text.trim_start();
        if start.starts_with('<') || start.starts_with("digraph ") {
            return Err(in_file(
                name,
                "this is a picture or a graph; a plan is read from its JSON, and a tree also from its table",
            ));
        }
        // JSON has no comments, but its parser is the one to say so.
        if is_json_list(start) || ["{", "//", "/*"].iter().any(|it| start.starts_with(it)) {
            let plan = json_reader::parse(name, &text)?;
            let content = Content::Operators(plan.operators);
            let (strategy, options, fingerprint) = (plan.strategy, plan.options, plan.fingerprint);
            return Ok(Self { strategy, options, fingerprint, content });
        }
        let content = Content::Links(tree_reader::parse(name, text)?);
        Ok(Self { strategy: None, options: None, fingerprint: None, content })
    }

    /// What the plan was made with, if the file says.
    pub fn options(&self) -> Option<&PlanOptions> {
        self.options.as_ref()
    }

    /// The strategy that made the plan, if the file says.
    pub fn strategy(&self) -> Option<&str> {
        self.strategy.as_deref()
    }

    /// Whether the file says that it was made for just this network and these limits.
    pub fn was_made_for(&self, topology: &Topology, limits: &Limits) -> bool {
        let current = || fingerprint::of(Columns::of(topology), limits);
        self.fingerprint.as_ref().is_some_and(|stored| *stored == current())
    }

    /// The tree on a stand-in for its lost topology, which has the ids and no limits.
    /// `sink` is taken if the plan is empty.
    pub fn outline(&self, sink: &str) -> Result<(Topology, Tree), String> {
        let (mut weights, root) = match &self.content {
            Content::Links(links) => links.weights(),
            Content::Operators(operators) => operators.weights(),
        };
        self.backups().0.iter().for_each(|id| _ = weights.entry(id).or_insert(0.0));
        let sink = root.unwrap_or(sink);
        let node = |(&id, &weight): (&&str, &f64)| Node::new(id).at([0.0]).weight(weight);
        let root = (!weights.contains_key(sink)).then(|| node((&sink, &0.0)));
        let topology = Topology::new(weights.iter().map(node).chain(root));
        let topology = topology.map_err(|error| error.to_string())?;
        let sink = topology.find(sink).unwrap_or(NodeId::new(0));
        let tree =
            self.resolve(&topology, sink).map_err(|report| report.violations()[0].to_string())?;
        Ok((topology, tree))
    }

    /// The tree that the file describes, or the reasons why it describes none in this topology.
    ///
    /// The tree still has to be judged. `sink` must be one of the topology's nodes.
    // A report is what the caller prints next, once, so boxing it would buy nothing.
    #[allow(clippy::result_large_err)]
    pub fn resolve(&self, topology: &Topology, sink: NodeId) -> Result<Tree, Report> {
        let (names, mut findings) = (Names::of(Columns::of(topology)), Findings::default());
        let links = match &self.content {
            Content::Links(links) => links.links(&names, &mut findings),
            Content::Operators(operators) => operators.links(&names, sink, &mut findings),
        };
        let ids = || self.backups().0.iter();
        let pairs = || ids().step_by(2).zip(ids().skip(1).step_by(2));
        // A table may have a column of that name for its own purposes.
        let names_nodes = pairs().any(|it| names.lookup.find(it.1).is_some());
        let backups = pairs()
            .filter(|_| names_nodes)
            .filter_map(|(node, backup)| {
                names.find(node, &mut findings).zip(names.find(backup, &mut findings))
            })
            .collect();
        findings.into_report().map_or_else(|| Ok(Tree::new(sink, links).with_backups(backups)), Err)
    }

    fn backups(&self) -> &NamedBackups {
        match &self.content {
            Content::Links(links) => &links.backups,
            Content::Operators(operators) => &operators.backups,
        }
    }

    /// Whether any node has a second parent.
    pub fn has_backups(&self) -> bool {
        !self.backups().0.is_empty()
    }
}

/// Reads a tree on a topology from a tree CSV or a plan JSON. It still has to be judged.
///
/// `name` stands for the file in messages.
pub fn read_tree(
    name: &str,
    bytes: Vec<u8>,
    topology: &Topology,
    sink: NodeId,
) -> Result<Tree, ReadError> {
    if sink.index() >= topology.node_count() {
        return Err(read_error("the sink is not a node of this topology"));
    }
    let tree = StoredTree::parse(name, bytes)?.resolve(topology, sink);
    tree.map_err(|report| in_file(name, report.violations()[0].to_string()))
}

/// Finds the nodes that a file names.
pub(crate) struct Names<'a> {
    pub(super) nodes: &'a Columns,
    lookup: IdLookup<'a>,
    /// Each is reported once, however often the file names it.
    unknown: RefCell<HashSet<String>>,
}

impl<'a> Names<'a> {
    pub(crate) fn of(nodes: &'a Columns) -> Self {
        Self { nodes, lookup: nodes.ids.lookup(), unknown: RefCell::default() }
    }

    pub(crate) fn find(&self, id: &str, findings: &mut Findings) -> Option<NodeId> {
        let node = self.lookup.find(id);
        if node.is_none() && self.unknown.borrow_mut().insert(id.to_owned()) {
            findings.add(ViolationKind::UnknownNode, || {
                // Each suggestion reads every id, which is not worth seconds in a large network.
                let ids = self.nodes.ids.iter().take_while(|_| self.nodes.ids.len() <= 100_000);
                format!("the topology has no node {}{}", quoted(id), suggestion(id, ids))
            });
        }
        node
    }
}
