//! What nodes and the traffic between sites cost, by the node table's columns.

use crate::wording::quoted;
use crate::{Cells, Columns};

const PER_NODE: &str = "price";
const PER_GB: &str = "price_per_gb";
/// The GB in a month of 30 days, at one byte a second.
const GB_PER_BYTE_PER_S: f64 = 30.0 * 86_400.0 / 1e9;

/// Prices for a month, in any one currency.
pub struct Tariff<'a> {
    per_node: Option<Prices<'a>>,
    per_gb: Option<Prices<'a>>,
    sites: Option<&'a Cells>,
}

/// A column, and the number that each of its texts stands for.
struct Prices<'a>(&'a Cells, Vec<f64>);

impl<'a> Prices<'a> {
    fn of(nodes: &'a Columns, title: &str) -> Result<Option<Self>, String> {
        let Ok(cells) = nodes.labels.named(title) else { return Ok(None) };
        let number = |(at, text): (usize, &String)| {
            let number = if text.is_empty() { Some(0.0) } else { text.parse().ok() };
            number.filter(|it| (0.0..=1e15).contains(it)).ok_or_else(|| {
                let form = "write a number from 0 to 1e15, with a decimal point and no currency";
                let node = cells.of_node.iter().position(|&it| it as usize == at);
                let owner = node.map(|it| format!(" of {}", quoted(nodes.ids.get(it))));
                format!(
                    "the {title} {}{} is no price; {form}",
                    quoted(text),
                    owner.unwrap_or_default()
                )
            })
        };
        Ok(Some(Self(
            cells,
            cells.texts().iter().enumerate().map(number).collect::<Result<_, _>>()?,
        )))
    }

    #[inline]
    fn at(&self, node: usize) -> f64 {
        self.1[self.0.of_node[node] as usize]
    }
}

impl<'a> Tariff<'a> {
    /// The error says why the nodes have no prices.
    pub fn of(nodes: &'a Columns) -> Result<Self, String> {
        match (Prices::of(nodes, PER_NODE)?, Prices::of(nodes, PER_GB)?) {
            (None, None) => Err(format!(
                "a cost needs prices: give the nodes a column {PER_NODE}, for a month of aggregating, or {PER_GB}, for what they send to another site"
            )),
            (per_node, per_gb) => Ok(Self { per_node, per_gb, sites: nodes.labels.sites() }),
        }
    }

    /// Why a column of prices gives no cost, if the nodes have one.
    pub fn fault(nodes: &Columns) -> Option<String> {
        [PER_NODE, PER_GB].into_iter().find_map(|title| Prices::of(nodes, title).err())
    }

    /// Whether traffic costs anything.
    pub fn prices_traffic(&self) -> bool {
        self.per_gb.is_some()
    }

    /// What it costs that a node works for others.
    #[inline]
    pub fn node(&self, node: usize) -> f64 {
        self.per_node.as_ref().map_or(0.0, |prices| prices.at(node))
    }

    /// What a stream costs on a link. Without a column of sites, each node is a site.
    #[inline]
    pub fn link(&self, from: usize, to: usize, bytes_per_s: f64) -> f64 {
        let prices =
            self.per_gb.as_ref().filter(|_| self.sites.is_none_or(|it| it.differ(from, to)));
        prices.map_or(0.0, |prices| prices.at(from) * bytes_per_s * GB_PER_BYTE_PER_S)
    }
}
