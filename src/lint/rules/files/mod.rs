mod data_mismatch;
mod data_not_found;
mod data_source;
mod database_backend;
mod hdf5_data;
mod hdf5_output;
mod image_list;
mod label_out_of_range;
mod merged_batch_norm;
pub(super) mod net_not_found;
pub(super) mod not_checked;
mod path_escape;
mod shared_leveldb;
pub(super) mod snapshot_folder;
mod unreadable_data;
mod weights_cause;
mod weights_format;
mod weights_mismatch;
pub mod weights_missing;
mod weights_unreadable;
mod weights_unused;

pub static RULES: &[&super::Rule] = &[
    &data_mismatch::RULE,
    &data_not_found::RULE,
    &data_source::RULE,
    &database_backend::RULE,
    &hdf5_data::RULE,
    &hdf5_output::RULE,
    &image_list::RULE,
    &label_out_of_range::RULE,
    &net_not_found::RULE,
    &not_checked::RULE,
    &path_escape::RULE,
    &shared_leveldb::RULE,
    &snapshot_folder::RULE,
    &unreadable_data::RULE,
    &weights_format::RULE,
    &weights_mismatch::RULE,
    &weights_missing::RULE,
    &weights_unreadable::RULE,
    &weights_unused::RULE,
];
