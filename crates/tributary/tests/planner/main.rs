//! Placing, checking and repairing, through the library and on the command line.

mod churn;
mod cli;
mod compare;
mod devices;
mod export;
#[path = "../folder/mod.rs"]
mod folder;
mod generated_quality;
mod library;
mod links;
mod manual;
mod measured_inputs;
mod mishaps;
mod nemo_sgd;
mod networks;
mod paper;
mod properties;
mod quality;
mod queries;
mod repair;
mod repair_commands;
mod requirements;
mod scenarios;
#[path = "../../../network/tests/network/size.rs"]
mod size;
mod stored;
mod wedge;
