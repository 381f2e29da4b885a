pub(super) mod deploy_drift;
mod test_net_drift;
mod weights_drift;
mod wording;

pub static RULES: &[&super::Rule] = &[
    &deploy_drift::RULE,
    &test_net_drift::RULE,
    &weights_drift::RULE,
];
