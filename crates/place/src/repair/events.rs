//! Checks a change, and writes it into the network.

use std::collections::HashMap;

use tributary_model::{
    Event, EventKind, MAX_ID_BYTES, MAX_LATENCY_MS, MAX_NODES, MAX_WEIGHT, NodeFields, Rows, Space,
    Whereabouts,
};

use super::network::Record;
use super::state::State;
use crate::coordinates::locate;

/// The nodes that a batch has to look at.
#[derive(Default)]
pub(super) struct Touched {
    /// Those that may now break a limit, or lack a parent.
    pub(super) nodes: Vec<u32>,
    /// Those that may have become a better parent, or may now have a better one.
    pub(super) hopeful: Vec<u32>,
    pub(super) sink_moved: bool,
    /// Whether anything may have changed, so that every node should look for a better parent.
    pub(super) sweeps: bool,
}

/// Applies changes.
#[derive(Clone, Debug, Default)]
pub(super) struct Clerk {
    /// The place of each label of the measurements, once one was asked for.
    places: HashMap<String, u32>,
}

impl Clerk {
    /// An error says what is wrong with the change. The caller then rolls back.
    pub(super) fn apply(
        &mut self,
        state: &mut State,
        event: &Event,
        touched: &mut Touched,
    ) -> Result<(), String> {
        let describes_node = matches!(event.kind, EventKind::Add | EventKind::Update);
        if !describes_node && event.fields != NodeFields::default() {
            return Err("only a node that is added or updated takes values".to_owned());
        }
        match &event.kind {
            EventKind::Add => return self.add(state, event, touched),
            EventKind::Update => {
                let node = find(state, &event.id)?;
                return self.describe(
                    state,
                    node,
                    state.network.read(node),
                    &event.fields,
                    touched,
                );
            }
            EventKind::Remove => {
                let node = find(state, &event.id)?;
                state.write(node, &Record { is_present: false, ..state.network.read(node) });
                touched.nodes.push(node);
            }
            EventKind::MoveSink => {
                let (old, new) = (state.sink, find(state, &event.id)?);
                touched.nodes.extend(state.parts(new).map(|(parent, _)| parent).chain([old, new]));
                touched.sink_moved |= old != new;
                state.rewire(new, &[]);
                if old != new {
                    state.move_sink(new);
                }
            }
            EventKind::Link(to, latency_ms) => {
                let (from, to) = (self.end(state, &event.id)?, self.end(state, to)?);
                remeasure(state, (from, to), *latency_ms, touched)?;
            }
        }
        Ok(())
    }

    fn add(
        &mut self,
        state: &mut State,
        event: &Event,
        touched: &mut Touched,
    ) -> Result<(), String> {
        let Event { id, fields, .. } = event;
        if !(1..=MAX_ID_BYTES).contains(&id.len()) {
            return Err(format!("an id has 1 to {MAX_ID_BYTES} bytes"));
        } else if state.network.find(id).is_some() {
            return Err(format!("there already is a node {id:?}"));
        } else if state.network.present >= MAX_NODES {
            return Err(format!("a topology holds at most {MAX_NODES} nodes"));
        }
        let mut fields = fields.clone();
        if fields.whereabouts.is_none() {
            let needs = match state.network.measured() {
                Some(_) => "a site, or its rtt to some nodes",
                None => "a position, or its rtt to some nodes",
            };
            self.place(state, id).ok_or_else(|| format!("the new node {id:?} needs {needs}"))?;
            fields.whereabouts = Some(Whereabouts::Site(id.clone()));
        }
        let node = state.network.number(id).unwrap_or_else(|| state.reserve(id));
        let (capacity, slots) = (f64::INFINITY, u32::MAX);
        let fresh = Record {
            is_present: true,
            height_ms: 0.0,
            weight: 1.0,
            capacity,
            slots,
            ..state.network.read(node)
        };
        self.describe(state, node, fresh, &fields, touched)
    }

    fn describe(
        &mut self,
        state: &mut State,
        node: u32,
        mut record: Record,
        fields: &NodeFields,
        touched: &mut Touched,
    ) -> Result<(), String> {
        let room_before = state.room(node);
        if let Some(whereabouts) = &fields.whereabouts {
            self.locate(state, node, whereabouts, &mut record)?;
        }
        if fields.height_ms.is_some() && state.network.measured().is_some() {
            return Err("a height means nothing where latencies are measured".to_owned());
        }
        record.height_ms =
            within("height", fields.height_ms.unwrap_or(record.height_ms), MAX_LATENCY_MS)?;
        record.capacity =
            within("capacity", fields.capacity.unwrap_or(record.capacity), f64::INFINITY)?;
        record.weight = within("weight", fields.weight.unwrap_or(record.weight), MAX_WEIGHT)?;
        record.slots = fields.slots.unwrap_or(record.slots);
        let before = state.network.read(node);
        state.write(node, &record);
        touched.nodes.push(node);
        let was_measured = matches!(fields.whereabouts, Some(Whereabouts::Measured(_)));
        let has_moved = was_measured
            || (&before.position, before.height_ms, before.place)
                != (&record.position, record.height_ms, record.place);
        touched.sink_moved |= has_moved && node == state.sink;
        if has_moved {
            touched.nodes.extend(&state.slot(node).children);
            touched.hopeful.extend(&state.slot(node).children);
        }
        if has_moved || state.room(node) > room_before {
            touched.hopeful.push(node);
        }
        Ok(())
    }

