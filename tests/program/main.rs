//! The tests that drive the real program. They are one crate, since each crate is linked by itself.

#[path = "../support/mod.rs"]
mod support;

mod architecture;
mod baseline;
mod cases;
mod changed_layers;
mod command_line;
mod configuration;
mod data;
mod data_throughout;
mod deploy_outputs;
mod diff;
mod drift;
mod editor_capabilities;
mod editor_models;
mod fixes;
mod fmt;
mod fork_needs;
mod forks;
mod graph;
mod inert;
mod language_server;
mod layers;
mod limits;
mod make_deploy;
mod memory;
mod memory_advice;
mod memory_cards;
mod models;
mod output;
mod quiet;
mod safe_fixes;
mod saved;
mod set_classes;
mod signal;
mod silence;
mod sizes;
mod stored;
mod target_verdicts;
mod targets;
mod trees;
mod triage;
mod triage_causes;
mod triage_learning;
mod writing;
