//! Governor's planner, judged by the judge.

mod case;
mod judging;
mod long_routes;
mod measures;
mod packing;
mod properties;
mod random;
mod repair;
mod rules;
#[path = "../../../network/tests/network/size.rs"]
mod size;
