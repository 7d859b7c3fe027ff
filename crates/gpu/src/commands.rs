//! The order in which the kernels run.

use tributary_trees::strategies::nemo_sgd::KMEANS_BATCHES;

use crate::buffers::{ARGUMENT_STRIDE, ARGUMENTS, Buffers};
use crate::constants::{
    DIGITS, GRID_PASSES, GROUP_PASSES, LANES, SORT_TILE, Span, Stage, WIDE_LANES,
};
use crate::kernels::{Kernels, SCHEDULE};
use crate::profile::Profiler;
use crate::shape::Shape;

/// The rounds of claims in one replay. A trial that needs more goes on in the next.
pub(crate) const CLAIM_ROUNDS: u32 = 16;

const _: () = assert!(KMEANS_BATCHES < ARGUMENTS && Stage::ALL.len() <= ARGUMENTS as usize);

/// Records dispatches: into one compute pass, or for a profile each into its own.
pub(crate) struct Commands<'a> {
    pub(crate) encoder: &'a mut wgpu::CommandEncoder,
    pub(crate) pass: Option<wgpu::ComputePass<'static>>,
    pub(crate) kernels: &'a Kernels,
    pub(crate) buffers: &'a Buffers,
    pub(crate) shape: &'a Shape,
    pub(crate) profiler: Option<&'a Profiler>,
}

/// How many workgroups a dispatch has.
#[derive(Clone, Copy)]
pub(crate) enum Size {
    /// So many for each of so many trials.
    Fixed([u32; 2]),
    /// As many as the device has worked out.
    Scheduled(Span),
}

impl Commands<'_> {
    /// Renumbers the nodes by cell. All trials share the result.
    pub(crate) fn build_grid(&mut self) {
        let nodes = self.shape.nodes as usize;
        self.direct("find_cells", 0, nodes.div_ceil(WIDE_LANES), 1);
        let tiles = nodes.div_ceil(SORT_TILE);
        for digit in 0..GRID_PASSES {
            self.direct("count_digits", digit, tiles, 1);
            self.direct("sum_blocks", 0, (DIGITS * tiles).div_ceil(WIDE_LANES), 1);
            self.direct("sum_totals", 0, 1, 1);
            self.direct("scatter_digits", digit, tiles, 1);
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
        self.prefix_sum(Span::NodeTally);
        self.indirect("collect", 0, Span::NodeTiles);
        self.grouping();
        self.schedule(Stage::Descend);
        self.indirect("place_virtually", 0, Span::Queue);
        self.mapping();
        self.schedule(Stage::Pause);
    }

    fn grouping(&mut self) {
        self.indirect("start_centres", 0, Span::Centres);
        for batch in 1..=KMEANS_BATCHES {
            self.indirect("assign_samples", batch, Span::Samples);
            self.indirect("move_centres", batch, Span::Centres);
        }
        self.indirect("assign_streams", 0, Span::Streams);
        for digit in 0..GROUP_PASSES {
            self.indirect("count_digits", digit, Span::SortTiles);
            self.prefix_sum(Span::SortTally);
            self.indirect("scatter_digits", digit, Span::SortTiles);
        }
        self.indirect("find_clusters", 0, Span::Streams);
        self.indirect("cut_groups", 0, Span::Centres);
    }

    fn prefix_sum(&mut self, tally: Span) {
        self.indirect("sum_blocks", 0, tally);
        self.indirect("sum_totals", 0, Span::Trial);
    }

    fn mapping(&mut self) {
        for _ in 0..CLAIM_ROUNDS {
            self.schedule(Stage::Claim);
            self.indirect("propose", 0, Span::Groups);
            self.indirect("settle", 0, Span::Groups);
        }
        self.schedule(Stage::Rank);
        self.indirect("rank_members", 0, Span::Groups);
        self.schedule(Stage::Join);
        self.indirect("join", 0, Span::Groups);
    }

    fn schedule(&mut self, stage: Stage) {
        self.direct(SCHEDULE, stage as u32, 1, 1);
    }

    fn over_all_nodes(&mut self, kernel: &'static str) {
        self.direct(kernel, 0, (self.shape.nodes as usize).div_ceil(WIDE_LANES), self.shape.trials);
    }

    pub(crate) fn direct(
        &mut self,
        kernel: &'static str,
        argument: u32,
        count: usize,
        trials: u32,
    ) {
        self.dispatch(kernel, argument, Size::Fixed([count as u32, trials]));
    }

    fn indirect(&mut self, kernel: &'static str, argument: u32, span: Span) {
        self.dispatch(kernel, argument, Size::Scheduled(span));
    }

    fn dispatch(&mut self, kernel: &'static str, argument: u32, size: Size) {
        let Buffers { bind_groups, dispatches, .. } = self.buffers;
        let timestamp_writes = self.profiler.map(|profiler| {
            self.pass = None;
            let lanes = match size {
                Size::Scheduled(span) => span.lanes(),
                Size::Fixed(_) if kernel == SCHEDULE => LANES,
                Size::Fixed(_) => WIDE_LANES,
            };
            profiler.watch(self.encoder, dispatches, kernel, size, lanes)
        });
        let pass = self.pass.get_or_insert_with(|| {
            let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
            let mut pass = self.encoder.begin_compute_pass(&descriptor).forget_lifetime();
            pass.set_bind_group(0, &bind_groups[0], &[]);
            pass.set_bind_group(2, &bind_groups[2], &[]);
            pass
        });
        pass.set_pipeline(self.kernels.get(kernel));
        pass.set_bind_group(1, &bind_groups[1], &[argument * ARGUMENT_STRIDE]);
        match size {
            Size::Fixed([count, trials]) => pass.dispatch_workgroups(count, trials, 1),
            Size::Scheduled(span) => pass.dispatch_workgroups_indirect(dispatches, span.offset()),
        }
    }
}
