//! GraphML, as the Internet Topology Zoo and graph libraries write it.

mod elements;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use tributary_model::spelling::suggestion;
use tributary_model::wording::{counted, listed, quoted};
use tributary_model::{Edge, Ids, MAX_ID_BYTES, MAX_LATENCY_MS, Message, message};
use tributary_text::{DecimalMark, Fault, ReadError, Title, in_file, parse_number};

use self::elements::{Datum, Element, Elements, Key};
use crate::links::{Links, mbps_per_unit, push_link};
use crate::matrix::pair_rank;
use crate::nodes::NodeList;
use crate::scenario::FileNetwork;
use crate::{Context, Field, Unit};

pub(crate) fn read(text: &str, mut context: Context) -> Result<FileNetwork, ReadError> {
    let name = context.name;
    let locate = |fault: Fault| fault.locate_sign(name, text);
    let file = elements::read(text).map_err(locate)?;
    if file.nodes.is_empty() {
        return Err(in_file(name, "the graph has no nodes"));
    }
    let links = links(&file).map_err(locate)?;
    let list = nodes(&file, &mut context.notes).map_err(locate)?;
    let mut table = list.into_table(context).map_err(locate)?;
    let placed = table.placed();
    let unplaced = table.topology().nodes().filter(|node| !placed[node.index()]);
    let unplaced: Vec<&str> = unplaced.map(|node| table.topology().id(node)).collect();
    if (1..placed.len()).contains(&unplaced.len()) {
        let (nodes, ids) = (counted(unplaced.len(), "node"), listed(unplaced));
        table.notes.push(message!("there is no position for {nodes}: {ids}"));
    }
    if file.hyperedges > 0 {
        table.warnings.push(message!("left out {}", counted(file.hyperedges, "hyperedge")));
    }
    Ok(FileNetwork::new(table, Some(links)))
}

/// One of the file's keys, with its position.
#[derive(Clone, Copy)]
struct Attribute<'a>(usize, &'a Key);

impl<'a> Attribute<'a> {
    /// The key whose name has the lowest rank, among those for the `tag` "node" or "edge".
    fn find(file: &'a Elements, tag: &str, rank: impl Fn(&str) -> Option<usize>) -> Option<Self> {
        let keys = file.keys.iter().enumerate().filter(|it| [tag, "all"].contains(&&*it.1.domain));
        let best = keys.filter_map(|(at, key)| Some((rank(&key.name)?, at))).min()?;
        Some(Self(best.1, &file.keys[best.1]))
    }

