//! Estimates the GPU memory that training needs, for runs in which the user has given no memory budget.

use std::path::PathBuf;

use super::rules;
use crate::analysis::memory::{Mode, Platform};
use crate::project::Model;

pub struct TrainingNeed {
    /// The path of the solver, or of the training net if it has no solver.
    pub path: PathBuf,
    pub batch: Option<i64>,
    pub total: u64,
    pub is_lower_bound: bool,
    pub platform: Platform,
    /// The total with a current CUDA toolkit. Set only if `platform` is an older toolkit that caffelint has assumed.
    pub current: Option<(Platform, u64)>,
}

impl TrainingNeed {
    /// Runs one memory estimate. Returns `None` if the model does not train on a GPU, if `gpu-memory-budget` is
    /// disabled, or if that rule has a budget and so reports the memory itself.
    pub(super) fn of(model: &Model) -> Option<Self> {
        let settings = model.settings;
        let is_wanted =
            settings.model.card_size().is_none() && settings.enables(rules::GPU_MEMORY_BUDGET.id());
        let may_train = model.solver.is_some()
            || settings.model.mode == Some(Mode::Train)
            || model.analyses.first()?.trains();
        if !is_wanted || !may_train {
            return None;
        }
        let job = model
            .job()
            .filter(|job| job.mode == Mode::Train && !job.is_on_cpu())?
            .with_usual_data();
        let estimate = job.estimate();
        Some(Self {
            path: model.document().source.path.clone(),
            batch: job.nets[0]
                .batch
                .map(|batch| batch.size)
                .filter(|&size| size > 0),
            total: estimate.total(),
            is_lower_bound: estimate.is_lower_bound(),
            platform: job.platform,
            current: estimate.current_total(),
        })
    }
}
