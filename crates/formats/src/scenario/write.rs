//! Writes a scenario so that it reads back equal.

use std::io::{self, Write};

use tributary_connectors::OnMissing;
use tributary_connectors::SourceSpec;
use tributary_model::query::DataType;
use tributary_model::{Columns, Edge, Requirements, Scenario, Source, Stream};
use tributary_text::{FlowMap, Syntax, UNLIMITED, write_list};

use super::connections::{push_sink, push_source};
use super::own::FORMAT;
use super::schema::push_whole_column;
use super::{Connections, Contents, QuerySpec, nodes, workload};
use crate::nodes::{node_number, position_fields};
use crate::{Field, NodeTable, requirements};

/// A scenario to be written.
#[derive(Clone, Copy, Debug)]
pub struct ScenarioText<'a> {
    /// Measured latencies are not written: they stay in their matrix.
    pub scenario: &'a Scenario,
    /// Its queries.
    pub queries: &'a [QuerySpec],
    /// The table that the nodes were first read from. They keep their site and its other columns,
    /// and read back the same under its options.
    pub origin: Option<&'a NodeTable>,
    /// What its sources read and its sinks write. Paths stay as they were spelt.
    pub connections: Option<&'a Connections>,
    /// What it asks of its tree, and of each query.
    pub requirements: Requirements,
    /// A path to write in place of the nodes. The caller writes that table.
    pub node_table: Option<&'a str>,
    /// The same for the links.
    pub link_table: Option<&'a str>,
}

/// Consecutive sources of a stream.
enum Run<'a> {
    One(Source),
    /// Every node of a tier at this rate, and whether that is per unit of its weight.
    Tier(&'a str, f64, bool),
}

impl<'a> ScenarioText<'a> {
    /// Everything in one file.
    pub fn new(scenario: &'a Scenario, queries: &'a [QuerySpec]) -> Self {
        let (origin, connections) = (None, None);
        Self {
            scenario,
            queries,
            origin,
            connections,
            requirements: Requirements::new(),
            node_table: None,
            link_table: None,
        }
    }

    /// A scenario that has come from a file, with all else that the file holds.
    pub fn derived(scenario: &'a Scenario, file: &'a Contents) -> Self {
        let (origin, connections) = (Some(&file.table), Some(&file.connections));
        Self {
            origin,
            connections,
            requirements: file.requirements,
            ..Self::new(scenario, &file.queries)
        }
    }

    /// Writes the file.
    pub fn write(&self, syntax: Syntax, out: &mut dyn Write) -> io::Result<()> {
        let (Scenario { tiers, streams, sinks, tables, .. }, list) =
            (self.scenario, (syntax, "  "));
        let (first, before, after, last) = match syntax {
            Syntax::Yaml => ("format", "\n", ":", "\n"),
            Syntax::Json => ("{\"format\"", ",\n\"", "\":", "}\n"),
        };
        let key = |out: &mut dyn Write, key: &str| write!(out, "{before}{key}{after}");
        let path =
            |out: &mut dyn Write, path| write!(out, " {}", line(|it| syntax.push_text(it, path)));
        write!(out, "{first}: {}", self.format())?;
        for (name, value) in requirements::entries(&self.requirements) {
            key(out, &name)?;
            write!(out, " {value}")?;
        }
        if !tiers.kinds.is_empty() {
            key(out, "tiers")?;
            out.write_all(self.prices(syntax).as_bytes())?;
        }
        key(out, "nodes")?;
        match self.node_table {
            Some(table) => path(out, table)?,
            None => self.write_nodes(syntax, out)?,
        }
        if let Some(graph) = &self.nodes().space.graph {
            key(out, "links")?;
            let link = |row: &mut String, at| {
                syntax.push_map(row, |map| self.link(map, &graph.edges()[at]))
            };
            match self.link_table {
                Some(table) => path(out, table)?,
                None => write_list(out, list, graph.edges().len(), link)?,
            }
        }
        if !streams.is_empty() {
            key(out, "streams")?;
            self.write_streams(syntax, out)?;
        }
        if !tables.is_empty() {
            key(out, "tables")?;
            write_list(out, list, tables.len(), |row, at| {
                syntax.push_map(row, |map| {
                    map.text("name", &tables[at].name);
                    map.text("file", &tables[at].file);
                    let columns = tables[at].schema.iter().map(|column| {
                        line(|it| syntax.push_map(it, |map| push_whole_column(map, column, None)))
                    });
                    map.key("schema").extend(["[", &columns.collect::<Vec<_>>().join(", "), "]"]);
                })
            })?;
        }
        if !sinks.is_empty() {
            key(out, "sinks")?;
            write_list(out, list, sinks.len(), |row, at| {
                syntax.push_map(row, |map| {
                    map.text("name", &sinks[at].name);
                    map.text("node", self.scenario.topology.id(sinks[at].node));
                    self.connections.inspect(|it| push_sink(map, &it.sink(&sinks[at].name)));
                })
            })?;
        }
        if !self.queries.is_empty() {
            key(out, "query")?;
            write_list(out, list, self.queries.len(), |row, at| {
                push_query(row, syntax, &self.queries[at])
            })?;
        }
        out.write_all(last.as_bytes())
    }

