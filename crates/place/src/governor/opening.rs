//! The start of a draft: its sites on their nodes, and the branches that are to be booked.

use tributary_model::Job;

use super::NONE;
use super::draft::{Branch, Draft};
use super::layout::Origin;
use super::sharing::Offer;

impl Draft<'_> {
    /// Opens the sites, and lists the branches.
    pub(super) fn open_copy(&mut self, job: &Job, offers: &[Offer], nodes: &[u32], copy: u8) {
        let layout = self.layout;
        for (site, &node) in nodes.iter().enumerate() {
            match (site, copy) {
                (0, 1) => self.sites[0][1] = self.sites[0][0],
                _ => self.open_site(site, copy, node),
            }
        }
        for (number, leg) in layout.legs.iter().enumerate() {
            let (taps, fork) = ([NONE; 2], NONE);
            let branch = |node, origin, sources: usize, rate| {
                let (leg, sources) = (number as u16, sources as f32);
                Branch { leg, copy, node, origin, sources, rate, taps, fork }
            };
            match leg.origin {
                Origin::Stream(stream) => {
                    let sources = (0..).zip(&self.network.scenario.streams[stream].sources);
                    self.branches.extend(
                        sources.map(|(at, it)| branch(it.node.index() as u32, at, 1, it.rate)),
                    );
                }
                Origin::Site(site) => {
                    let (station, rate) =
                        (self.sites[site][usize::from(copy)], job.query.steps[leg.step].rate);
                    self.branches.push(branch(
                        nodes[site],
                        station,
                        layout.sites[site].sources,
                        rate,
                    ));
                }
                Origin::Shared => {
                    let Some(offer) = offers.iter().find(|offer| offer.step == leg.step) else {
                        continue;
                    };
                    if leg.chain.is_empty()
                        && leg.combiner.is_none()
                        && offer.is_delivered_to(nodes[leg.site])
                    {
                        self.delivered.push((number, self.sites[leg.site][0]));
                        continue;
                    }
                    let instances = offer.instances().iter();
                    self.branches
                        .extend(instances.map(|it| branch(it.node, it.operator, 1, it.rate)));
                }
            }
        }
    }
}
