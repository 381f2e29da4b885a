//! The GPU memory that a process takes beyond Caffe's own buffers. `docs/memory.md` explains each part.

use super::figures::{Figure, Figures, Source};
use super::{Job, Mode, Platform};
use crate::caffe::forks::Trait;
use crate::caffe::layers::plan::{Cudnn, Plan};
use crate::text::schema::FieldType;

const MIB: u64 = 1 << 20;
/// Caffe lets cuDNN choose only algorithms whose workspace is at most this many bytes.
const WORKSPACE_LIMIT: u64 = 8 * MIB;
/// The safety margin for each workspace of cuDNN 8 or later, in bytes. cuDNN may choose an algorithm that needs more
/// than we predict.
const WORKSPACE_SLACK: f64 = 0.8 * MIB as f64;
const BYTES_PER_VALUE: u64 = 4;

#[derive(Clone, Copy, Default)]
pub struct Overhead {
    /// The CUDA context, including the kernels of cuBLAS and cuDNN.
    pub context: u64,
    pub cublas_handles: u64,
    /// The memory of the cuDNN handles.
    pub handles: u64,
    pub workspaces: u64,
    pub rounding: u64,
    /// How much larger the real overhead may be. This is not included in the total.
    pub margin: u64,
    /// True if part of the total is based on an overhead constant that was guessed, not measured.
    pub has_guesses: bool,
}

impl Overhead {
    pub(super) fn new(job: &Job, platform: Platform, rounding: u64) -> Self {
        let figures = platform.figures();
        let mut overhead = Self {
            rounding,
            // Small buffers share allocator blocks in a way that caffelint does not model, so the rounding is
            // uncertain.
            margin: rounding / 5,
            ..Self::default()
        };
        let shares_workspace = job.shares_workspace();
        let (mut threads, mut handles, mut workspaces) = (1.0, 0.0, 0.0);
        // Each layer's part is rounded to whole bytes, so that the layers' shares add up to the total.
        for plan in job.plans() {
            let cudnn = plan.traffic.cudnn;
            let (tensors, filters) = (tensor_workspaces(cudnn), filter_workspaces(plan));
            threads += f64::from(plan.traffic.threads);
            handles += f64::from(cudnn.handles);
            workspaces += tensors + filters;
            let bytes = overhead.part(figures.cudnn_handle, cudnn.handles.into());
            overhead.handles = overhead.handles.saturating_add(bytes);
            if !shares_workspace {
                let bytes = overhead
                    .part(figures.tensor_workspace, tensors)
                    .saturating_add(overhead.part(figures.filter_workspace, filters));
                overhead.workspaces = overhead.workspaces.saturating_add(bytes);
            }
        }
        if shares_workspace && workspaces > 0.0 {
            overhead.workspaces = workspace_budget(job);
        }
        overhead.context = overhead.part(figures.context, platform.card.multiprocessors.into())
            + overhead.part(figures.cublas_kernels, 1.0)
            + overhead.part(figures.cudnn_kernels, handles.min(1.0));
        overhead.cublas_handles = overhead.part(figures.cublas_handle, threads);
        if platform.is_current() {
            let slack = job.workspace_count() * WORKSPACE_SLACK;
            overhead.margin = overhead.margin.saturating_add(slack as u64);
        }
        overhead
    }

    /// Returns `figure` × `amount` in bytes, and adds the figure's uncertainty to the margin.
    fn part(&mut self, figure: Figure, amount: f64) -> u64 {
        let bytes = scaled(figure, amount);
        let margin = bytes as f64 * figure.source.margin();
        self.margin = self.margin.saturating_add(margin as u64);
        self.has_guesses |= bytes > 0 && figure.source == Source::Guessed;
        bytes
    }

