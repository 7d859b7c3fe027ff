//! The way back to NebulaStream.

use std::io::{self, Write};

use tributary_formats::{Contents, NebulaSink, NebulaWorkload, write_nebulastream};
use tributary_model::query::Column;
use tributary_model::wording::quoted;
use tributary_model::{Job, LinkFlow, NodeId, Scenario, Sink};
use tributary_sql::nebulastream::{identifier, stored_type, translate};
use tributary_text::unwritable;

use super::{ExecutionPlan, Workload};

impl ExecutionPlan {
    /// Writes a NebulaStream topology that has only the links that the plan uses, and the queries in its own SQL.
    ///
    /// If the scenario was read from one, its other settings stay. What NebulaStream cannot do is an error that names it.
    pub fn write_nebulastream(&self, out: &mut dyn Write) -> io::Result<()> {
        let (Workload { file, changed, jobs, .. }, view) = (&self.workload, self.view());
        let original = Contents::of(file).nebulastream.as_deref();
        let (mut streams, mut queries, mut sinks) =
            (view.scenario.streams.clone(), Vec::new(), Vec::new());
        for job in jobs {
            let lacks = |what| {
                unwritable(&format!("the query {}: NebulaStream has no {what}", quoted(&job.name)))
            };
            let translation = translate(&job.query, &view.scenario.streams).map_err(lacks)?;
            let sink = sink_for(
                job,
                translation.columns,
                (view.scenario, original.is_some()),
                &mut sinks,
            )?;
            queries.push(format!("{} INTO {}", translation.sql, identifier(&sink).map_err(lacks)?));
        }
        for column in streams.iter_mut().flat_map(|stream| &mut stream.schema) {
            column.data_type = stored_type(column.data_type);
        }
        let (topology, streams, is_changed) =
            (&view.scenario.topology, &*streams, changed.is_some());
        let workload = NebulaWorkload { topology, streams, sinks, queries, is_changed };
        let ends = |link: &LinkFlow| (NodeId::new(link.from), NodeId::new(link.to));
        write_nebulastream(out, original, &workload, view.flows.links.iter().map(ends))
    }
}

/// The name of a sink on the job's node that takes just these columns. It is added to `sinks` if it is new there.
///
/// In a NebulaStream file a sink `has_settings`, and no other can stand in for it.
fn sink_for(
    job: &Job,
    columns: Vec<Column>,
    (scenario, has_settings): (&Scenario, bool),
    sinks: &mut Vec<NebulaSink>,
) -> io::Result<String> {
    let is_named = |sink: &Sink, name: &str| sink.name.eq_ignore_ascii_case(name);
    let here = || {
        scenario.sinks.iter().filter(|sink| sink.node == job.sink && identifier(&sink.name).is_ok())
    };
    let named =
        here().find(|sink| job.query.into.as_ref().is_some_and(|into| is_named(sink, into)));
    let fits = |name: &String| {
        sinks
            .iter()
            .all(|it| !is_named(&it.sink, name) || it.sink.node == job.sink && it.takes(&columns))
    };
    if let Some(sink) = named.filter(|sink| has_settings && !fits(&sink.name)) {
        let (query, sink) = (quoted(&job.name), quoted(&sink.name));
        let problem =
            format!("the query {query} writes other columns into {sink} than an earlier one");
        return Err(unwritable(&format!(
            "{problem}, and NebulaStream's sinks have one schema; give each its own sink"
        )));
    }
    let own = named.or(here().next()).map(|sink| sink.name.clone());
    let is_free = |name: &String| !scenario.sinks.iter().any(|sink| is_named(sink, name));
    let new = (0..).map(|number| format!("sink_{number}")).filter(is_free);
    let name = own.into_iter().chain(new).find(fits).unwrap_or_default();
    if !sinks.iter().any(|it| is_named(&it.sink, &name)) {
        sinks.push(NebulaSink { sink: Sink { name: name.clone(), node: job.sink }, columns });
    }
    Ok(name)
}
