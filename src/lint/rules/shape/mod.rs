mod blob_too_large;
mod crop_offset;
mod empty_blob;
mod shape_mismatch;
mod unpooling_size;

pub static RULES: &[&super::Rule] = &[
    &blob_too_large::RULE,
    &crop_offset::RULE,
    &empty_blob::RULE,
    &shape_mismatch::RULE,
    &unpooling_size::RULE,
];
