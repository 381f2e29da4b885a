//! Commands that rewrite a net's text: `make-deploy` and `set-classes`.

pub mod classes;
pub mod deploy;
