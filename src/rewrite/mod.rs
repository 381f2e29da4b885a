//! From text to text: a deploy net, or a new class count.

pub mod classes;
pub mod deploy;