    /// The oldest version in which a release reads all of it rightly.
    fn format(&self) -> u32 {
        let mut columns = self.scenario.streams.iter().flat_map(|stream| &stream.schema);
        let is_newer = !self.scenario.tables.is_empty()
            || columns.any(|column| column.data_type == DataType::Timestamp)
            || self.queries.iter().any(|query| query.on_missing.is_some())
            || self.connections.is_some_and(Connections::need_format_2);
        let mut asked = self.queries.iter().map(|it| &it.requirements).chain([&self.requirements]);
        if asked.any(|it| *it != Requirements::new()) { FORMAT } else { 1 + u32::from(is_newer) }
    }

    fn nodes(&self) -> &'a Columns {
        Columns::of(&self.scenario.topology)
    }

    fn prices(&self, syntax: Syntax) -> String {
        let (first, between, last) =
            if syntax == Syntax::Yaml { ("\n  ", "\n  ", "") } else { (" {\n  ", ",\n  ", "}") };
        let entries = self.scenario.tiers.kinds.iter().map(|tier| {
            line(|row| {
                syntax.push_text(row, &tier.name);
                row.push_str(": ");
                syntax.push_map(row, |map| {
                    map.number("uj_per_byte", tier.prices.uj_per_byte);
                    map.number("uj_per_row", tier.prices.uj_per_row);
                });
            })
        });
        format!("{first}{}{last}", entries.collect::<Vec<_>>().join(between))
    }

    fn write_nodes(&self, syntax: Syntax, out: &mut dyn Write) -> io::Result<()> {
        let (nodes, options) =
            (self.nodes(), self.origin.map(|it| it.options().clone()).unwrap_or_default());
        let mut fields =
            if nodes.space.measured.is_some() { Vec::new() } else { position_fields(&nodes.space) };
        fields.extend([Field::Slots, Field::Capacity, Field::Weight]);
        let fields: Vec<_> =
            fields.into_iter().map(|it| (it, it.title(nodes.space.axes.len()))).collect();
        let tier = self
            .origin
            .and_then(|table| table.columns().find(|it| Some(it.position) == table.tier));
        let mut texts: Vec<_> =
            nodes.labels.0.iter().filter(|it| nodes::is_free(&it.title)).collect();
        let mut titles: std::collections::HashSet<_> =
            tier.iter().map(|it| it.title.to_lowercase()).collect();
        texts.retain(|label| titles.insert(label.title.to_lowercase()));
        write_list(out, (syntax, "  "), nodes.ids.len(), |row, node| {
            syntax.push_map(row, |map| {
                map.text("id", nodes.ids.get(node));
                self.scenario.tiers.of(node).inspect(|tier| map.text("tier", &tier.name));
                for (field, title) in &fields {
                    match (field, node_number(nodes, *field, node)) {
                        (Field::Weight, Some(1.0)) if options.weight.is_none() => {}
                        (_, Some(number)) => map.number(title, number),
                        (Field::Capacity, None) if options.capacity.is_some() => {
                            map.text(title, UNLIMITED)
                        }
                        _ => {}
                    }
                }
                for label in texts.iter().filter(|it| !it.cells().text(node).is_empty()) {
                    map.text(&label.title, label.cells().text(node));
                }
            })
        })
    }

    fn link(&self, map: &mut FlowMap, edge: &Edge) {
        map.text("from", self.nodes().ids.get(edge.from as usize));
        map.text("to", self.nodes().ids.get(edge.to as usize));
        map.number("latency_ms", edge.latency_ms);
        if edge.bandwidth_mbps.is_finite() {
            map.number("bandwidth_mbps", edge.bandwidth_mbps);
        }
    }

    fn write_streams(&self, syntax: Syntax, out: &mut dyn Write) -> io::Result<()> {
        let [name_key, schema, sources] = match syntax {
            Syntax::Yaml => ["\n  - name:", "\n    schema:", "\n    sources:"],
            Syntax::Json => ["\n  {\"name\":", ",\n   \"schema\":", ",\n   \"sources\":"],
        };
        let [first, later, end, last] =
            if syntax == Syntax::Json { [" [", ",", "}", "]"] } else { [""; 4] };
        let list = (syntax, "      ");
        for (number, stream) in self.scenario.streams.iter().enumerate() {
            let (name, runs) = (line(|it| syntax.push_text(it, &stream.name)), self.runs(stream));
            write!(out, "{}{name_key} {name}{schema}", if number == 0 { first } else { later })?;
            write_list(out, list, stream.schema.len(), |row, at| {
                let column = &stream.schema[at];
                let from =
                    self.connections.and_then(|it| it.extraction(&stream.name, &column.name));
                syntax.push_map(row, |map| push_whole_column(map, column, from))
            })?;
            out.write_all(sources.as_bytes())?;
            write_list(out, list, runs.len(), |row, at| {
                syntax.push_map(row, |map| self.source(map, &runs[at]))
            })?;
            out.write_all(end.as_bytes())?;
        }
        out.write_all(last.as_bytes())
    }

    fn source(&self, map: &mut FlowMap, (run, spec): &(Run, Option<&SourceSpec>)) {
        let (key, name, rate) = match *run {
            Run::One(source) => ("node", self.scenario.topology.id(source.node), source.rate),
            Run::Tier(name, rate, _) => ("tier", name, rate),
        };
        map.text(key, name);
        map.number("rate", rate);
        if let Run::Tier(_, _, true) = run {
            map.key("by_weight").push_str("true");
        }
        spec.inspect(|spec| push_source(map, spec));
    }

    /// Keeps the file of a million sensors short, and lets a later sensor of the tier join in.
    fn runs(&self, stream: &Stream) -> Vec<(Run<'a>, Option<&'a SourceSpec>)> {
        let (tiers, weight) = (&self.scenario.tiers, &self.nodes().weight);
        let members = workload::members(self.scenario);
        let whole_tier = |rest: &[Source]| {
            let (first, rate) = (rest[0].node.index(), rest[0].rate);
            let (name, nodes) =
                (&*tiers.of(first)?.name, &members[usize::from(tiers.of_node[first])]);
            let run = rest.get(..nodes.len()).filter(|run| run.len() > 1);
            let run = run.filter(|run| run.iter().map(|it| &it.node).eq(nodes))?;
            let per_weight = rate / weight[first];
            match run.iter().all(|it| it.rate == rate) {
                true => Some((Run::Tier(name, rate, false), run.len())),
                false => (run.iter().all(|it| it.rate == per_weight * weight[it.node.index()]))
                    .then_some((Run::Tier(name, per_weight, true), run.len())),
            }
        };
        let nodes = stream.sources.iter().map(|it| self.scenario.topology.id(it.node));
        let specs = self.connections.map_or(Vec::new(), |it| it.as_written(&stream.name, nodes));
        let (mut runs, mut at) = (Vec::new(), 0);
        while let Some(&source) = stream.sources.get(at) {
            let spec = specs.get(at).copied().flatten();
            let is_alike = |length| specs.iter().skip(at).take(length).all(|it| *it == spec);
            let whole = whole_tier(&stream.sources[at..]).filter(|it| is_alike(it.1));
            let (run, length) = whole.unwrap_or((Run::One(source), 1));
            runs.push((run, spec));
            at += length;
        }
        runs
    }
}

