//! A graph's nodes: their names, their positions and their limits.

use std::collections::HashMap;

use tributary_model::wording::{counted, listed};
use tributary_model::{Ids, MAX_DIMENSIONS, MAX_ID_BYTES, Message, message};
use tributary_text::{DecimalMark, Fault, Title, UNLIMITED, parse_number};

use super::attributes::{Attribute, Attributes};
use super::elements::{Dialect, Element, Elements};
use crate::Field;
use crate::nodes::NodeList;

/// Further attributes are not kept as text.
const MAX_TEXTS: usize = 64;
/// Nor is one with a longer default, which each node would repeat.
const MAX_DEFAULT_BYTES: usize = 64;

type Numbers = Vec<(Field, Vec<f64>)>;

struct Reader<'a> {
    file: &'a Elements,
    attributes: &'a Attributes<'a>,
}

pub(super) fn read<'a>(
    file: &'a Elements,
    attributes: &'a Attributes<'a>,
    notes: &mut Vec<Message>,
) -> Result<NodeList, Fault> {
    let reader = Reader { file, attributes };
    let mut list = reader.named(notes)?;
    for field in [Field::Tier, Field::Site] {
        let name = field.to_string();
        let found = reader.find(field, |it| it.eq_ignore_ascii_case(&name).then_some(0))?;
        list.texts.extend(found.map(|it| (name, reader.texts(it))));
    }
    list.numbers.extend(reader.position()?);
    // Beside edges, a height is more often that of a drawing.
    let has_height = file.edges.is_empty() || attributes.is_chosen(Field::Height);
    let limits = [Field::Capacity, Field::Weight, Field::Slots];
    for field in limits.into_iter().chain(has_height.then_some(Field::Height)) {
        if let Some(attribute) = reader.usual(field)? {
            list.numbers.insert(field, reader.numbers(field, attribute, 0)?);
            attributes.mark_used(attribute);
        }
    }
    list.unused = attributes.unused_figures().into_iter().map(String::from).collect();
    let others = attributes.unused();
    if !others.is_empty() {
        let names = listed(others.iter().map(|it| it.name()));
        notes.push(message!("the nodes' {names} went unused, unless a rule names one"));
    }
    let is_free = |it: &&Attribute| {
        !["site", "tier"].contains(&it.name()) && it.default_bytes() <= MAX_DEFAULT_BYTES
    };
    let kept = others.iter().filter(is_free).take(MAX_TEXTS);
    list.texts.extend(kept.map(|&it| (it.name().to_owned(), reader.texts(it))));
    Ok(list)
}

