mod hdf5_snapshot;
pub(super) mod ignored_solver_setting;
mod implausible_solver_value;
mod lr_policy;
pub(super) mod lr_schedule;
mod no_loss;
mod solver_nets;
mod solver_setting;
mod solver_tests;
pub(super) mod test_coverage;
mod test_net_weights;
pub(super) mod tests_never_run;
mod train_level;

pub static RULES: &[&super::Rule] = &[
    &hdf5_snapshot::RULE,
    &ignored_solver_setting::RULE,
    &implausible_solver_value::RULE,
    &lr_policy::RULE,
    &lr_schedule::RULE,
    &no_loss::RULE,
    &solver_nets::RULE,
    &solver_setting::RULE,
    &solver_tests::RULE,
    &test_coverage::RULE,
    &test_net_weights::RULE,
    &tests_never_run::RULE,
    &train_level::RULE,
];
