//! A graph's edges as links, with their latencies and bandwidths.

use foldhash::{HashMap, HashSet};
use tributary_model::spelling::suggestion;
use tributary_model::wording::{counted, listed, quoted};
use tributary_model::{Edge, Setting, message};
use tributary_text::{DecimalMark, Fault, UNLIMITED, parse_flag, plain_key};

use super::attributes::{Attribute, Attributes, title};
use super::elements::{Dialect, Element, Elements};
use crate::links::{BANDWIDTH, BOTH_WAYS, Figure, LATENCY, Links, mbps_per_unit, push_link};
use crate::matrix::pair_rank;
use crate::{Context, Field, Unit};

/// What graph libraries find shortest paths by. An edge without it weighs 1.
const WEIGHT: &str = "weight";

pub(super) fn read(
    file: &Elements,
    attributes: &Attributes,
    context: &mut Context,
) -> Result<Links, Fault> {
    let ends = ends(file)?;
    let latencies = latencies(file, attributes, context)?;
    let bandwidths = bandwidths(file, attributes, context)?;
    let flag = attributes.best(|name| BOTH_WAYS.iter().position(|it| *it == plain_key(name)));
    flag.inspect(|&it| attributes.mark_used(it));
    let is_netjson = file.dialect == Dialect::NetJson;
    let listed_ends: HashSet<_> = ends.iter().copied().filter(|_| is_netjson).collect();
    let is_undirected = file.edges.iter().all(|edge| !edge.is_directed);
    let mut links = Links { edges: Vec::new(), is_undirected, are_alike: true };
    for (at, (element, (from, to))) in file.edges.iter().zip(ends).enumerate() {
        let is_marked = flag.and_then(|it| parse_flag(&it.item(element, 0)?.text)) == Some(true);
        let goes_back = (is_marked || !element.is_directed) && !listed_ends.contains(&(to, from));
        let link = Edge { from, to, latency_ms: latencies[at], bandwidth_mbps: bandwidths[at] };
        if !link.latency_ms.is_infinite() {
            push_link(&mut links.edges, link, goes_back && from != to);
        }
    }
    let endless = latencies.iter().filter(|ms| ms.is_infinite()).count();
    context.notes.extend(
        (endless > 0)
            .then(|| message!("left out {} of infinite latency", counted(endless, "edge"))),
    );
    let slower = drop_slower_twins(&mut links.edges);
    let (links_left_out, reason) =
        (counted(slower, "one-way link"), "beside a faster one without a limit");
    context.notes.extend((slower > 0).then(|| message!("left out {links_left_out} {reason}")));
    note_unused(attributes, [(Field::Rtt, &latencies), (Field::Bandwidth, &bandwidths)], context);
    Ok(links)
}

/// Each edge's source and target, by their positions among the nodes.
fn ends(file: &Elements) -> Result<Vec<(u32, u32)>, Fault> {
    let mut numbers = HashMap::default();
    for (number, node) in (0..).zip(&file.nodes) {
        if numbers.insert(&*node.names[0], number).is_some() {
            let id = quoted(&node.names[0]);
            return Err(Fault::in_row(node.offset, format!("duplicate id {id}")));
        }
    }
    let both = |edge: &Element| {
        let end = |id: &str| {
            numbers.get(id).copied().ok_or_else(|| {
                let near = suggestion(id, file.nodes.iter().map(|node| &*node.names[0]));
                Fault::in_row(edge.offset, format!("no node has the id {}{near}", quoted(id)))
            })
        };
        Ok((end(&edge.names[0])?, end(&edge.names[1])?))
    };
    file.edges.iter().map(both).collect()
}

fn find<'a>(
    file: &Elements,
    attributes: &Attributes<'a>,
    field: Field,
    rank: impl Fn(&str) -> Option<usize>,
) -> Result<Option<Attribute<'a>>, Fault> {
    let first = file.edges.first().unwrap_or(&file.nodes[0]);
    attributes.find(field, rank).map_err(|problem| Fault::in_row(first.offset, problem))
}

fn figures(
    file: &Elements,
    attribute: Attribute,
    kind: &Figure,
    scale: f64,
) -> Result<Vec<f64>, Fault> {
    let is_infinite = |text: &str| {
        ["inf", "infinity", UNLIMITED]
            .iter()
            .any(|it| text.trim_start_matches(['+', '.']).eq_ignore_ascii_case(it))
    };
    let read = |text: &str| {
        if is_infinite(text) {
            Some(f64::INFINITY)
        } else {
            kind.read(text, scale, DecimalMark::Point)
        }
    };
    file.edges.iter().map(|edge| attribute.number(edge, 0, read)).collect()
}