impl<'a> Reader<'a> {
    fn find(
        &self,
        field: Field,
        rank: impl Fn(&str) -> Option<usize>,
    ) -> Result<Option<Attribute<'a>>, Fault> {
        let found = self.attributes.find(field, rank);
        found.map_err(|problem| Fault::in_row(self.file.nodes[0].offset, problem))
    }

    /// A field's attribute, by the names that a node table has for it.
    fn usual(&self, field: Field) -> Result<Option<Attribute<'a>>, Fault> {
        self.find(field, |name| {
            Field::named(&Title::new(name).key).filter(|it| it.0 == field).map(|it| it.1)
        })
    }

    fn texts(&self, attribute: Attribute) -> Ids {
        self.attributes.mark_used(attribute);
        let mut texts = Ids::default();
        for node in &self.file.nodes {
            texts.push(attribute.item(node, 0).map_or("", |it| &it.text));
        }
        texts
    }

    fn numbers(&self, field: Field, attribute: Attribute, item: usize) -> Result<Vec<f64>, Fault> {
        let is_limit = matches!(field, Field::Capacity | Field::Slots);
        let read = |text: &str| {
            let number = parse_number(text, DecimalMark::Point).map(|it| it + 0.0);
            let number = number.or(text.eq_ignore_ascii_case(UNLIMITED).then_some(f64::INFINITY));
            number.filter(|it| field.range().contains(it) || is_limit && *it == f64::INFINITY)
        };
        self.file.nodes.iter().map(|node| attribute.number(node, item, read)).collect()
    }

    /// The list with nothing but each node's names.
    fn named(&self, notes: &mut Vec<Message>) -> Result<NodeList, Fault> {
        let Elements { dialect, nodes, .. } = self.file;
        let mut own_ids = Ids::default();
        nodes.iter().for_each(|node| own_ids.push(&node.names[0]));
        let rank =
            |name: &str| ["label", "name"].iter().position(|it| it.eq_ignore_ascii_case(name));
        let labels = self.find(Field::Id, rank)?.map(|it| self.texts(it));
        let is_in_json = matches!(dialect, Dialect::NodeLink | Dialect::NetJson);
        let is_chosen = self.attributes.is_chosen(Field::Id);
        let ids = match &labels {
            Some(labels) if is_chosen || !is_in_json => {
                ids(&own_ids, labels, is_chosen || *dialect == Dialect::Gml, notes)
            }
            _ => own_ids.clone(),
        };
        let title = if *dialect == Dialect::Xml { "graphml_id" } else { "graph_id" };
        let own_ids = (*dialect == Dialect::Xml || own_ids != ids).then(|| (title.into(), own_ids));
        let texts: Vec<_> =
            own_ids.into_iter().chain(labels.map(|it| ("label".into(), it))).collect();
        let offsets = nodes.iter().map(|node| node.offset).collect();
        Ok(NodeList { ids, offsets, aliases: texts.len(), texts, ..NodeList::default() })
    }

    /// Latitude and longitude, or else coordinates. A node with half a position has none.
    fn position(&self) -> Result<Numbers, Fault> {
        let is_chosen = self.attributes.is_chosen(Field::Axis(1));
        let mut found =
            self.columns([Field::Lat, Field::Lon].into_iter().filter(|_| !is_chosen))?;
        if found.len() < 2 {
            // Drawing tools write `x` and `y` too, and what does not read as a position is then none.
            let axes = self.columns((1..=MAX_DIMENSIONS).map(Field::Axis));
            found = if is_chosen { axes? } else { axes.unwrap_or_default() };
        }
        if found.len() < 2 {
            found = self.listed_axes().unwrap_or_default();
        }
        let has_two = found.len() > 1;
        let mut numbers = Numbers::new();
        for (field, attribute, values) in found.into_iter().filter(|_| has_two) {
            self.attributes.mark_used(attribute);
            numbers.push((field, values));
        }
        for node in 0..self.file.nodes.len() {
            if numbers.iter().any(|it| it.1[node].is_nan()) {
                numbers.iter_mut().for_each(|it| it.1[node] = f64::NAN);
            }
        }
        Ok(numbers)
    }

    /// The values of these fields, up to the first that has no attribute.
    fn columns(
        &self,
        fields: impl Iterator<Item = Field>,
    ) -> Result<Vec<(Field, Attribute<'a>, Vec<f64>)>, Fault> {
        let mut found = Vec::new();
        for field in fields {
            let Some(attribute) = self.usual(field)? else { break };
            found.push((field, attribute, self.numbers(field, attribute, 0)?));
        }
        Ok(found)
    }

    /// The coordinates in a list such as networkx's `pos`.
    fn listed_axes(&self) -> Option<Vec<(Field, Attribute<'a>, Vec<f64>)>> {
        let names = ["pos", "position", "coordinates", "coords"];
        let list = self
            .attributes
            .best(|name| names.iter().position(|it| it.eq_ignore_ascii_case(name)))?;
        let has_item =
            |at: &usize| self.file.nodes.iter().any(|it: &Element| list.item(it, *at).is_some());
        let axis = |at: usize| {
            Some((Field::Axis(at + 1), list, self.numbers(Field::Axis(at + 1), list, at).ok()?))
        };
        (0..MAX_DIMENSIONS).take_while(has_item).map(axis).collect()
    }
}

/// A node goes by its label, unless another node has that too. Unless labels `come_first`, an id counts as one.
fn ids(own_ids: &Ids, labels: &Ids, come_first: bool, notes: &mut Vec<Message>) -> Ids {
    let mut uses = HashMap::<&str, usize>::new();
    let is_name = |label: &str| (1..=MAX_ID_BYTES).contains(&label.len());
    labels.iter().for_each(|label| *uses.entry(label).or_default() += 1);
    if come_first && uses.len() == labels.len() && labels.iter().all(is_name) {
        return labels.clone();
    }
    own_ids.iter().for_each(|id| *uses.entry(id).or_default() += 1);
    let (mut ids, mut by_id) = (Ids::default(), 0);
    for (id, label) in own_ids.iter().zip(labels.iter()) {
        let is_own = label == id || uses[label] == 1 && is_name(label);
        ids.push(if is_own { label } else { id });
        by_id += usize::from(!is_own);
    }
    let reason = "for lack of a label that no other has";
    notes.extend((by_id > 0).then(|| message!("named {} by id, {reason}", counted(by_id, "node"))));
    ids
}