fn line(fill: impl FnOnce(&mut String)) -> String {
    let mut text = String::new();
    fill(&mut text);
    text
}

/// Appends SQL as an item of a list that is indented by two. In YAML, whole lines stay lines.
fn push_sql(row: &mut String, syntax: Syntax, sql: &str) {
    let is_tidy = |lines: &&str| {
        lines.trim() == *lines
            && !lines.is_empty()
            && !lines.contains(|it| it != '\n' && Syntax::needs_escape(it))
    };
    match sql.strip_suffix('\n').filter(|it| syntax == Syntax::Yaml && is_tidy(it)) {
        Some(lines) => row.extend(["|\n    ", &lines.replace('\n', "\n    ")]),
        None => syntax.push_text(row, sql),
    }
}

fn push_query(row: &mut String, syntax: Syntax, query: &QuerySpec) {
    if *query == (QuerySpec { sql: query.sql.clone(), ..QuerySpec::default() }) {
        return push_sql(row, syntax, &query.sql);
    }
    syntax.push_map(row, |map| {
        query.name.iter().for_each(|name| map.text("name", name));
        query.strategy.iter().for_each(|name| map.text("strategy", name));
        query.selectivity.inspect(|&share| map.number("selectivity", share));
        if !query.pins.is_empty() {
            map.map("pins", |pins| {
                query.pins.iter().for_each(|(step, node)| pins.text(step, node))
            });
        }
        query.on_missing.inspect(|&it| map.text("on_missing", OnMissing::NAMES[it as usize]));
        requirements::push(map, &query.requirements);
        map.text("query", &query.sql);
    });
}
