mod blob_count;
mod disallowed_layer_type;
mod engine_mismatch;
mod invalid_setting;
mod lrn_too_few_channels;
mod needs_fork;
mod param_mismatch;
mod python_module;
mod unknown_layer_type;

pub static RULES: &[&super::Rule] = &[
    &blob_count::RULE,
    &disallowed_layer_type::RULE,
    &engine_mismatch::RULE,
    &invalid_setting::RULE,
    &lrn_too_few_channels::RULE,
    &needs_fork::RULE,
    &param_mismatch::RULE,
    &python_module::RULE,
    &unknown_layer_type::RULE,
];
