mod blob_too_large_for_gpu;
mod budget_fix;
pub(super) mod depthwise_cudnn;
pub(super) mod gpu_memory_budget;
mod smallest_image;

pub use budget_fix::batch_fix;

pub static RULES: &[&super::Rule] = &[
    &blob_too_large_for_gpu::RULE,
    &depthwise_cudnn::RULE,
    &gpu_memory_budget::RULE,
];
