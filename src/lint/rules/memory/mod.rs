mod advice;
mod batch_advice;
mod depthwise_cudnn;
mod engine_advice;
pub(super) mod gpu_memory_budget;

pub static RULES: &[&super::Rule] = &[&depthwise_cudnn::RULE, &gpu_memory_budget::RULE];
