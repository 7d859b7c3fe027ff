//! A sweep gives every label one move. Sweeps are nearly all of a fit's work, so a device may take them.

use super::anchors::Anchors;
use super::batches;
use super::layout::Layout;
use super::loss::Model;
use super::springs::Springs;
use super::vivaldi::{self, Step};

/// Up to here one core moves the labels one by one, in double precision.
pub(super) const FEW_LABELS: usize = 16_384;
/// Stepping past a label's own optimum speeds up the slow, joint moves of many labels.
pub const OVER_RELAXATION: f64 = 1.6;

/// How the labels move.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Sweep {
    /// By Vivaldi's updates for a few of their springs.
    Vivaldi { round: usize, gain: f64 },
    /// By a Gauss-Newton step on the robust loss.
    Descent { tolerance: f64 },
}

/// A device that runs sweeps.
pub trait Backend: Sync {
    /// Runs these sweeps, one after another.
    fn sweep(&self, layout: &mut Layout, springs: &Springs, sweeps: &[Sweep])
    -> Result<(), String>;
}

/// Runs sweeps on the processor.
pub struct Cpu;

impl Backend for Cpu {
    fn sweep(
        &self,
        layout: &mut Layout,
        springs: &Springs,
        sweeps: &[Sweep],
    ) -> Result<(), String> {
        let run = if springs.label_count() <= FEW_LABELS { one_by_one } else { batches::sweep };
        for &sweep in sweeps {
            tributary_model::interrupt::point();
            run(layout, springs, sweep);
        }
        Ok(())
    }
}

fn one_by_one(layout: &mut Layout, springs: &Springs, sweep: Sweep) {
    let (mut row, mut anchors) = (Vec::new(), Anchors::default());
    let model @ Model { dimensions, floor_ms, .. } = layout.model;
    for label in 0..springs.label_count() {
        layout.read(label, &mut row);
        match sweep {
            Sweep::Vivaldi { round, gain } => {
                let step = Step {
                    dimensions,
                    gain,
                    floor_ms,
                    least_height_ms: model.least_vivaldi_height_ms(),
                };
                for spring in vivaldi::samples(springs, label, label + round) {
                    vivaldi::update(
                        step,
                        &mut row,
                        layout.row(spring.peer as usize),
                        spring.rest_ms.into(),
                    );
                }
            }
            Sweep::Descent { tolerance } => {
                layout.gather(springs.at(label), &mut anchors);
                model.step(&mut row, &anchors, tolerance, OVER_RELAXATION);
            }
        }
        layout.write(label, &row);
    }
}
