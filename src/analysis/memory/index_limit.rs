//! Blobs that are too large for Caffe's own GPU kernels, whose `int` index overflows above 2^30 values.

use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::plan::Sharing;
use crate::caffe::layers::{Engine, Family, Operation};

pub const MOST_KERNEL_VALUES: i64 = 1 << 30;

/// A blob that a layer's kernel cannot index.
pub struct Overflow {
    pub node: NodeId,
    pub blob: VersionId,
    pub values: i64,
    pub is_in_backward_pass: bool,
    pub risk: Risk,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    Crashes,
    /// The layer type has its own kernels, but may use cuBLAS for this blob.
    MayCrash,
    /// cuDNN would run the layer, and the user has not said whether Caffe has cuDNN.
    CrashesWithoutCudnn,
}

/// Returns the overflow that is most certain to crash. Among equally certain overflows, it returns the first.
pub fn index_overflow(net: &Analysis) -> Option<Overflow> {
    let values = |blob: VersionId| net.shapes[blob].count().get();
    let is_too_large =
        |&blob: &VersionId| values(blob).is_some_and(|count| count > MOST_KERNEL_VALUES);
    (0..net.shapes.len()).find(is_too_large)?;
    let overflows = net.graph.node_ids().filter_map(|node| {
        let risk = risk(net, node)?;
        let (forward, backward) = indexed_blobs(net, node);
        let in_forward = forward.iter().copied().find(is_too_large);
        let has_gradient = |&blob: &VersionId| {
            net.is_training() && net.backward.runs[node] && net.backward.reaches[blob]
        };
        let blob = in_forward.or_else(|| {
            backward
                .iter()
                .copied()
                .filter(has_gradient)
                .find(is_too_large)
        })?;
        Some(Overflow {
            node,
            blob,
            values: values(blob)?,
            is_in_backward_pass: in_forward.is_none(),
            risk,
        })
    });
    overflows.min_by_key(|overflow| overflow.risk)
}

/// Returns `None` if the layer runs no Caffe kernel over a whole blob.
fn risk(net: &Analysis, node: NodeId) -> Option<Risk> {
    let plan = &net.plans[node];
    let only_copies = net.computes(node, Operation::Dropout) && !net.is_training();
    // Convolutions work on one image at a time, and inner products use cuBLAS.
    let has_no_kernel = matches!(
        plan.family,
        Family::Data | Family::Convolution | Family::Dense
    ) || plan.traffic.bottoms_on_host
        || matches!(
            plan.traffic.sharing,
            Sharing::DataAndDiff | Sharing::DataThenDiff
        );
    if !plan.is_valid || has_no_kernel || only_copies {
        return None;
    }
    if plan.traffic.cudnn.handles > 0 {
        return (net.overrides.engine != Some(Engine::Cudnn)).then_some(Risk::CrashesWithoutCudnn);
    }
    let always_uses_a_kernel = plan.family == Family::Pooling
        || matches!(
            plan.operation,
            Operation::Rectifier | Operation::Sigmoid | Operation::Dropout | Operation::BatchNorm
        );
    Some(if always_uses_a_kernel {
        Risk::Crashes
    } else {
        Risk::MayCrash
    })
}

/// Returns the blobs for which the kernel starts one thread for each value, as (forward pass, backward pass).
fn indexed_blobs<'n>(net: &'n Analysis, id: NodeId) -> (&'n [VersionId], &'n [VersionId]) {
    let (node, plan) = (net.graph.node(id), &net.plans[id]);
    if plan.traffic.sharing == Sharing::Data {
        // A Split runs a kernel only in the backward pass, where it adds up gradients.
        (&[], &node.bottoms)
    } else if plan.family == Family::Pooling {
        (&node.tops, &node.bottoms)
    } else if plan.facts.cut_axis.is_some() {
        (&node.tops, &[])
    } else {
        (&node.bottoms, &[])
    }
}
