//! Packs one job, step by step from its sources: each on the best node that has room, or else split.

use rand::RngExt;
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use tributary_model::query::{Operation, Partials};
use tributary_model::{Job, OperatorKind as Kind, Part, Pin};

use super::room::{Room, Take};
use super::sketch::{Sketch, Stream};
use crate::NONE;
use crate::graph::{Hop, Load};

/// A host is rated by its routes from so many of the streams, and looked for near so many.
const SAMPLES: usize = 16;
const ANCHORS: usize = 3;
/// Of the hosts that seem to have room, so many are tried.
const TRIES: usize = 12;
const MOST_LEVELS: usize = 32;

/// One of the ways in which a job is tried.
#[derive(Clone, Copy)]
pub(super) struct Manner {
    /// Whether filters and projections run where their rows are, if a slot is free there.
    pub(super) is_early: bool,
    /// Whether streams share the instances on the roomiest nodes, and not take the least detour.
    pub(super) is_thrifty: bool,
    /// Whether an aggregation that fits no node gets a tree rather than parts.
    pub(super) prefers_tree: bool,
    /// Whether the sink keeps room for the result until that is sent.
    pub(super) spares_sink: bool,
    /// By which share the ratings of hosts are blurred.
    pub(super) noise: f64,
}

pub(super) struct Packer<'a, 'b> {
    pub(super) room: &'b mut Room<'a>,
    pub(super) job: &'b Job,
    pub(super) sketch: Sketch,
    pub(super) manner: Manner,
    pub(super) may_split: bool,
    /// In a repair, the steps with their nodes in the old plan, in order.
    pub(super) old: &'b [(usize, u32)],
    pub(super) random: &'b mut Random,
}

/// An instance whose inputs have been sent.
pub(super) struct Host {
    pub(super) node: u32,
    pub(super) part: Part,
    pub(super) inputs: Vec<Stream>,
}

/// The room that a job's result takes at its sink.
pub(super) fn result_of(job: &Job) -> Take {
    let steps = &job.query.steps;
    let rows = steps[steps.len() - 1].inputs.iter().map(|&it| steps[it].rate).sum();
    Take::Hop(Hop { to: job.sink.index() as u32, link: NONE }, Load::of(rows, 0.0))
}

pub(super) fn rate_of(streams: &[Stream]) -> f64 {
    streams.iter().map(|it| it.rate).sum()
}

impl Packer<'_, '_> {
    /// If the job does not fit, nothing stays reserved.
    pub(super) fn pack(mut self) -> Option<Sketch> {
        let (last, sink) = (self.job.query.steps.len() - 1, (self.sink(), Part::default()));
        self.spare_sink(1);
        let results = self.inputs_of(last);
        self.spare_sink(-1);
        let Some(inputs) = results.and_then(|results| self.send_all(&results, sink)) else {
            self.sketch.undo(self.room, [0, 0]);
            return None;
        };
        self.sketch.add(Kind::Sink, last, sink, inputs.iter().map(|it| it.operator).collect());
        Some(self.sketch)
    }

    fn sink(&self) -> u32 {
        self.job.sink.index() as u32
    }

    fn spare_sink(&mut self, sign: i32) {
        self.room.book(result_of(self.job), sign * i32::from(self.manner.spares_sink));
    }