    /// Returns the name and the bytes of each part of the overhead.
    pub fn parts(&self) -> [(&'static str, u64); 5] {
        [
            ("the CUDA context and libraries", self.context),
            ("cuBLAS handles", self.cublas_handles),
            ("cuDNN handles", self.handles),
            ("cuDNN workspaces", self.workspaces),
            ("rounding", self.rounding),
        ]
    }

    /// Returns the overhead that is allocated as soon as the nets are set up.
    pub fn at_start(&self) -> u64 {
        self.total().saturating_sub(self.rounding)
    }

    pub fn total(&self) -> u64 {
        let parts = self.parts().into_iter();
        parts.fold(0, |sum, (_, bytes)| sum.saturating_add(bytes))
    }
}

impl Job<'_> {
    fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.nets
            .iter()
            .flat_map(|net| &net.plans)
            .map(|plan| &**plan)
    }

    /// Returns the bytes of the cuDNN handles and workspaces that belong to one layer.
    pub fn cudnn_share(&self, plan: &Plan) -> u64 {
        let figures = self.platform.figures();
        if self.shares_workspace() {
            scaled(figures.cudnn_handle, plan.traffic.cudnn.handles.into())
        } else {
            cudnn_bytes(plan, figures)
        }
    }

    pub fn shares_workspace(&self) -> bool {
        self.mode == Mode::Train && self.nets[0].fork().has(Trait::WorkspaceBudget)
    }

    /// Returns the most memory that the workspaces can use in a build that removes Caffe's workspace limit, such as
    /// OpenPose's. Returns `None` before cuDNN 8, or if no convolution uses cuDNN.
    pub(super) fn unlimited_workspaces(&self) -> Option<u64> {
        /// A workspace is at most this many copies of a convolution's tensors. No measurement on an H100 exceeded that
        /// by more than 3%.
        const COPIES: u64 = 6;
        let each = self.plans().map(|plan| {
            let cudnn = plan.traffic.cudnn;
            let values: u64 = [cudnn.input, cudnn.output, cudnn.filters]
                .map(u64::from)
                .iter()
                .sum();
            (values * BYTES_PER_VALUE * COPIES).saturating_mul(cudnn.groups().into())
        });
        Some(each.fold(0, u64::saturating_add))
            .filter(|&bytes| bytes > 0 && self.platform.is_current() && !self.shares_workspace())
    }

    /// Returns the batch sizes below the current one at which memory use has a local peak, largest first. There, a
    /// cuDNN workspace just reaches Caffe's limit, so a larger batch must use a smaller workspace.
    pub(super) fn workspace_peaks(&self, net: usize) -> Vec<i64> {
        let platform = self.platform.current_alternative().unwrap_or(self.platform);
        let net = &self.nets[net];
        let Some(batch) = net.batch.filter(|_| platform.is_current()) else {
            return Vec::new();
        };
        let mut peaks = Vec::new();
        for cudnn in net.plans.iter().map(|plan| plan.traffic.cudnn) {
            let sizes = algorithms(cudnn).filter_map(|(growing, fixed)| {
                let room = (WORKSPACE_LIMIT / BYTES_PER_VALUE).saturating_sub(fixed);
                room.saturating_mul(batch.size.unsigned_abs())
                    .checked_div(growing)
            });
            peaks.extend(sizes.filter_map(|size| i64::try_from(size).ok()));
        }
        peaks.retain(|size| (1..batch.size).contains(size));
        peaks.sort_unstable_by_key(|&size| std::cmp::Reverse(size));
        peaks.dedup();
        peaks
    }

    /// Returns an upper bound on the workspaces at any batch size, including the safety margin.
    pub(super) fn workspace_ceiling(&self) -> u64 {
        (self.workspace_count() * WORKSPACE_LIMIT as f64 * (1.0 + Source::Guessed.margin())) as u64
    }

    /// Returns the number of workspaces. Each cuDNN handle of a convolution has one.
    fn workspace_count(&self) -> f64 {
        let groups = self.plans().map(|plan| plan.traffic.cudnn.groups());
        groups.map(f64::from).sum::<f64>() * f64::from(Cudnn::HANDLES_PER_GROUP)
    }
}

/// Returns the bytes that `cudaMalloc` adds to a request. It rounds large requests up to 2 MiB pages, and serves small
/// requests from shared blocks.
pub(super) fn rounding(bytes: u64) -> u64 {
    let unit = if bytes > MIB { 2 * MIB } else { 512 };
    (unit - bytes % unit) % unit
}

/// Returns `figure` × `amount`, converted from MiB to bytes.
fn scaled(figure: Figure, amount: f64) -> u64 {
    (figure.value * amount * MIB as f64) as u64
}

/// Returns the bytes of a layer's cuDNN handles and workspaces.
pub(super) fn cudnn_bytes(plan: &Plan, figures: Figures) -> u64 {
    let cudnn = plan.traffic.cudnn;
    scaled(figures.cudnn_handle, cudnn.handles.into())
        + scaled(figures.tensor_workspace, tensor_workspaces(cudnn))
        + scaled(figures.filter_workspace, filter_workspaces(plan))
}

/// Returns the workspace of each algorithm of cuDNN 8 or later, as (values that grow with the batch, fixed values). The
/// workspace holds copies of tensors in another layout.
fn algorithms(cudnn: Cudnn) -> impl Iterator<Item = (u64, u64)> {
    let [input, output, filters] = [cudnn.input, cudnn.output, cudnn.filters].map(u64::from);
    // The Winograd algorithm expands each 4×4 tile and each 3×3 kernel to 6×6 values.
    let winograd = ((input + output) * 36 / 16, filters * 36 / 9);
    let copies = [0, input, input + output].map(|values| (values, filters));
    copies
        .into_iter()
        .chain(cudnn.suits_winograd.then_some(winograd))
}

/// Returns a layer's workspaces for cuDNN 8 or later, in MiB. Each handle takes the largest workspace within the limit.
fn tensor_workspaces(cudnn: Cudnn) -> f64 {
    in_each_handle(
        cudnn,
        algorithms(cudnn).map(|(growing, fixed)| growing + fixed),
    )
}

/// Returns a layer's workspaces for an older cuDNN, in MiB. It copies only the filters, and nothing for a 1×1 kernel.
fn filter_workspaces(plan: &Plan) -> f64 {
    const FIRST_SPATIAL_AXIS: usize = 2;
    let cudnn = plan.traffic.cudnn;
    let filters = plan.weights.first().map(|filters| &filters.shape);
    let values = filters
        .filter(|shape| shape.count_from(FIRST_SPATIAL_AXIS).differs(1))
        .and_then(|shape| (shape.count() / i64::from(cudnn.groups())).get());
    in_each_handle(cudnn, values.map(i64::unsigned_abs))
}

/// Returns the total MiB of a layer's workspaces. `choices` are the possible workspace sizes, counted in values. Each
/// cuDNN handle takes the largest one within Caffe's limit.
fn in_each_handle(cudnn: Cudnn, choices: impl IntoIterator<Item = u64>) -> f64 {
    let sizes = choices
        .into_iter()
        .map(|values| values.saturating_mul(BYTES_PER_VALUE));
    let each = sizes.filter(|&bytes| bytes <= WORKSPACE_LIMIT).max();
    f64::from(cudnn.handles) * each.unwrap_or(0) as f64 / MIB as f64
}

/// Returns the workspace bytes that all layers share. The solver's `richness` field gives this budget in megabytes.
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
