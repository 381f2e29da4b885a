//! Basic types that all modules share: spans, findings, shapes, message helpers and file access.

pub mod digest;
pub mod fault;
pub mod files;
pub mod finding;
pub mod fix;
pub mod fork_need;
pub mod gap;
pub mod help;
pub mod keyword;
pub mod memo;
pub mod panics;
pub mod shape;
pub mod source;
pub mod wording;
pub mod workers;
