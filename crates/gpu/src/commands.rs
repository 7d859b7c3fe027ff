//! The order in which the kernels run.

use tributary_trees::strategies::nemo_sgd::KMEANS_BATCHES;

use crate::buffers::{ARGUMENT_STRIDE, ARGUMENTS, Buffers};
use crate::constants::{GRID_PASSES, GROUP_PASSES, Span, Stage, WIDE_LANES, sort_workgroups};
use crate::kernels::{Kernels, SCHEDULE};
use crate::shape::Shape;

/// The rounds of claims in one replay. A trial that needs more goes on in the next.
pub(crate) const CLAIM_ROUNDS: u32 = 16;

const _: () = assert!(KMEANS_BATCHES < ARGUMENTS && Stage::ALL.len() <= ARGUMENTS as usize);

/// Records dispatches into one compute pass.
pub(crate) struct Commands<'a> {
    pass: wgpu::ComputePass<'a>,
    kernels: &'a Kernels,
    buffers: &'a Buffers,
    shape: &'a Shape,
}

impl<'a> Commands<'a> {
    pub(crate) fn new(
        encoder: &'a mut wgpu::CommandEncoder,
        kernels: &'a Kernels,
        buffers: &'a Buffers,
        shape: &'a Shape,
    ) -> Self {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_bind_group(0, &buffers.bind_groups[0], &[]);
        pass.set_bind_group(2, &buffers.bind_groups[2], &[]);
        Self { pass, kernels, buffers, shape }
    }

    /// Renumbers the nodes by cell. All trials share the result.
    pub(crate) fn build_grid(&mut self) {
        let nodes = self.shape.nodes as usize;
        self.direct("find_cells", 0, nodes.div_ceil(WIDE_LANES), 1);
        for digit in 0..GRID_PASSES {
            self.direct("count_digits", digit, sort_workgroups(nodes), 1);
            self.direct("sum_digits", digit, 1, 1);
            self.direct("scatter_digits", digit, sort_workgroups(nodes), 1);
        }
        let cell_edges = self.shape.grid_side.pow(2) as usize + 1;
        self.direct("renumber", 0, nodes.max(cell_edges).div_ceil(WIDE_LANES), 1);
    }

    pub(crate) fn clear_trees(&mut self) {
        self.over_all_nodes("clear_tree");
    }

    pub(crate) fn finish_trees(&mut self) {
        self.over_all_nodes("finish_tree");
    }

    /// The stages of one level. The commands never vary: the device decides which trials take part
    /// in a stage, and a dispatch for none has no workgroups.
    pub(crate) fn replay(&mut self) {
        self.schedule(Stage::Weigh);
        self.indirect("weigh_streams", 0, Span::NodeTiles);
        self.schedule(Stage::Group);
        self.indirect("make_offers", 0, Span::NodeTiles);
        self.indirect("sum_tiles", 0, Span::Trial);
        self.indirect("collect", 0, Span::NodeTiles);
        self.grouping();
        self.schedule(Stage::Descend);
        self.indirect("place_virtually", 0, Span::Queue);
        self.mapping();
        self.schedule(Stage::Pause);
    }

    fn grouping(&mut self) {
        self.indirect("start_centres", 0, Span::CentreValues);
        for batch in 1..=KMEANS_BATCHES {
            self.indirect("assign_samples", batch, Span::Samples);
            self.indirect("move_centres", batch, Span::CentreValues);
        }
        self.indirect("assign_streams", 0, Span::Streams);
        for digit in 0..GROUP_PASSES {
            self.indirect("count_digits", digit, Span::SortTiles);
            self.indirect("sum_digits", digit, Span::Trial);
            self.indirect("scatter_digits", digit, Span::SortTiles);
        }
        self.indirect("cut_groups", 0, Span::Trial);
    }

    fn mapping(&mut self) {
        for _ in 0..CLAIM_ROUNDS {
            self.schedule(Stage::Claim);
            self.indirect("propose", 0, Span::Claimers);
            self.indirect("settle", 0, Span::Trial);
        }
        self.schedule(Stage::Rank);
        self.indirect("rank_members", 0, Span::Groups);
        self.schedule(Stage::Join);
        self.indirect("join", 0, Span::Groups);
    }

    fn schedule(&mut self, stage: Stage) {
        self.direct(SCHEDULE, stage as u32, 1, 1);
    }

    fn over_all_nodes(&mut self, kernel: &str) {
        self.direct(kernel, 0, (self.shape.nodes as usize).div_ceil(WIDE_LANES), self.shape.trials);
    }

    pub(crate) fn direct(&mut self, kernel: &str, argument: u32, workgroups: usize, trials: u32) {
        self.choose(kernel, argument);
        self.pass.dispatch_workgroups(workgroups as u32, trials, 1);
    }

    fn indirect(&mut self, kernel: &str, argument: u32, span: Span) {
        self.choose(kernel, argument);
        self.pass.dispatch_workgroups_indirect(&self.buffers.dispatches, 12 * span as u64);
    }

    fn choose(&mut self, kernel: &str, argument: u32) {
        self.pass.set_pipeline(self.kernels.get(kernel));
        self.pass.set_bind_group(1, &self.buffers.bind_groups[1], &[argument * ARGUMENT_STRIDE]);
    }
}
