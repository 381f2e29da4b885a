//! Protobuf schemas with their default values, and the check of a syntax tree against a schema.

mod bind;
mod descriptor;
mod fragment;
mod proto;
pub mod union;

pub use bind::{Binding, Root, Violation, ViolationKind, bind, integer_value};
pub use descriptor::{EnumType, FieldKind, FieldType, MessageType, Schema};
pub use proto::{compile, compile_fragment};
