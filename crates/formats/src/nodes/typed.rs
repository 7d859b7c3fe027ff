//! Reads a data frame's nodes straight from its columns, without making text of them first.

use tributary_model::{Ids, MAX_ID_BYTES};
use tributary_text::{Table, Title};

use super::read::{number_columns, other_columns};
use super::rows::NumberColumn;
use super::{NodeList, NodeTable, do_without_matrix, schema};
use crate::matrix::identify;
use crate::{Context, Field, Frame, ReadAs, Series};

/// The table that the frame's CSV would give. `top` is the start of that CSV, by which the columns are found.
///
/// Nothing if the frame is anything but a clean node table: the CSV reader then has the words for it.
pub(crate) fn read(frame: &Frame, top: String, mut context: Context) -> Option<NodeTable> {
    let Context { name, options, .. } = context;
    context.notes.extend(options.validate().and(do_without_matrix(name, options)).ok()?);
    let content = Some(identify(top, &context, true)).filter(|it| it.form == ReadAs::Nodes)?;
    let table = Table::new(name, content.text, &|cell| schema::is_known(cell, options)).ok()?;
    if !table.titles().eq(frame.columns.iter().map(|it| it.0.trim())) {
        return None;
    }
    let found = schema::find(&table, &mut context).ok()?;
    let series = |column: usize| &frame.columns[column].1;
    let ids = series(*found.get(&Field::Id)?).to_texts();
    let is_id = |id: &str| (1..=MAX_ID_BYTES).contains(&id.len());
    if !ids.iter().all(is_id) || Title::new(ids.get(ids.len().checked_sub(1)?)).is_total() {
        return None;
    }
    let mut list = NodeList { offsets: vec![0; ids.len()], ids, ..NodeList::default() };
    let rules = number_columns(&table, &found, &mut context);
    let is_scaled = rules.iter().any(|rule| rule.scale != 1.0);
    for rule in rules {
        list.numbers.insert(rule.field, numbers(series(rule.column), &rule)?);
    }
    let others = other_columns(&table, &found);
    list.unused = table.of_numbers(&others).into_iter().map(String::from).collect();
    for field in [Field::Site, Field::Tier] {
        // A list knows these two by their titles alone.
        let column = schema::text_column(&table, field, options).ok()?;
        if column != table.titles().position(|title| title == field.to_string()) {
            return None;
        }
    }
    let texts = |(column, title)| -> (String, Ids) { (title, series(column).to_texts()) };
    list.texts = others.into_iter().map(texts).collect();
    let mut table = list.into_table(context).ok()?;
    (table.parts.node_columns, table.parts.distances) = (true, is_scaled);
    Some(table)
}

fn numbers(series: &Series, rule: &NumberColumn) -> Option<Vec<f64>> {
    let Series::Numbers(numbers) = series else { return None };
    let value = |&number: &f64| match number.is_nan() {
        true => rule.absent.map(|_| number),
        false => rule.checked(number),
    };
    let mut values = Vec::with_capacity(numbers.len());
    numbers.iter().try_for_each(|number| value(number).map(|it| values.push(it)))?;
    Some(values)
}
