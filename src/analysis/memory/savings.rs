//! Finds the edits that save the most memory without changing what the net computes.

use super::Platform;
use super::overhead;
use super::search::is_same_net;
use super::{Estimate, Job, Mode};
use crate::analysis::shapes::Analysis;
use crate::base::wording::{counted, listed, quoted};
use crate::caffe::layers::Operation;
use crate::caffe::layers::plan::Plan;
use crate::caffe::layers::plan::{Sharing, ValueChange};

/// Smaller savings are not worth reporting.
const LEAST: u64 = 1 << 20;

#[derive(serde::Serialize)]
pub struct Saving {
    pub change: String,
    pub bytes: u64,
}

/// Returns the possible savings, largest first.
pub fn savings(job: &Job, estimate: &Estimate) -> Vec<Saving> {
    let mut savings = Vec::new();
    for (index, net) in job.nets.iter().enumerate().skip(1) {
        let has_own_batch = job.nets_sharing_batch(index).next() == Some(index);
        let Some(batch) = net.batch.filter(|batch| batch.size > 1 && has_own_batch) else {
            continue;
        };
        let smaller = job.with_batch(index, 1);
        if is_same_net(&smaller.nets[index], net) {
            let change = format!(
                "test with batch_size: 1 instead of {}, and a test_iter {} times as large",
                batch.size, batch.size
            );
            savings.push(Saving {
                change,
                bytes: estimate.total().saturating_sub(smaller.estimate().total()),
            });
        }
    }
    let in_each_net = |bytes_in: &dyn Fn(&Analysis, usize, bool) -> Option<u64>| {
        let mut names = Vec::new();
        let mut total = 0_u64;
        for (index, net) in job.nets.iter().enumerate() {
            for (id, layer) in net.layers() {
                let Some(bytes) = bytes_in(net, id, index == 0 && job.mode == Mode::Train) else {
                    continue;
                };
                total = total.saturating_add(bytes);
                if index == 0 {
                    names.push(quoted(&layer.name.value));
                }
            }
        }
        (names, total)
    };
    let (names, bytes) = in_each_net(&relu_in_place);
    savings.push(Saving {
        change: format!(
            "make {} work in place: {}",
            counted(names.len(), "ReLU layer"),
            listed(names, "and")
        ),
        bytes,
    });
    if let Some(lighter) = job.without_depthwise_cudnn() {
        let (names, _) =
            in_each_net(&|net, id, _| net.plans[id].traffic.cudnn.is_depthwise().then_some(0));
        savings.push(Saving {
            change: format!(
                "add engine: CAFFE to {}: {}",
                counted(names.len(), "depthwise convolution"),
                listed(names, "and")
            ),
            bytes: estimate.total().saturating_sub(lighter.estimate().total()),
        });
    }
    if job.platform.is_current() && estimate.overhead.handles > 0 {
        savings.push(Saving {
change: "add engine: CAFFE to every layer that cuDNN runs, or build Caffe without cuDNN (both are slower)".to_owned(),
bytes: estimate.total().saturating_sub(job.without_cudnn().estimate().total()),
});
    }
    savings.retain(|saving| saving.bytes >= LEAST);
    savings.sort_by_key(|saving| std::cmp::Reverse(saving.bytes));
    savings
}

fn relu_in_place(net: &Analysis, id: usize, trains: bool) -> Option<u64> {
    let node = net.graph.node(id);
    let graph = &net.graph;
    let bottom = *node.bottoms.first()?;
    let (feeder, _) = net.feeder(id, 0)?;
    let before = &net.plans[feeder];
    let is_safe = graph.unsplit(bottom) == bottom
        && before.traffic.sharing == Sharing::None
        && !ValueChange::KeepsSign.harms(before.flow.needs_output);
    // An in-place ReLU needs its output for the backward pass, so no later in-place layer may change that output.
    let is_last_writer = node
        .tops
        .first()
        .and_then(|&top| graph.versions[top].reader)
        .is_none_or(|next| !graph.is_in_place(next, 0));
    let bytes = u64::try_from(net.shapes[bottom].count().get()?)
        .ok()?
        .saturating_mul(4);
    let copies = 1 + u64::from(trains && net.backward.reaches[bottom]);
    (net.computes(id, Operation::Rectifier)
        && !graph.is_in_place(id, 0)
        && is_safe
        && is_last_writer)
        .then_some(bytes.saturating_mul(copies))
}

/// Returns the bytes that `engine: CAFFE` saves in a layer: cuDNN's handles and workspaces, minus Caffe's column
/// buffer.
pub fn saved_without_cudnn(plan: &Plan, platform: Platform) -> u64 {
    let cudnn = plan.traffic.cudnn;
    overhead::cudnn_bytes(plan, platform.figures()).saturating_sub(4 * u64::from(cudnn.columns))
}
