mod hazards;
mod in_place_refused;
mod in_place_shape_change;
mod in_place_shortcut;
mod in_place_wrong_gradient;
mod in_place_wrong_output;
mod rename;

pub static RULES: &[&super::Rule] = &[
    &in_place_refused::RULE,
    &in_place_shape_change::RULE,
    &in_place_shortcut::RULE,
    &in_place_wrong_gradient::RULE,
    &in_place_wrong_output::RULE,
];
