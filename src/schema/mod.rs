//! Dialects and their descriptors, and the check of a tree against one.

mod bind;
mod descriptor;
mod dialect;
mod misfit;
pub mod names;
mod proto;

pub use bind::{Binding, bind, enum_value, integer_value};
pub use descriptor::{FieldKind, FieldType, MessageId, Schema};
pub use dialect::Dialect;
pub use misfit::explain;
pub use proto::load_proto;

/// Which Caffe a file is read for, and how sure that is.
#[derive(Clone, Copy)]
pub struct Target {
    pub schema: &'static Schema,
    /// Whose layers it has: under a fork's own `.proto`, the closest built-in dialect's.
    pub dialect: Dialect,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The user named the dialect.
    Named,
    /// A fork's own `caffe.proto`, which says nothing of layer types.
    Proto,
    Guessed,
}

impl Target {
    pub fn built_in(dialect: Dialect, origin: Origin) -> Self {
        Self {
            schema: dialect.schema(),
            dialect,
            origin,
        }
    }

    /// As it reads after "in" or before "has".
    pub fn describe(&self) -> &'static str {
        match self.origin {
            Origin::Proto => "this fork's caffe.proto",
            _ => self.dialect.title(),
        }
    }
}
