//! The nodes that a scenario lists. Their keys are the columns of a node table.

use std::collections::BTreeMap;

use tributary_model::spelling::nearest;
use tributary_model::wording::quoted;
use tributary_model::{Ids, MAX_DIMENSIONS, Message, Setting, message};
use tributary_text::{Fault, Value, plain_key};

use crate::nodes::NodeList;
use crate::{Field, TableOptions};

/// What a misspelt key may have been meant as.
const KNOWN: [&str; 13] = [
    "capacity",
    "slots",
    "weight",
    "height",
    "tier",
    "site",
    "lat",
    "lon",
    "latitude",
    "longitude",
    "position",
    "coordinates",
    "max_operators",
];
/// The usual columns of text, of which nobody needs a warning.
const LABELS: [&str; 12] = [
    "zone",
    "region",
    "law",
    "country",
    "rack",
    "price",
    "pricepergb",
    "address",
    "ip",
    "exporter",
    "prometheus",
    "kubernetes",
];
/// Further keys are left out of `--out-nodes`.
const MAX_TEXTS: usize = 64;
const MAX_KEYS: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    /// How far down the synonyms of `id`. A node's earliest counts, so that `name` may be a caption.
    Id(usize),
    Number(Field),
    /// All coordinates in one list.
    Position,
    /// The position among the list's texts.
    Text(usize),
    Nothing,
}

#[derive(Default)]
struct Reader<'a> {
    list: NodeList,
    meanings: foldhash::HashMap<&'a str, Meaning>,
}

pub(super) fn read(nodes: Value, options: &TableOptions) -> Result<NodeList, Fault> {
    if !nodes.is_list() {
        return Err(nodes.mismatch("nodes", "a list such as [{id: a}, {id: b}], or a table's path"));
    }
    let mut reader = Reader::default();
    nodes.children().try_for_each(|node| reader.add(node))?;
    let mut list = reader.list;
    let node_count = list.ids.len();
    if node_count == 0 {
        return Err(nodes.fault("a scenario needs at least one node"));
    }
    list.numbers.values_mut().for_each(|numbers| numbers.resize(node_count, f64::NAN));
    list.texts.iter_mut().for_each(|(_, texts)| pad(texts, node_count));
    if !options.measured {
        check_positions(&list.numbers, options.linked || node_count == 1)
            .map_err(|(node, problem)| Fault::in_row(list.offsets[node], problem))?;
    }
    Ok(list)
}

/// Whether a key of this name is kept as text, rather than read as a field or refused as a misspelling.
pub(super) fn is_free(key: &str) -> bool {
    let plain = plain_key(key);
    let is_known = named(&plain).is_some() || plain == "coords" || key == "<<";
    matches!(&*plain, "site" | "host")
        || LABELS.contains(&&*plain)
        || !is_known && nearest(key, KNOWN).is_none() && nearest(&plain, KNOWN).is_none()
}

fn named(plain_key: &str) -> Option<(Field, usize)> {
    Field::named(plain_key.strip_suffix("ms").unwrap_or(plain_key)).filter(|it| it.0.exists())
}

fn pad(texts: &mut Ids, length: usize) {
    (texts.len()..length).for_each(|_| texts.push(""));
}

impl<'a> Reader<'a> {
    fn add(&mut self, node: Value<'a>) -> Result<(), Fault> {
        let (row, mut id) = (self.list.ids.len(), node.scalar().map(|_| (0, node)));
        let mut host = None;
        if id.is_none() {
            node.for_each_entry("a node", |key, value, is_merged| {
                let is_new = match self.meaning(key, value)? {
                    Meaning::Id(rank) => {
                        let best = id.map_or(usize::MAX, |it| it.0);
                        id = if rank < best { Some((rank, value)) } else { id };
                        let is_host = ["host", "hostname"]
                            .iter()
                            .any(|it| key.key().eq_ignore_ascii_case(it));
                        host = host.or(is_host.then_some((rank, value)));
                        rank != best
                    }
                    Meaning::Number(field) => self.set(field, row, value)?,
                    Meaning::Position => self.set_position(row, value)?,
                    Meaning::Text(at) => {
                        let (title, texts) = &mut self.list.texts[at];
                        if KNOWN.contains(&&**title) && value.scalar().is_none() {
                            return Err(value.mismatch(title, "some text"));
                        }
                        let is_new = texts.len() <= row;
                        pad(texts, row);
                        if is_new {
                            texts.push(value.scalar().filter(|_| !value.is_null()).unwrap_or(""));
                        }
                        is_new
                    }
                    Meaning::Nothing => true,
                };
                match is_new || is_merged {
                    true => Ok(()),
                    false => Err(key.fault(format!("this node has its {} already", key.key()))),
                }
            })?;
        }
        // Beside an id, it says where the node is reached.
        if let Some((_, host)) = host.filter(|it| Some(it.0) != id.map(|it| it.0))
            && let Meaning::Text(at) = self.text("host")
        {
            let texts = &mut self.list.texts[at].1;
            pad(texts, row);
            texts.push(host.scalar().filter(|_| !host.is_null()).unwrap_or(""));
        }
        self.list.ids.push(node.needs(id.map(|it| it.1), "a node", "id")?.text("an id")?);
        self.list.offsets.push(node.offset());
        Ok(())
    }

