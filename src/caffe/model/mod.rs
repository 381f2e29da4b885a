//! Typed nets and solvers, each value with its span. Legacy forms end here.

mod block;
mod document;
mod layer;
mod legacy;
mod misfits;
mod net;
mod solver;
mod state;
mod strangers;

pub use block::{Block, Text};
pub use document::{Choice, Document, DocumentId, Kind};
pub use layer::{Format, Layer};
pub use net::Net;
pub use solver::{NetSource, Solver, SolverNet};
pub use state::{Phase, State, StateRule};

pub use strangers::Stranger;
