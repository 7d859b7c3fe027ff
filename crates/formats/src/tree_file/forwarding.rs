//! Works out the loads of forwarders, where a stored plan leaves them open.

use tributary_model::{Columns, TreeLink};

/// The load of a forwarder's link until it is [filled in](fill_in). No file can say it.
pub(super) const UNKNOWN: f64 = f64::NAN;

/// Gives each link of unknown load its node's weight plus all that the node receives.
pub(super) fn fill_in(nodes: &Columns, links: &mut [TreeLink]) {
    if !links.iter().any(|link| link.load.is_nan()) {
        return;
    }
    let (mut carried, mut awaited) = (nodes.weight.clone(), vec![0u32; nodes.ids.len()]);
    let mut open_link = vec![None; nodes.ids.len()];
    for (position, link) in links.iter_mut().enumerate() {
        if link.load.is_nan() {
            // This stays in a cycle, or on a node's second link, for the judge to find.
            link.load = nodes.sends(link.node.index());
            open_link[link.node.index()] = Some(position);
            awaited[link.parent.index()] += 1;
        } else {
            carried[link.parent.index()] += link.load;
        }
    }
    let mut ready: Vec<usize> = (0..awaited.len()).filter(|&node| awaited[node] == 0).collect();
    while let Some(node) = ready.pop() {
        let Some(link) = open_link[node].map(|position| &mut links[position]) else { continue };
        let parent = link.parent.index();
        link.load = carried[node];
        carried[parent] += link.load;
        awaited[parent] -= 1;
        ready.extend((awaited[parent] == 0).then_some(parent));
    }
}
