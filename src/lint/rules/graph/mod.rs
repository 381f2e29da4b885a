mod cannot_backpropagate;
mod duplicate_top;
mod empty_net;
mod include_and_exclude;
mod unknown_bottom;

pub static RULES: &[&super::Rule] = &[
    &cannot_backpropagate::RULE,
    &duplicate_top::RULE,
    &empty_net::RULE,
    &include_and_exclude::RULE,
    &unknown_bottom::RULE,
];
