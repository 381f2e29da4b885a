//! What a process takes of the card beyond Caffe's own buffers. `docs/memory.md` gives the sources.

use super::{Job, Mode};
use crate::forks::Trait;
use crate::layers::plan::Cudnn;
use crate::schema::FieldType;

const MIB: u64 = 1 << 20;
const CONTEXT: u64 = 150 * MIB;
const CUDNN_HANDLE: u64 = MIB / 4;
const WORKSPACE_LIMIT: u64 = 8 * MIB;
/// Caffe's limit is an upper bound, and cuDNN mostly picks an algorithm that needs a part of the column buffer.
const WORKSPACE_SHARE: u64 = 8;

#[derive(Clone, Copy, Default)]
pub struct Overhead {
    pub context: u64,
    pub handles: u64,
    pub workspaces: u64,
    pub rounding: u64,
}

impl Overhead {
    pub(super) fn new(job: &Job, rounding: u64) -> Self {
        let layers = job
            .nets
            .iter()
            .flat_map(|net| &net.plans)
            .map(|plan| plan.traffic.cudnn);
        let sum = |of: fn(Cudnn) -> u64| layers.clone().map(of).fold(0, u64::saturating_add);
        let mut workspaces = sum(workspaces);
        if workspaces > 0
            && job.mode == Mode::Train
            && job.nets[0].fork().has(Trait::WorkspaceBudget)
        {
            workspaces = workspace_budget(job);
        }
        Self {
            context: CONTEXT,
            handles: sum(handles),
            workspaces,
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

/// `cudaMalloc` serves small requests from shared blocks, and gives large ones whole pages of 2 MiB.
pub(super) fn rounding(bytes: u64) -> u64 {
    let unit = if bytes > MIB { 2 * MIB } else { 512 };
    (unit - bytes % unit) % unit
}

pub(super) fn handles(cudnn: Cudnn) -> u64 {
    u64::from(cudnn.handles) * CUDNN_HANDLE
}

pub(super) fn workspaces(cudnn: Cudnn) -> u64 {
    u64::from(cudnn.handles)
        * (u64::from(cudnn.workspace_wanted) / WORKSPACE_SHARE).min(WORKSPACE_LIMIT)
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
