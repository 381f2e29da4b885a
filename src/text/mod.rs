//! Protobuf's text format: the parser, schemas and the formatter. This module knows nothing about layers.

pub mod comments;
pub mod format;
pub mod schema;
pub mod syntax;
