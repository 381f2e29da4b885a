//! The net runs, and will not learn.

mod dead_signal;
mod exploding_signal;
mod signal;
mod signal_fix;

pub static RULES: &[&super::Rule] = &[&dead_signal::RULE, &exploding_signal::RULE];
