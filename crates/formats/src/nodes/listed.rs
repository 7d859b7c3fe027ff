//! Makes a node table of the nodes that a document, a graph or a data frame lists.

use std::collections::BTreeMap;

use tributary_model::wording::{count, counted, quoted};
use tributary_model::{Columns, Ids, Setting, TopologyError, message};
use tributary_text::Fault;

use super::read::{fill_numbers, wrap_around_globe};
use super::rows::{NumberColumn, Values};
use super::{Column, NodeTable, labels};
use crate::{Context, Field};

/// What a file says of its nodes, column by column.
#[derive(Default)]
pub(crate) struct NodeList {
    pub(crate) ids: Ids,
    /// Where each node stands in its file.
    pub(crate) offsets: Vec<usize>,
    /// Each within its field's range, or NaN where a node has none. Axes leave no gap.
    pub(crate) numbers: BTreeMap<Field, Vec<f64>>,
    /// A title, and each node's text.
    pub(crate) texts: Vec<(String, Ids)>,
    /// How many of `texts`, from the first, are other names of the nodes.
    pub(crate) aliases: usize,
    /// The names of what the nodes have in numbers, and no field took.
    pub(crate) unused: Vec<String>,
}

impl NodeList {
    pub(crate) fn into_table(mut self, mut context: Context) -> Result<NodeTable, Fault> {
        let Context { name, options, .. } = context;
        self.numbers.retain(|field, numbers| {
            numbers.iter().any(|it| !it.is_nan()) && !(options.measured && field.is_position())
        });
        let (node_count, first) = (self.ids.len(), self.texts.len());
        let (mut columns, mut rules, mut values) =
            (vec![Column::of(Field::Id, first)], vec![], vec![]);
        for (field, mut numbers) in self.numbers {
            let rule = NumberColumn::new(field, first + columns.len(), options);
            let gaps: Vec<usize> = (0..node_count).filter(|&it| numbers[it].is_nan()).collect();
            gaps.iter().for_each(|&node| numbers[node] = rule.absent.unwrap_or_default());
            columns.push(Column { gaps, ..Column::of(field, rule.column) });
            rules.push(rule);
            values.push(Values { numbers, gaps: Vec::new() });
        }
        let has = |field| rules.iter().any(|rule| rule.field == field);
        context.notes.extend(options.notes_on_defaults(has, &self.unused));
        for (field, setting, given) in [
            (Field::Capacity, Setting::Capacity, options.capacity),
            (Field::Weight, Setting::Weight, options.weight),
        ] {
            let is_idle = given.is_some()
                && columns.iter().any(|it| it.field == Some(field) && it.gaps.is_empty());
            context.notes.extend(
                is_idle.then(|| message!("{} has no effect: every node has its {field}", setting)),
            );
        }
        for (column, rule) in columns[1..].iter().zip(&rules).filter(|it| !it.0.gaps.is_empty()) {
            let (field, lacking, all) =
                (rule.field, count(column.gaps.len()), counted(node_count, "node"));
            let taken = match field {
                Field::Capacity if options.capacity.is_none() => "unlimited",
                Field::Weight if options.weight.is_none() => "1",
                Field::Slots => "unlimited",
                _ => continue,
            };
            context.notes.push(message!(
                "the {field} is missing for {lacking} of {all}: took it as {taken}"
            ));
        }
        let mut nodes = Columns { ids: self.ids, ..Columns::default() };
        fill_numbers(&mut nodes, &rules, values, node_count, options);
        if has(Field::Lat) {
            wrap_around_globe(&mut nodes.space, &mut context);
        } else if nodes.space.axes.is_empty() {
            nodes.space.axes = vec![vec![0.0; node_count]];
        }
        let (titles, texts): (Vec<String>, Vec<Ids>) = self.texts.into_iter().unzip();
        let texts = texts.into();
        nodes.labels.0 = titles
            .iter()
            .enumerate()
            .map(|(at, title)| labels::of_list(&texts, at, title))
            .collect();
        let topology = nodes.into_topology().map_err(|error| explain(error, &self.offsets))?;
        let [site, tier] = ["site", "tier"].map(|it| titles.iter().position(|title| title == it));
        columns.extend(titles.into_iter().zip(0..).map(|(title, at)| Column::other(title, at)));
        let (bare, notes) = (NodeTable::bare(name, topology, options.clone()), context.notes);
        Ok(NodeTable { notes, columns, site, tier, texts, aliases: self.aliases, ..bare })
    }
}

fn explain(error: TopologyError, offsets: &[usize]) -> Fault {
    match error {
        TopologyError::DuplicateId { id, first, second, .. } => {
            let (id, number) = (quoted(&id), first.index() + 1);
            let problem = format!("duplicate id {id}: node number {number} has it too");
            Fault::in_row(offsets[second.index()], problem)
        }
        TopologyError::Value { node, problem, .. } => Fault::in_row(offsets[node.index()], problem),
        other => Fault::in_row(0, other.to_string()),
    }
}
