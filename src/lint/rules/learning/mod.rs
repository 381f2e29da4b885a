//! Rules for nets that run without an error but will not learn.

mod batch_norm_factor;
mod batch_norm_too_few;
mod bilinear_without_group;
mod classified;
mod dead_signal;
mod exploding_signal;
mod frozen_net;
mod mixed_channels;
mod relu_on_scores;
mod scaled_labels;
mod signal;
mod signal_fix;
mod single_class_data;
mod sorted_data;
mod tests_on_training_data;
mod trial_size;
mod unpaired_labels;
mod unused_classes;
pub(super) mod vanishing_rate;

pub static RULES: &[&super::Rule] = &[
    &batch_norm_factor::RULE,
    &batch_norm_too_few::RULE,
    &bilinear_without_group::RULE,
    &dead_signal::RULE,
    &exploding_signal::RULE,
    &frozen_net::RULE,
    &mixed_channels::RULE,
    &relu_on_scores::RULE,
    &scaled_labels::RULE,
    &single_class_data::RULE,
    &sorted_data::RULE,
    &tests_on_training_data::RULE,
    &unpaired_labels::RULE,
    &unused_classes::RULE,
    &vanishing_rate::RULE,
];
