//! Gives a topology its table's columns of text, each to be read when a rule or a figure asks for it.

use std::sync::Arc;

use tributary_model::{Cells, Ids, Label};
use tributary_text::{Table, unguarded};

/// The column at a position. `source` has the table, and where each row starts.
pub(super) fn of_table(
    source: &Arc<(Table, Vec<usize>)>,
    (position, title): &(usize, String),
    is_site: bool,
) -> Label {
    let (source, position) = (source.clone(), *position);
    Label::new(title.clone(), is_site, move || {
        let (table, offsets) = &*source;
        let (mut cells, mut row) = (Cells::default(), Vec::new());
        for &offset in offsets {
            row.clear();
            // The row was read once before, so it cannot fail now.
            let _ = table.rows_from(offset).next_row(&mut row);
            cells.push(row.get(position).map_or("", |cell| unguarded(cell)));
        }
        cells
    })
}

/// One of the columns of nodes that a file lists.
pub(super) fn of_list(texts: &Arc<[Ids]>, position: usize, title: &str) -> Label {
    let texts = texts.clone();
    Label::new(title.to_owned(), title == "site", move || {
        let mut cells = Cells::default();
        texts[position].iter().for_each(|text| cells.push(text));
        cells
    })
}
