//! The first table of a Markdown page.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use tributary_model::{Message, message};
use tributary_text::{Fault, line_at};

use crate::frame::Csv;

/// The parser holds the whole page, at many times its size.
const MAX_BYTES: usize = 64 << 20;

/// Whether a line near the top is like `|---|:--:|`.
pub(super) fn is_in(text: &str) -> bool {
    let is_rule = |line: &str| {
        line.contains('|') && line.contains('-') && line.chars().all(|it| "|-: \t".contains(it))
    };
    text[..text.floor_char_boundary(256 << 10)].split(['\n', '\r']).any(is_rule)
}

/// Any other tag is a part of the text, as in `gw<eu>` or `<NA>`.
fn is_formatting(tag: &str) -> bool {
    const NAMES: [&str; 11] =
        ["!--", "a", "b", "code", "em", "i", "small", "span", "strong", "sup", "u"];
    let name = tag.trim_start_matches(['<', '/']).split([' ', '>']).next();
    name.is_some_and(|it| NAMES.contains(&it))
}

/// Each row stays on its line. Nothing if the text has no table after all.
pub(super) fn read(
    text: &str,
    mut csv: Csv,
    notes: &mut Vec<Message>,
) -> Result<Option<String>, Fault> {
    if text.len() > MAX_BYTES {
        let problem =
            format!("a Markdown page has at most {} MiB; save it as CSV", MAX_BYTES >> 20);
        return Err(Fault::in_row(0, problem));
    }
    let mut events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter();
    let is_table = |event: &Event| matches!(event, Event::Start(Tag::Table(_)));
    let Some((_, table)) = events.find(|it| is_table(&it.0)) else { return Ok(None) };
    let is_in_csv_cell = text[..table.start].matches('"').count() % 2 == 1
        && text.lines().next().is_some_and(|header| header.contains([',', ';', '\t']));
    if is_in_csv_cell {
        return Ok(None);
    }
    (1..line_at(text, table.start)).for_each(|_| csv.end_row());
    let (mut cell, mut cell_end) = (String::new(), 0);
    for (event, range) in events.by_ref() {
        match event {
            Event::Text(part) | Event::Code(part) => cell += &part,
            Event::InlineHtml(tag) if tag.starts_with("<br") => cell.push(' '),
            Event::InlineHtml(tag) if !is_formatting(&tag) => cell += &tag,
            Event::End(TagEnd::TableCell) => {
                csv.text(std::mem::take(&mut cell).trim());
                cell_end = range.end;
            }
            Event::End(TagEnd::TableHead) => (0..2).for_each(|_| csv.end_row()),
            Event::End(TagEnd::TableRow) => {
                // The parser drops the cells that the header has no column for.
                let rest = text.get(cell_end..range.end).unwrap_or_default();
                if rest.contains(|it: char| it != '|' && !it.is_whitespace()) {
                    let problem =
                        "this row has more cells than the header; write a | in a cell as \\|";
                    return Err(Fault::in_row(range.start, problem));
                }
                csv.end_row();
            }
            Event::End(TagEnd::Table) => break,
            _ => {}
        }
    }
    let tables = 1 + events.filter(|it| is_table(&it.0)).count();
    notes.extend((tables > 1).then(|| message!("read the first of {tables} Markdown tables")));
    Ok(Some(csv.finish()))
}
