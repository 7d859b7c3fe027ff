//! The start of a draft: its singleton steps on their nodes, and the branches that are to be reserved.

use tributary_model::Job;

use super::layout::Origin;
use super::sharing::Offer;
use super::{Branch, Draft, NONE};

impl Draft<'_> {
    /// Opens the singleton steps, and lists the branches.
    pub(crate) fn open_copy(&mut self, job: &Job, offers: &[Offer], nodes: &[u32], copy: u8) {
        let layout = self.layout;
        for (singleton, &node) in nodes.iter().enumerate() {
            match (singleton, copy) {
                (0, 1) => self.singletons[0][1] = self.singletons[0][0],
                _ => self.open_singleton(singleton, copy, node),
            }
        }
        for (number, pipeline) in layout.pipelines.iter().enumerate() {
            let (taps, fork) = ([NONE; 2], NONE);
            let branch = |node, origin, sources: usize, rate| {
                let (pipeline, sources) = (number as u16, sources as f32);
                Branch { pipeline, copy, node, origin, sources, rate, taps, fork }
            };
            match pipeline.origin {
                Origin::Stream(stream) => {
                    let sources = (0..).zip(&self.network.scenario.streams[stream].sources);
                    let new =
                        sources.map(|(at, it)| branch(it.node.index() as u32, at, 1, it.rate));
                    self.branches.extend(new);
                }
                Origin::SingletonStep(singleton) => {
                    let instance = self.singletons[singleton][usize::from(copy)];
                    let sources = layout.singletons[singleton].sources;
                    let rate = job.query.steps[pipeline.step].rate;
                    self.branches.push(branch(nodes[singleton], instance, sources, rate));
                }
                Origin::Shared => {
                    let offer = offers.iter().find(|offer| offer.step == pipeline.step);
                    let Some(offer) = offer else { continue };
                    if pipeline.chain.is_empty()
                        && pipeline.combiner.is_none()
                        && offer.is_delivered_to(nodes[pipeline.singleton])
                    {
                        self.delivered.push((number, self.singletons[pipeline.singleton][0]));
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
