//! GraphML, as the Internet Topology Zoo and graph libraries write it.

mod elements;

use std::collections::HashMap;
use std::ops::RangeInclusive;

use tributary_model::spelling::suggestion;
use tributary_model::wording::{counted, listed, quoted};
use tributary_model::{Edge, Ids, MAX_ID_BYTES, MAX_LATENCY_MS, Message};
use tributary_text::table::{DecimalMark, Title, parse_number};
use tributary_text::{Fault, ReadError, in_file};

use self::elements::{Datum, Element, Elements, Key};
use crate::links::{Links, mbps_per_unit, push_link};
use crate::matrix::pair_rank;
use crate::nodes::NodeList;
use crate::scenario::FileNetwork;
use crate::{Field, TableOptions, Unit};

pub(crate) fn read(
    name: &str,
    text: &str,
    options: &TableOptions,
    mut notes: Vec<Message>,
) -> Result<FileNetwork, ReadError> {
    let locate = |fault: Fault| fault.locate_sign(name, text);
    let file = elements::read(text).map_err(locate)?;
    if file.nodes.is_empty() {
        return Err(in_file(name, "the graph has no nodes"));
    }
    let links = links(&file).map_err(locate)?;
    let list = nodes(&file, &mut notes).map_err(locate)?;
    let mut table = list.into_table(name, options, notes).map_err(locate)?;
    let placed = table.placed();
    let unplaced = table.topology().nodes().filter(|node| !placed[node.index()]);
    let unplaced: Vec<&str> = unplaced.map(|node| table.topology().id(node)).collect();
    let note = format!(
        "there is no position for {}: {}",
        counted(unplaced.len(), "node"),
        listed(unplaced.iter().copied())
    );
    table
        .notes
        .extend((1..placed.len()).contains(&unplaced.len()).then_some(note).map(Message::from));
    table.warnings.extend(
        (file.hyperedges > 0)
            .then(|| format!("left out {}", counted(file.hyperedges, "hyperedge")))
            .map(Message::from),
    );
    Ok(FileNetwork::new(table, Some(links)))
}

/// One of the file's keys, with its position.
#[derive(Clone, Copy)]
struct Attribute<'a>(usize, &'a Key);

impl<'a> Attribute<'a> {
    /// The key for nodes or edges whose name has the lowest rank.
    fn find(
        file: &'a Elements,
        domain: &str,
        rank: impl Fn(&str) -> Option<usize>,
    ) -> Option<Self> {
        let keys =
            file.keys.iter().enumerate().filter(|it| [domain, "all"].contains(&&*it.1.domain));
        let best = keys.filter_map(|(at, key)| Some((rank(&key.name)?, at))).min()?;
        Some(Self(best.1, &file.keys[best.1]))
    }

    fn of(self, element: &'a Element) -> Option<&'a Datum> {
        element.data.iter().find(|datum| datum.key == self.0).or(self.1.default.as_ref())
    }

    /// NaN if the element has none. Some files spell that as `None` or `NaN`.
    fn number(
        self,
        element: &Element,
        scale: f64,
        range: RangeInclusive<f64>,
    ) -> Result<f64, Fault> {
        let is_given = |it: &&Datum| !["none", "nan"].contains(&&*it.text.to_lowercase());
        let Some(datum) = self.of(element).filter(is_given) else { return Ok(f64::NAN) };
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
    let note =
        || format!("named {} by id, for lack of a label that no other has", counted(by_id, "node"));
    notes.extend((by_id > 0).then(note).map(Message::from));
    ids
}

fn links(file: &Elements) -> Result<Links, Fault> {
    let mut numbers = HashMap::new();
    for (number, node) in (0..).zip(&file.nodes) {
        if numbers.insert(&*node.names[0], number).is_some() {
            return Err(Fault::in_row(
                node.offset,
                format!("duplicate id {}", quoted(&node.names[0])),
            ));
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
        let link = Edge {
            from: end(&edge.names[0])?,
            to: end(&edge.names[1])?,
            latency_ms: latency
                .map_or(Ok(f64::NAN), |it| it.number(edge, ms, 0.0..=MAX_LATENCY_MS))?,
            bandwidth_mbps: bandwidth
                .map_or(Ok(f64::NAN), |it| it.number(edge, mbps, 0.0..=f64::INFINITY))?,
        };
        push_link(&mut links.edges, link, !edge.is_directed && link.from != link.to);
    }
    Ok(links)
}
