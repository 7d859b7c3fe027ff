//! What a scenario ties to its nodes: tiers, sources and sinks.

use std::collections::{BTreeMap, BTreeSet};

use tributary_model::{
    MAX_WEIGHT, NodeFields, NodeId, Prices, Scenario, Sink, Source, Stream, Tier, Tiers,
};

use super::applier::within;
use super::network::Network;

/// A scenario's tiers and sources while a batch changes them, by the [`Network`]'s numbers.
pub(super) struct Attachments<'a> {
    before: &'a Scenario,
    tiers: Tiers,
    /// The nodes that left, even if they came back.
    left: BTreeSet<u32>,
    /// By node and stream: the rate that replaces its sources, if any does.
    rates: BTreeMap<(u32, usize), Option<f64>>,
}

impl<'a> Attachments<'a> {
    pub(super) fn of(before: &'a Scenario) -> Self {
        Self { before, tiers: before.tiers.clone(), left: BTreeSet::new(), rates: BTreeMap::new() }
    }

    pub(super) fn remove(&mut self, node: u32) {
        self.left.insert(node);
        self.tiers.of_node.get_mut(node as usize).into_iter().for_each(|it| *it = Tiers::NONE);
        (0..self.before.streams.len()).for_each(|stream| _ = self.rates.remove(&(node, stream)));
    }

    pub(super) fn describe(&mut self, node: u32, fields: &NodeFields) -> Result<(), String> {
        if let Some(name) = &fields.tier {
            let (tier, of_node) = (self.tier(name.trim())?, &mut self.tiers.of_node);
            of_node.resize(of_node.len().max(node as usize + 1), Tiers::NONE);
            of_node[node as usize] = tier;
        }
        let streams = &self.before.streams;
        for (name, rate) in &fields.streams {
            let Some(stream) = streams.iter().position(|it| it.name.eq_ignore_ascii_case(name))
            else {
                let names: Vec<&str> = streams.iter().take(20).map(|it| &*it.name).collect();
                return Err(format!("there is no stream {name:?}; the streams are {names:?}"));
            };
            let rate = rate.map(|rate| within("rate", rate, MAX_WEIGHT)).transpose()?;
            self.rates.insert((node, stream), rate);
        }
        Ok(())
    }

    fn tier(&mut self, name: &str) -> Result<u16, String> {
        match self.tiers.find(name) {
            Some(tier) => Ok(tier),
            None if name.is_empty() => Ok(Tiers::NONE),
            None if self.tiers.kinds.len() == usize::from(Tiers::NONE) => {
                Err(format!("a scenario has at most {} tiers", Tiers::NONE))
            }
            None => {
                self.tiers.kinds.push(Tier { name: name.to_owned(), prices: Prices::usual(name) });
                Ok(self.tiers.kinds.len() as u16 - 1)
            }
        }
    }

    /// The scenario on this network, with its sinks on these nodes.
    pub(super) fn into_scenario(mut self, network: &Network, sinks: &[u32]) -> Scenario {
        let numbers = network.final_numbers();
        let id = |node: u32| NodeId::new(numbers[node as usize]);
        if !self.tiers.of_node.is_empty() {
            let tier = |node| self.tiers.of_node.get(node as usize).copied().unwrap_or(Tiers::NONE);
            self.tiers.of_node = network.all().map(tier).collect();
        }
        let stream = |(number, stream): (usize, &Stream)| {
            let old = stream.sources.iter().map(|source| (source.node.index() as u32, source.rate));
            let kept = old.filter(|&(node, _)| {
                !self.left.contains(&node) && !self.rates.contains_key(&(node, number))
            });
            let set = self.rates.iter().filter(|(key, _)| key.1 == number);
            let new = set.filter_map(|(&(node, _), &rate)| Some((node, rate?)));
            let sources =
                kept.chain(new).map(|(node, rate)| Source { node: id(node), rate }).collect();
            Stream { name: stream.name.clone(), schema: stream.schema.clone(), sources }
        };
        let sink = |(sink, &node): (&Sink, &u32)| Sink { node: id(node), ..sink.clone() };
        Scenario {
            topology: network.topology(),
            streams: self.before.streams.iter().enumerate().map(stream).collect(),
            sinks: self.before.sinks.iter().zip(sinks).map(sink).collect(),
            tiers: self.tiers,
            tables: self.before.tables.clone(),
        }
    }
}
