//! caffelint is a command-line program. This library is its body, and [`run`] is all that it promises.

mod analysis;
mod classes;
mod cli;
mod compare;
mod deploy;
mod disk;
mod fault;
mod files;
mod finding;
mod forks;
mod format;
#[doc(hidden)]
pub mod fuzzing;
mod graph;
mod keyword;
mod layers;
mod lint;
mod lsp;
mod memory;
mod model;
mod project;
mod report;
mod rules;
mod schema;
mod settings;
mod source;
mod syntax;
mod targets;
mod triage;
mod wording;

pub use cli::run;