    #[inline]
    fn meaning(&mut self, key: Value<'a>, value: Value<'a>) -> Result<Meaning, Fault> {
        if let Some(&meaning) = self.meanings.get(key.key()) {
            return Ok(meaning);
        } else if self.meanings.len() == MAX_KEYS {
            return Err(key.fault(format!("nodes have at most {MAX_KEYS} different keys")));
        }
        let plain = plain_key(key.key());
        let meaning = match (named(&plain), &*plain) {
            (Some((Field::Id, rank)), _) => Meaning::Id(rank),
            (Some((field, _)), _) => Meaning::Number(field),
            (_, "position" | "coordinates" | "coords") => Meaning::Position,
            (_, "tier" | "site") => self.text(&plain),
            _ => {
                if value.scalar().is_some() && self.list.texts.len() < MAX_TEXTS {
                    if !LABELS.contains(&&*plain) {
                        key.refuse_misspelling(value, "a node", KNOWN.into_iter())?;
                        key.warn(format!(
                            "the key {} has no effect, unless a rule names it",
                            quoted(key.key())
                        ));
                    }
                    self.text(key.key())
                } else {
                    key.leave_unused(value, "a node", KNOWN.into_iter())?;
                    Meaning::Nothing
                }
            }
        };
        self.meanings.insert(key.key(), meaning);
        Ok(meaning)
    }

    fn text(&mut self, title: &str) -> Meaning {
        let texts = &mut self.list.texts;
        Meaning::Text(texts.iter().position(|it| it.0 == title).unwrap_or_else(|| {
            texts.push((title.to_owned(), Ids::default()));
            texts.len() - 1
        }))
    }

    /// Returns whether the node did not have the field yet.
    #[inline]
    fn set(&mut self, field: Field, row: usize, value: Value) -> Result<bool, Fault> {
        let number = match field {
            _ if value.is_null() => f64::NAN,
            Field::Capacity => value.limit(field)?,
            Field::Slots => value.whole_limit(field)?,
            _ => value.number(field, field.range())?,
        };
        let numbers = self.list.numbers.entry(field).or_default();
        let is_new = numbers.len() <= row;
        if is_new {
            numbers.resize(row, f64::NAN);
            numbers.push(number);
        }
        Ok(is_new)
    }

    fn set_position(&mut self, row: usize, list: Value) -> Result<bool, Fault> {
        if !list.is_list() && !list.is_null() || list.children().count() > MAX_DIMENSIONS {
            let expected = format!("a list of up to {MAX_DIMENSIONS} numbers");
            return Err(list.mismatch("a position", expected));
        }
        let mut values = (1..).map(Field::Axis).zip(list.children());
        values.try_fold(true, |is_new, (axis, value)| Ok(self.set(axis, row, value)? && is_new))
    }
}

/// All positions are of one kind, and whole. The error has the node at fault.
fn check_positions(
    numbers: &BTreeMap<Field, Vec<f64>>,
    are_optional: bool,
) -> Result<(), (usize, Message)> {
    let has = |field: Field, node: usize| numbers.get(&field).is_some_and(|it| !it[node].is_nan());
    let first_with = |kind: fn(Field) -> bool| {
        let columns = numbers.iter().filter(|it| kind(*it.0));
        columns.filter_map(|(_, values)| values.iter().position(|it| !it.is_nan())).min()
    };
    let last_axis = numbers.keys().rfind(|it| it.is_axis());
    let [with_axes, with_degrees] = [Field::is_axis, Field::is_degrees].map(first_with);
    let fields: Vec<Field> = match (with_axes, with_degrees, last_axis) {
        (Some(a), Some(b), _) => {
            let problem = "nodes have coordinates, or lat and lon; not both kinds";
            return Err((a.max(b), problem.into()));
        }
        (Some(_), _, Some(&Field::Axis(last))) => (1..=last).map(Field::Axis).collect(),
        (_, Some(_), _) => vec![Field::Lat, Field::Lon],
        _ if are_optional => return Ok(()),
        _ => {
            let ways = "give the scenario links, or each node x and y, or lat and lon";
            let flags = message!("{} FILE or {} MATRIX", Setting::Links, Setting::Rtt);
            return Err((0, message!("there is no network: {ways}; or say {}", flags)));
        }
    };
    for node in 0..numbers.values().next().map_or(0, Vec::len) {
        if let Some(missing) = fields.iter().find(|&&field| !has(field, node))
            && (!are_optional || fields.iter().any(|&field| has(field, node)))
        {
            return Err((node, message!("this node has no {missing}, which its position needs")));
        }
    }
    Ok(())
}
