pub(super) mod batch_norm_mode;
mod double_softmax;
mod duplicate_layer_name;
pub(super) mod ignored_settings;
mod lost_gradient;
mod single_class_softmax;
pub(super) mod unused_top;
mod value_out_of_range;
mod zero_weight_loss;
pub(super) mod zero_weights;

pub static RULES: &[&super::Rule] = &[
    &batch_norm_mode::RULE,
    &double_softmax::RULE,
    &duplicate_layer_name::RULE,
    &ignored_settings::RULE,
    &lost_gradient::RULE,
    &single_class_softmax::RULE,
    &unused_top::RULE,
    &value_out_of_range::RULE,
    &zero_weight_loss::RULE,
    &zero_weights::RULE,
];
