//! The lines about GPU memory that `caffelint check` prints at the end if the user has not given a GPU or memory size.

use super::inert;
use super::memory::or_current;
use crate::base::wording::{bytes, counted};
use crate::lint::TrainingNeed;

/// Describes the GPU memory of the training run that needs the most. Returns `None` if no checked model is trained.
pub fn heaviest_training(needs: &[TrainingNeed]) -> Option<String> {
    let heaviest = needs
        .iter()
        .max_by_key(|need| (need.total, std::cmp::Reverse(&need.path)))?;
    let path = heaviest.path.to_string_lossy();
    let path = inert(&path);
    let batch = heaviest
        .batch
        .map(|size| format!(" at batch size {size}"))
        .unwrap_or_default();
    let job = match needs.len() {
        1 => format!("Training with {path}{batch}"),
        jobs => format!("The heaviest of {jobs} training jobs, {path}{batch},"),
    };
    let nearness = if heaviest.is_lower_bound {
        "at least"
    } else {
        "about"
    };
    let unknown = match needs.iter().filter(|need| need.is_lower_bound).count() {
        0 => String::new(),
        _ if needs.len() == 1 => String::new(),
        jobs => format!(
            " {} may need more, as some sizes are unknown.",
            counted(jobs, "job")
        ),
    };
    Some(format!(
        "{job} needs {nearness} {} of GPU memory {}{}.{unknown}",
        bytes(heaviest.total),
        heaviest.platform.caption(),
        or_current(heaviest.current)
    ))
}
