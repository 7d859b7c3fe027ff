//! Lowers a tree into operators and writes them as JSON, one to a line.

use std::cmp::Reverse;
use std::io::{self, Write};

use serde::Serialize;
use tributary_model::{Columns, NodeId, Requirements, TreeLink};
use tributary_text::{push_number, write_rows};

use super::{FORMAT, FORMAT_WITH_REQUIREMENTS, MeasuredTree, NodeRole, PlanOptions};

/// A tree's operators, numbered so that inputs come first: sources, merges and forwarders by depth, the sink.
struct Lowering<'a> {
    plan: &'a MeasuredTree<'a>,
    /// Each operator's node.
    hosts: Vec<u32>,
    sources: usize,
    /// Each node's source operator, if it is a source.
    source: Vec<u32>,
    /// Each node's last operator, which takes its children's streams and sends to its parents.
    last: Vec<u32>,
    /// Every link as receiving and sending operator, in order.
    arrivals: Vec<(u32, u32)>,
}

pub(super) fn write(plan: &MeasuredTree, out: &mut dyn Write) -> io::Result<()> {
    let lowering = Lowering::new(plan);
    let sink = lowering.hosts.len() - 1;
    write_head(out, FORMAT, plan.nodes, plan.strategy, plan.options)?;
    write_member(out, "valid", plan.report.is_valid())?;
    write_member(out, "violations", plan.report.violations())?;
    write_member(out, "metrics", plan.metrics)?;
    writeln!(out, "  \"queries\": [{{\"id\":0,\"kind\":\"tree\"}}],\n  \"operators\": [")?;
    write_rows(out, sink + 1, |row, operator| {
        lowering.push_operator(row, operator);
        row.push_str(if operator == sink { "\n" } else { ",\n" });
    })?;
    out.write_all(b"  ]\n}\n")
}

/// Opens the plan JSON of a tree or of queries, with what it was made by and for.
pub(crate) fn write_head(
    out: &mut dyn Write,
    format: u64,
    nodes: &Columns,
    strategy: &str,
    options: &PlanOptions,
) -> io::Result<()> {
    let format = if options.limits.requirements == Requirements::new() {
        format
    } else {
        FORMAT_WITH_REQUIREMENTS
    };
    writeln!(out, "{{\n  \"format\": {format},")?;
    write_member(out, "strategy", strategy)?;
    write_member(out, "options", options)?;
    write_member(out, "fingerprint", super::fingerprint::of(nodes, &options.limits))
}

pub(crate) fn write_member(
    out: &mut dyn Write,
    key: &str,
    value: impl Serialize,
) -> io::Result<()> {
    writeln!(out, "  \"{key}\": {},", serde_json::to_string(&value)?)
}

/// Appends a JSON string, which for most ids is a plain copy.
pub(crate) fn push_string(row: &mut String, text: &str) {
    match text.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
        true => row.extend(["\"", text, "\""]),
        false => row.push_str(&serde_json::Value::from(text).to_string()),
    }
}

impl<'a> Lowering<'a> {
    fn new(plan: &'a MeasuredTree<'a>) -> Self {
        let (count, sink) = (plan.nodes.ids.len(), plan.tree.sink().index() as u32);
        let is_source = |&node: &u32| node != sink && plan.nodes.weight[node as usize] > 0.0;
        let mut hosts: Vec<u32> = (0..count as u32).filter(is_source).collect();
        let sources = hosts.len();
        let receives = |&node: &u32| {
            matches!(plan.role(node as usize), NodeRole::Aggregator | NodeRole::Forwarder)
        };
        hosts.extend((0..count as u32).filter(receives));
        hosts[sources..].sort_by_key(|&node| Reverse(plan.routes.depth[node as usize]));
        hosts.push(sink);

        let (mut source, mut last) = (vec![0; count], vec![0; count]);
        for (operator, &node) in hosts.iter().enumerate() {
            last[node as usize] = operator as u32;
            if operator < sources {
                source[node as usize] = operator as u32;
            }
        }
        let ends = |link: &TreeLink| (last[link.parent.index()], last[link.node.index()]);
        let mut arrivals: Vec<_> = plan.tree.links().iter().map(ends).collect();
        arrivals.sort_unstable();
        Self { plan, hosts, sources, source, last, arrivals }
    }

    fn push_operator(&self, row: &mut String, operator: usize) {
        let (host, mut digits) = (NodeId::new(self.hosts[operator]), itoa::Buffer::new());
        let (node, is_source) = (host.index(), operator < self.sources);
        let is_inner = !is_source && host != self.plan.tree.sink();
        let kind = match is_inner {
            true if self.plan.routes.forwards(node) => "forward",
            true => "merge",
            false if is_source => "source",
            false => "sink",
        };
        row.extend(["    {\"id\":", digits.format(operator), ",\"kind\":\"", kind, "\",\"node\":"]);
        push_string(row, self.plan.id(host));

        row.push_str(",\"inputs\":[");
        if !is_source {
            let own = (is_inner && self.plan.nodes.weight[node] > 0.0).then(|| self.source[node]);
            let first = self.arrivals.partition_point(|&(to, _)| (to as usize) < operator);
            let arriving =
                self.arrivals[first..].iter().take_while(|&&(to, _)| to as usize == operator);
            let inputs = own.into_iter().chain(arriving.map(|&(_, from)| from));
            for (position, input) in inputs.enumerate() {
                row.extend([if position > 0 { "," } else { "" }, digits.format(input)]);
            }
        }

        row.push_str("],\"rate\":");
        let sends = self.last[node] as usize == operator;
        match if sends { self.plan.tree.links_from(host) } else { &[] } {
            [] => push_number(row, if is_source { self.plan.nodes.weight[node] } else { 0.0 }),
            [whole] => push_number(row, whole.load),
            parts => {
                push_number(row, self.plan.sends(node));
                for (position, part) in parts.iter().enumerate() {
                    row.push_str(if position == 0 { ",\"parts\":[" } else { "," });
                    let to = digits.format(self.last[part.parent.index()]);
                    row.extend(["{\"to\":", to, ",\"rate\":"]);
                    push_number(row, part.load);
                    row.push('}');
                }
                row.push(']');
            }
        }
        if let Some(backup) = self.plan.tree.backup_of(host).filter(|_| sends) {
            row.push_str(",\"backup\":");
            push_string(row, self.plan.id(backup));
        }
        row.push_str(",\"replica\":0,\"copy\":0,\"queries\":[0]}");
    }
}
