//! Checks a change, and writes it into the network.

use std::collections::HashMap;

use tributary_model::{
    Event, EventKind, LinkFields, MAX_ID_BYTES, MAX_LATENCY_MS, MAX_NODES, MAX_WEIGHT, NodeFields,
    Rows, Space, Whereabouts,
};

use super::Checked;
use super::ledger::Ledger;
use super::network::{Network, Record};
use crate::coordinates::locate;

/// The effect of one change on the network.
#[derive(Clone, Copy, Debug)]
pub enum Done {
    /// The node was added or updated.
    Described {
        /// Its number.
        node: u32,
        /// Whether its position changed.
        has_moved: bool,
    },
    /// The node has left.
    Removed(u32),
    /// The node is the new sink. The caller must record that.
    Chosen(u32),
    /// The link from one node to the other changed.
    Linked(u32, u32),
}

/// Checks each change, and writes it into a [`Ledger`].
#[derive(Clone, Debug, Default)]
pub struct ChangeApplier {
    /// The place of each label of the measurements, once one was asked for.
    places: HashMap<String, u32>,
}

impl ChangeApplier {
    /// An error says what is wrong with the change. The caller then rolls back.
    pub fn apply(&mut self, ledger: &mut impl Ledger, event: &Event) -> Result<Done, String> {
        use EventKind::{Add, AddLink, MoveSink, Remove, Update, UpdateLink};
        if !matches!(event.kind, Add | Update) && event.fields != NodeFields::default() {
            return Err("only a node that is added or updated takes values".to_owned());
        }
        if !matches!(event.kind, AddLink(_) | UpdateLink(_)) && event.link != LinkFields::default()
        {
            return Err("only a link takes a latency or a bandwidth".to_owned());
        }
        let network = ledger.network();
        match &event.kind {
            Add => self.add(ledger, event),
            Update => {
                let node = find(network, &event.id)?;
                let record = network.read(node);
                self.describe(ledger, node, record, &event.fields)
            }
            Remove => {
                let node = find(network, &event.id)?;
                let record = Record { is_present: false, ..network.read(node) };
                ledger.write(node, &record);
                ledger.links().into_iter().for_each(|links| links.cut(node));
                Ok(Done::Removed(node))
            }
            MoveSink => find(network, &event.id).map(Done::Chosen),
            AddLink(to) | UpdateLink(to) => {
                let ends = (self.end(network, &event.id)?, self.end(network, to)?);
                match ledger.links() {
                    Some(links) => links.change(ends, to, event)?,
                    None => remeasure(ledger, ends, event.link)?,
                }
                Ok(Done::Linked(ends.0, ends.1))
            }
        }
    }

    fn add(&mut self, ledger: &mut impl Ledger, event: &Event) -> Result<Done, String> {
        let (Event { id, fields, .. }, network) = (event, ledger.network());
        if !(1..=MAX_ID_BYTES).contains(&id.len()) {
            return Err(format!("an id has 1 to {MAX_ID_BYTES} bytes"));
        } else if network.find(id).is_some() {
            return Err(format!("there already is a node {id:?}"));
        } else if network.present >= MAX_NODES {
            return Err(format!("a topology holds at most {MAX_NODES} nodes"));
        }
        let mut fields = fields.clone();
        if fields.whereabouts.is_none() && network.links.is_none() {
            let needs = match network.measured() {
                Some(_) => "a site, or its rtt to some nodes",
                None => "a position, or its rtt to some nodes",
            };
            self.place(network, id).ok_or_else(|| format!("the new node {id:?} needs {needs}"))?;
            fields.whereabouts = Some(Whereabouts::Site(id.clone()));
        }
        let node = network.number(id).unwrap_or_else(|| ledger.reserve(id));
        let (capacity, slots) = (f64::INFINITY, u32::MAX);
        let fresh = Record {
            is_present: true,
            height_ms: 0.0,
            weight: 1.0,
            capacity,
            slots,
            labels: vec![String::new(); ledger.network().nodes.labels.0.len()],
            ..ledger.network().read(node)
        };
        self.describe(ledger, node, fresh, &fields)
    }

