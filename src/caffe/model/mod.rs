//! Typed views of nets and solvers, where each value has its span. Old formats are upgraded here, so later passes see
//! only the current format.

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
