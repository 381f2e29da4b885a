//! An interface for running jobs, which the host program may spread over threads.

use std::sync::OnceLock;

pub trait Workers: Sync {
    /// Calls `job` once with each number below `count`, in any order.
    fn run_each(&self, count: usize, job: &(dyn Fn(usize) + Sync));
}

pub struct OneThread;

impl Workers for OneThread {
    fn run_each(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        (0..count).for_each(job);
    }
}

/// Runs `work` on each item, and returns the results in the order of `items`.
pub fn map<T: Sync, R: Send + Sync>(
    workers: &dyn Workers,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    workers.run_each(items.len(), &|index| {
        results[index].get_or_init(|| work(&items[index]));
    });
    results
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .collect()
}