    fn describe(
        &mut self,
        ledger: &mut impl Ledger,
        node: u32,
        mut record: Record,
        fields: &NodeFields,
    ) -> Result<Done, String> {
        let was_measured = matches!(fields.whereabouts, Some(Whereabouts::Measured(_)));
        if ledger.network().links.is_some() && (was_measured || fields.height_ms.is_some()) {
            return Err("latencies here are those of links, so a node has no rtt and no height; use add-link".to_owned());
        }
        if let Some(whereabouts) = &fields.whereabouts {
            self.locate(ledger, node, whereabouts, &mut record)?;
        }
        if fields.height_ms.is_some() && ledger.network().measured().is_some() {
            return Err("a height means nothing where latencies are measured".to_owned());
        }
        record.height_ms =
            within("height", fields.height_ms.unwrap_or(record.height_ms), MAX_LATENCY_MS)?;
        record.capacity =
            within("capacity", fields.capacity.unwrap_or(record.capacity), f64::INFINITY)?;
        record.weight = within("weight", fields.weight.unwrap_or(record.weight), MAX_WEIGHT)?;
        record.slots = fields.slots.unwrap_or(record.slots);
        let labels = &ledger.network().nodes.labels;
        if let (Some(Whereabouts::Site(site)), Some(at)) =
            (&fields.whereabouts, labels.0.iter().position(|it| it.is_site))
        {
            record.labels[at].clone_from(site);
        }
        if let Some((tier, at)) = fields.tier.as_ref().zip(labels.position("tier")) {
            record.labels[at].clone_from(tier);
        }
        for (title, text) in &fields.labels {
            labels.named(title)?;
            labels.position(title).into_iter().for_each(|at| record.labels[at].clone_from(text));
        }
        let before = ledger.network().read(node);
        ledger.write(node, &record);
        let has_moved = was_measured
            || (&before.position, before.height_ms, before.place)
                != (&record.position, record.height_ms, record.place);
        Ok(Done::Described { node, has_moved })
    }

    fn locate(
        &mut self,
        ledger: &mut impl Ledger,
        node: u32,
        whereabouts: &Whereabouts,
        record: &mut Record,
    ) -> Checked {
        let network = ledger.network();
        let space = &network.nodes.space;
        match (whereabouts, space.measured.is_some(), space.globe_radius_ms) {
            (Whereabouts::Measured(samples), ..) => {
                return self.measure(ledger, node, samples, record);
            }
            (Whereabouts::Site(label), true, _) => return self.join_site(network, label, record),
            (Whereabouts::Site(_), ..) => {
                return Err("a site needs measured latencies between sites".to_owned());
            }
            (_, true, _) => {
                return Err(
                    "latencies here are measured: give a site or rtt, not a position".into()
                );
            }
            (Whereabouts::At(position), _, None) if position.len() == space.axes.len() => {
                position.iter().try_for_each(|&value| coordinate(value))?;
                record.position.clone_from(position);
            }
            (Whereabouts::Along(values), _, None)
                if values.keys().all(|axis| (1..=space.axes.len()).contains(axis))
                    && (values.len() == space.axes.len() || network.is_present(node)) =>
            {
                for (&axis, &value) in values {
                    coordinate(value)?;
                    record.position[axis - 1] = value;
                }
            }
            (&Whereabouts::Degrees(latitude, longitude), _, Some(radius_ms)) => {
                if !((-90.0..=90.0).contains(&latitude) && (-180.0..=360.0).contains(&longitude)) {
                    let place = format!("latitude {latitude} and longitude {longitude}");
                    return Err(format!("{place} are not on Earth"));
                }
                record.position = Space::globe_point(latitude, longitude, radius_ms).to_vec();
            }
            (_, _, Some(_)) => return Err("nodes here have a latitude and a longitude".to_owned()),
            _ => return Err(format!("nodes here have {} coordinates", space.axes.len())),
        }
        Ok(())
    }

