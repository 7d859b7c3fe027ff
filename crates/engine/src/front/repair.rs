//! Mends a solution after a batch of changes to the network.

use std::sync::Arc;

use tributary_formats::{ChangeFile, Matrix, NodeTable, write_changed_table, write_measurements};
use tributary_model::{Columns, Scenario, Topology, Tree};
use tributary_network::RepairError;
use tributary_trees::repair::Repair;

use super::solution::ChangedCells;
use super::{PlacedTree, Solution};
use crate::placement::JudgedTree;
use crate::queries::{Moves, Workload};
use crate::{LiveTree, PlaceOptions, Placement, place_from, read_topology};

/// A node table and its measured pairs, as CSV.
type Tables = [Vec<u8>; 2];

/// What a repair moved.
#[derive(Debug)]
pub enum Moved {
    /// The nodes of a tree.
    Nodes(Repair),
    /// The operators of a plan.
    Operators(Moves),
}

/// The result of a repair.
#[derive(Debug)]
pub struct Repaired {
    /// The solution on the changed network.
    pub solution: Solution,
    /// How it differs from the one before.
    pub moved: Moved,
    /// If a tree's measurements changed: the node table and the pairs that its topology was read from.
    pub tables: Option<Tables>,
}

impl Solution {
    /// Applies a batch of changes to a valid solution, and moves only what they touch.
    pub fn repair(
        &self,
        batch: &ChangeFile,
        options: &PlaceOptions,
    ) -> Result<Repaired, RepairError> {
        match self {
            Self::Tree(tree) => tree.repair(batch, options),
            Self::Plan(plan) => {
                let (plan, moves) = plan.repair(&batch.changes, options)?;
                Ok(Repaired {
                    solution: Self::Plan(plan),
                    moved: Moved::Operators(moves),
                    tables: None,
                })
            }
        }
    }
}

impl PlacedTree {
    fn repair(&self, batch: &ChangeFile, options: &PlaceOptions) -> Result<Repaired, RepairError> {
        let (table, old) =
            (self.workload.file.table(), (self.workload.topology(), &self.judged.tree));
        let is_measured_anew =
            Columns::of(old.0).space.measured.is_some() && batch.has_measurements();
        let first_options =
            if is_measured_anew { &options.clone().max_moves(usize::MAX) } else { options };
        let mut live = LiveTree::new(old.0.clone(), old.1, first_options)?;
        let mut repair = live.apply(&batch.changes)?;
        let ((mut topology, mut tree), mut tables, mut warnings) =
            (live.export(), None, Vec::new());
        drop(live);
        // New measurements are screened, and change the estimates, whenever the written files are
        // read. So the old tree is carried over to exactly what those files say.
        if is_measured_anew {
            let unsuitable =
                |error: Box<dyn std::error::Error>| RepairError::Unsuitable(error.to_string());
            let (changed, files) = read_back(table, &topology, batch).map_err(unsuitable)?;
            let new = changed.warnings().iter().filter(|it| !table.warnings().contains(it));
            warnings.extend(new.map(|warning| format!("after the changes: {warning}")));
            let sink =
                changed.find(topology.id(tree.sink())).map_err(|it| unsuitable(it.into()))?;
            let (placement, carried) = place_from(changed.topology(), sink, old, options)?;
            (tree, repair) = (placement.judged.tree, carried);
            (topology, tables) = (changed.into_topology(), Some(files));
        }
        let warnings = [warnings, repair.warnings.clone()].concat();
        let solution = self.changed_to((topology, tree), &batch.cells, warnings, options)?;
        Ok(Repaired { solution, moved: Moved::Nodes(repair), tables })
    }

    /// Judges a tree on a later state of the network. `cells` are the table's cells that the changes have set.
    pub fn changed_to(
        &self,
        (topology, tree): (Topology, Tree),
        cells: &ChangedCells,
        warnings: Vec<String>,
        options: &PlaceOptions,
    ) -> Result<Solution, RepairError> {
        let reading = self.workload.file.table().options().clone();
        let judged = Placement::new(&topology, tree, options)?.read_with(reading).judged;
        let judged = JudgedTree { warnings, ..judged };
        let (tiers, streams, sinks, tables) = Default::default();
        let scenario = Arc::new(Scenario { topology, tiers, streams, sinks, tables });
        let workload = Workload::on(self.workload.file.clone(), Some(scenario));
        let mut all = self.cells.clone().unwrap_or_default();
        cells.iter().for_each(|(id, row)| all.entry(id.clone()).or_default().extend(row.clone()));
        Ok(Solution::Tree(Self { workload, judged, cells: Some(all) }))
    }
}

/// Writes a changed topology's nodes and measurements, and reads them again.
fn read_back(
    table: &NodeTable,
    topology: &Topology,
    batch: &ChangeFile,
) -> Result<(NodeTable, Tables), Box<dyn std::error::Error>> {
    let (mut nodes, mut pairs) = (Vec::new(), Vec::new());
    write_changed_table(table, topology, &batch.cells, &mut nodes)?;
    write_measurements(topology, &mut pairs)?;
    let rtt = Matrix::parse("the changed measurements", pairs.clone(), table.options())?;
    Ok((
        read_topology("the changed nodes", nodes.clone(), Some(rtt), table.options())?,
        [nodes, pairs],
    ))
}