    fn of(self, element: &'a Element) -> Option<&'a Datum> {
        element.data.iter().find(|datum| datum.key == self.0).or(self.1.default.as_ref())
    }

    /// NaN if the element has none. Some files spell that as `None` or `NaN`.
    fn number(self, item: &Element, scale: f64, range: RangeInclusive<f64>) -> Result<f64, Fault> {
        let is_given = |it: &&Datum| !["none", "nan"].contains(&&*it.text.to_lowercase());
        let Some(datum) = self.of(item).filter(is_given) else { return Ok(f64::NAN) };
        let number = parse_number(&datum.text, DecimalMark::Point).map(|it| it * scale + 0.0);
        number.filter(|it| range.contains(it)).ok_or_else(|| {
            let problem = format!("{} cannot be {}", quoted(&self.1.name), quoted(&datum.text));
            Fault::in_row(datum.offset, problem)
        })
    }
}

fn nodes(file: &Elements, notes: &mut Vec<Message>) -> Result<NodeList, Fault> {
    let texts = |names: &[&str]| {
        let rank = |name: &str| names.iter().position(|it| it.eq_ignore_ascii_case(name));
        let (attribute, mut texts) = (Attribute::find(file, "node", rank)?, Ids::default());
        file.nodes.iter().for_each(|node| texts.push(attribute.of(node).map_or("", |it| &it.text)));
        Some((names[0].to_owned(), texts))
    };
    let (mut own_ids, labels) = (Ids::default(), texts(&["label", "name"]));
    file.nodes.iter().for_each(|node| own_ids.push(&node.names[0]));
    let mut list = NodeList {
        ids: labels.as_ref().map_or_else(|| own_ids.clone(), |it| ids(&own_ids, &it.1, notes)),
        offsets: file.nodes.iter().map(|node| node.offset).collect(),
        aliases: 1 + usize::from(labels.is_some()),
        ..NodeList::default()
    };
    list.texts.push(("graphml_id".to_owned(), own_ids));
    list.texts.extend([labels, texts(&["tier"]), texts(&["site"])].into_iter().flatten());
    for field in [Field::Lat, Field::Lon, Field::Capacity, Field::Weight, Field::Slots] {
        let rank = |name: &str| {
            Field::named(&Title::new(name).key).filter(|it| it.0 == field).map(|it| it.1)
        };
        let attribute = Attribute::find(file, "node", rank);
        let number =
            |node| attribute.map_or(Ok(f64::NAN), |it| it.number(node, 1.0, field.range()));
        list.numbers.insert(field, file.nodes.iter().map(number).collect::<Result<_, _>>()?);
    }
    // Half a position is none.
    let is_partial =
        |node: &usize| [Field::Lat, Field::Lon].iter().any(|it| list.numbers[it][*node].is_nan());
    let partial: Vec<usize> = (0..file.nodes.len()).filter(is_partial).collect();
    for (_, degrees) in list.numbers.iter_mut().filter(|it| it.0.is_degrees()) {
        partial.iter().for_each(|&node| degrees[node] = f64::NAN);
    }
    Ok(list)
}

/// A node goes by its label, unless that is also another node's label or id.
fn ids(own_ids: &Ids, labels: &Ids, notes: &mut Vec<Message>) -> Ids {
    let mut uses = HashMap::<&str, usize>::new();
    own_ids.iter().chain(labels.iter()).for_each(|name| *uses.entry(name).or_default() += 1);
    let (mut ids, mut by_id) = (Ids::default(), 0);
    for (id, label) in own_ids.iter().zip(labels.iter()) {
        let is_own = label == id || uses[label] == 1 && (1..=MAX_ID_BYTES).contains(&label.len());
        ids.push(if is_own { label } else { id });
        by_id += usize::from(!is_own);
    }
    let reason = "for lack of a label that no other has";
    notes.extend((by_id > 0).then(|| message!("named {} by id, {reason}", counted(by_id, "node"))));
    ids
}

fn links(file: &Elements) -> Result<Links, Fault> {
    let mut numbers = HashMap::new();
    for (number, node) in (0..).zip(&file.nodes) {
        if numbers.insert(&*node.names[0], number).is_some() {
            let id = quoted(&node.names[0]);
            return Err(Fault::in_row(node.offset, format!("duplicate id {id}")));
        }
    }
    let latency = Attribute::find(file, "edge", |name| pair_rank(Field::Rtt, name));
    // The Zoo's `LinkSpeed` has its unit in another key.
    let rank = |name: &str| {
        mbps_per_unit(name).filter(|it| it.is_finite() && name != "LinkSpeed").map(|_| 0)
    };
    let bandwidth = Attribute::find(file, "edge", rank);
    let ms = latency.and_then(|it| Unit::in_title(&it.1.name)).map_or(1.0, |unit| unit.to_ms(1.0));
    let mbps = bandwidth.and_then(|it| mbps_per_unit(&it.1.name)).unwrap_or(1.0);
    let is_undirected = file.edges.iter().all(|edge| !edge.is_directed);
    let mut links = Links { edges: Vec::new(), is_undirected, are_alike: true };
    for edge in &file.edges {
        let end = |id: &str| {
            numbers.get(id).copied().ok_or_else(|| {
                let near = suggestion(id, file.nodes.iter().map(|node| &*node.names[0]));
                Fault::in_row(edge.offset, format!("no node has the id {}{near}", quoted(id)))
            })
        };
        let figure = |key: Option<Attribute>, scale, most| {
            key.map_or(Ok(f64::NAN), |it| it.number(edge, scale, 0.0..=most))
        };
        let (from, to) = (end(&edge.names[0])?, end(&edge.names[1])?);
        let latency_ms = figure(latency, ms, MAX_LATENCY_MS)?;
        let link =
            Edge { from, to, latency_ms, bandwidth_mbps: figure(bandwidth, mbps, f64::INFINITY)? };
        push_link(&mut links.edges, link, !edge.is_directed && link.from != link.to);
    }
    Ok(links)
}
