//! Writes the report of `caffelint memory` as JSON.

use serde_json::json;

use super::{Page, held_by_layer};
use crate::analysis::memory::{Kind, savings};
use crate::base::gap::Cause;
use crate::caffe::layers::Engine;

impl Page<'_> {
    pub(super) fn as_json(&self) -> serde_json::Value {
        let job = &self.job;
        let estimate = &self.estimate;
        let overhead = estimate.overhead;
        let exact = |bytes: u64| (!estimate.is_lower_bound()).then_some(bytes);
        let by_kind: serde_json::Map<_, _> = Kind::ALL
            .iter()
            .map(|&kind| {
                (
                    kind.name().replace(' ', "_"),
                    json!(exact(estimate.ledger.of_kind(kind))),
                )
            })
            .collect();
        let layers =
            held_by_layer(job, estimate, 0)
                .into_iter()
                .map(|(name, kind, bytes, is_known)| {
                    json!({
                        "name": name,
                        "type": kind,
                        "bytes": is_known.then_some(bytes),
                    })
                });
        json!({
            "mode": job.mode,
            "engine": job.nets[0].overrides.engine.unwrap_or(Engine::Cudnn),
            "caffe": job.nets[0].fork().explain(),
            "batch_size": job.nets[0].batch.map(|batch| batch.size),
            "buffers_bytes": exact(estimate.buffers()),
            "overhead_bytes": estimate.overhead.total(),
            "margin_bytes": estimate.margin(),
            "overhead_by_part": {
                "context": overhead.context,
                "cublas_handles": overhead.cublas_handles,
                "cudnn_handles": overhead.handles,
                "cudnn_workspaces": overhead.workspaces,
                "rounding": overhead.rounding,
            },
            "unlimited_workspace_total_bytes": job.unlimited_total(estimate).and_then(exact),
            "total_bytes": exact(estimate.total()),
            "gpu": job.platform.card.title,
            "gpu_is_assumed": job.platform.is_assumed,
            "cuda": job.platform.cuda.to_string(),
            "current_toolkit_total_bytes": estimate.current_total().and_then(|(_, total)| exact(total)),
            "current_toolkit": estimate.current_total().map(|(platform, _)| platform.to_string()),
            "lower_bound_bytes": estimate.is_lower_bound().then_some(estimate.buffers()),
            "missing": job.missing(estimate),
            "budget_bytes": self.budget.as_ref().map(|budget| budget.size),
            "reserved_bytes": self.budget.as_ref().map(|budget| budget.reserved),
            "max_batch_size": self.fit.map(|fit| fit.largest.unwrap_or(0)),
            "max_image_size": self.by_size.largest,
            "image_sizes": self.by_size.smallest.map(|smallest| json!({
                "smallest": smallest,
                "batch_size": self.by_size.batch,
                "totals": Vec::from_iter(self.by_size.usual.iter().map(|&(size, total, verdict)| {
                    json!({ "size": size, "total_bytes": total, "verdict": verdict })
                })),
                "assumptions": self.by_size.assumptions,
            })),
            "blocked_by": self.by_size.blocker.as_ref().map(Cause::reason),
            "verdict": self.verdict(),
            "spare_bytes": self.spare(),
            "cure": self.cure.as_ref().map(|cure| json!({
                "steps": cure.sentences(),
                "conclusion": cure.conclusion(),
            })),
            "toolkit_problem": job.platform.toolkit_problem(),
            "by_kind": by_kind,
            "layers": layers.collect::<Vec<_>>(),
            "assumptions": job.assumptions(),
            "savings": savings(job, estimate),
        })
    }
}
