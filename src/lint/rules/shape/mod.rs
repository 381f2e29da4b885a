mod blob_too_large;
mod empty_blob;
mod shape_mismatch;
mod unpooling_size;

pub static RULES: &[&super::Rule] = &[
    &blob_too_large::RULE,
    &empty_blob::RULE,
    &shape_mismatch::RULE,
    &unpooling_size::RULE,
];
