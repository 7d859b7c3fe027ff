//! Turns a table's `tier` column into tiers.

use std::collections::HashMap;

use rayon::prelude::*;
use tributary_model::{Ids, NodeId, Prices, Tier, Tiers};
use tributary_text::{ReadError, in_file};

use super::NodeTable;

const MAX_TIERS: usize = 10_000;

impl NodeTable {
    /// Each node's tier. The kinds are those of `known`, and then the others as they appear.
    pub(crate) fn tiers(&self, known: Vec<Tier>) -> Result<Tiers, ReadError> {
        const NODES_PER_TASK: usize = 1 << 14;
        let mut tiers = Tiers { kinds: known, of_node: Vec::new() };
        let Some(column) = self.tier else { return Ok(tiers) };
        let nodes = (0..self.topology().node_count() as u32).into_par_iter();
        let names = nodes.fold_chunks(NODES_PER_TASK, Ids::default, |mut names, node| {
            names.push(self.text(NodeId::new(node), column).trim());
            names
        });
        let names: Vec<Ids> = names.collect();
        let known = tiers.kinds.iter().map(|tier| tier.name.to_ascii_lowercase());
        let mut numbers: HashMap<String, u16> = known.zip(0..Tiers::NONE).collect();
        numbers.insert(String::new(), Tiers::NONE);
        let mut last = ("", Tiers::NONE);
        for name in names.iter().flat_map(Ids::iter) {
            if name != last.0 {
                let number = numbers.entry(name.to_ascii_lowercase()).or_insert_with(|| {
                    tiers.kinds.push(Tier { name: name.to_owned(), prices: Prices::usual(name) });
                    tiers.kinds.len() as u16 - 1
                });
                last = (name, *number);
            }
            if tiers.kinds.len() > MAX_TIERS {
                let problem = format!("there are at most {MAX_TIERS} tiers");
                return Err(in_file(&self.name, problem));
            }
            tiers.of_node.push(last.1);
        }
        if tiers.of_node.iter().all(|&tier| tier == Tiers::NONE) {
            tiers.of_node = Vec::new();
        }
        Ok(tiers)
    }
}
