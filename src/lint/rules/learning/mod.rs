//! The net runs, and will not learn.

pub static RULES: &[&super::Rule] = &[];
