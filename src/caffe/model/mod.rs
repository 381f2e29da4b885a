//! Typed nets and solvers, each value with its span. Legacy forms end here.

mod block;
mod document;
mod insertion;
mod layer;
mod legacy;
mod net;
mod solver;
mod state;
mod unknown_fields;
mod violations;

pub use block::{Block, Text};
pub use document::{Choice, Document, DocumentId, Kind};
pub use layer::{Format, Layer};
pub use net::Net;
pub use solver::{NetSource, Solver, SolverNet};
pub use state::{Phase, State, StateRule};

pub use unknown_fields::{UnknownField, is_block_of};