    /// Gives a node coordinates from its samples, and adds those to the measurements if there are any.
    fn measure(
        &mut self,
        ledger: &mut impl Ledger,
        node: u32,
        samples: &[(String, f64)],
        record: &mut Record,
    ) -> Checked {
        let (network, mut known) = (ledger.network(), Vec::new());
        for (id, ms) in samples.iter().filter(|(id, ms)| *ms >= 0.0 && id != network.id(node)) {
            let peer = find(network, id)?;
            let ms = if ms.is_finite() { within("latency", *ms, MAX_LATENCY_MS)? } else { *ms };
            known.push((peer, ms));
        }
        let reachable: Vec<(u32, f64)> =
            known.iter().copied().filter(|(_, ms)| ms.is_finite()).collect();
        (record.position, record.height_ms) = locate(&network.nodes.space, &reachable)?;
        let label = self.place(network, network.id(node));
        let Some(measured) = network.measured() else { return Ok(()) };
        let own = measured.place[node as usize];
        let labels = Rows::of(&measured.measurements).labels.len() as u32;
        let island = measured.island[measured.place[reachable[0].0 as usize] as usize];
        let places: Vec<(u32, f64)> =
            known.iter().map(|&(other, ms)| (measured.place[other as usize], ms)).collect();
        // A node that brings its own measurements is a place of its own, not one of a site's nodes.
        record.place =
            label.or((own >= labels).then_some(own)).unwrap_or(measured.island.len() as u32);
        if record.place as usize == measured.island.len() {
            ledger.islands().into_iter().for_each(|islands| islands.push(island));
        }
        for (other, ms) in places.into_iter().filter(|&(other, _)| other != record.place) {
            ledger.correct((record.place, other), ms);
            ledger.correct((other, record.place), ms);
        }
        Ok(())
    }

    fn join_site(&mut self, network: &Network, label: &str, record: &mut Record) -> Checked {
        let unknown = || format!("the measurements have no label {label:?}");
        let place = self.place(network, label).ok_or_else(unknown)?;
        let measured = network.measured().ok_or_else(unknown)?;
        let node_at = |place: u32| {
            let once_there = network.at_place.get(place as usize)?.iter().copied();
            once_there.into_iter().find(|&node| measured.place[node as usize] == place)
        };
        record.place = place;
        if let Some(neighbour) = node_at(place).map(|node| network.read(node)) {
            (record.position, record.height_ms) = (neighbour.position, neighbour.height_ms);
            return Ok(());
        }
        let rows = Rows::of(&measured.measurements);
        let sample = |other: u32| {
            let ms = rows.get(place, other).or_else(|| rows.get(other, place))?;
            Some((node_at(other)?, ms)).filter(|_| ms.is_finite())
        };
        let samples: Vec<(u32, f64)> =
            (0..rows.labels.len() as u32).filter_map(sample).take(256).collect();
        (record.position, record.height_ms) = locate(&network.nodes.space, &samples)?;
        Ok(())
    }

    /// A link's end is a node, or a site with a node at it.
    fn end(&mut self, network: &Network, name: &str) -> Result<u32, String> {
        find(network, name).or_else(|unknown| {
            let place = self.place(network, name);
            let is_there =
                |&node: &u32| network.is_present(node) && Some(network.read(node).place) == place;
            let nodes = place.and_then(|place| network.at_place.get(place as usize));
            nodes.into_iter().flatten().copied().find(is_there).ok_or(unknown)
        })
    }

    fn place(&mut self, network: &Network, label: &str) -> Option<u32> {
        let labels = network.measured()?.measurements.labels();
        if self.places.is_empty() {
            self.places.extend(labels.map(str::to_owned).zip(0..));
        }
        self.places.get(label).copied()
    }
}

fn remeasure(ledger: &mut impl Ledger, (from, to): (u32, u32), link: LinkFields) -> Checked {
    let Some(measured) = ledger.network().measured() else {
        return Err("latencies here follow from coordinates, so a single link cannot change; update the node, or plan on measured round trips".to_owned());
    };
    let places = (measured.place[from as usize], measured.place[to as usize]);
    let (Some(latency_ms), None) = (link.latency_ms, link.bandwidth_mbps) else {
        return Err("where latencies are measured, a link has a latency and no bandwidth".into());
    };
    if places.0 == places.1 {
        return Err("both ends are at one place, within which there is no link to change".into());
    } else if latency_ms != f64::INFINITY {
        within("latency", latency_ms, MAX_LATENCY_MS)?;
    }
    ledger.correct(places, latency_ms);
    Ok(())
}

fn find(network: &Network, id: &str) -> Result<u32, String> {
    network.find(id).ok_or_else(|| format!("there is no node {id:?}"))
}

pub(super) fn within(what: &str, value: f64, most: f64) -> Result<f64, String> {
    match (0.0..=most).contains(&value) {
        true => Ok(value.abs()),
        false => Err(format!("a {what} lies between 0 and {most:e}, not at {value:?}")),
    }
}

fn coordinate(value: f64) -> Checked {
    match value.abs() <= MAX_LATENCY_MS {
        true => Ok(()),
        false => Err(format!("a coordinate is a number within ±{MAX_LATENCY_MS:e}, not {value:?}")),
    }
}
