//! Objectives and rules, and planning on a history.

mod cases;
mod checker;
mod history;
mod queries;
mod trees;