    /// Undoes what some work has reserved, if it fails.
    pub(super) fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mark = self.sketch.mark();
        let outcome = self.room.budget.affords(0).then(|| work(self)).flatten();
        outcome.is_none().then(|| self.sketch.undo(self.room, mark));
        outcome
    }

    fn send_all(&mut self, streams: &[Stream], to: (u32, Part)) -> Option<Vec<Stream>> {
        self.room.budget.spend(streams.len());
        streams.iter().map(|&it| self.sketch.send(self.room, it, to)).collect()
    }

    /// Takes a slot on a node, and brings a part of some streams there.
    pub(super) fn open(&mut self, streams: &[Stream], node: u32, part: Part) -> Option<Host> {
        self.attempt(|it| {
            it.room.has_slot(node).then(|| it.sketch.take(it.room, Take::Slot(node)))?;
            Some(Host { node, part, inputs: it.send_all(streams, (node, part))? })
        })
    }

    /// An aggregation does the work of a union below it.
    fn inputs_of(&mut self, step: usize) -> Option<Vec<Stream>> {
        let steps = &self.job.query.steps;
        let (own, mut all) = (&steps[step], Vec::new());
        let skips = |input: usize| {
            own.operation.kind() == Kind::Aggregate
                && steps[input].operation == Operation::Union
                && self.job.pins[input].is_none()
        };
        let inputs = if skips(own.inputs[0]) { &steps[own.inputs[0]].inputs } else { &own.inputs };
        for (at, &input) in inputs.iter().enumerate() {
            let side = if own.operation.kind() == Kind::Join { at } else { 0 };
            all.extend(self.output_of(input)?.into_iter().map(|it| Stream { side, ..it }));
        }
        Some(all)
    }

    fn output_of(&mut self, step: usize) -> Option<Vec<Stream>> {
        let own = &self.job.query.steps[step];
        let (kind, row_bytes) = (own.operation.kind(), own.bytes_of(|column| own.needed[column]));
        let blank = Stream {
            operator: NONE,
            node: NONE,
            step,
            side: 0,
            rate: 0.0,
            row_bytes,
            sources: 1.0,
            is_partial: false,
            is_part: false,
        };
        if let Operation::Source(stream) = own.operation {
            let sources = self.room.network.scenario.streams[stream].sources.iter().zip(0..);
            let streams = sources.map(|(source, replica)| {
                let node = source.node.index() as u32;
                let operator = self.sketch.add(kind, step, (node, Part::default()), Vec::new());
                self.sketch.instances[operator as usize].replica = replica;
                Stream { operator, node, rate: source.rate, ..blank }
            });
            return Some(streams.collect());
        }
        let inputs = self.inputs_of(step)?;
        let hosts = match self.job.pins[step] {
            _ if own.is_blocking() => self.hosts_of_window(step, &inputs)?,
            Some(Pin::Node(node)) if !inputs.is_empty() => {
                vec![self.open(&inputs, node.index() as u32, Part::default())?]
            }
            _ => self.spread(Some(step), inputs, None)?,
        };
        let emit = |Host { node, part, inputs }: Host| {
            let operator = self.sketch.add(
                kind,
                step,
                (node, part),
                inputs.iter().map(|it| it.operator).collect(),
            );
            let (rate, is_part) = match own.is_blocking() {
                true => (own.rate * part.share(), !part.is_whole()),
                false => {
                    let rate = rate_of(&inputs) * own.operation.selectivity().unwrap_or(1.0);
                    (rate, !part.is_whole() || inputs.iter().any(|it| it.is_part))
                }
            };
            Stream {
                operator,
                node,
                rate,
                sources: inputs.iter().map(|it| it.sources).sum(),
                is_part,
                ..blank
            }
        };
        Some(hosts.into_iter().map(emit).collect())
    }

    /// Without a step, no pin counts.
    pub(super) fn allows(&self, step: Option<usize>, node: u32) -> bool {
        let pin = step.and_then(|step| self.job.pins[step]);
        pin.is_none_or(|pin| pin.allows(&self.room.network.scenario.tiers, node as usize))
    }

    pub(super) fn was_on(&self, step: Option<usize>, node: u32) -> bool {
        step.is_some_and(|step| self.old.binary_search(&(step, node)).is_ok())
    }

    pub(super) fn anchors(&self, streams: &[Stream]) -> Vec<u32> {
        let nodes =
            streams.iter().step_by(streams.len().div_ceil(ANCHORS).max(1)).map(|it| it.node);
        nodes.chain([self.sink()]).collect()
    }

    /// Some nodes, with those that need less room or have a claim, by the latency of streams that go
    /// through them to the sink. A step's old nodes come first.
    pub(super) fn ranked(
        &mut self,
        step: Option<usize>,
        streams: &[Stream],
        mut nodes: Vec<u32>,
    ) -> Vec<u32> {
        nodes.extend(streams.iter().take(4 * SAMPLES).map(|it| it.node).chain([self.sink()]));
        nodes.extend(self.old.iter().filter(|it| Some(it.0) == step).map(|it| it.1));
        if let Some(Pin::Node(node)) = step.and_then(|step| self.job.pins[step]) {
            nodes.push(node.index() as u32);
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes.retain(|&node| self.allows(step, node));
        let samples = streams.iter().step_by(streams.len().div_ceil(SAMPLES).max(1));
        let samples: Vec<_> =
            samples.map(|it| (it.sources.max(1.0), self.room.ms_from(it.node))).collect();
        let (sources, to_sink) =
            (samples.iter().map(|it| it.0).sum::<f64>(), self.room.ms_to(self.sink()));
        self.room.budget.spend(nodes.len() * (samples.len() + 2));
        let mut rated = Vec::with_capacity(nodes.len());
        for node in nodes {
            let ms =
                samples.iter().fold(sources * to_sink(node), |sum, it| sum + it.0 * it.1(node));
            let blur = if self.manner.noise > 0.0 {
                self.manner.noise * self.random.random::<f64>()
            } else {
                0.0
            };
            // Of equally fast nodes, one that has a part of the input needs less room.
            let is_origin = streams.iter().take(SAMPLES).any(|it| it.node == node);
            let key = (
                !self.was_on(step, node),
                ((ms * (1.0 + blur)) as f32).to_bits(),
                !is_origin,
                node,
            );
            rated.extend(ms.is_finite().then_some(key));
        }
        rated.sort_unstable();
        rated.into_iter().map(|it| it.3).collect()
    }

    /// The best node that takes all of some streams.
    fn one_host(&mut self, step: usize, streams: &[Stream]) -> Option<Host> {
        let (total, sink) = (rate_of(streams), self.sink());
        let nodes = self.room.hosts(&self.anchors(streams), total);
        let mut tries = 0;
        self.ranked(Some(step), streams, nodes).into_iter().find_map(|node| {
            // On the sink, the input takes the place of the result.
            (node == sink).then(|| self.spare_sink(-1));
            let local: f64 = streams.iter().filter(|it| it.node == node).map(|it| it.rate).sum();
            let may_fit =
                self.room.has_slot(node) && self.room.at(node) >= (total - local) * (1.0 - 1e-9);
            tries += usize::from(may_fit);
            let host =
                (may_fit && tries <= TRIES).then(|| self.open(streams, node, Part::default()));
            (node == sink).then(|| self.spare_sink(1));
            host.flatten()
        })
    }

    fn hosts_of_window(&mut self, step: usize, streams: &[Stream]) -> Option<Vec<Host>> {
        let partials = match &self.job.query.steps[step].operation {
            Operation::Aggregate(aggregate) => aggregate.partials,
            _ => None,
        };
        let tree = |it: &mut Self| it.attempt(|it| Some(vec![it.tree(step, streams, partials?)?]));
        let parts = |it: &mut Self| it.attempt(|it| it.parts(step, streams));
        self.one_host(step, streams).map(|host| vec![host]).or_else(|| {
            match self.manner.prefers_tree {
                true => tree(self).or_else(|| parts(self)),
                false => parts(self).or_else(|| tree(self)),
            }
        })
    }

    /// Merges the streams of an aggregation, level by level, until one node takes them.
    fn tree(
        &mut self,
        step: usize,
        streams: &[Stream],
        Partials { most_rate, row_bytes }: Partials,
    ) -> Option<Host> {
        let mut streams = streams.to_vec();
        for _ in 0..MOST_LEVELS {
            let before = rate_of(&streams);
            let hosts = self.spread(None, streams, Some(most_rate))?;
            let merge = |Host { node, part, inputs }: Host| {
                let (rate, sources) =
                    (rate_of(&inputs).min(most_rate), inputs.iter().map(|it| it.sources).sum());
                let numbers = |is_partial| -> Vec<u32> {
                    inputs
                        .iter()
                        .filter(|it| it.is_partial == is_partial)
                        .map(|it| it.operator)
                        .collect()
                };
                let (rows, mut partials) = (numbers(false), numbers(true));
                let has_partials = !partials.is_empty();
                partials
                    .extend((!rows.is_empty()).then(|| {
                        self.sketch.add(Kind::PartialAggregate, step, (node, part), rows)
                    }));
                let operator = if has_partials {
                    self.sketch.add(Kind::Merge, step, (node, Part::default()), partials)
                } else {
                    partials[0]
                };
                Stream {
                    operator,
                    node,
                    step,
                    rate,
                    row_bytes,
                    sources,
                    is_partial: true,
                    is_part: true,
                    side: 0,
                }
            };
            streams = hosts.into_iter().map(merge).collect();
            if let Some(root) = self.one_host(step, &streams) {
                return Some(root);
            }
            (rate_of(&streams) < before).then_some(())?;
        }
        None
    }

    /// Finds each stream an instance of a step that works row by row, or a merge that emits `most_rate`.
    fn spread(
        &mut self,
        step: Option<usize>,
        mut streams: Vec<Stream>,
        most_rate: Option<f64>,
    ) -> Option<Vec<Host>> {
        streams.sort_by(|a, b| b.rate.total_cmp(&a.rate));
        let (mut hosts, mut parts) = (Vec::<Host>::new(), Vec::new());
        let mut host_on = foldhash::HashMap::<u32, usize>::default();
        let is_thrifty = self.manner.is_thrifty || most_rate.is_some();
        for stream in streams {
            let mut join =
                |it: &mut Self, hosts: &mut Vec<Host>, node: u32| match host_on.get(&node) {
                    Some(&at) => {
                        let sent = it
                            .attempt(|it| it.sketch.send(it.room, stream, (node, Part::default())));
                        sent.map(|sent| hosts[at].inputs.push(sent)).is_some()
                    }
                    None => it.open(&[stream], node, Part::default()).is_some_and(|host| {
                        host_on.insert(node, hosts.len());
                        hosts.push(host);
                        true
                    }),
                };
            let stays = most_rate.map_or(self.manner.is_early, |most| stream.rate > most);
            if stays && self.allows(step, stream.node) && join(self, &mut hosts, stream.node) {
                continue;
            }
            let has_room =
                |it: &&Host| it.node == stream.node || self.room.at(it.node) >= stream.rate;
            let open: Vec<u32> =
                hosts.iter().rev().take(64 * SAMPLES).filter(has_room).map(|it| it.node).collect();
            let mut nodes = self.room.hosts(&self.anchors(&[stream]), stream.rate);
            nodes.extend(&open);
            let mut nodes = self.ranked(step, &[stream], nodes);
            nodes.retain(|&node| {
                let has_room = node == stream.node || self.room.at(node) >= stream.rate;
                has_room && (self.room.has_slot(node) || open.contains(&node))
            });
            if is_thrifty {
                let room = |node: u32| {
                    if open.contains(&node) {
                        f64::INFINITY
                    } else {
                        self.room.at(node).min(f64::MAX)
                    }
                };
                nodes.sort_by_cached_key(|&node| std::cmp::Reverse(room(node).to_bits()));
            }
            if !nodes.into_iter().take(TRIES).any(|node| join(self, &mut hosts, node)) {
                parts.extend(self.split_rows(step, stream)?);
            }
        }
        hosts.extend(parts);
        Some(hosts)
    }
}
