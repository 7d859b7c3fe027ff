//! Tables whose columns have types, as data frames and Parquet hold them.

mod csv;
mod graphml;
mod parquet;

use std::fmt::Write;
use std::io;

use tributary_model::{Ids, Scenario};
use tributary_text::{Cells, DecimalMark, Records, push_number, unguarded};

pub(crate) use self::csv::Csv;
pub use self::graphml::write_graphml;
use crate::{Field, TableOptions, write_link_table, write_node_table};

/// The columns of Tributary's own tables that hold names, however much these look like numbers.
const NAMES: [&str; 9] =
    ["id", "node", "parent", "backup", "from", "to", "sends_to", "site", "tier"];

/// Beside latencies and a node's fields, those whose figures may end in zeros. In any other, `1.10` may be a version.
const FIGURES: [&str; 5] = ["load", "received", "utilisation", "rate", "bytes_per_s"];

/// Named columns of one length.
#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// Each with its title.
    pub columns: Vec<(String, Series)>,
}

/// One column's values.
#[derive(Clone, Debug)]
pub enum Series {
    /// NaN stands for no value.
    Numbers(Vec<f64>),
    /// An empty text stands for no value.
    Texts(Ids),
}

impl Series {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Texts(texts) => texts.len(),
        }
    }

    /// Its values as a table would show them.
    pub(crate) fn to_texts(&self) -> Ids {
        let numbers = match self {
            Self::Texts(texts) => return texts.clone(),
            Self::Numbers(numbers) => numbers,
        };
        let (mut texts, mut text) = (Ids::default(), String::new());
        for &number in numbers {
            text.clear();
            push_figure(&mut text, number);
            texts.push(&text);
        }
        texts
    }

    /// Numbers, if all texts are spelt just as those would be. So `007` stays what it is, as do names.
    pub fn typed(title: &str, texts: Ids) -> Self {
        if NAMES.contains(&title.trim_start_matches("parent_")) {
            return Self::Texts(texts);
        }
        let name = title.trim_start_matches("parent_");
        let is_figure =
            name.ends_with("_ms") || FIGURES.contains(&name) || Field::named(name).is_some();
        let mut spelt = String::new();
        let number = |text: &str| {
            let number = if text.is_empty() { f64::NAN } else { text.parse().ok()? };
            spelt.clear();
            push_figure(&mut spelt, number);
            let has_padding = is_figure
                && text.contains('.')
                && text.trim_end_matches('0').trim_end_matches('.') == spelt;
            (spelt == text || has_padding).then_some(number)
        };
        let numbers = texts.iter().map(number).collect::<Option<_>>();
        numbers.map_or(Self::Texts(texts), Self::Numbers)
    }
}

/// NaN is an empty cell.
fn push_figure(out: &mut String, number: f64) {
    match number.is_infinite() {
        true => _ = write!(out, "{number}"),
        false => push_number(out, number),
    }
}

impl Frame {
    /// The table that one of Tributary's CSV writers gives.
    pub fn written_by(
        write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
    ) -> io::Result<Self> {
        let mut bytes = Vec::new();
        write(&mut bytes)?;
        let text = String::from_utf8(bytes).map_err(io::Error::other)?;
        let (mut records, mut cells) = (Records::new(&text, 0..text.len(), b','), Cells::new());
        let mut next = |cells: &mut _| {
            records.next_row(cells).map_err(|it| io::Error::other(it.problem.to_string()))
        };
        next(&mut cells)?;
        let titles: Vec<String> = cells.iter().map(|cell| unguarded(cell).to_owned()).collect();
        let mut columns = vec![Ids::default(); titles.len()];
        while next(&mut cells)?.is_some() {
            columns.iter_mut().zip(&cells).for_each(|(texts, cell)| texts.push(unguarded(cell)));
        }
        let typed = |(title, texts): (String, Ids)| {
            let series = Series::typed(&title, texts);
            (title, series)
        };
        Ok(Self { columns: titles.into_iter().zip(columns).map(typed).collect() })
    }

    /// How many rows it has.
    pub fn row_count(&self) -> usize {
        self.columns.first().map_or(0, |column| column.1.len())
    }

    /// Its header and at most so many rows, as CSV that is to be read with these options.
    pub fn to_csv(&self, rows: usize, options: &TableOptions) -> String {
        let mut csv = Csv::new(options.decimal.unwrap_or(DecimalMark::Point));
        csv.header(&Vec::from_iter(self.columns.iter().map(|it| &*it.0)));
        for row in 0..rows.min(self.row_count()) {
            for (_, series) in &self.columns {
                match series {
                    Series::Numbers(numbers) => csv.number(numbers[row]),
                    Series::Texts(texts) => csv.text(texts.get(row)),
                }
            }
            csv.end_row();
        }
        csv.finish()
    }
}

/// A network's node table and its link table, which has no columns if there are no links.
pub fn network_frames(Scenario { topology, tiers, .. }: &Scenario) -> io::Result<[Frame; 2]> {
    let links = topology.links().map(|_| Frame::written_by(|out| write_link_table(out, topology)));
    let nodes = Frame::written_by(|out| write_node_table(out, topology, tiers))?;
    Ok([nodes, links.transpose()?.unwrap_or_default()])
}
