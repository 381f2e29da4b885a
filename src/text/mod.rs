//! Protobuf's text format, schemas and the formatter. It knows nothing of layers.

pub mod comments;
pub mod format;
pub mod schema;
pub mod syntax;
