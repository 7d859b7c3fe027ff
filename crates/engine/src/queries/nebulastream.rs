//! The way back to NebulaStream.

use std::borrow::Cow;
use std::io::{self, Write};

use tributary_formats::{Contents, QuerySpec, write_nebulastream};
use tributary_model::{Job, LinkFlow, NodeId, Scenario, Sink};

use super::{ExecutionPlan, Workload};

impl ExecutionPlan {
    /// Writes a NebulaStream topology that has only the links that the plan uses.
    ///
    /// If the scenario was read from one and has not changed, all else in that file stays.
    pub fn write_nebulastream(&self, out: &mut dyn Write) -> io::Result<()> {
        let (Workload { file, changed, jobs, .. }, view) = (&self.workload, self.view());
        let original = Contents::of(file).nebulastream.as_deref().filter(|_| changed.is_none());
        let mut scenario = Cow::Borrowed(view.scenario);
        let spec = |job| QuerySpec { sql: with_into(job, &mut scenario), ..QuerySpec::default() };
        let queries: Vec<QuerySpec> = jobs.iter().map(spec).collect();
        let ends = |link: &LinkFlow| (NodeId::new(link.from), NodeId::new(link.to));
        write_nebulastream(out, original, (&scenario, &queries), view.flows.links.iter().map(ends))
    }
}

/// A job's SQL with an `INTO` that leads to its sink, which NebulaStream knows no other way to name.
/// The scenario gets a sink on that node if it has none.
fn with_into(job: &Job, scenario: &mut Cow<Scenario>) -> String {
    let (query, sinks) = (&job.query, &scenario.sinks);
    let is_named = |sink: &Sink, name: &str| sink.name.eq_ignore_ascii_case(name);
    let mut here = sinks.iter().filter(|sink| sink.node == job.sink);
    if here.clone().any(|sink| query.into.as_ref().is_some_and(|into| is_named(sink, into))) {
        return query.sql.clone();
    }
    let needs_no_quotes = |sink: &&Sink| {
        sink.name.starts_with(|sign: char| sign.is_ascii_alphabetic())
            && sink.name.chars().all(|sign| sign.is_ascii_alphanumeric() || sign == '_')
    };
    let name = here.find(needs_no_quotes).map(|sink| sink.name.clone()).unwrap_or_else(|| {
        let mut names = (0..).map(|number| format!("sink_{number}"));
        let is_free = |name: &String| !scenario.sinks.iter().any(|sink| is_named(sink, name));
        let name = names.find(is_free).unwrap_or_default();
        scenario.to_mut().sinks.push(Sink { name: name.clone(), node: job.sink });
        name
    });
    let (mut sql, keyword) = (query.sql.clone(), if query.into.is_some() { "" } else { " INTO " });
    sql.replace_range(query.into_span.clone(), &format!("{keyword}{name}"));
    sql
}