/// In milliseconds; NaN where an edge has none.
fn latencies(
    file: &Elements,
    attributes: &Attributes,
    context: &mut Context,
) -> Result<Vec<f64>, Fault> {
    let none = vec![f64::NAN; file.edges.len()];
    let named = find(file, attributes, Field::Rtt, |name| pair_rank(Field::Rtt, name))?;
    // As in `LinkDelay`. A name that is only guessed does not count unless it has a value that is a latency.
    let guess = |name: &str| {
        let lower = name.to_lowercase();
        let rest =
            ["link", "edge", "propagation", "prop"].iter().find_map(|it| lower.strip_prefix(it));
        rest.and_then(|it| pair_rank(Field::Rtt, it)).or((lower == WEIGHT).then_some(usize::MAX))
    };
    let guessed = attributes.best(guess).filter(|&it| {
        let is_latency = |edge| {
            it.item(edge, 0)
                .and_then(|it| LATENCY.read(&it.text, 1.0, DecimalMark::Point))
                .is_some()
        };
        !attributes.is_chosen(Field::Rtt) && file.edges.iter().any(is_latency)
    });
    let Some(attribute) = named.or(guessed) else {
        let has_no_use = context.options.unit.is_some() && !context.options.measured;
        let idle =
            message!("{} has no effect on a graph whose edges have no latency", Setting::Unit);
        context.notes.extend(has_no_use.then_some(idle));
        return Ok(none);
    };
    attributes.mark_used(attribute);
    let (name, unit) = (attribute.name(), Unit::in_title(attribute.name()));
    let scale = Unit::settle(unit, context).map_or(1.0, |unit| unit.to_ms(1.0));
    let mut latencies = figures(file, attribute, &LATENCY, scale)?;
    if named.is_none() {
        let unit = unit.or(context.options.unit).unwrap_or(Unit::Milliseconds);
        let remedy = message!("{} latency=NAME and {} change that", Setting::Column, Setting::Unit);
        context.notes.push(message!(
            "read the edges' {} as latency in {unit}; {}",
            quoted(name),
            remedy
        ));
    }
    let lacking = latencies.iter().filter(|ms| ms.is_nan()).count();
    if name.eq_ignore_ascii_case(WEIGHT) && lacking > 0 {
        latencies.iter_mut().filter(|ms| ms.is_nan()).for_each(|ms| *ms = scale);
        context
            .notes
            .push(message!("took a weight of 1 for {} without one", counted(lacking, "edge")));
    }
    Ok(latencies)
}

/// In Mbit/s; NaN where an edge has none.
fn bandwidths(
    file: &Elements,
    attributes: &Attributes,
    context: &mut Context,
) -> Result<Vec<f64>, Fault> {
    // The Zoo's `LinkSpeed` has its unit in another key.
    let rank = |name: &str| {
        mbps_per_unit(name).filter(|it| it.is_finite() && name != "LinkSpeed").map(|_| 0)
    };
    let Some(attribute) = find(file, attributes, Field::Bandwidth, rank)? else {
        return Ok(vec![f64::NAN; file.edges.len()]);
    };
    attributes.mark_used(attribute);
    let name = attribute.name();
    if !plain_key(name).starts_with("bandwidth") && !attributes.is_chosen(Field::Bandwidth) {
        context.notes.push(message!("read the edges' {} as bandwidth", quoted(name)));
    }
    figures(file, attribute, &BANDWIDTH, mbps_per_unit(name).unwrap_or(1.0))
}

/// Of parallel links, none needs one that is slower than an unlimited one. Returns how many went.
fn drop_slower_twins(edges: &mut Vec<Edge>) -> usize {
    let (mut fastest, before) = (HashMap::default(), edges.len());
    for edge in edges.iter().filter(|edge| !edge.bandwidth_mbps.is_finite()) {
        let least = fastest.entry((edge.from, edge.to)).or_insert(f64::INFINITY);
        *least = edge.latency_ms.min(*least);
    }
    edges
        .retain(|edge| !fastest.get(&(edge.from, edge.to)).is_some_and(|&ms| edge.latency_ms > ms));
    before - edges.len()
}

fn note_unused(attributes: &Attributes, figures: [(Field, &Vec<f64>); 2], context: &mut Context) {
    let unused = listed(attributes.unused().into_iter().map(Attribute::name));
    if unused.is_empty() {
        return;
    }
    let is_lacking = |(field, values): &(Field, &Vec<f64>)| {
        !attributes.is_chosen(*field) && values.iter().all(|it| it.is_nan())
    };
    let lacking: Vec<_> = figures.into_iter().filter(is_lacking).map(|it| title(it.0)).collect();
    let hint = match (lacking.first(), listed(attributes.unused_figures())) {
        (Some(first), names) if !names.is_empty() => {
            message!(
                "; if the {} is one of {names}, say so with {} {first}=NAME",
                lacking.join(" or the "),
                Setting::Column
            )
        }
        _ => Default::default(),
    };
    context.notes.push(message!("the edges' {unused} went unused{}", hint));
}
