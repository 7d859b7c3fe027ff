//! Which column a title or a key means.

use tributary_model::query::{Column, DataType};
use tributary_model::spelling::nearest;
use tributary_model::wording::{listed, quoted};

/// A name without its spelling habits, and without NebulaStream's `stream$` and `:TYPE`.
pub(super) fn plain(title: &str) -> String {
    let is_type = |rest: &str| rest.split(':').next().and_then(DataType::from_name).is_some();
    let name = title.split_once(':').filter(|it| is_type(it.1.trim())).map_or(title, |it| it.0);
    let name = name.rsplit('$').next().unwrap_or(name).trim_start_matches('#');
    let signs = name.chars().filter(|&sign| !sign.is_whitespace() && !"_-".contains(sign));
    signs.flat_map(char::to_lowercase).collect()
}

/// A record that names some of a stream's columns.
pub(super) struct Header {
    /// How many it names.
    pub(super) named: usize,
    /// Each column's cell, or why it cannot serve.
    pub(super) positions: Result<Vec<usize>, String>,
}

impl Header {
    pub(super) fn of<'a>(titles: &[String], schema: impl Iterator<Item = &'a Column>) -> Self {
        let exact: Vec<_> = titles.iter().map(|it| it.to_lowercase()).collect();
        let loose: Vec<_> = titles.iter().map(|it| plain(it)).collect();
        let among = |titles: &[String], name: String| -> Vec<usize> {
            (0..titles.len()).filter(|&at| !name.is_empty() && titles[at] == name).collect()
        };
        let cells_of = |column: &'a Column| match among(&exact, column.name.to_lowercase()) {
            cells if cells.is_empty() => (&*column.name, among(&loose, plain(&column.name))),
            cells => (&*column.name, cells),
        };
        let found: Vec<_> = schema.map(cells_of).collect();
        let position = |(name, cells): &(&str, Vec<usize>)| match **cells {
            [only] => Ok(only),
            [] => Err(lacks(name, titles)),
            _ => Err(format!("the header has the column {} twice", quoted(name))),
        };
        let named = found.iter().filter(|it| !it.1.is_empty()).count();
        Self { named, positions: found.iter().map(position).collect() }
    }
}

fn lacks(name: &str, titles: &[String]) -> String {
    let titles = || titles.iter().map(String::as_str);
    let near = nearest(name, titles()).map(|it| format!(" (is it {}?)", quoted(it)));
    let (name, near, all) = (quoted(name), near.unwrap_or_default(), listed(titles()));
    format!(
        "the header has no column {name}{near}, only {all}; name the columns as the stream does"
    )
}
