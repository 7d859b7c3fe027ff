//! Writes a plan as tables: one row per used link, or one per node.

use std::io::{self, Write};

use tributary_text::{push_number, push_text, write_rows};

use super::PlanOutput;

pub(super) fn write_links(view: &PlanOutput, out: &mut dyn Write) -> io::Result<()> {
    let (nodes, links) = (view.nodes(), &view.flows.links);
    out.write_all(b"from,to,rate,bytes_per_s,latency_ms,bandwidth_mbps\n")?;
    write_rows(out, links.len(), |row, index| {
        let link = &links[index];
        let [from, to] = [link.from, link.to].map(|end| end as usize);
        push_text(row, nodes.ids.get(from));
        row.push(',');
        push_text(row, nodes.ids.get(to));
        let figures = [link.rate, link.bytes_per_s, nodes.space.latency_ms(from, to)];
        push_figures(row, figures.map(Some).into_iter().chain([view.bandwidth_mbps(link)]));
        row.push('\n');
    })
}

impl PlanOutput<'_> {
    /// Writes one row per node: its operators, where it sends, and what it uses of its limits.
    pub fn write_nodes(&self, out: &mut dyn Write) -> io::Result<()> {
        let (nodes, order, links) = (self.nodes(), self.by_node(), &self.flows.links);
        let host = |&operator: &u32| self.plan.operators()[operator as usize].node.index();
        out.write_all(b"id,tier,operators,sends_to,slots_used,slots,load,capacity\n")?;
        write_rows(out, nodes.ids.len(), |row, node| {
            let [first, end] = [node, node + 1].map(|at| order.partition_point(|it| host(it) < at));
            let leaving = &links[links.partition_point(|link| (link.from as usize) < node)..];
            let leaving = leaving.iter().take_while(|link| link.from as usize == node);
            let receivers: Vec<&str> =
                leaving.map(|link| nodes.ids.get(link.to as usize)).collect();
            push_text(row, nodes.ids.get(node));
            let tier = self.scenario.tiers.of(node).map_or("", |tier| &tier.name);
            for cell in [tier, &self.tally(&order[first..end], ";"), &receivers.join(";")] {
                row.push(',');
                push_text(row, cell);
            }
            let slots = nodes.slots.get(node).filter(|&&slots| slots != u32::MAX);
            let figures = [
                Some(self.flows.slots[node].into()),
                slots.map(|&slots| slots.into()),
                Some(self.flows.received[node]),
                Some(nodes.capacity[node]).filter(|capacity| capacity.is_finite()),
            ];
            push_figures(row, figures);
            row.push('\n');
        })
    }
}

/// Appends a cell for each figure. One that is unlimited stays empty.
fn push_figures(row: &mut String, figures: impl IntoIterator<Item = Option<f64>>) {
    for figure in figures {
        row.push(',');
        figure.into_iter().for_each(|figure| push_number(row, figure));
    }
}
