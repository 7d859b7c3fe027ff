//! Finds nodes by their ids, or by the other names that their file gives them.

use std::collections::HashMap;

use tributary_model::spelling::suggestion;
use tributary_model::wording::{listed, quoted};
use tributary_model::{Columns, IdLookup, Ids, NodeId, Setting, message};
use tributary_text::{ReadError, in_file};

use super::NodeTable;
use crate::lookalikes::differ_in_encoding;

/// Every name of a table's nodes.
pub(crate) struct Names<'a> {
    file: &'a str,
    ids: &'a Ids,
    lookup: IdLookup<'a>,
    aliases: HashMap<&'a str, Vec<NodeId>>,
}

impl NodeTable {
    pub(crate) fn names(&self) -> Names<'_> {
        let mut aliases = HashMap::<_, Vec<_>>::new();
        for column in &self.texts[..self.aliases] {
            for (name, node) in column.iter().zip(self.topology().nodes()) {
                let nodes = aliases.entry(name).or_default();
                nodes.extend((nodes.last() != Some(&node)).then_some(node));
            }
        }
        aliases.remove("");
        let ids = &Columns::of(self.topology()).ids;
        Names { file: &self.name, ids, lookup: ids.lookup(), aliases }
    }
}

impl Names<'_> {
    /// The only node of this name, or why there is none.
    #[inline]
    pub(crate) fn find(&self, name: &str) -> Result<NodeId, String> {
        self.lookup.find(name).map_or_else(|| self.by_alias(name), Ok)
    }

    #[cold]
    fn by_alias(&self, name: &str) -> Result<NodeId, String> {
        let shown = quoted(name);
        match self.aliases.get(name).map(Vec::as_slice) {
            Some(&[node]) => Ok(node),
            Some(nodes) => {
                let ids = listed(nodes.iter().map(|node| self.ids.get(node.index())));
                Err(format!("several nodes are called {shown}, and go by {ids}"))
            }
            None if self.ids.iter().any(|id| differ_in_encoding(id, name)) => Err(format!(
                "there is no node {shown}, but one that looks the same with its accents encoded \
                 in another way; copy the id from there"
            )),
            None => Err(format!("there is no node {shown}{}", suggestion(name, self.ids.iter()))),
        }
    }

    /// As [`find`](Self::find), with the remedy for a sink.
    pub(super) fn sink(&self, name: &str) -> Result<NodeId, ReadError> {
        self.find(name).map_err(|problem| {
            let ids = listed(self.ids.iter());
            let problem =
                message!("{problem}; name the sink with {} ID; the ids are {ids}", Setting::Sink);
            in_file(self.file, problem)
        })
    }
}