    fn locate(
        &mut self,
        state: &mut State,
        node: u32,
        whereabouts: &Whereabouts,
        record: &mut Record,
    ) -> Result<(), String> {
        let space = &state.network.nodes.space;
        match (whereabouts, space.measured.is_some(), space.globe_radius_ms) {
            (Whereabouts::Measured(samples), ..) => {
                return self.measure(state, node, samples, record);
            }
            (Whereabouts::Site(label), true, _) => return self.join_site(state, label, record),
            (Whereabouts::Site(_), ..) => {
                return Err("a site needs measured latencies between sites".to_owned());
            }
            (_, true, _) => {
                return Err(
                    "latencies here are measured: give a site or rtt, not a position".to_owned()
                );
            }
            (Whereabouts::At(position), _, None) if position.len() == space.axes.len() => {
                for &value in position {
                    coordinate(value)?;
                }
                record.position.clone_from(position);
            }
            (Whereabouts::Along(values), _, None)
                if values.keys().all(|axis| (1..=space.axes.len()).contains(axis))
                    && (values.len() == space.axes.len() || state.network.is_present(node)) =>
            {
                for (&axis, &value) in values {
                    coordinate(value)?;
                    record.position[axis - 1] = value;
                }
            }
            (&Whereabouts::Degrees(latitude, longitude), _, Some(radius_ms)) => {
                if !((-90.0..=90.0).contains(&latitude) && (-180.0..=360.0).contains(&longitude)) {
                    return Err(format!(
                        "latitude {latitude} and longitude {longitude} are not on Earth"
                    ));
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
        state: &mut State,
        node: u32,
        samples: &[(String, f64)],
        record: &mut Record,
    ) -> Result<(), String> {
        let mut known = Vec::new();
        for (id, ms) in samples.iter().filter(|(id, ms)| *ms >= 0.0 && id != state.network.id(node))
        {
            known.push((
                find(state, id)?,
                if ms.is_finite() { within("latency", *ms, MAX_LATENCY_MS)? } else { *ms },
            ));
        }
        let reachable: Vec<(u32, f64)> =
            known.iter().copied().filter(|(_, ms)| ms.is_finite()).collect();
        (record.position, record.height_ms) = locate(&state.network.nodes.space, &reachable)?;
        let label = self.place(state, state.network.id(node));
        let Some(measured) = state.network.measured() else { return Ok(()) };
        let own = measured.place[node as usize];
        let labels = Rows::of(&measured.measurements).labels.len() as u32;
        let island = measured.island[measured.place[reachable[0].0 as usize] as usize];
        let places: Vec<(u32, f64)> =
            known.iter().map(|&(other, ms)| (measured.place[other as usize], ms)).collect();
        // A node that brings its own measurements is a place of its own, not one of a site's nodes.
        record.place =
            label.or((own >= labels).then_some(own)).unwrap_or(measured.island.len() as u32);
        if let Some(measured) = state.network.measured_mut() {
            measured.island.resize(measured.island.len().max(record.place as usize + 1), island);
        }
        for (other, ms) in places.into_iter().filter(|&(other, _)| other != record.place) {
            state.correct((record.place, other), ms);
            state.correct((other, record.place), ms);
        }
        Ok(())
    }

    fn join_site(&mut self, state: &State, label: &str, record: &mut Record) -> Result<(), String> {
        let unknown = || format!("the measurements have no label {label:?}");
        let (place, network) = (self.place(state, label).ok_or_else(unknown)?, &state.network);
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
    fn end(&mut self, state: &State, name: &str) -> Result<u32, String> {
        find(state, name).or_else(|unknown| {
            let (place, network) = (self.place(state, name), &state.network);
            let is_there =
                |&node: &u32| network.is_present(node) && Some(network.read(node).place) == place;
            let nodes = place.and_then(|place| network.at_place.get(place as usize));
            nodes.into_iter().flatten().copied().find(is_there).ok_or(unknown)
        })
    }

    fn place(&mut self, state: &State, label: &str) -> Option<u32> {
        let labels = state.network.measured()?.measurements.labels();
        if self.places.is_empty() {
            self.places.extend(labels.map(str::to_owned).zip(0..));
        }
        self.places.get(label).copied()
    }
}

fn remeasure(
    state: &mut State,
    (from, to): (u32, u32),
    latency_ms: f64,
    touched: &mut Touched,
) -> Result<(), String> {
    let Some(measured) = state.network.measured() else {
        return Err("latencies here follow from coordinates, so a single link cannot change; update the node, or plan on measurements (--rtt)".to_owned());
    };
    let places = (measured.place[from as usize], measured.place[to as usize]);
    if places.0 == places.1 {
        return Err(
            "both ends are at one place, within which there is no link to change".to_owned()
        );
    } else if latency_ms != f64::INFINITY {
        within("latency", latency_ms, MAX_LATENCY_MS)?;
    }
    state.correct(places, latency_ms);
    let senders = state.senders_between(places);
    touched.nodes.extend(&senders);
    touched.hopeful.extend(senders.into_iter().chain([from, to]));
    Ok(())
}

fn find(state: &State, id: &str) -> Result<u32, String> {
    state.network.find(id).ok_or_else(|| format!("there is no node {id:?}"))
}

fn within(what: &str, value: f64, most: f64) -> Result<f64, String> {
    match (0.0..=most).contains(&value) {
        true => Ok(value.abs()),
        false => Err(format!("a {what} lies between 0 and {most:e}, not at {value:?}")),
    }
}

fn coordinate(value: f64) -> Result<(), String> {
    match value.abs() <= MAX_LATENCY_MS {
        true => Ok(()),
        false => Err(format!("a coordinate is a number within ±{MAX_LATENCY_MS:e}, not {value:?}")),
    }
}
