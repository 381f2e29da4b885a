//! Splits a run's GPU memory, as `caffelint memory` computes it, among the layers of the main net.

use serde_json::{Value, json};

use crate::analysis::memory::{Estimate, Job};
use crate::report::memory::held_by_layer;
use crate::report::spelled_out;

/// The GPU memory that one layer uses.
#[derive(Clone, Copy, Default)]
pub struct Share {
    pub buffers: u64,
    pub cudnn: u64,
    pub is_whole: bool,
}

/// Returns the memory of each layer of the main net.
pub fn shares(job: &Job, estimate: &Estimate) -> Vec<Share> {
    let net = &job.nets[0];
    let layers = net.layers().zip(held_by_layer(job, estimate, 0));
    layers
        .map(|((id, _), (_, _, buffers, is_whole))| Share {
            buffers,
            cudnn: job.cudnn_share(&net.plans[id]),
            is_whole,
        })
        .collect()
}

pub fn total(job: &Job, estimate: &Estimate) -> Value {
    let rest = rest(job, estimate)
        .into_iter()
        .filter(|(_, bytes)| *bytes > 0)
        .map(|(name, bytes)| json!({ "name": name, "bytes": bytes }));
    let current = estimate
        .current_total()
        .map(|(platform, bytes)| json!({ "card": platform.to_string(), "bytes": bytes }));
    let assumptions = job.assumptions();
    json!({
        "mode": job.mode,
        "batchSize": job.nets[0].batch.map(|batch| batch.size),
        "bytes": estimate.total(),
        "isLowerBound": estimate.is_lower_bound(),
        "card": job.platform.to_string(),
        "isCardAssumed": job.platform.is_assumed,
        "currentToolkit": current,
        "rest": Value::from_iter(rest),
        "assumptions": Vec::from_iter(assumptions.iter().map(|text| spelled_out(text))),
    })
}

/// Returns the parts of the total that do not belong to a layer of the main net.
fn rest(job: &Job, estimate: &Estimate) -> [(&'static str, u64); 5] {
    let overhead = estimate.overhead;
    let buffers = |first: usize| sum(estimate.ledger.by_node[first..].iter().flatten().copied());
    let test_plans = job.nets[1..].iter().flat_map(|net| &net.plans);
    let test_cudnn = sum(test_plans.map(|plan| job.cudnn_share(plan)));
    let shared_workspace = if job.shares_workspace() {
        overhead.workspaces
    } else {
        0
    };
    [
        ("The test net", sum([buffers(1), test_cudnn])),
        (
            "The CUDA context",
            sum([overhead.context, overhead.cublas_handles]),
        ),
        (
            "The largest temporary buffer",
            estimate.buffers().saturating_sub(buffers(0)),
        ),
        ("cuDNN's shared workspace", shared_workspace),
        ("The allocator's rounding", overhead.rounding),
    ]
}

fn sum(bytes: impl IntoIterator<Item = u64>) -> u64 {
    bytes.into_iter().fold(0, u64::saturating_add)
}
