//! What a process takes of the card beyond Caffe's own buffers. `docs/memory.md` gives the sources.

use super::{Job, Mode, Platform};
use crate::caffe::forks::Trait;
use crate::caffe::layers::plan::Plan;
use crate::text::schema::FieldType;

const MIB: u64 = 1 << 20;
/// Caffe lets cuDNN choose only an algorithm whose workspace is at most this.
const WORKSPACE_LIMIT: u64 = 8 * MIB;
const BYTES_PER_VALUE: u64 = 4;

#[derive(Clone, Copy, Default)]
pub struct Overhead {
    pub context: u64,
    pub handles: u64,
    pub workspaces: u64,
    pub rounding: u64,
}

impl Overhead {
    pub(super) fn new(job: &Job, rounding: u64) -> Self {
        let mut all_handles = 0_u64;
        let mut all_workspaces = 0_u64;
        for plan in job.nets.iter().flat_map(|net| &net.plans) {
            all_handles = all_handles.saturating_add(handles(plan, job.platform));
            all_workspaces = all_workspaces.saturating_add(workspaces(plan, job.platform));
        }
        if all_workspaces > 0 && job.shares_workspace() {
            all_workspaces = workspace_budget(job);
        }
        Self {
            context: job.platform.context(all_handles > 0),
            handles: all_handles,
            workspaces: all_workspaces,
            rounding,
        }
    }

    /// What is there once the nets are set up.
    pub fn at_start(&self) -> u64 {
        self.context
            .saturating_add(self.handles)
            .saturating_add(self.workspaces)
    }

    pub fn total(&self) -> u64 {
        self.at_start().saturating_add(self.rounding)
    }
}

impl Job<'_> {
    /// The handles and workspaces that are one layer's own.
    pub fn cudnn_share(&self, plan: &Plan) -> u64 {
        let own_workspaces = if self.shares_workspace() {
            0
        } else {
            workspaces(plan, self.platform)
        };
        handles(plan, self.platform).saturating_add(own_workspaces)
    }

    fn shares_workspace(&self) -> bool {
        self.mode == Mode::Train && self.nets[0].fork().has(Trait::WorkspaceBudget)
    }
}

/// `cudaMalloc` serves small requests from shared blocks, and gives large ones whole pages of 2 MiB.
pub(super) fn rounding(bytes: u64) -> u64 {
    let unit = if bytes > MIB { 2 * MIB } else { 512 };
    (unit - bytes % unit) % unit
}

pub(super) fn handles(plan: &Plan, platform: Platform) -> u64 {
    u64::from(plan.traffic.cudnn.handles) * platform.handle()
}

pub(super) fn workspaces(plan: &Plan, platform: Platform) -> u64 {
    let cudnn = plan.traffic.cudnn;
    let each = if platform.is_current() {
        // The patches for cuDNN 8 take the fastest algorithm, which wants the whole column buffer.
        u64::from(cudnn.workspace_wanted).min(WORKSPACE_LIMIT)
    } else {
        let filters = filter_bytes(plan).filter(|&bytes| bytes <= WORKSPACE_LIMIT);
        (filters.unwrap_or(0) as f64 * platform.workspace_share()) as u64
    };
    u64::from(cudnn.handles) * each
}

/// Of one group of a convolution. A 1×1 kernel is a plain product, and needs no workspace.
fn filter_bytes(plan: &Plan) -> Option<u64> {
    const FIRST_SPATIAL_AXIS: usize = 2;
    let filters = &plan.weights.first()?.shape;
    if filters.count_from(FIRST_SPATIAL_AXIS).get()? == 1 {
        return None;
    }
    let values = filters.count().get()?.unsigned_abs();
    values
        .saturating_mul(BYTES_PER_VALUE)
        .checked_div(plan.traffic.cudnn.groups().into())
}

/// What the solver's `richness`, in megabytes, lets cuDNN spend on the fastest algorithms for all layers.
fn workspace_budget(job: &Job) -> u64 {
    let megabytes = match job.solver {
        Some(solver) => solver.block.int_or_default("richness"),
        None => job.nets[0]
            .fork()
            .schema
            .solver
            .field("richness")
            .map_or(0, FieldType::int_if_absent),
    };
    megabytes.max(0).unsigned_abs().saturating_mul(1_000_000)
}
